"""`partition`: balance always holds, no part is empty, and the cut is small."""

import itertools
import math

import numpy as np
import pytest
from scipy import sparse
from support.hard_graphs import HARD
from support.planted import clique, grid, path, random_graph, union

from eigencut import Graph, InputError, partition, score


def checked(graph, k, imbalance=0.03, weights=None):
    result = partition(graph, k, imbalance=imbalance, vertex_weights=weights)
    weights = np.ones(len(result.labels)) if weights is None else np.asarray(weights, float)
    assert np.unique(result.labels).tolist() == list(range(k))
    assert np.bincount(result.labels, weights).max() <= (1 + imbalance) * math.ceil(weights.sum() / k)
    assert result.cut == pytest.approx(score(graph, result).cut, rel=1e-9, abs=0)
    assert 0 <= result.imbalance <= imbalance
    return result


@pytest.mark.parametrize("name", HARD)
def test_hard_graphs_are_balanced(name):
    graph = Graph(HARD[name](300, 0).W)
    checked(graph, 2, 0)
    checked(graph, 7)
    checked(graph, 5, weights=np.random.default_rng(0).exponential(3, graph.n_vertices))


def test_every_k_and_any_slack_leaves_no_part_empty():
    for graph in (union(grid(4, 4), clique(3), path(1)), sparse.csr_array((9, 9))):
        for k, imbalance in itertools.product(range(1, graph.shape[0] + 1), (0, 1e300)):
            checked(graph, k, imbalance)


@pytest.mark.parametrize(("weights", "k", "least"), [(path(700), 7, 6), (grid(32, 32), 4, 64)])
def test_cuts_are_near_the_known_optimum(weights, k, least):
    assert checked(weights, k).cut <= 1.05 * least


def test_heavy_edges_are_spared():
    weights = sparse.kronsum(100 * path(24), path(24))
    assert checked(weights, 4).cut == 3 * 24


def test_components_are_packed_whole_where_they_fit_and_else_cut_once():
    assert checked(union(*map(path, [50, 30, 20, 60, 40])), 2).cut == 0
    assert checked(union(*[grid(20, 20)] * 3), 2, 0).cut <= 24


@pytest.mark.parametrize("seed", range(40))
def test_vertex_weights_are_refused_only_if_no_packing_exists(seed):
    rng, k = np.random.default_rng(seed), 2 + seed % 2
    weights = rng.integers(0, 30, 7)
    loads = np.eye(k)[list(itertools.product(range(k), repeat=7))].transpose(0, 2, 1) @ weights
    if loads.max(axis=1).min() <= 1.03 * math.ceil(weights.sum() / k):
        checked(random_graph(7, seed), k, weights=weights)
    else:
        with pytest.raises(InputError, match="raise imbalance"):
            partition(random_graph(7, seed), k, vertex_weights=weights)


@pytest.mark.parametrize("k", [2, 16, 100])
def test_whole_weights_can_be_balanced_exactly(k):
    checked(grid(25, 25), k, 0, np.random.default_rng(k).integers(1, 50, 625))


@pytest.mark.parametrize("scale", [1e-200, 1e-3, 1e200])
def test_fractional_weights_are_balanced_at_any_scale(scale):
    weights = np.random.default_rng(0).uniform(0.5, 2, 400) * scale
    result = checked(grid(20, 20), 4, weights=weights)
    assert result.part_weights.max() <= 1.03 * weights.sum() / 4


def test_weights_come_from_the_graph_or_from_a_dict():
    graph = Graph.from_edges(["a", "b", "c"], ["b", "c", "d"])
    assert partition(graph, 2, vertex_weights={"d": 3, "a": 1, "b": 1, "c": 1}).labels.tolist() == [
        0,
        0,
        0,
        1,
    ]
    graph.vertex_weights = np.array([3.0, 1, 1, 1])
    assert partition(graph, 2).labels.tolist() == [0, 1, 1, 1]


def test_neither_threads_nor_the_unit_of_weight_change_a_label():
    weights = HARD["image_pixels"](10_000, 0).W
    first = partition(weights, 6, threads=1).labels
    assert np.array_equal(first, partition(weights * 0.3, 6, threads=4).labels)


@pytest.mark.parametrize(
    ("k", "options", "message"),
    [
        (5, {}, "4 vertices"),
        (2, {"imbalance": -1}, "imbalance"),
        (2, {"vertex_weights": [1, 1, 9, 1]}, "vertex 2 alone weighs 9"),
        (3, {"vertex_weights": [5, 5, 5, 5]}, "2 of the 4 heaviest"),
        (2, {"vertex_weights": [1, -1, 1, 1]}, "negative .* at vertex 1"),
        (2, {"vertex_weights": [1, 1]}, "2 entries"),
    ],
)
def test_impossible_requests_name_their_cause(k, options, message):
    with pytest.raises(InputError, match=message):
        partition(path(4), k, **options)
