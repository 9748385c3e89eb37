"""Other libraries' objects as graphs: edge frames, adjacency lists, AnnData and PyTorch Geometric's."""

from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import eigencut as ec

CALLS = {"day": [5, 6, 7], "to": ["b", "c", "d"], "from": ["a", "b", "c"], "weight": [1.0, 2.0, 4.0]}
PATH = [[0, 1, 0, 0], [1, 0, 2, 0], [0, 2, 0, 4], [0, 0, 4, 0]]


@pytest.fixture(params=["pandas", "polars", "arrow"])
def frame(request):
    return pa.table if request.param == "arrow" else pytest.importorskip(request.param).DataFrame


def test_a_frame_of_edges_is_read_by_its_headings(frame):
    for graph in (ec.Graph.from_frame(frame(CALLS)), ec.Graph(frame(CALLS))):
        assert list(graph.names) == list("abcd")
        assert_array_equal(graph.weights.toarray(), PATH)
        assert "source 'from', target 'to', weight 'weight'" in graph.notes[0]
    assert ec.Graph.from_frame(frame(CALLS), weight=False).degrees.tolist() == [1, 2, 2, 1]
    assert ec.Graph.from_frame(frame(CALLS), "from", "to", "day").degrees.tolist() == [5, 11, 13, 7]


def test_a_square_frame_of_edges_is_no_matrix(frame):
    graph = ec.Graph(frame({"source": [0, 1, 2], "target": [1, 2, 3], "weight": [1, 2, 4]}))
    assert_array_equal(graph.weights.toarray(), PATH)
    assert_array_equal(ec.Graph(frame(dict(zip("abcd", PATH, strict=True)))).weights.toarray(), PATH)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"age": [30, 41, 52], "income": [3, 4, 5]}, "cluster_points"),
        ({"x": [30, 41, 52], "y": [3, 4, 5]}, "cluster_points"),
        ({"u": [0.5, 1.5, 2.5], "v": [0.1, 0.2, 0.3]}, "measurement.*cluster_points"),
        (
            {"source": ["a", "b"], "target": ["b", "c"], "pvalue": [0.1, 0.2]},
            "may not be weights.*from_frame",
        ),
        ({"user_id": [1, 2, 3], "item_id": [2, 1, 1]}, "bipartite=True"),
        ({"source": ["a", None, "c"], "target": ["b", "c", "a"]}, "row 1.*lacks a vertex name"),
        ({"source": [1, None, 3], "target": [2, 3, 1]}, "row 1.*lacks a vertex name"),
        ({"source": ["a", "b"], "target": ["b", "c"], "weight": [1, None]}, "row 1.*missing weight"),
        ({"source": ["a", "b"], "target": ["b", "a"], "weight": [1, 2]}, "symmetrize"),
        ({"0": [0, 1, 2], "1": [1, 2, 3]}, "from_frame"),
        ({"name": list("abc"), "a": [0, 1, 1], "b": [1, 0, 1], "c": [1, 1, 0]}, "names in a column"),
        ({"source": ["a", "b"]}, "a column for each end"),
        ({"source": [], "target": []}, "no rows"),
    ],
)
def test_a_doubtful_frame_is_refused(frame, columns, message):
    with pytest.raises(ec.InputError, match=message):
        ec.Graph(frame(columns))


def test_a_square_frame_is_a_matrix_unless_it_holds_names(frame):
    assert ec.Graph(frame({"a": [False, True], "b": [True, False]})).n_vertices == 2
    assert list(ec.Graph(frame({"gene1": ["x", "y"], "gene2": ["y", "z"]})).names) == list("xyz")


def test_pandas_frames_of_every_habit():
    edges = pd.DataFrame(CALLS).drop(columns="day")
    grouped = pd.concat([edges, edges]).groupby(["from", "to"]).mean()
    numbered = pd.DataFrame([[0, 1, 1], [1, 2, 2], [2, 3, 4], [3, 3, 9]])
    mixed = pd.DataFrame({"source": [0, 1, 2], "target": ["1", "2", "3"], "weight": [1, 2, 4]})
    habits = edges.set_axis([9, 4, 7]), edges.astype({"from": "category"}), edges.convert_dtypes()
    for each in (*habits, grouped, mixed):
        assert_array_equal(ec.Graph(each).weights.toarray(), PATH)
    assert_array_equal(ec.Graph.from_frame(numbered).weights.toarray(), PATH)
    assert_array_equal(ec.Graph.from_frame(numbered, 1, 0, 2).weights.toarray(), PATH)
    grid = nx.grid_2d_graph(3, 4)
    assert ec.Graph(nx.to_pandas_edgelist(grid)).n_edges == grid.number_of_edges()
    with pytest.raises(ec.InputError, match="no one column is called 'calls'; there are 'to'"):
        ec.Graph.from_frame(edges, weight="calls")


def test_a_frame_of_labels_can_be_scored():
    result = ec.cluster(graph := ec.Graph(pd.DataFrame(CALLS)), 2)
    assert ec.score(graph, result.to_frame()[::-1]).ncut == pytest.approx(result.objective)
    assert_array_equal(result.to_frame()["confidence"], result.confidence)


@pytest.mark.parametrize(
    "lists",
    [
        [[1], [2, 0], [1], []],
        [np.array([1]), np.array([0, 2]), np.array([1]), np.array([])],
        {2: {1}, 3: set(), 0: {1}, 1: {0, 2}},
        ([0, 1, 3, 4, 4], np.array([1, 0, 2, 1])),
        SimpleNamespace(adj_starts=[0, 1, 3, 4, 4], adjacent=[1, 0, 2, 1]),
    ],
)
def test_the_adjacency_lists_of_pymetis(lists):
    assert_array_equal(ec.Graph(lists).weights.toarray(), np.pad([[0, 1, 0], [1, 0, 1], [0, 1, 0]], (0, 1)))


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ([(0, 1), (1, 2), (2, 0)], "vertex 0 lists 1 more often.*from_edges"),
        ([[2], [1, 3], [2]], "name the vertex 3"),
        (SimpleNamespace(adj_starts=[0, 3, 2], adjacent=[1, 0]), "must rise"),
    ],
)
def test_other_lists_are_not_taken_for_adjacency(lists, message):
    with pytest.raises(ec.InputError, match=message):
        ec.Graph(lists)


@pytest.fixture
def cells():
    anndata = pytest.importorskip("anndata")
    rng = np.random.default_rng(0)
    points = rng.normal(size=(120, 3)) + 8 * np.eye(3).repeat(40, axis=0)
    cells = anndata.AnnData(sparse.csr_matrix(rng.poisson(1, (120, 9)).astype(np.float32)))
    cells.obs_names, cells.obsm["X_pca"] = [f"cell{i}" for i in rng.permutation(120)], points
    return cells


def test_anndata_gives_its_neighbours_and_gets_categories(cells, tmp_path):
    with pytest.raises(ec.InputError, match=r"scanpy\.pp\.neighbors"):
        ec.cluster(cells)
    cells.obsp["connectivities"] = sparse.csr_matrix(ec.knn_graph(cells).weights, dtype=np.float32)
    for result in (ec.cluster(cells), ec.cluster_points(cells)):
        cells.obs["group"] = result.to_frame()["cluster"]
        assert cells.obs["group"].cat.categories.tolist() == ["0", "1", "2"]
        assert cells.obs["group"].tolist() == ["0"] * 40 + ["1"] * 40 + ["2"] * 40
    assert ec.score(cells, cells.obs["group"][::-1]).cut == 0
    result.save(tmp_path / "model")
    assert_array_equal(ec.load(tmp_path / "model").predict(cells[:50]), result.labels[:50])


def test_anndata_without_components_gives_its_matrix(cells):
    del cells.obsm["X_pca"]
    assert (ec.knn_graph(cells).weights != ec.knn_graph(cells.X).weights).nnz == 0
    cells.obs_names = ["same"] * 120
    with pytest.raises(ec.InputError, match="obs_names_make_unique"):
        ec.knn_graph(cells)


def data(edges, n, **more):
    """What eigencut reads of a `torch_geometric.data.Data`, whose absent attributes are None."""
    ends = np.array(edges).reshape(-1, 2).T
    return SimpleNamespace(
        **{"edge_index": np.hstack([ends, ends[::-1]]), "num_nodes": n, "edge_weight": None} | more
    )


class DataSet:
    """As an `InMemoryDataset`, it lends the attributes of its members."""

    edge_index = np.zeros((2, 0), int)

    def __init__(self, members):
        self.members = members

    def len(self):
        return len(self.members)

    def __iter__(self):
        return iter(self.members)


def test_geometric_data_keeps_its_isolates_and_weights():
    graph = ec.Graph(data([(0, 1), (1, 2), (2, 3)], 5, edge_weight=np.array([1, 2, 4] * 2)))
    assert_array_equal(graph.weights.toarray(), np.pad(PATH, (0, 1)))
    assert "edge_attr is left out" in ec.Graph(data([(0, 1)], 2, edge_attr=np.ones((2, 3)))).notes[0]
    with pytest.raises(ec.InputError, match="to_homogeneous"):
        ec.Graph(SimpleNamespace(to_homogeneous=None))
    with pytest.raises(ec.InputError, match="graph already"):
        ec.cluster_points(data([(0, 1)], 2))


def test_geometric_batches_and_data_sets_are_encoded_graph_by_graph():
    members = [
        data([(0, 1), (1, 2)], 3, edge_weight=np.array([1.0, 3, 1, 3])),
        data([], 1),
        data([(0, 1)], 3),
    ]
    batch = data([(0, 1), (1, 2), (4, 5)], 7, ptr=np.array([0, 3, 4, 7]), edge_weight=np.array([1, 3, 1] * 2))
    expected = ec.positional_encodings([ec.Graph(member).weights for member in members], 2)
    for given in (batch, members, DataSet(members)):
        found = ec.positional_encodings(given, 2)
        assert_array_equal(found.ptr, expected.ptr)
        assert_allclose(found.vectors, expected.vectors)
    assert_allclose(ec.positional_encodings(members[0], 2).vectors, expected[0])
    assert expected.to_frame()["graph"].tolist() == [0, 0, 0, 1, 2, 2, 2]
    with pytest.raises(ec.InputError, match="leaves its graph"):
        ec.positional_encodings([data([(0, 2)], 2), data([], 2)], 1)
