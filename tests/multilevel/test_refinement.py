"""The refinement engine against direct sums."""

from importlib import import_module

import numpy as np
import pytest
from scipy import sparse
from support.hard_graphs import HARD
from support.planted import agreement, clique, dangling, grid, planted, random_graph

from eigencut import Graph, cluster, score
from eigencut._multilevel.coarsen import coarsen
from eigencut._multilevel.fm import evaluate, fm_refine
from eigencut._multilevel.graph import weighted_graph
from eigencut._multilevel.objective import BALANCED_CUT, MODULARITY, RATIO_MAX, RATIO_SUM, Objective
from eigencut._multilevel.split_merge import refine_multilevel, split_and_merge
from eigencut._runtime import jit as kernels

OBJECTIVES = [
    Objective(RATIO_SUM, 4),
    Objective(RATIO_MAX, 2, min_size=10),
    Objective(MODULARITY, 4),
    Objective(BALANCED_CUT, 4, max_mass=150.0),
]


def weighted_of(weights):
    return weighted_graph(Graph(weights).weights)


def test_coarsening_keeps_the_cuts_and_masses_of_the_parts():
    graph = Graph(random_graph(200, 0, 0.03))
    weighted, labels = weighted_graph(graph.weights), np.arange(200, dtype=np.int32) % 3
    hierarchy = coarsen(weighted, labels, 12, np.random.default_rng(0))
    assert hierarchy.coarsest.n < 40
    coarsest = evaluate(hierarchy.coarsest, hierarchy.coarsest_labels(labels), Objective(RATIO_SUM, 3))
    assert coarsest.cost == pytest.approx(score(graph, labels).ncut)


@pytest.mark.parametrize("weights", [HARD["star"](2000, 0).W, sparse.csr_array((2000, 2000))])
def test_leaves_and_isolates_are_coarsened_too(weights):
    weighted = weighted_graph(Graph(weights).weights, np.ones(2000))
    assert 10 <= coarsen(weighted, np.zeros(2000, np.int32), 30, None).coarsest.n <= 60


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_running_totals_match_a_recount_and_the_cost_falls(objective):
    weighted = weighted_of(random_graph(120, 1, 0.08))
    labels = np.arange(120, dtype=np.int32) % objective.k
    before, after = evaluate(weighted, labels.copy(), objective), fm_refine(weighted, labels, objective)
    recount = evaluate(weighted, labels, objective)
    assert after.cost == pytest.approx(recount.cost) and after.cost < before.cost
    assert not (recount.boundary & ~after.boundary).any()


def test_search_crosses_a_plateau():
    # A bump on a straight boundary, which no single move makes shorter.
    labels = np.repeat([0, 1], 50).astype(np.int32)
    labels[[53, 54, 55, 63, 64, 65]] = 0
    weighted = weighted_graph(Graph(grid(10, 10)).weights, np.ones(100))
    fm_refine(weighted, labels, Objective(BALANCED_CUT, 2, max_mass=57.0))
    assert score(grid(10, 10), labels).cut == 10


def test_splitting_and_merging_moves_a_cluster_to_where_it_is_needed():
    weighted, objective = weighted_of(dangling(clique(30), [clique(10), clique(10)])), Objective(RATIO_SUM, 3)
    start = evaluate(weighted, np.repeat([0, 1, 2, 1], [15, 15, 10, 10]).astype(np.int32), objective)
    labels = split_and_merge(weighted, start, objective, np.random.default_rng(0)).labels
    assert sorted(np.bincount(labels)) == [10, 10, 30]


@pytest.mark.parametrize("objective", OBJECTIVES[::2])
def test_interpreted_and_compiled_kernels_agree_bit_for_bit(objective, monkeypatch):
    weighted, start = (
        weighted_of(random_graph(260, 2, 0.03) + grid(13, 20)),
        np.arange(260, dtype=np.int32) % 4,
    )
    modules = [import_module(f"eigencut._multilevel.{name}") for name in ("graph", "coarsen", "fm")]
    results = []
    for form in ("source", "dispatcher"):
        for function in (value for module in modules for value in vars(module).values()):
            if isinstance(function, kernels._Kernel):
                monkeypatch.setattr(function, "run", getattr(function, form))
        with np.errstate(all="ignore"):
            found = refine_multilevel(weighted, (start, start), objective)
        results.append((found.labels.tolist(), found.cost))
    assert results[0] == results[1]


@pytest.mark.parametrize("mode", ["normalized", "ratio"])
def test_a_scattered_graph_is_refined_in_another_order_and_labelled_in_its_own(mode, monkeypatch):
    weights, truth = planted([150, 200, 250])
    order = np.random.default_rng(0).permutation(len(truth))
    shuffled = weights[order][:, order]
    plain = cluster(shuffled, 3, mode=mode, method="refined")
    monkeypatch.setattr("eigencut._multilevel.graph._CACHED_VERTICES", 50)
    assert weighted_of(shuffled).is_scattered(300) and not weighted_of(grid(30, 20)).is_scattered(20)
    result = cluster(shuffled, 3, mode=mode, method="refined")
    assert agreement(truth[order], result.labels) > 0.99
    assert result.objective == pytest.approx(plain.objective, rel=0.01)


def test_renumbering_carries_edge_and_vertex_weights_along():
    weighted, order = weighted_of(random_graph(60, 0, 0.1)), np.random.default_rng(0).permutation(60)
    moved = weighted.renumbered(order)
    np.testing.assert_array_equal(moved.matrix.toarray(), weighted.matrix.toarray()[order][:, order])
    np.testing.assert_array_equal(moved.vertex_weights, weighted.vertex_weights[order])
