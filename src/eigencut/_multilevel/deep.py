"""Deep multilevel partitioning (Gottesbüren et al. 2021).

The graph is coarsened far, whatever k is. On the way back, parts are halved as soon as a level has enough
vertices for that, and every level is refined. The limits are penalties here; `balance` enforces them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eigencut._multilevel.anneal import Annealer, Limits
from eigencut._multilevel.coarsen import GraphHierarchy, coarsen
from eigencut._multilevel.drain import drain
from eigencut._multilevel.fm import SMALL_WORK, evaluate, fm_refine
from eigencut._multilevel.graph import MASS, WeightedGraph
from eigencut._multilevel.objective import BALANCED_CUT, Objective, fill_empty_parts
from eigencut._multilevel.pieces import absorb_strays
from eigencut._multilevel.split_merge import bisect_parts
from eigencut._runtime.context import report_progress
from eigencut._runtime.lazy import cached_property
from eigencut._runtime.pool import parallel_map
from eigencut._typing import Bools, Floats, Ints

#: No part is to weigh less than this much of its share.
FLOOR = 0.5


class _Tuning(NamedTuple):
    growth: float  #: a coarse vertex groups up to this many of the level below
    per_part: int  #: parts are halved where each half gets this many vertices
    sweeps: int  #: of annealing on each level, once all parts exist


# All that follows is fitted, for cut against time.
_MESH, _NETWORK = _Tuning(5.0, 30, 50), _Tuning(12.0, 15, 25)
# A graph is a network if the standard deviation of the neighbour counts is this share of their mean.
_NETWORK_SPREAD = 0.75
# Starts go their own ways below the level that is this many times smaller than the graph, or has this many
# vertices, and coarsen on to this many.
_SHRINKAGE, _MIN_MIDDLE_N, _COARSEST_N = 32, 1000, 250
# There are this many starts, and each step of effort adds this many. Every so many steps double the search.
_STARTS, _STARTS_PER_EFFORT, _EFFORT_PER_SEARCH = 2, 0.25, 6
# A part that is still to be halved has this floor, and a share of its slack that rises between these.
_EARLY_FLOOR, _FIRST_SLACK, _LAST_SLACK = 0.75, 0.3, 0.7
# Annealing makes this many sweeps before all parts exist. All sweeps grow with this power of the effort.
_EARLY_SWEEPS, _SWEEPS_POWER = 10, 0.9
_COARSE_TEMPERATURE, _FINE_TEMPERATURE = 1.2, 0.8
# Where annealing does harm, the levels that follow get this share of the temperature and of the sweeps.
_CHILL = 0.5
# FM may overfill a part in passing, and so swap vertices.
# A bisection is strict at once: it might leave no boundary along which to give the excess back.
_STRICTNESS, _SPLIT_STRICTNESS = 1.0, 4.0
# FM's time goes with the degree times the boundary. Beyond this much work, it is left out where the finest
# graph's mean number of neighbours, times the share of a level's vertices on the boundary, is above this.
_FM_WORK, _MAX_FM_LOAD = 5000, 3.0
# A V-cycle keeps at least this many vertices a part.
_CYCLED_PER_PART = 8
# Parts are halved in up to this many blocks, side by side.
_MAX_BLOCKS = 16


class _Parts(NamedTuple):
    """Labels on some level. Part p is to become the final parts firsts[p] to firsts[p + 1] - 1."""

    labels: Ints
    boundary: Bools
    firsts: Ints
    heat: float = 1.0  #: a factor on the temperature and the sweeps of annealing


@dataclass(frozen=True)
class DeepSearch:
    """The search for non-empty parts of a graph that take given shares of its loads."""

    graph: WeightedGraph
    shares: Floats  #: they add up to 1
    caps: Floats  #: a row for each part, and a column for each kind of load
    effort: int = 1
    guarded: bool = False  #: whether refinement keeps every part in one piece

    @cached_property
    def due(self) -> Floats:
        """The loads of parts that have exactly their shares."""
        return np.outer(self.shares, self.graph.loads.sum(axis=0))

    @cached_property
    def network(self) -> bool:
        """Whether the graph has hubs, unlike a mesh or a road map."""
        neighbours = np.diff(self.graph.indptr)
        return bool(neighbours.std() > _NETWORK_SPREAD * neighbours.mean())

    def searched(self) -> Ints:
        """Labels from scratch. With more effort, several searches run side by side and are combined."""
        searches = parallel_map(self._searched, range(2 ** (self.effort // _EFFORT_PER_SEARCH)))
        return self._tournament(self.graph, searches, np.random.default_rng(0)).labels

    def cycled(self, labels: Ints, n: int, seed: int = 0) -> Ints:
        """New labels, from a V-cycle down to about n vertices."""
        return self._cycled(self.graph, self._complete(labels), labels, n, np.random.default_rng(seed)).labels

    def cut(self, labels: Ints) -> float:
        """The weight of the edges between parts."""
        return self._annealer(self.graph, self._complete(labels)).cut

    @property
    def _tuning(self) -> _Tuning:
        return _NETWORK if self.network else _MESH

    def _complete(self, labels: Ints) -> _Parts:
        return _Parts(labels, np.ones(len(labels), np.bool_), np.arange(len(self.shares) + 1))

    def _searched(self, seed: int) -> _Parts:
        """Several starts share the finer levels, and are combined where they meet."""
        report_progress("coarsening")
        rng, middle_n = np.random.default_rng(seed), max(self.graph.n // _SHRINKAGE, _MIN_MIDDLE_N)
        hierarchy = self._coarsened(self.graph, middle_n, rng if seed else None)
        middle, starts = hierarchy.coarsest, _STARTS + int(_STARTS_PER_EFFORT * (self.effort - 1))
        if middle.n < self._tuning.per_part * len(self.shares):
            starts = 1
        report_progress("refining", 0.0)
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

    def _coarsened(self, graph: WeightedGraph, n: int, rng: Generator | None) -> GraphHierarchy:
        return coarsen(graph, np.zeros(graph.n, np.int32), n, rng, True, self._tuning.growth)

    def _started(self, graph: WeightedGraph, rng: Generator) -> _Parts:
        hierarchy = self._coarsened(graph, _COARSEST_N, rng)
        n = hierarchy.coarsest.n
        whole = _Parts(np.zeros(n, np.int32), np.zeros(n, np.bool_), np.array([0, len(self.shares)]))
        return self._uncoarsened(hierarchy, self._advanced(hierarchy.coarsest, whole, rng), rng)

    def _combined(self, graph: WeightedGraph, better: _Parts, other: _Parts, rng: Generator) -> _Parts:
        """A V-cycle that contracts no edge cut by either (Sanders and Schulz 2012), unless it does harm."""
        overlay = np.unique(better.labels * np.int64(len(self.shares)) + other.labels, return_inverse=True)[1]
        cycled = self._cycled(graph, better, overlay.astype(np.int32), 0, rng)
        return min(better, cycled, key=lambda parts: self._annealer(graph, parts).cost)

    def _cycled(self, graph: WeightedGraph, parts: _Parts, overlay: Ints, n: int, rng: Generator) -> _Parts:
        """A V-cycle down to n vertices, which groups no vertices that the overlay keeps apart."""
        n = max(n, _CYCLED_PER_PART * len(self.shares))
        hierarchy = coarsen(graph, overlay, n, rng, True, self._tuning.growth)
        labels = hierarchy.coarsest_labels(parts.labels)
        parts = _Parts(labels, np.ones(len(labels), np.bool_), parts.firsts)
        return self._uncoarsened(hierarchy, self._advanced(hierarchy.coarsest, parts, rng), rng)

    def _uncoarsened(self, hierarchy: GraphHierarchy, parts: _Parts, rng: Generator) -> _Parts:
        for graph, groups in zip(hierarchy.levels[-2::-1], hierarchy.groups[::-1], strict=True):
            projected = parts._replace(labels=parts.labels.take(groups), boundary=parts.boundary.take(groups))
            parts = self._advanced(graph, projected, rng)
        return parts

    def _advanced(self, graph: WeightedGraph, parts: _Parts, rng: Generator) -> _Parts:
        """Halve the parts as often as this level allows, and refine."""
        while (count := len(parts.firsts) - 1) < len(self.shares):
            if count > 1:
                if graph is not self.graph and graph.n < 2 * count * self._tuning.per_part:
                    break
                parts = self._refined(graph, parts)
            parts = self._halved(graph, parts, rng)
        return self._refined(graph, parts)

    def _halved(self, graph: WeightedGraph, parts: _Parts, rng: Generator) -> _Parts:
        """Bisect each part, in proportion to the shares of its final parts."""
        labels, firsts = parts.labels, parts.firsts
        count, middles = len(firsts) - 1, (firsts[:-1] + firsts[1:] + 1) // 2
        borders = np.append(np.column_stack([firsts[:-1], middles]), firsts[-1])
        sizes, shares = np.diff(borders), np.diff(np.append(0, self.shares.cumsum())[borders]).reshape(-1, 2)
        slack = min((self.caps.sum(axis=0) / self.due.sum(axis=0)).min(), 2.0)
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
            return Limits(FLOOR * self.due, self.caps)
        due = np.add.reduceat(self.due, firsts[:-1])
        slack = np.minimum(np.add.reduceat(self.caps, firsts[:-1]) - due, due)
        stage = (count - 1).bit_length() / (k - 1).bit_length()
        return Limits(_EARLY_FLOOR * due, due + slack * (_FIRST_SLACK + stage * (_LAST_SLACK - _FIRST_SLACK)))

    def _annealer(self, graph: WeightedGraph, parts: _Parts) -> Annealer:
        jumps = self.network or self.caps.shape[1] > 1
        return Annealer(graph, parts.labels, parts.boundary, self._limits(parts.firsts), jumps, self.guarded)

    def _refined(self, graph: WeightedGraph, parts: _Parts) -> _Parts:
        """FM, then annealing. The last refinement reverses that order, and makes the limits hold."""
        complete, finest = len(parts.firsts) > len(self.shares), graph is self.graph
        if self.guarded:
            absorb_strays(graph, parts.labels)
            parts.boundary[:] = True
        if not (complete and finest):
            self._search_locally(graph, parts)
        sweeps = (self._tuning.sweeps if complete else _EARLY_SWEEPS) * self.effort**_SWEEPS_POWER
        temperature = _FINE_TEMPERATURE if finest else _COARSE_TEMPERATURE
        helped = self._annealer(graph, parts).anneal(ceil(parts.heat * sweeps), parts.heat * temperature)
        if complete and finest:
            self._search_locally(graph, parts)
            self._annealer(graph, parts).settle()
        fill_empty_parts(graph, parts.labels, len(parts.firsts) - 1)
        return parts if helped else parts._replace(heat=parts.heat * _CHILL)

    def _search_locally(self, graph: WeightedGraph, parts: _Parts) -> None:
        """FM, which knows only one kind of load, and on a network costs much and finds little."""
        if self.caps.shape[1] > 1 or (self.network and graph.work > SMALL_WORK):
            return
        floors, caps = (limit[:, 0] for limit in self._limits(parts.firsts))
        objective = Objective(BALANCED_CUT, len(caps), 1, 0.0, caps, _STRICTNESS, connected=self.guarded)
        state = evaluate(graph, parts.labels, objective, parts.boundary)
        objective = replace(objective, min_mass=np.minimum(floors, state.parts[:, MASS]))
        load = np.count_nonzero(parts.boundary) / graph.n * len(self.graph.indices) / self.graph.n
        if load <= _MAX_FM_LOAD or graph.work < _FM_WORK:
            state = fm_refine(graph, parts.labels, objective, parts.boundary)
        if graph is self.graph and len(caps) == len(self.shares) and not self.network:
            drain(graph, state, objective)
