"""A second look at an edge list once it is read: rows that are no edges, and names that may be slips."""

import re
import unicodedata

import numpy as np

from eigencut.errors import InputError, Option
from eigencut.io.dialect import WHITESPACE
from eigencut.io.edge_columns import is_vertex_word, named_ends
from eigencut.io.messages import listed, quoted
from eigencut.io.table import Columns, Table
from eigencut.io.text_table import TextTable
from eigencut.io.typed_names import as_integers

_WHOLE_FLOAT = re.compile(r"\d+[.,]0+|\d([.,]\d+)?[eE]\+\d+")
# Looking for near-duplicates among more names than this would slow reading down.
_MAX_NAMES_COMPARED = 100_000


def review(table: TextTable, ends: list[int], columns: Columns) -> list[str]:
    """Refuse what may have been misread, and return notes on names that deserve a glance."""
    _check_first_row(table, ends, columns)
    if not isinstance(columns.names[0], str):
        return []
    _check_for_later_header(table, ends, columns)
    _check_spelling_of_ids(table, ends)
    if len(columns.names) > _MAX_NAMES_COMPARED:
        return []
    names = list(map(str, columns.names))
    return _note_similar_names(names) + _note_stray_text(names)


def _check_for_later_header(table: TextTable, ends: list[int], columns: Columns) -> None:
    """Refuse a header among the edges, as joining or sorting files leaves it."""
    codes, names = columns.codes, columns.names
    headings = [table.heading(column) for column in ends]
    if table.header is None:
        headings = [str(names[code]) for code in codes[-1]]
        if table.options.header is not None or not named_ends(headings):
            return
    if all(heading in names for heading in headings):
        matches = codes == [names.index(heading) for heading in headings]
        rows = np.flatnonzero(matches.all(axis=1))
        if 0 < len(rows) < len(codes) and np.isin(codes, codes[rows[0]]).sum() == 2 * len(rows):
            raise InputError(f"{columns.place(int(rows[0]))} is a header among the edges; remove it")


def _check_first_row(table: TextTable, ends: list[int], columns: Columns) -> None:
    """Refuse a first row that was read as an edge but may be a header."""
    first, *later = ([row[column] for column in ends] for row in table.sample)
    if table.header is not None or table.options.header is not None or not later:
        return
    doubt = ""
    if _has_numbered_headings(table):
        doubt = "it counts 0, 1, 2 as pandas does, above weights written with decimals"
    elif not isinstance(columns.names[0], str):
        n, m = map(int, first)
        if table.separator == WHITESPACE and m == len(columns.codes) - 1 > 2:
            others = np.unique(columns.codes[1:])
            if n in (len(others), columns.names[others[-1]]):
                doubt = "it also gives the numbers of vertices and edges"
    elif not _alike(first, later[0]):
        mentions = np.bincount(columns.codes.ravel())
        if (mentions[columns.codes[0]] == 1).all() and (
            mentions.max() > 1 or any(map(is_vertex_word, first))
        ):
            doubt = f"{quoted(first[0])} and {quoted(first[1])} appear nowhere else"
    if doubt:
        raise InputError(
            f"{columns.place(0)} may be a header or an edge, since {doubt}; say which with ",
            Option("header", True),
            " or ",
            Option("header", False),
        )


def _has_numbered_headings(table: TextTable) -> bool:
    first, *later = table.sample
    return first == ["0", "1", "2"] and len(later) > 3 and not any(row[2].isdecimal() for row in later)


def _alike(first: list[str], second: list[str]) -> bool:
    """Whether two rows of names follow one scheme: single letters, or codes such as "v12"."""
    if all(len(name) == 1 for name in first + second):
        return "".join(first).lower() not in ("uv", "ij")
    schemes = {re.sub(r"\d+", "0", name) for name in first + second}
    coded = all(sum(map(str.isdigit, name)) > 1 for name in first)
    return coded or (len(schemes) <= 2 and all("0" in scheme for scheme in schemes))


def _check_spelling_of_ids(table: Table, ends: list[int]) -> None:
    """Refuse ids written like 7 at one end and like 7.0 at the other, where no two would ever meet."""
    for plain, other in (ends, ends[::-1]):
        if as_integers(table.cells(plain)) is not None and all(
            map(_WHOLE_FLOAT.fullmatch, table.cells(other))
        ):
            first, second = (f"{quoted(table.sample[0][c])} in {table.describe([c])}" for c in (plain, other))
            raise InputError(f"ids are written like {first} but like {second}; save both as whole numbers")


def _note_similar_names(names: list[str]) -> list[str]:
    """Point out names that differ only in case, width, spacing or a final point."""
    seen: dict[str, str] = {}
    for name in names:
        key = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
        if (other := seen.setdefault(key.removesuffix(".0").rstrip("."), name)) != name:
            return [f"similar names kept apart, such as {quoted(other)} and {quoted(name)}"]
    return []


def _note_stray_text(names: list[str]) -> list[str]:
    """Point out the few names, such as "n/a", among what are otherwise numbers."""
    texts = [name for name in names if not name.isdecimal()]
    return (
        [f"names that are not numbers: {listed(map(quoted, texts))}"]
        if 0 < 4 * len(texts) < len(names)
        else []
    )
