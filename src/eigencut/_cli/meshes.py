"""Mesh files as input, and results written back into the mesh."""

from __future__ import annotations

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

import eigencut
from eigencut._cli.inputs import Input
from eigencut._cli.options import FileOptions, MeshOptions
from eigencut._cli.summaries import OutputTable
from eigencut._partition.mesh import block_nodes, element_blocks, incidence
from eigencut.errors import InputError
from eigencut.io.messages import import_extra
from eigencut.io.metis import read_metis_mesh
from eigencut.io.source import open_source


def load_mesh(source: FileOptions, chosen: MeshOptions) -> Input:
    """Read one of METIS's mesh files, which start with a number, or else any that meshio reads."""
    mesh = weights = None
    with open_source(source.file, source.encoding) as opened:
        start = opened.start.decode(opened.encoding, "ignore")
        if (opened.suffix == ".mesh" or source.format) and re.match(r"(?:[\s\ufeff]|%.*)*+\d", start):
            cells, weights = read_metis_mesh(opened.blocks())
        else:
            meshio = import_extra("meshio", "meshio", "this mesh")
            with _meshio_failures("meshio cannot read it"):
                cells = mesh = meshio.read(source.file)
    graph = eigencut.mesh_graph(cells, dual=not chosen.nodal, shared=chosen.shared)
    notes = [f"mesh: its {'nodes' if chosen.nodal else 'elements'}, in the order of the file", *graph.notes]
    if mesh is None:
        graph.names = range(1, graph.n_vertices + 1)
    else:
        mesh.points = np.pad(mesh.points, [(0, 0), (0, max(3 - mesh.points.shape[1], 0))])
    if weights is not None:
        notes.append(f"element weights: {'left out' if chosen.nodal else 'read'}")
        if not chosen.nodal:
            graph.all_vertex_weights, graph.vertex_weights = weights, weights[:, 0]
    return Input("node" if chosen.nodal else "element", tuple(notes), graph, mesh=mesh)


@contextmanager
def _meshio_failures(cause: str) -> Iterator[None]:
    """meshio prints as it goes, raises whatever its parsers meet, and may even exit."""
    try:
        with redirect_stdout(printed := io.StringIO()), redirect_stderr(printed):
            yield
    except (Exception, SystemExit) as error:
        detail = " ".join(printed.getvalue().split()) if isinstance(error, SystemExit) else str(error)
        raise InputError(f"{cause} ({detail or type(error).__name__})") from None


def mesh_file(data: Input, table: OutputTable, ending: str) -> bytes:
    """The mesh with its own fields, and one more for each column of the table. Labels are called part."""
    mesh = data.mesh
    point_data, cell_data = dict(mesh.point_data), dict(mesh.cell_data)
    for heading, column in table.columns.items():
        name, values = "part" if heading == "cluster" else heading, column + 0  # VTK has no booleans
        if data.member == "node":
            point_data[name] = values
        else:
            cell_data[name] = [np.append(values, -1)[elements] for elements in _elements_of_cells(mesh)]
    with (
        tempfile.TemporaryDirectory() as folder,
        _meshio_failures(f"meshio cannot write this mesh as {ending}"),
    ):
        file = Path(folder, f"mesh.{ending}")
        type(mesh)(mesh.points, mesh.cells, point_data, cell_data).write(file)
        return file.read_bytes()


def mesh_view(data: Input) -> dict[str, Any]:
    """Where the report draws the nodes, or the elements' centres: in an oblique view of the widest side."""
    places = data.mesh.points
    if data.member == "element":
        nodes = _element_nodes(data.mesh)
        places = nodes @ places / nodes.sum(axis=1)[:, None]
    x, y, z = np.roll(places, 2 - np.ptp(places, axis=0).argmin(), axis=1).T
    return {"coordinates": np.column_stack([x + 0.4 * z, y + 0.3 * z]), "depths": z if np.ptp(z) else None}


def _element_nodes(mesh: Any) -> Any:
    return incidence([block_nodes(block) for block in element_blocks(mesh)], len(mesh.points))


def _elements_of_cells(mesh: Any) -> Iterator[Any]:
    """For each block, the element that each cell is, or shares most nodes with; -1 if there is none."""
    blocks, holders, start = element_blocks(mesh), _element_nodes(mesh).T.tocsr(), 0
    for block in mesh.cells:
        if block in blocks or not len(block):
            yield np.arange(start, start := start + len(block))
        else:
            common = incidence(block_nodes(block), len(mesh.points)) @ holders
            yield np.where(np.diff(common.indptr) > 0, common.argmax(axis=1), -1)
