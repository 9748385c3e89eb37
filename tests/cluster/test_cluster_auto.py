"""What ``method="auto"`` takes for a cluster, and the choice of k."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_mutual_info_score
from support.planted import agreement, clique, dangling, from_pairs, grid, path, planted, union

from eigencut import Graph, InputError, cluster, score

WHISKERS = [path(length) for length in range(4, 16)] + [clique(4)] * 3
CRUMBS = [clique(2)] * 10 + [clique(3)] * 3 + [path(5)]


def is_cluster(result, vertices):
    label = result.labels[vertices[0]]
    return label < result.k and np.flatnonzero(result.labels == label).tolist() == list(vertices)


@pytest.mark.parametrize("mode", ["normalized", "ratio"])
def test_whiskers_do_not_win(mode):
    core, truth = planted([300, 400, 500])
    graph = dangling(core, WHISKERS)
    result, least = cluster(graph, 3, mode=mode), cluster(graph, 3, mode=mode, method="refined")
    assert agreement(truth, result.labels) > 0.99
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


def test_a_mesh_gets_the_least_cut():
    assert cluster(grid(30, 50), 6).objective <= 1.01 * cluster(grid(30, 50), 6, method="refined").objective


@pytest.mark.parametrize("method", ["auto", "refined"])
@pytest.mark.parametrize(("side", "seed"), [(70, 0), (70, 3), (150, 1)])
def test_a_clique_on_a_grid_is_cut_off(side, seed, method):
    result = cluster(dangling(grid(side, side), [clique(25)], seed), 2, method=method)
    assert is_cluster(result, range(side**2, side**2 + 25)) and result.evidence == "clear"


@pytest.mark.parametrize("seed", range(3))
def test_a_chain_of_cliques_on_a_mesh_comes_apart(seed):
    sizes = [3600, *np.random.default_rng(seed).integers(30, 50, 5)]
    starts = np.cumsum(sizes)[:-1]
    graph = union(grid(60, 60), *map(clique, sizes[1:])) + from_pairs(sum(sizes), starts - 1, starts)
    planted_ncut = score(graph, np.repeat(np.arange(6), sizes)).ncut
    assert cluster(graph, 6).objective < 1.05 * planted_ncut
    assert cluster(graph).k == 6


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
    result = cluster(nx.davis_southern_women_graph())
    assert result.evidence == "weak" and len(result.candidates) > 1
    assert any("weak" in note for note in result.notes)


def test_clusters_of_real_networks_follow_their_labels(data_dir):
    scores = []
    for name in ("cora", "lastfm-asia", "facebook-pages"):
        graph = Graph(sparse.load_npz(data_dir / "graphs" / f"{name}.npz"))
        truth = np.load(data_dir / "graphs" / f"{name}.labels.npy")
        largest = graph.components == np.bincount(graph.components).argmax()
        labels = cluster(graph, int(truth.max()) + 1).labels
        scores.append(adjusted_mutual_info_score(truth[largest], labels[largest]))
    assert np.mean(scores) >= 0.44


@pytest.mark.parametrize("k", [45, 140])
def test_k_is_found_among_many_groups(k):
    weights, truth = planted(np.random.default_rng(k).integers(20, 40, k), seed=k)
    result = cluster(weights)
    assert result.k == k and agreement(truth, result.labels) > 0.99


@pytest.mark.parametrize(("count", "size"), [(45, 6), (60, 8), (400, 5), (3000, 6)])
def test_a_ring_of_cliques_is_counted_beyond_the_resolution_limit(count, size):
    assert cluster(nx.ring_of_cliques(count, size)).k == count


def nested():
    """Four rings of four cliques, joined in a ring by far lighter edges."""
    ring = nx.to_scipy_sparse_array(nx.ring_of_cliques(4, 8))
    return union(*[ring] * 4) + 0.01 * from_pairs(128, [0, 32, 64, 96], [40, 72, 104, 8])


def test_a_larger_resolution_chooses_more_clusters():
    counts = [cluster(nested(), resolution=each).k for each in (1e-5, 0.02, 1, 100)]
    assert counts[:3] == [1, 4, 16] and counts[3] > 16


def test_the_chosen_k_keeps_within_its_limits():
    assert cluster(nested(), max_k=4).labels.tolist() == np.repeat(range(4), 32).tolist()
    assert cluster(nested(), min_k=3, max_k=30).k == 16
    result = cluster(grid(20, 20), min_k=3)
    assert (result.k, result.evidence, result.candidates[0].k) == (3, "none", 3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"resolution": 0}, "resolution"),
        ({"min_k": 5, "max_k": 4}, "max_k=4"),
        ({"min_k": 129}, "128 vertices"),
        ({"k": 4, "resolution": 2}, "steer the choice"),
        ({"k": 4, "max_k": 3}, "steer the choice"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        cluster(nested(), **options)


def test_the_solve_waits_until_the_bound_is_read():
    stages = []
    weights, _ = planted([300, 400, 500])
    result = cluster(union(weights, *CRUMBS), progress=lambda stage, _: stages.append(stage))
    assert not any("eigenvectors" in stage for stage in stages) and "lower_bound" not in repr(result)
    exact = np.linalg.eigvalsh(sparse.csgraph.laplacian(weights, normed=True).toarray())[:3].sum()
    assert exact * 0.999 <= result.lower_bound <= exact <= result.objective
    assert not result.spectrum.vectors[1200:].any() and "lower_bound" in repr(result)
