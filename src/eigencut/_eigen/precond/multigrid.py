"""A multigrid cycle on float32 panels, as a preconditioner."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from eigencut._eigen.backends.cpu.panels import Chunks, empty_panels, share
from eigencut._eigen.backends.cpu.simd import add_differences, add_entries, fma, load, store, times, zeros
from eigencut._eigen.operator import Operator
from eigencut._eigen.precond.aggregation import Coarsening, aggregate
from eigencut._eigen.precond.elimination import eliminate
from eigencut._runtime.jit import compiled
from eigencut._typing import Array, Ints

# A level of at most this many vertices is inverted.
_COARSEST = 200
_NOTHING = np.zeros(0, np.float32)


class Level:
    """One problem of the hierarchy, with an approximate inverse that draws on all coarser ones."""

    dtype = np.dtype(np.float32)

    def __init__(self, operator: Operator) -> None:
        self.operator = operator
        self.coarser: Level | None = None

    def solve(self, residual: Array, out: Array) -> None:
        """See `Preconditioner`."""
        raise NotImplementedError


class Coarsest(Level):
    """A level small enough to invert."""

    def __init__(self, operator: Operator, inverse: Array) -> None:
        super().__init__(operator)
        self.inverse = inverse

    def solve(self, residual: Array, out: Array) -> None:
        out["row"] = self.inverse @ residual["row"]


class Finer(Level):
    """A level that has a coarser one below it."""

    coarser: Level

    def __init__(self, operator: Operator, coarsening: Coarsening, coarser: Level) -> None:
        super().__init__(operator)
        self.coarser, self.maps = coarser, coarsening
        self.restriction_chunks = Chunks(coarsening.restriction.indptr)
        self._rooms: list[tuple[Array, Array]] = []

    def prolong(self, coarse: Array, out: Array, base: Array, scales: Array = _NOTHING) -> None:
        """out = P coarse + diag(scales) base."""
        self.operator.chunks.run(_transfer, *self.maps.prolongation, coarse, scales, base, out)

    def _borrow(self, row: np.dtype) -> tuple[Array, Array]:
        """Room for two coarse panels and a fine one. Each thread needs its own."""
        try:
            return self._rooms.pop()
        except IndexError:
            return empty_panels((2, self.coarser.operator.size), row), empty_panels(
                (self.operator.size,), row
            )

    def _restrict(self, fine: Array, out: Array) -> None:
        self.restriction_chunks.run(_transfer, *self.maps.restriction, fine, _NOTHING, out, out)


class Eliminating(Finer):
    """A level whose coarser one is its exact Schur complement."""

    def solve(self, residual: Array, out: Array) -> None:
        assert self.maps.pivots is not None
        room = self._borrow(out.dtype)
        load, answer = room[0]
        self._restrict(residual, load)
        self.coarser.solve(load, answer)
        self.prolong(answer, out, residual, self.maps.pivots)
        self._rooms.append(room)


class Smoothing(Finer):
    """A level of aggregation, with a Gauss-Seidel sweep before and after the coarse correction.

    Sweeps take alternate runs of rows in two phases. The runs are longer than the band is wide, so
    those of one phase do not touch, and threads cannot change the result.
    """

    def __init__(self, operator: Operator, coarsening: Coarsening, coarser: Level) -> None:
        super().__init__(operator, coarsening, coarser)
        self.inverse_degrees, self.ones = 1 / operator.degrees, np.ones(operator.size, np.float32)
        runs = min(64, 4 * (operator.size // (4 * max(_bandwidth(*operator.matrix[:2]), 2048))))
        bounds = np.linspace(0, operator.size, max(runs, 1) + 1).astype(np.int64)
        pairs = np.column_stack([bounds[:-1], bounds[1:]])
        self.phases = [pairs[0::2].copy(), pairs[1::2].copy()][: len(pairs)]
        # A second visit to the coarser level makes a W-cycle, which must not cost more at each level down.
        cheap = 2 * coarser.operator.chunks.work < operator.chunks.work
        self.revisited = coarser if isinstance(coarser, Smoothing) and cheap else None

    def solve(self, residual: Array, out: Array) -> None:
        out.view(np.uint8).fill(0)
        self.improve(residual, out)

    def improve(self, load: Array, x: Array) -> None:
        """One cycle for L x = load."""
        room = self._borrow(x.dtype)
        (coarse_load, correction), defect = room
        self._sweep(load, x, 1)
        self.operator.run(_defect, x, load, defect)
        self._restrict(defect, coarse_load)
        self.coarser.solve(coarse_load, correction)
        if self.revisited:
            self.revisited.improve(coarse_load, correction)
        self.prolong(correction, x, x, self.ones)
        self._sweep(load, x, -1)
        self._rooms.append(room)

    def _sweep(self, load: Array, x: Array, direction: int) -> None:
        operator = self.operator
        for runs in self.phases[::direction]:
            share(
                _gauss_seidel,
                (*operator.matrix, self.inverse_degrees, x, load, direction, runs),
                len(runs),
                operator.chunks.work // 2,
            )


def hierarchy(operator: Operator, eliminating: bool = True) -> Level | None:
    """The finest level over a float32 operator; None if the graph does not coarsen well."""
    if operator.size <= _COARSEST:
        inverse = _pseudo_inverse(operator)
        return None if inverse is None else Coarsest(operator, inverse)
    if not operator.degrees.min() > 0:
        return None
    exact = eliminate(operator) if eliminating else None
    if (coarsening := exact or aggregate(operator)) is None:
        return None
    if (coarser := hierarchy(coarsening.coarse, exact is not None)) is None:
        return None
    return (Eliminating if exact else Smoothing)(operator, coarsening, coarser)


def _pseudo_inverse(operator: Operator) -> Array | None:
    """The inverse of L on vectors of zero mean; None if rounding has spoilt L."""
    indptr, indices, weights = operator.matrix
    if operator.size == 1:
        return np.zeros((1, 1))
    matrix = -sparse.csr_array(
        (weights.astype(np.float64), indices, indptr), shape=(operator.size,) * 2
    ).toarray()
    matrix = (matrix + matrix.T) / 2
    degrees, masses = -matrix.sum(axis=1), operator.masses.astype(np.float64)
    level = max(degrees.sum() / masses.sum(), 1e-30)
    matrix += np.diag(degrees + 1e-9 * level * masses) + level * np.outer(masses, masses / masses.sum())
    factor, failed = lapack.dpotrf(matrix)
    if failed:
        return None
    upper = lapack.dpotri(factor)[0]
    return upper + np.triu(upper, 1).T - 1 / (level * masses.sum())


@compiled
def _bandwidth(indptr: Ints, indices: Ints) -> int:
    widest = 0
    for i in range(len(indptr) - 1):
        for edge in range(indptr[i], indptr[i + 1]):
            widest = max(widest, abs(indices[edge] - i))
    return widest


@compiled
def _gauss_seidel(
    indptr: Ints, indices: Ints, weights: Array, inverse_degrees: Array, x: Array, b: Array,
    direction: int, runs: Ints, first: int, last: int,
) -> None:  # fmt: skip
    for run in range(first, last):
        i = runs[run, 0] if direction > 0 else runs[run, 1] - 1
        for _ in range(runs[run, 1] - runs[run, 0]):
            excess = add_differences(indptr, indices, weights, x, i, times(-1.0, load(b, i)))
            store(x, i, fma(-inverse_degrees[i], excess, load(x, i)))
            i += direction


@compiled
def _defect(
    indptr: Ints,
    indices: Ints,
    weights: Array,
    x: Array,
    b: Array,
    out: Array,
    bounds: Ints,
    first: int,
    last: int,
) -> None:
    """out = b - L x."""
    for i in range(bounds[first], bounds[last]):
        store(out, i, times(-1.0, add_differences(indptr, indices, weights, x, i, times(-1.0, load(b, i)))))


@compiled
def _transfer(
    indptr: Ints, indices: Ints, weights: Array, x: Array, scales: Array, base: Array, out: Array,
    bounds: Ints, first: int, last: int,
) -> None:  # fmt: skip
    """out = A x, plus diag(scales) base if there are scales."""
    for i in range(bounds[first], bounds[last]):
        start = times(scales[i], load(base, i)) if len(scales) else zeros(out)
        store(out, i, add_entries(indptr, indices, weights, x, i, start))
