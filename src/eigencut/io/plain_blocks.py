"""Reading blocks of plain rows with pyarrow or NumPy, many times faster than by the full rules.

The result is exactly what those rules would give. Any other block is left to them, to read or refuse.
"""

import io
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from eigencut._graph.names import arrow_if_installed, interleaved
from eigencut._typing import Array, Floats, Ints
from eigencut.io.cells import as_integers
from eigencut.io.sniff import WHITESPACE, TableSpec

#: The type of each column to read: "int64", "float64" or "string".
Types = dict[int, str]
_COMMENT = re.compile(r'\s"?[#%`]')


class Block(NamedTuple):
    """The chosen columns in one block of text."""

    #: The names, row after row, in a form that `number_cells` takes.
    names: Any
    numbers: Floats
    #: Each row's line, counted from 0 at the start of the block.
    lines: Sequence[int] | Ints
    n_lines: int


def read_plain(
    spec: TableSpec, names: Sequence[int], numbers: Sequence[int], decimal: str | None, arrow: Any, text: str
) -> Block | None:
    """Read a block with `arrow`, if that is pyarrow, or with NumPy; None if it is not plain.

    While no number has shown the `decimal` mark, only those without one are taken.
    """
    if spec.comments is not False and any(mark in text for mark in "#%`") and _COMMENT.search(f"\n{text}"):
        return None
    if '"' in text and (text.count('"') % 2 or ("\t" if spec.separator == WHITESPACE else ' "') in text):
        return None
    first_line = next(re.finditer(".+|$", text))[0]
    if first_line.endswith(spec.separator) and first_line.count(spec.separator) >= spec.width:
        text = text.replace(spec.separator + "\n", "\n")  # an empty last column, as spreadsheets leave
    data = np.frombuffer(f"\n{text}".encode(), np.uint8)
    types = dict.fromkeys(numbers, "float64" if decimal or "." not in text else "int64")
    first_names = [cell for row in spec.rows[:3] for c, cell in enumerate(row.cells) if c in names]
    are_integers = names and as_integers(first_names) is not None and not _has_padding(data, spec.separator)
    parsers: list[Any] = [partial(_with_arrow, arrow, data), _with_numpy] if arrow else [_with_numpy]
    for name_type, parse in product(["int64", "string"] if are_integers else ["string"], parsers):
        with suppress(ValueError, DeprecationWarning):
            columns = parse(text, spec, types | dict.fromkeys(names, name_type), decimal)
            return _block(columns, text, data, names, numbers)
    return None


def _has_padding(data: Array, separator: str) -> bool:
    """Whether a cell starts like 007, 0x7, -0 or +7, which a parser would take for another integer's name."""
    between = (data <= ord('"')) | (data == ord(separator))
    first, second = data[1:-1], data[2:]
    padded = (first == ord("0")) & (second >= ord("0")) & ~between[2:]
    padded |= (first == ord("+")) | ((first == ord("-")) & (second == ord("0")))
    return bool((padded & between[:-2]).any())


def _with_arrow(
    arrow: Any, data: Array, text: str, spec: TableSpec, types: Types, decimal: str | None
) -> Any:
    """The columns, if one character stands between cells. This releases the GIL."""
    separator = "\t" if spec.separator == WHITESPACE and "\t" in text else spec.separator
    spaces = " \t\v\f\x1c\x1d\x1e\x1f".replace(separator, "")
    is_spaced = not text.isascii() or any(space in text for space in spaces)
    if spec.separator == WHITESPACE and is_spaced:
        raise ValueError
    named = {str(column): kind for column, kind in types.items()}
    headings = list(map(str, range(spec.width)))
    table = arrow.csv.read_csv(
        arrow.py_buffer(data),
        arrow.csv.ReadOptions(use_threads=False, block_size=len(data), column_names=headings),
        arrow.csv.ParseOptions(delimiter=separator),
        arrow.csv.ConvertOptions(
            column_types=named, include_columns=list(named), null_values=[], decimal_point=decimal or "."
        ),
    )
    trim = arrow.compute.utf8_trim_whitespace if is_spaced or '"' in text else lambda cells: cells
    return {
        column: trim(cells) if kind == "string" else np.from_dlpack(cells.chunk(0))
        for (column, kind), cells in zip(types.items(), table.columns, strict=True)
    }


def _with_numpy(text: str, spec: TableSpec, types: Types, decimal: str | None) -> Any:
    """The columns, as `numpy.loadtxt` reads them."""
    if decimal == "," or text.isspace():
        raise ValueError
    # Before version 2.3, NumPy cuts 1.5 down to an integer, and only warns.
    warnings.filterwarnings("error", r"loadtxt\(\): Parsing an integer", module=re.escape(__name__))
    fields = [(str(c), types.get(c, "U1").replace("string", "O")) for c in range(spec.width)]
    separator = None if spec.separator == WHITESPACE else spec.separator
    rows = np.loadtxt(io.StringIO(text), fields, comments=None, delimiter=separator, quotechar='"', ndmin=1)
    return {column: rows[str(column)] for column in types}


def _block(columns: Any, text: str, data: Array, names: Sequence[int], numbers: Sequence[int]) -> Block:
    """Gather parsed columns. A `ValueError` says that the full rules would not read them alike."""
    n_rows, n_lines = len(columns[[*names, *numbers][0]]), int(np.count_nonzero(data == ord("\n"))) - 1
    lines: Any = range(n_lines)
    if n_rows != n_lines:
        lines = np.flatnonzero([bool(line.strip()) for line in text.split("\n")])
    values = np.column_stack([np.zeros((n_rows, 0)), *(columns[column] for column in numbers)])
    cells: Any = [columns[column] for column in names]
    if not names:
        is_plain = True
    elif hasattr(cells[0], "chunks"):  # pyarrow's strings
        cells = interleaved(cells)
        compute = arrow_if_installed().compute
        is_plain = compute.min(compute.binary_length(cells)).as_py()
    elif (cells := np.stack(cells, axis=1).ravel()).dtype == object:
        cells = list(map(str.strip, cells.tolist()))
        is_plain = "" not in cells
    else:
        largest = max(int(cells.max()), -int(cells.min()))
        cells, is_plain = cells.astype(np.int32) if largest < 2**31 else cells, largest < 10**18
    if not (is_plain and len(lines) == n_rows and np.isfinite(values).all()):
        raise ValueError
    return Block(cells, values, lines, n_lines)
