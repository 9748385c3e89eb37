"""A multigrid hierarchy on one machine's float32 panels, with Gauss-Seidel smoothing."""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from eigencut._eigen.backends.cpu import kernels
from eigencut._eigen.backends.cpu.panels import empty_panels
from eigencut._eigen.operator import Operator
from eigencut._eigen.precond.aggregation import Coarsening, aggregate
from eigencut._eigen.precond.cycle import MultigridLevel
from eigencut._eigen.precond.elimination import eliminate
from eigencut._runtime.chunks import Chunks
from eigencut._typing import Array

# Fitted: a level of at most this many vertices is inverted, with this share of its mean eigenvalue added.
_COARSEST, _SHIFT = 200, 1e-9
# Fitted: below this mean degree, a second sweep saves more steps than it costs.
_SPARSE = 7


class CoarsestLevel:
    """A level small enough to invert."""

    def __init__(self, operator: Operator, inverse: Array) -> None:
        self.operator, self.inverse = operator, inverse

    def solve(self, rhs: Array, x: Array) -> None:
        """See `Preconditioner`."""
        x["row"] = self.inverse @ rhs["row"]


class CpuLevel(MultigridLevel[Array]):
    """A level of elimination, or of aggregation with Gauss-Seidel sweeps in the operator's `phases`."""

    def __init__(self, operator: Operator, maps: Coarsening, coarser: Level) -> None:
        # A W-cycle must not cost more at each level down.
        cheap = 2 * maps.coarse.chunks.work < operator.chunks.work
        eliminates = (pivots := maps.inverse_pivots) is not None
        super().__init__(coarser, eliminates, cheap and not eliminates)
        self.operator, self.maps, self.below = operator, maps, coarser
        self.restriction_chunks = Chunks(maps.restriction.indptr)
        self.scales = np.ones(operator.size, np.float32) if pivots is None else pivots
        if not eliminates:
            self.phases, self.inverse_diagonal = operator.phases(), 1 / operator.diagonal
            self.sweeps = 2 if len(operator.matrix.data) < _SPARSE * operator.size else 1

    def allocate(self, like: Array) -> tuple[Array, Array, Array]:
        in_place = isinstance(self.below, CpuLevel) and self.below.eliminates  # which reads a row only once
        coarse = empty_panels((2 - in_place, self.maps.coarse.size), like.dtype)
        residual = empty_panels((0 if self.eliminates else self.operator.size,), like.dtype)
        return residual, coarse[0], coarse[-1]

    def smooth(self, rhs: Array, x: Array, spare: Array, from_zero: bool, forward: bool) -> None:
        if from_zero:
            self.operator.chunks.run(kernels.clear, x)
        self.sweep(rhs, x, 1 if forward else -1, self.sweeps)

    def sweep(self, rhs: Array, x: Array, direction: int, count: int) -> None:
        """See `kernels.gauss_seidel`."""
        how = self.inverse_diagonal, direction, count
        for runs in self.phases[::direction]:
            runs.run(kernels.gauss_seidel, self.operator.arrays, how, rhs, x)

    def residual(self, rhs: Array, x: Array, out: Array) -> None:
        self.operator.chunks.run(kernels.linear_residual, self.operator.arrays, rhs, x, out)

    def restrict(self, fine: Array, out: Array) -> None:
        self.restriction_chunks.run(kernels.transfer, self.maps.restriction, fine, self.scales[:0], out, out)

    def prolong(self, coarse: Array, base: Array | None, out: Array) -> None:
        terms = (self.scales[:0], out) if base is None else (self.scales, base)
        self.operator.chunks.run(kernels.transfer, self.maps.prolongation, coarse, *terms, out)


Level = CpuLevel | CoarsestLevel


def hierarchy(operator: Operator, eliminating: bool = True) -> Level | None:
    """The finest level over a float32 operator; None if the graph does not coarsen well.

    Elimination comes first, as in LAMG (Livne and Brandt). It ends with the first aggregation, whose
    coarse weights may be negative.
    """
    if operator.size <= _COARSEST:
        inverse = _pseudo_inverse(operator)
        return None if inverse is None else CoarsestLevel(operator, inverse)
    if not operator.diagonal.min() > 0:
        return None
    eliminated = eliminate(operator) if eliminating else None
    if (maps := eliminated or aggregate(operator)) is None:
        return None
    coarser = hierarchy(maps.coarse, eliminated is not None)
    return None if coarser is None else CpuLevel(operator, maps, coarser)


def _pseudo_inverse(operator: Operator) -> Array | None:
    """The inverse of A, on vectors of zero mean if it is singular; None if rounding has spoilt A."""
    size, masses, potential = operator.size, operator.masses.astype(np.float64), operator.potential
    if size <= (potential is None):
        return np.zeros((size, size))
    matrix = -operator.matrix.to_scipy(size).astype(np.float64).toarray()
    matrix = (matrix + matrix.T) / 2
    diagonal = -matrix.sum(axis=1) + (0.0 if potential is None else potential)
    mean = max(diagonal.sum() / masses.sum(), 1e-30)
    # The null vector is given the mean eigenvalue, and taken out of the inverse again.
    lift = mean * np.outer(masses, masses / masses.sum()) if potential is None else 0.0
    factor, failed = lapack.dpotrf(matrix + (np.diag(diagonal + _SHIFT * mean * masses) + lift))
    if failed:
        return None
    upper = lapack.dpotri(factor)[0]
    return upper + np.triu(upper, 1).T - (potential is None) / (mean * masses.sum())
