"""Scores of given partitions, and the optimal ones."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import oracle
from support.random_graphs import exact, path_weights, random_weights

from eigencut import Graph, InputError, optimal_partition, score

PATH = Graph.from_edges(["a", "b", "c"], ["b", "c", "d"])


@pytest.mark.parametrize("seed", range(30))
def test_scores_agree_with_exact_arithmetic(seed):
    weights = random_weights(seed, connected=True)
    labels = np.random.default_rng(seed).permutation(len(weights)) % 3
    w, parts = exact(weights), [np.flatnonzero(labels == label).tolist() for label in range(3)]
    result = score(weights, labels)
    assert result.ncut == pytest.approx(oracle.score(w, parts, "ncut"))
    assert result.ratio_cut == pytest.approx(oracle.score(w, parts, "ratio_cut"))
    assert result.cut == pytest.approx(sum(oracle.cut(w, part) for part in parts) / 2)
    assert_allclose(result.conductances, [float(oracle.split(w, p, "conductance").value) for p in parts])
    assert_allclose(result.volumes, [weights[part].sum() for part in parts])
    assert result.sizes.tolist() == [len(part) for part in parts]


@pytest.mark.parametrize(
    ("labels", "parts"),
    [
        (np.array([7, 7, -1, -1]), [-1, 7]),
        (np.array([3, 3, 1, 1], np.uint64), [1, 3]),
        (np.array([True, True, False, False]), [False, True]),
        (np.array(["x", "x", "w", "w"]), ["w", "x"]),
        ([1, 1, "1", "1"], [1, "1"]),
        ([(0, 1), (0, 1), None, None], [(0, 1), None]),
        (iter([0.5, 0.5, 2, 2]), [0.5, 2]),
        ({"d": 0, "a": 1, "c": 0, "b": 1}, [0, 1]),
        (pd.Series({"d": 0, "a": 1, "c": 0, "b": 1}), [0, 1]),
        (pd.Series(["x", "x", "y", "y"], dtype="category"), ["x", "y"]),
        (optimal_partition(PATH, 2), [0, 1]),
    ],
)
def test_labels_come_in_any_form(labels, parts):
    result = score(PATH, labels)
    assert (result.parts, result.cut, result.ratio_cut) == (parts, 1, 1)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "2 entries"),
        ({"a": 0, "b": 0, "d": 1}, "vertex 'c'"),
        ([0, np.nan, 1, 1], "vertex 'b'"),
        (np.array([0, 0, np.nan, np.nan]), "vertex 'c'"),
        ([[0], [0], [1], [1]], "hashable"),
        (np.zeros((4, 2)), "shape"),
        (3, "sequence"),
        ({0, 1, 2, 3}, "sequence"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        score(PATH, labels)


def test_one_part_scores_zero():
    result = score(PATH, [0] * 4)
    assert (result.cut, result.ncut, result.ratio_cut, *result.conductances) == (0, 0, 0, 0)


def test_lone_isolates_are_dropped_but_a_part_of_isolates_has_no_ncut():
    graph = sparse.block_diag([path_weights([1]), np.zeros((2, 2))])
    assert score(graph, [0, 1, 2, 3]).ncut == score(graph, [0, 1, 0, 1]).ncut == 2
    assert np.isnan(score(graph, [0, 1, 2, 2]).ncut)
    assert_allclose(score(graph, [0, 1, 2, 2]).conductances, [1, 1, np.nan])


def test_extreme_weights_neither_cancel_nor_overflow():
    assert_allclose(score(path_weights([1e100, 1e-100, 1e-100]), [0, 0, 1, 1]).conductances, 1 / 3)
    assert score(path_weights([8e307] * 5), [0, 0, 0, 1, 1, 1]).ncut == pytest.approx(0.4)


@pytest.mark.parametrize("mode", ["normalized", "ratio"])
@pytest.mark.parametrize("seed", range(16))
def test_optimal_partition_agrees_with_enumeration(seed, mode):
    weights = random_weights(seed, most=7)
    w = exact(weights)
    domain = list(oracle.masses(w, mode))
    for k in range(1, len(domain) + 1):
        best = optimal_partition(weights, k, mode=mode)
        parts = [np.flatnonzero(best.labels == label).tolist() for label in range(k)]
        assert parts == sorted(parts)
        assert best.objective == pytest.approx(oracle.best_partition(w, k, mode)[0])
        assert best.objective == pytest.approx(oracle.score(w, parts, oracle.OBJECTIVE[mode]))
        assert np.delete(best.labels, domain).tolist() == list(range(k, k + len(weights) - len(domain)))


def test_optimal_partition_reaches_its_limit_and_refuses_more():
    best = optimal_partition(path_weights(np.ones(17)), 3, mode="ratio")
    assert best.objective == pytest.approx(1 / 5 + 2 / 8 + 1 / 5)
    with pytest.raises(InputError, match="at most 18"):
        optimal_partition(path_weights(np.ones(18)), 2)
    with pytest.raises(InputError, match="k=5"):
        optimal_partition(PATH, 5)


def test_parts_may_be_given_as_sets_of_names():
    for kind in (set, frozenset):
        assert score(PATH, [kind("d"), kind("abc")]).sizes.tolist() == [1, 3]
    assert score(PATH, [frozenset("ab")] * 2 + [frozenset("cd")] * 2).cut == 1
    with pytest.raises(InputError, match="'b' is in several parts"):
        score(PATH, [set("ab"), set("bcd")])
    with pytest.raises(InputError, match="no entry for vertex 'd'"):
        score(PATH, [set("ab"), set("c")])
