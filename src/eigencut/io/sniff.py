"""How a text table splits into cells, and where it starts: `sniff` works that out from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from eigencut._validation import check_choice, check_count, check_switches
from eigencut.errors import InputError, Option
from eigencut.io.cells import is_missing, is_number
from eigencut.io.messages import quoted
from eigencut.io.table import SAMPLE_ROWS, Cells, NoRows, counts_up

#: As a separator, this stands for any run of spaces and tabs.
WHITESPACE = " "
#: In order of preference, since a file split by an earlier one often holds later ones in its cells.
SEPARATOR_NAMES = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", WHITESPACE: "whitespace"}
COMMENT_MARKS = "#%"
#: A comment beyond doubt, like "# words".
_PLAIN_COMMENT = re.compile(r"""\s*(?:"?[#%](?:[\s#%]|$)|[#%][-=*]{2}|```)""")
#: Says whether a row is a header, given the rows below it.
HeaderTest = Callable[[Cells, Sequence[Cells]], bool]

#: A table is judged by its first `SAMPLE_ROWS` rows or `_MOST_CELLS` cells, but by no fewer rows than this.
FEWEST_ROWS = 20
_MOST_CELLS = 20_000
_MAX_TITLE_ROWS = 30


class Row(NamedTuple):
    """The cells of one record, without surrounding spaces and without empty cells at the end."""

    line: int
    cells: list[str]
    #: Whether the line starts like "#word": a comment, or perhaps a name.
    marked: bool = False


def split_rows(
    lines: Iterable[str], separator: str, first_line: int = 1, comments: bool | None = None
) -> Iterator[Row]:
    """Split lines into rows, without empty ones and comments: all, the plain ones (None), or none."""
    numbered = enumerate(lines, first_line)
    for number, line in numbered:
        first = line.lstrip()[:1]
        if not first or (comments is not False and first in '#%"`' and _PLAIN_COMMENT.match(line)):
            continue
        if comments and first in COMMENT_MARKS:
            continue
        if '"' in line:
            cells = _split_quoted(line, (following for _, following in numbered), separator, number)
        elif separator == WHITESPACE:
            cells = line.split()
            if comments is not False and "#" in cells:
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
    bare = [re.sub(r'"[^"]*"', "x", line) for line in lines]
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
        numeric = all(is_number(word) for row in rows for word in row)
        return any(
            "\t" not in line or (numeric and line.strip().split("\t") != line.split()) for line in lines
        )
    n_names = 2 if len(rows[0]) > 2 else 0
    others = [word for row in rows for at, word in enumerate(row) if at >= n_names or "," in word]
    return all(is_number(word) and word == word.strip(",") for word in others)


@dataclass(frozen=True)
class TextOptions:
    """What a user may say about a text table. None leaves a matter to be worked out."""

    separator: str | None = None
    header: bool | None = None
    decimal: str | None = None
    comments: bool | None = None
    skip_rows: int = 0
    sheet: str | None = None

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_count("skip_rows", self.skip_rows, 0)
        check_switches(header=self.header, comments=self.comments)

    def given(self) -> list[str]:
        """The names of the options that were set."""
        return [name for name, value in vars(self).items() if value != getattr(TextOptions, name)]


@dataclass(frozen=True)
class TableSpec:
    """The layout of a text table."""

    separator: str
    #: Whether lines like "#word" are comments. With False, not even those like "# words" are.
    comments: bool | None
    width: int
    header: list[str]
    #: The first rows below the header.
    rows: list[Row]
    #: The cells of a comment just above a table without a header, if they are as many as its columns.
    commented_header: list[str]
    notes: list[str]


def content_lines(text: str) -> Iterator[str]:
    """The lines that are neither empty nor plain comments."""
    lines = (found[0] for found in re.finditer(r".+", text))
    return (line for line in lines if line.strip() and not _PLAIN_COMMENT.match(line))


def sniff(text: str, options: TextOptions, is_header: HeaderTest | None) -> TableSpec:
    """Lay out the text that follows the skipped rows. Without `is_header` it has no titles or header."""
    hint = re.match(r'(?i)"?sep=(.)"?[^\w\n]*$', text, re.MULTILINE)  # as Excel reads it
    text = text[hint.end() :] if hint else text
    if (named := options.separator if options.separator is not None else hint and hint[1]) is not None:
        separator = named_separator(named)
    else:
        separator = guess_separator(list(islice(content_lines(text), SAMPLE_ROWS)))

    def lines() -> Iterator[str]:
        return (line[1] for line in re.finditer(r"(.*)\n", text))

    rows: list[Row] = []
    for row in islice(split_rows(lines(), separator, options.skip_rows + 1, options.comments), SAMPLE_ROWS):
        rows.append(row)
        if len(rows) >= FEWEST_ROWS and len(rows) * len(row.cells) > _MOST_CELLS:
            break
    if not rows:
        raise NoRows("the file holds no rows of data")
    hashtags = any(re.match(r"[#%]\w+$", cell) for row in rows for cell in row.cells[1:2])
    comments = False if hashtags and options.comments is None else options.comments
    top, headed = _find_top(rows, options.header, is_header) if is_header else (0, False)
    if not (body := rows[top + headed :]):
        raise NoRows("the file holds a header but no rows of data")
    shown = SEPARATOR_NAMES.get(separator, repr(separator))
    notes = [f"sheet: {quoted(options.sheet)}" if options.sheet else f"separator: {shown}"]
    for line, cells, _ in rows[:top]:
        notes.append(f"skipped as a title: line {line}, {quoted(' '.join(cells).strip())}")
    notes.append(f"header: line {rows[top].line}" if headed else "header: none")
    table = [row.cells for row in body]
    if headed:
        header = _headings(rows[top], table)
        return TableSpec(separator, comments, len(header), header, body, [], notes)
    width = max(_usual_width(table), 0 if separator == WHITESPACE else len(table[0]))
    above = ["", *islice(lines(), body[0].line - 1 - options.skip_rows)][-1]
    remark = split_rows([above.lstrip(COMMENT_MARKS)] if re.match('[#%][^"]*$', above) else [], separator)
    commented = next((row.cells for row in remark if len(row.cells) == width), [])
    return TableSpec(separator, comments, width, [], body, commented, notes)


def _headings(header: Row, body: Sequence[Cells]) -> list[str]:
    """The header's cells, and one for a first column of row names, which R leaves out."""
    first, *others = header.cells
    headings = [first.lstrip(COMMENT_MARKS + " ") if header.marked else first, *others]
    names = [cells[0] for cells in body]
    is_index = names == headings[: len(names)] or (len(names) > 2 and counts_up(names))
    return ["", *headings] if is_index and set(map(len, body)) == {len(headings) + 1} else headings


def _usual_width(rows: Sequence[Cells]) -> int:
    """The commonest number of cells in the lower half of the rows."""
    return Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0][0]


def _numeric_columns(rows: Sequence[Cells]) -> list[int]:
    """The columns in which the last few rows mostly hold numbers."""
    votes: Counter[int] = Counter()
    for cells in rows[len(rows) // 2 :][-9:]:
        for column, cell in enumerate(cells):
            votes[column] += 1 if is_number(cell) else 0 if is_missing(cell) else -1
    return sorted(+votes)


def words_over_numbers(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row holds words, and no number, in the columns that are numeric below it."""
    above = [cells[column] for column in _numeric_columns(below) if column < len(cells)]
    return not any(map(is_number, above)) and not all(map(is_missing, above))


def _find_top(rows: list[Row], header: bool | None, is_header: HeaderTest) -> tuple[int, bool]:
    """How many rows are titles, and whether the next is a header. A row that may be data is no title."""
    table = [row.cells for row in rows]
    width, numeric = _usual_width(table), _numeric_columns(table)
    mentions = Counter(cell for cells in table for cell in set(cells[:2]) if cell)

    def may_be_data(cells: Cells) -> bool:
        has_numbers = numeric and numeric[-1] < len(cells) and all(is_number(cells[c]) for c in numeric)
        return has_numbers or is_number(cells[0]) or mentions[cells[0]] > 1

    def after_gap(at: int) -> bool:
        return 0 < at < len(rows) and rows[at].line > rows[at - 1].line + 1

    def fit(at: int) -> tuple[bool, int, bool]:
        return len(table[at]) >= width, -abs(len(set(table[at]) - {""}) - width), after_gap(at)

    last = min(_MAX_TITLE_ROWS, len(rows) - 1)
    last = next((at for at in range(last) if may_be_data(table[at])), last)
    candidates = [at for at in range(last + 1) if len(table[at]) >= width or not after_gap(at + 1)]
    if header is not False and (found := [at for at in candidates if is_header(table[at], table[at + 1 :])]):
        return max(found, key=fit), True
    top = 0
    while top < last and len(table[top]) != width:
        if not (header or 0 in numeric or rows[top].marked or len(table[top]) == 1):
            break
        top += 1
    are_titles = header or after_gap(top) or all(row.marked for row in rows[:top])
    return top if are_titles else 0, bool(header)
