"""Sweeps, Lloyd's rounds and recursive bisection, rule by rule."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from support import oracle
from support.random_graphs import exact, path_weights, random_weights

from eigencut import ConvergenceError, Graph, InputError, sweep
from eigencut._cluster import kmeans as lloyd
from eigencut._cluster.recursive import recursive_labels
from eigencut._cuts.sweep import fiedler_order, sign_cut
from eigencut._runtime.context import session

OBJECTIVES = ["conductance", "ncut", "ratio_cut"]


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(24))
def test_sweep_agrees_with_exact_arithmetic(seed, objective):
    weights = random_weights(seed, most=20)
    w, scores = exact(weights), np.random.default_rng(seed).integers(6, size=len(weights))
    for min_size, balance in [(1, 0), (2, 0), (1, 0.375), (3, 0.5)]:
        expected = oracle.sweep(w, scores.tolist(), objective, min_size, balance)
        if expected is None:
            with pytest.raises(InputError, match="no cut"):
                sweep(weights, scores, objective=objective, min_size=min_size, balance=balance)
            continue
        cut = sweep(weights, scores, objective=objective, min_size=min_size, balance=balance)
        assert np.flatnonzero(cut.side).tolist() == expected.side
        assert cut.value == pytest.approx(expected.value, rel=1e-12, abs=0)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("n", [2, 3, 16, 17, 31])
def test_every_prefix_is_accurate_however_wide_the_weights(n, objective):
    rng = np.random.default_rng(n)
    upper = np.triu(10.0 ** rng.uniform(-140, 140, (n, n)) * (np.eye(n, k=1) + (rng.random((n, n)) < 0.1)), 1)
    cut, w = sweep(upper + upper.T, rng.random(n), objective=objective), exact(upper + upper.T)
    expected = [float(oracle.split(w, cut.order[:t].tolist(), objective).value) for t in range(1, n)]
    assert_allclose(cut.profile, expected, rtol=1e-13)


@pytest.mark.parametrize("threads", [1, 2])
def test_the_lightest_of_several_negligible_bridges_wins(threads):
    weights = np.random.default_rng(0).uniform(1, 2, 99_999)
    weights[[20_000, 50_000, 70_000]] = 1e-30, 1e-40, 1e-50
    assert sweep(path_weights(weights), np.arange(100_000), threads=threads).side.sum() == 70_001


def test_given_scores_are_exact_and_computed_ones_tie():
    path, scores = Graph(path_weights([1, 1, 1])), np.array([1, 1 - 6e-10, 1 - 12e-10, -1e-12])
    assert sweep(path, scores).order.tolist() == [3, 2, 1, 0]
    assert sweep(path, 2**60 - np.arange(4)).order.tolist() == [3, 2, 1, 0]
    assert fiedler_order(path, scores, "ncut").tolist() == [3, 1, 2, 0]
    assert sign_cut(path, np.array([1, 1e-12, 0, -1]), "ncut").side.tolist() == [True, False, False, False]


def test_sweep_reads_and_writes_names():
    cut = sweep(Graph.from_edges(["a", "b", "c"], ["b", "c", "d"]), {"d": 0, "c": 1, "b": 2, "a": 3})
    assert cut.to_dict() == {"a": False, "b": False, "c": True, "d": True}


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ([0, np.nan, 1], {}, "vertex 1"),
        ([0, 1], {}, "2 entries"),
        (["a", "b", "c"], {}, "real numbers"),
        (np.eye(3), {}, "shape"),
        ([0, 1, 2], {"objective": "cut"}, "objective"),
        ([0, 1, 2], {"min_size": 0}, "min_size"),
        ([0, 1, 2], {"balance": 0.6}, "balance"),
    ],
)
def test_bad_sweeps_are_refused(scores, options, message):
    with pytest.raises(InputError, match=message):
        sweep(path_weights([1, 1]), scores, **options)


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


def test_recursion_sheds_thousands_of_components_in_order():
    graph = Graph(sparse.kron(sparse.eye_array(20_000), [[0, 1], [1, 0]]))
    assert_array_equal(recursive_labels(graph, 15_000, "ratio"), np.minimum(np.arange(40_000) // 2, 14_999))
