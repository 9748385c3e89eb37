"""One shard of a graph: the rows of its own vertices, and the ghosts that they refer to."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from eigencut._graph.checks import compact
from eigencut._typing import Array, Bools, Floats, Ints
from eigencut._validation import Mode
from eigencut.distributed.halo import Directory, Halo, distinct

# Column numbers that are rewritten at a time.
_CHUNK = 2**20


class Rows:
    """Some rows of a symmetric matrix of weights.

    The columns are the own vertices and then the ghosts: their neighbours on other shards.
    """

    def __init__(self, directory: Directory, ghosts: Ints, weights: sparse.csr_array) -> None:
        self.directory, self.link = directory, directory.link
        self.ghosts, self.halo = ghosts, Halo(directory, ghosts)
        self.weights, self.size = compact(weights), len(directory.ids)
        # SciPy would otherwise do this in passing, behind the back of whatever shares the indices.
        self.weights.sort_indices()
        self.degrees: Floats = self.weights @ np.ones(weights.shape[1])
        #: The stored entries of all shards: two for each edge.
        self.n_entries = int(self.link.total(weights.nnz))

    @classmethod
    def of_matrix(cls, directory: Directory, matrix: sparse.csr_array) -> Rows:
        """From rows whose columns are the ids themselves."""
        known = distinct(np.concatenate([directory.ids, matrix.indices]))
        columns = np.searchsorted(known, matrix.indices).astype(np.int32)
        return cls.of_known(directory, known, matrix.data, columns, matrix.indptr)

    @classmethod
    def of_known(cls, directory: Directory, known: Ints, data: Floats, columns: Ints, indptr: Ints) -> Rows:
        """From rows whose `columns`, which are overwritten, are places among ascending `known` ids."""
        size = len(directory.ids)
        first = int(np.searchsorted(known, directory.ids[0])) if size else 0
        _renumber(columns, np.r_[size : size + first, :size, size + first : len(known)].astype(np.int32))
        ghosts = np.delete(known, slice(first, first + size))
        return cls(directory, ghosts, _matrix(data, columns, indptr, len(known)))

    def masses(self, mode: Mode) -> Floats:
        """What each own vertex counts for."""
        return self.degrees if mode == "normalized" else np.ones(self.size)

    def extended(self, values: Array) -> Array:
        """Values of the own vertices, followed by those of the ghosts."""
        whole = np.empty((self.weights.shape[1], *values.shape[1:]), values.dtype)
        whole[: self.size] = values
        self.fill_ghosts(whole)
        return whole

    def fill_ghosts(self, values: Array) -> None:
        """Bring the ghosts' rows of an array up to date."""
        self.halo.fetch(values[: self.size], values[self.size : self.weights.shape[1]])

    def subset(self, kept: Bools) -> Rows:
        """The graph on some whole components."""
        if not self.link.total(np.count_nonzero(~kept)):
            return self
        columns = self.extended(kept)
        part = self.weights[np.flatnonzero(kept)]
        _renumber(part.indices, np.cumsum(columns, dtype=np.int32) - 1)
        directory = Directory(self.link, self.directory.splitters, self.directory.ids[kept])
        weights = _matrix(part.data, part.indices, part.indptr, int(columns.sum()))
        return Rows(directory, self.ghosts[columns[self.size :]], weights)

    def gathered(self) -> sparse.csr_array | None:
        """The whole matrix on the first shard, in the order of ids; None on the others."""
        weights, numbers = self.weights, self.extended(self.directory.positions)
        parts = self.link.gather(
            _matrix(weights.data, numbers[weights.indices], weights.indptr, self.directory.size)
        )
        if not parts:
            return None
        return compact(sparse.vstack(parts, format="csr").sorted_indices())


def _matrix(data: Floats, columns: Ints, indptr: Ints, width: int) -> sparse.csr_array:
    indptr = indptr.astype(np.int32) if indptr[-1] < 2**31 else indptr  # or SciPy widens the columns
    return sparse.csr_array((data, columns, indptr), (len(indptr) - 1, width))


def _renumber(columns: Ints, table: Ints) -> None:
    for start in range(0, len(columns), _CHUNK):
        columns[start : start + _CHUNK] = table.take(columns[start : start + _CHUNK])
