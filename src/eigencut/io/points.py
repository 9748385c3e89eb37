"""`read_points`: a table or an array of measurements, one point a row."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigencut._runtime.context import Progress, session
from eigencut._typing import Array, Floats
from eigencut.errors import InputError, Option
from eigencut.io.formats import choose_format, refuse_options
from eigencut.io.messages import quoted
from eigencut.io.numpy_files import ArrayTable, read_npy
from eigencut.io.parquet import ParquetTable
from eigencut.io.point_columns import PointChoice, check_first_row, choose_columns, is_point_header
from eigencut.io.source import PathLike, open_source
from eigencut.io.table import Column, Columns, Table
from eigencut.io.text_table import TextOptions, TextTable

POINT_FORMATS = ("table", "npy", "parquet")
_SUMMARY_ROW = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


@dataclass(frozen=True, eq=False, repr=False)
class Points:
    """Points read from a file. NumPy, and so `cluster_points`, takes them for their `values`.

    Attributes
    ----------
    values : ndarray of shape (n, p)
        Finite float64 coordinates.
    names
        One distinct name a point; ``range(n)`` without a column of names.
    columns : list of str
        The heading of each coordinate, or "column 3" where there is none.
    notes : tuple of str
        What was read and what was left out.
    """

    values: Floats
    names: Sequence[Hashable]
    columns: list[str]
    notes: tuple[str, ...]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"Points({len(self):,} x {len(self.columns):,})"


def read_points(
    path: PathLike,
    *,
    format: str | None = None,
    name_column: Column | bool | None = None,
    columns: Sequence[Column] | Column | None = None,
    exclude: Sequence[Column] | Column = (),
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    comments: bool | None = None,
    skip_rows: int = 0,
    encoding: str = "utf-8",
    threads: int | None = None,
    progress: Progress = None,
) -> Points:
    """Read points, one a row, from delimited text, Parquet or an .npy file.

    Parameters
    ----------
    path, separator, header, decimal, comments, skip_rows, encoding
        As for `read_graph`.
    format
        ``"table"``, ``"npy"`` or ``"parquet"``.
    name_column
        The column that names the points, by name or by number counted from 1, or False for none.
        By default, one with a heading like "id" or "name", or else the first of distinct texts.
    columns
        The coordinates. By default, all numeric columns but those headed like ids or class labels.
    exclude
        Columns to leave out.

    Examples
    --------
    >>> from io import StringIO
    >>> points = read_points(StringIO("city,x,y\\nOslo,10.7,59.9\\nRome,12.5,41.9\\n"))
    >>> points.names, points.columns, points.values.shape
    (['Oslo', 'Rome'], ['x', 'y'], (2, 2))
    """
    choice = PointChoice(name_column, None if columns is None else _as_list(columns), _as_list(exclude))
    options = TextOptions(separator, header, decimal, comments, skip_rows)
    with session(threads, progress), open_source(path, encoding) as source:
        found = choose_format(source, format, POINT_FORMATS, "points")
        if found in (None, "table"):
            table = TextTable(source.blocks(), options, is_point_header)
            check_first_row(table)
            if table.commented_header and is_point_header(table.commented_header, table.sample):
                table.header = table.commented_header
            return _points_of(table, choice)
        refuse_options(options.given(), found)
        if found == "parquet":
            return _points_of(ParquetTable(source.stream), choice)
        return _points_of(ArrayTable(read_npy(source.stream)), choice)


def _as_list(columns: Sequence[Column] | Column) -> list[Column]:
    return [columns] if isinstance(columns, str | int) else list(columns)


def _points_of(table: Table, choice: PointChoice) -> Points:
    named, coordinates = choose_columns(table, choice)
    read = table.read(named, coordinates)
    values, notes = read.numbers, [*table.notes, f"columns used: {table.describe(coordinates)}"]
    names: Sequence[Hashable] = range(len(values))
    if named:
        texts = [read.names[code] for code in read.codes[:, 0].tolist()]
        if _is_summary(str(texts[-1]), values):
            notes.append(f"skipped as a summary: {read.place(len(values) - 1)}, {quoted(texts.pop())}")
            values = values[:-1]
        if len(read.names) == len(read.codes):
            names = texts
            notes.append(f"names: {table.describe(named)}")
        elif choice.name_column is None:
            names, named = range(len(values)), []
        else:
            _refuse_repeated_name(read)
    headings = [table.heading(column) or f"column {column + 1}" for column in coordinates]
    return Points(values, names, headings, (*notes, *table.left_out(named + coordinates)))


def _is_summary(name: str, values: Floats) -> bool:
    """Whether the last row is called a total or an average, and is one in some column."""
    if len(values) < 3 or not _SUMMARY_ROW.fullmatch(name):
        return False
    totals = values[:-1].sum(axis=0)
    return bool(np.isclose([totals, totals / (len(values) - 1)], values[-1], rtol=0.01).any())


def _refuse_repeated_name(read: Columns) -> None:
    codes = read.codes[:, 0]
    first, second = np.flatnonzero(codes == (np.bincount(codes) > 1).argmax())[:2].tolist()
    raise InputError(
        f"{read.place(first)} and {read.place(second)} are both named "
        f"{quoted(read.names[codes[first]])}; make the names distinct, or number the points "
        "with ",
        Option("name_column", False),
    )
