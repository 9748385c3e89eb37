"""Listing the nearest rows by a scan of all distances: Manhattan ones, or those that the caller gives."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from eigencut._points.build.exact import Shortlist
from eigencut._points.build.point_set import PointRows
from eigencut._runtime.jit import kernel
from eigencut._runtime.lazy import cached_property
from eigencut._typing import Array, Floats, Ints

# Fitted, for speed: the distances in a block, the fewest queries in it, and the rows of a tile.
_BLOCK_ENTRIES, _MIN_QUERIES, _TILE = 2**19, 16, 256
# Fitted: up to this many differences in all, SciPy is done before a kernel is loaded.
_FEW_DIFFERENCES = 2e8
# Fitted: the nearest among every so-manyth row rule out most others, for less than it costs to rank them.
_STRIDE = 8


class GivenSearch:
    """Search where each query is its row of distances. Lists that run out end in infinite distances.

    `rows` has one row for each point that may be found, and only its size and sparsity count.
    """

    spare = 1

    def __init__(self, rows: PointRows) -> None:
        self.rows, self.order = rows, np.arange(rows.shape[0])

    def block_size(self, width: int) -> int:
        """The queries to handle at a time."""
        length = np.diff(self.rows.indptr).max(initial=0) if sparse.issparse(self.rows) else len(self.order)
        return max(_BLOCK_ENTRIES // max(int(length), width), _MIN_QUERIES)

    def _distances(self, queries: PointRows) -> PointRows:
        """A row of distances for each query."""
        return queries

    def shortlist(self, queries: PointRows, width: int) -> Shortlist:
        """The `width` nearest rows of each query."""
        given, limits = self._distances(queries), np.array(np.inf)
        if not sparse.issparse(given) and given.shape[1] >= _STRIDE * width:
            limits = np.partition(given[:, ::_STRIDE], width - 1)[:, [width - 1]]
        asked, found, near = _within(given, limits)
        lengths = np.bincount(asked, minlength=given.shape[0])
        filled = np.arange(max(lengths.max(), width)) < lengths[:, None]
        indices, distances = np.zeros(filled.shape, np.intp), np.full(filled.shape, np.inf)
        indices[filled], distances[filled] = found, near
        places = distances.argsort(axis=1)[:, :width]
        indices, distances = (np.take_along_axis(each, places, 1) for each in (indices, distances))
        return Shortlist(indices, distances, distances[:, -1])

    def pairs(self, queries: PointRows, radius: float) -> tuple[Ints, Ints]:
        """Each query and row no farther apart than `radius`."""
        return _within(self._distances(queries), radius)[:2]


def _within(distances: PointRows, limits: Any) -> tuple[Ints, Ints, Array]:
    """The rows, columns and values of the known distances up to the limits, row by row."""
    if sparse.issparse(distances):
        entries = distances.tocoo()
        near = (entries.data <= limits) & (entries.data < np.inf)
        return entries.row[near], entries.col[near], entries.data[near]
    limits = np.minimum(limits, np.finfo(np.float64).max, dtype=np.float64)
    rows, columns = np.divmod(np.flatnonzero(distances <= limits), distances.shape[1])
    return rows, columns, distances[rows, columns]


class ManhattanSearch(GivenSearch):
    """Search by the sum of absolute differences, in many dimensions or among sparse rows."""

    def block_size(self, width: int) -> int:
        return max(_BLOCK_ENTRIES // len(self.order), _MIN_QUERIES)

    @cached_property
    def _tiles(self) -> Array:
        padded = np.pad(self.rows, ((0, -len(self.rows) % _TILE), (0, -self.rows.shape[1] % 4)))
        return np.ascontiguousarray(padded.reshape(-1, _TILE, padded.shape[1]).transpose(0, 2, 1), np.float64)

    @cached_property
    def _by_column(self) -> tuple[sparse.csc_array, Floats]:
        return self.rows.tocsc(), abs(self.rows).sum(axis=1)

    def _distances(self, queries: PointRows) -> PointRows:
        n, dim = self.rows.shape
        if sparse.issparse(self.rows):
            columns, lengths = self._by_column
            distances = abs(queries).sum(axis=1)[:, None] + lengths
            _subtract_overlaps(_arrays(queries), _arrays(columns), distances)
            np.maximum(distances, 0, out=distances)
        elif n * n * dim <= _FEW_DIFFERENCES:
            from scipy.spatial.distance import cdist

            distances = cdist(queries, self.rows, "cityblock")
        else:
            tiled = np.zeros((len(queries), len(self._tiles), _TILE))
            _add_differences(np.pad(queries.astype(np.float64), ((0, 0), (0, -dim % 4))), self._tiles, tiled)
            distances = tiled.reshape(len(queries), -1)[:, :n]
        return distances


@kernel
def _add_differences(queries: Array, tiles: Array, sums: Array) -> None:
    """Add |queries[q, c] - tiles[t, c, r]| over the columns c, four at a time, to sums[q, t, r]."""
    for at in range(len(tiles)):
        for query in range(len(queries)):
            for column in range(0, tiles.shape[1], 4):
                a, b = queries[query, column], queries[query, column + 1]
                c, d = queries[query, column + 2], queries[query, column + 3]
                for row in range(tiles.shape[2]):
                    first = abs(a - tiles[at, column, row]) + abs(b - tiles[at, column + 1, row])
                    second = abs(c - tiles[at, column + 2, row]) + abs(d - tiles[at, column + 3, row])
                    sums[query, at, row] += first + second


def _arrays(matrix: PointRows) -> tuple[Ints, Ints, Floats]:
    return matrix.indptr, matrix.indices, matrix.data


@kernel
def _subtract_overlaps(by_row: tuple[Array, ...], by_column: tuple[Array, ...], sums: Array) -> None:
    """Turn |q|_1 + |r|_1 into |q - r|_1: two entries of one sign in a column share the smaller one twice."""
    (starts, columns, entries), (column_starts, rows, values) = by_row, by_column
    for query in range(len(starts) - 1):
        for at in range(starts[query], starts[query + 1]):
            entry = entries[at]
            for other in range(column_starts[columns[at]], column_starts[columns[at] + 1]):
                if (entry > 0) == (values[other] > 0):
                    sums[query, rows[other]] -= 2 * min(abs(entry), abs(values[other]))
