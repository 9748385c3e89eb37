"""Telling which columns of a table hold an edge's two ends and its weight."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from eigencut.errors import InputError
from eigencut.io.cells import is_fraction, is_number
from eigencut.io.messages import listed, quoted, refusal
from eigencut.io.sniff import words_over_numbers
from eigencut.io.table import Cells, Column, Table, are_default_headings, counts_up, words
from eigencut.io.text_table import TextTable


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SOURCE = _vocabulary("source src from origin sender start parent head citing follower")
_TARGET = _vocabulary("target tgt dst dest destination to receiver recipient end child tail cited followee")
ROLE_WORDS = _SOURCE | _TARGET
#: Words that often head a column of names.
VERTEX_WORDS = _vocabulary(
    "node nodes vertex id nid name user person gene protein author actor character item "
    "friend neighbor neighbour"
)
#: Words for an end that is of the same kind as the other end.
PEER_WORDS = ROLE_WORDS | _vocabulary("friend neighbor neighbour partner manager away loser callee alter")
_PARTNER = {"1": "2", "a": "b", "i": "j", "u": "v", "x": "y"}
#: From the surest name for a weight to the least sure.
WEIGHT_WORDS = (
    _vocabulary("weight weights wt gewicht poids peso"),
    _vocabulary("w value strength similarity affinity"),
    _vocabulary("count counts frequency freq n score"),
)
#: Words that make a weight of any heading, as in "total_weight". "p_value" and "z_score" are none.
_WEIGHT_IN_PHRASE = _vocabulary("weight weights strength similarity affinity count frequency")
#: Words for a column that tells when an edge arose, or of what kind it is.
_CIRCUMSTANCE = _vocabulary("time timestamp ts date year month day type kind")
_NO_WEIGHT = _CIRCUMSTANCE | _vocabulary("id key index unnamed class label code category group")
CHOOSE_ENDS = "choose the ends of the edges with {source} and {target}, or read points with {read_points}"
_CHOOSE_WEIGHT = "choose the weights (larger is closer) with {weight}, or use none with {weight=False}"
_UNIX_TIMES = range(600_000_000, 2_200_000_000)


@dataclass(frozen=True)
class EdgeChoice:
    """What a user said about the columns. None leaves a matter to be worked out."""

    source: Column | None = None
    target: Column | None = None
    weight: Column | bool | None = None
    bipartite: bool | None = None


def called_weight(headings: Cells, vocabularies: Sequence[frozenset[str]] = WEIGHT_WORDS) -> list[int]:
    """The position of the one heading that most surely means a weight, if there is one."""
    spelled = [set(words(re.sub(r"[(\[].*", "", heading))) - {"edge"} for heading in headings]
    for vocabulary in vocabularies:
        found = [at for at, name in enumerate(spelled) if len(name) == 1 and name <= vocabulary]
        if len(found) > 1:
            raise refusal(f"{listed(quoted(headings[at]) for at in found)} may be weights", _CHOOSE_WEIGHT)
        if found:
            return found
    return []


def _columns_called(role: frozenset[str], header: Cells) -> list[int]:
    """The columns called by a role's word, surest first: "source", "start" (a date?), "source_id"."""
    spelled = [set(words(cell)) for cell in header]
    found = [c for c, name in enumerate(spelled) if len(rest := name - VERTEX_WORDS) == 1 and rest <= role]
    vague = {"start", "end", "origin", "parent"}
    return sorted(found, key=lambda c: (len(spelled[c]) > 1, spelled[c] <= vague))


def named_ends(header: Cells) -> list[int]:
    """The columns with headings like "source" and "target", if there are both."""
    sources, targets = _columns_called(_SOURCE, header), _columns_called(_TARGET, header)
    return [sources[0], targets[0]] if sources and targets else []


def paired_ends(header: Cells) -> list[int]:
    """The columns with headings like "gene1" and "gene2", or "u" and "v", if there are such."""
    columns = {tuple(words(cell)): c for c, cell in enumerate(header)}
    for name, column in columns.items():
        if name and name != ("1",) and (partner := (*name[:-1], _PARTNER.get(name[-1], ""))) in columns:
            ends = sorted((column, columns[partner]))
            if ends[0] <= 1 or name[0] in VERTEX_WORDS:  # further right, "lat1" and "lat2" describe the ends
                return ends
    return []


def is_edge_header(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row names columns rather than an edge."""
    is_corner = not cells[0] and len(cells) > 2 and below  # above the index that pandas and R write
    if is_corner and (are_default_headings(cells[1:]) or counts_up([row[0] for row in below])):
        return True
    later = {cell for row in below for cell in row[:2]}
    recurs = not later.isdisjoint(filter(None, cells[:2]))
    if (ends := named_ends(cells)) and not is_number(cells[-1]):
        return not recurs or {cells[c].casefold() for c in ends} in ({"source", "target"}, {"from", "to"})
    if words_over_numbers(cells, below):
        return not recurs or not cells[0] or any(called_weight([cell]) for cell in cells[2:])
    if are_default_headings(cells):  # unless the names below follow the same scheme
        return bool(later) and not any(re.fullmatch(rf"{cells[0][:-1]}-?\d+", name) for name in later)
    if recurs or not later or any(map(is_number, cells)):
        return False
    if paired_ends(cells) == [0, 1] and len(cells[0]) == 1:
        return all(len(name) > 1 for name in later)
    stems = {word for cell in cells[:2] for word in words(cell)[:1]}
    return stems <= VERTEX_WORDS and stems.isdisjoint(word for name in later for word in words(name))


def data_columns(table: Table, taken: Sequence[int | None]) -> list[int]:
    """The columns that are not taken, blank or a row index."""
    filled = [c for c in range(table.width) if c not in taken and (table.heading(c) or any(table.cells(c)))]
    return [c for c in filled if table.width == 2 or not table.is_row_index(c)]


def choose_ends(table: Table, choice: EdgeChoice) -> tuple[list[int], bool]:
    """The two columns of names, and whether only their position speaks for them."""
    if table.width < 2:
        raise refusal("an edge list needs two columns, and this has one", "name the {separator}")
    given = [None if end is None else table.find(end) for end in (choice.source, choice.target)]
    weight = [] if isinstance(choice.weight, bool | None) else [table.find(choice.weight)]
    named = named_ends(table.header)
    known, every = named or paired_ends(table.header), table.describe(range(table.width))
    free = data_columns(table, given + weight)
    free = [c for c in free if table.heading(c).casefold() not in WEIGHT_WORDS[0]]
    free.sort(key=[*known, *free].index)
    if known and given[0] is not None and known[0] in free:
        free.remove(known[0])
    if len(free) < given.count(None):
        raise refusal(f"no two of {every} hold names", CHOOSE_ENDS)
    ends = [free.pop(0) if column is None else column for column in given]
    if len({*ends, *weight}) < len(ends + weight):
        raise InputError("source, target and weight must be different columns; they are counted from 1")
    if named or given != [None, None]:
        return ends, False
    cells = table.cells(ends[0]) + table.cells(ends[1])
    fractions = list(filter(is_fraction, cells)) if all(map(is_number, cells)) else []
    if 4 * len(fractions) >= len(cells) or (fractions and table.width > 4):
        raise refusal(f"{quoted(fractions[0])} looks like a measurement, not a vertex name", CHOOSE_ENDS)
    if table.header and not known and _other_ends_are_plausible(table, ends, free):
        raise refusal(f"it is not clear which of {every} hold names", CHOOSE_ENDS)
    return ends, not known or are_default_headings(table.header)


def _other_ends_are_plausible(table: Table, ends: list[int], others: list[int]) -> bool:
    """Whether headings or types speak against the first two columns."""
    roles = set(_columns_called(ROLE_WORDS, table.header))
    if roles - set(ends) or (roles and called_weight([table.heading(c) for c in ends])):
        return True
    if any(c in table.index_columns and c not in ends for c in others):
        return True
    if (roles or others) and any(table.heading(c).casefold() in _CIRCUMSTANCE for c in ends):
        return True
    numeric = [table.kind(c) == "numbers" for c in ends]
    is_edge_id = words(table.heading(ends[0])) in (["id"], ["edge", "id"])
    rivals = [c for c in others if not called_weight([table.heading(c)])]
    return bool(rivals) and (numeric[0] != numeric[1] or is_edge_id)


def choose_weight(table: Table, choice: EdgeChoice, ends: list[int]) -> list[int]:
    """The column of weights, if there is one. Where columns have headings, it must be headed as one."""
    if not isinstance(choice.weight, bool | None):
        return [table.find(choice.weight)]
    others = [] if choice.weight is False else data_columns(table, ends)
    is_unnamed = are_default_headings([table.heading(c) for c in sorted(ends + others)])
    if others and others[0] < min(ends) and not called_weight([table.heading(others[0])]):
        cells = table.cells(others[0])
        if len(set(cells)) == len(cells) and all(map(str.isdecimal, cells)):
            del others[0]  # a row index
    if is_unnamed or not table.header:
        found = _unnamed_weight(table, others) if others else []
    else:
        found = [others[at] for at in called_weight([table.heading(c) for c in others])]
        found = found or _loosely_named_weight(table, ends, others, choice.weight is True)
    if choice.weight is True and not found:
        raise refusal("no column holds weights", _CHOOSE_WEIGHT)
    return found


def _loosely_named_weight(table: Table, ends: list[int], others: list[int], wanted: bool) -> list[int]:
    possible = [c for c in others if _NO_WEIGHT.isdisjoint(words(table.heading(c)))]
    phrased = [c for c in possible if not _WEIGHT_IN_PHRASE.isdisjoint(words(table.heading(c)))]
    possible = [c for c in possible if table.kind(c) in ("numbers", "mixed") and c not in table.index_columns]
    # Negative numbers are no weights either way, and `check_weights` says so with their line.
    is_negative = any(cell.startswith("-") and is_number(cell) for c in possible for cell in table.cells(c))
    if len(possible) == 1 and (wanted or possible == phrased or is_negative):
        return possible
    if possible:
        are_edges = named_ends(table.header) or table.kind(ends[0]) == "text"
        hint = "" if are_edges else "; for a table of points use {read_points}"
        raise refusal(f"the numbers in {table.describe(possible)} may not be weights", _CHOOSE_WEIGHT + hint)
    return []


def _unnamed_weight(table: Table, others: list[int]) -> list[int]:
    cells, column = table.cells(others[0]), table.describe(others[:1])
    numeric = [table.kind(c) == "numbers" for c in others[:3]]
    if not numeric[0]:
        raise refusal(f"{column} holds text, such as {quoted(max(cells))}", _CHOOSE_WEIGHT)
    if numeric[2:] == [True]:
        cause = f"{table.width} columns without a header do not look like edges"
        raise refusal(cause, "read points with {read_points}, or choose {weight} or {weight=False}")
    if all(len(cell) <= 10 and cell.isdecimal() and int(cell) in _UNIX_TIMES for cell in cells):
        raise refusal(f"the numbers in {column} look like times", _CHOOSE_WEIGHT)
    if numeric[1:] == [True] and isinstance(table, TextTable) and table.spec.separator == ",":
        following = list(filter(None, table.cells(others[1])))
        if all(map(str.isdecimal, cells + following)) and not all(len(cell) in (9, 10) for cell in following):
            cause = f"{table.describe(others[:2])} may be one number with a decimal comma"
            raise refusal(cause, _CHOOSE_WEIGHT)
    return others[:1]
