"""Positional encodings equal the spectrum of each graph, however the batch is given."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support.random_graphs import path_weights, random_weights

from eigencut import Graph, InputError, positional_encodings, spectrum

SYMMETRIC = [
    nx.star_graph(40),
    nx.complete_graph(25),
    nx.cycle_graph(12),
    nx.hypercube_graph(5),
    nx.petersen_graph(),
    nx.balanced_tree(3, 3),
    nx.disjoint_union_all([nx.cycle_graph(6)] * 3 + [nx.empty_graph(2)]),
    nx.disjoint_union_all([nx.path_graph(2)] * 20),
    nx.empty_graph(5),
    nx.empty_graph(1),
    nx.empty_graph(0),
]
DELICATE = [
    path_weights([1, 1, 1e-300, 1, 1]),
    path_weights([1, 1, 1e-8, 1, 1]),
    sparse.block_diag([path_weights([1, 1, 1]), path_weights([1, 1 + 1e-9, 1])]),
    sparse.block_diag([path_weights([1e-200] * 3), path_weights([1e200] * 4)]),
    path_weights(np.ones(700)),
]
RANDOM = [random_weights(seed, most=30) for seed in range(60)]


def assert_equals_spectra(encodings, graphs):
    dim = encodings.vectors.shape[1]
    assert len(encodings) == len(graphs)
    for graph, rows, values in zip(map(Graph, graphs), encodings, encodings.values, strict=True):
        pairs = spectrum(graph, min(dim + 1, graph.n_vertices), tol=0, include_isolates=True)
        count = len(pairs.values[1:])
        assert_allclose(rows[:, :count], pairs.vectors[:, 1:], atol=1e-8)
        assert_allclose(values[:count], pairs.values[1:], atol=1e-12)
        assert not rows[:, count:].any() and not values[count:].any()


def as_edge_index(graphs):
    union = sparse.block_diag([Graph(graph).weights for graph in graphs], format="coo")
    ptr = np.cumsum([0] + [Graph(graph).n_vertices for graph in graphs])
    return np.array([union.row, union.col]), ptr, union.data


@pytest.mark.parametrize("dim", [0, 1, 8, 50])
@pytest.mark.parametrize("graphs", [SYMMETRIC, DELICATE, RANDOM], ids=["symmetric", "delicate", "random"])
def test_encodings_equal_the_spectrum_graph_by_graph(graphs, dim):
    assert_equals_spectra(positional_encodings(graphs, dim, components="joint"), graphs)


@pytest.mark.parametrize("graphs", [SYMMETRIC, DELICATE, RANDOM], ids=["symmetric", "delicate", "random"])
def test_by_default_each_component_is_encoded_as_if_alone(graphs):
    found = positional_encodings(graphs, 5)
    for index, graph in enumerate(map(Graph, graphs)):
        members = [np.flatnonzero(graph.components == label) for label in range(graph.n_components)]
        alone = positional_encodings(map(graph.subgraph, members), 5, components="joint")
        for rows, vectors, values in zip(members, alone, alone.values, strict=True):
            assert_array_equal(found[index][rows], vectors)
            assert (found.component_values[found.components[found.ptr[index] + rows]] == values).all()
        largest = alone.values[np.argmax(list(map(len, members)))] if members else 0
        assert_array_equal(found.values[index], largest)


def test_stray_pairs_use_up_no_column_of_a_large_component():
    graph = nx.disjoint_union_all([nx.path_graph(700), *[nx.path_graph(2)] * 20])
    found = positional_encodings([graph], 8, tol=1e-6)
    assert_allclose(found.values[0], 1 - np.cos(np.pi * np.arange(1, 9) / 699), rtol=1e-6)
    assert_allclose(found.vectors[:700].T @ found.vectors[:700], np.eye(8), atol=1e-9)
    with pytest.raises(InputError, match="'separate', 'joint'"):
        positional_encodings([graph], 8, components="both")


@pytest.mark.parametrize("name", ["nci1", "proteins"])
def test_real_batches_equal_the_spectrum(data_dir, name):
    with np.load(data_dir / "batches" / f"{name}.npz") as data:
        edges, ptr = data["edges"][: data["edge_ptr"][400]], data["node_ptr"][:401]
    half = sparse.csr_array((np.ones(len(edges)), edges.T), (ptr[-1],) * 2)
    union = half + half.T
    graphs = [union[span, span] for span in map(slice, ptr[:-1], ptr[1:])]
    assert_equals_spectra(positional_encodings((edges.T, ptr), 8, components="joint"), graphs)


@pytest.mark.parametrize(
    "form", [sparse.csr_matrix, sparse.coo_array, sparse.lil_array, Graph, np.ndarray.tolist]
)
def test_members_come_in_any_form(form):
    expected = positional_encodings(RANDOM, 4).vectors
    assert_array_equal(positional_encodings(map(form, RANDOM), 4).vectors, expected)


def test_edges_may_be_listed_once_or_twice_and_with_loops():
    edge_index, ptr, weight = as_edge_index(RANDOM)
    expected, once = positional_encodings(RANDOM, 4).vectors, edge_index[0] < edge_index[1]
    for ends, weights in [
        (edge_index, weight),
        (edge_index[:, once], weight[once]),
        (edge_index.T.astype(np.uint16), weight),
        (np.c_[edge_index, [0, 0]], np.r_[weight, 5]),
    ]:
        assert_array_equal(positional_encodings((ends, ptr), 4, edge_weight=weights).vectors, expected)


def test_neither_threads_nor_companions_change_a_bit():
    graphs = RANDOM * 20
    together = positional_encodings(graphs, 6, threads=3)
    assert_array_equal(positional_encodings(graphs, 6, threads=1).vectors, together.vectors)
    for index, graph in enumerate(RANDOM):
        assert_array_equal(positional_encodings([graph], 6).vectors, together[index])


def test_empty_batches_give_empty_arrays():
    assert positional_encodings([], 3).vectors.shape == (0, 3)
    assert positional_encodings((np.zeros((2, 0), int), [0, 1, 1]), 3).values.shape == (2, 3)


@pytest.mark.parametrize(
    ("graphs", "message"),
    [
        (([[0], [2]], [0, 2, 4]), "0 - 2 joins two graphs"),
        (([[0], [4]], [0, 2, 4]), "leaves the 4 vertices"),
        (([[0], [-1]], [0, 2]), "leaves"),
        (([[0], [1]], [0, 0, 1, 1, 0]), "ptr must rise"),
        (([[0.5], [1]], [0, 2]), "whole numbers"),
        ((np.zeros((3, 3), int), [0, 2]), "shape"),
        ([np.zeros((2, 2)), np.zeros((2, 2)), -1 + np.eye(2)], r"graph 2: .* at \(0, 1\) is negative"),
        ([np.zeros((2, 3))], "graph 0: .*square"),
        (np.zeros((3, 3)), "put a single graph in a list"),
        (nx.path_graph(3), "put a single graph in a list"),
    ],
)
def test_bad_batches_are_refused(graphs, message):
    with pytest.raises(InputError, match=message):
        positional_encodings(graphs, 2)
