"""The graph that refinement works on, and its contraction."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._graph.checks import compact
from eigencut._runtime.jit import kernel
from eigencut._runtime.pool import free_threads, parallel_map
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
# Fitted: a smaller one gains from an order that shortens its edges by this factor.
_NARROWING = 8
#: Fitted: a thread is worth waking for this much `work`.
BLOCK_WORK = 100_000


class WeightedGraph(NamedTuple):
    """A graph in CSR form, each of whose vertices stands for a group of the original ones."""

    indptr: Ints
    indices: Ints
    weights: Floats
    #: For each vertex: edge weight that is cut whatever its label, its mass, and its group's size.
    #: Several kinds of load to balance follow in further columns; a single kind is the mass.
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
    def loads(self) -> Floats:
        """What parts are to be balanced in, with a column for each kind."""
        several = self.vertex_weights.shape[1] > SIZE + 1
        return self.vertex_weights[:, slice(SIZE + 1, None) if several else slice(MASS, MASS + 1)].copy()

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

    def span(self, share: float) -> int:
        """The |i - j| that this share of a sample of edges stay within."""
        edges = np.arange(0, len(self.indices), len(self.indices) // 256 + 1, dtype=self.indptr.dtype)
        spans = np.sort(abs(self.indices[edges] - np.searchsorted(self.indptr, edges)))
        return int(spans[int(share * len(spans))]) if len(spans) else 0

    def is_scattered(self, width: int) -> bool:
        """Whether to renumber it in a breadth-first order that has levels of up to `width` vertices.

        That pays if most edges join vertices so far apart in memory that each visit misses the cache, or
        far further apart than they would then be.
        """
        if self.n > 4 * _CACHED_VERTICES:
            return self.span(0.5) > min(_CACHED_VERTICES, _NARROWING * width)
        return self.work > 4 * BLOCK_WORK and self.span(0.5) > _NARROWING * width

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
    members = _Members(np.full(count, -1, np.int32), np.empty(graph.n, np.int32), np.zeros(count, np.int64))
    _link_members(graph.indptr, groups, members)
    indptr = np.zeros(count + 1, graph.indptr.dtype)
    vertex_weights = np.zeros((count, graph.vertex_weights.shape[1]))

    def rows(span: tuple[int, int]) -> tuple[Ints, Floats]:
        start, end = span
        capacity = min(int(members.edges[start:end].sum()), (end - start) * count) + 2
        coarse = WeightedGraph(indptr, np.empty(capacity, np.int32), np.empty(capacity), vertex_weights)
        filled = _contract(graph, groups, members, start, end, np.full(count, -1, indptr.dtype), coarse)
        return coarse.indices[:filled], coarse.weights[:filled]

    blocks = min(free_threads(), graph.work // BLOCK_WORK)
    if blocks <= 1:
        indices, weights = rows((0, count))
    else:
        borders = np.searchsorted(members.edges.cumsum(), np.arange(1, blocks) * len(graph.indices) // blocks)
        found = parallel_map(rows, pairwise([0, *borders.tolist(), count]))
        indices, weights = parallel_map(np.concatenate, zip(*found, strict=True))
    return WeightedGraph(indptr.cumsum(out=indptr), indices, weights, vertex_weights)


class _Members(NamedTuple):
    """Each group's vertices as a linked list, and how many edges they have."""

    first: Ints
    following: Ints
    edges: Ints


@kernel
def _link_members(indptr: Ints, groups: Ints, members: _Members) -> None:
    first, following, edges = members
    for vertex in range(len(groups)):
        group = np.uint32(groups[vertex])
        following[vertex], first[group] = first[group], vertex
        edges[group] += indptr[vertex + 1] - indptr[vertex]


@kernel
def _contract(
    graph: WeightedGraph,
    groups: Ints,
    members: _Members,
    low: int,
    high: int,
    slots: Ints,
    coarse: WeightedGraph,
) -> int:
    """Fill the rows of groups low to high - 1, with their lengths in `coarse.indptr`. Returns the total.

    `slots[g]` is where the row at hand keeps its edge to group g, as in Gustavson's sparse product.
    """
    indptr, indices, weights, vertex_weights = graph
    lengths, new_indices, new_weights, new_vertex_weights = coarse
    end = 0
    for group in range(low, high):
        # Edges inside the group go to a spare slot, and the rest follows no branch: none is predictable.
        start, vertex, slots[group] = end, members.first[group], len(new_indices) - 1
        new_weights[-1] = 0.0
        while vertex >= 0:
            for column in range(vertex_weights.shape[1]):
                new_vertex_weights[group, column] += vertex_weights[vertex, column]
            for edge in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
                other = np.uint32(groups[np.uint32(indices[edge])])
                fresh = slots[other] < start
                slot = np.uint64(end if fresh else slots[other])
                new_weights[np.uint64(end)] = 0.0
                slots[other], new_indices[slot] = slot, other
                new_weights[slot] += weights[edge]
                end += 1 if fresh else 0
            vertex = members.following[vertex]
        lengths[group + 1], slots[group] = end - start, -1
    return end
