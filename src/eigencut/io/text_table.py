"""Delimited text as a `Table`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice

import numpy as np

from eigencut._runtime.pool import free_threads, parallel_map
from eigencut.errors import InputError
from eigencut.io.cells import as_integers, decimal_mark, number_cells, read_numbers
from eigencut.io.messages import doubt_about, quoted, refusal
from eigencut.io.plain_blocks import Block, read_plain
from eigencut.io.sniff import (
    FEWEST_ROWS,
    WHITESPACE,
    HeaderTest,
    Row,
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
# Fitted: the characters of text that repay importing pyarrow, and those that repay calling it.
_REPAYS_IMPORT, _REPAYS_CALL = 50_000, 1000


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
        first = list(islice(self.blocks, 2))
        least = _REPAYS_CALL if "pyarrow" in sys.modules else _REPAYS_IMPORT
        is_small = len(first) == 1 and len(first[0]) < least
        texts, blocks, starts = chain(first, self.blocks), list[Block](), [self.first_line]
        while batch := list(islice(texts, 4 * free_threads())):
            read_quickly = partial(read_plain, self.spec, names, numbers, self._decimal)
            attempts = [None] if is_small else parallel_map(read_quickly, batch)
            for text, plain in zip(batch, attempts, strict=True):
                blocks.append(plain or self._parse(text, starts[-1], names, numbers))
                starts.append(starts[-1] + blocks[-1].n_lines)
        cells, values, lines, _ = zip(*blocks, strict=True)

        def place(row: int) -> str:
            for start, offsets in zip(starts, lines, strict=False):
                if (row := int(row) - len(offsets)) < 0:
                    return f"line {start + offsets[row]}"
            raise IndexError(row)

        codes, distinct = number_cells(*cells)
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
        ids = as_integers(name_cells)
        held = list(map(sys.intern, name_cells)) if ids is None else ids  # each name just once
        return Block(held, values.reshape(len(rows), len(numbers)), offsets, len(lines))
