"""Arithmetic on rows of points, dense or sparse alike."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeVar, get_args

import numpy as np
from scipy import sparse

from eigencut._points.build.point_set import PointRows
from eigencut._runtime.context import report_progress
from eigencut._runtime.pool import free_threads, parallel_map
from eigencut._typing import Array, Floats, Ints
from eigencut._validation import check_choice
from eigencut.errors import InputError, Option

Metric = Literal["euclidean", "cosine", "correlation", "manhattan", "precomputed"]
#: The metrics that compare directions, as Euclidean distances between rows of length 1.
ANGULAR = ("cosine", "correlation")
Result = TypeVar("Result")

#: What progress reports call a search.
STAGE = "finding neighbours"
#: Distances that agree to this relative precision tie, in any unit (derived: far above rounding).
DISTANCE_TIE = 1e-10
# Fitted: entries in a block of temporary values that should stay in cache.
_CACHED_ENTRIES = 2**16
# Derived: coordinates between two to the plus and minus this power can be squared as they are.
_SAFE_EXPONENT = 100
# Derived: sparse rows are made dense up to this many entries, which take 4 GB.
_MOST_FILLED = 5e8


def map_blocks(function: Callable[[slice], Result], n: int, size: int, stage: str = "") -> list[Result]:
    """Apply a function to consecutive slices of range(n) on the call's threads, reporting progress."""
    size = max(size, 1)
    blocks = [slice(start, min(start + size, n)) for start in range(0, n, size)]
    results: list[Result] = []
    step = max(8 * free_threads(), len(blocks) // 50)  # at most 50 reports, with work for all in between
    for start in range(0, len(blocks), step):
        if stage:
            report_progress(stage, start / len(blocks))
        results += parallel_map(function, blocks[start : start + step])
    return results


def row_cost(rows: PointRows) -> int:
    """The entries stored for a typical row."""
    return rows.nnz // max(rows.shape[0], 1) + 1 if sparse.issparse(rows) else int(rows.shape[1])


def cached_rows(entries: int) -> int:
    """How many rows of so many entries to work on at a time."""
    return max(_CACHED_ENTRIES // max(entries, 1), 1)


def squared_lengths(rows: PointRows) -> Floats:
    """The squared Euclidean length of each row."""
    if sparse.issparse(rows):
        return rows.multiply(rows).sum(axis=1)
    return np.einsum("ij,ij->i", rows, rows).astype(np.float64, copy=False)


def group_means(rows: PointRows, groups: Ints, dtype: Any = np.float64) -> PointRows:
    """The mean row of each group, none of which is empty."""
    shares = (1 / np.bincount(groups)[groups]).astype(dtype)
    return sparse.csr_array((shares, (groups, np.arange(len(groups))))) @ rows


def distances_between(queries: PointRows, rows: PointRows, picks: Ints) -> Floats:
    """The distance from query i to each row picks[i, j], from float64 coordinate differences."""
    count, width = picks.shape
    squares = np.empty((count, width))
    step = cached_rows(width * row_cost(rows))
    for start in range(0, count, step):
        block = picks[start : start + step]
        if sparse.issparse(rows):
            gaps = rows[block.ravel()] - queries[start + np.arange(len(block)).repeat(width)]
        else:
            gaps = rows.take(block, axis=0).astype(np.float64, copy=False)
            gaps -= queries[start : start + step, None]
            gaps = gaps.reshape(-1, rows.shape[1])
        squares[start : start + step] = squared_lengths(gaps).reshape(-1, width)
    return np.sqrt(squares)


def all_distances(queries: PointRows, rows: PointRows) -> Floats:
    """All distances, with the same bits for (i, j) as for (j, i)."""
    if not sparse.issparse(rows):
        from scipy.spatial.distance import cdist

        return cdist(queries, rows)
    squares = squared_lengths(queries)[:, None] + squared_lengths(rows) - 2 * (rows @ queries.T).T.toarray()
    return np.sqrt(squares.clip(0))


def safe_exponent(rows: PointRows) -> int:
    """The power of two to divide by, so that squares neither overflow nor vanish. Usually 0."""
    if rows.dtype != np.float64:
        return 0
    exponent = int(np.frexp(max(rows.max(), -rows.min()))[1])
    if abs(exponent) <= _SAFE_EXPONENT:
        return 0
    return exponent - _SAFE_EXPONENT if exponent > 0 else exponent


def with_entries(rows: sparse.csr_array, entries: Array) -> sparse.csr_array:
    """Sparse rows with other values in the same places."""
    return sparse.csr_array((entries, rows.indices, rows.indptr), rows.shape)


def rescaled(rows: PointRows, exponent: int) -> PointRows:
    """Rows divided by a power of two, which is exact."""
    if not exponent:
        return rows
    if sparse.issparse(rows):
        return with_entries(rows, np.ldexp(rows.data, -exponent))
    return np.ldexp(rows, -exponent, dtype=np.float64)


def in_metric(rows: PointRows, metric: Metric) -> PointRows:
    """Rows as `NeighborSearch` takes them: of length 1 for cosine, and of mean 0 too for correlation."""
    check_choice("metric", metric, get_args(Metric))
    if metric not in ANGULAR:
        return rows
    if metric == "correlation":
        rows = _centred(rows)
    peaks = abs(rows).max(axis=1)
    peaks = peaks.toarray() if sparse.issparse(peaks) else peaks.astype(np.float64)
    if not peaks.all():
        kind, lacking = ("all zeros", "direction") if metric == "cosine" else ("constant", "correlation")
        fault = f"row {int(peaks.argmin())} is {kind}, so it has no {lacking}"
        raise InputError(f"{fault}; leave it out, or use ", Option("metric", "euclidean"))
    rows = _divided(rows, peaks)
    return _divided(rows, np.sqrt(squared_lengths(rows)))


def _centred(rows: PointRows) -> Floats:
    if sparse.issparse(rows):
        if rows.shape[0] * rows.shape[1] > _MOST_FILLED:
            raise InputError("correlation would fill these sparse rows; use ", Option("metric", "cosine"))
        rows = rows.toarray()
    shifted = np.subtract(rows, rows[:, :1], dtype=np.float64)  # so that a constant row is exactly 0
    shifted -= shifted.mean(axis=1, keepdims=True)
    return shifted


def _divided(rows: PointRows, divisors: Floats) -> PointRows:
    if sparse.issparse(rows):
        return with_entries(rows, rows.data / divisors.repeat(np.diff(rows.indptr)))
    return rows / divisors[:, None]
