"""Sparse matrices and eigenproblems in a GPU's memory."""

from __future__ import annotations

import copy

import numpy as np
from scipy import sparse

from eigencut._eigen.backends.cuda.runtime import (
    MEDIUM_TEAMS,
    ROWS_PER_BLOCK,
    SHORT_ROW,
    DeviceArray,
    Real,
    blocks_for,
    upload,
)
from eigencut._eigen.operator import Csr, Operator
from eigencut._runtime.lazy import cached_property
from eigencut._typing import Array

# A row of more entries than this gets a block to itself.
_MEDIUM_ROW = 256
# The struct Matrix of kernels.cu: four addresses and three counts.
_STRUCT = np.dtype([("words", np.int64, 7)])


class DeviceMatrix:
    """A CSR matrix, with its rows dealt out to `blocks` blocks by their lengths."""

    def __init__(self, matrix: Csr | sparse.csr_array, dtype: Real) -> None:
        lengths = np.diff(matrix.indptr)
        listed = np.flatnonzero(lengths > SHORT_ROW)
        is_long = lengths[listed] > _MEDIUM_ROW
        longs, mediums = listed[is_long], listed[~is_long]
        self.counts = len(lengths), len(longs), len(mediums)
        self.blocks = (
            len(longs)
            + blocks_for(len(mediums), ROWS_PER_BLOCK // MEDIUM_TEAMS)
            + blocks_for(len(lengths), ROWS_PER_BLOCK)
        )
        self.indptr, self.indices = upload(matrix.indptr, np.int64), upload(matrix.indices, np.uint32)
        self.listed = upload(np.append(longs, mediums), np.int64)
        self._set_weights(matrix.data, dtype)

    def _set_weights(self, weights: Array | DeviceArray, dtype: Real) -> None:
        self.weights = upload(weights, dtype)
        addresses = [array.data.ptr for array in (self.indptr, self.indices, self.weights, self.listed)]
        #: What a kernel takes for this matrix.
        self.struct = np.array([*addresses, *self.counts], np.int64).view(_STRUCT)

    def astype(self, dtype: Real) -> DeviceMatrix:
        """The matrix in another precision, with the same index arrays."""
        other = copy.copy(self)
        other._set_weights(self.weights, dtype)
        return other


class DeviceOperator:
    """An `Operator` in float64, whose scalars stay with `host`."""

    dtype: Real = np.float64

    def __init__(self, host: Operator) -> None:
        self.host, self.matrix = host, DeviceMatrix(host.matrix, self.dtype)
        self._set_vectors(host)

    def _set_vectors(self, source: Operator | DeviceOperator) -> None:
        self.diagonal: DeviceArray = upload(source.diagonal, self.dtype)
        self.masses: DeviceArray = upload(source.masses, self.dtype)
        self.potential: DeviceArray | None = (
            None if source.potential is None else upload(source.potential, self.dtype)
        )

    @cached_property
    def float32(self) -> DeviceOperator:
        """The same operator with its arrays rounded."""
        other = copy.copy(self)
        other.dtype, other.matrix = np.float32, self.matrix.astype(np.float32)
        other._set_vectors(self)
        return other
