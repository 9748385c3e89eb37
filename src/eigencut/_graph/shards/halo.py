"""Which process owns a vertex, and moving values between owners and the processes that refer to it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from eigencut._runtime.communicator import Communicator
from eigencut._typing import Array, Ints

# Bytes that a process sends in one exchange at most, which bounds its buffers.
_EXCHANGE_BYTES = 2**25


def distinct(values: Ints) -> Ints:
    """`np.unique` by sorting, which is several times quicker on long integer arrays."""
    ordered = np.sort(values)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])] if len(ordered) else ordered


class RowOwnership:
    """Rank r owns the vertices whose ids lie from ``splitters[r - 1]`` to just below ``splitters[r]``.

    Without `splitters`, the ids must run from 0 without gaps.

    Attributes
    ----------
    ids
        Those that this rank owns, ascending.
    starts
        Where each rank's vertices start in the order of all ids, and lastly their number, `size`.
    """

    def __init__(self, comm: Communicator, ids: Ints, splitters: Ints | None = None) -> None:
        self.comm, self.ids, self.starts = comm, ids, np.cumsum([0, *comm.allgather(len(ids))])
        self.size = int(self.starts[-1])
        self.splitters = self.starts[1:-1] if splitters is None else splitters

    @classmethod
    def numbered(cls, comm: Communicator, count: int) -> RowOwnership:
        """Vertices numbered through from 0, of which this rank owns `count`."""
        return cls(comm, comm.offset(count) + np.arange(count))

    @classmethod
    def of_root(cls, comm: Communicator, size: int) -> RowOwnership:
        """Vertices numbered through from 0, all of which rank 0 owns."""
        return cls(comm, np.arange(0 if comm.rank else size))

    def look_up(self, values: Array, ids: Ints) -> Array:
        """The owners' `values` at any ids."""
        wanted = distinct(ids)
        return Halo(self, wanted).fetch(values)[np.searchsorted(wanted, ids)]


class Halo:
    """The plan of a ghost exchange for the `wanted` vertices, whose ids are ascending and distinct."""

    def __init__(self, ownership: RowOwnership, wanted: Ints) -> None:
        self.comm, self.ownership, self.wanted = ownership.comm, ownership, wanted
        cuts = [0, *np.searchsorted(wanted, ownership.splitters).tolist(), len(wanted)]
        places = [slice(*bounds) for bounds in pairwise(cuts)]
        asked = self.comm.all_to_all([wanted[place] for place in places])
        #: Where each owner's values go among the wanted, and which own rows each rank has asked for.
        self._places = {peer: place for peer, place in enumerate(places) if place.stop > place.start}
        self._offered = {
            peer: np.searchsorted(ownership.ids, ids) for peer, ids in enumerate(asked) if len(ids)
        }
        self._most_rows = self.comm.allreduce(max(len(wanted), sum(map(len, asked))), max)

    def fetch(self, values: Array, out: Array | None = None) -> Array:
        """The wanted rows of an array that has one row for each own vertex."""
        out = np.empty((len(self.wanted), *values.shape[1:]), values.dtype) if out is None else out
        most_bytes = self._most_rows * values.itemsize * math.prod(values.shape[1:])
        turns = max(1, math.ceil(most_bytes / _EXCHANGE_BYTES))
        for turn in range(turns):
            parcels = {
                peer: values.take(_part(rows, turn, turns), axis=0) for peer, rows in self._offered.items()
            }
            for peer, parcel in self._exchange(parcels, list(self._places)).items():
                _part(out[self._places[peer]], turn, turns)[:] = parcel
        return out

    def deliver(self, values: Array, into: Array | None = None, combine: np.ufunc = np.add) -> Array:
        """The reverse of `fetch`: combine one row for each wanted vertex into its owner's array, or zeros."""
        into = np.zeros((len(self.ownership.ids), *values.shape[1:]), values.dtype) if into is None else into
        parcels = {peer: values[place] for peer, place in self._places.items()}
        for peer, parcel in self._exchange(parcels, list(self._offered)).items():
            rows = self._offered[peer]
            into[rows] = combine(into.take(rows, axis=0), parcel)
        return into

    def _exchange(self, parcels: dict[int, Array], senders: Sequence[int]) -> dict[int, Array]:
        self.comm.halo_bytes += sum(rows.nbytes for peer, rows in parcels.items() if peer != self.comm.rank)
        return self.comm.exchange(parcels, senders)

    def fetch_sparse(self, matrix: sparse.csr_array) -> list[sparse.csr_array]:
        """Like `fetch`, for a sparse matrix. The rows come in blocks, to be stacked."""
        parcels = {peer: matrix[rows] for peer, rows in self._offered.items()}
        return list(self.comm.exchange(parcels, list(self._places)).values())

    def deliver_sparse(self, matrix: sparse.csr_array) -> sparse.csr_array:
        """Like `deliver`, for a sparse matrix: all ranks' rows added up."""
        parcels, size = {peer: matrix[place] for peer, place in self._places.items()}, len(self.ownership.ids)
        total = sparse.csr_array((size, matrix.shape[1]))
        for peer, parcel in self.comm.exchange(parcels, list(self._offered)).items():
            lengths = np.zeros(size + 1, parcel.indptr.dtype)
            lengths[self._offered[peer] + 1] = np.diff(parcel.indptr)
            total += sparse.csr_array((parcel.data, parcel.indices, np.cumsum(lengths)), total.shape)
        return total


def _part(rows: Array, turn: int, turns: int) -> Array:
    return rows[len(rows) * turn // turns : len(rows) * (turn + 1) // turns]
