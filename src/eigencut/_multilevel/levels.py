"""The graphs that refinement works on, and how they are made smaller."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._graph.checks import compact
from eigencut._runtime.jit import kernel
from eigencut._typing import Bools, Floats, Ints

Rng = np.random.Generator

#: The columns of `WeightedGraph.loads`.
EXTERNAL_CUT, MASS, SIZE = 0, 1, 2
#: Lighter edges are raised to this, so that every edge still counts for something.
LIGHTEST = 1e-300
# Bits of each weight that are dropped, so that scaling all weights changes no decision.
_NOISE_BITS = 26
#: A bound on the relative error that this gives a weight.
WEIGHT_ERROR = 2.0 ** (_NOISE_BITS - 52)
# A vertex stays alone rather than join a group that it is tied to this much less than to another.
_FEEBLE = 0.3
# No group outgrows this many average vertices of its level, nor this many of the coarsest one.
_GROWTH, _TOP_GROWTH = 4.0, 2.5
# Coarsening ends at a step that would keep more than this share of the vertices.
_STALLED = 0.85
# Large levels are shuffled within blocks of this many vertices, which keeps memory access local.
_BLOCK = 1024
# The records of about this many vertices stay in cache.
_CACHED_VERTICES = 50_000


class WeightedGraph(NamedTuple):
    """A graph in CSR form, each of whose vertices stands for a group of the original ones."""

    indptr: Ints
    indices: Ints
    weights: Floats
    #: For each vertex: weight that is cut whatever its label, its mass, and the vertices it stands for.
    loads: Floats

    @property
    def n(self) -> int:
        return len(self.loads)

    @property
    def extent(self) -> int:
        """Vertices plus stored edges: what one pass over the level costs."""
        return self.n + len(self.indices)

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
        """Whether neighbours are typically numbered so far apart that each visit misses the cache."""
        if self.n <= 4 * _CACHED_VERTICES:
            return False
        edges = np.arange(0, len(self.indices), len(self.indices) // 256 + 1, dtype=self.indptr.dtype)
        spans = self.indices[edges] - np.searchsorted(self.indptr, edges)
        return bool(np.median(abs(spans)) > _CACHED_VERTICES)

    def renumbered(self, order: Ints) -> WeightedGraph:
        """The same level with its vertices in another order. Rows are left unsorted."""
        rows, places = compact(self.matrix[order]), np.empty(self.n, np.int32)
        places[order] = np.arange(self.n, dtype=np.int32)
        return WeightedGraph(rows.indptr, places[rows.indices], rows.data, self.loads.take(order, axis=0))

    def induced(self, vertices: Ints) -> WeightedGraph:
        """The level on some of its vertices, which keep their masses."""
        inside = compact(self.matrix[vertices][:, vertices])
        return WeightedGraph(inside.indptr, inside.indices, inside.data, self.loads[vertices])


class Hierarchy(NamedTuple):
    """Ever coarser levels. `groups[i]` maps the vertices of level i to those of level i + 1."""

    levels: list[WeightedGraph]
    groups: list[Ints]

    @property
    def top(self) -> WeightedGraph:
        return self.levels[-1]

    def on_top(self, labels: Ints) -> Ints:
        """A copy of the finest level's labels for the coarsest. A mixed group takes its last vertex's."""
        for groups, level in zip(self.groups, self.levels[1:], strict=True):
            labels = _by_group(labels, groups, level.n)
        return labels.copy()


def weighted_graph(weights: sparse.csr_array, masses: Floats | None = None) -> WeightedGraph:
    """A graph as a level, scaled so that its heaviest edge weighs 1. Masses default to degrees."""
    level = WeightedGraph(weights.indptr, weights.indices, weights.data, np.zeros((weights.shape[0], 3)))
    if (weights.data != 1).any():
        scaled = weights.data / weights.data.max()
        bits = np.maximum(scaled, LIGHTEST, out=scaled).view(np.int64)
        bits += 1 << (_NOISE_BITS - 1)
        bits &= -1 << _NOISE_BITS
        level = level._replace(weights=scaled)
    level.loads[:, MASS] = level.degrees if masses is None else masses
    level.loads[:, SIZE] = 1
    return level


def drop_cut_edges(level: WeightedGraph, labels: Ints) -> WeightedGraph:
    """The level with the edges between parts turned into leaks, so that each part stands alone."""
    tails = level.tails
    inside = labels[tails] == labels[level.indices]
    indptr = np.append(0, np.cumsum(inside))[level.indptr].astype(level.indptr.dtype)
    loads = level.loads.copy()
    loads[:, EXTERNAL_CUT] += np.bincount(tails[~inside], level.weights[~inside], level.n)
    return WeightedGraph(indptr, level.indices[inside], level.weights[inside], loads)


def coarsen(
    level: WeightedGraph, labels: Ints, fewest: int, rng: Rng | None, by_mass: bool = False
) -> Hierarchy:
    """Group neighbours of one label, again and again, until about `fewest` vertices are left.

    Groups are kept even in size, and with `by_mass` in mass too. Without `rng`, vertices choose
    their groups in index order, which is quickest.
    """
    hierarchy = Hierarchy([level], [])
    size_per_mass = level.loads[:, SIZE].sum() / level.loads[:, MASS].sum() if by_mass else 0.0
    while level.n > fewest:
        n, bulk = level.n, level.loads[:, SIZE] + size_per_mass * level.loads[:, MASS]
        most = bulk.sum() * min(_GROWTH / n, _TOP_GROWTH / fewest)
        groups, favourites = np.arange(n, dtype=np.int32), np.full(n, -1, np.int32)
        joined = np.zeros(n, np.bool_)
        _gather(*level[:3], labels, _order(n, rng), bulk, most, groups, np.zeros(n), favourites, joined)
        if 3 * np.count_nonzero(joined) < 2 * n:
            _gather_strays(labels, bulk, most, groups, favourites, joined, np.full(2 * n, -1, np.int32))
        numbers = np.cumsum(groups == np.arange(n, dtype=np.int32), dtype=np.int32)
        count = int(numbers[-1])
        if count > _STALLED * n:
            break
        groups = numbers.take(groups) - 1
        level, labels = contract(level, groups, count), _by_group(labels, groups, count)
        hierarchy.levels.append(level)
        hierarchy.groups.append(groups)
    return hierarchy


def _order(n: int, rng: Rng | None) -> Ints:
    if rng is None:
        return np.arange(n, dtype=np.int32)
    if n <= 4 * _BLOCK:
        return rng.permutation(n).astype(np.int32)
    order = np.add.outer(np.arange(0, n, _BLOCK), rng.permutation(_BLOCK), dtype=np.int32)
    return order[order < n]


def _by_group(labels: Ints, groups: Ints, count: int) -> Ints:
    coarse = np.empty(count, np.int32)
    coarse[groups] = labels
    return coarse


@kernel
def _gather(
    indptr: Ints,
    indices: Ints,
    weights: Floats,
    labels: Ints,
    order: Ints,
    bulk: Floats,
    most: float,
    groups: Ints,
    ties: Floats,
    favourite: Ints,
    joined: Bools,
) -> None:
    """Let each vertex still alone join the group that it is most tied to for that group's bulk.

    A group is named by its first vertex. `favourite` gets the group most tied to, room or no room.
    """
    for vertex in order:
        if joined[vertex]:
            continue
        label, own, strongest, closest = labels[vertex], bulk[vertex], 0.0, -1
        edges = range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1]))
        for edge in edges:
            other = np.uint32(indices[edge])
            group = np.uint32(groups[other])
            tie = ties[group] + weights[edge] * (labels[other] == label)
            ties[group] = tie
            closest = int(group) if tie > strongest else closest
            strongest = tie if tie > strongest else strongest
        best, best_rating, favourite[vertex] = -1, 0.0, closest
        for edge in edges:
            group = np.uint32(groups[np.uint32(indices[edge])])
            tie, together = ties[group], own + bulk[group]
            ties[group] = 0.0
            rating = tie / together * ((tie >= _FEEBLE * strongest) & (together <= most))
            best = int(group) if rating > best_rating else best
            best_rating = rating if rating > best_rating else best_rating
        if best >= 0:
            groups[vertex], joined[vertex], joined[best] = best, True, True
            bulk[best] += own


@kernel
def _gather_strays(
    labels: Ints, bulk: Floats, most: float, groups: Ints, favourite: Ints, joined: Bools, waiting: Ints
) -> None:
    """Group the vertices left alone with one another: the leaves of a full hub, and those without edges."""
    n = len(groups)
    for vertex in range(n):
        if not joined[vertex]:
            queue = favourite[vertex] if favourite[vertex] >= 0 else n + labels[vertex] % n
            first = waiting[queue]
            if first >= 0 and labels[first] == labels[vertex] and bulk[first] + bulk[vertex] <= most:
                groups[vertex] = first
                bulk[first] += bulk[vertex]
            else:
                waiting[queue] = vertex


def contract(level: WeightedGraph, groups: Ints, count: int) -> WeightedGraph:
    """The level with each of `count` groups drawn into one vertex."""
    room = min(len(level.indices), count * count) + 2
    indptr, loads = np.zeros(count + 1, level.indptr.dtype), np.zeros((count, 3))
    indices, weights = np.empty(room, np.int32), np.empty(room)
    lists = np.full(count, -1, np.int32), np.empty(level.n, np.int32)
    _contract(*level, groups, *lists, np.full(count, -1, indptr.dtype), indptr, indices, weights, loads)
    return WeightedGraph(indptr, indices[: indptr[-1]], weights[: indptr[-1]], loads)


@kernel
def _contract(
    indptr: Ints,
    indices: Ints,
    weights: Floats,
    loads: Floats,
    groups: Ints,
    first: Ints,
    following: Ints,
    slots: Ints,
    new_indptr: Ints,
    new_indices: Ints,
    new_weights: Floats,
    new_loads: Floats,
) -> None:
    """Chain each group's vertices through `first` and `following`, then add up their edges."""
    for vertex in range(len(groups)):
        group = groups[vertex]
        following[vertex], first[group] = first[group], vertex
        for column in range(3):
            new_loads[group, column] += loads[vertex, column]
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
