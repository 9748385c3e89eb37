"""Many graphs as one: their disjoint union, and where each begins."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from eigencut._graph.arrays import as_array
from eigencut._graph.checks import MAX_VERTICES
from eigencut._graph.edge_list import EdgeList, Merge, as_matrix, assemble, check_weights, with_weights
from eigencut._graph.foreign import is_foreign_graph
from eigencut._graph.graph import Graph, as_graph
from eigencut._typing import Array, Ints
from eigencut.errors import InputError


class GraphBatch(NamedTuple):
    """Graph i is the subgraph of `union` on the vertices from ptr[i] up to ptr[i + 1]."""

    union: Graph
    ptr: Ints

    def member(self, index: int) -> Graph:
        """One of the graphs."""
        span = slice(self.ptr[index], self.ptr[index + 1])
        return Graph.unchecked(self.union.weights[span, span])


def as_batch(graphs: Any, edge_weight: Any = None, merge: Merge | None = None) -> GraphBatch:
    """Check a sequence of graphs, or a pair (edge_index, ptr)."""
    if isinstance(graphs, tuple | list) and len(graphs) == 2 and _is_flat(graphs[1]):
        return _from_edge_index(graphs[0], graphs[1], edge_weight, merge)
    if edge_weight is not None or merge is not None:
        raise InputError(
            "edge_weight and merge go with (edge_index, ptr); other graphs carry their own weights"
        )
    is_graph = isinstance(graphs, Graph) or is_foreign_graph(graphs) or getattr(graphs, "ndim", 0) == 2
    if is_graph or not isinstance(graphs, Iterable) or hasattr(graphs, "edge_index"):
        remedy = "; put a single graph in a list" if is_graph else ""
        kind = type(graphs).__name__
        raise InputError(f"expected a sequence of graphs or a pair (edge_index, ptr), not one {kind}{remedy}")
    members = list(graphs)
    # Checking the union once is far quicker than checking each member, and is at least as strict.
    with suppress(InputError):
        return _from_members(members)
    return _from_members([_checked(member, index) for index, member in enumerate(members)])


def _is_flat(data: Any) -> bool:
    if isinstance(data, tuple | list | range):
        return len(data) > 0 and isinstance(data[0], int | np.integer)
    return getattr(data, "ndim", None) == 1


def _checked(member: Any, index: int) -> Graph:
    try:
        return as_graph(member)
    except InputError as error:
        raise InputError(f"graph {index}: ", error.message) from None


def _from_members(members: list[Any]) -> GraphBatch:
    if not members:
        return GraphBatch(Graph(np.zeros((0, 0))), np.zeros(1, np.intp))
    lengths, columns, weights = zip(*map(_rows, members), strict=True)
    ptr, counts = np.append(0, np.cumsum(list(map(len, lengths)))), list(map(len, columns))
    indices = np.concatenate(columns) + np.repeat(ptr[:-1], counts)
    indptr = np.append(0, np.cumsum(np.concatenate(lengths)))
    union = sparse.csr_array((np.concatenate(weights, dtype=np.float64), indices, indptr), (ptr[-1],) * 2)
    return GraphBatch(Graph(union), ptr)


def _rows(member: Any) -> tuple[Array, Array, Array]:
    """The length of each row, and the columns and weights of the entries, unchecked if it is a matrix."""
    plain = type(member) is np.ndarray or (sparse.issparse(member) and member.format in ("csr", "coo"))
    if not (
        plain and member.ndim == 2 and member.shape[0] == member.shape[1] and member.dtype.kind in "biuf"
    ):
        member = as_graph(member).weights
    if isinstance(member, np.ndarray):
        places = np.flatnonzero(member != 0)
        rows, columns = np.divmod(places, max(len(member), 1))
        return np.bincount(rows, minlength=len(member)), columns, member.take(places)
    if member.format == "coo":
        order = member.row.argsort(kind="stable")
        return np.bincount(member.row, minlength=member.shape[0]), member.col[order], member.data[order]
    count = member.indptr[-1]
    return member.indptr[1:] - member.indptr[:-1], member.indices[:count], member.data[:count]


def _whole_numbers(data: Any, name: str) -> Ints:
    array = as_array(data, f"an array for {name}")
    if array.size and array.dtype.kind not in "iu":
        raise InputError(f"{name} must hold whole numbers, not {array.dtype}")
    return array.astype(np.intp)


def _from_edge_index(edge_index: Any, starts: Any, edge_weight: Any, merge: Merge | None) -> GraphBatch:
    ends, ptr = _whole_numbers(edge_index, "edge_index"), _whole_numbers(starts, "ptr")
    if not len(ptr) or ptr[0] != 0 or (np.diff(ptr) < 0).any() or ptr[-1] > MAX_VERTICES:
        raise InputError("ptr must rise from 0 to the number of vertices, with graph i starting at ptr[i]")
    if ends.size and (ends.ndim != 2 or 2 not in ends.shape):
        raise InputError(f"edge_index must have shape (2, edges), not {ends.shape}")
    ends = (ends if len(ends) == 2 else ends.T).reshape(2, -1)
    if edge_weight is not None and np.shape(edge_weight) != ends.shape[1:]:
        raise InputError(
            f"edge_weight has shape {np.shape(edge_weight)}, but there are {ends.shape[1]:,} edges"
        )
    outside = ((ends < 0) | (ends >= ptr[-1])).any(axis=0)
    _refuse(ends, outside, f"leaves the {ptr[-1]:,} vertices that ptr gives")
    owners = np.repeat(np.arange(len(ptr) - 1), np.diff(ptr))
    _refuse(ends, owners[ends[0]] != owners[ends[1]], "joins two graphs")
    records = EdgeList(ends[0], ends[1], None, range(ptr[-1]))
    records = records if edge_weight is None else with_weights(records, edge_weight)
    if merge is None:  # PyTorch Geometric adds up parallel edges
        check_weights(records)
        records = as_matrix(records)
    return GraphBatch(Graph.unchecked(*assemble(records, merge)), ptr)


def _refuse(ends: Ints, wrong: Array, fault: str) -> None:
    if wrong.any():
        source, target = ends[:, wrong.argmax()]
        raise InputError(f"the edge {source} - {target} {fault}; number the vertices across the whole batch")
