"""Eigenpairs of one problem, as the solvers hand them over."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._eigen.canonical import canonical_columns, group_ends
from eigencut._eigen.work import Work
from eigencut._graph.local_rows import LocalRows
from eigencut._typing import EPS, Floats, Ints

#: Fitted: the error that rounding alone leaves in a unit eigenvector.
LEAST_VECTOR_ERROR = 100 * EPS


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
    converged: bool = True
    work: Work = Work()
    #: In the canonical basis: where each vector is first not zero, and whether the next value ties.
    pivots: Ints = np.zeros(0, np.int64)
    splits: bool = False

    @property
    def nontrivial(self) -> Floats:
        """A view of the columns that belong to the values."""
        return self.vectors[:, self.vectors.shape[1] - len(self.values) :]

    def first(self, count: int) -> Pairs:
        """The first `count` pairs."""
        vectors = np.ascontiguousarray(self.vectors[:, : self.vectors.shape[1] - len(self.values) + count])
        return Pairs._make((*(column[:count] for column in self[:4]), vectors, *self[5:]))


def make_canonical(pairs: Pairs, count: int, most_spread: Floats | float, rows: LocalRows) -> Pairs:
    """Turn the first `count` vectors to the canonical basis, in place. Eigenspaces must be whole.

    Values that are merely too close to tell apart can chain into a long run. It is cut wherever it would
    exceed its first value by `most_spread`, since mixing those vectors would spoil them.
    """
    signs, pivots = np.ones(count), np.empty(count, np.int64)
    begin, gaps = 0, np.diff(pairs.values, prepend=-np.inf, append=np.inf)
    value_uncertainty = pairs.errors + EPS * pairs.scales
    ends = group_ends(pairs.values, pairs.errors, pairs.scales)
    ends = np.minimum(
        ends.repeat(np.diff(ends, prepend=0)), pairs.values.searchsorted(pairs.values + most_spread, "right")
    )
    while begin < count:
        end = int(ends[begin])
        kept, columns = min(end, count), pairs.nontrivial[:, begin:end]
        # Besides its own error, a vector is mixed with its neighbours in the spectrum (Davis and Kahan).
        error = pairs.vector_errors[begin:end].max() + value_uncertainty[begin:end].max() / min(
            gaps[begin], gaps[end]
        )
        rotation, pivots[begin:kept] = canonical_columns(columns, kept - begin, error, rows)
        if end - begin == 1:
            signs[begin] = np.sign(rotation[0, 0])
        else:
            columns[:, : kept - begin] = columns @ rotation
        begin = end
    pairs = pairs.first(count)
    np.multiply(pairs.vectors, np.append([1.0] * (pairs.vectors.shape[1] - count), signs), out=pairs.vectors)
    return pairs._replace(pivots=pivots, splits=begin > count)
