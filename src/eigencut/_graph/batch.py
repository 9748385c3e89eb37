"""Many graphs as one: their disjoint union, and where each begins."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from eigencut._graph.arrays import untracked
from eigencut._graph.checks import MAX_VERTICES
from eigencut._graph.edge_list import Merge, assemble
from eigencut._graph.foreign import is_foreign_graph
from eigencut._graph.graph import Graph, as_graph
from eigencut._graph.numbered import (
    edge_index_array,
    edge_index_records,
    geometric_fields,
    is_geometric,
    refuse_edges,
    whole_numbers,
)
from eigencut._typing import Array, Ints
from eigencut.errors import InputError


class GraphBatch(NamedTuple):
    """Graph i is the subgraph of `union` on the vertices from ptr[i] up to ptr[i + 1]."""

    union: Graph
    ptr: Ints

    @classmethod
    def of_components(cls, graph: Graph) -> tuple[GraphBatch, Ints]:
        """A graph's components as a batch, and the graph's vertex behind each of the union's."""
        order = np.argsort(graph.components, kind="stable")
        union = graph if (np.diff(order) > 0).all() else Graph.unchecked(graph.weights[order][:, order])
        return cls(union, graph.traversal.starts.astype(np.intp)), order

    def member(self, index: int) -> Graph:
        """One of the graphs."""
        if len(self.ptr) == 2:
            return self.union
        span = slice(self.ptr[index], self.ptr[index + 1])
        return Graph.unchecked(self.union.weights[span, span])


def as_batch(graphs: Any, edge_weight: Any = None, merge: Merge | None = None) -> GraphBatch:
    """Check a sequence of graphs, a pair (edge_index, ptr), or PyTorch Geometric's `Batch` or `Data`."""
    if isinstance(graphs, tuple | list) and len(graphs) == 2 and _is_flat(graphs[1]):
        return _from_edge_index(graphs[0], graphs[1], edge_weight, merge)
    if is_geometric(graphs):
        ends, n, weights = geometric_fields(graphs)
        ptr = [0, n] if getattr(graphs, "ptr", None) is None else graphs.ptr
        return _from_edge_index(ends, ptr, weights if edge_weight is None else edge_weight, merge)
    is_graph = isinstance(graphs, Graph) or is_foreign_graph(graphs) or getattr(graphs, "ndim", 0) == 2
    if is_graph or not isinstance(graphs, Iterable):
        remedy = "; put a single graph in a list" if is_graph else ""
        kind = type(graphs).__name__
        raise InputError(f"expected a sequence of graphs or a pair (edge_index, ptr), not one {kind}{remedy}")
    members = list(graphs)
    if members and edge_weight is None and all(map(is_geometric, members)):
        return _from_geometric(members, merge)
    if edge_weight is not None or merge is not None:
        raise InputError(
            "edge_weight and merge go with (edge_index, ptr); other graphs carry their own weights"
        )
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


def _from_geometric(members: list[Any], merge: Merge | None) -> GraphBatch:
    """Join `Data` objects as a `Batch` would."""
    edges, sizes, weights = zip(*map(geometric_fields, members), strict=True)
    ptr, counts = np.append(0, np.cumsum(sizes)), [ends.shape[1] for ends in edges]
    ends, joined = np.hstack(edges), None
    refuse_edges(ends, (ends < 0) | (ends >= np.repeat(sizes, counts)), "leaves its graph")
    if any(each is not None for each in weights):
        filled = [
            np.ones(m) if each is None else untracked(each) for each, m in zip(weights, counts, strict=True)
        ]
        if [np.shape(each) for each in filled] != [(count,) for count in counts]:
            raise InputError("each edge_weight must have one entry for each edge")
        joined = np.concatenate(filled)
    return _from_edge_index(ends + np.repeat(ptr[:-1], counts), ptr, joined, merge)


def _from_edge_index(edge_index: Any, starts: Any, edge_weight: Any, merge: Merge | None) -> GraphBatch:
    ends, ptr = edge_index_array(edge_index), whole_numbers(starts, "ptr").copy()
    if not len(ptr) or ptr[0] != 0 or (np.diff(ptr) < 0).any() or ptr[-1] > MAX_VERTICES:
        raise InputError("ptr must rise from 0 to the number of vertices, with graph i starting at ptr[i]")
    records = edge_index_records(ends, ptr[-1], edge_weight, merge)
    owners = np.repeat(np.arange(len(ptr) - 1), np.diff(ptr))[ends]
    refuse_edges(ends, owners != owners[0], "joins two graphs; number the vertices across the whole batch")
    return GraphBatch(Graph.unchecked(*assemble(records, merge)), ptr)
