"""`mesh_graph` against its definition, and mesh files on the command line."""

import itertools

import meshio
import numpy as np
import pytest
from scipy.spatial import Delaunay
from support.command import refusal, run, run_json

from eigencut import InputError, mesh_graph


def by_definition(elements, shared):
    sets = [set(element) for element in elements]
    return np.array([[len(a & b) >= shared and a is not b for b in sets] for a in sets])


def boxes(*shape):
    """Lines, quadrilaterals or hexahedra, with their corners in no special order."""
    nodes = np.arange(np.prod(np.add(shape, 1))).reshape(np.add(shape, 1))
    corners = itertools.product([slice(None, -1), slice(1, None)], repeat=len(shape))
    return np.column_stack([nodes[corner].ravel() for corner in corners])


def simplices(dim, n=40):
    return Delaunay(np.random.default_rng(dim).random((n, dim)))


def quadratic(elements):
    """Simplices with a node on each edge."""
    pairs = np.sort(elements[:, list(itertools.combinations(range(elements.shape[1]), 2))])
    middles = np.unique(pairs @ [1000, 1], return_inverse=True)[1].reshape(len(elements), -1)
    return np.column_stack([elements, elements.max() + 1 + middles])


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("order", [np.asarray, quadratic])
def test_simplices_are_joined_across_faces(dim, order):
    mesh = simplices(dim)
    joined = mesh_graph(order(mesh.simplices)).weights
    assert [set(row) for row in joined.tolil().rows] == [set(row) - {-1} for row in mesh.neighbors]


@pytest.mark.parametrize(("shape", "face"), [((9,), 1), ((5, 4), 2), ((3, 4, 2), 4)])
def test_boxes_are_joined_across_faces(shape, face):
    np.testing.assert_array_equal(
        mesh_graph(boxes(*shape)).weights.toarray(), by_definition(boxes(*shape), face)
    )


@pytest.mark.parametrize("shared", [1, 2, 3, 5])
def test_blocks_and_ragged_rows_share_as_many_nodes_as_asked(shared, monkeypatch):
    monkeypatch.setattr("eigencut._partition.mesh._BLOCK", 16)
    blocks = [np.random.default_rng(width).integers(0, 20, (25, width)) for width in (3, 6, 4)]
    rows = [row for block in blocks for row in block.tolist()]
    for cells in (blocks, rows):
        joined = mesh_graph(cells, shared=shared).weights.toarray()
        np.testing.assert_array_equal(joined, by_definition(rows, shared))


def test_nodes_are_joined_by_any_element():
    assert mesh_graph(boxes(5, 4), dual=False).n_edges == 5 * 5 + 6 * 4 + 2 * 20


def test_a_fan_costs_no_more_than_its_size():
    rim = np.arange(1, 100_000)
    assert mesh_graph(np.column_stack([0 * rim, rim, rim + 1])).n_edges == len(rim) - 1


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ([[0, 1, 2], [1, 2, -1]], {}, "element 1 has the node -1"),
        ([[0.5, 1, 2]], {}, "node 0.5"),
        ([0, 1, 2], {}, "no elements"),
        ([], {}, "no elements"),
        ([["a", "b"]], {}, "node numbers"),
        ([[0, 1]], {"shared": 0}, "at least 1"),
        ([[0, 1]], {"shared": 1, "dual": False}, "graph of the nodes"),
    ],
)
def test_bad_meshes_name_their_fault(cells, options, message):
    with pytest.raises(InputError, match=message):
        mesh_graph(cells, **options)


@pytest.fixture
def solid():
    mesh = simplices(3)
    return meshio.Mesh(mesh.points, [("triangle", mesh.convex_hull), ("tetra", mesh.simplices)])


def test_a_meshio_mesh_is_its_cells_of_highest_dimension(solid):
    graph = mesh_graph(solid)
    assert (graph.weights != mesh_graph(solid.cells[1].data).weights).nnz == 0
    assert "lower dimension" in graph.notes[0]


@pytest.mark.parametrize(
    ("given", "wanted"), [("in.vtu", "out.vtk"), ("in.mesh", "out.vtu"), ("in.inp", "out.vtu")]
)
def test_parts_are_written_back_into_the_mesh(solid, given, wanted, tmp_path):
    solid.write(tmp_path / given)
    summary = run_json("partition", tmp_path / given, "-k", 3, "-o", tmp_path / wanted)
    faces, elements = meshio.read(tmp_path / wanted).cell_data["part"]
    assert np.bincount(elements).tolist() == summary["sizes"]
    for face, part in zip(solid.cells[0].data, faces, strict=True):
        assert elements[np.isin(solid.cells[1].data, face).sum(axis=1) == 3].tolist() == [part]
    run("partition", tmp_path / given, "-k", 2, "--nodal", "-o", tmp_path / wanted)
    assert np.bincount(meshio.read(tmp_path / wanted).point_data["part"]).tolist() == [20, 20]


def test_a_metis_mesh_brings_its_weights(tmp_path):
    (file := tmp_path / "strip.mesh").write_text("% a strip\n4 1\n3 1 2 3\n1 2 3 4\n1 3 4 5 6\n\n1 5 6 7\n")
    summary = run_json("partition", file, "-k", 2)
    assert summary["labels"] == {"1": 0, "2": 1, "3": 1, "4": 1}
    assert (summary["part_weights"], summary["pieces"], summary["communication_volume"]) == (
        [3, 3],
        [1, 1],
        2,
    )


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("short.mesh", "3\n1 2 3\n2 3 4\n", [], "declares 3 elements"),
        ("zero.mesh", "2\n1 2 3\n0 2 3\n", [], "line 3"),
        ("bare.mesh", "2\n1 2 3\n2 3 4\n", ["--to", "vtu"], "coordinates"),
        ("broken.vtu", "<VTK", [], "meshio cannot read"),
        ("edges.csv", "1,2\n2,3\n", ["--nodal"], "applies to meshes"),
        ("edges.csv", "1,2\n2,3\n", ["--targets", "1,x"], "takes numbers"),
    ],
)
def test_bad_mesh_files_name_their_fault(name, text, options, message, tmp_path):
    (tmp_path / name).write_text(text)
    assert message in refusal("partition", tmp_path / name, "-k", 2, *options)
