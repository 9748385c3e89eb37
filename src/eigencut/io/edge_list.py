"""Edge lists: one edge a row, as spreadsheets, SNAP, KONECT and NetworkX write them."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain

import numpy as np

from eigencut.errors import InputError
from eigencut.graph.edges import Records
from eigencut.io.edge_columns import EdgeChoice, choose_columns, named_ends
from eigencut.io.messages import listed, option, quoted
from eigencut.io.table import Columns, Table
from eigencut.io.text_table import TextTable
from eigencut.io.typed_names import as_integers

_ATTRIBUTES = re.compile(r"[ ,;\t]\{(?:'[^{\n]*)?\}[ \t]*$", re.MULTILINE)
_WEIGHT_ATTRIBUTE = re.compile(r"[{ ]'weight': (?:np\.\w+\()?([^,)}]+)")
_WHOLE_FLOAT = re.compile(r"\d+[.,]0+|\d([.,]\d+)?[eE]\+\d+")
# Looking for near-duplicates among more names than this would slow reading down.
_MAX_NAMES_COMPARED = 100_000


def without_attribute_dicts(blocks: Iterator[str], choice: EdgeChoice) -> Iterator[str]:
    """Replace the ``{'weight': 2}`` that NetworkX writes after each edge by a plain column."""
    first = next(blocks, "")
    blocks = chain([first], blocks)
    last_line = first.rstrip().rpartition("\n")[2]
    if not (found := _ATTRIBUTES.search(last_line)) or found[0][0] not in last_line[: found.start()]:
        return blocks

    def weight_column(attributes: re.Match[str]) -> str:
        weight = choice.weight is not False and _WEIGHT_ATTRIBUTE.search(attributes[0])
        return attributes[0][0] + weight[1] if weight else ""

    return (_ATTRIBUTES.sub(weight_column, block) for block in blocks)


def read_edge_list(table: Table, choice: EdgeChoice) -> Records:
    """The edge records of a table."""
    if isinstance(table, TextTable) and named_ends(table.commented_header or []):
        choice = _with_commented_ends(table, choice)
    ends, weight = choose_columns(table, choice)
    columns = table.read(ends, weight)
    used = f"source {table.describe(ends[:1])}, target {table.describe(ends[1:])}"
    notes = [
        "format: edge list",
        *table.notes,
        f"columns used: {used}, " + (f"weight {table.describe(weight)}" if weight else "no weights"),
        *table.left_out(ends + weight),
    ]
    weights = columns.numbers[:, 0] if weight else None
    records = Records(columns.codes[:, 0], columns.codes[:, 1], weights, columns.names, columns.place, notes)
    if not isinstance(table, TextTable):
        return records
    if isinstance(columns.names[0], str):
        _check_for_stray_header(table, ends, columns)
        _check_spelling_of_ids(table, ends)
        if len(columns.names) <= _MAX_NAMES_COMPARED:
            names = list(map(str, columns.names))
            notes += _note_similar_names(names) + _note_stray_text(names)
    bipartite = re.match(r"% *bip\b", table.opening_line)
    return _with_two_sides(records) if bipartite else records


def _with_commented_ends(table: TextTable, choice: EdgeChoice) -> EdgeChoice:
    """Let a comment such as "# weight source target" place the ends, and name chosen columns."""
    header = table.commented_header or []
    chosen_by_name = any(
        isinstance(column, str) and not column.isdecimal() for column in vars(choice).values()
    )
    if chosen_by_name or named_ends(header) != (0, 1) or table.width > 3:
        table.header = header
    return choice


def _check_for_stray_header(table: TextTable, ends: list[int], columns: Columns) -> None:
    """Refuse a row that was read as an edge but may be a header."""
    codes, names = columns.codes, columns.names
    if table.header is not None:
        headings = [table.header[column] for column in ends]
        if headings[0] != headings[1] and all(heading in names for heading in headings):
            repeats = np.flatnonzero((codes == [names.index(heading) for heading in headings]).all(axis=1))
            if len(repeats) and named_ends(headings):
                raise InputError(f"{columns.place(int(repeats[0]))} repeats the header; remove it")
        return
    first, *later = ([row[column] for column in ends] for row in table.sample)
    if table.options.header is not None or not later or _alike(first, later[0]):
        return
    mentions = np.bincount(codes.ravel())
    if (mentions[codes[0]] == 1).all() and mentions.max() > 1:
        raise InputError(
            f"{columns.place(0)} may be a header or an edge, since {quoted(first[0])} and {quoted(first[1])} "
            f"appear nowhere else; say which with {option('header', True)} or {option('header', False)}"
        )


def _alike(first: list[str], second: list[str]) -> bool:
    """Whether two rows of names follow one scheme: single letters, or codes such as "v12"."""
    if all(len(name) == 1 for name in first + second):
        return True
    schemes = {re.sub(r"\d+", "0", name) for name in first + second}
    coded = all(re.search(r"\d.*\d", name) for name in first)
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


def _with_two_sides(records: Records) -> Records:
    """KONECT numbers the two sides of a bipartite graph separately, so its two 1s are two vertices."""
    (left, rows), (right, columns) = (np.unique(end, return_inverse=True) for end in records[:2])
    names = [f"{side} {records.names[i]}" for side, ids in (("left", left), ("right", right)) for i in ids]
    notes = [*records.notes, "bipartite: the ids of each side are named 'left ...' and 'right ...'"]
    return records._replace(rows=rows, columns=columns + len(left), names=names, notes=notes)
