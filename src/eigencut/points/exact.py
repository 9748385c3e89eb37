"""Two exact ways to propose the nearest rows: a k-d tree, and blocks of inner products.

Each returns candidates sorted by distance, and a distance that no other row is nearer than.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from eigencut.arrays import EPS, Array, Floats, Ints
from eigencut.points.geometry import cached_rows, distances_between, map_blocks, row_cost, squared_lengths
from eigencut.points.table import Rows

# Entries in one block of inner products, and the queries that keep a matrix product efficient.
_BLOCK_ENTRIES = 2**21
_LEAST_QUERIES = 128
# Scores are first compared by the minima of groups of this many.
_GROUP = 16
# Beyond this many candidates float32 has failed to tell rows apart, and float64 takes over.
_FLOAT32_WIDTH = 256
# The tree finds nothing for a query whose squared distances overflow.
_FARTHEST = 1e150


class Candidates(NamedTuple):
    """Rows near each query."""

    indices: Ints
    distances: Floats
    horizon: Floats  #: for each query, a lower bound on the distance of every row not listed


class TreeSearch:
    """Search in few dimensions."""

    spare = 1  #: candidates to ask for beyond those wanted

    def __init__(self, rows: Array) -> None:
        from scipy.spatial import KDTree

        self.tree = KDTree(rows, leafsize=24, balanced_tree=False, compact_nodes=False)
        #: Queries in this order find their neighbours in cache.
        self.order = self.tree.indices

    def block_size(self, width: int) -> int:
        """The queries to handle at a time."""
        return cached_rows(width)

    def candidates(self, queries: Array, width: int) -> Candidates:
        """The `width` nearest rows of each query."""
        queries = queries.astype(np.float64, copy=False).clip(-_FARTHEST, _FARTHEST)
        distances, indices = (found.reshape(-1, width) for found in self.tree.query(queries, width))
        return Candidates(indices, distances, distances[:, -1])

    def pairs(self, queries: Array, radius: float) -> tuple[Ints, Ints]:
        """Each query and row no farther apart than `radius`."""
        found = type(self.tree)(queries).sparse_distance_matrix(self.tree, radius, output_type="ndarray")
        return found["i"], found["j"]


class ProductSearch:
    """Search in many dimensions, or among sparse rows.

    Inner products give a lower bound on every distance, rounding allowed for. The rows of least
    bound are then measured exactly.
    """

    spare = 3

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.order = np.arange(rows.shape[0])

    @cached_property
    def single(self) -> Centred:
        """The rows in float32."""
        return Centred(self.rows, np.float32)

    @cached_property
    def _double(self) -> Centred:
        return Centred(self.rows, np.float64)

    def block_size(self, width: int) -> int:
        """The queries to handle at a time."""
        n = self.rows.shape[0]
        return min(max(_BLOCK_ENTRIES // n, _LEAST_QUERIES), max(16 * _BLOCK_ENTRIES // max(n, 8 * width), 1))

    def candidates(self, queries: Rows, width: int) -> Candidates:
        """The `width` rows that seem nearest to each query."""
        rough = width <= _FLOAT32_WIDTH and not sparse.issparse(self.rows)
        indices, horizon = (self.single if rough else self._double).least_bounds(queries, width)
        distances = distances_between(queries, self.rows, indices)
        order = distances.argsort(axis=1)
        return Candidates(
            np.take_along_axis(indices, order, 1), np.take_along_axis(distances, order, 1), horizon
        )

    def pairs(self, queries: Rows, radius: float) -> tuple[Ints, Ints]:
        """Each query and row no farther apart than `radius`."""
        scores, offsets = self._double.scores(queries)
        with np.errstate(over="ignore"):
            limits = (np.square(radius / self._double.unit) - offsets) / 2
        asked, found = np.nonzero(scores <= limits[:, None])
        near, step = np.empty(len(asked), bool), cached_rows(row_cost(self.rows))
        for start in range(0, len(asked), step):
            part = slice(start, start + step)
            near[part] = distances_between(queries[asked[part]], self.rows, found[part, None])[:, 0] <= radius
        return asked[near], found[near]


class Centred:
    """Rows moved to the origin and scaled, so that their inner products lose few digits."""

    def __init__(self, rows: Rows, dtype: Any) -> None:
        n, dim = rows.shape
        self.dtype, self.unit = dtype, 1.0
        if sparse.issparse(rows):
            self.rows, self.columns = rows, rows.T.tocsr()
            dim = int(np.diff(rows.indptr).max())
        else:
            sample = rows[:: n // 64 + 1].astype(np.float64)
            self.centre = np.median(sample, axis=0).astype(rows.dtype).astype(np.result_type(rows, dtype))
            self.unit = 2.0 ** int(np.frexp(np.median(abs(sample - self.centre).max(axis=1)))[1])
            self.rows = np.empty((n, dim), dtype)
            map_blocks(lambda block: self._place(rows[block], self.rows[block]), n, 4 * cached_rows(dim))
            self.columns = self.rows.T
        self.shrink = 1 - (dim + 16) * max(float(np.finfo(dtype).eps), EPS)
        self.halves = (self.shrink / 2 * squared_lengths(self.rows)).astype(dtype)

    def _place(self, rows: Array, out: Array) -> Array:
        """Clipping keeps squares finite, and only shortens distances."""
        reach = float(np.finfo(self.dtype).max) ** 0.375
        with np.errstate(over="ignore"):
            return np.clip((rows - self.centre) / self.unit, -reach, reach, out=out)

    def scores(self, queries: Rows) -> tuple[Array, Floats]:
        """Scores and offsets such that no distance is below ``unit * sqrt(2 * score + offset)``."""
        if sparse.issparse(queries):
            products = (queries @ self.columns).toarray()
        else:
            queries = self._place(queries, np.empty(queries.shape, self.dtype))
            products = queries @ self.columns
        return np.subtract(self.halves, products, out=products), self.shrink * squared_lengths(queries)

    def least_bounds(self, queries: Rows, width: int) -> tuple[Ints, Floats]:
        """For each query the rows of least score, and a lower bound on the distance of the others."""
        scores, offsets = self.scores(queries)
        indices = _least(scores, width)
        worst = np.take_along_axis(scores, indices, 1).max(axis=1)
        return indices, self.unit * np.sqrt(np.maximum(2.0 * worst + offsets, 0))


def _least(scores: Array, width: int) -> Ints:
    """The columns of each row's `width` least scores, in no order.

    They lie in the `width` groups of least minimum, and minima are far cheaper than a selection.
    """
    count, n = scores.shape
    groups = n // _GROUP
    if groups < 3 * width:
        return scores.argpartition(width - 1, axis=1)[:, :width]
    minima = scores[:, : groups * _GROUP].reshape(count, _GROUP, groups).min(axis=1)
    members = _least(minima, width)[:, None, :] + groups * np.arange(_GROUP)[:, None]
    ungrouped = np.broadcast_to(np.arange(groups * _GROUP, n), (count, n % _GROUP))
    columns = np.hstack([members.reshape(count, -1), ungrouped])
    shortlist = scores.ravel().take(columns + n * np.arange(count)[:, None])
    return np.take_along_axis(columns, shortlist.argpartition(width - 1, axis=1)[:, :width], 1)
