"""Lower bounds on distances from inner products, with rounding allowed for."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from eigencut._typing import Array, Floats, Ints
from eigencut._points.build.geometry import cached_rows, map_blocks, squared_lengths
from eigencut._points.build.point_set import Rows

# Rows are grouped around this many centres at most, each with about this many rows or more.
_MOST_CELLS, _CELL_ROWS = 96, 400
# The centres are fitted to this many rows for each.
_SAMPLE_PER_CELL = 16


class Cells(NamedTuple):
    """Balls that between them hold all rows."""

    members: list[Ints]
    centres: Array
    radii: Floats


class Centred:
    """Rows moved to the origin and scaled, so that their inner products lose few digits.

    The score of a row for a `placed` query is ``halves[row] - query @ rows[row]``, and `bounds`
    turns scores into distances, counted in `unit`, that are never too long.
    """

    def __init__(self, rows: Rows, dtype: Any) -> None:
        n, dim = rows.shape
        self.dtype, self.unit, self.reach = dtype, 1.0, float(np.finfo(dtype).max) ** 0.375
        if sparse.issparse(rows):
            self.rows, self.columns = rows, rows.T.tocsr()
            dim = int(np.diff(rows.indptr).max())
        else:
            sample = np.sort(rows[:: n // 64 + 1], axis=0).astype(np.float64)
            self.origin = sample[len(sample) // 2].astype(np.result_type(rows, dtype))
            spread = np.sort(abs(rows[:: n // 64 + 1] - sample[len(sample) // 2]).max(axis=1))[
                len(sample) // 2
            ]
            self.unit = 2.0 ** int(np.frexp(spread)[1])
            self.rows = np.empty((n, dim), dtype)
            map_blocks(lambda block: self.placed(rows[block], self.rows[block]), n, 4 * cached_rows(dim))
            self.columns = self.rows.T
        self.shrink = 1 - (dim + 16) * float(np.finfo(dtype).eps)
        self.halves = self._halves(self.rows)

    def placed(self, queries: Rows, out: Array | None = None) -> Rows:
        """Queries moved and scaled as the rows were. Clipping keeps squares finite, and only shortens."""
        if sparse.issparse(queries):
            return queries
        out = np.empty(queries.shape, self.dtype) if out is None else out
        with np.errstate(over="ignore"):
            return np.clip((queries - self.origin) / self.unit, -self.reach, self.reach, out=out)

    def scores(self, placed: Rows) -> Array:
        """The score of every row for each query."""
        products = placed @ self.columns
        products = products.toarray() if sparse.issparse(products) else products
        return np.subtract(self.halves, products, out=products)

    def bounds(self, placed: Rows, scores: Array) -> Floats:
        """Lower bounds on distances, from a row of scores for each query."""
        return np.sqrt(np.maximum(2 * scores + self.shrink * squared_lengths(placed)[:, None], 0))

    def slack(self, placed: Rows, indices: Ints) -> Floats:
        """How far the squares of the `bounds` of these rows may fall short."""
        squares = squared_lengths(placed)[:, None] + 2 * self.halves[indices]
        return np.where(squares < self.reach**2 / 2, 2 * (1 - self.shrink) * squares, np.inf)

    def clearances(self, placed: Array) -> Floats:
        """For each query and cell, a distance that no member is nearer than. It may be negative."""
        _, centres, radii = self.cells
        return self.bounds(placed, self._halves(centres) - placed @ centres.T) - radii

    @cached_property
    def cells(self) -> Cells:
        """Dense rows, grouped by two steps of k-means on a sample."""
        n, dim = self.rows.shape
        count = min(n // _CELL_ROWS + 1, _MOST_CELLS)
        sample = self.rows[np.random.default_rng(0).integers(n, size=count * _SAMPLE_PER_CELL)]
        centres = sample[:count]
        for _ in range(2):
            taken = np.equal.outer(np.unique(nearest := self._nearest(sample, centres)[0]), nearest)
            centres = (taken / taken.sum(axis=1, keepdims=True)).astype(self.dtype) @ sample
        parts = map_blocks(lambda block: self._nearest(self.rows[block], centres), n, 16 * cached_rows(dim))
        labels, distances = map(np.concatenate, zip(*parts, strict=True))
        radii = np.zeros(len(centres))
        np.maximum.at(radii, labels, distances)
        ends = np.bincount(labels, minlength=len(centres)).cumsum()
        return Cells(np.split(labels.argsort(kind="stable").astype(np.int32), ends[:-1]), centres, radii)

    def _nearest(self, rows: Array, centres: Array) -> tuple[Ints, Floats]:
        """Each row's nearest centre, and an upper bound on its distance."""
        labels = (self._halves(centres) - rows @ centres.T).argmin(axis=1)
        return labels, np.sqrt(squared_lengths(rows - centres[labels]) * (2 - self.shrink))

    def _halves(self, rows: Rows) -> Array:
        return (self.shrink / 2 * squared_lengths(rows)).astype(self.dtype)
