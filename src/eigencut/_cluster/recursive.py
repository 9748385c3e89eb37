"""Recursive bisection: keep splitting whichever part has the cheapest split."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._cuts.scores import OBJECTIVE_OF, first_least
from eigencut._cuts.sweep import fiedler_sweep
from eigencut._graph.graph import Graph
from eigencut._runtime.context import report_progress
from eigencut._spectral.embedding import fiedler
from eigencut._typing import Bools, Ints
from eigencut._validation import Mode

# Ties between a Fiedler vector's entries follow the rules only at full accuracy. Beyond this many vertices,
# that would take five times as long as this tolerance, which moves a sweep's value by next to nothing.
_EXACT_VERTICES, _LARGE_TOL = 20_000, 1e-8


class _Part(NamedTuple):
    vertices: Ints  #: ascending, in the whole graph's numbering
    graph: Graph  #: the subgraph on them

    def subset(self, positions: Ints) -> _Part:
        return _Part(self.vertices[positions], self.graph.subgraph(positions))

    def components(self) -> list[Ints]:
        """The positions of each component's vertices, by lowest vertex."""
        search = self.graph.traversal
        return [np.sort(piece) for piece in np.split(search.order, search.starts[1:-1])]


def recursive_labels(graph: Graph, k: int, mode: Mode) -> Ints:
    """Split a graph, which in normalized mode has no isolates, into k <= n parts, numbered by lowest vertex.

    A disconnected part sheds the component of its lowest vertex at no cost. A connected one offers
    the sweep of its own Fiedler vector. The cheapest split is made; ties go to the lowest vertex.
    """
    n = graph.n_vertices
    lowest = np.zeros(n, np.intp)  # names each vertex's part by its lowest vertex
    values = np.full(n, np.inf)  # what the part of that name offers
    offers: dict[int, tuple[_Part, Bools]] = {}
    fresh, count = [_Part(np.arange(n), Graph.unchecked(graph.weights))], 1
    while count < k:
        report_progress("bisecting", count / k)
        pieces = [part.components() for part in fresh]
        count += _shed_components(fresh, pieces, k - count, lowest)
        if count == k:
            break
        for part, components in zip(fresh, pieces, strict=True):
            for connected in (part.subset(piece) for piece in components if len(piece) > 1):
                tol = 0.0 if len(connected.vertices) <= _EXACT_VERTICES else _LARGE_TOL
                vector = fiedler(connected.graph, mode=mode, tol=tol).vector
                cut = fiedler_sweep(connected.graph, vector, OBJECTIVE_OF[mode])
                name = int(connected.vertices[0])
                values[name], offers[name] = cut.value, (connected, cut.side)
        names = np.sort(np.fromiter(offers, np.intp))
        part, side = offers.pop(int(names[first_least(values[names])]))
        fresh, count = [part.subset(np.flatnonzero(half)) for half in (side, ~side)], count + 1
        for half in fresh:
            lowest[half.vertices] = half.vertices[0]
    return (np.cumsum(lowest == np.arange(n)) - 1)[lowest]


def _shed_components(parts: list[_Part], pieces: list[list[Ints]], most: int, lowest: Ints) -> int:
    """Make up to `most` of the splits that cost nothing, and return how many were made."""
    components = [[part.vertices[piece] for piece in own] for part, own in zip(parts, pieces, strict=True)]
    turns = sorted((piece[0], owner) for owner, own in enumerate(components) for piece in own[:-1])[:most]
    for owner, own in enumerate(components):
        shed = sum(turn[1] == owner for turn in turns)
        for vertices in (*own[:shed], np.concatenate(own[shed:])):
            lowest[vertices] = vertices[0]
    return len(turns)
