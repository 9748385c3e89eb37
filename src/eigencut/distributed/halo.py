"""Which shard owns a vertex, and moving values between owners and the shards that refer to it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from eigencut._typing import Array, Ints
from eigencut.distributed.link import Link

# Bytes that a shard sends in one swap at most, which bounds its buffers.
_SWAP_BYTES = 2**25


def distinct(values: Ints) -> Ints:
    """`np.unique` by sorting, which is several times quicker on long integer arrays."""
    ordered = np.sort(values)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])] if len(ordered) else ordered


class Directory:
    """Shard r owns the vertices whose ids lie from ``splitters[r - 1]`` to just below ``splitters[r]``.

    Attributes
    ----------
    ids
        Those that this shard owns, ascending.
    starts
        Where each shard's vertices start in the order of all ids, and lastly their number, `size`.
    """

    def __init__(self, link: Link, splitters: Ints, ids: Ints, starts: Ints | None = None) -> None:
        self.link, self.splitters, self.ids = link, splitters, ids
        self.starts = np.cumsum([0, *link.allgather(len(ids))]) if starts is None else starts
        self.size = int(self.starts[-1])

    @classmethod
    def numbered(cls, link: Link, size: int) -> Directory:
        """Vertices numbered through from 0, of which this shard owns `size`."""
        starts = np.cumsum([0, *link.allgather(size)])
        return cls(link, starts[1:-1], np.arange(starts[link.rank], starts[link.rank + 1]), starts)

    @property
    def positions(self) -> Ints:
        """The place of each own vertex in the order of all ids."""
        return np.arange(*self.starts[self.link.rank : self.link.rank + 2])

    def shares(self, whole: Array | None) -> Array:
        """This shard's rows of an array that only the first shard has."""
        cuts = self.starts[1:-1]
        return self.link.scatter([] if whole is None else np.split(whole, cuts))

    def look_up(self, values: Array, ids: Ints) -> Array:
        """The owners' `values` at any ids."""
        wanted = distinct(ids)
        return Halo(self, wanted).fetch(values)[np.searchsorted(wanted, ids)]


class Halo:
    """A standing order for the values of the `wanted` vertices, whose ids are ascending and distinct."""

    def __init__(self, directory: Directory, wanted: Ints) -> None:
        self.link, self.size = directory.link, len(wanted)
        cuts = [0, *np.searchsorted(wanted, directory.splitters).tolist(), len(wanted)]
        places = [slice(*bounds) for bounds in pairwise(cuts)]
        asked = self.link.all_to_all([wanted[place] for place in places])
        #: Where each owner's values go among the wanted, and which own rows each shard has asked for.
        self._places = {peer: place for peer, place in enumerate(places) if place.stop > place.start}
        self._offered = {
            peer: np.searchsorted(directory.ids, ids) for peer, ids in enumerate(asked) if len(ids)
        }
        self._most_rows = max(self.link.allgather(max(len(wanted), sum(map(len, asked)))))

    def fetch(self, values: Array, out: Array | None = None) -> Array:
        """The wanted rows of an array that has one row for each own vertex."""
        out = np.empty((self.size, *values.shape[1:]), values.dtype) if out is None else out
        turns = max(
            1, math.ceil(self._most_rows * values.itemsize * math.prod(values.shape[1:]) / _SWAP_BYTES)
        )
        for turn in range(turns):
            parcels = {
                peer: values.take(_part(rows, turn, turns), axis=0) for peer, rows in self._offered.items()
            }
            for peer, parcel in self._swap(parcels, list(self._places)).items():
                _part(out[self._places[peer]], turn, turns)[:] = parcel
        return out

    def deliver(self, combine: np.ufunc, values: Array, into: Array) -> None:
        """The reverse of `fetch`: combine one row for each wanted vertex into its owner's array."""
        parcels = {peer: values[place] for peer, place in self._places.items()}
        for peer, parcel in self._swap(parcels, list(self._offered)).items():
            rows = self._offered[peer]
            into[rows] = combine(into.take(rows, axis=0), parcel)

    def _swap(self, parcels: dict[int, Array], senders: Sequence[int]) -> dict[int, Array]:
        self.link.bytes_sent += sum(rows.nbytes for peer, rows in parcels.items() if peer != self.link.rank)
        return self.link.swap(parcels, senders)

    def fetch_sparse(self, matrix: sparse.csr_array) -> list[sparse.csr_array]:
        """Like `fetch`, for a sparse matrix. The rows come in blocks, to be stacked."""
        parcels = {peer: matrix[rows] for peer, rows in self._offered.items()}
        return list(self.link.swap(parcels, list(self._places)).values())

    def deliver_sparse(self, matrix: sparse.csr_array, size: int) -> sparse.csr_array:
        """Like `deliver`, for a sparse matrix: all shards' rows added up, for `size` own vertices."""
        parcels = {peer: matrix[place] for peer, place in self._places.items()}
        total = sparse.csr_array((size, matrix.shape[1]))
        for peer, parcel in self.link.swap(parcels, list(self._offered)).items():
            rows = self._offered[peer]
            total += (
                sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (size, len(rows)))
                @ parcel
            )
        return total


def _part(rows: Array, turn: int, turns: int) -> Array:
    return rows[len(rows) * turn // turns : len(rows) * (turn + 1) // turns]
