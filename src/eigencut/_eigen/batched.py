"""The low end of the normalized spectrum for many small graphs, with no return to Python between them.

Each matrix is made tridiagonal, its eigenvalues are found without vectors, and only the wanted vectors
follow, by inverse iteration. That is a third of the work of a full decomposition. LAPACK's routines
are passed to the kernel as pointers, which lets Numba cache it and plain Python run it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from eigencut._eigen.canonical import TIE_WIDTH, ZERO_LENGTH, canonical_rotation, dot
from eigencut._eigen.lapack import routine
from eigencut._eigen.operator import Csr
from eigencut._runtime.jit import kernel, subroutine
from eigencut._typing import Bools, Floats, Ints

# Fitted: a smaller gap that is not a tie leaves too much error in the vectors for their pivots to be certain.
_CLEAR_GAP = 1e-6
# Fitted: the largest error in an eigen-equation that is accepted.
_MOST_ERROR = 1e-13
# Derived: a shift this far from a value favours all that tie with it alike, and them 5e6 times over the rest.
_OFFSET = 2e-13
# Derived: vectors whose values are this far apart are orthogonal to a hundred rounding units as they come.
_APART = 1e-2
# LAPACK's workspace, in columns.
_WORK_COLUMNS = 32
# The routines used, and how many arguments each takes.
_ROUTINES = {"dsytrd": 10, "dsterf": 4, "dormtr": 13}


class _Graphs(NamedTuple):
    """See `solve_small_graphs`."""

    scaled: Csr
    ptr: Ints
    nullities: Ints
    chosen: Ints


class _Canonical(NamedTuple):
    """Room for the eigenvectors as rows, and for the rotation and pivots of one eigenspace."""

    basis: Floats
    rotation: Floats
    pivots: Ints


def solve_small_graphs(
    scaled: sparse.csr_array, ptr: Ints, nullities: Ints, chosen: Ints, values: Floats, vectors: Floats
) -> Bools:
    """Write the chosen graphs' canonical non-null pairs, and say for which of them that succeeded.

    `scaled` holds the normalized weights of all graphs, and graph g has the vertices from ptr[g] and
    nullities[g] components. Its pair j, counted from the trivial one, goes to values[g, j - 1] and to
    column j - 1 of its rows of `vectors`. Graphs with near ties or near zeros are left unsolved.
    """
    size, dim = int((ptr[chosen + 1] - ptr[chosen]).max()), vectors.shape[1]
    solved = np.zeros(len(chosen), np.bool_)
    canonical = _Canonical(np.empty((size, size)), np.empty((dim, size)), np.empty(dim, np.int64))
    reals, letters = np.empty((5 + _WORK_COLUMNS, size)), np.frombuffer(b"LN", np.uint8)
    scratch = np.empty((size, size)), reals, np.ones(5, np.int32), letters, canonical
    graphs = _Graphs(Csr(scaled.indptr, scaled.indices, scaled.data), ptr, nullities, chosen)
    dsytrd, dsterf, dormtr = (routine(*signature) for signature in _ROUTINES.items())
    _solve_each(graphs, dsytrd, dsterf, dormtr, scratch, (values, vectors, solved))
    return solved


@kernel
def _solve_each(
    graphs: _Graphs, dsytrd: Any, dsterf: Any, dormtr: Any, scratch: Any, out: tuple[Floats, Floats, Bools]
) -> None:
    (scaled, ptr, nullities, chosen), (values, vectors, solved) = graphs, out
    matrix, reals, numbers, letters, canonical = scratch
    (basis, _, pivots), diagonal, beside, reflectors = canonical, reals[0], reals[1], reals[2]
    found, spare, work = reals[3], reals[4], reals[5:]
    # Fortran takes every argument by reference. "L" stands for both "lower" and "left".
    order, count, stride, room = numbers.ctypes, numbers[1:].ctypes, numbers[2:].ctypes, numbers[3:].ctypes
    info, lower, plain = numbers[4:].ctypes, letters.ctypes, letters[1:].ctypes
    numbers[2] = len(matrix)
    for turn in range(len(chosen)):
        graph = chosen[turn]
        start, n, first = ptr[graph], ptr[graph + 1] - ptr[graph], nullities[graph]
        stop = n if n <= len(pivots) else len(pivots) + 1
        numbers[0], numbers[3] = n, n * _WORK_COLUMNS
        _fill_laplacian(scaled, start, n, matrix)
        dsytrd(
            lower, order, matrix.ctypes, stride, diagonal.ctypes, beside.ctypes, reflectors.ctypes,
            work.ctypes, room, info,
        )  # fmt: skip
        for i in range(n):
            found[i], spare[i] = diagonal[i], beside[i]
        dsterf(order, found.ctypes, spare.ctypes, info)
        end = _end_of_ties(found, first, stop, n) if numbers[4] == 0 else -1
        if end < 0 or not _inverse_iteration(diagonal[:n], beside, found[first:end], work, basis):
            continue
        numbers[1] = end - first
        dormtr(
            lower, lower, plain, order, count, matrix.ctypes, stride, reflectors.ctypes, basis.ctypes, stride,
            work.ctypes, room, info,
        )  # fmt: skip
        solved[turn] = _write_canonical(
            found[:end], first, stop, canonical, values[graph], vectors[start : start + n]
        )


@subroutine
def _fill_laplacian(scaled: Csr, start: int, n: int, matrix: Floats) -> None:
    indptr, indices, weights = scaled
    for i in range(n):
        for j in range(i, n):
            matrix[i, j] = 0.0
        for edge in range(indptr[start + i], indptr[start + i + 1]):
            matrix[i, indices[edge] - start] = -weights[edge]
            matrix[i, i] = 1.0


@subroutine
def _end_of_ties(values: Floats, first: int, stop: int, n: int) -> int:
    """Where the group of values[stop - 1] ends, or -1 if a gap from `first` to there is unclear."""
    if values[first] < _CLEAR_GAP:
        return -1
    for end in range(first + 1, n):
        gap = values[end] - values[end - 1]
        if 2 * TIE_WIDTH < gap < _CLEAR_GAP:
            return -1
        if gap >= _CLEAR_GAP and end >= stop:
            return end
    return n


@subroutine
def _inverse_iteration(diagonal: Floats, beside: Floats, values: Floats, work: Floats, basis: Floats) -> bool:
    """Put a tridiagonal matrix's eigenvectors into the rows of `basis`, and say whether they are accurate.

    Two steps from noise do, where LAPACK's DSTEIN would take as long as all the rest.
    """
    n, seed, error = len(diagonal), 1, 0.0
    for j in range(len(values)):
        x = basis[j]
        for i in range(n):
            seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF
            x[i] = seed / 2**31 - 0.5
        for _ in range(2):
            _solve_shifted(diagonal, beside, values[j] - _OFFSET, work, x)
            for other in range(j):
                if values[j] - values[other] < _APART:
                    overlap = dot(x, basis[other], n)
                    for i in range(n):
                        x[i] -= overlap * basis[other, i]
            scale = 1 / np.sqrt(dot(x, x, n))
            for i in range(n):
                x[i] *= scale
        for i in range(n):
            residual = (diagonal[i] - values[j]) * x[i] + (beside[i - 1] * x[i - 1] if i > 0 else 0.0)
            residual += beside[i] * x[i + 1] if i + 1 < n else 0.0
            error += residual * residual
    return error <= len(values) * _MOST_ERROR**2


@subroutine
def _solve_shifted(diagonal: Floats, beside: Floats, shift: float, upper: Floats, x: Floats) -> None:
    """Solve (T - shift I) y = x in place, by Gaussian elimination with row exchanges."""
    n, held = len(diagonal), (diagonal[0] - shift, beside[0], 0.0, x[0])
    for i in range(n - 1):
        below = beside[i], diagonal[i + 1] - shift, beside[i + 1] if i + 2 < n else 0.0, x[i + 1]
        top, rest = (below, held) if abs(below[0]) > abs(held[0]) else (held, below)
        inverse = 1 / top[0]
        upper[0, i], upper[1, i], x[i] = top[1] * inverse, top[2] * inverse, top[3] * inverse
        held = rest[1] - rest[0] * upper[0, i], rest[2] - rest[0] * upper[1, i], 0.0, rest[3] - rest[0] * x[i]
    x[n - 1], beyond = held[3] / held[0], 0.0
    for i in range(n - 2, -1, -1):
        x[i], beyond = x[i] - upper[0, i] * x[i + 1] - upper[1, i] * beyond, x[i + 1]


@subroutine
def _write_canonical(
    found: Floats, first: int, stop: int, room: _Canonical, values: Floats, out: Floats
) -> bool:
    """`make_canonical` for clear ties. Calling that would cost a small graph more than its solve does."""
    (basis, rotation, pivots), begin, n = room, first, len(out)
    for end in range(first + 1, len(found) + 1):
        if end < len(found) and found[end] - found[end - 1] < _CLEAR_GAP:
            continue
        rows, wanted = basis[begin - first : end - first, :n].T, (end if end < stop else stop) - begin
        if canonical_rotation(rows, ZERO_LENGTH, rotation, pivots[:wanted]) < wanted:
            return False
        for t in range(wanted):
            values[begin + t - 1] = found[begin + t] if found[begin + t] < 2 else 2.0
            for i in range(n):
                out[i, begin + t - 1] = dot(rows[i], rotation[t], end - begin)
        begin = end
    return True
