"""Finding the rows that repeat an earlier row."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from eigencut._points.build.distances import coincident, merged_distances
from eigencut._points.build.geometry import ANGULAR, Metric, cached_rows, map_blocks
from eigencut._points.build.point_set import PointRows
from eigencut._typing import Array, Ints

# Rows of length 1 point the same way if they agree on a grid this fine (derived: 2^16 roundings wide).
_DIRECTION_GRID = 2.0**36


def first_copies(rows: PointRows, metric: Metric = "euclidean") -> Ints:
    """For each row, the lowest row equal to it. Rows come from `in_metric`."""
    if metric == "precomputed":
        return coincident(rows)
    if metric in ANGULAR:
        rows = (rows * _DIRECTION_GRID).rint() if sparse.issparse(rows) else np.rint(rows * _DIRECTION_GRID)
    if sparse.issparse(rows):
        seen: dict[bytes, int] = {}
        spans = map(slice, rows.indptr[:-1], rows.indptr[1:])
        keys = (rows.indices[span].tobytes() + rows.data[span].tobytes() for span in spans)
        return np.array([seen.setdefault(key, row) for row, key in enumerate(keys)])
    first_copy, hashes = np.arange(len(rows)), _hashes(rows)
    ordered = np.sort(hashes)
    repeated = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
    if len(repeated):
        suspects = np.flatnonzero(repeated.take(np.searchsorted(repeated, hashes), mode="clip") == hashes)
        first_copy[suspects] = suspects[_first_equal(hashes[suspects])]
        collisions = suspects[(rows[suspects] != rows[first_copy[suspects]]).any(axis=1)]
        if len(collisions):
            first_copy[collisions] = collisions[_first_equal(rows[collisions] + 0)]
    return first_copy


def without_copies(rows: PointRows, first_copy: Ints, metric: Metric) -> PointRows:
    """The rows that are their own first copies; or the distances among them, if they are precomputed."""
    if (distinct := first_copy == np.arange(len(first_copy))).all():
        return rows
    if metric != "precomputed":
        return rows[distinct]
    if sparse.issparse(rows):
        return merged_distances(rows, (distinct.cumsum() - 1)[first_copy])
    return rows[np.ix_(distinct, distinct)]


def _first_equal(keys: Array) -> Ints:
    axis = 0 if keys.ndim > 1 else None
    _, first, inverse = np.unique(keys, axis=axis, return_index=True, return_inverse=True)
    return first[inverse.ravel()]


def _hashes(rows: Array) -> Array:
    """A random linear form, modulo 2**64, of each row's bytes."""
    row_bytes = rows.shape[1] * rows.itemsize
    word = next(size for size in (4, 2, 1) if row_bytes % size == 0)
    factors = np.random.default_rng(0).integers(2**64, size=row_bytes // word, dtype=np.uint64)

    def hash_block(block: slice) -> Array:
        return (rows[block] + 0).view(f"u{word}") @ factors  # adding 0 turns -0.0 into 0.0

    return np.concatenate(map_blocks(hash_block, len(rows), 4 * cached_rows(len(factors))))
