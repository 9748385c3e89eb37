"""What the readers of edges, points and labels need from a table, whatever file holds it."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from eigencut._graph.edge_list import Place
from eigencut._graph.names import number_columns
from eigencut._typing import Array, Floats, Ints
from eigencut.errors import InputError
from eigencut.io.cells import is_fraction, is_missing, is_number, number_cells
from eigencut.io.messages import listed, quoted

#: A column's name in the header, or its number, counted from 1.
Column: TypeAlias = str | int
Cells: TypeAlias = Sequence[str]
#: What a column holds. "mixed" is numbers with units, or a few numbers among text.
Kind = Literal["numbers", "vectors", "mixed", "text", "empty"]

#: A table is judged by its first rows, at most so many.
SAMPLE_ROWS = 100
#: This many distinct whole numbers in a column may be a row index.
LONG_COUNT = 20
_WITH_UNIT = re.compile(r"[-+(]?[$€£¥]? ?[-+]?[\d.,]+(?: ?[%°$€£¥)-].{0,2}| [^\W\d]\S{0,4}|[kmc]?[gms])?")
# What pandas, R and spreadsheets write above a row index.
_INDEX_HEADING = re.compile(r"|#|\.\.\.1|(?i:index|level_0|unnamed: 0(\.\d+)*)")


class NoRows(InputError):
    """A table is empty, as one of several parts may be."""


class Columns(NamedTuple):
    """The chosen columns of a table, in full."""

    #: For each row and each column of names, an index into `names`.
    codes: Ints
    names: Sequence[Hashable]
    #: For each row, its value in each column of numbers.
    numbers: Floats
    place: Place

    def matched_as_text(self) -> Columns:
        """The same with 2 and "2" as one name, for ids that one column holds as numbers and one as text."""
        codes, names = number_cells(list(map(str, self.names)))
        return self._replace(codes=codes[self.codes], names=names)


def row_place(row: int) -> str:
    """Name a row of a binary file, counting from 1."""
    return f"row {row + 1}"


def stored_columns(name_columns: Sequence[Any], numbers: Floats, place: Place = row_place) -> Columns:
    """The columns of a binary file, whose names keep their stored type."""
    if not name_columns:
        return Columns(np.zeros((len(numbers), 0), int), [], numbers, place)
    codes, names = number_columns(name_columns)
    return Columns(np.stack(codes, axis=1), names, numbers, place)


def sample_of(columns: Iterable[Iterable[Any]]) -> list[list[str]]:
    """Typed columns as rows of text."""
    return [["" if cell is None else str(cell) for cell in row] for row in zip(*columns, strict=True)]


def words(heading: str) -> list[str]:
    """The words and numbers of a heading in lower case: "FromNode_1" gives from, node and 1."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", " ", heading).casefold())


def counts_up(cells: Cells) -> bool:
    """Whether cells are 0, 1, 2, ... or 1, 2, 3, ..."""
    return any(all(cell == str(number) for number, cell in enumerate(cells, start)) for start in (0, 1))


def may_count_rows(numbers: Array) -> bool:
    """Whether whole numbers are a few that count up, or many distinct ones with few gaps between them."""
    if len(numbers) < LONG_COUNT:
        return len(numbers) > 4 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
    return len(numbers) - 1 <= np.ptp(numbers) < 2 * len(numbers) and len(np.unique(numbers)) == len(numbers)


def are_default_headings(cells: Cells) -> bool:
    """Whether cells only number the columns, as pandas, R and spreadsheets do where they have no names."""
    prefix = re.match(r"(V|X|[Cc]olumn[ _]?|_c|)[01]$", cells[0]) if cells else None
    return prefix is not None and counts_up([cell.removeprefix(prefix[1]) for cell in cells])


class Table(ABC):
    """A table whose first rows can be inspected before some of its columns are read."""

    #: The heading of each column, or nothing.
    header: list[str]
    width: int
    #: The first rows as text, each `width` cells long.
    sample: list[list[str]]
    notes: list[str]
    #: The columns that the file declares to be a data frame's index.
    index_columns: Sequence[int] = ()

    @abstractmethod
    def read(self, names: Sequence[int], numbers: Sequence[int]) -> Columns:
        """Read, once, some columns as names from one shared set and others as finite numbers."""

    def cells(self, column: int) -> list[str]:
        """The sample's cells in one column."""
        return [row[column] for row in self.sample]

    def kind(self, column: int) -> Kind:
        """What a column is meant to hold, though some of its cells may be faulty."""
        present = [cell for cell in self.cells(column) if not is_missing(cell)]
        if not present:
            return "numbers" if all(self.cells(column)) else "empty"
        if 2 * (n_numbers := sum(map(is_number, present))) >= len(present):
            return "numbers"
        with_units = 2 * sum(_WITH_UNIT.fullmatch(cell) is not None for cell in present) > len(present)
        return "mixed" if with_units or (n_numbers and column > 0) else "text"

    def heading(self, column: int) -> str:
        """A column's name in the header, if it has one."""
        return self.header[column] if self.header else ""

    def is_row_index(self, column: int) -> bool:
        """Whether a column is a data frame's index that has no name: one of the first, or declared so."""
        if column in self.index_columns:
            return not self.heading(column)
        leading = self.header and all(map(_INDEX_HEADING.fullmatch, self.header[: column + 1]))
        return bool(leading) and not (self.heading(column) and any(map(is_fraction, self.cells(column))))

    def describe(self, columns: Iterable[int]) -> str:
        """Name columns for a message."""
        return listed(quoted(self.heading(c)) if self.heading(c) else f"column {c + 1}" for c in columns)

    def find(self, wanted: Column) -> int:
        """The index of the column that a user names, in any case, or numbers."""
        if isinstance(wanted, str):
            found = [c for c, name in enumerate(self.header) if name == wanted] or [
                c for c, name in enumerate(self.header) if name.casefold() == wanted.strip().casefold()
            ]
            if len(found) > 1:
                raise InputError(f"{len(found)} columns are called {quoted(wanted)}; give the number of one")
            if found:
                return found[0]
            wanted = int(wanted) if re.fullmatch(r"\d{1,9}", wanted) else wanted
        if isinstance(wanted, Integral) and not isinstance(wanted, bool) and 1 <= int(wanted) <= self.width:
            return int(wanted) - 1
        by_name = f"one of {self.describe(range(self.width))} or " if self.header else ""
        raise InputError(f"there is no column {wanted!r}; give {by_name}a number from 1 to {self.width}")

    def left_out(self, used: Iterable[int]) -> list[str]:
        """A note on the columns that were not used, if there are any."""
        unused = sorted(set(range(self.width)).difference(used))
        return [f"columns left out: {self.describe(unused)}"] if unused else []
