"""Telling which columns of a table hold an edge's two ends and its weight."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from eigencut.errors import Function, InputError, Option
from eigencut.io.layout import Cells, counts_up, words_over_numbers
from eigencut.io.messages import quoted
from eigencut.io.numbers import is_number
from eigencut.io.table import Column, Table, words


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SOURCE = _vocabulary("source src from origin sender start parent head citing follower")
_TARGET = _vocabulary("target tgt dst dest destination to receiver recipient end child tail cited followee")
_VERTEX = _vocabulary(
    "node nodes vertex id nid name user person gene protein author actor character item "
    "friend neighbor neighbour"
)
_PARTNER = {"1": "2", "a": "b", "i": "j", "u": "v", "x": "y"}
# What R and spreadsheets call columns that have no names.
_DEFAULT_HEADINGS = {("V1", "V2"), ("X1", "X2"), ("Column1", "Column2")}
#: From the surest name for a weight to the least sure.
_WEIGHT = (
    _vocabulary("weight weights wt"),
    _vocabulary("w value strength similarity affinity"),
    _vocabulary("count counts frequency freq score"),
)
_NO_WEIGHT = _vocabulary(
    "id key index unnamed time timestamp ts date year month day type kind class label code category group"
)
_DISSIMILARITY = _vocabulary("distance dist length cost km miles rank")
_UNIX_TIMES = range(600_000_000, 2_200_000_000)


@dataclass(frozen=True)
class EdgeChoice:
    """The columns that a user chose. None leaves one to be worked out; False switches weights off."""

    source: Column | None = None
    target: Column | None = None
    weight: Column | bool | None = None


def choose_weight_name(names: Sequence[str]) -> int | None:
    """The position of the one name that surely means a weight, if there is one."""
    spelled = [[word for word in words(re.sub(r"[(\[].*", "", name)) if word != "edge"] for name in names]
    for vocabulary in _WEIGHT:
        found = [at for at, name in enumerate(spelled) if len(name) == 1 and name[0] in vocabulary]
        if len(found) > 1:
            _ask_for_weight(f"both {quoted(names[found[0]])} and {quoted(names[found[1]])} may be the weight")
        if found:
            return found[0]
    return None


def _ask_for_weight(doubt: str) -> NoReturn:
    raise InputError(
        f"{doubt}; choose the weights with ", Option("weight"), ", or use none with ", Option("weight", False)
    )


def is_vertex_word(cell: str) -> bool:
    """Whether a cell is a word such as "person", which often heads a column of names."""
    return cell.casefold() in _VERTEX


def _columns_called(role: frozenset[str], header: Cells) -> list[int]:
    """The columns called by a role's word, alone if any are, or else as in "source_id"."""
    spelled = [words(cell) for cell in header]
    alone = [c for c, name in enumerate(spelled) if len(name) == 1 and name[0] in role]
    return alone or [
        c for c, name in enumerate(spelled) if len(rest := set(name) - _VERTEX) == 1 and rest <= role
    ]


def named_ends(header: Cells) -> tuple[int, int] | None:
    """The columns with headings like "source" and "target", if there are such."""
    sources, targets = _columns_called(_SOURCE, header), _columns_called(_TARGET, header)
    if not (sources and targets):
        return None

    def surest(columns: list[int]) -> int:  # "start" and "end" may be dates
        return min(columns, key=lambda c: header[c].casefold() in ("start", "end", "origin", "parent"))

    return surest(sources), surest(targets)


def _paired_ends(header: Cells) -> tuple[int, int] | None:
    """The columns with headings like "gene1" and "gene2", or "u" and "v", if there are such."""
    columns = {tuple(words(cell)): c for c, cell in enumerate(header)}
    for name, column in columns.items():
        if name and name != ("1",) and (partner := (*name[:-1], _PARTNER.get(name[-1], ""))) in columns:
            first, second = sorted((column, columns[partner]))
            if first <= 1 or name[0] in _VERTEX:  # further right, "lat1" and "lat2" describe the ends
                return first, second
    return None


def is_edge_header(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row names columns rather than an edge."""
    if not cells[0] and len(cells) > 2 and below and counts_up([row[0] for row in below]):
        return True  # the corner above the index that pandas and R write
    later = {cell for row in below for cell in row[:2]}
    recurs = not later.isdisjoint(filter(None, cells[:2]))
    if (ends := named_ends(cells)) is not None and not is_number(cells[-1]):
        return not recurs or {cells[c].casefold() for c in ends} in ({"source", "target"}, {"from", "to"})
    if words_over_numbers(cells, below):
        return (
            not recurs
            or not cells[0]
            or any(cell.casefold() in vocabulary for cell in cells[2:] for vocabulary in _WEIGHT)
        )
    if recurs or any(map(is_number, cells)):
        return False
    if _paired_ends(cells) == (0, 1) and len(cells[0]) == 1:
        return bool(later) and all(len(name) > 1 for name in later)
    stems = {word for cell in cells[:2] for word in words(cell)[:1]}
    generic = stems <= _VERTEX or tuple(cells[:2]) in _DEFAULT_HEADINGS
    return bool(later) and generic and stems.isdisjoint(word for name in later for word in words(name))


def choose_columns(table: Table, choice: EdgeChoice) -> tuple[list[int], list[int]]:
    """The two columns of names, and the column of weights if there is one."""
    if table.width < 2:
        raise InputError("an edge list needs two columns, and this has one; name the ", Option("separator"))
    weight = [] if choice.weight is None or isinstance(choice.weight, bool) else [table.find(choice.weight)]
    ends = _choose_ends(table, choice, weight)
    if len({*ends, *weight}) < len(ends + weight):
        raise InputError("source, target and weight must be different columns; they are counted from 1")
    if choice.weight is not False and not weight:
        weight = _guess_weight(table, ends)
        if choice.weight is True and not weight:
            _ask_for_weight("no column holds weights")
    return ends, weight


def _choose_ends(table: Table, choice: EdgeChoice, taken: list[int]) -> list[int]:
    given = [None if end is None else table.find(end) for end in (choice.source, choice.target)]
    if None not in given:
        return [column for column in given if column is not None]
    named = named_ends(table.header or [])
    known = named or _paired_ends(table.header or [])
    free = [c for c in (*(known or ()), *_possible_ends(table)) if c not in given and c not in taken]
    if known and given[0] is not None and known[0] != given[0]:
        free.remove(known[0])
    free = list(dict.fromkeys(free))
    if len(free) < given.count(None):
        _ask_for_ends(f"there are no two columns of names among {table.describe(range(table.width))}")
    ends = [free.pop(0) if column is None else column for column in given]
    if not named and given == [None, None]:
        _check_guessed_ends(table, ends)
    return ends


def _possible_ends(table: Table) -> list[int]:
    """The columns that are not empty, a row counter or called a weight."""
    columns = [c for c in range(table.width) if any(table.cells(c)) or table.heading(c)]
    if table.header:
        if table.width > 2 and words(table.header[0]) in ([], ["unnamed", "0"], ["index"], ["edge", "id"]):
            columns = [c for c in columns if c]
        columns = [c for c in columns if table.header[c].casefold() not in _WEIGHT[0]]
    return columns


def _check_guessed_ends(table: Table, ends: list[int]) -> None:
    first, second = (table.cells(column) for column in ends)
    if all(map(is_number, first + second)):
        fractions = [cell for cell in first + second if not _is_whole(cell)]
        if 2 * len(fractions) >= len(first) or (table.width > 4 and fractions):
            raise InputError(
                f"{quoted(fractions[0])} looks like a measurement, not a vertex name; read points with ",
                Function("read_points"),
                ", or confirm the columns with ",
                Option("source"),
                " and ",
                Option("target"),
            )
    if table.width > 2 and table.is_numeric(ends[0]) and not table.is_numeric(ends[1]) and table.header:
        _ask_for_ends(f"it is not clear which of {table.describe(range(table.width))} hold the edges' ends")
    roles = [c for role in (_SOURCE, _TARGET) for c in _columns_called(role, table.header or [])]
    if roles and choose_weight_name([table.heading(column) for column in ends]) is not None:
        _ask_for_ends(f"{table.describe(roles)} has no partner among {table.describe(range(table.width))}")


def _is_whole(number: str) -> bool:
    try:
        return float(number.replace(",", ".")).is_integer()
    except ValueError:
        return True


def _ask_for_ends(doubt: str) -> NoReturn:
    raise InputError(f"{doubt}; choose the columns with ", Option("source"), " and ", Option("target"))


def _guess_weight(table: Table, ends: list[int]) -> list[int]:
    others = [c for c in range(table.width) if c not in ends and (any(table.cells(c)) or table.heading(c))]
    if table.header is None:
        return _guess_unnamed_weight(table, others) if others else []
    if (at := choose_weight_name([table.heading(c) for c in others])) is not None:
        return [others[at]]
    spelled = {c: words(table.heading(c)) for c in others}
    possible = [c for c in others if (c or spelled[c]) and _NO_WEIGHT.isdisjoint(spelled[c])]
    possible = [
        c
        for c in possible
        if table.is_numeric(c) or table.has_units(c) or not _WEIGHT[0].isdisjoint(spelled[c])
    ]
    if len(possible) == 1 and table.heading(ends[0]).casefold() == "id":
        _ask_for_ends("'id' may name a vertex or number the edges")
    if len(possible) > 1 or (possible and possible[0] < max(ends) and min(ends) != 1):
        _ask_for_weight(f"it is not clear whether the numbers in {table.describe(possible)} are weights")
    if possible and not _DISSIMILARITY.isdisjoint(spelled[possible[0]]):
        _ask_for_weight(f"weights say how close two vertices are, and {table.describe(possible)} may not")
    return possible


def _guess_unnamed_weight(table: Table, others: list[int]) -> list[int]:
    cells = table.cells(others[0])
    column = table.describe(others[:1])
    if not table.is_numeric(others[0]):
        _ask_for_weight(f"{column} holds text such as {quoted(max(cells))}, and no header says what it is")
    if len(others) > 2 and table.is_numeric(others[2]):
        raise InputError(
            f"{table.width} columns without a header do not look like edges; read points with ",
            Function("read_points"),
            ", or choose the columns with ",
            Option("weight"),
            " or ",
            Option("weight", False),
        )
    if all(len(cell) <= 10 and cell.isdecimal() and int(cell) in _UNIX_TIMES for cell in cells):
        _ask_for_weight(f"the numbers in {column} look like times")
    if table.separator == "," and others[1:] and table.is_numeric(others[1]):
        following = list(filter(None, table.cells(others[1])))
        if all(map(str.isdecimal, cells + following)) and not all(len(cell) in (9, 10) for cell in following):
            _ask_for_weight(f"{table.describe(others[:2])} may be one number with a decimal comma")
    return others[:1]
