"""What the readers of edges, points and labels need from a table, whatever file holds it."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from eigencut._graph.edge_list import Place
from eigencut._graph.names import number_columns
from eigencut._typing import Floats, Ints
from eigencut.errors import InputError
from eigencut.io.messages import listed, quoted
from eigencut.io.numbers import is_missing, is_number

#: A column's name in the header, or its number, counted from 1.
Column: TypeAlias = str | int

_DECORATED_NUMBER = re.compile(
    r"[-+(]?[$€£¥]? ?[-+]?[\d.,]+(?: ?[%°$€£¥)-].{0,2}| [^\W\d]\S{0,4}|[kmc]?[gms])?"
)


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

    @classmethod
    def of_rows(cls, name_columns: Sequence[Any], numbers: Floats) -> Columns:
        """The columns of a binary file, whose rows stand on no line."""
        codes, names = number_columns(name_columns)
        return cls(
            np.stack(codes, axis=1) if codes else np.zeros((len(numbers), 0), int), names, numbers, row_place
        )


def row_place(row: int) -> str:
    """Name a row of a binary file, counting from 1."""
    return f"row {row + 1}"


def words(heading: str) -> list[str]:
    """The words and numbers of a heading in lower case: "FromNode_1" gives from, node and 1."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", " ", heading).casefold())


class Table(ABC):
    """A table whose first rows can be inspected before some of its columns are read."""

    header: list[str] | None
    width: int
    #: The first rows as text, each `width` cells long.
    sample: list[list[str]]
    notes: list[str]
    #: What divides the cells of a text table.
    separator = ""

    @abstractmethod
    def read(self, names: Sequence[int], numbers: Sequence[int]) -> Columns:
        """Read, once, some columns as names from one shared set and others as finite numbers."""

    def cells(self, column: int) -> list[str]:
        """The sample's cells in one column."""
        return [row[column] for row in self.sample]

    def is_numeric(self, column: int) -> bool:
        """Whether a column is meant to hold numbers, though some of its cells may be faulty."""
        present = [cell for cell in self.cells(column) if not is_missing(cell)]
        return bool(present) and 2 * sum(map(is_number, present)) >= len(present)

    def has_units(self, column: int) -> bool:
        """Whether a column mostly holds measurements with units or currency signs."""
        present = [cell for cell in self.cells(column) if not is_missing(cell)]
        return 2 * sum(_DECORATED_NUMBER.fullmatch(cell) is not None for cell in present) > len(present)

    def heading(self, column: int) -> str:
        """A column's name in the header, if it has one."""
        return self.header[column] if self.header else ""

    def describe(self, columns: Iterable[int]) -> str:
        """Name columns for a message."""
        return listed(quoted(self.heading(c)) if self.heading(c) else f"column {c + 1}" for c in columns)

    def find(self, wanted: Column) -> int:
        """The index of the column that a user names, in any case, or numbers."""
        if isinstance(wanted, str):
            header = self.header or []
            found = [c for c, name in enumerate(header) if name == wanted] or [
                c for c, name in enumerate(header) if name.casefold() == wanted.strip().casefold()
            ]
            if len(found) > 1:
                raise InputError(
                    f"{len(found)} columns are called {quoted(wanted)}; choose one by its number"
                )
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
