"""Adjacency tables: a square of weights, usually with names along its top and its side."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from eigencut.arrays import Floats
from eigencut.errors import InputError
from eigencut.graph.edges import Records
from eigencut.io.layout import Cells
from eigencut.io.messages import quoted
from eigencut.io.numbers import is_number
from eigencut.io.table import Columns
from eigencut.io.text_table import TextTable
from eigencut.io.typed_names import normalized


def is_adjacency_header(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row lists the names that start the rows below it, and those rows hold numbers."""
    firsts = {row[0] for row in below}
    cornerless = all(len(row) == len(cells) + 1 for row in below)
    names = cells if cornerless else cells[1:]
    return (
        len(firsts) == len(below) >= 2
        and (cornerless or not is_number(cells[0]))
        and firsts <= set(names)
        and all(is_number(cell) or cell in ("", "-") for cell in below[0][1:])
    )


def is_adjacency_table(table: TextTable) -> bool:
    """Whether a table is a square of weights: labelled, or else with a diagonal of zeros."""
    if table.header is not None:
        rows = [row for row in table.sample if row[0] in table.header[1:]]
        return 2 * len(rows) > len(table.sample) and is_adjacency_header(["", *table.header[1:]], rows)
    if table.width < 3 or not table.may_have_rows(table.width):
        return False
    square = [row[: len(table.sample)] for row in table.sample]
    symmetric = square == [list(column) for column in zip(*square, strict=True)]
    hollow = all(re.fullmatch(r"0(\.0*)?(e\+0+)?", row[at]) for at, row in enumerate(square))
    numeric = all(map(is_number, table.sample[0]))
    return numeric and ((symmetric and hollow) if table.width == 3 else (symmetric or hollow))


def read_adjacency(table: TextTable) -> Records:
    """The non-zero cells of an adjacency table, as edge records. An empty cell is no edge."""
    labelled = table.header is not None
    table.blank = 0.0
    columns = table.read([0] if labelled else [], range(labelled, table.width))
    n_rows, n = columns.numbers.shape
    if n_rows != n:
        raise InputError(f"an adjacency table must be square, and this has {n_rows:,} rows of {n:,} numbers")
    names, square = _align(table.header[1:], columns) if table.header else (range(n), columns.numbers)
    rows, targets = np.nonzero(square)
    notes = ["format: adjacency table", *table.notes]
    return Records(
        rows, targets, square[rows, targets], names, lambda at: columns.place(int(rows[at])), notes
    )


def _align(header: list[str], columns: Columns) -> tuple[Sequence[Hashable], Floats]:
    """The rows' names, and the square with its columns in their order."""
    names = [columns.names[code] for code in columns.codes[:, 0]]
    position = {normalized(name): at for at, name in enumerate(header)}
    counts = Counter(names)
    for row, name in enumerate(names):
        if str(name) not in position or counts[name] > 1:
            raise InputError(
                f"{columns.place(row)}: the row {quoted(name)} must have exactly one column of the same name"
            )
    return names, columns.numbers[:, [position[str(name)] for name in names]]
