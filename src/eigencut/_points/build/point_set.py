"""Checking a table of points: an array, a sparse matrix or a data frame."""

from __future__ import annotations

import os
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from eigencut._graph.arrays import as_array
from eigencut._graph.foreign import cell_names, is_anndata, is_foreign_graph
from eigencut._graph.graph import Graph
from eigencut._typing import Array
from eigencut.errors import InputError

#: An array, a sparse matrix, a data frame, or what `read_points` returns; one row a point.
PointsLike: TypeAlias = Any
#: Finite numbers: a C-ordered array of any real type, or a canonical float64 `csr_array`.
PointRows: TypeAlias = Any

# Fitted: a sparse matrix is made dense if that multiplies its entries by no more than this.
_DENSE_GROWTH = 8
# Derived: distances between larger coordinates could overflow.
_LARGEST = 1e302


class PointSet(NamedTuple):
    """Checked points. The rows may share memory with the caller's data."""

    rows: PointRows
    names: Sequence[Hashable] | None = None
    columns: Sequence[Hashable] | None = None


def as_point_set(data: PointsLike, *, allow_empty: bool = False) -> PointSet:
    """Check points, naming the row and column of any entry that is not a finite number."""
    if isinstance(data, PointSet):
        return data
    points = numeric_table(data, allow_empty=allow_empty)
    points = points._replace(rows=_sparse_rows(points.rows)) if sparse.issparse(points.rows) else points
    _check_finite(points)
    return points


def numeric_table(data: PointsLike, *, allow_empty: bool) -> PointSet:
    """Any table of real numbers, finite or not. A sparse matrix is left as it is."""
    if isinstance(data, str | os.PathLike):
        raise InputError(f"points must be numbers, not the text {str(data)!r}; for a file use read_points")
    if isinstance(data, Graph) or is_foreign_graph(data):
        raise InputError("this is a graph already, not a table of points; to divide it, use cluster")
    names, columns = _row_names(data), getattr(data, "column_names", getattr(data, "columns", None))
    if is_anndata(data):
        names, columns = cell_names(data), None if "X_pca" in data.obsm else data.var_names
        data = data.obsm["X_pca"] if columns is None else data.X
    columns = None if columns is None else list(columns)
    values = data if sparse.issparse(data) else _as_array(data)
    if values.ndim == 1:
        values = values.reshape(-1, 1)
    if values.ndim != 2 or not values.shape[1] or not (values.shape[0] or allow_empty):
        shape, hint = values.shape, "; for a picture use image_graph" if values.ndim == 3 else ""
        raise InputError(
            f"points need at least one row and one column, and two axes, but these have shape {shape}{hint}"
        )
    points = PointSet(values, names, columns)
    if sparse.issparse(values):
        _check_real(values.dtype)
        return points
    return points._replace(rows=_dense_rows(points))


def _row_names(data: Any) -> Sequence[Hashable] | None:
    """A data frame's index, or a file's names, if they tell the rows apart."""
    if hasattr(data, "iloc"):
        numbered = data.index.dtype.kind == "i" and np.array_equal(data.index, np.arange(len(data)))
        return data.index.tolist() if data.index.is_unique and not numbered else None
    return data.names if hasattr(data, "notes") else None  # others' `names` are of axes, fields or levels


def _as_array(data: Any) -> Array:
    if np.ma.isMaskedArray(data):
        return np.ma.filled(data.astype(np.float64), np.nan)
    if not isinstance(data, list | tuple):
        return as_array(data, "points: an array, a sparse matrix, a data frame or a list of rows")
    try:
        return np.asarray(data)
    except ValueError:
        lengths = np.array([np.size(np.array(row, object)) for row in data])
        row = int((lengths != lengths[0]).argmax())
        raise InputError(
            f"rows must be flat and equally long: row 0 has {lengths[0]} values, row {row} has {lengths[row]}"
        ) from None


def _place(points: PointSet, row: int, column: int) -> str:
    row_name = "" if points.names is None or points.names[row] == row else f" ({points.names[row]!r})"
    return f"row {row}{row_name}, column {column if points.columns is None else points.columns[column]!r}"


def _check_real(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "biuf":
        raise InputError(f"points must be real numbers, not {dtype}; convert them first")


def _sparse_rows(matrix: Any) -> PointRows:
    rows = sparse.csr_array(matrix.astype(np.float64))
    rows.sum_duplicates()
    rows.eliminate_zeros()
    n, width = rows.shape
    return rows.toarray() if n * width <= _DENSE_GROWTH * (rows.nnz + n) else rows


def _dense_rows(points: PointSet) -> Array:
    values = points.rows
    if values.dtype.kind in "OSUT":
        return np.column_stack([_numeric_column(points, column) for column in range(values.shape[1])])
    _check_real(values.dtype)
    compact = values.dtype in (np.uint8, np.float32)
    return np.ascontiguousarray(values, None if compact else np.float64)


def _numeric_column(points: PointSet, column: int) -> Array:
    entries = points.rows[:, column]
    try:
        return entries.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        row, entry = next(item for item in enumerate(entries.tolist()) if not _is_number(item[1]))
    raise InputError(
        f"{_place(points, row, column)} holds {entry!r}, which is not a number; "
        "fill it in, or leave the column out"
    )


def _is_number(entry: Any) -> bool:
    try:
        float(entry)
    except (TypeError, ValueError, OverflowError):
        return False
    return True


def _check_finite(points: PointSet) -> None:
    rows = points.rows
    entries = rows.data if sparse.issparse(rows) else rows.ravel()
    largest = np.float64(_LARGEST)
    if entries.dtype.kind != "f" or -largest <= entries.min(initial=0) <= entries.max(initial=0) <= largest:
        return
    entry = int((abs(entries) <= largest).argmin())
    if sparse.issparse(rows):
        row, column = int(np.searchsorted(rows.indptr, entry, side="right")) - 1, int(rows.indices[entry])
    else:
        row, column = divmod(entry, rows.shape[1])
    value = entries[entry]
    fault = f"too large ({value:g})" if np.isfinite(value) else "infinite" if np.isinf(value) else "NaN"
    raise InputError(f"{_place(points, row, column)} is {fault}; replace it, or leave the row out")
