"""Sweeps, rule by rule."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import oracle
from support.random_graphs import exact, path_weights, random_weights

from eigencut import Graph, InputError, sweep
from eigencut._cuts.sweep import fiedler_order, sign_cut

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
