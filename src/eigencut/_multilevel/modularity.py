"""Communities of high modularity, by the Leiden method (Traag, Waltman and van Eck 2019).

It minimises the MODULARITY objective with the number of parts left open, and coarsens by its own moves.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eigencut._multilevel.coarsen import GraphHierarchy, group_labels, in_blocks, shuffled
from eigencut._multilevel.graph import MASS, WeightedGraph, contract
from eigencut._multilevel.objective import NEGLIGIBLE
from eigencut._runtime.jit import kernel
from eigencut._typing import Array, Floats, Ints

# Fitted: a second V-cycle mends most of what the first one merged wrongly, and a third adds little.
_CYCLES = 2
# Fitted: the resolution comes down through these multiples, a step for each local moving or V-cycle.
# At its final value from the start, one label can flood two large, sparse groups.
_RESOLUTION_FACTORS = 10.0, 4.0, 1.0
# Fitted: local moving ends when the queue is empty, or after this many visits a vertex on average.
_MAX_VISITS = 8
# Fitted: a cell of a mesh has more than this share of its volume towards some neighbour. A group has less.
_OPEN_LINK = 0.06
_ONE_REGION = np.zeros(0, np.int32)


class Moves(NamedTuple):
    """The rules of local moving. A vertex v gains w(v, P) - price mass(v) mass(P) by being in the part P."""

    regions: Ints  #: no part spans two of them; not read if there is only one price
    prices: Floats  #: resolution / total mass, for each region
    least_link: float = 0.0  #: a vertex joins no part where it gains less than this share of its mass
    lone_only: bool = False  #: one pass from singletons, in which a vertex that another has joined stays
    least_mass: float = -np.inf  #: if given, no part is left with less, and no new one is begun


class Parts(NamedTuple):
    """Each part's mass, and its edge weight to the vertex at hand, which is 0 between visits."""

    masses: Floats
    links: Floats
    used: int  #: the parts from this one on are empty, and a vertex may leave for one

    @classmethod
    def of(cls, masses: Array, spare: int = 0) -> Parts:
        return cls(np.append(masses, np.zeros(spare)), np.zeros(len(masses) + spare), len(masses))


def communities(graph: WeightedGraph, resolution: float, rng: Generator) -> Ints:
    """Labels from 0 for a graph whose masses are volumes."""
    price = np.array([resolution / graph.masses.sum()])
    labels = _singletons(graph)
    factors = list(_RESOLUTION_FACTORS)
    while labels.max() + 1 == graph.n and factors:  # in a dense graph no vertices join at a high resolution
        labels = _moved(graph, labels, Moves(_ONE_REGION, factors.pop(0) * price), rng)
    for factor in [*factors, 1.0, 1.0][:_CYCLES]:
        labels = _v_cycle(graph, labels, Moves(_ONE_REGION, factor * price), rng)
    return labels


def refined_greedily(
    graph: WeightedGraph, labels: Ints, resolution: float, least_mass: float, cycle: bool, rng: Generator
) -> Ints:
    """Move vertices among the given parts, which each keep `least_mass`; with `cycle`, cells of them too."""
    total = graph.masses.sum()
    moves = Moves(_ONE_REGION, np.array([resolution / total]), least_mass=max(least_mass, NEGLIGIBLE * total))
    return (_v_cycle if cycle else _moved)(graph, labels, moves, rng)


def subcommunities(graph: WeightedGraph, labels: Ints, rng: Generator) -> Ints:
    """Small cells inside each part: where local moving ends, under the modularity of that part alone."""
    return _moved(graph, _singletons(graph), Moves(labels, 1 / np.bincount(labels, graph.masses)), rng)


def open_cells(graph: WeightedGraph, resolution: float, rng: Generator) -> Ints:
    """Small cells where local moving ends. A vertex that has nearly all its weight inside it stays alone."""
    moves = Moves(_ONE_REGION, np.array([resolution / graph.masses.sum()]), _OPEN_LINK)
    labels, parts = _singletons(graph), Parts.of(graph.masses)
    in_blocks(graph, shuffled(graph.n, rng), partial(move_locally, graph, labels, parts, moves))
    return _from_zero(labels)


def _from_zero(labels: Ints) -> Ints:
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1).take(labels)


def _singletons(graph: WeightedGraph) -> Ints:
    return np.arange(graph.n, dtype=np.int32)


def _v_cycle(graph: WeightedGraph, labels: Ints, free: Moves, rng: Generator) -> Ints:
    """Contract connected cells inside the communities, move those, and repeat; then move on each level."""
    hierarchy = GraphHierarchy([graph], [])
    while True:
        inside = Moves(labels, free.prices.repeat(labels.max() + 1), lone_only=True)
        cells = _moved(graph, _singletons(graph), inside, rng)
        if (count := int(cells.max()) + 1) == graph.n:
            break
        graph, labels = contract(graph, cells, count), group_labels(labels, cells, count)
        labels = _moved(graph, labels, free, rng)
        hierarchy.levels.append(graph)
        hierarchy.groups.append(cells)
    for graph, cells in zip(hierarchy.levels[-2::-1], hierarchy.groups[::-1], strict=True):
        labels = _moved(graph, labels.take(cells), free, rng)
    return labels


def _moved(graph: WeightedGraph, labels: Ints, moves: Moves, rng: Generator) -> Ints:
    """The labels after local moving, numbered from 0. The labels given are overwritten."""
    masses = np.bincount(labels, graph.masses)
    move_locally(
        graph,
        labels,
        Parts.of(masses, min(len(masses), graph.n - len(masses))),
        moves,
        shuffled(graph.n, rng),
    )
    return _from_zero(labels)


@kernel
def move_locally(graph: WeightedGraph, labels: Ints, parts: Parts, moves: Moves, queue: Ints) -> None:
    """Move each vertex of a circular queue to the part where it gains most, and keep up the parts' masses.

    A move puts the neighbours that it leaves behind back in the queue, if they were ever in it.
    """
    indptr, indices, weights, vertex_weights = graph
    regions, prices, least_link, lone_only, least_mass = moves
    n, idle, undivided = len(queue), np.zeros(len(labels), np.bool_), len(prices) == 1
    (masses, links, used), adjacent = parts, np.empty(len(parts.masses) + 1, np.uint32)
    head, queued = 0, n
    for _ in range(_MAX_VISITS * n):
        if queued == 0:
            break
        vertex = queue[head]
        head, queued = head + 1 if head + 1 < n else 0, queued - 1
        if idle[vertex]:
            continue
        idle[vertex], own, region, count = True, labels[vertex], 0 if undivided else regions[vertex], 0
        edges = range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1]))
        for edge in edges:
            other = np.uint32(indices[edge])
            if undivided or regions[other] == region:
                part = adjacent[count] = np.uint32(labels[other])
                count += 1 if links[part] == 0 else 0
                links[part] += weights[edge]
        mass = vertex_weights[vertex, MASS]
        price, target = prices[region] * mass, own
        best = max(links[own] - price * (masses[own] - mass), least_link * mass if least_link else -np.inf)
        best += NEGLIGIBLE * mass
        for at in range(count):
            part = adjacent[at]
            gain, links[part] = links[part] - price * masses[part], 0.0
            if gain > best:
                best, target = gain, np.int32(part)
        if best < 0 and least_mass < 0 and used < len(masses):
            target, used = np.int32(used), used + 1
        if target == own or masses[own] - mass < least_mass:
            continue
        labels[vertex] = target
        masses[own] -= mass
        masses[target] += mass
        if lone_only:
            idle[target] = True
            continue
        for edge in edges:
            other = np.uint32(indices[edge])
            if idle[other] and labels[other] != target:
                idle[other], queue[(head + queued) % n] = False, other
                queued += 1
