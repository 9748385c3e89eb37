"""Passes over all edges: degrees, and the search that gives components and a cache-friendly order."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._runtime.chunks import ChunkRange, Chunks
from eigencut._runtime.jit import kernel
from eigencut._typing import Floats, Ints

# Fitted: the rows that a search calls into the cache together, so that their misses overlap.
_BATCH = 32


class Traversal(NamedTuple):
    """A search of each component from its lowest vertex."""

    labels: Ints  #: the component of each vertex
    order: Ints  #: the vertices as visited; component c is order[starts[c]:starts[c + 1]]
    starts: Ints
    widths: Ints  #: for each component, the most vertices at any one distance from its first


def row_sums(weights: sparse.csr_array) -> Floats:
    """The total weight in each row."""
    sums = np.empty(weights.shape[0])
    Chunks(weights.indptr).run(_add_rows, weights.indptr, weights.data, sums)
    return sums


@kernel
def _add_rows(indptr: Ints, weights: Floats, sums: Floats, part: ChunkRange) -> None:
    bounds, first, last = part
    for row in range(np.uint64(bounds[first]), np.uint64(bounds[last])):
        total = 0.0
        for edge in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            total += weights[edge]
        sums[row] = total


def traverse(weights: sparse.csr_array) -> Traversal:
    """Search a symmetric matrix by its pattern alone."""
    n = weights.shape[0]
    labels, order = np.full(n, -1, np.int32), np.empty(n + 1, np.int32)
    starts, widths = np.zeros(n + 1, np.int32), np.zeros(n, np.int32)
    count = _search(weights.indptr, weights.indices, labels, order, starts, widths)
    return Traversal(labels, order[:n], starts[: count + 1].copy(), widths[:count].copy())


@kernel
def _search(indptr: Ints, indices: Ints, labels: Ints, order: Ints, starts: Ints, widths: Ints) -> int:
    count = head = tail = 0
    for root in range(len(labels)):
        if labels[root] >= 0:
            continue
        labels[root] = count
        order[tail] = root
        tail += 1
        while head < tail:
            level_end = tail
            if tail - head > widths[count]:
                widths[count] = tail - head
            # In a network most edges are met after the last vertex has been found, and can be skipped.
            while head < level_end and tail < len(labels):
                batch = range(head, level_end if level_end < head + _BATCH else head + _BATCH)
                for place in batch:  # a store that has no effect, but for its loads
                    start = np.uint64(indptr[np.uint32(order[place])])
                    order[tail] = indices[start] if start < len(indices) else 0
                for place in batch:
                    vertex, head = np.uint32(order[place]), place + 1
                    for edge in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
                        # Always write, and advance only for a new vertex: a branch here is unpredictable.
                        neighbour = order[np.uint64(tail)] = np.uint32(indices[edge])
                        tail += 1 if labels[neighbour] < 0 else 0
                        labels[neighbour] = count
            head = level_end
        count += 1
        starts[count] = tail
    return count
