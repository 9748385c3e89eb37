"""The tree of clusters, and the communities that it is made of."""

import networkx as nx
import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage
from support.planted import agreement, clique, dangling, grid, path, planted, random_graph, union

from eigencut import Graph, InputError, hierarchy, score
from eigencut._cluster.boundaries import BISECTION, INNER
from eigencut._cluster.tree import grow_tree
from eigencut._multilevel.coarsen import GraphHierarchy
from eigencut._multilevel.graph import weighted_graph
from eigencut._multilevel.modularity import communities

GRAPHS = {
    "planted": planted([40, 60, 80, 100])[0],
    "grid": grid(15, 20),
    "pieces": union(clique(6), path(1), path(9), clique(2), path(1)),
    "edgeless": np.zeros((3, 3)),
    "vertex": np.zeros((1, 1)),
    "edge": path(2),
    "weighted": random_graph(30, 0),
    "graded": dangling(1e-200 * grid(6, 6), [1e100 * clique(5)]),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_cuts_are_nested_and_agree_with_the_linkage(name):
    tree = hierarchy(GRAPHS[name])
    assert tree.n_leaves == 1 or (is_valid_linkage(tree.linkage) and is_monotonic(tree.linkage))
    assert tree.cut(tree.n_leaves).tolist() == tree.leaves.tolist()
    coarser = tree.cut(1)
    for k in range(2, tree.n_leaves + 1):
        labels, scipys = tree.cut(k), fcluster(tree.linkage, k, "maxclust")[tree.leaves]
        assert set(labels) == set(range(k))
        assert len(set(zip(labels, coarser, scipys, strict=True))) == len(set(scipys)) == k
        coarser = labels
    with pytest.raises(InputError, match="leaves"):
        tree.cut(tree.n_leaves + 1)


def test_sizeable_groups_part_before_crumbs_do():
    weights, truth = planted([100, 150, 200, 250])
    tree = hierarchy(union(weights, *[clique(3)] * 10, path(1)))
    assert agreement(truth, tree.cut(4)) > 0.99 and tree.n_groups == 15


def test_a_higher_resolution_gives_more_leaves():
    assert hierarchy(grid(30, 30), resolution=8).n_leaves > 2 * hierarchy(grid(30, 30)).n_leaves


def test_threads_and_the_unit_of_weight_change_nothing():
    weights = Graph(nx.les_miserables_graph()).weights
    first, second = hierarchy(weights, threads=1), hierarchy(3.7e-9 * weights, threads=3)
    assert first.leaves.tolist() == second.leaves.tolist()
    np.testing.assert_array_equal(first.linkage, second.linkage)


@pytest.mark.parametrize(
    ("graph", "best"), [(nx.karate_club_graph(), 0.4449), (nx.les_miserables_graph(), 0.5667)]
)
def test_communities_come_near_the_greatest_modularity(graph, best):
    weights = Graph(graph).weights
    labels = communities(weighted_graph(weights), 1.0, np.random.default_rng(0))
    assert 0.97 * best <= score(weights, labels).modularity <= best + 1e-4


def test_the_bisections_of_cliques_are_exact():
    graph = weighted_graph(Graph(nx.ring_of_cliques(5, 8)).weights)
    _, tree = grow_tree(GraphHierarchy([graph], []), graph.degrees, False, 1.0, 1)
    assert tree.totals[:, INNER].tolist() == [28] * 5
    np.testing.assert_allclose(tree.totals[:, BISECTION], 16, rtol=0.01)


def test_communities_that_were_taken_apart_are_bisected_each_by_itself():
    graph = weighted_graph(Graph(nx.ring_of_cliques(200, 8)).weights)  # modularity alone joins neighbours
    halves, tree = grow_tree(GraphHierarchy([graph], []), graph.degrees, False, 1.0, 1)
    assert np.bincount(halves).tolist() == [4] * 400
    np.testing.assert_allclose(tree.totals[:, BISECTION], 16, rtol=0.01)
