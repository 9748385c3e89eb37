"""The rows of a graph that this process holds: all of them, unless it holds a shard."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from eigencut._runtime.communicator import SERIAL, Communicator
from eigencut._typing import Array, Bools, Ints

# Column numbers that are rewritten at a time.
_CHUNK = 2**20


class LocalRows:
    """Consecutive rows of a symmetric matrix. Code that uses it runs alike on one machine and on shards.

    The columns are the own vertices and then the *ghosts*: their neighbours that other processes own.
    An array with an entry for each vertex holds the own vertices' entries.

    Attributes
    ----------
    size, first
        The number of own rows, and the position of the first among all rows.
    total_rows, total_entries
        The rows and the stored entries of all processes.
    """

    comm: Communicator = SERIAL
    is_shard = False
    #: Whether one process could hold all rows.
    fits_one_process = True

    def __init__(self, weights: sparse.csr_array) -> None:
        self.weights, self.size, self.first = weights, int(weights.shape[0]), 0
        self.total_rows, self.total_entries = self.size, int(weights.nnz)

    @property
    def positions(self) -> Ints:
        """The position of each own row among all rows."""
        return np.arange(self.first, self.first + self.size)

    @property
    def neighbor_counts(self) -> Ints:
        """The entries in each own row."""
        return np.diff(self.weights.indptr)

    def with_ghosts(self, values: Array) -> Array:
        """The own vertices' values followed by the ghosts' (a halo exchange). It may be the same array."""
        return values

    def totals(self, groups: Ints | Bools, values: Array | None = None) -> Array:
        """`np.bincount` over the vertices of all processes: each group's size, or the sum of its values."""
        return self.comm.allreduce(np.bincount(groups, values), _add_padded)

    def mean(self, values: Array) -> float:
        """The mean of all vertices' values, whose sum might overflow."""
        return float(self.comm.allreduce((values / self.total_rows).sum()))

    def take(self, values: Array, positions: Ints) -> Array:
        """The values at the given positions among all rows, which every process must ask for alike."""
        own = (positions >= self.first) & (positions < self.first + self.size)
        found = np.zeros(len(positions), values.dtype)
        found[own] = values[positions[own] - self.first]
        return self.comm.allreduce(found)

    def restricted(self, kept: Bools) -> sparse.csr_array:
        """The rows and columns of the `kept` vertices, which no edge joins to the others."""
        columns, part = self.with_ghosts(kept), self.weights[np.flatnonzero(kept)]
        renumber(part.indices, np.cumsum(columns, dtype=np.int32) - 1)
        return sparse.csr_array((part.data, part.indices, part.indptr), (part.shape[0], int(columns.sum())))

    def gathered(self) -> sparse.csr_array | None:
        """The whole matrix on rank 0; None on the others."""
        return self.weights

    def gather(self, values: Array) -> Array:
        """All vertices' values on rank 0; none on the others."""
        return values

    def scatter(self, whole: Array | None) -> Array:
        """The own rows of an array that only rank 0 has."""
        assert whole is not None
        return whole


def _add_padded(first: Array, second: Array) -> Array:
    length = max(len(first), len(second))
    return np.pad(first, (0, length - len(first))) + np.pad(second, (0, length - len(second)))


def renumber(columns: Ints, table: Ints) -> None:
    """Replace each column number by its entry in a table, with little memory."""
    for start in range(0, len(columns), _CHUNK):
        columns[start : start + _CHUNK] = table.take(columns[start : start + _CHUNK])
