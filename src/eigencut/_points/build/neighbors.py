"""Nearest neighbours by Euclidean distance, with ties to the lower index."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._typing import Floats, Ints
from eigencut._points.build.descent import descend
from eigencut._points.build.exact import Shortlist, ProductSearch, TreeSearch
from eigencut._points.build.geometry import DISTANCE_TIE, distances_between, map_blocks, rescaled, safe_exponent
from eigencut._points.build.point_set import PointRows

_STAGE = "finding neighbours"
# Comparing all pairs is cheap while n * n * (columns + 32) stays below this.
_CHEAP_WORK = 3e10
# NN-descent is the quicker if an exact search would score more than about this many rows a query,
# times (columns + 400) / (columns + 10).
_DESCENT_ROWS = 2000
# That holds for lists this wide, and the cost grows with the square of their width.
_DESCENT_WIDTH = 15
# The share of true neighbours that an approximate search must find for a sample of rows.
_SAMPLE_RECALL = 0.988
_SAMPLE_SIZE = 256
# Fitted: a k-d tree is the quicker among more rows than this, if there are _TREE_BASE^(columns + 1).
_MIN_TREE_ROWS, _TREE_BASE = 256, 4
# Fitted: a list that ends in a tie is first made this much longer, and then this many times as long.
_FIRST_WIDENING, _WIDENING = 8, 4
# Fitted: rows that a search by radius is expected to find for each query, in sizing its blocks.
_TYPICAL_BALL = 256


class Neighbors(NamedTuple):
    """One row a query, nearest first."""

    indices: Ints
    distances: Floats


class NeighborSearch:
    """Finds the nearest of some checked rows (see `as_point_set`, and `in_metric` for cosine).

    Equal rows count as separate points. The rows are not copied.
    """

    def __init__(self, rows: PointRows) -> None:
        self.rows = rows
        self._exponent = safe_exponent(rows)
        self._scaled = rescaled(rows, self._exponent)

    @cached_property
    def _method(self) -> TreeSearch | ProductSearch:
        n, dim = self.rows.shape
        if not sparse.issparse(self.rows) and n > _MIN_TREE_ROWS and n >= _TREE_BASE ** (int(dim) + 1):
            return TreeSearch(self._scaled)
        return ProductSearch(self._scaled)

    def self_query(self, k: int, *, exact: bool = False) -> Neighbors:
        """The k nearest other rows of every row, for k below their number.

        Unless `exact` is set, a large search in many dimensions may miss up to 2% of them.
        """
        found = None if exact else self._approximate(k)
        if found is None:
            found = self._exact(self._scaled, k, np.arange(self.rows.shape[0]), self._method.order)
        return self._in_own_unit(found)

    def query(self, queries: PointRows, k: int) -> Neighbors:
        """The k nearest rows of each query, exactly, for k up to their number."""
        if sparse.issparse(self.rows):
            queries = sparse.csr_array(queries, dtype=np.float64)
        elif sparse.issparse(queries):
            queries = queries.toarray()
        return self._in_own_unit(self._exact(rescaled(queries, self._exponent), k))

    def pairs_within(self, radius: float, asked: Ints | None = None) -> Ints:
        """As columns, the ordered pairs of different rows at most `radius` apart that start in `asked`."""
        starts = self._method.order if asked is None else asked
        with np.errstate(over="ignore"):
            scaled_radius = float(np.ldexp(radius * (1 + DISTANCE_TIE), -self._exponent))

        def search(block: slice) -> Ints:
            places, ends = self._method.pairs(self._scaled[starts[block]], scaled_radius)
            pairs = np.array([starts[block][places], ends], np.int32)
            return pairs[:, pairs[0] != pairs[1]]

        return np.hstack(map_blocks(search, len(starts), self._method.block_size(_TYPICAL_BALL), _STAGE))

    def _in_own_unit(self, found: Neighbors) -> Neighbors:
        return Neighbors(found.indices, rescaled(found.distances, -self._exponent))

    def _exact(
        self, queries: PointRows, k: int, selves: Ints | None = None, order: Ints | None = None
    ) -> Neighbors:
        """Query i may not pick row selves[i]. Lists are widened until no row outside could tie."""
        count, n = queries.shape[0], self.rows.shape[0]
        found = Neighbors(np.empty((count, k), np.int32), np.empty((count, k)))
        pending = np.arange(count if k else 0) if order is None or not k else order
        width = k + (selves is not None) + self._method.spare

        def settle(block: slice) -> Ints:
            asked = pending[block]
            shortlist = self._method.shortlist(queries[asked], width)
            indices, distances = _nearest(shortlist, k, None if selves is None else selves[asked])
            found.indices[asked], found.distances[asked] = indices, distances
            may_tie = distances.max(axis=1) * (1 + 2 * DISTANCE_TIE) >= shortlist.min_unlisted_distance
            return asked[may_tie & (width < n)]

        while len(pending):
            width = min(width, n)
            pending = np.concatenate(map_blocks(settle, len(pending), self._method.block_size(width), _STAGE))
            width = width + _FIRST_WIDENING if width < k + _FIRST_WIDENING else _WIDENING * width
        return found

    def _approximate(self, k: int) -> Neighbors | None:
        """NN-descent, where it is the cheaper and a sample shows that it has found enough."""
        n, dim = self.rows.shape
        if sparse.issparse(self.rows) or isinstance(self._method, TreeSearch):
            return None
        if n * n * (dim + 32) <= _CHEAP_WORK or not k:
            return None
        sample = np.random.default_rng(0).choice(n, min(_SAMPLE_SIZE, n), replace=False)
        queries, bounds = self._scaled[sample], self._method.in_float32
        radii = self._exact(queries, k, sample).distances[:, -1:] * (1 + DISTANCE_TIE)
        budget = self._method.rows_visited(queries, radii) * (dim + 10) / (dim + 400) / _DESCENT_ROWS
        width = max(k + 1, _DESCENT_WIDTH)
        while (width / _DESCENT_WIDTH) ** 2 < budget and 4 * width < n:
            for indices, squares in descend(bounds.rows, width):
                found = distances_between(queries, self._scaled, indices[sample, :k])
                if (found <= radii).mean() >= _SAMPLE_RECALL:
                    return Neighbors(
                        indices[:, :k], bounds.unit * np.sqrt(squares[:, :k].clip(0), dtype=float)
                    )
            width *= 2
        return None


def _nearest(shortlist: Shortlist, k: int, selves: Ints | None) -> Neighbors:
    """The first k listed rows other than the query itself, with tied ones in order of index."""
    indices, distances, _ = shortlist
    if selves is not None:
        # Among equal rows the query need not come first, or at all. All before it are at distance 0.
        misplaced = np.flatnonzero(indices[:, 0] != selves)
        rows, places = np.nonzero(indices[misplaced] == selves[misplaced, None])
        indices[misplaced[rows], places] = indices[misplaced[rows], 0]
        indices, distances = indices[:, 1:], distances[:, 1:]
    rises = distances[:, 1:] > distances[:, :-1] * (1 + DISTANCE_TIE)
    if not rises.all():
        tied = np.flatnonzero(~rises.all(axis=1))
        keys = indices[tied].astype(np.int64)
        keys[:, 1:] += rises[tied].cumsum(axis=1) << 32
        indices[tied] = np.sort(keys, axis=1) & 0xFFFFFFFF
    return Neighbors(indices[:, :k], distances[:, :k])
