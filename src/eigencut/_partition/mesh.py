"""The graph of a mesh's elements, or of its nodes."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from eigencut._graph.graph import Graph
from eigencut._runtime.context import session
from eigencut._runtime.pool import parallel_map
from eigencut._typing import Array, Ints
from eigencut._validation import check_count, check_switches
from eigencut.errors import InputError, Option
from eigencut.io.formats import check_declared_size

# The corners of a solid element come before its other nodes.
_CORNERS = {"tetra": 4, "pyramid": 5, "wedge": 6, "hexahedron": 8}
# Elements are matched this many at a time, which bounds the memory.
_BLOCK = 1 << 15
_FORMS = "give a row of node numbers for each element, a list of such arrays, or a meshio mesh"


def mesh_graph(
    cells: Any, *, dual: bool = True, shared: int | None = None, threads: int | None = None
) -> Graph:
    """The graph of a mesh, with edges of weight 1.

    Parameters
    ----------
    cells
        An array with a row of node numbers, from 0, for each element; a list of such blocks, or of rows
        of any lengths; or a meshio mesh. Of that, the cells of the highest dimension are the elements.
    dual
        True: the vertices are the elements, in order, joined where they share a face (on a surface, a side).
        False: they are the nodes, joined where they share an element.
    shared
        Join elements that share at least this many nodes, as with METIS's ``ncommon``.
    threads
        See `spectrum`.

    Examples
    --------
    >>> triangles = [[0, 1, 2], [1, 2, 3], [3, 4, 5]]
    >>> mesh_graph(triangles), mesh_graph(triangles, shared=1), mesh_graph(triangles, dual=False)
    (Graph(3 vertices, 1 edge), Graph(3 vertices, 2 edges), Graph(6 vertices, 8 edges))
    """
    check_switches(dual=dual)
    if shared is not None:
        shared = check_count("shared", shared, 1)
        if not dual:
            raise InputError(Option("shared"), " joins elements, so it does not go with a graph of the nodes")
    notes, n_nodes = [], 0
    if hasattr(cells, "cells") and hasattr(cells, "points"):
        blocks, n_nodes = element_blocks(cells), len(cells.points)
        if left_out := sum(map(len, cells.cells)) - sum(map(len, blocks)):
            notes.append(f"cells of lower dimension, left out: {left_out:,}")
        by_faces = dual and shared is None
        cells = [block_nodes(block, corners=by_faces) for block in blocks]
        shared = max(blocks[0].dim, 1) if by_faces and blocks else shared
    elements = incidence(cells, n_nodes)
    with session(threads):
        joined = (
            elements.T @ elements if not dual else _sharing(elements, shared) if shared else _faces(elements)
        )
    weights = sparse.csr_array(sparse.triu(joined, 1).astype(bool), dtype=np.float64)
    return Graph.unchecked((weights + weights.T).sorted_indices(), notes=notes)


def element_blocks(mesh: Any) -> list[Any]:
    """The blocks of cells of the highest dimension in a meshio mesh."""
    highest = max((block.dim for block in mesh.cells if len(block)), default=0)
    return [block for block in mesh.cells if block.dim == highest and len(block)]


def block_nodes(block: Any, corners: bool = False) -> Any:
    """The nodes of each cell in one of meshio's blocks, or only the `corners` of a solid."""
    if block.type.startswith("polyhedron"):
        return [np.concatenate(faces) for faces in block.data]
    counts = [count for shape, count in _CORNERS.items() if corners and shape in block.type.lower()]
    return block.data[:, : counts[0]] if counts else block.data


def incidence(cells: Any, n_nodes: int = 0) -> sparse.csr_array:
    """A row for each element, with a 1 at each of its nodes."""
    try:
        lengths, nodes = _flattened(cells)
    except (TypeError, ValueError, IndexError):
        raise InputError(f"cells holds no elements; {_FORMS}") from None
    if nodes.dtype.kind not in "iuf":
        raise InputError(f"cells must hold node numbers, not {nodes.dtype}; {_FORMS}")
    if (bad := ~np.isfinite(nodes) | (nodes < 0) | (nodes != np.floor(nodes))).any():
        element = np.searchsorted(lengths.cumsum(), bad.argmax(), "right")
        raise InputError(f"element {element} has the node {nodes[bad][0]:g}; use whole numbers from 0")
    check_declared_size(n_nodes := max(n_nodes, int(nodes.max(initial=0)) + 1), len(nodes))
    entries = np.ones(len(nodes), np.int32), nodes.astype(np.int32), np.append(0, lengths.cumsum())
    (elements := sparse.csr_array(entries, shape=(len(lengths), n_nodes))).sum_duplicates()
    elements.data[:] = 1  # a collapsed element lists a node twice
    return elements


def _flattened(cells: Any) -> tuple[Ints, Array]:
    """The number of nodes of each element, and all their nodes."""
    if hasattr(cells, "__array__") and (cells := np.asarray(cells)).ndim == 2:
        return np.full(len(cells), cells.shape[1]), cells.ravel()
    if np.ndim(next(filter(len, cells), [])[0]) == 0:
        return np.array([len(row) for row in cells]), np.concatenate(list(cells))
    lengths, nodes = zip(*map(_flattened, filter(len, cells)), strict=True)
    return np.concatenate(lengths), np.concatenate(nodes)


def _faces(elements: sparse.csr_array) -> sparse.csr_array:
    """Neighbours across faces, where the kind of element is known only by its number of nodes.

    From 10 nodes on it is a curved solid, whose edges have 3. From 4 to 9 it may be flat or solid: in
    a solid or curved mesh most elements share 3 nodes with another, and in a flat one hardly any.
    """
    width = int(np.diff(elements.indptr).max(initial=0))
    if width >= 10:
        return _sharing(elements, 4)
    if width >= 4 and 2 * (solid := _sharing(elements, 3)).nnz >= elements.shape[0]:
        return solid
    return _sharing(elements, 2 if width > 2 else 1)


def _sharing(elements: sparse.csr_array, shared: int) -> sparse.csr_array:
    """The pairs i < j of elements with `shared` nodes or more in common.

    The rarest of those nodes is not among the last shared - 1 of either element, in order of rarity.
    So only the others need be matched (prefix filtering), which spares the nodes that very many share.
    """
    n, ends = elements.shape[0], elements.indptr[1:]
    by_rarity = np.argsort(np.bincount(elements.indices, minlength=elements.shape[1]), kind="stable")
    prefixes = elements[:, by_rarity].sorted_indices()
    prefixes.data[np.repeat(ends, np.diff(elements.indptr)) - np.arange(elements.nnz) < shared] = 0
    prefixes.eliminate_zeros()
    holders = prefixes.T.tocsr()

    def pairs(start: int) -> sparse.csr_array:
        rows, columns = sparse.triu(prefixes[start : start + _BLOCK] @ holders, start + 1).coords
        kept = elements[rows + start].multiply(elements[columns]).sum(axis=1) >= shared
        return sparse.csr_array((kept[kept], (rows[kept], columns[kept])), shape=(min(_BLOCK, n - start), n))

    return sparse.vstack(parallel_map(pairs, range(0, max(n, 1), _BLOCK)), format="csr")
