"""The multigrid cycle on a GPU, over a hierarchy that the host has built."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from eigencut._eigen.backends.cuda.blocks import CudaBlocks, Preconditioner
from eigencut._eigen.backends.cuda.matrices import DeviceMatrix
from eigencut._eigen.backends.cuda.runtime import (
    NULL,
    THREADS,
    DeviceArray,
    blocks_for,
    empty,
    kernels,
    upload,
)
from eigencut._eigen.precond.multigrid import Coarsest, Finer, Level

# Jacobi steps of these sizes make the Chebyshev polynomial of degree 2 that damps the range 0.4 to 2.
_STEPS = 1 / (1.2 + 0.8 * np.sqrt(0.5)), 1 / (1.2 - 0.8 * np.sqrt(0.5))
# A smaller level is visited only once, as its launches cost more than its work.
_WORTH_A_SECOND_VISIT = 10_000


def cycle(level: Level, dtype: Any) -> Preconditioner:
    """Upload a level and all coarser ones, to act on panels of the given precision."""
    if isinstance(level, Coarsest):
        return _Inverse(level, dtype)
    assert isinstance(level, Finer)
    return _Smoothing(level, dtype) if level.maps.pivots is None else _Eliminating(level, dtype)


class _Inverse:
    """The coarsest level. Its inverse stays in float64, where it is positive whatever its condition."""

    def __init__(self, level: Coarsest, dtype: Any) -> None:
        self.matrix = DeviceMatrix(sparse.csr_array(level.inverse), np.float64)
        self.launch = kernels(np.float64, dtype).launch

    def __call__(self, load: DeviceArray, out: DeviceArray) -> None:
        self.launch("transfer", self.matrix.blocks, self.matrix.struct, load, NULL, NULL, out)


class _Finer:
    """A level with the maps to a coarser one, and room for that one's load and answer."""

    def __init__(self, level: Finer, dtype: Any) -> None:
        self.launch, self.coarser = kernels(dtype).launch, cycle(level.coarser, dtype)
        self.down = DeviceMatrix(level.maps.restriction, dtype)
        self.up = DeviceMatrix(level.maps.prolongation, dtype)
        self.coarse_load, self.answer = empty((2, level.coarser.operator.size, CudaBlocks.lanes), dtype)

    def _restrict(self, fine: DeviceArray) -> None:
        self.launch("transfer", self.down.blocks, self.down.struct, fine, NULL, NULL, self.coarse_load)

    def _prolong(self, base: DeviceArray, scales: DeviceArray, out: DeviceArray) -> None:
        self.launch("transfer", self.up.blocks, self.up.struct, self.answer, base, scales, out)


class _Eliminating(_Finer):
    """A level whose coarser one is its exact Schur complement."""

    def __init__(self, level: Finer, dtype: Any) -> None:
        super().__init__(level, dtype)
        self.pivots = upload(level.maps.pivots, dtype)

    def __call__(self, load: DeviceArray, out: DeviceArray) -> None:
        self._restrict(load)
        self.coarser(self.coarse_load, self.answer)
        self._prolong(load, self.pivots, out)


class _Smoothing(_Finer):
    """A level of aggregation. Its smoother is a polynomial, so that all rows can be updated at once."""

    def __init__(self, level: Finer, dtype: Any) -> None:
        super().__init__(level, dtype)
        size, coarse = level.operator.size, level.coarser.operator
        self.matrix, self.spare = (
            DeviceMatrix(level.operator.matrix, dtype),
            empty((size, CudaBlocks.lanes), dtype),
        )
        # Coarse weights may be negative. Divided by these, L still has no eigenvalue above 2.
        self.divisors = empty(size, dtype)
        self.launch("positive_sums", blocks_for(size, THREADS), self.matrix.struct, self.divisors)
        self.twice = (
            coarse.size >= _WORTH_A_SECOND_VISIT and 2 * coarse.chunks.work < level.operator.chunks.work
        )

    def __call__(self, load: DeviceArray, out: DeviceArray, start: DeviceArray = NULL) -> None:
        self._smooth(load, start, out)
        self._apply(out, load, NULL, -1.0, 0.0, self.spare)
        self._restrict(self.spare)
        self.coarser(self.coarse_load, self.answer)
        if self.twice and isinstance(self.coarser, _Smoothing):
            self.coarser(self.coarse_load, self.answer, self.answer)
        self._prolong(out, NULL, out)
        self._smooth(load, out, out)

    def _smooth(self, load: DeviceArray, start: DeviceArray, out: DeviceArray) -> None:
        self._apply(start, load, self.divisors, -_STEPS[0], 1.0, self.spare)
        self._apply(self.spare, load, self.divisors, -_STEPS[1], 1.0, out)

    def _apply(
        self, x: DeviceArray, load: DeviceArray, divisors: DeviceArray, a: float, b: float, out: DeviceArray
    ) -> None:
        """out = a (L x - load) / divisors + b x."""
        self.launch(
            "laplacian", self.matrix.blocks, self.matrix.struct, 0.0, x, load, divisors, a, b, 0.0, out
        )
