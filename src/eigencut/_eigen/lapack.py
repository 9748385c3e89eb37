"""LAPACK's symmetric eigensolver, for large matrices in stages between which Ctrl-C is heard."""

from __future__ import annotations

import ctypes
import functools
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg

from eigencut._runtime.blas import limit_own_thread
from eigencut._runtime.context import report_progress
from eigencut._runtime.pool import free_threads, parallel_map
from eigencut._typing import Floats

# Up to this size one call of LAPACK takes less than a second.
_AT_ONCE = 1200
# Fitted: the partial driver is quicker for under this share of the pairs, and trusted up to this overlap.
_PARTIAL_SHARE, _MOST_OVERLAP = 0.2, 1e-13
# The columns that are reduced together, and those that one thread updates or transforms at a time.
_PANEL, _STRIP = 32, 128


@functools.cache
def routine(name: str, n_arguments: int, library: str = "lapack") -> Any:
    """A Fortran routine that takes addresses. Unlike SciPy's wrappers, it releases the GIL."""
    from numba.extending import get_cython_function_address

    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(address)


def _call(name: str, *arguments: Any, library: str = "lapack") -> None:
    """Pass letters, numbers and the first entries of arrays by reference."""
    kinds: dict[type, Any] = {bytes: "S1", int: np.int32, float: np.float64}
    arrays = [np.asarray(argument, kinds.get(type(argument))) for argument in arguments]
    routine(name, len(arrays), library)(*(array.ctypes.data for array in arrays))


def eigensolver(matrix: Floats) -> Callable[[int], tuple[Floats, Floats]]:
    """A function that gives at least so many lowest pairs of a symmetric matrix, which may be overwritten."""
    if len(matrix) <= _AT_ONCE:
        return functools.partial(_lowest_at_once, matrix)
    reflectors, n, unit = matrix.T, len(matrix), 2.0 ** (math.frexp(matrix.diagonal().max())[1] - 1)
    reflectors /= unit
    values, beside, factors = _tridiagonalize(reflectors)
    basis = _divide_and_conquer(values, beside)

    def transform(strip: Floats) -> None:
        work = np.empty(64 * (_STRIP + 65))
        terms = reflectors, n, factors, strip, n, work, len(work)
        _call("dormtr", b"L", b"L", b"N", n, strip.shape[1], *terms, 0)

    def lowest(count: int) -> tuple[Floats, Floats]:
        vectors, step = basis[:, :count].copy("F"), free_threads()
        strips = [vectors[:, start : start + _STRIP] for start in range(0, count, _STRIP)]
        for start in range(0, len(strips), step):
            parallel_map(transform, strips[start : start + step])
        return values[:count] * unit, vectors

    return lowest


def _lowest_at_once(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    if count < _PARTIAL_SHARE * len(matrix):
        try:
            values, vectors = linalg.eigh(matrix, subset_by_index=(0, count - 1), check_finite=False)
            if len(values) == count and np.abs(vectors.T @ vectors - np.eye(count)).max() < _MOST_OVERLAP:
                return values, vectors
        except linalg.LinAlgError:  # the partial driver can fail on tight clusters
            pass
    return linalg.eigh(matrix, driver="evd", check_finite=False)


def _tridiagonalize(a: Floats) -> tuple[Floats, Floats, Floats]:
    """DSYTRD on the lower triangle of `a`: the diagonal, the one beside it, and the reflectors' factors."""
    n = len(a)
    beside, factors, w = np.zeros(n), np.zeros(n), np.empty((n, _PANEL), order="F")

    def update(first: int, start: int) -> None:
        """Subtract V W' + W V' from a strip of columns, where V is the panel from column `first`."""
        for left, right in ((a[start:, first:], w[start:]), (w[start:], a[start:, first:])):
            shape, terms = (n - start, min(_STRIP, n - start), _PANEL), (-1.0, left, n, right, n, 1.0)
            _call("dgemm", b"N", b"T", *shape, *terms, a[start:, start:], n, library="blas")

    for first in range(0, n, _PANEL):
        report_progress("solving for eigenvectors", 1 - (1 - first / n) ** 3)
        sizes = n - first, min(_PANEL, n - first)
        _call("dlatrd", b"L", *sizes, a[first:, first:], n, beside[first:], factors[first:], w[first:], n)
        parallel_map(functools.partial(update, first), range(first + _PANEL, n, _STRIP))
    return a.diagonal().copy(), beside, factors


def _divide_and_conquer(diagonal: Floats, beside: Floats) -> Floats:
    """A tridiagonal matrix's eigenvectors; its values replace the `diagonal`.

    DSTEDC has no stages, so it runs on a thread that an interrupted caller leaves behind.
    """
    n, failed = len(diagonal), np.ones(1, np.int32)
    basis, work, integers = (
        np.empty((n, n), order="F"),
        np.empty(n * (n + 4) + 1),
        np.empty(5 * n + 3, np.int32),
    )

    def solve() -> None:
        limit_own_thread()
        _call("dstedc", b"I", n, diagonal, beside, basis, n, work, len(work), integers, len(integers), failed)

    (thread := threading.Thread(target=solve, daemon=True)).start()
    while thread.is_alive():
        thread.join(0.1)
    if failed[0]:
        raise linalg.LinAlgError("the tridiagonal eigenproblem did not converge")
    return basis
