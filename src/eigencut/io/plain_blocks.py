"""Blocks of plain rows, read by pyarrow without the GIL.

That gives just what the full rules of `TextTable` would, many times faster. Any other block is left
to those rules, to read or refuse.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from eigencut._graph.names import interleaved, load_arrow
from eigencut._typing import Array, Floats, Ints
from eigencut.io.cells import as_integers
from eigencut.io.sniff import WHITESPACE, TableSpec

_COMMENT = re.compile(r'\s"?[#%`]')
# All that `str.split` takes for whitespace, but for the space, the tab and the line feed.
_RARE_SPACES = re.findall(r"[^\S \t\n]", "".join(map(chr, range(0x3001))))


class Block(NamedTuple):
    """The chosen columns in one block of text."""

    #: The names, row after row, in a form that `number_cells` takes.
    names: Any
    numbers: Floats
    #: Each row's line, counted from 0 at the start of the block.
    lines: Sequence[int] | Ints
    n_lines: int


def read_plain(
    spec: TableSpec, names: Sequence[int], numbers: Sequence[int], decimal: str | None, text: str
) -> Block | None:
    """Read a block, if it is plain. Until the `decimal` mark is known, only numbers without one are."""
    if (data := _evenly_separated(text, spec)) is None:
        return None
    n_lines = int(np.count_nonzero(data == ord("\n"))) - 1
    for name_type in _name_types(text, data, spec, names):
        with suppress(ValueError, TypeError):
            types = dict.fromkeys(numbers, "float64") | dict.fromkeys(names, name_type)
            table = _parse(data, spec, types, decimal)
            cells = _integers(table, names) if name_type == "int64" else _texts(table, names)
            values = _side_by_side(table, numbers).astype(np.float64, copy=False)
            lines: Any = range(n_lines)
            if len(table) != n_lines:
                lines = np.flatnonzero([bool(line.strip()) for line in text.split("\n")])
            if len(lines) == len(table) and np.isfinite(values).all():
                return Block(cells, values, lines, n_lines)
    return None


def _evenly_separated(text: str, spec: TableSpec) -> Array | None:
    """A line feed and then the text's bytes, with one separator between cells. None if it is not plain."""
    text, separator, has_quotes = f"\n{text}", spec.separator, '"' in text
    if spec.comments is not False and any(mark in text for mark in "#%`") and _COMMENT.search(text):
        return None
    if has_quotes and (text.count('"') % 2 or (separator != WHITESPACE and ' "' in text)):
        return None
    if separator != WHITESPACE:
        first_line = next(re.finditer(".+|$", text))[0]
        if first_line.endswith(separator) and first_line.count(separator) >= spec.width:
            text = text.replace(separator + "\n", "\n")  # an empty last column, as spreadsheets leave
        return np.frombuffer(text.encode(), np.uint8)
    if any(space in text for space in _RARE_SPACES):
        return None
    data = np.frombuffer(text.replace("\t", " ").encode(), np.uint8)
    for shift in (-1, 1):  # drop each space that comes before another or a line feed, then each after one
        is_space = data == ord(" ")
        if (spare := is_space & np.roll(is_space | (data == ord("\n")), shift)).any():
            if has_quotes:
                return None
            data = data[~spare]
    return data


def _name_types(text: str, data: Array, spec: TableSpec, names: Sequence[int]) -> list[str]:
    """The types to try. Cells like 007, 0x7, -0 and +7 rule out integers: they are other names than 7."""
    if not names:
        return ["int64"]
    between = (data <= ord('"')) | (data == ord(spec.separator))
    is_zero, goes_on = data == ord("0"), (data >= ord("0")) & ~between
    padded = is_zero[1:-1] & goes_on[2:]
    if "+" in text or "-" in text:
        padded |= data[1:-1] == ord("+")
        padded[:-1] |= (data[1:-2] == ord("-")) & is_zero[2:-1] & (between | goes_on)[3:]
    first_names = [cell for row in spec.rows[:3] for column, cell in enumerate(row.cells) if column in names]
    is_text = as_integers(first_names) is None or (padded & between[:-2]).any()
    return ["string"] if is_text else ["int64", "string"]


def _parse(data: Array, spec: TableSpec, types: dict[int, str], decimal: str | None) -> Any:
    """An Arrow record batch of the columns that have `types`, each headed by its index."""
    arrow, named = load_arrow(), {str(column): kind for column, kind in types.items()}
    headings = list(map(str, range(spec.width)))
    mark = decimal or "\n"  # which no plain cell holds
    (batch,) = arrow.csv.read_csv(
        arrow.py_buffer(data),
        arrow.csv.ReadOptions(use_threads=False, block_size=len(data), column_names=headings),
        arrow.csv.ParseOptions(delimiter=spec.separator),
        arrow.csv.ConvertOptions(
            column_types=named, include_columns=list(named), null_values=[], decimal_point=mark
        ),
    ).to_batches()
    return batch


def _side_by_side(table: Any, columns: Sequence[int]) -> Array:
    if not columns:
        return np.zeros((len(table), 0), np.int64)
    return np.asarray(table.select(list(map(str, columns))).to_tensor())


def _integers(table: Any, columns: Sequence[int]) -> Ints:
    """Columns of integers, row after row. As for `as_integers`, they may have 18 digits."""
    cells = _side_by_side(table, columns).ravel()
    if (largest := max(int(cells.max(initial=0)), -int(cells.min(initial=0)))) >= 10**18:
        raise ValueError
    return cells.astype(np.int32) if largest < 2**31 else cells


def _texts(table: Any, columns: Sequence[int]) -> Any:
    """Columns of text as one Arrow array, row after row and trimmed. No cell may be empty."""
    compute = load_arrow().compute
    cells = compute.utf8_trim_whitespace(interleaved([table[str(column)] for column in columns]))
    if not compute.min(compute.binary_length(cells)).as_py():
        raise ValueError
    return cells
