"""Finding where a table starts: below which titles, and under which header."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from eigencut.io.dialect import COMMENT_MARKS, Row
from eigencut.io.numbers import is_missing, is_number

Cells = Sequence[str]
#: Says whether a row is a header, given the rows below it.
HeaderTest = Callable[[Cells, Sequence[Cells]], bool]

_MAX_TITLE_ROWS = 30


class Layout(NamedTuple):
    """The first rows of a table, by their role."""

    titles: list[Row]
    header: Row | None
    body: list[Row]


def usual_width(rows: Sequence[Cells]) -> int:
    """The commonest number of cells in the lower half of the rows."""
    return Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0][0] if rows else 0


def numeric_columns(rows: Sequence[Cells]) -> list[int]:
    """The columns in which the last few rows mostly hold numbers."""
    last = rows[len(rows) // 2 :][-9:]
    votes: Counter[int] = Counter()
    for cells in last:
        for column, cell in enumerate(cells):
            votes[column] += 1 if is_number(cell) else 0 if is_missing(cell) else -1
    return sorted(+votes)


def counts_up(cells: Cells) -> bool:
    """Whether cells number their rows, from 0 or from 1."""
    return any(all(cell == str(number) for number, cell in enumerate(cells, start)) for start in (0, 1))


def words_over_numbers(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row holds words, and no number, in the columns that are numeric below it."""
    above = [cells[column] for column in numeric_columns(below) if column < len(cells)]
    return not any(map(is_number, above)) and not all(map(is_missing, above))


def find_layout(rows: list[Row], header: bool | None, is_header: HeaderTest) -> Layout:
    """Divide the first rows of a file. A row that might be data is never taken for a title."""
    table = [row.cells for row in rows]
    width = usual_width(table)
    top = _count_possible_titles(table)

    def after_gap(at: int) -> bool:
        return at > 0 and rows[at].line > rows[at - 1].line + 1

    def fit(at: int) -> tuple[bool, int, bool]:
        return len(table[at]) >= width, -abs(len(set(table[at]) - {""}) - width), after_gap(at)

    def is_title(at: int) -> bool:
        return len(table[at]) < width and at + 1 < len(rows) and after_gap(at + 1)

    candidates = [at for at in range(top + 1) if header is not False and not is_title(at)]
    at = max((at for at in candidates if is_header(table[at], table[at + 1 :])), key=fit, default=None)
    if at is None:
        at = 0
        numbered = 0 in numeric_columns(table)
        while (
            at < top
            and len(table[at]) != width
            and (header or numbered or rows[at].marked or len(table[at]) == 1)
        ):
            at += 1
        if not (header or after_gap(at) or all(row.marked for row in rows[:at])):
            at = 0
        if not header:
            return Layout(rows[:at], None, rows[at:])
    first, *others = rows[at].cells
    names = [first.lstrip(COMMENT_MARKS + " ") if rows[at].marked else first, *others]
    return Layout(rows[:at], Row(rows[at].line, names), rows[at + 1 :])


def _count_possible_titles(table: Sequence[Cells]) -> int:
    """How many leading rows share no name with later rows and lack the table's numbers."""
    numeric = numeric_columns(table)
    mentions = Counter(cell for cells in table for cell in set(cells[:2]) if cell)
    for at, cells in enumerate(table[: min(_MAX_TITLE_ROWS, len(table) - 1)]):
        has_numbers = numeric and numeric[-1] < len(cells) and all(is_number(cells[c]) for c in numeric)
        if has_numbers or is_number(cells[0]) or mentions[cells[0]] > 1:
            return at
    return min(_MAX_TITLE_ROWS, len(table) - 1)
