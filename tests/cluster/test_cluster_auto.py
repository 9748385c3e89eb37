"""The guards of ``method="auto"``, and the choice of k."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_mutual_info_score
from support.planted import agreement, clique, dangling, grid, path, planted, union

from eigencut import Graph, cluster

WHISKERS = [path(length) for length in range(4, 16)] + [clique(4)] * 3
CRUMBS = [clique(2)] * 10 + [clique(3)] * 3 + [path(5)]


def regularised(result):
    return any("whiskers" in note for note in result.notes)


def is_cluster(result, vertices):
    label = result.labels[vertices[0]]
    return label < result.k and np.flatnonzero(result.labels == label).tolist() == list(vertices)


@pytest.mark.parametrize("mode", ["normalized", "ratio"])
def test_whiskers_do_not_win(mode):
    core, truth = planted([300, 400, 500])
    graph = dangling(core, WHISKERS)
    result, least = cluster(graph, 3, mode=mode), cluster(graph, 3, mode=mode, method="refined")
    assert regularised(result) and agreement(truth, result.labels) > 0.99
    assert agreement(truth, least.labels) == 0
    assert result.lower_bound == least.lower_bound <= least.objective < result.objective


def test_crumbs_use_up_no_cluster_and_follow_the_isolates():
    core, truth = planted([50, 70])
    result = cluster(union(core, clique(3), path(1), clique(2)), 2)
    assert agreement(truth, result.labels) == 1
    assert result.isolates.tolist() == [123]
    assert [fragment.tolist() for fragment in result.fragments] == [[120, 121, 122], [124, 125]]
    assert result.labels[120:].tolist() == [3, 3, 3, 2, 4, 4]
    assert result.lower_bound == pytest.approx(cluster(core, 2).lower_bound)
    assert any("fragments" in note for note in result.notes)


@pytest.mark.parametrize("inside", [10, 60])
@pytest.mark.parametrize("attached", [True, False])
@pytest.mark.parametrize("size", [12, 30])
def test_a_small_real_cluster_survives_both_guards(size, attached, inside):
    core, truth = planted([800, 1000], inside)
    graph = dangling(core, WHISKERS)
    first = graph.shape[0]
    graph = dangling(graph, [clique(size)], seed=1) if attached else union(graph, clique(size))
    result = cluster(union(graph, *CRUMBS), 3)
    assert is_cluster(result, range(first, first + size))
    assert agreement(truth, result.labels) > 0.99
    assert len(result.fragments) == len(CRUMBS)


@pytest.mark.parametrize("whiskers", [[], WHISKERS])
def test_a_clique_on_a_network_is_a_cluster(whiskers):
    network = nx.to_scipy_sparse_array(nx.barabasi_albert_graph(3000, 3, seed=0))
    assert is_cluster(cluster(dangling(network, [clique(15), *whiskers]), 2), range(3000, 3015))


@pytest.mark.parametrize("sizes", [[5, 5, 5], [10, 25, 60, 90], [2, 3], [2000, 60]])
def test_k_components_come_back_as_they_are(sizes):
    result = cluster(union(*map(path, sizes)), len(sizes))
    assert result.labels.tolist() == np.repeat(range(len(sizes)), sizes).tolist()
    assert (result.objective, result.fragments) == (0, ())


def test_a_mesh_is_not_regularised():
    result = cluster(grid(30, 50), 6)
    assert not regularised(result)
    assert result.labels.tolist() == cluster(grid(30, 50), 6, method="refined").labels.tolist()


@pytest.mark.parametrize("k", [1, 2, 3, 5, 8, 13, 20])
def test_k_is_found_for_clear_groups_of_unequal_size(k):
    weights, truth = planted(np.random.default_rng(k).integers(20, 120, k), seed=k)
    result = cluster(weights)
    assert result.k == result.candidates[0].k == k
    assert agreement(truth, result.labels) > 0.99
    assert k == 1 or not any("weak" in note for note in result.notes)


def test_k_counts_neither_whiskers_nor_crumbs():
    core, truth = planted([200, 300, 400, 500])
    result = cluster(union(dangling(core, WHISKERS), *CRUMBS))
    assert result.k == 4 and agreement(truth, result.labels) > 0.99


@pytest.mark.parametrize("weights", [clique(2), clique(9), path(300), grid(20, 30)])
def test_a_graph_without_groups_is_one_cluster(weights):
    assert cluster(weights).k == 1


def test_components_are_counted_however_many():
    assert cluster(union(*[clique(4)] * 3)).k == 3
    assert cluster(union(*[clique(4)] * 100)).k == 100


def test_weak_evidence_is_admitted():
    result = cluster(nx.karate_club_graph())
    assert result.candidates[0].strength < 1 and len(result.candidates) > 1
    assert any("weak" in note for note in result.notes)


def test_clusters_of_real_networks_follow_their_labels(data_dir):
    scores = []
    for name in ("cora", "lastfm-asia", "facebook-pages"):
        graph = Graph(sparse.load_npz(data_dir / "graphs" / f"{name}.npz"))
        truth = np.load(data_dir / "graphs" / f"{name}.labels.npy")
        largest = graph.components == np.bincount(graph.components).argmax()
        labels = cluster(graph, int(truth.max()) + 1).labels
        scores.append(adjusted_mutual_info_score(truth[largest], labels[largest]))
    assert np.mean(scores) >= 0.42


@pytest.mark.parametrize("k", [45, 140])
def test_k_is_found_beyond_the_first_window(k):
    weights, truth = planted(np.random.default_rng(k).integers(20, 40, k), seed=k)
    result = cluster(weights)
    assert result.k == k and agreement(truth, result.labels) > 0.99


def test_a_wider_window_counts_a_ring_of_cliques_and_invents_no_groups():
    assert cluster(nx.ring_of_cliques(60, 8)).k == 60
    result = cluster(grid(20, 25))
    assert result.k == 1 and len(result.spectrum.values) == 45


def test_the_choice_of_k_names_the_spectrum_that_it_cites():
    core, _ = planted([200, 300, 400, 500])
    assert "eigenvalue 4 marks" in cluster(core).notes[0]
    assert "eigenvalue 4 of the regularised spectrum" in cluster(dangling(core, WHISKERS)).notes[0]
