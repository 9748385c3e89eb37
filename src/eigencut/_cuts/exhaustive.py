"""The best partition of a tiny graph, by dynamic programming over sets of vertices."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from eigencut._cuts.scores import DOMAIN_OF, first_least, objective_value, overflow_scale
from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.result import VertexResult
from eigencut._runtime.context import Progress, report_progress, session
from eigencut._runtime.jit import kernel
from eigencut._typing import Array, Floats, Ints
from eigencut._validation import Mode, check_count, check_mode
from eigencut.errors import InputError

#: The largest domain that `optimal_partition` takes. Each further vertex would triple the time.
MAX_VERTICES = 18
# One kernel call takes this many sets, so that Ctrl-C is answered between calls.
_SETS_AT_ONCE = 256


@dataclass(frozen=True, eq=False, repr=False)
class OptimalPartition(VertexResult):
    """A partition that no other with as many parts beats.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        0 to k - 1 for the parts, by lowest vertex. In normalized mode isolates follow, with a label each.
    objective : float
        Its Ncut or RatioCut.
    """

    labels: Ints
    objective: float
    k: int
    mode: Mode

    def _entries(self) -> Array:
        return self.labels

    def __repr__(self) -> str:
        return f"OptimalPartition({len(self.labels)} vertices, k={self.k}, objective={self.objective:.6g})"


def optimal_partition(
    g: GraphLike, k: int, *, mode: Mode = "normalized", threads: int | None = None, progress: Progress = None
) -> OptimalPartition:
    """The k parts of least Ncut (normalized mode) or RatioCut (ratio mode), by exhaustive search.

    The time grows as 3**n, so more than 18 vertices are refused at once. Isolates do not count in
    normalized mode.

    Examples
    --------
    >>> best = optimal_partition(Graph.from_edges([0, 1, 2], [1, 2, 3]), 2)
    >>> best, best.labels.tolist()
    (OptimalPartition(4 vertices, k=2, objective=0.666667), [0, 0, 1, 1])
    """
    check_mode(mode)
    with session(threads, progress):
        graph = as_graph(g)
        masses = graph.masses(mode)
        domain, isolates = np.flatnonzero(masses), np.flatnonzero(masses == 0)
        counted = f"{len(domain):,} {DOMAIN_OF[mode]}"
        if len(domain) > MAX_VERTICES:
            raise InputError(
                f"an exhaustive search takes at most {MAX_VERTICES} vertices, and this graph has {counted}; "
                "use cluster, whose lower_bound shows how far from the best it can be"
            )
        k = check_count("k", k, 1, len(domain), f"the graph has {counted}")
        labels = np.empty(graph.n_vertices, np.intp)
        labels[domain] = _best_labels(_part_costs(graph.subgraph(domain), mode), len(domain), k)
        labels[isolates] = k + np.arange(len(isolates))
        return OptimalPartition(labels, objective_value(graph, labels, mode), k, mode, graph=graph)


def _members(sets: Ints | int, n: int) -> Array:
    """A set is a number, in which vertex 0 is the highest of n bits."""
    return (np.asarray(sets)[..., None] >> np.arange(n)[::-1]) & 1 == 1


def _part_costs(graph: Graph, mode: Mode) -> Floats:
    """Cut over mass for every set, to a common scale; infinite for the empty one."""
    n, scale = graph.n_vertices, overflow_scale(graph)
    inside = _members(np.arange(1, 2**n), n)
    cuts = (inside @ (graph.weights.toarray() * scale)).sum(axis=1, where=~inside)
    return np.append(np.inf, cuts / (inside @ (graph.masses(mode) * (scale if mode == "normalized" else 1))))


def _best_labels(costs: Floats, n: int, k: int) -> Ints:
    # least[j][s] is the cost of the best j + 1 parts of s. The j + 1 last parts lack the first vertices.
    least = [costs]
    for count in range(2, k):
        report_progress("searching", count / k)
        layer = np.full(2 ** (n - k + count), np.inf)
        for start in range(1, len(layer), _SETS_AT_ONCE):
            _split_sets(costs, least[-1], start, layer[start : start + _SETS_AT_ONCE])
        least.append(layer)

    labels, left = np.full(n, k - 1), 2**n - 1
    for label in range(k - 1):
        rests = np.arange(min(1 << (left.bit_length() - 1), len(least[k - label - 2])))
        rests = rests[rests & left == rests]
        rest = int(rests[first_least(costs[left - rests] + least[k - label - 2][rests])])
        labels[_members(left - rest, n)], left = label, rest
    return labels


@kernel
def _split_sets(costs: Floats, fewer: Floats, start: int, out: Floats) -> None:
    """For each set from `start` on, try every part that holds its first vertex, with the best of the rest."""
    first = 1
    for i in range(len(out)):
        whole = start + i
        while 2 * first <= whole:
            first *= 2
        others, best = whole - first, np.inf
        rest = others
        while rest > 0:
            total = costs[whole - rest] + fewer[rest]
            best = total if total < best else best
            rest = (rest - 1) & others
        out[i] = best
