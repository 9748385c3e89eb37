"""Delimited text as a `Table`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from eigencut._graph.names import arrow_if_installed
from eigencut._runtime.pool import free_threads, parallel_map
from eigencut.errors import InputError
from eigencut.io.cells import decimal_mark, number_cells, read_numbers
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
from eigencut.io.table import Columns, Table

#: Cells that the short rows of one block may leave out.
MAX_OMITTED_CELLS = 10_000_000
# The text that repays importing pyarrow, and the text that repays calling it.
_BLOCKS_FOR_ARROW, _CHARACTERS_FOR_ARROW = 3, 50_000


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
        start, n_rows = [], 0
        while n_rows < FEWEST_ROWS and (block := next(blocks, "")):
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
            raise refusal(
                cause, "correct the row, put cells that hold the separator in quotes, or name the {separator}"
            )
        return row.cells + [""] * lacking

    def read(self, names: Sequence[int], numbers: Sequence[int]) -> Columns:
        with suppress(InputError):  # later rows may settle it
            cells = [row[column] for row in self.sample for column in numbers]
            self._decimal = self._decimal or decimal_mark(cells, str, self.spec.separator)
        first = list(islice(self.blocks, _BLOCKS_FOR_ARROW))
        is_loaded = "pyarrow" in sys.modules and sum(map(len, first)) > _CHARACTERS_FOR_ARROW
        arrow = arrow_if_installed() if is_loaded or len(first) == _BLOCKS_FOR_ARROW else None
        texts, values, lines = chain(first, self.blocks), [], []

        def names_by_block() -> Iterator[Any]:
            line = self.first_line
            while batch := list(islice(texts, 4 * free_threads())):
                quick = partial(read_plain, self.spec, names, numbers, self._decimal, arrow)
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
