"""Checking precomputed distances. An infinite one, or one that a sparse matrix does not store, is unknown."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from eigencut._graph.foreign import cell_names, frame_matrix, is_anndata
from eigencut._points.build.geometry import Metric, cached_rows, map_blocks
from eigencut._points.build.point_set import PointRows, PointSet, PointsLike, as_point_set, numeric_table
from eigencut._typing import Array, Ints
from eigencut.errors import InputError

# Derived: distances from float32 inner products are off by up to about this share of the largest.
_SLACK = 2e-3


def as_measured(data: PointsLike, metric: Metric) -> PointSet:
    """Checked points; or if they are precomputed, their square and symmetric matrix of distances."""
    if not isinstance(metric, str) or metric != "precomputed" or isinstance(data, PointSet):
        return as_point_set(data)
    if is_anndata(data):
        if "distances" not in data.obsp:
            raise InputError("the AnnData has no obsp['distances']; run scanpy.pp.neighbors first")
        return as_measured(data.obsp["distances"], metric)._replace(names=cell_names(data))
    data, axes = frame_matrix(data)
    given = distance_rows(data)
    rows, n = given.rows, given.rows.shape[0]
    if rows.shape[1] == 1 < n and (8 * n + 1) ** 0.5 % 1 == 0:  # as scipy.spatial.distance.pdist gives them
        from scipy.spatial.distance import squareform

        return as_measured(squareform(rows.ravel()), metric)
    if rows.shape != (n, n) or not n:
        raise InputError(f"precomputed distances must be a square matrix, and these have shape {rows.shape}")
    entries = rows.data if sparse.issparse(rows) else rows
    slack, diagonal = _SLACK * entries.max(initial=0, where=entries < np.inf), rows.diagonal()
    if len(far := np.flatnonzero((diagonal > slack) & (diagonal < np.inf))):
        raise InputError(
            f"point {far[0]} is at the distance {diagonal[far[0]]:g} from itself; "
            "if these are similarities, pass Graph(X, drop_self_loops=True) to cluster"
        )
    if sparse.issparse(rows):
        rows = merged_distances(rows, np.arange(n))
    else:
        map_blocks(lambda block: _check_symmetric(rows, block, slack), n, 16 * cached_rows(n))
        rows = np.where(np.eye(n, dtype=bool), 0, rows) if diagonal.any() else rows
    names = axes or given.names
    return PointSet(rows, names, names and list(names))


def distance_rows(data: PointsLike) -> PointSet:
    """Rows of distances, of which a sparse matrix keeps its stored zeros."""
    given = numeric_table(data, allow_empty=True)
    if sparse.issparse(rows := given.rows):
        rows = sparse.csr_array(rows, dtype=np.float64, copy=True)
    elif rows.dtype.kind != "f":
        rows = rows.astype(np.float64)
    entries = rows.data if sparse.issparse(rows) else rows
    if not (least := entries.min(initial=0)) >= 0:
        if not least >= -_SLACK * entries.max(initial=0, where=entries < np.inf):
            raise InputError(f"a distance is {least:g}; none may be negative, and an unknown one is infinite")
        rows = rows.copy()
        (entries := rows.data if sparse.issparse(rows) else rows)[entries < 0] = 0
    return given._replace(rows=rows)


def _check_symmetric(rows: Array, block: slice, slack: float) -> None:
    with np.errstate(invalid="ignore"):
        differs = abs(rows[block, block.start :] - rows[block.start :, block].T) > slack
    if differs.any():
        i, j = block.start + np.argwhere(differs)[0]
        raise InputError(
            f"the distance from point {i} to {j} is {rows[i, j]:g}, but {rows[j, i]:g} the other way; "
            "make the matrix symmetric, for example as (D + D.T) / 2"
        )


def merged_distances(rows: PointRows, groups: Ints) -> sparse.csr_array:
    """The least stored distance between each two groups in either direction, with a stored zero diagonal."""
    entries, n = rows.tocoo(), int(groups.max()) + 1
    starts, ends = groups[entries.row].astype(np.int64), groups[entries.col].astype(np.int64)
    keys = np.concatenate([starts * n + ends, ends * n + starts, np.arange(n) * (n + 1)])
    order = keys.argsort()
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    lengths = np.concatenate([entries.data, entries.data, np.zeros(n)])
    least = np.minimum.reduceat(lengths[order], firsts)
    return sparse.csr_array((least, np.divmod(keys[order[firsts]], n)), (n, n))


def coincident(rows: PointRows) -> Ints:
    """For each point, the lowest one that distances of 0 link it to."""
    from scipy.sparse.csgraph import connected_components

    if sparse.issparse(rows):
        zeros = sparse.csr_array((rows.data == 0, rows.indices, rows.indptr), rows.shape, copy=True)
        zeros.eliminate_zeros()
    else:
        places = np.flatnonzero(rows == 0)
        zeros = sparse.csr_array((np.ones(len(places), bool), np.divmod(places, len(rows))), rows.shape)
    groups = connected_components(zeros, directed=False)[1]
    first_copy = np.unique(groups, return_index=True)[1][groups]
    if not sparse.issparse(rows) and 2 * zeros.nnz > rows.size and (rows != rows[first_copy]).any():
        raise InputError(
            "most distances are 0, yet the points differ; if 0 means unknown, pass a sparse matrix"
        )
    return first_copy
