"""Telling which columns of a table name the points, and which are their coordinates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from eigencut.errors import InputError, Option
from eigencut.io.layout import Cells, counts_up, words_over_numbers
from eigencut.io.messages import quoted
from eigencut.io.numbers import is_missing, is_number
from eigencut.io.table import Column, Table, words
from eigencut.io.text_table import TextTable

_COUNTERS = frozenset({"index", "idx", "row", "no", "nr", "key", "point", "sample", "vertex", "node"})
_CLASSES = frozenset({"label", "labels", "class", "cluster", "target", "group", "category", "species"})
# A first column that counts this many rows is unlikely to be a measurement.
_LONG_COUNT = 20


@dataclass(frozen=True)
class PointChoice:
    """The columns that a user chose. None leaves them to be worked out."""

    name_column: Column | bool | None
    columns: list[Column] | None
    exclude: list[Column]


def _is_name_heading(heading: str) -> bool:
    spelled = words(heading)
    return spelled == ["unnamed", "0"] or spelled[-1:] in (["id"], ["name"])


def is_point_header(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row names columns rather than a point. Headings may be numbers, such as years."""
    if not below:
        return False
    if words_over_numbers(cells, below):
        return True
    if not cells[0]:  # the corner above an index
        return (
            all(row[0] for row in below)
            and all(cell.isdecimal() or not is_number(cell) for cell in cells)
            and _is_index_column([row[0] for row in below])
        )
    return (
        len(cells) > 1 and _is_name_heading(cells[0]) and not any(_is_name_heading(row[0]) for row in below)
    )


def _is_index_column(cells: Cells) -> bool:
    """Whether cells are distinct texts, or whole numbers in ascending order."""
    if all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        return all(int(cell) < int(following) for cell, following in pairwise(cells))
    return len(set(cells)) == len(cells) and not any(map(is_number, cells))


def check_first_row(table: TextTable) -> None:
    """Refuse a first row of numbers that may be headings: years, or 0, 1, 2 as pandas writes them."""
    first, *later = table.sample
    if table.header is not None or table.options.header is not None or not later:
        return
    numbers = [cell for cell in first if is_number(cell)]

    def are_years(cells: Cells) -> bool:
        return len(cells) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)

    fractional = any(
        all(is_number(cell) and not cell.lstrip("-").isdecimal() for cell in column)
        for column in zip(*later, strict=True)
    )
    counted = (
        len(numbers) > 1 and counts_up(numbers) and (len(numbers) > 10 or (fractional and len(later) > 2))
    )
    if counted or (are_years(numbers) and not are_years([cell for cell in later[0] if is_number(cell)])):
        raise InputError(
            f"line {table.first_line} may be a header or a point; say which with ",
            Option("header", True),
            " or ",
            Option("header", False),
        )


def choose_columns(table: Table, choice: PointChoice) -> tuple[list[int], list[int]]:
    """The column of names if there is one, and the columns of coordinates."""
    chosen = None if choice.columns is None else [table.find(column) for column in choice.columns]
    excluded = {table.find(column) for column in choice.exclude}
    free = sorted(set(range(table.width)) - excluded - set(chosen or ()))
    if choice.name_column is None or choice.name_column is True:
        named = _guess_names(table, free)
    else:
        named = [] if choice.name_column is False else [table.find(choice.name_column)]
    if chosen is None:
        chosen = [column for column in free if column not in named and _is_coordinate(table, column)]
        if choice.name_column is None and not named and chosen[:1] == [0]:
            _refuse_row_counter(table)
    coordinates = [column for column in chosen if column not in excluded]
    if not coordinates:
        raise InputError(
            f"no numbers are left to read among {table.describe(range(table.width))}; choose them with ",
            Option("columns"),
            ", or name the ",
            Option("separator"),
        )
    return named, coordinates


def _is_index(table: Table, column: int) -> bool:
    """Whether a column is headed like an id, or is the unnamed index that pandas and R write."""
    heading = table.heading(column)
    if " ".join(words(heading)) in _COUNTERS:  # or else a measurement, such as NO or a pixel's row
        return _is_index_column(table.cells(column))
    return _is_name_heading(heading) or (table.header is not None and column == 0 and heading in ("", "#"))


def _guess_names(table: Table, free: list[int]) -> list[int]:
    """The best column of names. One with repeats is still read, in case it marks a row of totals."""
    filled = [column for column in free if all(table.cells(column))]
    texts = [c for c in filled if _holds_text(table, c)]
    candidates = [column for column in filled if _is_index(table, column)] + texts

    def rank(column: int) -> tuple[bool, bool]:
        return len(set(table.cells(column))) < len(table.sample), not table.heading(column)

    return sorted(candidates, key=rank)[:1]


def _holds_text(table: Table, column: int) -> bool:
    """Whether a column is free of numbers, or is the first and has few."""
    cells = table.cells(column)
    if table.is_numeric(column) or table.has_units(column) or all(map(is_missing, cells)):
        return False
    return column == 0 or not any(map(is_number, cells))


def _is_coordinate(table: Table, column: int) -> bool:
    if _is_index(table, column) or " ".join(words(table.heading(column))) in _CLASSES:
        return False
    cells = table.cells(column)
    if table.is_numeric(column) or (all(cells) and all(map(is_missing, cells))):
        return True
    if table.has_units(column) or any(map(is_number, cells)):
        text = next(cell for cell in cells if not is_missing(cell) and not is_number(cell))
        raise InputError(
            f"{table.describe([column])} holds numbers mixed with text, such as {quoted(text)}; "
            "keep only numbers in it, or leave it out with ",
            Option("exclude"),
        )
    return False


def _refuse_row_counter(table: Table) -> None:
    cells = table.cells(0)
    if table.width > 2 and len(cells) >= _LONG_COUNT and counts_up(cells) and table.heading(0).lower() != "x":
        raise InputError(
            f"{table.describe([0])} counts the rows, so it may hold names or a coordinate; say which with ",
            Option("name_column", 1),
            " or ",
            Option("name_column", False),
        )
