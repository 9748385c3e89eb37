"""Connected components across shards."""

from __future__ import annotations

import numpy as np

from eigencut._runtime.jit import kernel
from eigencut._typing import Array, Bools, Ints
from eigencut.distributed.halo import Directory, Halo, distinct
from eigencut.distributed.rows import Rows


class Components:
    """The components, numbered by their lowest vertex. Each is owned by that vertex's shard."""

    def __init__(self, rows: Rows) -> None:
        directory, lowest = rows.directory, _lowest_vertices(rows)
        #: Which own vertices are the lowest of their component.
        self.roots: Bools = lowest == directory.ids
        self.directory = Directory.numbered(rows.link, int(self.roots.sum()))
        numbers = np.zeros(rows.size, np.int64)
        numbers[self.roots] = self.directory.ids
        #: The component of each own vertex.
        self.labels = directory.look_up(numbers, lowest)
        present = distinct(self.labels)
        self._halo, self._places = Halo(self.directory, present), np.searchsorted(present, self.labels)
        #: The number of vertices in each own component.
        self.sizes = self.totals(np.ones(rows.size)).astype(np.int64)

    def count(self) -> int:
        """The number of components on all shards."""
        return self.directory.size

    def totals(self, values: Array) -> Array:
        """The sum of the vertices' values in each own component."""
        totals = np.zeros(len(self.directory.ids))
        self._halo.deliver(np.add, np.bincount(self._places, values, self._halo.size), totals)
        return totals

    def looked_up(self, table: Array) -> Array:
        """For each own vertex, its entry in a table of all components."""
        return table[self.labels]

    def ranks(self, chosen: Bools) -> Ints:
        """Number the chosen components: each own vertex's number, or -1."""
        counted = Directory.numbered(self.directory.link, int(chosen.sum()))
        numbers = np.full(len(chosen), -1)
        numbers[chosen] = counted.ids
        return self._halo.fetch(numbers)[self._places]


def _lowest_vertices(rows: Rows) -> Ints:
    """The lowest id in each own vertex's component.

    Vertices point at the roots of their trees. Each round hooks a root under the lowest root that
    a shard sees joined to it, and flattens the trees, so the rounds are logarithmically few
    however the components wind through the shards.
    """
    directory, link = rows.directory, rows.link
    pieces = np.arange(rows.weights.shape[1], dtype=np.int32)
    _join(rows.weights.indptr, rows.weights.indices, pieces)
    roots = directory.ids.copy()
    while True:
        seen = rows.extended(roots)
        least = seen.copy()
        np.minimum.at(least, pieces, seen)
        least = least[pieces]
        lower = least < seen
        if not link.total(np.count_nonzero(lower)):
            return roots
        hooked = distinct(seen[lower])
        hooks = hooked.copy()
        np.minimum.at(hooks, np.searchsorted(hooked, seen[lower]), least[lower])
        Halo(directory, hooked).deliver(np.minimum, hooks, roots)
        while link.total(np.count_nonzero((above := directory.look_up(roots, roots)) != roots)):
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
