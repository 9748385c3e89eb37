"""Refinement of balanced parts by simulated annealing (Kirkpatrick, Gelatt and Vecchi 1983).

The energy is the cut plus an augmented Lagrangian for the limits on each kind of load:

    cut + stiffness sum over parts and kinds of scale (max(load - cap + shift, 0) + max(floor - load, 0))^2.

A part may be overfilled in passing, so a hub can enter a full part, which then sheds what it holds most
loosely. The shift of a part grows for as long as it is overloaded.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from eigencut._multilevel.graph import WeightedGraph
from eigencut._multilevel.pieces import MAX_DETOUR, has_detour
from eigencut._runtime.jit import kernel, subroutine
from eigencut._runtime.pool import parallel_map
from eigencut._typing import Bools, Floats, Ints

# These are all fitted, for cut against time. Temperature and stiffness are in mean weights of a cut edge.
# Annealing lowers the temperature by this share, before its last sweeps at zero.
_COOLING = 0.6
_SOFT, _STIFF = 0.3, 0.5
_SETTLING_TEMPERATURE = 0.15
# In each sweep, a part's shift grows by this share of its excess.
_SHIFT_RATE = 0.1
# Where over this share of the vertices are on the boundary, all are swept: any may be the cheapest to shed.
_WIDE_BOUNDARY = 0.3
# Ranges of parts are annealed side by side from this many visits on, if at most this share of the
# boundary lies between ranges.
_PARALLEL_VISITS, _MAX_SEAM = 100_000, 0.5
# A vertex that leaves for a part it does not touch looks at this many.
_DISTANT_PARTS = 4
# `settle` has this many rounds. The stiffness rises by a factor that starts here, and itself grows.
_SETTLING_ROUNDS, _STIFFENING, _ACCELERATION = 60, 1.2, 1.02

# The gain of a vertex that holds its part together, until a neighbour moves.
_PINNED = -1e300
# The last axis of `_State.parts`.
_LOAD, _CAP, _FLOOR, _SHIFT = range(4)
# -log(u) at evenly spaced u, in a fixed random order: the loss that Metropolis's rule allows at T = 1.
_NOISE_MASK = 4095
_NOISE = np.random.default_rng(0).permutation(-np.log((np.arange(_NOISE_MASK + 1) + 0.5) / (_NOISE_MASK + 1)))


# Unsigned indices spare Numba's check for negative ones.
_Index = int | np.uint32


class Limits(NamedTuple):
    """The least and the greatest load, with a row for each part and a column for each kind."""

    floors: Floats
    caps: Floats


class _State(NamedTuple):
    labels: Ints
    loads: Floats  #: a row for each vertex
    scales: Floats  #: for each kind, 1 / (the load of a typical vertex)^2
    parts: Floats
    gains: Floats  #: at least the cut that a vertex's best move would save; -inf if it is in no queue
    marks: Ints  #: for the search for detours; empty unless parts are to stay connected


class _Span(NamedTuple):
    """Moves stay among the parts first to end - 1."""

    first: int
    end: int
    jumps: bool


class Annealer:
    """Improves labels in place, and keeps `boundary` a superset of the vertices that have a cut edge.

    With `jumps`, an overloaded part may shed vertices to parts that they do not touch. With `connected`,
    no move breaks a part.
    """

    def __init__(
        self,
        graph: WeightedGraph,
        labels: Ints,
        boundary: Bools,
        limits: Limits,
        jumps: bool,
        connected: bool = False,
    ) -> None:
        self.graph, self.boundary, self.jumps, loads = graph, boundary, jumps and not connected, graph.loads
        parts, moments = np.zeros((*limits.caps.shape, 4)), np.zeros((2, loads.shape[1]))
        parts[..., _CAP], parts[..., _FLOOR] = limits.caps, limits.floors
        _add_up_loads(labels, loads, parts, moments)
        marks = np.zeros(graph.n * connected, np.int8)
        self.state = _State(labels, loads, (moments[0] / moments[1]) ** 2, parts, np.empty(graph.n), marks)
        self._survey(int(np.count_nonzero(boundary)) > _WIDE_BOUNDARY * graph.n)

    def _survey(self, everywhere: bool) -> None:
        """Measure the cut, and queue the boundary or all vertices."""
        self.queue: Ints = np.flatnonzero(self.boundary | everywhere).astype(np.int32)
        self.state.gains.fill(-np.inf)
        self.spans = np.empty((len(self.queue), 2), np.int32)
        self.cut, edges = _survey(self.graph, self.state, self.queue, self.boundary, self.spans)
        self.unit = self.cut / edges if edges else 1.0

    @property
    def balanced(self) -> bool:
        """Whether every load is between its floor and its cap."""
        loads, caps, floors, _ = self.state.parts.T
        return bool(((floors <= loads) & (loads <= caps)).all())

    @property
    def cost(self) -> float:
        """The cut when last surveyed, and x (x + 1) / 2 more edges for a part with x vertices too many."""
        parts = self.state.parts
        excess = np.maximum(parts[..., _LOAD] - parts[..., _CAP], 0) * np.sqrt(self.state.scales)
        return self.cut + self.unit * float((excess * (excess + 1)).sum()) / 2

    def anneal(self, sweeps: int, temperature: float) -> bool:
        """Cool from a temperature to zero, while the limits stiffen. If that harms, go back and return False.

        Moves within different ranges of parts do not affect one another, so ranges run side by side.
        The seams between them follow.
        """
        progress = np.minimum(np.arange(sweeps + 2) / sweeps, 1.0)
        temperatures = temperature * (1 - _COOLING * progress) * (progress < 1)
        schedule = self.unit * np.column_stack([temperatures, _SOFT * (_STIFF / _SOFT) ** progress])
        start, cost, labels, parts = self.queue, self.cost, self.state.labels.copy(), self.state.parts.copy()
        k = len(parts)
        count = 1 << (math.isqrt(k) // 2).bit_length() >> 1
        if count > 1 and sweeps * len(self.queue) >= _PARALLEL_VISITS:
            lowest, highest = (np.arange(k, dtype=np.int32) * count // k).take(self.spans.T)
            if np.count_nonzero(lowest < highest) <= _MAX_SEAM * len(self.queue):
                ranges = self.state.labels.take(self.queue) * count // k
                firsts = -(-np.arange(count + 1) * k // count)
                queues = parallel_map(
                    lambda at: self._sweep(self.queue[ranges == at], schedule, firsts[at], firsts[at + 1]),
                    range(count),
                )
                self.queue = self.queue[lowest < highest]
                for queue in queues:
                    self.state.gains[queue] = -np.inf
                self.state.gains[self.queue] = np.inf
        self._sweep(self.queue, schedule, 0, k)
        self._survey(everywhere=False)
        if harmed := self.cost > cost:
            self.boundary[start] = True
            self.state.labels[:], self.state.parts[:] = labels, parts
        return not harmed

    def settle(self) -> None:
        """Stiffen the limits until they hold, or no move helps."""
        stiffness, factor = _STIFF, _STIFFENING
        for step in range(_SETTLING_ROUNDS):
            if self.balanced:
                break
            if step % (_SETTLING_ROUNDS // 3) == 0:
                self._survey(everywhere=step > 0)
                self.jumps |= step > 0 and not len(self.state.marks)
            stiffness, factor = stiffness * factor, factor * _ACCELERATION
            schedule = self.unit * np.array([[_SETTLING_TEMPERATURE, stiffness], [0.0, stiffness * factor]])
            self.queue = self._sweep(self.queue, schedule, 0, len(self.state.parts))

    def _sweep(self, vertices: Ints, schedule: Floats, first: int, end: int) -> Ints:
        queue = np.empty(self.graph.n, np.int32)
        queue[: len(vertices)] = vertices
        span = _Span(int(first), int(end), self.jumps)
        count = _sweeps(self.graph, self.state, queue, len(vertices), schedule, _NOISE, span)
        self.boundary[queue[:count]] = True
        return queue[:count]


@kernel
def _add_up_loads(labels: Ints, loads: Floats, parts: Floats, moments: Floats) -> None:
    for kind in range(loads.shape[1]):
        total = squares = 0.0
        for vertex in range(len(labels)):
            load = loads[vertex, kind]
            parts[np.uint32(labels[vertex]), kind, _LOAD] += load
            total, squares = total + load, squares + load * load
        moments[0, kind], moments[1, kind] = total, squares


@kernel
def _survey(
    graph: WeightedGraph, state: _State, queue: Ints, boundary: Bools, spans: Ints
) -> tuple[float, int]:
    """The weight and number of cut edges. `spans` gets the lowest and highest part at each queued vertex."""
    indptr, indices, weights, _ = graph
    labels, cut, edges = state.labels, 0.0, 0
    for at, vertex in enumerate(queue):
        leaving = inside = 0.0
        own = lowest = highest = labels[vertex]
        for edge in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
            part = labels[np.uint32(indices[edge])]
            leaving, inside = leaving + weights[edge] * (part != own), inside + weights[edge] * (part == own)
            edges, lowest, highest = edges + (1 if part != own else 0), min(lowest, part), max(highest, part)
        cut, boundary[vertex], state.gains[vertex] = cut + leaving, leaving > 0, leaving - inside
        spans[at, 0], spans[at, 1] = lowest, highest
    return cut / 2, edges // 2


@subroutine
def _violation(parts: Floats, part: _Index, kind: int, load: float) -> float:
    over = load - parts[part, kind, _CAP] + parts[part, kind, _SHIFT]
    return max(over, parts[part, kind, _FLOOR] - load, 0.0)


@subroutine
def _added_penalty(parts: Floats, part: _Index, kind: int, added: float) -> float:
    load = parts[part, kind, _LOAD]
    before, after = _violation(parts, part, kind, load), _violation(parts, part, kind, load + added)
    return after * after - before * before


@subroutine
def _set_pressures(state: _State, span: _Span, stiffness: float, pressures: Floats) -> tuple[float, int]:
    """What each part would gain by shedding a unit of load. Returns the most that one would by taking it."""
    pull, neediest = 0.0, -1
    for part in range(span.first, span.end):
        pressures[part] = 0.0
        for kind in range(len(state.scales)):
            load = state.parts[part, kind, _LOAD]
            slope = 2 * stiffness * state.scales[kind] * _violation(state.parts, part, kind, load)
            if load >= state.parts[part, kind, _FLOOR]:
                pressures[part] = max(pressures[part], slope)
            elif slope > pull:
                pull, neediest = slope, part
    return pull, neediest


@subroutine
def _raise_shifts(parts: Floats, span: _Span, kept: float) -> None:
    for part in range(span.first, span.end):
        for kind in range(parts.shape[1]):
            excess = parts[part, kind, _LOAD] - parts[part, kind, _CAP]
            parts[part, kind, _SHIFT] = max(0.0, kept * parts[part, kind, _SHIFT] + _SHIFT_RATE * excess)


@kernel
def _sweeps(
    graph: WeightedGraph,
    state: _State,
    queue: Ints,
    queued: int,
    schedule: Floats,
    noise: Floats,
    span: _Span,
) -> int:
    """For each temperature and stiffness, offer each queued vertex its best move within a span of parts.

    The neighbours of what moves join the queue, whose new length is returned. Other threads may
    meanwhile move vertices among other parts.
    """
    indptr, indices, weights, _ = graph
    labels, loads, scales, parts, gains, marks = state
    (first, end, jumps), k, kinds = span, len(parts), len(scales)
    links, adjacent, pressures = np.zeros(k), np.empty(k + 2, np.uint32), np.zeros(k)
    hopefuls, found = np.empty(len(queue) + 1, np.int32), np.empty(MAX_DETOUR, np.int32)
    draw, distant = queued, first
    for sweep in range(len(schedule)):
        temperature, stiffness = schedule[sweep, 0], schedule[sweep, 1]
        draw = (draw * 1103515245 + 12345) & 0x7FFFFFFF  # a linear congruential generator
        pull, neediest = _set_pressures(state, span, stiffness, pressures)
        offset, count, distant = draw >> 8, 0, neediest if neediest >= 0 else distant
        # Most vertices fail on the bound of their gain. Sifting them out follows no branch.
        for at in range(queued):
            vertex: _Index = np.uint32(queue[at])
            mass = loads[vertex, 0] if kinds == 1 else loads[vertex].sum()
            hope = gains[vertex] + mass * (pressures[np.uint32(labels[vertex])] + pull)
            hopefuls[np.uint32(count)] = at
            count += 1 if hope + temperature * noise[np.uint32((offset + at) & _NOISE_MASK)] >= 0 else 0
        for hopeful in range(count):
            luck, vertex = offset + int(hopefuls[hopeful]), np.uint32(queue[np.uint32(hopefuls[hopeful])])
            own, relief, lure, needed, crowded = np.uint32(labels[vertex]), 0.0, 0.0, False, False
            for kind in range(kinds):
                load, moved = parts[own, kind, _LOAD], loads[vertex, kind]
                relief -= stiffness * scales[kind] * _added_penalty(parts, own, kind, -moved)
                lure += pull * moved
                needed |= load - moved < parts[own, kind, _FLOOR] <= load
                crowded |= load > parts[own, kind, _CAP]
            allowance = relief + temperature * noise[np.uint32(luck & _NOISE_MASK)]
            if gains[vertex] + allowance + lure < 0 or (needed and not crowded):
                continue
            edges, touched = range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])), 0
            for edge in edges:
                part = adjacent[np.uint32(touched)] = np.uint32(labels[np.uint32(indices[edge])])
                touched += 1 if links[part] == 0 else 0
                links[part] += weights[edge]
            inside, links[own] = links[own], 0.0
            best, target, link, strongest, second = inside - allowance, own, 0.0, 0.0, 0.0
            # The parts that it touches come first, and then, if none will do, some distant ones.
            for place in range(touched + (_DISTANT_PARTS if jumps and relief + lure > inside else 0)):
                if place < touched:
                    part = adjacent[place]
                    weight, links[part] = links[part], 0.0
                    if not first <= part < end:
                        continue
                    strongest, second = max(strongest, weight), max(second, min(strongest, weight))
                    if weight + lure < best or weight == 0:
                        continue
                elif target != own:
                    break
                else:
                    distant = distant if place == touched else distant + 1 if distant + 1 < end else first
                    part, weight, best = np.uint32(distant), 0.0, inside - relief
                value = weight
                for kind in range(kinds):
                    value -= stiffness * scales[kind] * _added_penalty(parts, part, kind, loads[vertex, kind])
                if value > best or (value == best and weight > 0 and (luck + int(part)) & 1):
                    best, target, link = value, part, weight
            if target == own or (len(marks) > 0 and not has_detour(graph, labels, marks, found, int(vertex))):
                gains[vertex] = strongest - inside if target == own else _PINNED
                continue
            labels[vertex] = target
            gains[vertex] = max(second if link == strongest else strongest, inside) - link
            for kind in range(kinds):
                parts[own, kind, _LOAD] -= loads[vertex, kind]
                parts[target, kind, _LOAD] += loads[vertex, kind]
            for edge in edges:
                other = np.uint32(indices[edge])
                part = np.uint32(labels[other])
                if first <= part < end:
                    if gains[other] == -np.inf:
                        queue[queued], queued = other, queued + 1
                    if gains[other] <= _PINNED:
                        gains[other] = np.inf
                    gains[other] += weights[edge] * (1.0 + (part == own) - 2.0 * (part == target))
        # A Lagrange multiplier is stiffness times shift, and outlasts a change of stiffness.
        _raise_shifts(parts, span, stiffness / schedule[min(sweep + 1, len(schedule) - 1), 1])
    return queued
