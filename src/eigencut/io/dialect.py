"""How the lines of a text table split into cells, and which lines are comments."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from eigencut.errors import InputError, Option
from eigencut.io.numbers import is_number

#: As a separator, this stands for any run of spaces and tabs.
WHITESPACE = " "
#: In order of preference, since a file split by an earlier one often holds later ones in its cells.
SEPARATOR_NAMES = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", WHITESPACE: "whitespace"}
COMMENT_MARKS = "#%"
_PLAIN_COMMENT = re.compile(r"""\s*(?:"?[#%](?:[\s#%]|$)|[#%][-=*]{2}|```)""")


class Row(NamedTuple):
    """The cells of one record, without surrounding spaces and without empty cells at the end."""

    line: int
    cells: list[str]
    #: Whether the line starts like "#word": a comment, or perhaps a name.
    marked: bool = False


def is_comment(line: str) -> bool:
    """Whether a line is a comment beyond doubt, like "# words"."""
    return _PLAIN_COMMENT.match(line) is not None


def split_rows(
    lines: Iterable[str], separator: str, first_line: int = 1, *, comments: bool = True
) -> Iterator[Row]:
    """Split lines into rows, leaving out empty ones and, unless told otherwise, plain comments."""
    numbered = enumerate(lines, first_line)
    for number, line in numbered:
        first = line.lstrip()[:1]
        if not first or (comments and first in '#%"`' and is_comment(line)):
            continue
        if '"' in line:
            cells = _split_quoted(line, (following for _, following in numbered), separator, number)
        elif separator == WHITESPACE:
            cells = line.split()
            if comments and "#" in cells:
                del cells[cells.index("#") :]
        else:
            cells = [cell.strip() for cell in line.split(separator)]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(number, cells, first in COMMENT_MARKS)


def _split_quoted(line: str, following: Iterator[str], separator: str, number: int) -> list[str]:
    used: list[str] = []

    def feed() -> Iterator[str]:
        for text in chain([line], following):
            used.append((text.replace("\t", " ") if separator == WHITESPACE else text) + "\n")
            yield used[-1]

    try:
        cells = next(csv.reader(feed(), delimiter=separator, skipinitialspace=True))
        if any("\n" in cell for cell in cells):  # a stray quote must not swallow the rows below it
            next(csv.reader(used, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise InputError(f"line {number}: a quotation mark opens a cell but does not close it") from None
    return [cell.strip() for cell in cells]


def named_separator(given: str) -> str:
    """The separator that an option names, by its character or by a word such as "tab"."""
    by_name = {name: mark for mark, name in SEPARATOR_NAMES.items()} | {"space": WHITESPACE, "\\t": "\t"}
    separator = by_name.get(given, given) if isinstance(given, str) else ""
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise InputError(Option("separator"), f" must be one character, tab or whitespace, not {given!r}")
    return separator


def guess_separator(lines: Sequence[str]) -> str:
    """The separator that splits the most lines into the same number of cells."""
    bare = [re.sub(r'"[^"]*"', "x", line) for line in lines if line.strip() and not is_comment(line)]
    lower_half = bare[len(bare) // 2 :]  # clear of titles

    def agreement(mark: str) -> int:
        return max(Counter(line.count(mark) for line in bare if mark in line).values())

    marks = [mark for mark in "\t;,|" if 2 * sum(mark in line for line in lower_half) > len(lower_half)]
    if "\t" in marks and all(re.search(r"[,;] *\t|^[^\t]*\t$", line) for line in lower_half):
        marks.remove("\t")  # mere padding
    if len(marks) > 1 and "," in marks and not any(re.search(r",\D|\D,", line) for line in lower_half):
        marks.remove(",")  # decimal commas
    best = max(marks, key=agreement, default=WHITESPACE)
    return WHITESPACE if _spaces_separate(lower_half, best) else best


def _spaces_separate(lines: Sequence[str], rival: str) -> bool:
    """Whether the rival is only a decimal comma, a bar inside ids, or one of mixed tabs and spaces."""
    rows = [line.split() for line in lines]
    if rival not in "\t,|" or len({len(row) for row in rows}) != 1 or len(rows[0]) < 2:
        return False
    if rival == "|":
        return all("|" in row[0] and row[0].split("|")[0] == row[1].split("|")[0] for row in rows)
    if rival == "\t":
        if not all("\t" in line for line in lines):
            return True
        irregular = len({line.count("\t") for line in lines}) > 1 or any(
            " " in line.strip() for line in lines
        )
        return irregular and all(is_number(word) for row in rows for word in row)
    names = 2 if len(rows[0]) > 2 else 0
    return all(
        (is_number(word) and word[-1] != "," != word[0]) or (at < names and "," not in word)
        for row in rows
        for at, word in enumerate(row)
    )
