"""Eigenpairs of one problem, as the solvers hand them over."""

from __future__ import annotations

import bisect
import math
from typing import NamedTuple

import numpy as np

from eigencut._eigen.canonical import canonical_columns, group_ends
from eigencut._eigen.work import Work
from eigencut._graph.local_rows import LocalRows
from eigencut._runtime.pool import free_threads, parallel_map
from eigencut._typing import EPS, Floats, Ints

#: Fitted: the error that rounding alone leaves in a unit eigenvector.
LEAST_VECTOR_ERROR = 100 * EPS
# Fitted: the entries of a matrix for which waking another thread pays.
_ENTRIES_A_THREAD = 200_000


class Pairs(NamedTuple):
    """The lowest non-trivial eigenpairs of M^(-1/2) A M^(-1/2).

    `vectors` holds the problem's null vector, if it has one, and then one orthonormal column for each value.
    """

    values: Floats
    errors: Floats
    scales: Floats  #: see `group_ends`
    vector_errors: Floats
    vectors: Floats
    solver: str
    #: Whether the vectors are, but for their signs, those whose residuals were measured.
    is_verified: bool = False
    converged: bool = True
    work: Work = Work()
    #: In the canonical basis: where each vector is first not zero, and whether the next value ties.
    pivots: Ints = np.zeros(0, np.int64)
    splits: bool = False

    @property
    def nontrivial(self) -> Floats:
        """A view of the columns that belong to the values."""
        return self.vectors[:, self.vectors.shape[1] - len(self.values) :]


def make_canonical(pairs: Pairs, count: int, most_spread: Floats | float, rows: LocalRows) -> Pairs:
    """Turn the first `count` vectors to the canonical basis, in place. Eigenspaces must be whole.

    Values that are merely too close to tell apart can chain into a long run. It is cut wherever it would
    exceed its first value by `most_spread`, since mixing those vectors would spoil them.
    """
    values, vectors, n_null = pairs.values, pairs.nontrivial, pairs.vectors.shape[1] - len(pairs.values)
    signs, pivots, begin, rotated = np.ones(n_null + count), np.empty(count, np.int64), 0, False
    gaps = [math.inf, *(values[1:] - values[:-1]).tolist(), math.inf]
    vector_errors = pairs.vector_errors.tolist()
    value_uncertainty = (pairs.errors + EPS * pairs.scales).tolist()
    ends = group_ends(values, pairs.errors, pairs.scales).tolist()
    limits = values.searchsorted(values + most_spread, "right").tolist()
    while begin < count:
        end = min(ends[bisect.bisect(ends, begin)], limits[begin])
        kept, span = min(end, count), vectors[:, begin:end]
        # Besides its own error, a vector is mixed with its neighbours in the spectrum (Davis and Kahan).
        mixing = max(value_uncertainty[begin:end]) / min(gaps[begin], gaps[end])
        error = max(vector_errors[begin:end]) + mixing
        rotation, pivots[begin:kept] = canonical_columns(span, kept - begin, error, rows)
        if end - begin == 1:
            signs[n_null + begin] = math.copysign(1, rotation[0, 0])
        else:
            span[:, : kept - begin], rotated = span @ rotation, True
        begin = end
    vectors = np.ascontiguousarray(pairs.vectors[:, : n_null + count])
    if signs.min() < 0:
        parts = np.array_split(vectors, min(free_threads(), 1 + vectors.size // _ENTRIES_A_THREAD))
        parallel_map(lambda part: np.multiply(part, signs, out=part), parts)
    pairs = Pairs._make((*(column[:count] for column in pairs[:4]), vectors, *pairs[5:]))
    return pairs._replace(is_verified=pairs.is_verified and not rotated, pivots=pivots, splits=begin > count)
