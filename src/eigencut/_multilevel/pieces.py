"""The connected pieces of parts: finding them, joining strays to their neighbours, and making no more."""

from __future__ import annotations

import numpy as np

from eigencut._multilevel.graph import WeightedGraph, contract
from eigencut._runtime.jit import kernel, subroutine
from eigencut._typing import Floats, Ints

#: Fitted: a search for a detour around a vertex gives up after about this many edges.
MAX_DETOUR = 1000


def find_pieces(indptr: Ints, indices: Ints, labels: Ints) -> tuple[Ints, Ints]:
    """The piece of each vertex, and the part of each piece."""
    pieces, owners = np.empty(len(labels), np.int32), np.empty(len(labels), np.int32)
    return pieces, owners[: _unite(indptr, indices, labels, pieces, owners)]


@kernel
def _unite(indptr: Ints, indices: Ints, labels: Ints, parents: Ints, owners: Ints) -> int:
    """Union-find with path halving, in which a parent is never above its child. Roots then get numbers."""
    for vertex in range(len(labels)):
        root = parents[vertex] = vertex
        for edge in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
            other = np.uint32(indices[edge])
            if (other < vertex) & (labels[other] == labels[vertex]):
                top = np.uint32(parents[other])
                while parents[top] != top:
                    parents[top] = parents[np.uint32(parents[top])]
                    top = np.uint32(parents[top])
                parents[other] = parents[max(root, int(top))] = min(root, int(top))
                root = min(root, int(top))
    count = 0
    for vertex in range(len(labels)):
        if parents[vertex] == vertex:
            parents[vertex], owners[count], count = count, labels[vertex], count + 1
        else:
            parents[vertex] = parents[np.uint32(parents[vertex])]
    return count


def absorb_strays(graph: WeightedGraph, labels: Ints, max_strays: float = np.inf) -> int:
    """Keep a part's heaviest piece in each component, and give the others to the part they are most tied to.

    Returns the number of strays. Beyond `max_strays`, nothing is changed.
    """
    pieces, owners = find_pieces(graph.indptr, graph.indices, labels)
    if len(owners) == owners.max() + 1:
        return 0
    quotient = contract(graph, pieces, len(owners))
    components, _ = find_pieces(quotient.indptr, quotient.indices, np.zeros_like(owners))
    settled = np.zeros(len(owners), np.bool_)
    settled[_greatest(components.astype(np.int64) * len(owners) + owners, quotient.masses)] = True
    if 0 < (strays := int(np.count_nonzero(~settled))) <= max_strays:
        tails, heads = quotient.tails, quotient.indices
        while len(edges := np.flatnonzero(~settled[tails] & settled[heads])):
            edges = edges[_greatest(tails[edges], quotient.weights[edges])]
            owners[tails[edges]], settled[tails[edges]] = owners[heads[edges]], True
        owners.take(pieces, out=labels)
    return strays


def _greatest(keys: Ints, values: Floats) -> Ints:
    """For each key, where its greatest value is."""
    order = np.lexsort((values, keys))
    return order[np.append(np.diff(keys[order]) > 0, True)]


@subroutine
def has_detour(graph: WeightedGraph, labels: Ints, marks: Ints, found: Ints, vertex: int) -> bool:
    """Whether a short search finds that a vertex's neighbours in its part stay connected without it.

    `marks` is all zero before and after: 1 marks a neighbour still missing, and 2 what was `found`.
    """
    indptr, indices, _, _ = graph
    own, missing, count, head, visited = labels[vertex], 0, 0, 0, 0
    for other in indices[indptr[vertex] : indptr[vertex + 1]]:
        if labels[other] == own:
            found[0], marks[other], missing = other, 1, missing + 1
    if missing > 0:
        marks[found[0]], marks[vertex], missing, count = 2, 2, missing - 1, 1
    while head < count and missing > 0 and visited < MAX_DETOUR:
        for other in indices[indptr[found[head]] : indptr[found[head] + 1]]:
            visited += 1
            if labels[other] == own and marks[other] < 2 and count < len(found):
                missing -= int(marks[other])
                found[count], marks[other], count = other, 2, count + 1
        head += 1
    for other in found[:count]:
        marks[other] = 0
    for other in indices[indptr[vertex] : indptr[vertex + 1]]:
        if labels[other] == own:
            marks[other] = 0
    marks[vertex] = 0
    return missing == 0
