"""Graphs on which modularity alone misleads: noisy ones, full matrices, and neighbour graphs."""

import networkx as nx
import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph
from support.planted import planted

from eigencut import cluster, hierarchy


@pytest.mark.parametrize(
    ("k", "size", "inside", "outside"), [(2, 1000, 8, 2), (2, 800, 20, 10), (20, 300, 8, 4)]
)
def test_large_noisy_groups_are_counted(k, size, inside, outside):
    graph = nx.planted_partition_graph(k, size, inside / size, outside / size / (k - 1), seed=0)
    result = cluster(graph)
    assert result.k == hierarchy(graph).n_groups - len(result.isolates) == k and result.evidence != "none"
    assert adjusted_rand_score(np.arange(k * size) // size, result.labels) > 0.75


def test_a_large_sparse_random_graph_has_no_groups():
    assert cluster(nx.fast_gnp_random_graph(40_000, 6 / 40_000, seed=0)).k == 1


def test_a_clique_in_a_random_graph_is_not_lost_in_the_bulk():
    graph = nx.disjoint_union(nx.gnm_random_graph(1000, 30_000, seed=0), nx.complete_graph(9))
    graph.add_edge(0, 1000)
    assert np.bincount(cluster(graph).labels).tolist() == [1000, 9]


@pytest.mark.parametrize("gamma", [0.03, 0.3])
@pytest.mark.parametrize("k", [4, None])
def test_a_wide_kernel_does_not_shatter(gamma, k):
    points, truth = make_blobs(400, centers=4, cluster_std=0.6, random_state=0)
    result = cluster(rbf_kernel(points, gamma=gamma) - np.eye(400), k)
    assert result.k == 4 and adjusted_rand_score(truth, result.labels) > 0.95


def test_a_neighbour_graph_from_elsewhere_is_judged_as_a_sample():
    points = np.random.default_rng(0).normal(size=(1000, 10))
    for shift, k in ((0, 1), (8, 2)):
        points[:500, 0] += shift
        picks = kneighbors_graph(points, 15)
        assert cluster(picks.maximum(picks.T)).k == k


@pytest.mark.parametrize("seed", [1, 2])
def test_no_label_floods_two_large_sparse_groups(seed):
    weights, truth = planted([3000] * 10 + [300] * 3, 14, 4, seed)
    result = cluster(weights)
    assert result.k == 13
    assert adjusted_rand_score(truth, result.labels) > 0.99


@pytest.mark.parametrize(("k", "size"), [(3, 40), (5, 20), (4, 50)])
def test_dense_blocks_stay_whole(k, size):
    result = cluster(nx.planted_partition_graph(k, size, 0.9, 0.1, seed=0))
    assert result.labels.tolist() == np.repeat(np.arange(k), size).tolist()
