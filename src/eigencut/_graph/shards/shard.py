"""The `Graph` that each process sees of a sharded one, and connected components across shards."""

from __future__ import annotations

from typing import Any

import numpy as np

from eigencut._graph.graph import Graph
from eigencut._graph.shards.halo import Halo, RowOwnership, distinct
from eigencut._graph.shards.rows import ShardRows
from eigencut._runtime.jit import kernel
from eigencut._typing import Bools, Ints


class Shard(Graph):
    """A graph whose counts are those of all processes, and whose arrays hold this process's rows.

    It serves the calls that are written in terms of `LocalRows`, and has no breadth-first `traversal`.
    """

    def __init__(self, rows: ShardRows, components: Ints) -> None:
        ids: Any = rows.ownership.ids.data  # yields plain integers, for messages
        self._rows, self._components, self.weights, self.names = rows, components, rows.weights, ids
        self.component_sizes = rows.totals(components)

    @property
    def rows(self) -> ShardRows:
        return self._rows

    @property
    def n_vertices(self) -> int:
        return self._rows.total_rows

    @property
    def n_edges(self) -> int:
        return self._rows.total_entries // 2

    @property
    def components(self) -> Ints:
        return self._components

    @property
    def n_components(self) -> int:
        return len(self.component_sizes)

    def on_components(self, chosen: Bools) -> Shard:
        if chosen.all():
            return self
        rows, kept = self._rows, chosen[self.components]
        ownership = RowOwnership(rows.comm, rows.ownership.ids[kept], rows.ownership.splitters)
        part = ShardRows(ownership, rows.halo.wanted[rows.halo.fetch(kept)], rows.restricted(kept))
        return Shard(part, (np.cumsum(chosen) - 1)[self.components[kept]])


def find_components(rows: ShardRows) -> Ints:
    """The component of each own vertex. They are numbered by their lowest vertex."""
    lowest = _lowest_vertices(rows)
    is_lowest = lowest == rows.ownership.ids
    numbers = rows.comm.offset(int(is_lowest.sum())) + np.cumsum(is_lowest) - 1
    return rows.ownership.look_up(numbers, lowest)


def _lowest_vertices(rows: ShardRows) -> Ints:
    """The lowest id in each own vertex's component, by hooking and pointer jumping (Shiloach and Vishkin).

    Vertices point at the roots of their trees. Each round hooks a root under the lowest root that
    a shard sees joined to it, and flattens the trees, so the rounds are logarithmically few
    however the components wind through the shards.
    """
    ownership, comm = rows.ownership, rows.comm
    pieces = np.arange(rows.weights.shape[1], dtype=np.int32)
    _join(rows.weights.indptr, rows.weights.indices, pieces)
    roots = ownership.ids.copy()
    while True:
        seen = rows.with_ghosts(roots)
        least = seen.copy()
        np.minimum.at(least, pieces, seen)
        least = least[pieces]
        lower = least < seen
        if not comm.allreduce(np.count_nonzero(lower)):
            return roots
        hooked = distinct(seen[lower])
        hooks = hooked.copy()
        np.minimum.at(hooks, np.searchsorted(hooked, seen[lower]), least[lower])
        Halo(ownership, hooked).deliver(hooks, roots, np.minimum)
        while comm.allreduce(np.count_nonzero((above := ownership.look_up(roots, roots)) != roots)):
            roots = above


@kernel
def _join(indptr: Ints, indices: Ints, parents: Ints) -> None:
    """Union-find: point each column at the first one that these rows connect it with."""
    for row in range(len(indptr) - 1):
        for edge in range(indptr[row], indptr[row + 1]):
            first, second = parents[row], parents[indices[edge]]
            while first != second:
                if first < second:
                    first, second = second, first
                above = parents[first]
                parents[first] = second if second < above else above
                first = second if above == first else above
    for column in range(len(parents)):
        parents[column] = parents[parents[column]]
