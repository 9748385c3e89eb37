"""The low end of the normalized spectrum for many small graphs, with no return to Python between them.

Each matrix is made tridiagonal, its eigenvalues are found without vectors, and only the wanted vectors
follow, by inverse iteration. That is about half the work of a full decomposition. LAPACK's routines
are passed to the kernel as pointers, which lets Numba cache it and plain Python run it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from eigencut._eigen.canonical import TIE_WIDTH, ZERO_LENGTH, canonical_rotation
from eigencut._eigen.lapack import routine
from eigencut._eigen.operator import Csr
from eigencut._runtime.jit import kernel, subroutine
from eigencut._typing import Bools, Floats, Ints

# Fitted: a smaller gap that is not a tie leaves too much error in the vectors for their pivots to be certain.
_CLEAR_GAP = 1e-6
# Fitted: the largest error in an eigen-equation, or overlap between vectors, that is accepted.
_MOST_ERROR = 1e-13
# LAPACK's workspace, in columns.
_WORK_COLUMNS = 32
# The routines used, and how many arguments each takes.
_ROUTINES = {"dsytrd": 10, "dsterf": 4, "dstein": 13, "dormtr": 13}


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
    reals, integers = np.empty((5 + _WORK_COLUMNS, size)), np.ones((4, max(size, 8)), np.int32)
    scratch = np.empty((size, size)), reals, integers, np.frombuffer(b"LN", np.uint8), canonical
    graphs = _Graphs(Csr(scaled.indptr, scaled.indices, scaled.data), ptr, nullities, chosen)
    dsytrd, dsterf, dstein, dormtr = (routine(*signature) for signature in _ROUTINES.items())
    _solve_each(graphs, dsytrd, dsterf, dstein, dormtr, scratch, (values, vectors, solved))
    return solved


@kernel
def _solve_each(
    graphs: _Graphs,
    dsytrd: Any,
    dsterf: Any,
    dstein: Any,
    dormtr: Any,
    scratch: Any,
    out: tuple[Floats, Floats, Bools],
) -> None:
    (scaled, ptr, nullities, chosen), (values, vectors, solved) = graphs, out
    matrix, reals, integers, letters, canonical = scratch
    (basis, _, pivots), diagonal, beside, reflectors = canonical, reals[0], reals[1], reals[2]
    found, spare, work = reals[3], reals[4], reals[5:]
    numbers, blocks, spare_integers, failures = integers[0], integers[1], integers[2], integers[3]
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
        end = _end_of_ties(found, first, stop, n)
        if numbers[4] != 0 or end < 0:
            continue
        numbers[1] = end - first
        dstein(
            order, diagonal.ctypes, beside.ctypes, count, found[first:].ctypes, blocks.ctypes, order,
            basis.ctypes, stride, work.ctypes, spare_integers.ctypes, failures.ctypes, info,
        )  # fmt: skip
        if numbers[4] != 0 or not _accurate(diagonal[:n], beside, found[first:end], basis):
            continue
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
def _accurate(diagonal: Floats, beside: Floats, values: Floats, basis: Floats) -> bool:
    """Whether the rows of `basis` are eigenvectors of the tridiagonal matrix, orthogonal where they tie."""
    n = len(diagonal)
    for j in range(len(values)):
        for i in range(n):
            residual = (diagonal[i] - values[j]) * basis[j, i]
            residual += beside[i - 1] * basis[j, i - 1] if i > 0 else 0.0
            residual += beside[i] * basis[j, i + 1] if i + 1 < n else 0.0
            if not abs(residual) <= _MOST_ERROR:
                return False
        for other in range(j):
            if values[j] - values[other] < _CLEAR_GAP:
                overlap = 0.0
                for i in range(n):
                    overlap += basis[j, i] * basis[other, i]
                if abs(overlap) > _MOST_ERROR:
                    return False
    return True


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
                entry = 0.0
                for a in range(end - begin):
                    entry += rows[i, a] * rotation[t, a]
                out[i, begin + t - 1] = entry
        begin = end
    return True
