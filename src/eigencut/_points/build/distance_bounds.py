"""Lower bounds on distances from inner products, with rounding allowed for."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from eigencut._points.build.geometry import cached_rows, group_means, map_blocks, squared_lengths
from eigencut._points.build.point_set import PointRows
from eigencut._runtime.lazy import cached_property
from eigencut._typing import Array, Floats, Ints

# Fitted, for speed: rows are grouped around this many centres at most, with about this many rows or more
# each. k-means takes this many steps, on this many rows a centre.
_MAX_CELLS, _CELL_ROWS, _KMEANS_STEPS, _SAMPLE_PER_CELL = 96, 400, 2, 16
# The origin and the unit are medians over about this many rows. They only affect speed.
_MEDIAN_ROWS = 64


class KMeansCells(NamedTuple):
    """Balls that between them hold all rows."""

    members: list[Ints]
    centres: Array
    radii: Floats


class DistanceBounds:
    """Rows moved to the origin and scaled, so that their inner products lose few digits.

    |q - x|^2 = |q|^2 + 2 (|x|^2 / 2 - q.x), and the bracket is the score of row x for the query q. Rounding
    changes the sum by at most (dim + 16) eps (|q|^2 + |x|^2), so shrinking both squares by that share
    gives distances, counted in `unit`, that are never too long.
    """

    def __init__(self, rows: PointRows, dtype: Any) -> None:
        n, dim = rows.shape
        # Derived: the square of this coordinate leaves a quarter of the exponent's range for sums.
        self.dtype, self.unit, self.largest = dtype, 1.0, float(np.finfo(dtype).max) ** 0.375
        if sparse.issparse(rows):
            self.rows, self.columns = rows, rows.T.tocsr()
            dim = int(np.diff(rows.indptr).max())
        else:
            sample = rows[:: n // _MEDIAN_ROWS + 1].astype(np.float64)
            middle = np.sort(sample, axis=0)[len(sample) // 2]
            spread = np.sort(abs(sample - middle).max(axis=1))[len(sample) // 2]
            self.origin = middle.astype(np.result_type(rows, dtype))
            self.unit = 2.0 ** int(np.frexp(spread)[1])
            self.rows = np.empty((n, dim), dtype)
            map_blocks(lambda block: self.centred(rows[block], self.rows[block]), n, 4 * cached_rows(dim))
            self.columns = self.rows.T
        self.shrink = 1 - (dim + 16) * float(np.finfo(dtype).eps)
        self.half_squares = self.half_squares_of(self.rows)

    def centred(self, queries: PointRows, out: Array | None = None) -> PointRows:
        """Queries moved and scaled as the rows were. Clipping keeps squares finite, and only shortens."""
        if sparse.issparse(queries):
            return queries
        out = np.empty(queries.shape, self.dtype) if out is None else out
        with np.errstate(over="ignore"):
            return np.clip((queries - self.origin) / self.unit, -self.largest, self.largest, out=out)

    def half_squares_of(self, rows: PointRows) -> Array:
        """|x|^2 / 2 for each row, shrunk."""
        return (self.shrink / 2 * squared_lengths(rows)).astype(self.dtype)

    def scores(self, centred: PointRows) -> Array:
        """The score of every row for each query."""
        products = centred @ self.columns
        products = products.toarray() if sparse.issparse(products) else products
        return np.subtract(self.half_squares, products, out=products)

    def lower(self, centred: PointRows, scores: Array) -> Floats:
        """Lower bounds on distances, from a row of scores for each query."""
        return np.sqrt(np.maximum(2 * scores + self.shrink * squared_lengths(centred)[:, None], 0))

    def slack(self, centred: PointRows, indices: Ints) -> Floats:
        """How far the squares of the `lower` bounds for these rows may fall short."""
        squares = squared_lengths(centred)[:, None] + 2 * self.half_squares[indices]
        return np.where(squares < self.largest**2 / 2, 2 * (1 - self.shrink) * squares, np.inf)

    def to_cells(self, centred: Array) -> Floats:
        """For each query and cell, |q - centre| - radius: no member is nearer. It may be negative."""
        _, centres, radii = self.cells
        return self.lower(centred, self.half_squares_of(centres) - centred @ centres.T) - radii

    @cached_property
    def cells(self) -> KMeansCells:
        """Dense rows, grouped by their nearest centre."""
        n, dim = self.rows.shape
        centres = self.kmeans(min(n // _CELL_ROWS + 1, _MAX_CELLS))[0]
        labels, radii = self.nearest(self.rows, centres), np.zeros(len(centres))

        def squares(block: slice) -> Floats:
            return squared_lengths(self.rows[block] - centres[labels[block]])

        np.maximum.at(radii, labels, np.concatenate(map_blocks(squares, n, 4 * cached_rows(dim))))
        return KMeansCells(members_of(labels, len(centres)), centres, np.sqrt(radii * (2 - self.shrink)))

    def kmeans(self, count: int) -> tuple[Array, Floats]:
        """Up to `count` rough centres from a sample of the rows, and the share of rows that each has."""
        sample = self.rows[np.random.default_rng(0).integers(len(self.rows), size=count * _SAMPLE_PER_CELL)]
        centres = sample[:count]
        for _ in range(_KMEANS_STEPS):
            labels = np.unique(self.nearest(sample, centres), return_inverse=True)[1]
            centres = group_means(sample, labels, self.dtype)
        return centres, np.bincount(labels) / len(sample)

    def nearest(self, centred: Array, centres: Array) -> Ints:
        """Each row's nearest centre."""
        half_squares = self.half_squares_of(centres)

        def labels(block: slice) -> Ints:
            return (half_squares - centred[block] @ centres.T).argmin(axis=1)

        return np.concatenate(map_blocks(labels, len(centred), 8 * cached_rows(max(centres.shape))))


def members_of(labels: Ints, count: int) -> list[Ints]:
    """The ascending indices that bear each of `count` labels."""
    ends = np.bincount(labels, minlength=count).cumsum()
    order = labels.astype(np.min_scalar_type(count)).argsort(kind="stable")  # short integers get a radix sort
    return np.split(order.astype(np.int32), ends[:-1])
