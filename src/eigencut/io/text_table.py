"""Delimited text as a `Table`."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, islice
from operator import call
from typing import Any, cast

import numpy as np

from eigencut._graph.edge_list import Place
from eigencut._runtime.pool import free_threads, parallel_map
from eigencut._validation import check_choice, check_count
from eigencut.errors import InputError, Option
from eigencut.io import dialect
from eigencut.io.dialect import COMMENT_MARKS, WHITESPACE, Row
from eigencut.io.layout import HeaderTest, find_layout, usual_width
from eigencut.io.messages import quoted
from eigencut.io.numbers import NumberReader
from eigencut.io.scanner import Block, scan
from eigencut.io.table import Columns, NoRows, Table
from eigencut.io.typed_names import Names, TypedNames, number_cells

_SAMPLE_ROWS = 100
_SAMPLE_CELLS = 20_000
#: Cells that the short rows of one block may leave out.
MAX_OMITTED_CELLS = 10_000_000


@dataclass(frozen=True)
class TextOptions:
    """What a user may say about a text table. None leaves a matter to be worked out."""

    separator: str | None = None
    header: bool | None = None
    decimal: str | None = None
    comments: bool | None = None
    skip_rows: int = 0

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_count("skip_rows", self.skip_rows, 0)
        for name in ("header", "comments"):
            if not isinstance(getattr(self, name), bool | None):
                raise InputError(f"{name} must be True, False or None, not {getattr(self, name)!r}")

    def given(self) -> list[str]:
        """The names of the options that were set."""
        return [name for name, value in vars(self).items() if value != getattr(TextOptions, name)]


def skip_lines(blocks: Iterator[str], count: int) -> Iterator[str]:
    """The blocks without their first `count` lines."""
    for block in blocks:
        *skipped, rest = block.split("\n", count) if count else [block]
        count -= len(skipped)
        if rest:
            yield rest


class TextTable(Table):
    """Rows of cells, with the separator, titles and header worked out from the first lines."""

    #: Whether an empty cell or a dash stands for the number 0.
    blank_is_zero = False

    def __init__(self, blocks: Iterator[str], options: TextOptions, is_header: HeaderTest) -> None:
        self.options = options
        blocks = skip_lines(blocks, options.skip_rows)
        start, lines = _read_start(blocks)
        self.opening_line = lines[0]
        self.separator = self._choose_separator(lines)
        rows = self._sample_rows(lines)
        if not rows:
            raise NoRows("the file holds no rows of data")
        self._comments = options.comments
        hashtags = any(re.match(r"[#%]\w+$", cell) for row in rows for cell in row.cells[1:2])
        if hashtags and options.comments is None:
            self._comments = False
        self._lay_out(rows, lines, is_header)
        self._blocks = skip_lines(chain([start], blocks), self.first_line - 1 - options.skip_rows)
        self._numbers = NumberReader(options.decimal, self.separator)

    def _choose_separator(self, lines: list[str]) -> str:
        hint = re.fullmatch(r'"?sep=(.)"?\W*', lines[0], re.IGNORECASE)  # as Excel reads it
        if hint:
            lines[0] = ""
        given = self.options.separator if self.options.separator is not None else hint and hint[1]
        if given is not None:
            return dialect.named_separator(given)
        content = (line for line in lines if line.strip() and not dialect.is_comment(line))
        return dialect.guess_separator(list(islice(content, _SAMPLE_ROWS)))

    def _split(self, lines: Iterable[str], first_line: int) -> Iterator[Row]:
        return dialect.split_rows(
            lines, self.separator, first_line, comments=self.options.comments is not False
        )

    def _sample_rows(self, lines: list[str]) -> list[Row]:
        rows: list[Row] = []
        self._all_sampled = False
        for row in self._split(lines, self.options.skip_rows + 1):
            if not (row.marked and self.options.comments):
                rows.append(row)
            if len(rows) == _SAMPLE_ROWS or (len(rows) >= 20 and len(rows) * len(row.cells) > _SAMPLE_CELLS):
                return rows
        self._all_sampled = True
        return rows

    def _lay_out(self, rows: list[Row], lines: list[str], is_header: HeaderTest) -> None:
        titles, header, body = find_layout(rows, self.options.header, is_header)
        if not body:
            raise NoRows("the file holds a header but no rows of data")
        table = [row.cells for row in body]
        self.first_line = body[0].line
        self.width = usual_width(table)
        self.header = None
        if header is not None:
            self.header = [""] * _lacks_corner(header.cells, table) + header.cells
            self.width = len(self.header)
        elif self.separator != WHITESPACE:
            self.width = max(self.width, len(table[0]))
        self.sample = [self._fitted(row) for row in body if not self._is_comment(row)]
        self.notes = [f"separator: {dialect.SEPARATOR_NAMES.get(self.separator, repr(self.separator))}"]
        self.notes += [
            f"skipped as a title: line {row.line}, {quoted(' '.join(row.cells).strip())}" for row in titles
        ]
        self.notes.append(f"header: line {header.line}" if header else "header: none")
        above = lines[: self.first_line - 1 - self.options.skip_rows]
        #: The cells of a comment just above the first row, which may name the columns.
        self.commented_header = self._commented_header(above[-1]) if above and header is None else None

    def _commented_header(self, line: str) -> list[str] | None:
        if line.startswith(tuple(COMMENT_MARKS)) and '"' not in line:
            for row in self._split([line.lstrip(COMMENT_MARKS)], 0):
                if len(row.cells) == self.width:
                    return row.cells
        return None

    def _is_comment(self, row: Row) -> bool:
        """Whether a row that starts like "#word" is a comment."""
        if not row.marked or self._comments is not None:
            return row.marked and bool(self._comments)
        if len(row.cells) == self.width:
            raise InputError(
                f"line {row.line}: {quoted(row.cells[0])} may be a name or start a comment; skip such "
                "lines with ",
                Option("comments", True),
                ", or read them with ",
                Option("comments", False),
            )
        return True

    def _fitted(self, row: Row) -> list[str]:
        """A row's cells, padded to the table's width where that shifts none of them."""
        lacking = self.width - len(row.cells)
        if lacking < 0 or (lacking and self.separator == WHITESPACE):
            title = (", skip titles with ", Option("skip_rows")) if row.line == self.first_line else ()
            raise InputError(
                f"line {row.line} has {len(row.cells)} cell{'s' * (len(row.cells) > 1)} where the table has "
                f"{self.width}; correct the row, put cells that hold the separator in quotes",
                *title,
                ", or name the ",
                Option("separator"),
            )
        return row.cells + [""] * lacking if lacking else row.cells

    def may_have_rows(self, count: int) -> bool:
        """Whether the sample leaves it possible that the table has exactly this many rows."""
        return len(self.sample) == count or (len(self.sample) < count and not self._all_sampled)

    def skip_to(self, line: int, blocks: Iterator[str]) -> None:
        """Have `read` take these blocks, which start on that line, in place of all the rows."""
        self.first_line, self._blocks = line, blocks

    def read(self, names: Sequence[int], numbers: Sequence[int]) -> Columns:
        first = list(islice(self._blocks, 2))
        if len(first) == 1:  # a small file, which should wait for no compiler
            block = self._parse(first[0], self.first_line, names, numbers)
            codes, distinct = number_cells(cast(list[str], block.names))
            blocks = [block]
        else:
            typed = TypedNames()
            blocks = self._scan(chain(first, self._blocks), names, numbers, typed)
            codes, distinct = typed.finish()
        if self._numbers.decimal == ",":
            self.notes.append("decimal mark: comma")
        values = np.concatenate([block.numbers for block in blocks])
        return Columns(
            codes.reshape(len(values), len(names)), distinct, values, _place(blocks, self.first_line)
        )

    def _scan(
        self, texts: Iterator[str], names: Sequence[int], numbers: Sequence[int], typed: TypedNames
    ) -> list[Block]:
        """Read blocks by the compiled short cut where it applies, and hand their names to `typed`."""
        self._numbers.settle_early([row[column] for row in self.sample for column in numbers])
        blocks: list[Block] = []
        waiting: list[Names] = []
        line = self.first_line
        while batch := list(islice(texts, 4 * free_threads())):
            plan = self.separator, self.width, names, numbers, self._numbers.decimal
            # One thread numbers the last batch's names while the others scan this one.
            tasks: list[Callable[[], Any]] = [partial(typed.extend, waiting)]
            _, *scanned = parallel_map(call, tasks + [partial(scan, text, *plan) for text in batch])
            waiting = []
            for text, attempt in zip(batch, scanned, strict=True):
                block = attempt or self._parse(text, line, names, numbers)
                line += block.n_lines
                waiting.append(block.names)
                blocks.append(block._replace(names=[]))
        typed.extend(waiting)
        return blocks

    def _parse(self, text: str, first_line: int, names: Sequence[int], numbers: Sequence[int]) -> Block:
        """Read a block by the full rules, which also word every error."""
        lines = text.split("\n")[:-1]
        rows = [row for row in self._split(lines, first_line) if not (row.marked and self._is_comment(row))]
        if len(rows) * self.width > len(text) + MAX_OMITTED_CELLS:
            raise InputError(
                f"the rows from line {first_line} on lack most of the table's {self.width:,} columns"
            )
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
        number_cells = [cells[column] for cells in table for column in numbers]
        if self.blank_is_zero:
            number_cells = ["0" if cell in ("", "-") else cell for cell in number_cells]
        values = self._numbers.read(number_cells, lambda at: place(numbers, at))
        offsets = np.array([row.line for row in rows], np.int64) - first_line
        return Block(name_cells, values.reshape(len(rows), len(numbers)), offsets, len(lines))


def _place(blocks: list[Block], first_line: int) -> Place:
    """Names the line of a row, counted through all blocks."""
    lines = [block.lines for block in blocks]
    first_rows = list(accumulate(map(len, lines), initial=0))
    first_lines = list(accumulate((block.n_lines for block in blocks), initial=first_line))

    def place(row: int) -> str:
        at = bisect_right(first_rows, row) - 1
        return f"line {first_lines[at] + int(lines[at][row - first_rows[at]])}"

    return place


def _read_start(blocks: Iterator[str]) -> tuple[str, list[str]]:
    """Enough whole blocks to judge the table by, and their lines."""
    taken: list[str] = []
    lines: list[str] = []
    content = 0
    for block in blocks:
        taken.append(block)
        added = block.split("\n")[:-1]
        lines += added
        content += len(
            list(islice((1 for line in added if line.strip() and not dialect.is_comment(line)), 20))
        )
        if content >= 20:
            break
    return "".join(taken), lines or [""]


def _lacks_corner(header: list[str], table: list[list[str]]) -> bool:
    """Whether the header has no cell over a first column of row names, as R writes tables."""
    if any(len(cells) != len(header) + 1 for cells in table):
        return False
    firsts = [cells[0] for cells in table]
    return firsts == header[: len(firsts)] or (
        len(firsts) > 2 and firsts == [str(row + 1) for row in range(len(firsts))]
    )
