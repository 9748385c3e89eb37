"""Matrices given to `Graph`: every format, type and index width, and everything that must be refused."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import examples
from support.random_graphs import random_weights

from eigencut import Graph, InputError
from eigencut._graph.checks import _is_clean

WEIGHTS = np.array([[0, 100, 0, 0], [100, 0, 120, 0], [0, 120, 0, 0], [0, 0, 0, 0]])
FORMATS = ["bsr", "coo", "csc", "csr", "dia", "dok", "lil"]
DTYPES = [np.int8, np.uint8, np.int32, np.uint64, np.float32, np.float64, np.longdouble]
CONTAINERS = [np.array, sparse.csr_array, sparse.coo_matrix]


def assert_holds(graph, expected):
    weights = graph.weights
    assert isinstance(weights, sparse.csr_array)
    assert (weights.dtype, weights.indices.dtype, weights.indptr.dtype) == (np.float64, np.int32, np.int32)
    assert weights.has_canonical_format and weights.data.all()
    assert_array_equal(weights.toarray(), expected)
    assert_array_equal(graph.degrees, np.sum(expected, axis=1))
    assert graph.n_edges == np.count_nonzero(expected) // 2


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("form", FORMATS)
def test_every_sparse_format_and_type_gives_the_same_graph(form, kind, dtype):
    assert_holds(Graph(getattr(sparse, f"{form}_{kind}")(WEIGHTS.astype(dtype))), WEIGHTS)


@pytest.mark.parametrize("dtype", [*DTYPES, np.float16, ">f8", object])
def test_every_dense_type_gives_the_same_graph(dtype):
    assert_holds(Graph(WEIGHTS.astype(dtype)), WEIGHTS)


@pytest.mark.parametrize(
    "data",
    [
        WEIGHTS.tolist(),
        np.asfortranarray(WEIGHTS),
        np.kron(WEIGHTS, np.ones((2, 2)))[::2, ::2],
        sparse.csr_matrix(WEIGHTS).todense(),
        np.ma.masked_equal(np.where(WEIGHTS, WEIGHTS, -1), -1),
        pd.DataFrame(WEIGHTS),
        sparse.bsr_array(WEIGHTS, blocksize=(2, 2)),
        Graph(WEIGHTS),
        pickle.loads(pickle.dumps(Graph(WEIGHTS))),
    ],
    ids=lambda data: type(data).__name__,
)
def test_other_containers_give_the_same_graph(data):
    assert_holds(Graph(data), WEIGHTS)


@pytest.mark.parametrize("container", CONTAINERS)
def test_booleans_are_unit_weights(container):
    assert_holds(Graph(container(WEIGHTS > 0)), WEIGHTS > 0)


@pytest.mark.parametrize("width", [np.int32, np.int64])
@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csc_array])
def test_unsorted_repeated_and_zero_entries_are_tidied_in_a_copy(container, width):
    data = np.array([100, 0, 100, 100, 100], np.int8)
    parts = data, np.array([1, 2, 1, 0, 0], width), np.array([0, 3, 5, 5], width)
    matrix = container(parts, shape=(3, 3), copy=True)
    assert_holds(Graph(matrix), [[0, 200, 0], [200, 0, 0], [0, 0, 0]])
    for now, before in zip((matrix.data, matrix.indices, matrix.indptr), parts, strict=True):
        assert_array_equal(now, before)


def test_repeated_small_integers_do_not_wrap():
    matrix = sparse.coo_array((np.full(4, 100, np.int8), ([0, 0, 1, 1], [1, 1, 0, 0])))
    assert_holds(Graph(matrix), [[0, 200], [200, 0]])
    assert matrix.nnz == 4


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_the_graph_shares_no_memory_with_read_only_input(form):
    matrix = sparse.csr_array(WEIGHTS.astype(float)).asformat(form)
    matrix.data.flags.writeable = False
    assert not np.shares_memory(Graph(matrix).weights.data, matrix.data)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("n", [0, 1, 3])
def test_graphs_without_edges(container, n):
    graph = Graph(container(np.zeros((n, n))))
    assert_holds(graph, np.zeros((n, n)))
    assert graph.components.tolist() == graph.isolates.tolist() == list(graph.names) == list(range(n))


@pytest.mark.parametrize("seed", range(20))
def test_components_are_numbered_by_lowest_vertex(seed):
    weights = random_weights(seed, most=30)
    assert_array_equal(
        Graph(weights * 1e-300).components, sparse.csgraph.connected_components(weights > 0)[1]
    )


@pytest.mark.parametrize(("rule", "weight"), [("mean", 2), ("max", 3), ("sum", 4)])
@pytest.mark.parametrize("container", CONTAINERS)
def test_symmetrize_rules(container, rule, weight):
    assert_holds(Graph(container([[0, 1], [3, 0]]), symmetrize=rule), [[0, weight], [weight, 0]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_only_rounding_level_asymmetry_is_averaged(dtype, scale):
    weight = dtype(scale)
    weights = Graph(np.array([[0, weight], [np.nextafter(weight, dtype(np.inf)), 0]], dtype)).weights
    assert weights[0, 1] == weights[1, 0]
    assert_allclose(weights[0, 1], scale, rtol=1e-6)
    with pytest.raises(InputError, match="not symmetric"):
        Graph(np.array([[0, weight], [weight * 1.001, 0]], dtype))


@pytest.mark.parametrize("diagonal", [5, -5, np.inf, np.nan])
@pytest.mark.parametrize("container", CONTAINERS)
def test_any_diagonal_can_be_dropped(container, diagonal):
    graph = Graph(container([[diagonal, 1], [1, 0]]), drop_self_loops=True)
    assert_holds(graph, [[0, 1], [1, 0]])
    assert graph.notes == ("self-loops dropped: 1",)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0, np.nan], [np.nan, 0]], r"\(0, 1\) is not finite"),
        ([[0, 0], [np.inf, 0]], r"\(1, 0\) is not finite"),
        ([[0, -2], [-2, 0]], r"-2 at \(0, 1\) is negative"),
        ([[0, 1], [1, 3]], r"\(1, 1\) is a self-loop.*drop_self_loops"),
        ([[0, 0], [1e-300, 0]], "not symmetric.*symmetrize"),
        ([[0, 1j], [1j, 0]], "real numbers"),
        ([[0, 1, 0]], "square"),
    ],
)
def test_faults_are_named_with_their_place(container, matrix, message):
    with pytest.raises(InputError, match=message):
        Graph(container(matrix))


@pytest.mark.parametrize(
    "data",
    [
        *(case["matrix"] for case in examples.INVALID),
        None,
        3,
        "edges.csv",
        {"a": ["b"], "b": ["a"]},
        [[0, 1], [1]],
        [["0", "1"], ["1", "0"]],
        [[0, None], [None, 0]],
        np.zeros((2, 2, 2)),
        sparse.coo_array(np.ones(3)),
    ],
    ids=repr,
)
def test_what_is_no_weight_matrix_is_refused(data):
    with pytest.raises(InputError):
        Graph(data)


@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("index", [-1, 2, 2**32 + 1])
def test_indices_out_of_range_are_refused(container, index):
    with pytest.raises(InputError, match="malformed"):
        Graph(container(([1.0, 1.0], [index, 0], [0, 1, 2]), shape=(2, 2)))


def test_overflow_and_unknown_rules_are_refused():
    with pytest.raises(InputError, match="overflow"):
        Graph([[0, 1e308], [1e308, 0]], symmetrize="sum")
    with pytest.raises(InputError, match="vertex 1 overflow"):
        _ = Graph([[0, 1e308, 0], [1e308, 0, 1e308], [0, 1e308, 0]]).degrees
    with pytest.raises(InputError, match="symmetrize"):
        Graph(WEIGHTS, symmetrize="min")


def test_a_data_frame_names_the_vertices_and_is_aligned_by_name():
    names = list("wxyz")
    frame = pd.DataFrame(WEIGHTS, names, names)
    for data in (frame, frame[names[::-1]], pd.DataFrame(WEIGHTS, names), pd.DataFrame(WEIGHTS, None, names)):
        graph = Graph(data)
        assert graph.names == names
        assert_holds(graph, WEIGHTS)
    as_read = Graph(pd.DataFrame(WEIGHTS, [7, 5, 3, 1], list("7531")).iloc[:, ::-1])
    assert as_read.names == [7, 5, 3, 1]
    assert_holds(as_read, WEIGHTS)
    assert Graph(pd.DataFrame(WEIGHTS)).names == range(4)


def test_a_data_frame_with_other_names_on_each_axis_is_refused():
    with pytest.raises(InputError, match="row 'a' has no column"):
        Graph(pd.crosstab(pd.Series(list("abc")), pd.Series(list("cdb"))), symmetrize="max")


@pytest.mark.parametrize("fault", ["none", "last bit", "swapped weights", "one-way cycle"])
def test_no_asymmetry_of_a_large_matrix_passes_for_clean(fault):
    ring = sparse.eye_array(70_000, k=1) + sparse.eye_array(70_000, k=-69_999)
    weights = sparse.csr_array(ring if fault == "one-way cycle" else ring + ring.T)
    if fault == "last bit":
        weights.data[-1] = np.nextafter(1, 2)
    if fault == "swapped weights":  # each row and column keeps its sum
        weights = sparse.csr_array(weights + ring)
    assert _is_clean(weights) == (fault == "none")
