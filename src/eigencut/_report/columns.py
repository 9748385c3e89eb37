"""A table's columns: which set a part apart, their typical values, and the plane that shows most of them."""

from __future__ import annotations

import numpy as np
from scipy import linalg, sparse

from eigencut._points.build.point_set import PointsLike, as_point_set
from eigencut._points.build.scaling import Scaling
from eigencut._report.wording import number
from eigencut._typing import Array, Floats, Ints

# Quantiles and directions are taken from about this many rows.
_SAMPLE = 20_000
# Values are far out if they lie beyond the middle nine tenths by this many times the range of those.
_FAR = 3.0


def _sample(rows: Array) -> Array:
    n = rows.shape[0]
    return rows if n <= _SAMPLE else rows[np.sort(np.random.default_rng(0).choice(n, _SAMPLE, replace=False))]


def _dense(rows: Array) -> Floats:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, np.float64)  # type: ignore[attr-defined]


def pulled_in(rows: Array) -> Array:
    """Dense rows with far-out values moved to the edge of the others, so that those keep their room."""
    sample = _dense(_sample(rows))
    ordered, skipped = np.sort(sample, axis=0), max(len(sample) // 20, int(len(sample) > 5))
    low, high = ordered[skipped], ordered[-1 - skipped]
    reach = np.where(high > low, _FAR * (high - low), np.inf)
    near = (low - reach <= rows) & (rows <= high + reach)
    if near.all():
        return rows
    return rows.clip(rows.min(0, where=near, initial=rows.max()), rows.max(0, where=near, initial=rows.min()))


def principal_plane(rows: Array) -> Floats:
    """Dense or sparse rows, projected on the two directions in which a sample of them spreads most.

    This is randomised PCA, by subspace iteration (Halko, Martinsson and Tropp 2011).
    """
    sample = _sample(rows).astype(np.float64)
    sample = sample / (scale := abs(sample).max() or 1.0)
    mean = np.asarray(sample.mean(axis=0)).ravel()
    directions = np.random.default_rng(0).standard_normal((rows.shape[1], min(rows.shape[1], 8)))
    for _ in range(8):
        directions = linalg.qr(sample.T @ (sample @ directions - mean @ directions), mode="economic")[0]
    turn = linalg.svd(sample @ directions - mean @ directions, full_matrices=False)[2]
    directions = directions @ turn[:2].T
    return rows @ directions - scale * (mean @ directions)


class Columns:
    """The points of a result, in the user's units."""

    def __init__(self, points: PointsLike, standardized: bool = False) -> None:
        self.rows, _, given = as_point_set(points)
        self.names = given or [f"column {at + 1}" for at in range(self.rows.shape[1])]
        #: The rows without far-out values, which would swamp any mean.
        self.tamed = self.rows if sparse.issparse(self.rows) else pulled_in(self.rows)
        self._standardized, self._some_rows = standardized, _sample(self.rows)
        self._scaling = Scaling.of(_sample(self.tamed))
        self._centre = self._mean(np.arange(self.rows.shape[0]))

    def _mean(self, members: Ints) -> Floats:
        return np.asarray(self._scaling.applied(self.tamed[_sample(members)]).mean(axis=0))

    def plane(self) -> Floats:
        """The first two principal components, of the columns as the graph weighed them."""
        return principal_plane(self._scaling.applied(self.tamed) if self._standardized else self.tamed)

    def shifts(self, members: Ints) -> Floats:
        """How far the members' mean lies above that of all rows, in standard deviations of each column."""
        return self._mean(members) - self._centre

    def values(self, columns: Ints) -> Floats:
        """Some of the columns, dense."""
        return _dense(self.rows[:, columns])

    def typical(self, members: Ints, columns: Ints) -> list[tuple[str, str, str]]:
        """For each column: the members' median, the range of their middle half, and the median of all rows.

        Where most of a column is one value, as with flags and counts of words, means tell more.
        """
        own, whole = (_dense(rows[:, columns]) for rows in (self.rows[members], self._some_rows))
        low, middle, high = np.quantile(own, [0.25, 0.5, 0.75], axis=0)
        usual = np.median(whole, axis=0)
        flat = (whole == usual).mean(axis=0) >= 0.5
        middle[flat], usual[flat] = own[:, flat].mean(axis=0), whole[:, flat].mean(axis=0)
        # Years, postcodes and coordinates differ only in their later digits.
        spreads = self._scaling.deviations[columns]
        digits = (3 + np.log10(np.maximum(abs(usual), spreads)) - np.log10(spreads)).round().clip(4, 15)
        texts = []
        for at, places in enumerate(digits.astype(int)):
            value, first, last, other = (number(each[at], places) for each in (middle, low, high, usual))
            texts.append((value, "mean" if flat[at] else f"{first} to {last}", other))
        return texts
