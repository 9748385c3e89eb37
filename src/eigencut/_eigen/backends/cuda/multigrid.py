"""The multigrid levels on a GPU, over a hierarchy that the host has built."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from eigencut._eigen.backends.backend import LANES
from eigencut._eigen.backends.cpu.multigrid import CoarsestLevel, CpuLevel
from eigencut._eigen.backends.cuda.matrices import DeviceMatrix
from eigencut._eigen.backends.cuda.runtime import (
    THREADS,
    DeviceArray,
    Real,
    blocks_for,
    empty,
    kernels,
    upload,
)
from eigencut._eigen.precond.cycle import JacobiLevel, Preconditioner

# Fitted: a smaller level is visited only once, as its launches cost more than its work.
_WORTH_A_SECOND_VISIT = 10_000


def upload_hierarchy(level: CpuLevel | CoarsestLevel, dtype: Real) -> Preconditioner[DeviceArray]:
    """Upload a level and all coarser ones, to act on panels of the given precision."""
    return _Inverse(level, dtype) if isinstance(level, CoarsestLevel) else _CudaLevel(level, dtype)


class _Inverse:
    """The coarsest level. Its inverse stays in float64, where it is positive whatever its condition."""

    def __init__(self, level: CoarsestLevel, dtype: Real) -> None:
        self.matrix = DeviceMatrix(sparse.csr_array(level.inverse), np.float64)
        self.launch = kernels(np.float64, dtype).launch

    def solve(self, rhs: DeviceArray, x: DeviceArray) -> None:
        self.launch("transfer", self.matrix.blocks, self.matrix.struct, rhs, None, None, x)


class _CudaLevel(JacobiLevel[DeviceArray]):
    def __init__(self, level: CpuLevel, dtype: Real) -> None:
        operator, maps = level.operator, level.maps
        revisits = level.revisited is not None and maps.coarse.size >= _WORTH_A_SECOND_VISIT
        super().__init__(upload_hierarchy(level.below, dtype), level.eliminates, revisits)
        self.launch, self.dtype, self.coarse_size = kernels(dtype).launch, dtype, maps.coarse.size
        self.down, self.up = DeviceMatrix(maps.restriction, dtype), DeviceMatrix(maps.prolongation, dtype)
        self.inverse_pivots = None if maps.inverse_pivots is None else upload(maps.inverse_pivots, dtype)
        if not self.eliminates:
            self.matrix, self.divisors = DeviceMatrix(operator.matrix, dtype), empty(operator.size, dtype)
            self.potential = None if operator.potential is None else upload(operator.potential, dtype)
            terms = self.matrix.struct, self.potential, self.divisors
            self.launch("positive_sums", blocks_for(operator.size, THREADS), *terms)

    def allocate(self, like: DeviceArray) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
        coarse = empty((2, self.coarse_size, LANES), self.dtype)
        return like if self.eliminates else empty(like.shape, self.dtype), coarse[0], coarse[1]

    def relax(self, rhs: DeviceArray, x: DeviceArray | None, step: float, out: DeviceArray) -> None:
        terms = self.potential, x, rhs, self.divisors, -step, 1.0, 0.0, out
        self.launch("laplacian", self.matrix.blocks, self.matrix.struct, *terms)

    def residual(self, rhs: DeviceArray, x: DeviceArray, out: DeviceArray) -> None:
        terms = self.potential, x, rhs, None, -1.0, 0.0, 0.0, out
        self.launch("laplacian", self.matrix.blocks, self.matrix.struct, *terms)

    def restrict(self, fine: DeviceArray, out: DeviceArray) -> None:
        self.launch("transfer", self.down.blocks, self.down.struct, fine, None, None, out)

    def prolong(self, coarse: DeviceArray, base: DeviceArray, out: DeviceArray) -> None:
        self.launch("transfer", self.up.blocks, self.up.struct, coarse, base, self.inverse_pivots, out)
