"""Lloyd's k-means against exact arithmetic and plain rounds."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from support import oracle

from eigencut import ConvergenceError
from eigencut._cluster import kmeans as lloyd
from eigencut._runtime.context import session


@pytest.mark.parametrize("seed", range(20))
def test_lloyd_keeps_every_tie_rule_on_lattice_points(seed):
    rng = np.random.default_rng(seed)
    rows, k = rng.integers(4, size=(25, 2)).astype(float), 2 + seed % 5
    expected = oracle.lloyd([[oracle.mp.mpf(x) for x in row] for row in rows], k)
    blurred = rows + rng.uniform(-1e-12, 1e-12, rows.shape)
    assert_array_equal(lloyd.lloyd_labels(blurred, k), np.unique(expected, return_inverse=True)[1])


def test_an_emptied_centre_stays_put_and_is_left_out_of_the_labels(monkeypatch):
    rows = np.array([[-1.9], [-1.0], [1.0], [1.9]])
    start = np.array([[-2.5], [0.0], [2.5]])
    labels, centres, settled = lloyd.lloyd_rounds(rows, start)
    assert (labels.tolist(), centres[1, 0], settled) == ([0, 0, 2, 2], 0, True)

    rounds = lloyd.lloyd_rounds
    monkeypatch.setattr(lloyd, "lloyd_rounds", lambda rows, _, comm: rounds(rows, start))
    assert lloyd.lloyd_labels(rows, 3).tolist() == [0, 0, 1, 1]


def test_an_empty_centre_can_win_rows_later():
    rows, start = np.array([[0.0], [9], [10], [11]]), np.array([[1.0], [-2]])
    assert lloyd.lloyd_rounds(rows, start, 0).labels.tolist() == [0, 0, 0, 0]
    assert lloyd.lloyd_rounds(rows, start).labels.tolist() == [1, 0, 0, 0]


def test_skipping_distances_changes_no_label_on_any_number_of_threads():
    rows = np.random.default_rng(0).normal(size=(50_000, 6))
    centres = rows[:5]
    for _ in range(16):
        expected = cdist(rows, centres).argmin(axis=1)
        centres = np.array([rows[expected == label].mean(axis=0) for label in range(5)])
    results = []
    for threads in (1, 3):
        with session(threads):
            results.append(lloyd.lloyd_rounds(rows, rows[:5], 15))
    assert_array_equal(results[0].labels, expected)
    assert_array_equal(results[0].centres, results[1].centres)


def test_hitting_the_cap_on_rounds_is_reported(monkeypatch):
    monkeypatch.setattr(lloyd, "MAX_ROUNDS", 1)
    with pytest.raises(ConvergenceError, match="still changing") as failure:
        lloyd.lloyd_labels(np.random.default_rng(0).random((500, 3)), 3)
    assert len(failure.value.partial) == 500
