"""Users' input as the matrices that a `Graph` cannot hold: rectangular, asymmetric or signed."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from eigencut._graph import foreign
from eigencut._graph.checks import ROUNDING, compact, copy_as_csr
from eigencut._graph.edge_list import EdgeList, named_records
from eigencut._graph.graph import Graph
from eigencut._points.build.point_set import numeric_table
from eigencut._typing import Bools
from eigencut.errors import InputError
from eigencut.io.edge_columns import VERTEX_WORDS, EdgeChoice, named_ends
from eigencut.io.frames import FrameTable, frame_edges, unannounced_edges
from eigencut.io.points import Points
from eigencut.io.table import words

Names = Sequence[Hashable]
Notes = tuple[str, ...]
# Fitted: a table of two or three columns and more rows than this may be meant as a list of edges.
_MANY_ROWS = 10


def square_matrix(data: Any, signed: bool) -> tuple[sparse.csr_array, Names, Notes]:
    """A checked copy without its diagonal, its names and notes. A signed matrix is made symmetric."""
    records = unannounced_edges(data) if foreign.is_frame(data) else foreign.foreign_records(data, "sum")
    if (listed := _listed_edges(data)) and not _may_be_square(data):
        records = listed
    if records:
        matrix, names, notes = _summed(records, (len(records.names),) * 2), records.names, [*records.notes]
        matrix = matrix + matrix.T if records.undirected else matrix
    else:
        named: Names | None
        given, named = foreign.frame_matrix(data)
        if isinstance(data, Graph | Points):
            given, named = data.weights if isinstance(data, Graph) else data.values, data.names
        matrix, notes = copy_as_csr(given)[0], []
        names = named or range(matrix.shape[0])
    loops = matrix.indices == np.repeat(np.arange(len(names)), np.diff(matrix.indptr))
    matrix.data[loops] = 0
    matrix = _checked(matrix, names, names, signed)
    if signed and matrix.nnz:
        mirror = matrix.T.tocsr()
        differ = abs(matrix - mirror).max() > ROUNDING * abs(matrix.data).max()
        if differ and not (matrix != 0).multiply(mirror).nnz:  # each pair is listed once
            return compact(matrix + mirror), names, tuple(notes)
        notes += ["the weights of each pair's two directions were averaged"] * bool(differ)
        matrix = matrix / 2 + mirror / 2
    elif loops.any():
        notes.append(f"self-loops dropped: {loops.sum():,}")
    return compact(matrix), names, tuple(notes)


def rectangular_matrix(data: Any) -> tuple[sparse.csr_array, Names, Names, Notes]:
    """A checked copy, the names of its rows and of its columns, and notes."""
    if isinstance(data, Graph) or foreign.is_foreign_graph(data):
        graph = Graph(data, symmetrize="sum")
        rows, columns = map(np.flatnonzero, (is_row := _row_side(data, graph), ~is_row))
        matrix, names, notes = graph.weights[rows][:, columns], graph.names, graph.notes
    elif records := _two_sided_edges(data):
        (rows, tails), (columns, heads) = np.unique_inverse(records.rows), np.unique_inverse(records.columns)
        matrix = _summed(records._replace(rows=tails, columns=heads), (len(rows), len(columns)))
        names, notes = records.names, tuple(records.notes)
    else:
        return _table(data)
    down, across = ([names[at] for at in side.tolist()] for side in (rows, columns))
    return _checked(matrix, down, across, False), down, across, notes


def _table(data: Any) -> tuple[sparse.csr_array, Names, Names, Notes]:
    """An axis is numbered unless its names are distinct."""
    axes: Any = None, None
    if foreign.is_anndata(data):
        data, *axes = data.X, list(data.obs_names), list(data.var_names)
    elif foreign.is_frame(data) or isinstance(data, Points):
        data, *axes = numeric_table(data, allow_empty=True)
    matrix = copy_as_csr(data, square=False)[0]
    down, across = (
        axis if axis and len(set(axis)) == size else range(size)
        for size, axis in zip(matrix.shape, axes, strict=True)
    )
    may_be_edges = len(across) in (2, 3) and len(down) > _MANY_ROWS and isinstance(across, range)
    note = f"read as counts in {len(across)} columns; if each row is an edge, pass tuple(B.T)"
    return _checked(matrix, down, across, False), down, across, (note,) * may_be_edges


def both_sides(matrix: sparse.csr_array) -> sparse.csr_array:
    """The weights of the bipartite graph whose vertices are a matrix's rows and then its columns."""
    mirror, n_rows, size = matrix.T.tocsr(), matrix.shape[0], sum(matrix.shape)
    starts = np.append(matrix.indptr, mirror.indptr[1:].astype(np.int64) + matrix.nnz)
    entries = np.append(matrix.data, mirror.data), np.append(matrix.indices + n_rows, mirror.indices)
    return compact(
        sparse.csr_array((*entries, starts.astype(np.int32) if starts[-1] < 2**31 else starts), (size, size))
    )


def _summed(records: EdgeList, shape: tuple[int, ...]) -> sparse.csr_array:
    weights = np.ones(len(records.rows)) if records.weights is None else records.weights
    return sparse.csr_array((weights, (records.rows, records.columns)), shape)


def _checked(matrix: sparse.csr_array, rows: Names, columns: Names, signed: bool) -> sparse.csr_array:
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if (bad := ~np.isfinite(matrix.data) if signed else ~((matrix.data > 0) & (matrix.data < np.inf))).any():
        at = int(bad.argmax())
        place = rows[int(matrix.indptr.searchsorted(at, "right")) - 1], columns[matrix.indices[at]]
        fault = (
            "negative; clip it, or use cluster_signed" if matrix.data[at] < 0 else "not finite; replace it"
        )
        raise InputError(f"the weight {matrix.data[at]:g} at {place!r} is {fault}")
    return matrix


def _listed_edges(data: Any) -> EdgeList | None:
    """The records of a list of pairs or triples, or of a tuple of sources, targets and perhaps weights."""
    if (
        isinstance(data, list)
        and all(isinstance(edge, tuple) for edge in data)
        and len(set(map(len, data))) == 1
    ):
        data = tuple(zip(*data, strict=True))
    if isinstance(data, EdgeList):
        return data
    if isinstance(data, tuple) and len(data) in (2, 3):
        return named_records(data[0], data[1], data[2] if len(data) == 3 else None)
    return None


def _may_be_square(rows: Any) -> bool:
    """Whether what could be a few listed edges can also be a small matrix, which then it is taken for."""
    return len(rows) == len(rows[0]) <= 3 and all(isinstance(entry, Real) for row in rows for entry in row)


def _two_sided_edges(data: Any) -> EdgeList | None:
    """The records of anything that lists edges from rows to columns, and is no matrix."""
    if foreign.is_frame(data) and data.shape[1] >= 2:
        table = FrameTable(data)
        has_ids = named_ends(table.header) or all(
            VERTEX_WORDS & set(words(each)) for each in table.header[:2]
        )
        is_narrow = table.width <= 3 and getattr(data, "index", np.arange(0)).dtype.kind == "i"
        if has_ids or is_narrow or table.kind(1) != "numbers":
            return frame_edges(data, EdgeChoice(bipartite=False))
    return _listed_edges(data)


def _row_side(data: Any, graph: Graph) -> Bools:
    """The vertices that a graph object marks with 0, or else the side of each component's first vertex."""
    marks: list[Any] = [None]
    if hasattr(data, "nodes") and hasattr(data, "adj"):
        marks = [mark for _, mark in data.nodes(data="bipartite")]
    elif hasattr(data, "vs") and "type" in data.vs.attributes():
        marks = data.vs["type"]
    if set(marks) == {0, 1}:
        is_row = np.array(marks) == 0
    else:
        firsts = graph.traversal.order[graph.traversal.starts[:-1]]
        is_row = csgraph.dijkstra(graph.weights, indices=firsts, unweighted=True, min_only=True) % 2 == 0
    tails, heads = graph.weights.nonzero()
    if (alike := is_row[tails] == is_row[heads]).any():
        ends = graph.names[tails[alike.argmax()]], graph.names[heads[alike.argmax()]]
        raise InputError(
            "the graph is not bipartite: the edge {!r} - {!r} joins two vertices of one side; ".format(*ends),
            "use cluster, or pass the edges as pairs of a row and a column",
        )
    return is_row
