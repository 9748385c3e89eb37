"""Parts of limited load with little weight cut, by deep multilevel partitioning (Gottesbüren et al. 2021).

The graph is coarsened far, whatever k is. On the way back, parts are halved as soon as a level has enough
vertices for that, and every level is refined.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eigencut._graph.traversal import traverse
from eigencut._multilevel.anneal import Annealer, Limits
from eigencut._multilevel.coarsen import GraphHierarchy, coarsen
from eigencut._multilevel.drain import drain
from eigencut._multilevel.fm import SMALL_WORK, evaluate, fm_refine
from eigencut._multilevel.graph import WeightedGraph
from eigencut._multilevel.objective import BALANCED_CUT, Objective, fill_empty_parts
from eigencut._multilevel.packing import repack
from eigencut._multilevel.pieces import absorb_strays
from eigencut._multilevel.split_merge import bisect_parts
from eigencut._runtime.context import report_progress
from eigencut._runtime.pool import parallel_map
from eigencut._typing import Bools, Floats, Ints

#: No part is to weigh less than this much of its share.
FLOOR = 0.5
#: Unless connected parts are demanded, they may cost this much more cut.
CONNECTION_PRICE = 0.03

# The rest are fitted, for cut against time.
# A graph is a network if the standard deviation of the neighbour counts is this share of their mean. Its
# vertices are grouped this many at a time, and a mesh's this many.
_NETWORK_SPREAD, _NETWORK_GROWTH, _MESH_GROWTH = 0.75, 12.0, 4.0
# Coarsening ends at this many vertices. Parts are halved where each half gets this many.
_COARSEST_N, _NETWORK_PER_PART, _MESH_PER_PART = 1000, 15, 30
# Starts go their own ways below the level that is this many times smaller than the graph.
_SHRINKAGE = 16
# A part that is still to be halved has this floor, and a share of its slack that rises between these.
_EARLY_FLOOR, _FIRST_SLACK, _LAST_SLACK = 0.75, 0.3, 0.7
# Sweeps of annealing: before all parts exist, then on coarse levels, and on the finest.
_EARLY_SWEEPS, _COARSE_SWEEPS, _FINE_SWEEPS = 10, 20, 30
# They grow with these powers of the effort.
_COARSE_POWER, _FINE_POWER = 0.5, 0.7
_COARSE_TEMPERATURE, _FINE_TEMPERATURE = 1.2, 0.6
# FM may overfill a part in passing, and so swap vertices.
# A bisection is strict at once: it might leave no boundary along which to give the excess back.
_STRICTNESS, _SPLIT_STRICTNESS = 1.0, 4.0
# FM's time goes with the degree times the boundary. It is left out where the mean number of neighbours
# in the finest graph, times the share of a level's vertices that are on the boundary, is above this.
_FM_WORK, _MAX_FM_LOAD = 5000, 3.0
# A combination coarsens to this many vertices a part.
_COMBINED_PER_PART = 8
_DRAIN_ROUNDS, _STARTS = 30, 2
# Each step of effort adds this many starts, and every so many steps double the whole search.
_STARTS_PER_EFFORT, _EFFORT_PER_SEARCH = 0.5, 4
# Parts are halved in up to this many blocks, side by side.
_MAX_BLOCKS = 16
# Insisting on connected parts ends after this many attempts.
_ATTEMPTS = 8


class _Parts(NamedTuple):
    """Labels on some level. Part p is to become the final parts firsts[p] to firsts[p + 1] - 1."""

    labels: Ints
    boundary: Bools
    firsts: Ints


@dataclass(frozen=True)
class Partitioner:
    """The search for non-empty parts of a graph that take given shares of its loads."""

    graph: WeightedGraph
    shares: Floats  #: they add up to 1
    caps: Floats  #: a row for each part, and a column for each kind of load
    effort: int = 1
    connected: bool | None = None  #: True needs a connected graph
    guarded: bool = False  #: whether refinement keeps every part in one piece

    def labels(self, *looser_caps: Floats) -> Ints | None:
        """The best labels found under the caps, or else under the first looser ones that can be met."""
        searches = parallel_map(self._searched, range(1 << self.effort // _EFFORT_PER_SEARCH))
        found = self._tournament(self.graph, searches, np.random.default_rng(0)).labels
        for caps in (self.caps, *looser_caps):
            search = replace(self, caps=caps)
            if (fitted := search._fitted(found.copy())) is not None:
                labels = fitted if self.connected is False else search._joined(fitted)
                if labels is not None:
                    return labels
        return None

    @cached_property
    def _network(self) -> bool:
        neighbours = np.diff(self.graph.indptr)
        return bool(neighbours.std() > _NETWORK_SPREAD * neighbours.mean())

    @cached_property
    def _due(self) -> Floats:
        """The loads of parts that have exactly their shares."""
        return np.outer(self.shares, self.graph.loads.sum(axis=0))

    @property
    def _per_part(self) -> int:
        return _NETWORK_PER_PART if self._network else _MESH_PER_PART

    def _searched(self, seed: int) -> _Parts:
        """Several starts share the finer levels, and are combined where they meet."""
        report_progress("coarsening")
        k, rng = len(self.shares), np.random.default_rng(seed)
        middle_n = max(self.graph.n // _SHRINKAGE, _COARSEST_N)
        hierarchy = self._coarsened(self.graph, middle_n, rng if seed else None)
        middle = hierarchy.coarsest
        report_progress("refining", 0.0)
        starts = (
            _STARTS + int(_STARTS_PER_EFFORT * (self.effort - 1)) if middle.n >= self._per_part * k else 1
        )
        each = parallel_map if middle.work > SMALL_WORK else map
        tries = list(each(lambda rng: self._started(middle, rng), rng.spawn(starts)))
        report_progress("refining", 0.5)
        return self._uncoarsened(hierarchy, self._tournament(middle, tries, rng), rng)

    def _tournament(self, graph: WeightedGraph, tries: list[_Parts], rng: Generator) -> _Parts:
        """Combine the tries in pairs, again and again. The worst of an odd number drops out."""
        while len(tries) > 1:
            tries = sorted(tries, key=lambda parts: self._annealer(graph, parts).cost)
            pairs = zip(tries[::2], tries[1::2], rng.spawn(len(tries)), strict=False)
            tries = parallel_map(lambda pair: self._combined(graph, *pair), pairs)
        return tries[0]

    def _coarsened(
        self, graph: WeightedGraph, n: int, rng: Generator | None, overlay: Ints | None = None
    ) -> GraphHierarchy:
        overlay = np.zeros(graph.n, np.int32) if overlay is None else overlay
        return coarsen(graph, overlay, n, rng, True, _NETWORK_GROWTH if self._network else _MESH_GROWTH)

    def _started(self, graph: WeightedGraph, rng: Generator) -> _Parts:
        hierarchy = self._coarsened(graph, _COARSEST_N, rng)
        n = hierarchy.coarsest.n
        whole = _Parts(np.zeros(n, np.int32), np.zeros(n, np.bool_), np.array([0, len(self.shares)]))
        return self._uncoarsened(hierarchy, self._advanced(hierarchy.coarsest, whole, rng), rng)

    def _combined(self, graph: WeightedGraph, better: _Parts, other: _Parts, rng: Generator) -> _Parts:
        """A V-cycle that contracts no edge cut by either (Sanders and Schulz 2012), unless it does harm."""
        overlay = np.unique(better.labels * np.int64(len(self.shares)) + other.labels, return_inverse=True)[1]
        cycled = self._cycled(
            graph, better, overlay.astype(np.int32), _COMBINED_PER_PART * len(self.shares), rng
        )
        return min(better, cycled, key=lambda parts: self._annealer(graph, parts).cost)

    def _cycled(self, graph: WeightedGraph, parts: _Parts, overlay: Ints, n: int, rng: Generator) -> _Parts:
        """A V-cycle down to n vertices, which groups no vertices that the overlay keeps apart."""
        hierarchy = self._coarsened(graph, n, rng, overlay)
        labels = hierarchy.coarsest_labels(parts.labels)
        parts = _Parts(labels, np.ones(len(labels), np.bool_), parts.firsts)
        return self._uncoarsened(hierarchy, self._advanced(hierarchy.coarsest, parts, rng), rng)

    def _uncoarsened(self, hierarchy: GraphHierarchy, parts: _Parts, rng: Generator) -> _Parts:
        for graph, groups in zip(hierarchy.levels[-2::-1], hierarchy.groups[::-1], strict=True):
            projected = _Parts(parts.labels.take(groups), parts.boundary.take(groups), parts.firsts)
            parts = self._advanced(graph, projected, rng)
        return parts

    def _advanced(self, graph: WeightedGraph, parts: _Parts, rng: Generator) -> _Parts:
        """Halve the parts as often as this level allows, and refine."""
        while (count := len(parts.firsts) - 1) < len(self.shares):
            if count > 1:
                if graph is not self.graph and graph.n < 2 * count * self._per_part:
                    break
                self._refine(graph, parts)
            parts = self._halved(graph, parts, rng)
        self._refine(graph, parts)
        return parts

    def _halved(self, graph: WeightedGraph, parts: _Parts, rng: Generator) -> _Parts:
        """Bisect each part, in proportion to the shares of its final parts."""
        labels, _, firsts = parts
        count, middles = len(firsts) - 1, (firsts[:-1] + firsts[1:] + 1) // 2
        borders = np.append(np.column_stack([firsts[:-1], middles]), firsts[-1])
        sizes, shares = np.diff(borders), np.diff(np.append(0, self.shares.cumsum())[borders]).reshape(-1, 2)
        slack = min((self.caps.sum(axis=0) / self._due.sum(axis=0)).min(), 2.0)
        caps = shares * (slack * np.bincount(labels, graph.masses, count) / shares.sum(axis=1))[:, None]
        blocks = min(count, 1 << (graph.work // SMALL_WORK // 2).bit_length(), _MAX_BLOCKS)
        halves, streams = np.empty_like(labels), rng.spawn(blocks)

        def bisect(block: int) -> None:
            low, high = block * count // blocks, (block + 1) * count // blocks
            inside, rows = np.flatnonzero((labels >= low) & (labels < high)), slice(2 * low, 2 * high)
            limits = sizes[rows], 0.0, caps.ravel()[rows], _SPLIT_STRICTNESS
            objective = Objective(BALANCED_CUT, 2 * (high - low), *limits)
            region = graph.induced(inside) if blocks > 1 else graph
            halves[inside] = (
                2 * low + bisect_parts(region, labels[inside] - low, objective, streams[block]).labels
            )

        parallel_map(bisect, range(blocks))
        labels, firsts = (np.cumsum(sizes > 0, dtype=np.int32) - 1).take(halves), np.unique(borders)
        fill_empty_parts(graph, labels, len(firsts) - 1)
        return _Parts(labels, np.ones(graph.n, np.bool_), firsts)

    def _limits(self, firsts: Ints) -> Limits:
        count, k = len(firsts) - 1, len(self.shares)
        if count == k:
            return Limits(FLOOR * self._due, self.caps)
        due = np.add.reduceat(self._due, firsts[:-1])
        slack = np.minimum(np.add.reduceat(self.caps, firsts[:-1]) - due, due)
        stage = (count - 1).bit_length() / (k - 1).bit_length()
        return Limits(_EARLY_FLOOR * due, due + slack * (_FIRST_SLACK + stage * (_LAST_SLACK - _FIRST_SLACK)))

    def _annealer(self, graph: WeightedGraph, parts: _Parts) -> Annealer:
        jumps = self._network or self.caps.shape[1] > 1
        return Annealer(graph, parts.labels, parts.boundary, self._limits(parts.firsts), jumps, self.guarded)

    def _refine(self, graph: WeightedGraph, parts: _Parts) -> None:
        """FM restores the balance along the cheapest path, and annealing gets out of FM's local minimum."""
        complete, finest = len(parts.firsts) > len(self.shares), graph is self.graph
        if self.guarded:
            absorb_strays(graph, parts.labels)
            parts.boundary[:] = True
        self._search_locally(graph, parts)
        sweeps = _EARLY_SWEEPS if not complete else _FINE_SWEEPS if finest else _COARSE_SWEEPS
        sweeps = int(
            sweeps * self.effort ** (_FINE_POWER if graph.n * _SHRINKAGE > self.graph.n else _COARSE_POWER)
        )
        temperature = _FINE_TEMPERATURE if finest else _COARSE_TEMPERATURE
        self._annealer(graph, parts).anneal(sweeps, temperature)
        if complete and finest:
            self._search_locally(graph, parts, _DRAIN_ROUNDS)
            self._annealer(graph, parts).settle()
        fill_empty_parts(graph, parts.labels, len(parts.firsts) - 1)

    def _search_locally(self, graph: WeightedGraph, parts: _Parts, rounds: int = 0) -> None:
        """FM, which knows only one kind of load, and on a network costs much and finds little."""
        if self.caps.shape[1] > 1 or (self._network and graph.work > SMALL_WORK):
            return
        floors, caps = (limit[:, 0] for limit in self._limits(parts.firsts))
        floors = np.minimum(floors, np.bincount(parts.labels, graph.masses, len(caps)))
        objective = Objective(BALANCED_CUT, len(caps), 1, floors, caps, _STRICTNESS, connected=self.guarded)
        state = evaluate(graph, parts.labels, objective, parts.boundary)
        if (
            state.boundary.mean() * len(self.graph.indices) <= _MAX_FM_LOAD * self.graph.n
            or graph.work < _FM_WORK
        ):
            state = fm_refine(graph, parts.labels, objective, parts.boundary)
        if rounds and not self._network:
            drain(graph, state, objective, rounds)

    def _final(self, labels: Ints) -> _Parts:
        return _Parts(labels, np.ones(len(labels), np.bool_), np.arange(len(self.shares) + 1))

    def _loads(self, labels: Ints) -> Floats:
        return np.column_stack([np.bincount(labels, kind, len(self.caps)) for kind in self.graph.loads.T])

    def _excess(self, labels: Ints) -> float:
        """The most by which any part exceeds a cap, in average vertices."""
        return float(((self._loads(labels) - self.caps) / self._due.sum(axis=0)).max() * len(labels))

    def _light(self, labels: Ints) -> int:
        return int(np.count_nonzero(self._loads(labels) < FLOOR * self._due))

    def _cut(self, labels: Ints) -> float:
        return self._annealer(self.graph, self._final(labels)).cut

    def _rebalanced(self, labels: Ints, seed: int = 0) -> Ints:
        """A V-cycle that goes down until a single vertex can carry off the excess."""
        n = max(int(len(labels) / max(self._excess(labels), 1)), self._per_part * len(self.shares))
        return self._cycled(self.graph, self._final(labels), labels, n, np.random.default_rng(seed)).labels

    def _fitted(self, labels: Ints) -> Ints | None:
        """Labels under the caps. What refinement could not balance is left to bin packing."""
        if self._excess(labels) <= 0 or self._excess(labels := self._rebalanced(labels)) <= 0:
            return labels
        if self.caps.shape[1] > 1:
            return None
        packed = repack(labels, self.graph.masses, self.caps[:, 0], _eviction_order(self.graph))
        if packed is None:
            return None
        fill_empty_parts(self.graph, packed, len(self.shares))
        refined = self._cycled(
            self.graph, self._final(packed), packed, len(self.shares), np.random.default_rng(0)
        )
        return next((labels for labels in (refined.labels, packed) if self._excess(labels) <= 0), None)

    def _joined(self, labels: Ints) -> Ints | None:
        """Labels under the caps with parts in one piece; unless that is demanded, only if it costs little."""
        joined, guarded = labels.copy(), replace(self, guarded=True)
        max_strays = np.inf if self.connected else len(self.shares)
        if not 0 < absorb_strays(self.graph, joined, max_strays) <= max_strays:
            return labels
        report_progress("joining pieces")
        affordable, light, found = (1 + CONNECTION_PRICE) * self._cut(labels), self._light(labels), []
        for attempt in range(_ATTEMPTS if self.connected else 1):
            if attempt % 2:
                joined = guarded._searched(attempt).labels
            if self._excess(joined) > 0 or self._light(joined) > light:
                joined = guarded._rebalanced(joined, attempt)
            if self._excess(joined) <= 0:
                found.append(joined)
                if self._cut(joined) <= affordable and self._light(joined) <= light:
                    return joined
            if found and attempt:
                return min(found, key=lambda labels: (self._light(labels), self._cut(labels)))
        return None if self.connected else labels


def _eviction_order(graph: WeightedGraph) -> Floats:
    """Ranks that evict small components first, and then a breadth-first ball of a large one."""
    search = traverse(graph.matrix)
    places = np.empty(graph.n)
    places[search.order] = np.arange(graph.n) / graph.n
    return np.diff(search.starts)[search.labels] + places
