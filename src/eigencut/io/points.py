"""`read_points`: a table or an array of measurements, one point a row."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from eigencut._runtime.context import Progress, session
from eigencut._typing import Array, Floats
from eigencut.io.cells import as_integers, is_missing, is_number
from eigencut.io.formats import choose_format
from eigencut.io.messages import doubt_about, quoted, refusal
from eigencut.io.sniff import TextOptions, words_over_numbers
from eigencut.io.source import PathLike, open_source
from eigencut.io.stored_tables import open_table
from eigencut.io.table import LONG_COUNT, Cells, Column, Columns, Table, counts_up, may_count_rows, words
from eigencut.io.text_table import TextTable

_SUMMARY_ROW = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)
#: One column or several.
Listed = Sequence[Column] | Column
_COUNTERS = frozenset({"index", "idx", "row", "no", "nr", "key", "point", "sample", "vertex", "node"})
_CLASSES = frozenset({"label", "labels", "class", "cluster", "target", "group", "category", "species"})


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
    sheet: str | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Points:
    """Read points, one a row, from delimited text, a workbook, Parquet or an .npy file.

    Parameters
    ----------
    path, separator, header, decimal, comments, skip_rows, sheet, encoding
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
    options = TextOptions(separator, header, decimal, comments, skip_rows, sheet)
    with session(threads, progress), open_source(path, encoding) as source:
        found = choose_format(source, format, ("table", "npy", "parquet"), "points")
        table = open_table(source, found, options, _is_point_header)
        if isinstance(table, TextTable):
            _check_first_row(table)
        named, coordinates = _choose_columns(table, name_column, columns, exclude)
        read = table.read(named, coordinates)
        values, notes = read.numbers, [*table.notes, f"columns used: {table.describe(coordinates)}"]
        headings = [table.heading(column) or f"column {column + 1}" for column in coordinates]
        if len(headings) < values.shape[1]:  # from lists of numbers
            headings = [f"{'+'.join(headings)}[{at}]" for at in range(values.shape[1])]
        elif columns is None and name_column is None:
            _check_row_counters(table, coordinates, values)
        names: Sequence[Hashable] = [read.names[code] for code in read.codes.ravel().tolist()]
        if names and _is_summary(str(names[-1]), values):
            notes.append(f"skipped as a summary: {read.place(len(values) - 1)}, {quoted(names[-1])}")
            names, values = names[:-1], values[:-1]
        if len(read.names) == len(read.codes):
            notes.append(f"names: {table.describe(named)}")
        elif named and name_column is not None:
            _refuse_repeated_name(read)
        else:
            names, named = range(len(values)), []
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
    cause = f"{read.place(first)} and {read.place(second)} are both named {quoted(read.names[codes[first]])}"
    raise refusal(cause, "make the names distinct, or number the points with {name_column=False}")


def _as_list(columns: Listed | None) -> list[Column]:
    return [] if columns is None else [columns] if isinstance(columns, str | int) else list(columns)


def _is_name_heading(heading: str) -> bool:
    return words(heading)[-1:] in (["id"], ["name"]) or words(heading)[:2] == ["unnamed", "0"]


def _may_be_index(cells: Cells) -> bool:
    """Whether cells are distinct texts, or whole numbers in ascending order."""
    if all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        return all(int(cell) < int(following) for cell, following in pairwise(cells))
    return len(set(cells)) == len(cells) and all(cell and not is_number(cell) for cell in cells)


def _is_point_header(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row names columns rather than a point. Headings may be numbers, such as years."""
    if not below or words_over_numbers(cells, below):
        return bool(below)
    if not cells[0]:  # the corner above an index
        is_index = counts_up(cells[1:]) or _may_be_index([row[0] for row in below])
        return is_index and all(cell.isdecimal() or not is_number(cell) for cell in cells)
    is_name = [_is_name_heading(row[0]) for row in (cells, *below)]
    return len(cells) > 1 and is_name[0] and not any(is_name[1:])


def _check_first_row(table: TextTable) -> None:
    """Take headings from a comment. Refuse numbers that may be headings: years, or pandas' 0, 1, 2."""
    if table.spec.commented_header and _is_point_header(table.spec.commented_header, table.sample):
        table.header = table.spec.commented_header
    first, *later = ([cell for cell in row if is_number(cell)] for row in table.sample)
    if table.header or table.options.header is not None or not later or len(first) < 2:
        return
    years = [all(re.fullmatch(r"(19|20)\d\d", cell) for cell in row) for row in (first, later[0])]
    has_marks = any(all(map(re.compile("[.,]").search, cells)) for cells in zip(*later, strict=False))
    is_long = len(first) > 10 or (first[0] == "0" and len(first) > 2 and len(later) >= LONG_COUNT)
    if years == [True, False] or (counts_up(first) and (is_long or (has_marks and len(later) > 2))):
        raise doubt_about("header", f"line {table.first_line} may be a header or a point")


def _choose_columns(
    table: Table, name_column: Column | bool | None, columns: Listed | None, exclude: Listed
) -> tuple[list[int], list[int]]:
    """The column of names if there is one, and the columns of coordinates."""
    chosen = [table.find(column) for column in _as_list(columns)]
    excluded = {table.find(column) for column in _as_list(exclude)}
    free = sorted(set(range(table.width)) - excluded - set(chosen))
    kinds, ids = {c: table.kind(c) for c in free}, [c for c in free if _is_id(table, c)]
    if name_column is None or name_column is True:
        named = _guess_names(table, ids + [c for c in free if kinds[c] == "text"])
    else:
        named = [] if name_column is False else [table.find(name_column)]
    if columns is None:
        free = [c for c in free if c not in named + ids]
        free = [c for c in free if " ".join(words(table.heading(c))) not in _CLASSES]
        for column in [c for c in free if kinds[c] == "mixed"]:
            text = next(cell for cell in table.cells(column) if not is_missing(cell) and not is_number(cell))
            cause = f"{table.describe([column])} holds numbers mixed with text, such as {quoted(text)}"
            raise refusal(cause, "keep only numbers in it, or leave it out with {exclude}")
        # Beside a column of vectors, such as embeddings, other numbers only describe them.
        if len(chosen := [c for c in free if kinds[c] == "vectors"]) > 1:
            raise refusal(f"{table.describe(chosen)} each hold vectors", "choose with {columns}")
        chosen = chosen or [c for c in free if kinds[c] == "numbers"]
    if not (coordinates := [column for column in chosen if column not in excluded]):
        cause = f"no numbers are left to read among {table.describe(range(table.width))}"
        raise refusal(cause, "choose them with {columns}, or name the {separator}")
    return named, coordinates


def _is_id(table: Table, column: int) -> bool:
    """Whether a column is a row index, or is headed like an id."""
    if column in table.index_columns or table.is_row_index(column) or _is_name_heading(table.heading(column)):
        return True
    # These may also head a measurement, such as NO or a pixel's row.
    return " ".join(words(table.heading(column))) in _COUNTERS and _may_be_index(table.cells(column))


def _guess_names(table: Table, candidates: list[int]) -> list[int]:
    """The best column of names. One with repeats is still read, in case it marks a row of totals."""

    def rank(column: int) -> tuple[bool, bool]:
        return len(set(table.cells(column))) < len(table.sample), table.is_row_index(column)

    return sorted((column for column in candidates if all(table.cells(column))), key=rank)[:1]


def _check_row_counters(table: Table, coordinates: list[int], values: Floats) -> None:
    """Refuse a coordinate that may number the rows, in any order."""
    if table.width < 3 or len(table.sample) < (LONG_COUNT if table.header else 2):
        return
    axes = ("x", "y", "z") if {"x", "y"} <= set(map(str.lower, table.header)) else ()
    for at, column in enumerate(coordinates):
        cells = table.cells(column)
        if table.heading(column).lower() in axes or as_integers(cells) is None:
            continue
        if len(set(cells)) == len(cells) and may_count_rows(values[:, at]):
            cause = f"{table.describe([column])} counts the rows, so it may hold names or a coordinate"
            raise refusal(cause, f"say which with {{name_column={column + 1}}} or {{name_column=False}}")
