"""The canonical basis of an eigenspace, and the rule for which eigenvalues are equal."""

import numpy as np

from eigencut._runtime.jit import kernel
from eigencut._typing import EPS, Floats, Ints

#: A projected coordinate vector no longer than this counts as zero.
ZERO_LENGTH = 1e-8
#: Eigenvalues within this multiple of the spectrum's bound, beyond their errors, are equal.
TIE_WIDTH = 64 * EPS


def group_ends(values: Floats, errors: Floats, scales: Floats | float) -> Ints:
    """Where each run of equal eigenvalues ends, as exclusive indices.

    `scales` bounds the spectrum, or for each vector the part of the operator where it lives.
    """
    slack = errors + TIE_WIDTH / 2 * scales
    return np.append(np.flatnonzero(np.diff(values) > slack[:-1] + slack[1:]) + 1, len(values))


def zero_length(n: int, noise: float) -> float:
    """The length up to which a row counts as zero, among n rows of columns whose error is `noise`."""
    return max(ZERO_LENGTH, min(10 * noise, 0.1) / np.sqrt(n))


def canonical_columns(rows: Floats, count: int, noise: float = 0.0) -> tuple[Floats, Ints]:
    """The rotation that gives the first `count` canonical vectors of a span, and their pivots.

    `noise` is the error of the columns, below which an entry says nothing of its sign.
    """
    zero = zero_length(len(rows), noise)
    rotation, pivots = np.empty((count, rows.shape[1])), np.empty(count, np.int64)
    # Pivots usually come early, and a copy of all rows would cost more than finding them.
    if canonical_rotation(np.ascontiguousarray(rows[: 64 + 2 * count]), zero, rotation, pivots) < count:
        canonical_rotation(np.ascontiguousarray(rows), zero, rotation, pivots)
    return rotation.T, pivots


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
                overlap = 0.0
                for a in range(size):
                    overlap += rotation[t, a] * rotation[found, a]
                for a in range(size):
                    rotation[found, a] -= overlap * rotation[t, a]
        square = 0.0
        for a in range(size):
            square += rotation[found, a] * rotation[found, a]
        length = np.sqrt(square)
        if length > zero:
            for a in range(size):
                rotation[found, a] /= length
            pivots[found] = i
            found += 1
    return found
