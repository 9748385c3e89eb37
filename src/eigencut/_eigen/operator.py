"""The eigenproblem L x = value M x, laid out for the kernels."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from eigencut._eigen.backends.cpu.panels import Chunks
from eigencut._runtime.jit import compiled
from eigencut._typing import Array, Floats, Ints


class Csr(NamedTuple):
    """A sparse matrix. Its indices are unsigned, which spares Numba a test on every access."""

    indptr: Ints
    indices: Ints
    data: Array


def unsigned(indices: Ints) -> Ints:
    """The same non-negative integers, seen as unsigned."""
    return indices.view(f"u{indices.itemsize}")


class Operator:
    """A Laplacian with its masses, in one precision.

    `ground` is added to the diagonal of L. Without it the graph is connected, and the constant
    vector is the only one of eigenvalue 0.
    """

    def __init__(self, matrix: Csr, degrees: Array, masses: Array, ground: float = 0.0) -> None:
        self.dtype = matrix.data.dtype
        self.matrix, self.ground = matrix, ground
        self.degrees, self.masses = (array.astype(self.dtype, copy=False) for array in (degrees, masses))
        self.size = len(masses)

    @cached_property
    def chunks(self) -> Chunks:
        return Chunks(self.matrix.indptr)

    @cached_property
    def total_mass(self) -> float:
        return float(self.masses.sum(dtype=np.float64))

    @cached_property
    def bound(self) -> float:
        """No eigenvalue is larger."""
        return float(((2 * self.degrees + self.ground) / self.masses).max())

    @cached_property
    def single(self) -> Operator:
        """The same operator in float32."""
        indptr, indices, weights = self.matrix
        rounded = Operator(
            Csr(indptr, indices, weights.astype(np.float32)), self.degrees, self.masses, self.ground
        )
        vars(rounded).update(chunks=self.chunks, total_mass=self.total_mass, bound=self.bound)
        return rounded

    def run(self, function: Callable[..., Any], *args: Any, weight: float = 1) -> None:
        """Run a kernel whose first arguments are the matrix, over all rows."""
        self.chunks.run(function, *self.matrix, *args, weight=weight)


def renumbered(weights: sparse.csr_array, order: Ints, scale: float) -> tuple[Csr, Ints]:
    """The scaled matrix with vertex ``order[i]`` numbered i, and the new number of each vertex."""
    rank, indptr = np.empty(len(order), np.uint32), np.empty_like(unsigned(weights.indptr))
    _lay_out(unsigned(weights.indptr), unsigned(order), rank, indptr)
    matrix = Csr(indptr, np.empty(weights.nnz, np.uint32), np.empty(weights.nnz))
    old = unsigned(weights.indptr), unsigned(weights.indices), weights.data
    Chunks(indptr).run(_copy_rows, *old, unsigned(order), rank, scale, *matrix)
    return matrix, rank


@compiled
def _lay_out(old_indptr: Ints, order: Ints, rank: Ints, indptr: Ints) -> None:
    indptr[0] = 0
    for i in range(len(order)):
        rank[order[i]] = i
        indptr[i + 1] = indptr[i] + old_indptr[order[i] + 1] - old_indptr[order[i]]


@compiled
def _copy_rows(
    old_indptr: Ints, old_indices: Ints, old_weights: Floats, order: Ints, rank: Ints, scale: float,
    indptr: Ints, indices: Ints, weights: Floats, bounds: Ints, first: int, last: int,
) -> None:  # fmt: skip
    for i in range(bounds[first], bounds[last]):
        source = old_indptr[order[i]] - indptr[i]
        for edge in range(indptr[i], indptr[i + 1]):
            indices[edge] = rank[old_indices[source + edge]]
            weights[edge] = scale * old_weights[source + edge]
