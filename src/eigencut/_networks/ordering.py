"""An order of the vertices that keeps the entries of their matrix near the diagonal."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from eigencut._cuts.sweep import fiedler_order
from eigencut._graph.checks import copy_as_csr
from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.result import VertexResult
from eigencut._runtime.context import Progress, report_progress, session
from eigencut._runtime.jit import kernel
from eigencut._runtime.pool import parallel_map
from eigencut._spectral.embedding import fiedler
from eigencut._typing import Array, Floats, Ints

# Fitted: what one more vertex in the front costs, against a delay of one front's length in the guide.
_FRONT_COSTS = (1.0, 16.0)
# Only this many of the largest components repay a solve, to this accuracy.
_MOST_SOLVED, _TOL = 100, 1e-4
# Fitted: an order is judged by its envelope times this power of its bandwidth.
_BANDWIDTH_POWER = 0.05
_UNSEEN, _IN_FRONT, _NUMBERED = 0, 1, 2


@dataclass(frozen=True, eq=False, repr=False)
class Ordering(VertexResult):
    """A permutation of the vertices. `to_dict` and `to_frame` give each vertex's position in it.

    Attributes
    ----------
    order : ndarray of shape (n,)
        Vertex indices, so that the matrix in this order is ``W[order][:, order]``.
    envelope, bandwidth : int
        The sum over that matrix's rows, and the greatest, of the distance from first entry to diagonal.
    notes : tuple of str
    """

    order: Ints
    envelope: int
    bandwidth: int
    notes: tuple[str, ...]
    _heading = "position"

    def _entries(self) -> Array:
        return np.argsort(self.order)

    def __repr__(self) -> str:
        return f"Ordering({len(self.order):,} vertices, envelope={self.envelope}, bandwidth={self.bandwidth})"


def ordering(g: GraphLike, *, threads: int | None = None, progress: Progress = None) -> Ordering:
    """Order the vertices so that neighbours are close, one component after another.

    Each component takes the least envelope, with some regard to bandwidth, among the order of its Fiedler
    vector, reverse Cuthill-McKee, and both as improved by Sloan's algorithm. Ties go to the first, which
    alone heeds the weights. Any square array or SciPy matrix will do: its entries count by their size, in
    either direction.

    Examples
    --------
    >>> result = ordering([[0, 0, 1, 1], [0, 0, 0, 1], [1, 0, 0, 0], [1, 1, 0, 0]])
    >>> result, result.order.tolist()
    (Ordering(4 vertices, envelope=3, bandwidth=1), [1, 3, 0, 2])
    """
    with session(threads, progress):
        is_matrix = (sparse.issparse(g) or isinstance(g, np.ndarray)) and g.ndim == 2
        if is_matrix and g.shape[0] == g.shape[1] and g.dtype.kind in "biuf":
            g = Graph(abs(copy_as_csr(g)[0]), symmetrize="max", drop_self_loops=True)
        graph = as_graph(g)
        if not graph.n_edges:
            return Ordering(np.arange(graph.n_vertices), 0, 0, (), graph=graph)
        weights, components, starts = graph.weights, graph.components, graph.traversal.starts
        banded = csgraph.reverse_cuthill_mckee(weights, symmetric_mode=True)
        banded = banded[np.argsort(components[banded], kind="stable")]
        spectral = banded.copy()
        for component in np.argsort(-graph.component_sizes, kind="stable")[:_MOST_SOLVED]:
            if len(members := spectral[starts[component] : starts[component + 1]]) > 2:
                part = graph.subgraph(members)
                vector = fiedler(part, tol=_TOL).vector
                members[:] = np.sort(members)[fiedler_order(part, vector, "ncut")]
        report_progress("narrowing the front")
        owners = components[spectral]
        backward = spectral[(starts[owners] + starts[owners + 1] - 1) - np.arange(len(owners))]
        fronts = 1 + np.add.reduceat(row_widths(weights, spectral), starts[:-1]) / graph.component_sizes
        guides = [spectral, backward, banded]
        tasks = [(guide, cost * fronts[owners]) for guide in guides for cost in _FRONT_COSTS]
        orders = np.array([*guides, *parallel_map(lambda task: _sloan(weights, *task), tasks)])

        def costs(order: Ints) -> Floats:
            widths = row_widths(weights, order)
            bandwidths = np.maximum.reduceat(widths, starts[:-1])
            return np.add.reduceat(widths, starts[:-1]) * bandwidths**_BANDWIDTH_POWER

        best = np.argmin(parallel_map(costs, orders), axis=0)
    order = orders[best[owners], np.arange(len(owners))].astype(np.intp)
    widths, before = row_widths(weights, order), row_widths(weights, np.arange(len(order)))
    note = f"in the order given, the envelope is {before.sum():,} and the bandwidth {before.max():,}"
    return Ordering(order, int(widths.sum()), int(widths.max()), (note,), graph=graph)


def row_widths(weights: sparse.csr_array, order: Ints) -> Ints:
    """For each place in the order, how far its vertex stands behind its earliest neighbour."""
    positions, filled = np.empty(len(order), np.int64), np.diff(weights.indptr) > 0
    positions[order] = np.arange(len(order))
    earliest = positions.copy()
    earliest[filled] = np.minimum.reduceat(positions[weights.indices], weights.indptr[:-1][filled])
    return (positions - earliest).clip(0)[order]


def _sloan(weights: sparse.csr_array, guide: Ints, costs: Floats) -> Ints:
    inside, order = weights[guide][:, guide], np.empty(len(guide), np.int32)
    _number_greedily(inside.indptr, inside.indices, costs, np.diff(inside.indptr) + 1, order)
    return guide[order]


@kernel
def _number_greedily(indptr: Ints, indices: Ints, costs: Floats, growth: Ints, order: Ints) -> None:
    """Sloan's algorithm, guided by the present order as Kumfert and Pothen (1997) propose.

    The front holds the waiting neighbours of numbered vertices. Of those in or beside it, the next is the
    one of least v + costs[v] growth[v], where growth counts the unseen among v and its neighbours.
    """
    states, heap, count = np.full(len(order), _UNSEEN, np.int8), [(0.0, 0)], 0
    while count < len(order):
        vertex = heapq.heappop(heap)[1] if heap else count  # else the next component starts
        if states[vertex] == _NUMBERED:
            continue
        for edge in range(indptr[vertex] - 1, indptr[vertex + 1]):
            new = vertex if edge < indptr[vertex] else int(indices[edge])
            if states[new] == _UNSEEN:
                states[new] = _IN_FRONT
                for onward in range(indptr[new] - 1, indptr[new + 1]):
                    other = new if onward < indptr[new] else int(indices[onward])
                    growth[other] -= 1
                    if states[other] != _NUMBERED:
                        heapq.heappush(heap, (other + costs[other] * growth[other], other))
        order[count], states[vertex] = vertex, _NUMBERED
        count += 1
