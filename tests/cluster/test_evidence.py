"""Whether clusters are called real, how sure each vertex is, and the notes on likely causes."""

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import kneighbors_graph
from support.planted import clique, grid, path, planted, union

from eigencut import Graph, cluster, score


@pytest.mark.parametrize("method", ["auto", "refined", "lloyd", "recursive"])
def test_evidence_tells_groups_from_chance(method):
    assert cluster(nx.gnm_random_graph(600, 3600, seed=0), 6, method=method).evidence == "none"
    assert cluster(planted([100, 150, 200])[0], 3, method=method).evidence == "clear"


@pytest.mark.parametrize("seed", range(3))
def test_graphs_without_groups_are_one_cluster(seed):
    for graph in (
        nx.gnm_random_graph(1000, 3000, seed),
        nx.barabasi_albert_graph(1000, 3, seed),
        nx.random_labeled_tree(500, seed=seed),
        nx.grid_graph((8, 9, 10 + seed)),
        nx.star_graph(100),
    ):
        result = cluster(graph)
        assert (result.k, result.evidence) == (1, "none")


def test_more_clusters_than_groups_are_weak_evidence():
    result = cluster(planted([200, 200])[0], 5)
    assert result.evidence == "weak" and "only 2 groups" in result.notes[-1]


def test_a_cut_through_a_grid_is_called_arbitrary():
    assert "arbitrary" in cluster(grid(20, 30), 2).notes[-1]


def test_confidence_is_the_rate_at_which_a_walk_stays():
    weights, _ = planted([30, 40], 8, 3)
    result = cluster(union(weights, path(1), clique(2)), 2)
    steps = (
        weights.toarray() / weights.sum(axis=1)[:, None] * (result.labels[:70, None] == result.labels[:70])
    )
    expected = np.linalg.matrix_power(steps, 3).sum(axis=1) ** (1 / 3)
    np.testing.assert_allclose(result.confidence, [*expected, 0, 1, 1])


def test_wrongly_placed_vertices_have_low_confidence():
    weights, truth = planted([500, 500], 4, 3)
    result = cluster(weights, 2)
    right = result.labels == (truth if np.mean(result.labels == truth) > 0.5 else 1 - truth)
    assert np.count_nonzero(~right) > 5 and roc_auc_score(right, result.confidence) > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_distances_given_as_weights_are_pointed_out(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(120, 2)) + 8 * rng.normal(size=(3, 2)).repeat(40, axis=0)
    distances, near = cdist(points, points), kneighbors_graph(points, 10, mode="distance")
    near = near.maximum(near.T)
    similar = near.copy()
    similar.data = 1 / similar.data

    def warned(weights):
        return any("distances" in note for note in cluster(Graph(weights, drop_self_loops=True), 3).notes)

    assert warned(distances) and warned(distances**2)
    assert not any(map(warned, (np.exp(-(distances**2)), distances.max() - distances, similar)))
    assert not warned(nx.to_scipy_sparse_array(nx.les_miserables_graph()))


@pytest.mark.parametrize("seed", range(3))
def test_modularity_is_newmans(seed):
    graph = nx.les_miserables_graph()
    labels = dict(zip(graph, np.random.default_rng(seed).integers(4, size=77).tolist(), strict=True))
    expected = nx.community.modularity(graph, nx.utils.groups(labels).values())
    assert score(graph, labels).modularity == pytest.approx(expected)
    assert np.isnan(score(np.zeros((2, 2)), [0, 1]).modularity)
