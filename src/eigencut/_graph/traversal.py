"""Breadth-first search: components, and the vertex order that keeps neighbours close in memory."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._runtime.jit import kernel
from eigencut._typing import Ints


class Traversal(NamedTuple):
    """A search of each component from its lowest vertex."""

    labels: Ints  #: the component of each vertex
    order: Ints  #: the vertices as visited; component c is order[starts[c]:starts[c + 1]]
    starts: Ints
    widths: Ints  #: for each component, the most vertices at any one distance from its first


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
                vertex = order[head]
                head += 1
                for edge in range(indptr[vertex], indptr[vertex + 1]):
                    # Always write, and advance only for a new vertex: a branch here is unpredictable.
                    neighbour = indices[edge]
                    order[tail] = neighbour
                    tail += 1 if labels[neighbour] < 0 else 0
                    labels[neighbour] = count
            head = level_end
        count += 1
        starts[count] = tail
    return count
