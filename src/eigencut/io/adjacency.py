"""Adjacency tables: a square of weights, usually with names along its top and its side."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from eigencut._graph.edge_list import EdgeList
from eigencut._typing import Floats
from eigencut.errors import InputError
from eigencut.io.edge_columns import named_ends
from eigencut.io.layout import Cells
from eigencut.io.messages import quoted
from eigencut.io.numbers import is_missing, is_number
from eigencut.io.table import Columns
from eigencut.io.text_table import TextTable
from eigencut.io.typed_names import normalized


def _folded(name: Hashable) -> str:
    return normalized(str(name)).casefold()


def _holds_weights(rows: Sequence[Cells]) -> bool:
    """Whether the first rows mostly hold numbers, or nothing, after their labels."""
    cells = [cell for row in rows[:3] for cell in row[1:]]
    return 3 * sum(is_number(cell) or is_missing(cell) for cell in cells) >= 2 * len(cells)


def is_adjacency_header(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row lists the names that start the rows below it, and those rows hold numbers."""
    cornerless = all(len(row) == len(cells) + 1 for row in below)
    return (
        len({row[0] for row in below}) == len(below) >= 2
        and (cornerless or not is_number(cells[0]))
        and {_folded(row[0]) for row in below} <= set(map(_folded, cells if cornerless else cells[1:]))
        and _holds_weights(below)
    )


def is_adjacency_table(table: TextTable) -> bool:
    """Whether a table is meant as a square of weights, though its labels may be faulty."""
    if table.header is not None:
        if _is_named_on_top(table):
            return True
        corner, *headings = map(_folded, table.header)
        rows = [row for row in table.sample if _folded(row[0]) in headings]
        if not corner and not table.is_numeric(0) and _holds_weights(table.sample):
            return True
        return 2 * len(rows) > len(table.sample) and is_adjacency_header(["", *headings], rows)
    return _is_bare_square(table, strictly=table.width == 3)


def _is_named_on_top(table: TextTable) -> bool:
    """Whether only the columns have names, as in a data frame saved without its index."""
    header = table.header or [""]
    return all(header) and named_ends(header) is None and _is_bare_square(table, strictly=True)


def _is_bare_square(table: TextTable, strictly: bool) -> bool:
    """Whether the rows are a square of numbers, symmetric or with a zero diagonal; strictly, both."""
    if table.width < 3 or not table.may_have_rows(table.width):
        return False
    square = [row[: len(table.sample)] for row in table.sample]
    symmetric = square == [list(column) for column in zip(*square, strict=True)]
    hollow = all(re.fullmatch(r"0(\.0*)?(e\+0+)?", row[at]) for at, row in enumerate(square))
    numeric = all(map(is_number, table.sample[0]))
    return numeric and ((symmetric and hollow) if strictly else (symmetric or hollow))


def read_adjacency(table: TextTable, weighted: bool) -> EdgeList:
    """The non-zero cells of an adjacency table, as edge records. An empty cell is no edge."""
    labelled = table.header is not None and not _is_named_on_top(table)
    table.blank_is_zero = True
    columns = table.read([0] if labelled else [], range(labelled, table.width))
    n_rows, n = columns.numbers.shape
    if n_rows != n:
        raise InputError(f"an adjacency table must be square, and this has {n_rows:,} rows of {n:,} numbers")
    if table.header and labelled:
        names, square = _align(table.header[1:], columns)
    else:
        names, square = _distinct(table.header) if table.header else range(n), columns.numbers
    if not weighted:
        square = (square != 0).astype(np.float64)
    rows, targets = np.nonzero(np.triu(square) if np.array_equal(square, square.T) else square)
    notes = ["format: adjacency table", *table.notes]
    return EdgeList(
        rows, targets, square[rows, targets], names, lambda at: columns.place(int(rows[at])), notes
    )


def _distinct(header: list[str]) -> Sequence[Hashable]:
    names = list(map(normalized, header))
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} columns of the adjacency table are called {quoted(name)}; rename them")
    return names


def _align(header: list[str], columns: Columns) -> tuple[Sequence[Hashable], Floats]:
    """The rows' names, and the square with its columns in their order."""
    names = [columns.names[code] for code in columns.codes[:, 0]]
    exact = {normalized(name): at for at, name in enumerate(header)}
    in_any_case = {_folded(name): at for at, name in enumerate(header)}
    positions = [exact.get(str(name), in_any_case.get(_folded(name), -1)) for name in names]
    counts = Counter(positions)
    for row, position in enumerate(positions):
        if position < 0 or counts[position] > 1:
            raise InputError(
                f"{columns.place(row)}: an adjacency table needs one row and one column of each name, "
                f"and {quoted(names[row])} has {'no column' if position < 0 else 'several rows'}"
            )
    return names, columns.numbers[:, positions]
