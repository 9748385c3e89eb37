"""The canonical basis of an eigenspace, and the rule for which eigenvalues are equal."""

import numpy as np

from eigencut.arrays import EPS, Floats, Ints
from eigencut.runtime.kernels import kernel

#: A projected coordinate vector no longer than this counts as zero.
ZERO_LENGTH = 1e-8
#: Eigenvalues within this multiple of the spectrum's bound, beyond their errors, are equal.
TIE_WIDTH = 64 * EPS


def group_ends(values: Floats, errors: Floats, bound: float) -> Ints:
    """Where each run of equal eigenvalues ends, as exclusive indices."""
    apart = np.diff(values) > errors[:-1] + errors[1:] + TIE_WIDTH * bound
    return np.append(np.flatnonzero(apart) + 1, len(values))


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
