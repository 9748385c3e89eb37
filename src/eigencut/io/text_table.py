"""Delimited text as a `Table`.

Blocks of plain rows go to pyarrow or NumPy, which give just what the full rules would, many times faster.
Any other block is left to those rules, to read or refuse.
"""

import io
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, product
from typing import Any, NamedTuple

import numpy as np

from eigencut._graph.names import interleaved, load_arrow
from eigencut._runtime.pool import free_threads, parallel_map
from eigencut._typing import Array, Floats, Ints
from eigencut.errors import InputError
from eigencut.io.cells import as_integers, decimal_mark, number_cells, read_numbers
from eigencut.io.messages import doubt_about, quoted, refusal
from eigencut.io.sniff import (
    FEWEST_ROWS,
    WHITESPACE,
    HeaderTest,
    Row,
    TableSpec,
    TextOptions,
    content_lines,
    sniff,
    split_rows,
)
from eigencut.io.table import Columns, NoRows, Table

#: Cells that the short rows of one block may leave out.
MAX_OMITTED_CELLS = 10_000_000
#: Characters of comments and empty lines that may come before a table.
MAX_PREAMBLE = 1 << 24
# The text that repays importing pyarrow, and the text that repays calling it.
_BLOCKS_FOR_ARROW, _CHARACTERS_FOR_ARROW = 3, 50_000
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


def _skip_lines(blocks: Iterator[str], count: int) -> Iterator[str]:
    for block in blocks:
        *skipped, rest = block.split("\n", count) if count else [block]
        count -= len(skipped)
        if rest:
            yield rest


class TextTable(Table):
    """Rows of cells, with the separator, titles and header worked out from the first lines."""

    #: Whether an empty cell or a dash stands for the number 0.
    blank_is_zero = False

    def __init__(self, blocks: Iterator[str], options: TextOptions, is_header: HeaderTest | None) -> None:
        blocks = _skip_lines(blocks, options.skip_rows)
        start, n_rows = list[str](), 0
        while n_rows < FEWEST_ROWS and (block := next(blocks, "")):
            if len(start) * len(block) > MAX_PREAMBLE and not n_rows:
                raise InputError(f"no row starts within the limit of {MAX_PREAMBLE:,} characters")
            start.append(block)
            n_rows += len(list(islice(content_lines(block), FEWEST_ROWS)))
        self.options, self._decimal = options, options.decimal
        self.spec = spec = sniff("".join(start), options, is_header)
        self.header, self.width, self.notes = spec.header, spec.width, spec.notes
        self.opening_line = start[0][: start[0].index("\n")]
        #: The text of the rows, which starts on `first_line`.
        self.first_line = spec.rows[0].line
        self.blocks = _skip_lines(chain(start, blocks), self.first_line - 1 - options.skip_rows)
        self.sample = [self._fitted(row) for row in spec.rows if not self._is_comment(row)]
        if not self.sample:
            raise NoRows("the file holds no rows of data")

    def _is_comment(self, row: Row) -> bool:
        """Whether a row that starts like "#word" is a comment, where no option has said."""
        if not row.marked or self.spec.comments is False:
            return False
        if len(row.cells) == self.width:
            cause = f"line {row.line}: {quoted(row.cells[0])} may be a name or start a comment"
            raise doubt_about("comments", cause)
        return True

    def _fitted(self, row: Row) -> list[str]:
        """A row's cells, padded to the table's width where that shifts none of them."""
        lacking = self.width - len(row.cells)
        if lacking < 0 or (lacking and self.spec.separator == WHITESPACE):
            cells = "1 cell" if len(row.cells) == 1 else f"{len(row.cells)} cells"
            cause = f"line {row.line} has {cells} where the table has {self.width}"
            if row.line == self.first_line:
                raise refusal(cause, "skip titles with {skip_rows}, or name the {separator}")
            raise refusal(cause, "correct the row, quote cells that hold the separator, or give {separator}")
        return row.cells + [""] * lacking

    def read(self, names: Sequence[int], numbers: Sequence[int]) -> Columns:
        with suppress(InputError):  # later rows may settle it
            cells = [row[column] for row in self.sample for column in numbers]
            self._decimal = self._decimal or decimal_mark(cells, str, self.spec.separator)
        first = list(islice(self.blocks, _BLOCKS_FOR_ARROW))
        is_loaded = "pyarrow" in sys.modules and sum(map(len, first)) > _CHARACTERS_FOR_ARROW
        arrow = load_arrow() if is_loaded or len(first) == _BLOCKS_FOR_ARROW else None
        texts, values, lines = chain(first, self.blocks), [], []

        def names_by_block() -> Iterator[Any]:
            line = self.first_line
            while batch := list(islice(texts, 4 * free_threads())):
                quick = partial(_read_plain, self.spec, names, numbers, self._decimal, arrow)
                for text, plain in zip(batch, parallel_map(quick, batch), strict=True):
                    block = plain or self._parse(text, line, names, numbers)
                    values.append(block.numbers)
                    lines.append((line, block.lines))
                    line += block.n_lines
                    yield block.names

        def place(row: int) -> str:
            for start, offsets in lines:
                if (row := int(row) - len(offsets)) < 0:
                    return f"line {start + offsets[row]}"
            raise IndexError(row)

        codes, distinct = number_cells(names_by_block(), arrow)
        if self._decimal == ",":
            self.notes.append("decimal mark: comma")
        table = np.concatenate(values)
        return Columns(codes.reshape(len(table), len(names)), distinct, table, place)

    def _parse(self, text: str, first_line: int, names: Sequence[int], numbers: Sequence[int]) -> Block:
        """Read a block by the full rules, which also word every error."""
        lines = text.split("\n")[:-1]
        split = split_rows(lines, self.spec.separator, first_line, self.spec.comments)
        rows = [row for row in split if not (row.marked and self._is_comment(row))]
        if len(rows) * self.width > len(text) + MAX_OMITTED_CELLS:
            raise InputError(f"the rows from line {first_line} on lack most of the {self.width:,} columns")
        table = [row.cells if len(row.cells) == self.width else self._fitted(row) for row in rows]

        def place(columns: Sequence[int], at: int) -> str:
            row, column = divmod(at, len(columns))
            return f"line {rows[row].line}, {self.describe([columns[column]])}"

        name_cells = [cells[column] for cells in table for column in names]
        if "" in name_cells:
            raise InputError(
                f"{place(names, name_cells.index(''))}: the cell is empty; fill it in, or remove the row "
                "if it is a title, units or totals"
            )
        cells = [cells[column] for cells in table for column in numbers]
        if self.blank_is_zero:
            cells = ["0" if cell in ("", "-") else cell for cell in cells]
        self._decimal = self._decimal or decimal_mark(cells, partial(place, numbers), self.spec.separator)
        values = read_numbers(cells, partial(place, numbers), self._decimal)
        offsets = np.array([row.line for row in rows], np.int64) - first_line
        return Block(name_cells, values.reshape(len(rows), len(numbers)), offsets, len(lines))


def _read_plain(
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
    is_zero, goes_on = data == ord("0"), (data >= ord("0")) & ~between
    padded = (data[1:-1] == ord("+")) | (is_zero[1:-1] & goes_on[2:])
    padded[:-1] |= (data[1:-2] == ord("-")) & is_zero[2:-1] & (between | goes_on)[3:]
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
        compute = load_arrow().compute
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
