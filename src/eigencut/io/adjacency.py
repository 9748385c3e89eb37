"""Adjacency tables: a square of weights, usually with names along its top and its side."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from eigencut._graph.edge_list import EdgeList
from eigencut._typing import Floats
from eigencut.errors import InputError
from eigencut.io.cells import as_integers, is_missing, is_number, normalized
from eigencut.io.messages import quoted
from eigencut.io.sniff import FEWEST_ROWS
from eigencut.io.table import Cells, Columns, are_default_headings, counts_up
from eigencut.io.text_table import TextTable


def _folded(name: Hashable) -> str:
    """A name's letters and digits in lower case. R heads the columns "Jon Snow" and 7 as Jon.Snow and X7."""
    return re.sub(r"^x(?=\d)|\W", "", normalized(str(name)).casefold())


def _is_square(rows: Sequence[Cells], width: int, skip: int = 0) -> bool:
    """Whether rows, after `skip` labels, start a square: symmetric or zero on the diagonal; at 3, both."""
    n = width - skip
    if n < 3 or not min(n, FEWEST_ROWS // 2) <= len(rows) <= n or set(map(len, rows)) != {width}:
        return False
    square = [list(row[skip : skip + len(rows)]) for row in rows]
    symmetric = square == [list(column) for column in zip(*square, strict=True)]
    hollow = all(re.fullmatch(r"0([.,]0*)?(e\+0+)?", row[at]) for at, row in enumerate(square))
    return all(map(is_number, rows[0][skip:])) and (symmetric and hollow if n == 3 else symmetric or hollow)


def _holds_weights(rows: Sequence[Cells]) -> bool:
    """Whether the first rows mostly hold numbers, or nothing, after their labels."""
    cells = [cell for row in rows[:3] for cell in row[1:]]
    return 3 * sum(is_number(cell) or is_missing(cell) for cell in cells) >= 2 * len(cells)


def is_adjacency_header(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row lists the names that start the rows below it, or distinct ids above a bare square."""
    if len(set(cells)) == len(cells) and as_integers(cells) is not None and _is_square(below, len(cells)):
        return not _is_square([cells, *below], len(cells))
    if not cells[0] and _is_square(below, len(cells), skip=1):
        return True
    cornerless = all(len(row) == len(cells) + 1 for row in below)
    return (
        len(cells) >= len({row[0] for row in below}) == len(below) >= 2
        and (cornerless or not is_number(cells[0]))
        and {_folded(row[0]) for row in below} <= set(map(_folded, cells if cornerless else cells[1:]))
        and _holds_weights(below)
    )


def _is_named_on_side(table: TextTable) -> bool:
    """Whether the first column holds labels, beside what is meant as a square."""
    is_text, is_square = table.kind(0) == "text", _is_square(table.sample, table.width, skip=1)
    if not table.header:
        return is_text and is_square
    corner, *headings = map(_folded, table.header)
    if is_square or (is_text and not corner):
        return _holds_weights(table.sample)
    rows = [row for row in table.sample if _folded(row[0]) in headings]
    return 2 * len(rows) > len(table.sample) and is_adjacency_header(["", *headings], rows)


def is_adjacency_table(table: TextTable) -> bool:
    """Whether a table is meant as a square of weights, though its labels may be faulty."""
    return _is_square(table.sample, table.width) or _is_named_on_side(table)


def read_adjacency(table: TextTable) -> EdgeList:
    """The non-zero cells of an adjacency table. An empty cell is no edge."""
    is_labelled = table.kind(0) == "text" or table.is_row_index(0) or _is_named_on_side(table)
    on_side = is_labelled and not _is_square(table.sample, table.width)
    table.blank_is_zero = True
    columns = table.read([0] if on_side else [], range(on_side, table.width))
    n_rows, n = columns.numbers.shape
    if n_rows != n:
        raise InputError(f"an adjacency table must be square, and this has {n_rows:,} rows of {n:,} numbers")
    names, square = _aligned(list(map(normalized, table.header[on_side:])), columns)
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        lines = "rows" if on_side else "columns"
        raise InputError(f"{count} {lines} of the adjacency table are called {quoted(name)}; rename them")
    rows, targets = np.nonzero(square)
    notes = ["format: adjacency table", *table.notes]
    return EdgeList(rows, targets, square[rows, targets], names, lambda at: columns.place(rows[at]), notes)


def _aligned(header: list[str], columns: Columns) -> tuple[Sequence[Hashable], Floats]:
    """The vertices' names, and the square with its columns in the order of its rows."""
    names = [columns.names[code] for code in columns.codes.ravel().tolist()]
    exact, folded = ({spell(name): at for at, name in enumerate(header)} for spell in (str, _folded))
    positions = [exact.get(str(name), folded.get(_folded(name), -1)) for name in names]
    if header and sorted(positions) == list(range(len(header))):
        return names, columns.numbers[:, positions]
    # Labels that only count give way to those on the other axis.
    if names and (not header or are_default_headings(header) or len(set(names)) < len(names)):
        return names, columns.numbers
    if counts_up(list(map(str, names))):
        ids = as_integers(header)
        return (header if ids is None else ids.tolist()) or range(len(columns.numbers)), columns.numbers
    row = positions.index(-1 if -1 in positions else Counter(positions).most_common(1)[0][0])
    raise InputError(
        f"{columns.place(row)}: an adjacency table needs one row and one column of each name, "
        f"and {quoted(names[row])} has no column of its own"
    )
