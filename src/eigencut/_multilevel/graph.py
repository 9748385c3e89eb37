"""The graph that refinement works on, and its contraction."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._graph.checks import compact
from eigencut._runtime.jit import kernel
from eigencut._typing import Floats, Ints

#: The columns of `WeightedGraph.vertex_weights`.
EXTERNAL_CUT, MASS, SIZE = 0, 1, 2
#: Lighter edges are raised to this, so that none underflows to zero (derived from float64's range).
LIGHTEST = 1e-300
# Half of each weight's 52 bits are rounded off, so that a change of unit changes no comparison.
_DROPPED_BITS = 26
#: A bound on the relative error that this gives a weight (derived).
WEIGHT_ERROR = 2.0 ** (_DROPPED_BITS - 52)
# Fitted: the records of about this many vertices stay in cache, and a graph of up to four times as many
# gains nothing from a better order.
_CACHED_VERTICES = 50_000


class WeightedGraph(NamedTuple):
    """A graph in CSR form, each of whose vertices stands for a group of the original ones."""

    indptr: Ints
    indices: Ints
    weights: Floats
    #: For each vertex: edge weight that is cut whatever its label, its mass, and its group's size.
    vertex_weights: Floats

    @property
    def n(self) -> int:
        return len(self.vertex_weights)

    @property
    def work(self) -> int:
        """Vertices plus stored edges: what one pass over the graph costs."""
        return self.n + len(self.indices)

    @property
    def masses(self) -> Floats:
        return self.vertex_weights[:, MASS]

    @property
    def sizes(self) -> Floats:
        return self.vertex_weights[:, SIZE]

    @property
    def matrix(self) -> sparse.csr_array:
        return sparse.csr_array((self.weights, self.indices, self.indptr), shape=(self.n, self.n))

    @property
    def tails(self) -> Ints:
        """The vertex that each stored edge starts from."""
        return np.repeat(np.arange(self.n), np.diff(self.indptr))

    @property
    def degrees(self) -> Floats:
        degrees, filled = np.zeros(self.n), self.indptr[1:] > self.indptr[:-1]
        degrees[filled] = np.add.reduceat(self.weights, self.indptr[:-1][filled])
        return degrees

    @property
    def scattered(self) -> bool:
        """Whether the median |i - j| over a sample of edges is so large that each visit misses the cache."""
        if self.n <= 4 * _CACHED_VERTICES:
            return False
        edges = np.arange(0, len(self.indices), len(self.indices) // 256 + 1, dtype=self.indptr.dtype)
        spans = self.indices[edges] - np.searchsorted(self.indptr, edges)
        return bool(np.median(abs(spans)) > _CACHED_VERTICES)

    def renumbered(self, order: Ints) -> WeightedGraph:
        """The same graph with its vertices in another order. Rows are left unsorted."""
        rows, places = compact(self.matrix[order]), np.empty(self.n, np.int32)
        places[order] = np.arange(self.n, dtype=np.int32)
        return WeightedGraph(rows.indptr, places[rows.indices], rows.data, self.vertex_weights.take(order, 0))

    def induced(self, vertices: Ints) -> WeightedGraph:
        """The subgraph on some vertices, which keep their masses."""
        inside = compact(self.matrix[vertices][:, vertices])
        return WeightedGraph(inside.indptr, inside.indices, inside.data, self.vertex_weights[vertices])


def weighted_graph(weights: sparse.csr_array, masses: Floats | None = None) -> WeightedGraph:
    """A matrix of weights, scaled so that the heaviest is 1. Masses default to degrees."""
    graph = WeightedGraph(weights.indptr, weights.indices, weights.data, np.zeros((weights.shape[0], 3)))
    if (weights.data != 1).any():
        scaled = weights.data / weights.data.max()
        bits = np.maximum(scaled, LIGHTEST, out=scaled).view(np.int64)
        bits += 1 << (_DROPPED_BITS - 1)
        bits &= -1 << _DROPPED_BITS
        graph = graph._replace(weights=scaled)
    graph.masses[:] = graph.degrees if masses is None else masses
    graph.sizes[:] = 1
    return graph


def drop_cut_edges(graph: WeightedGraph, labels: Ints) -> WeightedGraph:
    """A new graph in which each part stands alone: edges between parts count as EXTERNAL_CUT."""
    tails = graph.tails
    inside = labels[tails] == labels[graph.indices]
    indptr = np.append(0, np.cumsum(inside))[graph.indptr].astype(graph.indptr.dtype)
    vertex_weights = graph.vertex_weights.copy()
    vertex_weights[:, EXTERNAL_CUT] += np.bincount(tails[~inside], graph.weights[~inside], graph.n)
    return WeightedGraph(indptr, graph.indices[inside], graph.weights[inside], vertex_weights)


def contract(graph: WeightedGraph, groups: Ints, count: int) -> WeightedGraph:
    """The quotient graph: one vertex for each of `count` groups, with edge and vertex weights added up."""
    capacity, indptr = min(len(graph.indices), count * count) + 2, np.zeros(count + 1, graph.indptr.dtype)
    coarse = WeightedGraph(indptr, np.empty(capacity, np.int32), np.empty(capacity), np.zeros((count, 3)))
    first, following = np.full(count, -1, np.int32), np.empty(graph.n, np.int32)
    _contract(graph, groups, first, following, np.full(count, -1, indptr.dtype), coarse)
    end = indptr[-1]
    return WeightedGraph(indptr, coarse.indices[:end], coarse.weights[:end], coarse.vertex_weights)


@kernel
def _contract(
    graph: WeightedGraph, groups: Ints, first: Ints, following: Ints, slots: Ints, coarse: WeightedGraph
) -> None:
    """Link each group's vertices through `first` and `following`, then add up their edges.

    `slots[g]` is where the row at hand keeps its edge to group g, as in Gustavson's sparse product.
    """
    indptr, indices, weights, vertex_weights = graph
    new_indptr, new_indices, new_weights, new_vertex_weights = coarse
    for vertex in range(len(groups)):
        group = groups[vertex]
        following[vertex], first[group] = first[group], vertex
        for column in range(3):
            new_vertex_weights[group, column] += vertex_weights[vertex, column]
    end = 0
    for group in range(len(first)):
        # Edges inside the group go to a spare slot, and the rest follows no branch: none is predictable.
        start, vertex, slots[group] = end, first[group], len(new_indices) - 1
        new_weights[-1] = 0.0
        while vertex >= 0:
            for edge in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
                other = np.uint32(groups[np.uint32(indices[edge])])
                fresh = slots[other] < start
                slot = np.uint64(end if fresh else slots[other])
                new_weights[np.uint64(end)] = 0.0
                slots[other], new_indices[slot] = slot, other
                new_weights[slot] += weights[edge]
                end += 1 if fresh else 0
            vertex = following[vertex]
        new_indptr[group + 1], slots[group] = end, -1
