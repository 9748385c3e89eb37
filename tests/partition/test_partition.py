"""`partition`: balance always holds, no part is empty, and the cut is small."""

import itertools
import math

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial import Delaunay
from support.hard_graphs import HARD
from support.planted import clique, grid, path, random_graph, union

from eigencut import Graph, InputError, partition, read_graph, score
from eigencut._multilevel.graph import weighted_graph
from eigencut._multilevel.pieces import MAX_DETOUR, has_detour


def triangulation(n):
    triangles = Delaunay(np.random.default_rng(0).random((n, 2))).simplices
    return Graph.from_edges(triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()).weights


def pieces_of(weights, labels):
    insides = (weights[labels == part][:, labels == part] for part in range(labels.max() + 1))
    return [sparse.csgraph.connected_components(inside)[0] for inside in insides]


def checked(graph, k, imbalance=0.03, weights=None, **options):
    result = partition(graph, k, imbalance=imbalance, vertex_weights=weights, **options)
    weights = np.ones(len(result.labels)) if weights is None else np.asarray(weights, float)
    assert np.unique(result.labels).tolist() == list(range(k))
    assert np.bincount(result.labels, weights).max() <= (1 + imbalance) * math.ceil(weights.sum() / k)
    assert result.cut == pytest.approx(score(graph, result).cut, rel=1e-9, abs=0)
    if (weights == 1).all():
        assert np.bincount(result.labels).min() >= len(weights) / k / 2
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


def test_fractional_weights_that_cannot_be_balanced_are_noted():
    assert "rounded up: 1 of 2" in partition(path(3), 2, vertex_weights=[0.1, 0.1, 0.1]).notes[0]
    assert partition(path(3), 2).notes == partition(path(4), 2, vertex_weights=[0.1] * 4).notes == ()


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
        (2, {"vertex_weights": [[1, 1], [1, 9], [1, 1], [1, 1]]}, "vertex 1 alone weighs 9 in weight 2 of 2"),
        (2, {"vertex_weights": "load"}, "NetworkX or igraph"),
        (2, {"vertex_weights": [5, 5, 5, 5], "targets": [1, 9]}, "part 0 may weigh 2.06"),
        (2, {"targets": [1, 2, 3]}, "3 shares"),
        (2, {"targets": [1, 0]}, "part 1 a share of 0"),
        (2, {"targets": 0.5}, "one number for each part"),
        (2, {"imbalance": [0.1, 0.2]}, "lists 2 numbers"),
        (2, {"connected": "yes"}, "True, False or None"),
        (2, {"effort": 11}, "at most 10"),
    ],
)
def test_impossible_requests_name_their_cause(k, options, message):
    with pytest.raises(InputError, match=message):
        partition(path(4), k, **options)


def test_a_path_goes_into_runs():
    for n in (3000, 3200, 3333, 4200):
        assert checked(path(n), 200).cut == 199


def test_many_parts_of_a_mesh_are_connected_and_none_is_small():
    mesh = triangulation(18_000)
    result = checked(mesh, 512)
    assert result.part_weights.min() >= 18_000 / 512 / 2
    assert result.pieces.tolist() == pieces_of(mesh, result.labels) == [1] * 512
    assert result.notes == ()


def test_loads_in_a_table_go_by_its_index():
    chain = nx.Graph([(3, 2), (2, 1), (1, 0), (0, 4), (4, 5)])
    table = pd.DataFrame({"load": [1, 1, 1, 5, 1, 1]}, pd.Index(list(range(6)), name="id"))
    parts = partition(chain, 2, vertex_weights=table["load"]).to_dict()
    assert table["load"].groupby(pd.Series(parts)).sum().tolist() == [5, 5]


def test_loads_on_the_nodes_are_balanced_and_noted():
    chain, loads = nx.path_graph(8), [10, 10, 1, 1, 1, 1, 1, 1]
    nx.set_node_attributes(chain, dict(enumerate(loads)), "weight")
    for graph in (chain, igraph.Graph.from_networkx(chain)):
        result = partition(graph, 2)
        assert np.bincount(result.labels, loads).tolist() == [13, 13] and "'weight'" in result.notes[0]
    del chain.nodes[3]["weight"]
    result = partition(chain, 2)
    assert result.part_weights.tolist() == [4, 4] and "left out" in result.notes[0]


def test_node_attributes_can_be_named():
    ring = nx.cycle_graph("abcdef")
    nx.set_node_attributes(ring, dict(zip("abcdef", [3, 1, 1, 1, 0, 0], strict=True)), "cpu")
    nx.set_node_attributes(ring, 2, "memory")
    assert partition(ring, 2, vertex_weights="cpu").part_weights.tolist() == [3, 3]
    assert partition(ring, 2, vertex_weights=["cpu", "memory"]).part_weights.tolist() == [[3, 6], [3, 6]]
    with pytest.raises(InputError, match="node 'a' has no attribute 'disk'"):
        partition(ring, 2, vertex_weights="disk")


@pytest.mark.parametrize("targets", [[1, 3], [0.5, 0.05, 0.25, 0.2], list(range(1, 41))])
def test_parts_take_their_targets_in_order(targets):
    weights = np.random.default_rng(0).integers(1, 4, 3600)
    result = partition(grid(60, 60), len(targets), targets=targets, vertex_weights=weights)
    due, carried = weights.sum() * np.divide(targets, sum(targets)), np.bincount(result.labels, weights)
    np.testing.assert_allclose(result.target_weights, due)
    assert (due / 2 <= carried).all() and (carried <= 1.03 * np.ceil(due)).all()
    assert result.cut <= partition(grid(60, 60), len(targets)).cut * 1.1


@pytest.mark.parametrize("k", [2, 7, 48])
def test_every_kind_of_weight_is_balanced(k):
    rows, columns = np.divmod(np.arange(3600), 60)
    noise = np.random.default_rng(0).integers(0, 4, 3600)
    weights = np.column_stack([np.ones(3600), (rows < 30) & (columns < 40), noise, 0 * noise])
    result = partition(grid(60, 60), k, vertex_weights=weights)
    carried = np.eye(k)[result.labels].T @ weights
    np.testing.assert_array_equal(result.part_weights, carried)
    assert (carried <= 1.03 * np.ceil(weights.sum(axis=0) / k)).all()
    assert result.cut <= 2.5 * partition(grid(60, 60), k).cut


def test_all_weights_of_a_metis_file_are_balanced(tmp_path):
    (file := tmp_path / "two.graph").write_text("4 3 010 2\n1 1 2\n1 1 1 3\n1 0 2 4\n1 0 3\n")
    assert partition(read_graph(file), 2).part_weights.tolist() == [[2, 1], [2, 1]]


def test_pieces_and_communication_volume_match_their_definitions():
    weights = random_graph(150, 0, 0.015)
    result = partition(weights, 5)
    graph, labels = nx.Graph(weights), result.labels
    assert result.communication_volume == sum(len({labels[u] for u in graph[v]} - {labels[v]}) for v in graph)
    assert result.pieces.tolist() == pieces_of(weights, labels)
    assert "more than one piece" in result.notes[0]


@pytest.mark.parametrize("k", [3, 40, 70])
def test_connected_parts_on_a_sparse_street_grid(k):
    streets = nx.grid_2d_graph(50, 50)
    rng = np.random.default_rng(k)
    streets.remove_edges_from([edge for edge in streets.edges if rng.random() < 0.35])
    weights = Graph(streets.subgraph(max(nx.connected_components(streets), key=len))).weights
    result = checked(weights, k, connected=True)
    assert pieces_of(weights, result.labels) == [1] * k


def test_connected_parts_are_allotted_to_components():
    weights = union(grid(10, 30), grid(10, 10), path(200))
    assert pieces_of(weights, checked(weights, 6, connected=True).labels) == [1] * 6
    result = partition(weights, 3, targets=[1, 3, 2], connected=True)
    assert result.cut == 0 and result.part_weights.tolist() == [100, 300, 200]


@pytest.mark.parametrize(
    ("weights", "k", "message"),
    [
        (union(path(4), path(4), path(1)), 2, r"3 components \(the smallest holds vertex 8\)"),
        (union(path(10), path(30)), 2, "component of vertex (0|10) weighs"),
        (nx.star_graph(20), 2, "vertex 0, at which 20 branches meet"),
    ],
)
def test_impossible_connected_parts_name_their_cause(weights, k, message):
    with pytest.raises(InputError, match=message):
        partition(weights, k, connected=True)


def test_a_star_is_split_into_pieces_none_too_small():
    result = checked(nx.star_graph(299), 40)
    assert result.part_weights.min() >= 4 and "connected=True" in result.notes[0]


def test_more_effort_cuts_less():
    mesh = triangulation(4000)
    assert checked(mesh, 24, effort=5).cut < checked(mesh, 24).cut


def test_a_network_keeps_its_core_together():
    network = nx.barabasi_albert_graph(3000, 3, seed=0)
    by_degree = np.argsort(np.argsort([-degree for _, degree in network.degree])) * 8 // 3000
    assert checked(network, 8).cut < 0.7 * score(network, by_degree).cut


@pytest.mark.parametrize(
    ("weights", "k", "imbalance"),
    [(path(3243), 16, 0.2), (triangulation(4136), 82, 0.03), (grid(6, 6), 7, 0.03)],
)
def test_a_second_phase_in_one_corner_is_shared_out(weights, k, imbalance):
    n = weights.shape[0]
    loads = np.column_stack([np.ones(n), np.arange(n) < n / 3])
    carried = partition(weights, k, vertex_weights=loads, imbalance=imbalance).part_weights
    due = loads.sum(axis=0) / k
    assert (due / 2 <= carried).all() and (carried <= (1 + imbalance) * np.ceil(due)).all()


@pytest.mark.parametrize("seed", range(30))
def test_odd_requests_keep_every_limit_on_any_number_of_threads(seed):
    rng = np.random.default_rng(seed)
    weights = [triangulation(600), Graph(nx.star_graph(300)).weights, random_graph(400, seed, 0.004)][
        seed % 3
    ]
    n = weights.shape[0]
    loads = [
        rng.integers(0, 2, (n, 1)),
        rng.random((n, 1)) * 10 ** rng.uniform(-9, 9),
        rng.integers(1, 5, (n, 2)),
        rng.random((n, 3)) * [1e-6, 1, 1e7],
        np.ones((n, 1)),
    ][seed % 5]
    k = n - 1 if seed % 10 == 4 else int(rng.choice([2, 7, 20]))
    shares = rng.lognormal(0, 0.7, k) if seed % 2 else np.ones(k)
    first, second = (partition(weights, k, vertex_weights=loads, targets=shares, threads=t) for t in (1, 5))
    assert np.array_equal(first.labels, second.labels) and len(set(first.labels)) == k
    due = np.outer(shares / shares.sum(), loads.sum(axis=0))
    assert (np.eye(k)[first.labels].T @ loads <= 1.03 * np.ceil(due)).all()


def test_a_detour_is_sought_among_few_edges_however_dense_the_graph():
    # Vertex 0 alone touches both ends of a chain of cliques, so the way around it is long.
    for cliques, found in ((2, True), (40, False)):
        chain = nx.ring_of_cliques(cliques, 10)
        chain.remove_edge(10 * cliques - 9, 0)
        chain.add_edges_from([(-1, 0), (-1, 10 * cliques - 1)])
        graph = weighted_graph(nx.to_scipy_sparse_array(chain, sorted(chain), dtype=float))
        labels, marks = np.zeros((2, graph.n), np.int32)
        assert has_detour(graph, labels, marks, np.empty(MAX_DETOUR, np.int32), 0) == found
        assert not marks.any()
