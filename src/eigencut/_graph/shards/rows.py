"""One process's rows of a matrix that is spread over several."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from eigencut._graph.checks import compact
from eigencut._graph.local_rows import LocalRows, renumber
from eigencut._graph.shards.halo import Halo, RowOwnership, distinct
from eigencut._typing import Array, Floats, Ints

#: The most vertices plus entries, two for each edge, that are handed to one process as a whole graph.
ONE_PROCESS_ENTRIES = 2**22


class ShardRows(LocalRows):
    """See `LocalRows`. `ghosts` are the ids of the columns after the own ones, ascending."""

    is_shard = True

    def __init__(self, ownership: RowOwnership, ghosts: Ints, weights: sparse.csr_array) -> None:
        super().__init__(compact(weights))
        # SciPy would otherwise do this in passing, behind the back of whatever shares the indices.
        self.weights.sort_indices()
        self.ownership, self.comm, self.halo = ownership, ownership.comm, Halo(ownership, ghosts)
        self.first, self.total_rows = int(ownership.starts[self.comm.rank]), ownership.size
        self.total_entries, self.budget = int(self.comm.allreduce(weights.nnz)), ONE_PROCESS_ENTRIES
        self.fits_one_process = self.total_rows + self.total_entries <= self.budget

    @classmethod
    def assembled(cls, halo: Halo, addend: sparse.csr_array) -> ShardRows:
        """The sum of all ranks' square matrices, each of which is on the vertices that its `halo` wants."""
        ownership = halo.ownership
        shape = len(halo.wanted), ownership.size
        own = halo.deliver_sparse(
            sparse.csr_array((addend.data, halo.wanted[addend.indices], addend.indptr), shape)
        )
        known = distinct(np.concatenate([ownership.ids, own.indices]))
        columns = np.searchsorted(known, own.indices).astype(np.int32)
        return cls.among(ownership, known, own.data, columns, own.indptr)

    @classmethod
    def among(
        cls, ownership: RowOwnership, known: Ints, data: Floats, columns: Ints, indptr: Ints
    ) -> ShardRows:
        """From rows whose `columns`, which are overwritten, are places among ascending `known` ids."""
        size = len(ownership.ids)
        first = int(np.searchsorted(known, ownership.ids[0])) if size else 0
        renumber(columns, np.r_[size : size + first, :size, size + first : len(known)].astype(np.int32))
        indptr = indptr.astype(np.int32) if indptr[-1] < 2**31 else indptr  # or SciPy widens the columns
        weights = sparse.csr_array((data, columns, indptr), (size, len(known)))
        return cls(ownership, np.delete(known, slice(first, first + size)), weights)

    def with_ghosts(self, values: Array) -> Array:
        whole = np.empty((self.weights.shape[1], *values.shape[1:]), values.dtype)
        whole[: self.size] = values
        self.fill_ghosts(whole)
        return whole

    def fill_ghosts(self, values: Array) -> None:
        """Bring the ghosts' rows of an array up to date."""
        self.halo.fetch(values[: self.size], values[self.size : self.weights.shape[1]])

    def gathered(self) -> sparse.csr_array | None:
        weights, columns = self.weights, self.with_ghosts(self.positions)
        own = sparse.csr_array(
            (weights.data, columns[weights.indices], weights.indptr), (self.size, self.total_rows)
        )
        parts = self.comm.gather(own)
        return compact(sparse.vstack(parts, format="csr").sorted_indices()) if parts else None

    def gather(self, values: Array) -> Array:
        return np.concatenate(self.comm.gather(values) or [values[:0]])

    def scatter(self, whole: Array | None) -> Array:
        return self.comm.scatter([] if whole is None else np.split(whole, self.ownership.starts[1:-1]))
