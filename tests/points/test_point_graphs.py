"""The graph rules for points, against their definitions."""

import ctypes
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from eigencut import Graph, InputError, gaussian_graph, knn_graph, radius_graph
from eigencut._runtime import machine

RULES = [knn_graph, lambda X: radius_graph(X, 1.5), lambda X: gaussian_graph(X, 1.0)]


def cloud(n=300, dim=3):
    return np.random.default_rng(n + dim).normal(size=(n, dim))


def words(n=120):
    return sparse.random_array((n, 300), density=0.04, rng=0, format="csr")


def dense(graph):
    """The weights, once `Graph` has confirmed that they are valid just as they are stored."""
    checked = Graph(graph.weights).weights
    np.testing.assert_array_equal(checked.indices, graph.weights.indices)
    np.testing.assert_array_equal(checked.data, graph.weights.data)
    return checked.toarray()


def picks(distances, count):
    order = (distances + np.diag(np.full(len(distances), np.inf))).argsort(axis=1, kind="stable")
    return order.argsort(axis=1) < count


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dim", [2, 25])
def test_union_and_mutual_neighbours(metric, dim):
    points = cloud(dim=dim)
    picked = picks(cdist(points, points, metric), 6)
    np.testing.assert_array_equal(dense(knn_graph(points, 6, metric=metric)) > 0, picked | picked.T)
    mutual = knn_graph(points, 6, metric=metric, join="mutual", weights="uniform")
    np.testing.assert_array_equal(dense(mutual), picked & picked.T)


def test_ties_on_a_lattice_go_to_the_lower_index():
    lattice = np.random.default_rng(0).permutation(np.argwhere(np.ones((20, 20))))
    picked = picks(cdist(lattice, lattice), 6)
    np.testing.assert_array_equal(dense(knn_graph(lattice, 6)) > 0, picked | picked.T)


@pytest.mark.parametrize("unit", [1e-250, 1e-9, 3.0, 1e250])
@pytest.mark.parametrize("points", [cloud(), cloud(dim=20), np.argwhere(np.ones((18, 18))), words()])
def test_weights_do_not_depend_on_the_unit(points, unit):
    np.testing.assert_allclose(dense(knn_graph(points * unit)), dense(knn_graph(points)), rtol=1e-9)


def test_copies_neither_fill_lists_nor_change_the_other_edges():
    points = cloud(60)
    graph = knn_graph(np.tile(points, (40, 1)))
    assert graph.n_components == 1
    np.testing.assert_array_equal(dense(graph)[:60, :60] > 0, dense(knn_graph(points)) > 0)


@pytest.mark.parametrize("points", [cloud(60), words(60)])
def test_multiples_are_copies_under_cosine(points):
    stack = sparse.vstack if sparse.issparse(points) else np.vstack
    copies = knn_graph(stack([points] * 3), metric="cosine")
    multiples = knn_graph(stack([points, 0.1 * points, 7e200 * points]), metric="cosine")
    np.testing.assert_allclose(dense(multiples), dense(copies), rtol=1e-9)


def test_an_outlier_stays_attached():
    graph = knn_graph(np.vstack([cloud(), [[1e100, 0, 0]]]))
    assert graph.n_components == 1
    assert graph.degrees.min() > 1e-8 * graph.degrees.max()


@pytest.mark.parametrize(("points", "radius"), [(cloud(), 0.6), (cloud(dim=20), 5.0), (cloud(2500, 2), 0.05)])
def test_radius_graph(points, radius):
    expected = (cdist(points, points) <= radius) & ~np.eye(len(points), dtype=bool)
    np.testing.assert_array_equal(dense(radius_graph(points, radius)), expected)


def test_radius_includes_its_end_and_copies():
    assert radius_graph(0.1 * np.arange(500), 0.1).n_edges == 499
    assert radius_graph([[1, 2], [1, 3], [1, 2]], 0).n_edges == 1
    assert radius_graph([[1, 0], [5, 5], [0, 2]], 0.3, metric="cosine").n_edges == 2


def test_gaussian_graph():
    points = np.vstack([cloud(), [[1e3, 0, 0]]])
    graph = gaussian_graph(points, 0.7)
    expected = np.exp(-cdist(points, points, "sqeuclidean") / 0.98) - np.eye(len(points))
    np.testing.assert_allclose(dense(graph), expected, rtol=1e-12)
    assert graph.isolates.tolist() == [300]


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("0::/", {"memory.max": "100000000"}),
        ("0::/jobs/7", {"jobs/7/memory.max": "max", "jobs/memory.max": "100000000"}),
        ("5:cpu:/\n4:memory:/docker/a:b\n0::/", {"memory/memory.limit_in_bytes": "100000000"}),
        (
            "4:memory:/7",
            {"memory/7/memory.limit_in_bytes": "100000000", "memory/memory.limit_in_bytes": 2**63},
        ),
    ],
)
def test_the_memory_of_a_control_group_counts(groups, limits, tmp_path, monkeypatch):
    for name, text in (limits | {"own": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_CGROUP_ROOT", tmp_path)
    with pytest.raises(InputError, match="holds 2,083,333 edges at most"):
        gaussian_graph(cloud(3000, 2), 1.0)


def test_the_memory_of_windows_counts(monkeypatch):
    def fill(status):
        status[1] = 10**8
        return status[0] == ctypes.sizeof(status) == 64

    monkeypatch.setattr(machine, "sys", SimpleNamespace(platform="win32"))
    windll = SimpleNamespace(kernel32=SimpleNamespace(GlobalMemoryStatusEx=fill))
    monkeypatch.setattr(ctypes, "windll", windll, raising=False)
    with pytest.raises(InputError, match="holds 2,083,333 edges at most"):
        gaussian_graph(cloud(3000, 2), 1.0)


def test_a_tensors_names_are_not_those_of_its_rows():
    points = cloud(30, 2)

    class Tensor:
        names = (None, None)

        def values(self):
            raise NotImplementedError

        def __array__(self, dtype=None, copy=None):
            return points

    graph = knn_graph(Tensor())
    assert graph.names == range(30)
    assert (graph.weights != knn_graph(points).weights).nnz == 0


def test_an_object_of_an_unknown_type_is_refused_unread():
    class Endless:
        def __len__(self):
            return 10**12

        def __getitem__(self, at):
            raise AssertionError("it was read")

    with pytest.raises(InputError, match=r"expected points.*not this Endless"):
        knn_graph(Endless())


def test_graphs_too_large_for_memory_are_refused():
    points = cloud(200_000, 2)
    for rule in (lambda: gaussian_graph(points, 1.0), lambda: radius_graph(points, 10.0)):
        with pytest.raises(InputError, match=r"GB.*knn_graph"):
            rule()
    with pytest.raises(InputError, match="lower n_neighbors"):
        knn_graph(points, 150_000)


@pytest.mark.parametrize("rule", RULES)
def test_every_container_gives_the_same_graph_and_is_left_alone(rule):
    points = words().toarray()
    expected = dense(rule(points))
    frozen = np.asfortranarray(points)
    frozen.flags.writeable = False
    for data in (words(), sparse.coo_matrix(points), points.tolist(), pd.DataFrame(points), frozen):
        np.testing.assert_allclose(dense(rule(data)), expected, rtol=1e-9)
    np.testing.assert_array_equal(points, words().toarray())


@pytest.mark.parametrize("rule", RULES)
def test_one_point_and_equal_points(rule):
    assert repr(rule([[1.0, 2.0]])) == "Graph(1 vertex, 0 edges)"
    assert rule(np.zeros((30, 2))).n_components == 1


def test_a_frame_names_the_vertices():
    frame = pd.DataFrame({"x": [1, 2, 4], "flag": [True, False, True]}, index=["a", "b", "c"])
    assert knn_graph(frame).names == ["a", "b", "c"]
    assert knn_graph(frame.set_axis(["a", "a", "c"])).names == range(3)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([[0, 1], [2, np.nan]], "row 1, column 1 is NaN"),
        ([[0, 1], [None, 2]], "row 1, column 0 is NaN"),
        (np.ma.masked_equal([[0, 1], [9, 2]], 9), "row 1, column 0 is NaN"),
        (sparse.coo_array(([np.inf], ([40], [7])), (50, 90)), "row 40, column 7 is infinite"),
        (pd.DataFrame({"x": [1, -np.inf]}, index=["a", "b"]), r"row 1 \('b'\), column 'x' is infinite"),
        (pd.DataFrame({"x": [1, 2], "kind": ["cat", "dog"]}), "row 0, column 'kind' holds 'cat'"),
        (pd.DataFrame({"x": [1, 2], "y": pd.array([1, None], "Int64")}), "row 1, column 'y'"),
        (pd.DataFrame({"x": [1, 2], "day": pd.to_datetime(["2020-01-01"] * 2)}), "column 'day'"),
        ([[0, 1], [2, -1.7e308]], "row 1, column 1 is too large"),
        ([[0, 1], [2]], "row 1 has 1"),
        (np.ones((3, 2), complex), "real numbers"),
        (np.empty((0, 2)), "at least one row"),
        (np.empty((4, 4, 3)), "image_graph"),
        ("points.csv", "read_points"),
    ],
)
def test_bad_points_are_named(rule, data, message):
    with pytest.raises(InputError, match=message):
        rule(data)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: knn_graph(X, 0), "n_neighbors=0"),
        (lambda X: knn_graph(X, 3), "n_neighbors=3 is too large"),
        (lambda X: knn_graph(X, metric="chebyshev"), "metric='chebyshev'"),
        (lambda X: knn_graph(X, metric="cosine"), "row 1 is all zeros"),
        (lambda X: radius_graph(X, -1), "radius"),
        (lambda X: gaussian_graph(X, 0), "sigma"),
    ],
)
def test_bad_settings_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call([[1, 2], [0, 0], [3, 1]])
