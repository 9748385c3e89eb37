"""The refinement engine against direct sums."""

import numpy as np
import pytest
from scipy import sparse
from support.hard_graphs import HARD
from support.planted import agreement, clique, dangling, grid, planted, random_graph

from eigencut import Graph, cluster, score
from eigencut._multilevel import fm as moves
from eigencut._multilevel import levels
from eigencut._multilevel.levels import coarsen, weighted_graph
from eigencut._multilevel.objective import Objective, evaluate
from eigencut._multilevel.split_merge import refine_multilevel, split_and_merge
from eigencut._multilevel.v_cycle import fm_refine
from eigencut._runtime import jit as kernels

GOALS = [
    Objective(moves.RATIO_SUM, 4),
    Objective(moves.RATIO_MAX, 2, least_size=10),
    Objective(moves.COHESION, 4),
    Objective(moves.BALANCED_CUT, 4, most_mass=150.0),
]


def level_of(weights):
    return weighted_graph(Graph(weights).weights)


def test_coarsening_keeps_the_cuts_and_masses_of_the_parts():
    graph = Graph(random_graph(200, 0, 0.03))
    level, labels = weighted_graph(graph.weights), np.arange(200, dtype=np.int32) % 3
    hierarchy = coarsen(level, labels, 12, np.random.default_rng(0))
    assert hierarchy.top.n < 40
    on_top = evaluate(hierarchy.top, hierarchy.on_top(labels), Objective(moves.RATIO_SUM, 3))
    assert on_top.cost == pytest.approx(score(graph, labels).ncut)


@pytest.mark.parametrize("weights", [HARD["star"](2000, 0).W, sparse.csr_array((2000, 2000))])
def test_leaves_and_isolates_are_coarsened_too(weights):
    level = weighted_graph(Graph(weights).weights, np.ones(2000))
    assert 10 <= coarsen(level, np.zeros(2000, np.int32), 30, None).top.n <= 60


@pytest.mark.parametrize("goal", GOALS)
def test_running_totals_match_a_recount_and_the_cost_falls(goal):
    level = level_of(random_graph(120, 1, 0.08))
    labels = np.arange(120, dtype=np.int32) % goal.k
    before, after = evaluate(level, labels.copy(), goal), fm_refine(level, labels, goal)
    recount = evaluate(level, labels, goal)
    assert after.cost == pytest.approx(recount.cost) and after.cost < before.cost
    assert not (recount.border & ~after.border).any()


def test_search_crosses_a_plateau():
    # A bump on a straight boundary, which no single move makes shorter.
    labels = np.repeat([0, 1], 50).astype(np.int32)
    labels[[53, 54, 55, 63, 64, 65]] = 0
    level = weighted_graph(Graph(grid(10, 10)).weights, np.ones(100))
    fm_refine(level, labels, Objective(moves.BALANCED_CUT, 2, most_mass=57.0))
    assert score(grid(10, 10), labels).cut == 10


def test_splitting_and_merging_moves_a_cluster_to_where_it_is_needed():
    level, goal = level_of(dangling(clique(30), [clique(10), clique(10)])), Objective(moves.RATIO_SUM, 3)
    start = evaluate(level, np.repeat([0, 1, 2, 1], [15, 15, 10, 10]).astype(np.int32), goal)
    labels = split_and_merge(level, start, goal, np.random.default_rng(0)).labels
    assert sorted(np.bincount(labels)) == [10, 10, 30]


@pytest.mark.parametrize("goal", GOALS[::2])
def test_interpreted_and_compiled_kernels_agree_bit_for_bit(goal, monkeypatch):
    level, start = level_of(random_graph(260, 2, 0.03) + grid(13, 20)), np.arange(260, dtype=np.int32) % 4
    results = []
    for form in ("source", "dispatcher"):
        for function in (*vars(moves).values(), *vars(levels).values()):
            if isinstance(function, kernels._Kernel):
                monkeypatch.setattr(function, "run", getattr(function, form))
        with np.errstate(all="ignore"):
            found = refine_multilevel(level, (start, start), goal)
        results.append((found.labels.tolist(), found.cost))
    assert results[0] == results[1]


@pytest.mark.parametrize("mode", ["normalized", "ratio"])
def test_a_scattered_graph_is_refined_in_another_order_and_labelled_in_its_own(mode, monkeypatch):
    weights, truth = planted([150, 200, 250])
    order = np.random.default_rng(0).permutation(len(truth))
    shuffled = weights[order][:, order]
    plain = cluster(shuffled, 3, mode=mode, method="refined")
    monkeypatch.setattr(levels, "_CACHED_VERTICES", 50)
    assert level_of(shuffled).scattered and not level_of(grid(30, 20)).scattered
    result = cluster(shuffled, 3, mode=mode, method="refined")
    assert agreement(truth[order], result.labels) > 0.99
    assert result.objective == pytest.approx(plain.objective, rel=0.01)


def test_renumbering_carries_weights_and_loads_along():
    level, order = level_of(random_graph(60, 0, 0.1)), np.random.default_rng(0).permutation(60)
    moved = level.renumbered(order)
    np.testing.assert_array_equal(moved.matrix.toarray(), level.matrix.toarray()[order][:, order])
    np.testing.assert_array_equal(moved.loads, level.loads[order])
