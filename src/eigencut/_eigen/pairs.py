"""Eigenpairs of one connected graph, as the solvers hand them over."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigencut._eigen.canonical import canonical_columns, group_ends
from eigencut._eigen.work import Work
from eigencut._typing import EPS, Floats, Ints


class Pairs(NamedTuple):
    """The lowest non-trivial eigenpairs.

    `vectors` holds the trivial vector and then one orthonormal column for each value.
    """

    values: Floats
    errors: Floats
    scales: Floats  #: see `group_ends`
    noise: Floats  #: the error of each vector
    vectors: Floats
    solver: str
    converged: bool = True
    work: Work = Work()

    def truncated(self, count: int) -> Pairs:
        """The first `count` pairs."""
        columns = (column[:count] for column in self[:4])
        return Pairs._make((*columns, np.ascontiguousarray(self.vectors[:, : count + 1]), *self[5:]))


class CanonicalPairs(NamedTuple):
    """Pairs in the canonical basis."""

    pairs: Pairs
    pivots: Ints  #: where each vector is first not zero
    splits: bool  #: whether the next eigenvalue equals the last


def canonical_pairs(
    pairs: Pairs,
    count: int,
    find_basis: Callable[[Floats, int, float], tuple[Floats, Ints]] = canonical_columns,
) -> CanonicalPairs:
    """Turn the first `count` vectors to the canonical basis, in place. Eigenspaces must be whole.

    Where `pairs` holds only some of the rows, `find_basis` must take the others into account.
    """
    signs, pivots = np.ones(count + 1), np.empty(count, np.int64)
    begin, gaps = 0, np.diff(pairs.values, prepend=-np.inf, append=np.inf)
    blurs = pairs.errors + EPS * pairs.scales
    for end in group_ends(pairs.values, pairs.errors, pairs.scales).tolist():
        kept, columns = min(end, count), pairs.vectors[:, begin + 1 : end + 1]
        # Besides its own error, a vector is mixed with its neighbours in the spectrum.
        noise = pairs.noise[begin:end].max() + blurs[begin:end].max() / min(gaps[begin], gaps[end])
        rotation, pivots[begin:kept] = find_basis(columns, kept - begin, noise)
        if end - begin == 1:
            signs[end] = np.sign(rotation[0, 0])
        else:
            columns[:, : kept - begin] = columns @ rotation
        if (begin := end) >= count:
            break
    pairs = pairs.truncated(count)
    np.multiply(pairs.vectors, signs, out=pairs.vectors)
    return CanonicalPairs(pairs, pivots, begin > count)
