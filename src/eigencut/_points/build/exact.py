"""Two exact ways to propose the nearest rows: a k-d tree, and blocks of inner products.

Each returns candidates sorted by distance, and a distance that no other row is nearer than.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._typing import Array, Floats, Ints
from eigencut._points.build.distance_bounds import Centred
from eigencut._points.build.geometry import TIE, cached_rows, distances_between, row_cost, squared_lengths
from eigencut._points.build.point_set import Rows
from eigencut._runtime.jit import kernel

# Entries in a block of scores for all rows.
_BLOCK_ENTRIES = 2**21
# A search for short lists among more dense rows than this goes cell by cell, in tiles.
_TILED_ROWS = 2000
# The queries and rows of a tile, whose products stay in cache.
_TILE_QUERIES, _TILE_ROWS = 384, 512
# Scores are compared with the worst one kept in runs of this many, which vectorises.
_RUN = 128
# Up to this many candidates are chosen in float32. Longer lists come of rows that it cannot tell apart.
_SHORT_LIST = 64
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

        self.tree = KDTree(rows, leafsize=16, balanced_tree=False, compact_nodes=False)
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

    Inner products give a lower bound on every distance. The rows of least bound are then measured
    exactly. Among many dense rows, cells that lie too far from a query are passed over.
    """

    spare = 3

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._has_cells = not sparse.issparse(rows) and rows.shape[0] > _TILED_ROWS

    @cached_property
    def single(self) -> Centred:
        """The rows in float32."""
        return Centred(self.rows, np.float32)

    @cached_property
    def _double(self) -> Centred:
        return Centred(self.rows, np.float64)

    @cached_property
    def order(self) -> Ints:
        """Queries in this order visit the same cells."""
        return np.concatenate(self.single.cells.members) if self._has_cells else np.arange(self.rows.shape[0])

    def block_size(self, width: int) -> int:
        """The queries to handle at a time."""
        if self._has_cells and width <= _SHORT_LIST:
            return _TILE_QUERIES
        fitting = _BLOCK_ENTRIES / self.rows.shape[0]
        return int(max(fitting, min(8 * fitting, 64), 1))  # a product of few queries is slow

    def rows_visited(self, queries: Array, reaches: Floats) -> float:
        """The mean number of rows that a search out to a column of distances must score."""
        frame = self.single
        visited = frame.clearances(frame.placed(queries)) <= reaches / frame.unit
        return float(visited.mean(axis=0) @ [len(members) for members in frame.cells.members])

    def candidates(self, queries: Rows, width: int) -> Candidates:
        """The `width` rows that seem nearest to each query."""
        frame = self.single if width <= _SHORT_LIST and not sparse.issparse(self.rows) else self._double
        select = _least_by_cell if self._has_cells and width <= _SHORT_LIST else _least_of_all
        indices, scores = select(frame, placed := frame.placed(queries), width)
        bounds = frame.bounds(placed, scores)
        if width <= _SHORT_LIST:
            distances = distances_between(queries, self.rows, indices)
        else:  # lists grow this long through ties, which most bounds are tight enough to show
            distances, loose = (
                frame.unit * bounds,
                np.nonzero(frame.slack(placed, indices) >= TIE / 4 * bounds**2),
            )
            distances[loose] = self._measured(queries, loose[0], indices[loose])
        order = distances.argsort(axis=1) + np.arange(0, indices.size, width)[:, None]
        return Candidates(indices.take(order), distances.take(order), frame.unit * bounds[:, -1])

    def pairs(self, queries: Rows, radius: float) -> tuple[Ints, Ints]:
        """Each query and row no farther apart than `radius`."""
        frame, placed = self._double, self._double.placed(queries)
        asked, found = np.nonzero(frame.bounds(placed, frame.scores(placed)) <= radius / frame.unit)
        near = self._measured(queries, asked, found) <= radius
        return asked[near], found[near]

    def _measured(self, queries: Rows, asked: Ints, found: Ints) -> Floats:
        distances, step = np.empty(len(asked)), cached_rows(row_cost(self.rows))
        for start in range(0, len(asked), step):
            part = slice(start, start + step)
            distances[part] = distances_between(queries[asked[part]], self.rows, found[part, None])[:, 0]
        return distances


def _least_of_all(frame: Centred, placed: Rows, width: int) -> tuple[Ints, Array]:
    """Each query's rows of least score, and those scores. The worst comes last."""
    scores = frame.scores(placed)
    indices = scores.argpartition(width - 1, axis=1)[:, :width]
    return indices, np.take_along_axis(scores, indices, 1)


def _least_by_cell(frame: Centred, placed: Array, width: int) -> tuple[Ints, Array]:
    """As `_least_of_all`, but for cells, nearest first, that could still hold a nearer row."""
    indices, least = (
        np.zeros((len(placed), width), np.int32),
        np.full((len(placed), width), np.inf, frame.dtype),
    )
    clearances, offsets = frame.clearances(placed), frame.shrink * squared_lengths(placed)
    limits = (np.maximum(clearances, 0) ** 2 - offsets[:, None]) / 2  # as scores
    limits[clearances <= 0] = -np.inf
    for cell in (clearances + frame.cells.radii).mean(axis=0).argsort():
        if len(asking := np.flatnonzero(limits[:, cell] <= least[:, -1])):
            queries, members = (
                placed if len(asking) == len(placed) else placed[asking],
                frame.cells.members[cell],
            )
            for start in range(0, len(members), _TILE_ROWS):
                tile = members[start : start + _TILE_ROWS]
                products = queries @ frame.rows.take(tile, axis=0).T
                _keep_least(products, frame.halves[tile], tile, asking, least, indices)
    return indices, least


@kernel
def _keep_least(
    products: Array, halves: Array, tile: Ints, asking: Ints, least: Array, indices: Ints
) -> None:
    """Merge a tile's scores into the ascending lists of the queries that are asking."""
    count, last = len(tile), least.shape[1] - 1
    for place in range(len(asking)):
        query = asking[place]
        for start in range(0, count, _RUN):
            run, worst, better = min(_RUN, count - start), least[query, last], False
            for step in range(run):
                unsigned = np.uint64(start + step)
                better |= halves[unsigned] - products[place, unsigned] < worst
            for column in range(start, start + run * better):
                score, rank = halves[column] - products[place, column], last
                if score < least[query, last]:
                    while rank > 0 and least[query, rank - 1] > score:
                        least[query, rank], indices[query, rank] = (
                            least[query, rank - 1],
                            indices[query, rank - 1],
                        )
                        rank -= 1
                    least[query, rank], indices[query, rank] = score, tile[column]
