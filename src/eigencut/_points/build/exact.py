"""Two exact ways to list the nearest rows: a k-d tree, and blocks of inner products."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._points.build.distance_bounds import DistanceBounds
from eigencut._points.build.geometry import (
    DISTANCE_TIE,
    cached_rows,
    distances_between,
    row_cost,
    squared_lengths,
)
from eigencut._points.build.point_set import PointRows
from eigencut._runtime.jit import kernel, subroutine
from eigencut._runtime.lazy import cached_property
from eigencut._typing import Array, Floats, Ints

# All but the last are fitted, for speed.
# Entries in a block of scores for all rows. It may be this many times larger, to take this many queries.
_BLOCK_ENTRIES, _BLOCK_STRETCH, _MIN_QUERIES = 2**21, 8, 64
# A search for short lists among more dense rows than this goes cell by cell, in tiles.
_TILED_ROWS = 2000
# The queries and rows of a tile, whose products stay in cache.
_TILE_QUERIES, _TILE_ROWS = 384, 512
# Scores are compared with the worst one kept in runs of this many, which vectorises.
_RUN = 128
# Lists up to this long are chosen in float32. Longer ones come of rows that it cannot tell apart.
_SHORT_LIST = 64
# Derived: the tree finds nothing for a query whose squared distances overflow.
_FARTHEST = 1e150


class Neighbors(NamedTuple):
    """One row a query, nearest first."""

    indices: Ints
    distances: Floats


class Shortlist(NamedTuple):
    """Rows near each query, nearest first."""

    indices: Ints
    distances: Floats
    min_unlisted_distance: Floats  #: for each query, a lower bound for every row not listed


class TreeSearch:
    """Search in few dimensions, by the Minkowski distance of order `p`."""

    spare = 1  #: rows to list beyond those wanted

    def __init__(self, rows: Array, p: int) -> None:
        from scipy.spatial import KDTree

        self.p = p
        self.tree = KDTree(rows, leafsize=16, balanced_tree=False, compact_nodes=False)
        #: Queries in this order find their neighbours in cache.
        self.order = self.tree.indices

    def block_size(self, width: int) -> int:
        """The queries to handle at a time."""
        return cached_rows(width)

    def shortlist(self, queries: Array, width: int) -> Shortlist:
        """The `width` nearest rows of each query."""
        queries = queries.astype(np.float64, copy=False).clip(-_FARTHEST, _FARTHEST)
        distances, indices = (found.reshape(-1, width) for found in self.tree.query(queries, width, p=self.p))
        return Shortlist(indices, distances, distances[:, -1])

    def pairs(self, queries: Array, radius: float) -> tuple[Ints, Ints]:
        """Each query and row no farther apart than `radius`."""
        found = type(self.tree)(queries).sparse_distance_matrix(
            self.tree, radius, self.p, output_type="ndarray"
        )
        return found["i"], found["j"]


class ProductSearch:
    """Search in many dimensions, or among sparse rows.

    Inner products give a lower bound on every distance. The rows of least bound are then measured
    exactly. Among many dense rows, the triangle inequality rules out cells that lie too far from a query.
    """

    spare = 3

    def __init__(self, rows: PointRows) -> None:
        self.rows = rows
        self._has_cells = not sparse.issparse(rows) and rows.shape[0] > _TILED_ROWS

    @cached_property
    def in_float32(self) -> DistanceBounds:
        return DistanceBounds(self.rows, np.float32)

    @cached_property
    def _in_float64(self) -> DistanceBounds:
        return DistanceBounds(self.rows, np.float64)

    @cached_property
    def order(self) -> Ints:
        """Queries in this order visit the same cells."""
        n = self.rows.shape[0]
        return np.concatenate(self.in_float32.cells.members) if self._has_cells else np.arange(n)

    def block_size(self, width: int) -> int:
        """The queries to handle at a time."""
        if self._has_cells and width <= _SHORT_LIST:
            return _TILE_QUERIES
        fitting = _BLOCK_ENTRIES / self.rows.shape[0]
        return int(max(fitting, min(_BLOCK_STRETCH * fitting, _MIN_QUERIES), 1))

    def rows_visited(self, queries: Array, radii: Floats) -> float:
        """The mean number of rows that a search out to a column of radii must score."""
        bounds = self.in_float32
        visited = bounds.to_cells(bounds.centred(queries)) <= radii / bounds.unit
        return float(visited.mean(axis=0) @ [len(members) for members in bounds.cells.members])

    def shortlist(self, queries: PointRows, width: int) -> Shortlist:
        """The `width` rows that seem nearest to each query."""
        short = width <= _SHORT_LIST
        bounds = self.in_float32 if short and not sparse.issparse(self.rows) else self._in_float64
        centred = bounds.centred(queries)
        select = _least_by_cell if self._has_cells and short else _least_of_all
        indices, scores = select(bounds, centred, width)
        lower = bounds.lower(centred, scores)
        if short:
            distances = distances_between(queries, self.rows, indices)
        else:  # lists grow this long through ties, which most bounds are tight enough to show
            distances = bounds.unit * lower
            loose = np.nonzero(bounds.slack(centred, indices) >= DISTANCE_TIE / 4 * lower**2)
            distances[loose] = self._measured(queries, loose[0], indices[loose])
        order = distances.argsort(axis=1) + np.arange(0, indices.size, width)[:, None]
        return Shortlist(indices.take(order), distances.take(order), bounds.unit * lower[:, -1])

    def pairs(self, queries: PointRows, radius: float) -> tuple[Ints, Ints]:
        """Each query and row no farther apart than `radius`."""
        bounds, centred = self._in_float64, self._in_float64.centred(queries)
        asked, found = np.nonzero(bounds.lower(centred, bounds.scores(centred)) <= radius / bounds.unit)
        near = self._measured(queries, asked, found) <= radius
        return asked[near], found[near]

    def _measured(self, queries: PointRows, asked: Ints, found: Ints) -> Floats:
        distances, step = np.empty(len(asked)), cached_rows(row_cost(self.rows))
        for start in range(0, len(asked), step):
            part = slice(start, start + step)
            distances[part] = distances_between(queries[asked[part]], self.rows, found[part, None])[:, 0]
        return distances


def _least_of_all(bounds: DistanceBounds, centred: PointRows, width: int) -> tuple[Ints, Array]:
    """Each query's rows of least score, and those scores. The worst comes last."""
    scores = bounds.scores(centred)
    indices = scores.argpartition(width - 1, axis=1)[:, :width]
    return indices, np.take_along_axis(scores, indices, 1)


def _least_by_cell(bounds: DistanceBounds, centred: Array, width: int) -> tuple[Ints, Array]:
    """As `_least_of_all`, but for cells, nearest first, that could still hold a nearer row."""
    indices, least = empty_lists(len(centred), width)
    gaps, squares = bounds.to_cells(centred), bounds.shrink * squared_lengths(centred)
    best_scores = np.where(gaps > 0, (gaps**2 - squares[:, None]) / 2, -np.inf)
    for cell in (gaps + bounds.cells.radii).mean(axis=0).argsort():
        if len(asking := np.flatnonzero(best_scores[:, cell] <= least[:, -1])):
            members = bounds.cells.members[cell]
            queries = centred if len(asking) == len(centred) else centred[asking]
            merge_cell(bounds.rows, bounds.half_squares, members, queries, asking, indices, least)
    return indices, least


def empty_lists(count: int, width: int) -> tuple[Ints, Array]:
    """Lists of rows and their ascending float32 scores, in which infinity marks an empty place."""
    return np.zeros((count, width), np.int32), np.full((count, width), np.inf, np.float32)


def merge_cell(
    rows: Array, half_squares: Array, members: Ints, queries: Array, asking: Ints, indices: Ints, least: Array
) -> None:
    """Score the rows `members` for each query, and merge them into the lists with the numbers `asking`."""
    for start in range(0, len(members), _TILE_ROWS):
        tile = members[start : start + _TILE_ROWS]
        merge_products(queries @ rows.take(tile, axis=0).T, half_squares[tile], tile, asking, indices, least)


@kernel
def merge_products(
    products: Array, half_squares: Array, tile: Ints, asking: Ints, indices: Ints, least: Array
) -> None:
    """Merge the scores ``half_squares - products[i]`` of the rows `tile` into the list asking[i]."""
    for place in range(len(asking)):
        query = asking[place]
        for start in range(0, len(tile), _RUN):
            run, worst, better = min(_RUN, len(tile) - start), least[query, -1], False
            for step in range(run):
                unsigned = np.uint64(start + step)
                better |= half_squares[unsigned] - products[place, unsigned] < worst
            for column in range(start, start + run * better):
                score = half_squares[column] - products[place, column]
                if score < worst:
                    worst = insert(indices, least, query, tile[column], score)


@subroutine
def insert(indices: Ints, least: Array, query: int, row: int, score: float) -> float:
    """Put a row in a query's list, in place of the worst. Returns the score that is worst now."""
    rank = least.shape[1] - 1
    while rank > 0 and least[query, rank - 1] > score:
        least[query, rank] = least[query, rank - 1]
        indices[query, rank] = indices[query, rank - 1]
        rank -= 1
    least[query, rank], indices[query, rank] = score, row
    return least[query, -1]
