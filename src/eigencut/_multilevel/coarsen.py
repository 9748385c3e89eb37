"""Coarsening by size-constrained clustering (Meyerhenke, Sanders and Schulz 2014), in one pass a level.

Unlike the eigensolver's smoothed aggregation, it keeps every cut that splits no group.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eigencut._multilevel.graph import BLOCK_WORK, WeightedGraph, contract
from eigencut._runtime.jit import kernel
from eigencut._runtime.pool import parallel_map
from eigencut._typing import Bools, Floats, Ints

# All of these are fitted, for cut against time.
# A vertex joins no group to which it has less than this share of its strongest connection.
_MIN_CONNECTION = 0.3
# No group outweighs this many average vertices of its level, nor this many of the coarsest level.
_MAX_GROWTH, _MAX_COARSEST_GROWTH = 4.0, 2.5
# Two-hop clustering follows a pass that groups less than this share of the vertices.
_MIN_GROUPED = 2 / 3
# Coarsening ends at a step that would keep more than this share of the vertices.
_MAX_KEPT = 0.85
# A graph of over four blocks of this many vertices is shuffled within blocks, to keep memory access local.
_SHUFFLE_BLOCK = 1024
# Up to this many blocks run side by side. Each is this many times as long as this share of the edges.
_MAX_BLOCKS, _SPANS_PER_BLOCK, _NEAR_EDGES = 32, 6, 0.85


class GraphHierarchy(NamedTuple):
    """Ever coarser graphs. `groups[i]` maps the vertices of level i to those of level i + 1."""

    levels: list[WeightedGraph]
    groups: list[Ints]

    @property
    def coarsest(self) -> WeightedGraph:
        return self.levels[-1]

    def coarsest_labels(self, labels: Ints) -> Ints:
        """A copy of the finest level's labels for the coarsest. A mixed group takes its last vertex's."""
        for groups, level in zip(self.groups, self.levels[1:], strict=True):
            labels = group_labels(labels, groups, level.n)
        return labels.copy()

    def finest_labels(self, labels: Ints) -> Ints:
        """The coarsest level's labels, for the finest."""
        for groups in reversed(self.groups):
            labels = labels.take(groups)
        return labels


class _Groups(NamedTuple):
    """Groups in the making. Each is numbered by its leader, the vertex that the others joined."""

    leaders: Ints
    grouped: Bools  #: whether a vertex shares its group
    favourites: Ints  #: the group that a vertex is most connected to, full or not; -1 if none
    weights: Floats
    max_weight: float


def coarsen(
    graph: WeightedGraph,
    labels: Ints,
    coarsest_n: int,
    rng: Generator | None,
    by_mass: bool = False,
    growth: float = _MAX_GROWTH,
) -> GraphHierarchy:
    """Group neighbours of one label, again and again, until about `coarsest_n` vertices are left.

    Groups are kept even in size, and with `by_mass` in mass too. Without `rng`, vertices choose
    their groups in index order, which is quickest.
    """
    hierarchy = GraphHierarchy([graph], [])
    size_per_mass = graph.sizes.sum() / graph.masses.sum() if by_mass else 0.0
    while (n := graph.n) > coarsest_n:
        vertices, weights = np.arange(n, dtype=np.int32), graph.sizes + size_per_mass * graph.masses
        max_weight = weights.sum() * min(growth / n, _MAX_COARSEST_GROWTH / coarsest_n)
        groups = _Groups(vertices.copy(), np.zeros(n, bool), np.full(n, -1, np.int32), weights, max_weight)
        order = vertices if rng is None else shuffled(n, rng)
        in_blocks(graph, order, partial(_join_neighbours, graph, labels, groups, np.zeros(n)))
        if np.count_nonzero(groups.grouped) < _MIN_GROUPED * n:
            _join_two_hop(labels, groups, np.full(2 * n, -1, np.int32))
        numbers = (groups.leaders == vertices).cumsum(dtype=np.int32)
        count = int(numbers[-1])
        if count > _MAX_KEPT * n:
            break
        group_of = numbers.take(groups.leaders) - 1
        graph, labels = contract(graph, group_of, count), group_labels(labels, group_of, count)
        hierarchy.levels.append(graph)
        hierarchy.groups.append(group_of)
    return hierarchy


def shuffled(n: int, rng: Generator) -> Ints:
    if n <= 4 * _SHUFFLE_BLOCK:
        return rng.permutation(n).astype(np.int32)
    order = np.add.outer(np.arange(0, n, _SHUFFLE_BLOCK), rng.permutation(_SHUFFLE_BLOCK), dtype=np.int32)
    return order[order < n]


def group_labels(labels: Ints, groups: Ints, count: int) -> Ints:
    coarse = np.empty(count, np.int32)
    coarse[groups] = labels
    return coarse


def in_blocks(graph: WeightedGraph, order: Ints, visit: Callable[[Ints], None]) -> None:
    """Visit the insides of blocks of consecutive vertices side by side, and then what lies between them.

    `order` is that of the indices, or a `shuffled` one. The blocks depend on the graph alone.
    """
    n, blocks = graph.n, min(graph.work // BLOCK_WORK, _MAX_BLOCKS)
    if blocks > 1:
        blocks = min(blocks, n // (1 + _SPANS_PER_BLOCK * graph.span(_NEAR_EDGES)))
    if blocks > 1 and n > 4 * _SHUFFLE_BLOCK:
        blocks = 1 << blocks.bit_length() >> 1
        size = -(-n // (blocks * _SHUFFLE_BLOCK)) * _SHUFFLE_BLOCK

        def left_by_block(low: int) -> Ints:
            block = order[low : low + size]
            _mark_seams(graph.indptr, graph.indices, low, seams := np.empty(len(block), np.bool_))
            seams = seams[block - low]
            visit(block[~seams])
            return block[seams]

        order = np.concatenate(parallel_map(left_by_block, range(0, n, size)))
    visit(order)


@kernel
def _mark_seams(indptr: Ints, indices: Ints, low: int, seams: Bools) -> None:
    """Mark which vertices of the block that starts at `low` have a neighbour outside it."""
    high = low + len(seams)
    for vertex in range(low, high):
        outside = False
        for edge in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
            outside |= (indices[edge] < low) | (indices[edge] >= high)
        seams[vertex - low] = outside


@kernel
def _join_neighbours(graph: WeightedGraph, labels: Ints, groups: _Groups, sums: Floats, order: Ints) -> None:
    """Let each vertex v that is still alone join the group G of greatest w(v, G) / weight(G + v).

    `sums` holds w(v, G) for the vertex at hand, and is all zero before and after.
    """
    indptr, indices, weights, _ = graph
    leaders, grouped, favourites, group_weights, max_weight = groups
    for vertex in order:
        if grouped[vertex]:
            continue
        label, own, strongest, favourite = labels[vertex], group_weights[vertex], 0.0, -1
        edges = range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1]))
        for edge in edges:
            other = np.uint32(indices[edge])
            group = np.uint32(leaders[other])
            connection = sums[group] + weights[edge] * (labels[other] == label)
            sums[group] = connection
            favourite = int(group) if connection > strongest else favourite
            strongest = connection if connection > strongest else strongest
        best, best_rating, favourites[vertex] = -1, 0.0, favourite
        for edge in edges:
            group = np.uint32(leaders[np.uint32(indices[edge])])
            connection, together = sums[group], own + group_weights[group]
            sums[group] = 0.0
            allowed = (connection >= _MIN_CONNECTION * strongest) & (together <= max_weight)
            rating = connection / together * allowed
            best = int(group) if rating > best_rating else best
            best_rating = rating if rating > best_rating else best_rating
        if best >= 0:
            leaders[vertex], grouped[vertex], grouped[best] = best, True, True
            group_weights[best] += own


@kernel
def _join_two_hop(labels: Ints, groups: _Groups, waiting: Ints) -> None:
    """Group lone vertices that share a favourite (the leaves of a full hub) or have none (isolates).

    This is two-hop clustering (LaSalle et al. 2015). `waiting` holds the open group for each favourite.
    """
    leaders, grouped, favourites, weights, max_weight = groups
    n = len(leaders)
    for vertex in range(n):
        if not grouped[vertex]:
            key = favourites[vertex] if favourites[vertex] >= 0 else n + labels[vertex] % n
            mate = waiting[key]
            if mate >= 0 and labels[mate] == labels[vertex] and weights[mate] + weights[vertex] <= max_weight:
                leaders[vertex] = mate
                weights[mate] += weights[vertex]
            else:
                waiting[key] = vertex
