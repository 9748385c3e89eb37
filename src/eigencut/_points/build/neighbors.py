"""Nearest neighbours, with ties to the lower index."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from eigencut._points.build.approximate import approximate_neighbors
from eigencut._points.build.exact import Neighbors, ProductSearch, Shortlist, TreeSearch
from eigencut._points.build.geometry import (
    DISTANCE_TIE,
    STAGE,
    Metric,
    map_blocks,
    rescaled,
    safe_exponent,
)
from eigencut._points.build.point_set import PointRows
from eigencut._points.build.scan import GivenSearch, ManhattanSearch
from eigencut._runtime.lazy import cached_property
from eigencut._typing import Ints

# Fitted: comparing all pairs is cheap while n * n * (columns + _COST_PER_PAIR) stays below _CHEAP_WORK.
_COST_PER_PAIR, _CHEAP_WORK = 32, 1e10
# An approximate search is checked on this many rows, which are searched in blocks of this many.
_SAMPLE_SIZE, _SAMPLE_BLOCK = 256, 64
# Fitted: a k-d tree is the quicker among more rows than this, if there are _TREE_BASE^(columns + 1).
_MIN_TREE_ROWS, _TREE_BASE = 256, 4
# Fitted: a list that ends in a tie is first made this much longer, and then this many times as long.
_FIRST_WIDENING, _WIDENING = 8, 4
# Fitted: rows that a search by radius is expected to find for each query, in sizing its blocks.
_TYPICAL_BALL = 256


class NeighborSearch:
    """Finds the nearest of some checked rows (see `as_measured` and `in_metric`).

    Equal rows count as separate points. The rows are not copied.
    """

    def __init__(self, rows: PointRows, metric: Metric = "euclidean") -> None:
        self.rows, self._metric = rows, metric
        self._exponent = 0 if metric == "precomputed" else safe_exponent(rows)
        self._scaled = rescaled(rows, self._exponent)

    @cached_property
    def _method(self) -> TreeSearch | ProductSearch | GivenSearch:
        if self._metric == "precomputed":
            return GivenSearch(self.rows)
        (n, dim), is_manhattan = self.rows.shape, self._metric == "manhattan"
        if not sparse.issparse(self.rows) and n > _MIN_TREE_ROWS and n >= _TREE_BASE ** (int(dim) + 1):
            return TreeSearch(self._scaled, 1 if is_manhattan else 2)
        return ManhattanSearch(self._scaled) if is_manhattan else ProductSearch(self._scaled)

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
        if self._metric != "precomputed" and sparse.issparse(self.rows) != sparse.issparse(queries):
            queries = (
                queries.toarray() if sparse.issparse(queries) else sparse.csr_array(queries, dtype=float)
            )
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

        return np.hstack(map_blocks(search, len(starts), self._method.block_size(_TYPICAL_BALL), STAGE))

    def _in_own_unit(self, found: Neighbors) -> Neighbors:
        return Neighbors(found.indices, rescaled(found.distances, -self._exponent))

    def _exact(
        self,
        queries: PointRows,
        k: int,
        selves: Ints | None = None,
        order: Ints | None = None,
        block: int = 0,
    ) -> Neighbors:
        """Query i may not pick row selves[i]. Lists are widened until no row outside could tie."""
        count, n = queries.shape[0], self.rows.shape[0]
        found = Neighbors(np.empty((count, k), np.int32), np.empty((count, k)))
        pending = np.arange(count if k else 0) if order is None or not k else order
        width = k + (selves is not None) + self._method.spare

        def settle(part: slice) -> Ints:
            asked = pending[part]
            shortlist = self._method.shortlist(queries[asked], width)
            indices, distances = _nearest(shortlist, k, None if selves is None else selves[asked])
            found.indices[asked], found.distances[asked] = indices, distances
            may_tie = distances.max(axis=1) * (1 + 2 * DISTANCE_TIE) >= shortlist.min_unlisted_distance
            return asked[may_tie & (width < n) & (distances[:, -1] < np.inf)]

        while len(pending):
            width = min(width, n)
            size = block or self._method.block_size(width)
            pending = np.concatenate(map_blocks(settle, len(pending), size, STAGE))
            width = width + _FIRST_WIDENING if width < k + _FIRST_WIDENING else _WIDENING * width
        return found

    def _approximate(self, k: int) -> Neighbors | None:
        """None where the exact search is the cheaper."""
        n, dim = self.rows.shape
        if sparse.issparse(self.rows) or not isinstance(self._method, ProductSearch):
            return None
        if n * n * (dim + _COST_PER_PAIR) <= _CHEAP_WORK or not k:
            return None
        # In the order of the cells, so that each block of the sample passes over many.
        sample = self._method.order[np.sort(np.random.default_rng(0).permutation(n)[:_SAMPLE_SIZE])]
        truth = self._exact(self._scaled[sample], k, sample, block=_SAMPLE_BLOCK)
        return approximate_neighbors(self._method, sample, truth)


def known_only(found: Neighbors, stand_ins: Ints) -> Neighbors:
    """Lists whose unknown, infinite distances repeat the last known one, with each row's stand-in as index.

    A list without any known distance gets the greatest of all.
    """
    known = found.distances < np.inf
    last = found.distances.max(axis=1, where=known, initial=-1, keepdims=True)
    last[last < 0] = last.max(initial=0)
    return Neighbors(
        np.where(known, found.indices, stand_ins[:, None]), np.where(known, found.distances, last)
    )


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
