"""The canonical basis of an eigenspace, and the rule for which eigenvalues are equal."""

import math

import numpy as np

from eigencut._graph.local_rows import LocalRows
from eigencut._runtime.jit import kernel, subroutine
from eigencut._typing import EPS, Floats, Ints

#: A convention: a projected coordinate vector no longer than this counts as zero.
ZERO_LENGTH = 1e-8
#: A convention: eigenvalues within this multiple of the spectrum's bound, beyond their errors, are equal.
TIE_WIDTH = 64 * EPS
# Fitted: in a vector with an error, so does a row of up to this many times its share, within this limit.
_ERROR_MARGIN, _MOST_ERROR = 10, 0.1
# The most basis vectors that are found between two products of matrices.
_BLOCK = 64


def group_ends(values: Floats, errors: Floats, scales: Floats | float) -> Ints:
    """Where each run of equal eigenvalues ends, as exclusive indices.

    `scales` bounds the spectrum, or for each vector the part of the operator where it lives.
    """
    slack = errors + TIE_WIDTH / 2 * scales
    return np.concatenate([values[1:] - values[:-1] > slack[:-1] + slack[1:], [True]]).nonzero()[0] + 1


def eigenspace_around(count: int, values: Floats, errors: Floats, scales: Floats) -> tuple[int, int]:
    """Where the run of equal eigenvalues that holds the last of the first `count` begins and ends."""
    ends = group_ends(values, errors, scales)
    group = int(ends.searchsorted(count))
    return int(ends[group - 1]) if group else 0, int(ends[group])


def canonical_columns(span: Floats, count: int, error: float, rows: LocalRows) -> tuple[Floats, Ints]:
    """The rotation that gives the first `count` canonical vectors of orthonormal columns, and their pivots.

    `error` is that of the columns, below which an entry says nothing of its sign. Each rank in turn
    carries on from the pivot rows that those before it found.
    """
    zero = max(ZERO_LENGTH, min(_ERROR_MARGIN * error, _MOST_ERROR) / math.sqrt(rows.total_rows))
    if rows.comm.size == 1:
        return _first_pivots(span, count, zero)
    pivots, pivot_rows = np.zeros(0, np.int64), span[:0]
    for rank in range(rows.comm.size):
        found = None
        if rank == rows.comm.rank:
            rotation, places = _first_pivots(candidates := np.vstack([pivot_rows, span]), count, zero)
            found = rotation, np.append(pivots, rows.positions)[places], candidates[places]
        rotation, pivots, pivot_rows = rows.comm.broadcast(found, rank)
        if len(pivots) == count:
            break
    return rotation, pivots


def _first_pivots(span: Floats, count: int, zero: float) -> tuple[Floats, Ints]:
    """Block Gram-Schmidt, twice over. Pivots usually come early, so few rows are read."""
    rotation, pivots = np.empty((count, span.shape[1])), np.empty(count, np.int64)
    found, start, length = 0, 0, _BLOCK
    while found < count and start < len(span):
        rows, earlier, new = (
            np.array(span[start : start + length], order="C"),
            rotation[:found],
            rotation[found:],
        )
        for _ in range(2 if found else 0):
            rows -= rows @ earlier.T @ earlier
        added = canonical_rotation(rows, zero, new, pivots[found : found + _BLOCK])
        if found and added:  # cancellation within the block magnifies what is left of earlier vectors
            rows = new[:added] - new[:added] @ earlier.T @ earlier
            canonical_rotation(rows, 0.0, new, np.empty(added, np.int64))
        pivots[found : found + added] += start
        found += added
        start, length = (pivots[found - 1] + 1, _BLOCK) if added == _BLOCK else (start + length, 2 * length)
    return rotation.T, pivots[:found]


@subroutine
def dot(x: Floats, y: Floats, n: int) -> float:
    """The inner product of the first n entries, with the same bits compiled or not."""
    total = 0.0
    for i in range(n):
        total += x[i] * y[i]
    return total


@kernel
def canonical_rotation(rows: Floats, zero: float, rotation: Floats, pivots: Ints) -> int:
    """Find the canonical basis of the span of the orthonormal columns of `rows`.

    Row i holds the coordinates of the projection of the i-th coordinate vector. These are
    orthonormalised in order, skipping any left no longer than `zero`. Basis vector t is
    ``rows @ rotation[t]`` and is first non-zero at ``pivots[t]``. Stops when `pivots` is full, and
    returns how many were found.
    """
    size = rows.shape[1]
    found = 0
    for i in range(rows.shape[0]):
        if found == len(pivots):
            break
        for a in range(size):
            rotation[found, a] = rows[i, a]
        for _ in range(2):
            for t in range(found):
                overlap = dot(rotation[t], rotation[found], size)
                for a in range(size):
                    rotation[found, a] -= overlap * rotation[t, a]
        length = np.sqrt(dot(rotation[found], rotation[found], size))
        if length > zero:
            for a in range(size):
                rotation[found, a] /= length
            pivots[found] = i
            found += 1
    return found
