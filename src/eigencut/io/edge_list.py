"""Edge lists, one edge a row. Where a second reading is plausible, the user is asked which is meant."""

import re
import unicodedata
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, filterfalse, permutations

import numpy as np

from eigencut._graph.edge_list import EdgeList
from eigencut.errors import InputError
from eigencut.io import edge_columns
from eigencut.io.cells import as_integers
from eigencut.io.edge_columns import EdgeChoice, choose_ends, choose_weight, data_columns, named_ends
from eigencut.io.messages import doubt_about, listed, quoted, refusal
from eigencut.io.sniff import WHITESPACE
from eigencut.io.table import LONG_COUNT, Columns, Table, may_count_rows, words
from eigencut.io.text_table import TextTable

_ATTRIBUTES = re.compile(r"[ ,;\t]\{(?:'[^{\n]*)?\}[ \t]*$", re.MULTILINE)
_WEIGHT_ATTRIBUTE = re.compile(r"[{ ]'weight': (?:np\.\w+\()?([^,)}]+)")
_WHOLE_FLOAT = re.compile(r"\d+[.,]0+|\d([.,]\d+)?[eE]\+\d+")
# Looking for near-duplicates among more names than this would slow reading down.
_MAX_NAMES_COMPARED = 30_000


def without_attribute_dicts(blocks: Iterator[str], choice: EdgeChoice) -> Iterator[str]:
    """Replace the ``{'weight': 2}`` that NetworkX writes after each edge by a plain column."""
    first = next(blocks, "")
    blocks = chain([first] if first else [], blocks)
    last_line = first.rstrip().rpartition("\n")[2]
    if not (found := _ATTRIBUTES.search(last_line)) or found[0][0] not in last_line[: found.start()]:
        return blocks

    def weight_column(attributes: re.Match[str]) -> str:
        weight = _WEIGHT_ATTRIBUTE.search(attributes[0])  # an edge without one weighs 1, as in NetworkX
        return attributes[0][0] + (weight[1] if weight else "1") if choice.weight is not False else ""

    return (_ATTRIBUTES.sub(weight_column, block) for block in blocks)


def read_edge_list(table: Table, choice: EdgeChoice) -> tuple[EdgeList, list[int]]:
    """The edge records of a table, and the columns that they come from."""
    bipartite = choice.bipartite
    if isinstance(table, TextTable):
        if named_ends(comment := table.spec.commented_header) or edge_columns.paired_ends(comment):
            table.header = comment
        if bipartite is None and re.match(r"% *bip\b", table.opening_line):  # KONECT
            bipartite = True
    ends, by_position = choose_ends(table, choice)
    if by_position:
        _check_third_column(table, ends)
    weight = choose_weight(table, choice, ends)
    columns = table.read(ends, weight)
    used = f"source {table.describe(ends[:1])}, target {table.describe(ends[1:])}, "
    used += f"weight {table.describe(weight)}" if weight else "no weights"
    notes = ["format: edge list", *table.notes, f"columns used: {used}", *table.left_out(ends + weight)]
    if by_position and not bipartite:
        _check_third_column(table, ends, columns)
    if bipartite is None:
        _check_one_kind(table, ends, columns, chosen=not by_position)
    if isinstance(table, TextTable):
        _check_first_row(table, ends, columns)
    if isinstance(table, TextTable) and isinstance(columns.names[0], str):
        _check_text_names(table, ends, columns)
        notes += _notes_on_names(columns.names)
    weights = columns.numbers[:, 0] if weight else None
    edges = EdgeList(columns.codes[:, 0], columns.codes[:, 1], weights, columns.names, columns.place, notes)
    return with_two_sides(edges) if bipartite else edges, ends + weight


def with_two_sides(edges: EdgeList) -> EdgeList:
    """Give each side of a bipartite graph vertices of its own, so that its two 1s are two vertices."""
    (left, rows), (right, columns) = (np.unique(end, return_inverse=True) for end in edges[:2])
    names = [f"{side} {edges.names[i]}" for side, ids in (("left", left), ("right", right)) for i in ids]
    notes = [*edges.notes, "bipartite, as for cluster_bipartite: ids are named 'left ...' and 'right ...'"]
    return edges._replace(rows=rows, columns=columns + len(left), names=names, notes=notes)


def _check_third_column(table: Table, ends: list[int], columns: Columns | None = None) -> None:
    """Refuse ends that were taken by position if the next column may hold names too.

    Text may if it repeats their names, and integers after a row index. Only the full `columns` show a
    shuffled index.
    """
    if not (others := data_columns(table, ends)):
        return
    first, second, third = (set(table.cells(c)) for c in (*ends, others[0]))
    if table.kind(others[0]) != "numbers":
        plausible = not third.isdisjoint(first | second)
    elif as_integers([*first, *second, *third]) is None or len(third) == 1:
        return
    else:
        is_shuffled = columns and len(first) >= LONG_COUNT and np.bincount(columns.codes[:, 0]).max() == 1
        # In a path or a ring, too, each vertex starts one edge. But there each also ends one.
        is_chain = len(second) == len(table.sample) and len(first & second) > len(second & third)
        plausible = (is_shuffled or may_count_rows(np.array(table.cells(ends[0]), int))) and not is_chain
    if plausible:
        cause = f"any two of {table.describe([*ends, others[0]])} may hold the vertices' names"
        raise refusal(cause, edge_columns.CHOOSE_ENDS)


def _check_one_kind(table: Table, ends: list[int], columns: Columns, chosen: bool) -> None:
    """Refuse a number that stands under headings for two kinds of thing, as user 1 and item 1 do."""
    spelled = [{word for word in words(table.heading(c)) if not word.isdecimal()} for c in ends]
    first, second = ({word for word in name if len(word) > 1} - {"id", "nid"} for name in spelled)
    if not (first and second) or first & second or not edge_columns.PEER_WORDS.isdisjoint(first | second):
        return
    if chosen and not all("id" in name for name in spelled):
        return
    at_ends = (np.bincount(end, minlength=len(columns.names)) > 0 for end in columns.codes.T)
    shared = np.flatnonzero(np.logical_and(*at_ends))
    if len(shared) and str(name := columns.names[shared[0]]).isdecimal():
        left, right = (table.describe([c]) for c in ends)
        raise doubt_about("bipartite", f"{left} {name} and {right} {name} may be two vertices or one")


def _check_first_row(table: TextTable, ends: list[int], columns: Columns) -> None:
    """Refuse a first row that was read as an edge but may be a header."""
    first, *later = ([row[column] for column in ends] for row in table.sample)
    if table.header or table.options.header is not None or not later:
        return
    doubt = ""
    if table.sample[0] == ["0", "1", "2"] and len(later) > 3 and sum(map(str.isdecimal, table.cells(2))) == 1:
        doubt = "it counts 0, 1, 2 as pandas does, above weights written with decimals"
    elif not isinstance(columns.names[0], str):
        n, m = map(int, first)
        if table.spec.separator == WHITESPACE and m == len(columns.codes) - 1 > 2:
            others = np.unique(columns.codes[1:])
            if n in (len(others), columns.names[others[-1]]):
                doubt = "it also gives the numbers of vertices and edges"
    elif not _alike(first, later[0]):
        mentions = np.bincount(columns.codes.ravel())
        stands_out = mentions.max() > 1 or not edge_columns.VERTEX_WORDS.isdisjoint(map(str.casefold, first))
        if stands_out and (mentions[columns.codes[0]] == 1).all():
            doubt = f"{quoted(first[0])} and {quoted(first[1])} appear nowhere else"
    if doubt:
        raise doubt_about("header", f"{columns.place(0)} may be a header or an edge, since {doubt}")


def _check_text_names(table: TextTable, ends: list[int], columns: Columns) -> None:
    """Refuse a header among the edges, as joining or sorting files leaves it, and ids spelled in two ways."""
    codes, names = columns.codes, columns.names
    headings = [table.heading(c) for c in ends] if table.header else [str(names[code]) for code in codes[-1]]
    is_header = table.header or (table.options.header is None and named_ends(headings))
    if is_header and all(heading in names for heading in headings):
        rows = np.flatnonzero((codes == [names.index(heading) for heading in headings]).all(axis=1))
        if 0 < len(rows) < len(codes) and np.isin(codes, codes[rows[0]]).sum() == 2 * len(rows):
            raise InputError(f"{columns.place(int(rows[0]))} is a header among the edges; remove it")
    for plain, other in permutations(map(table.cells, ends)):
        if as_integers(plain) is not None and all(map(_WHOLE_FLOAT.fullmatch, other)):
            raise InputError(f"ids are written as {plain[0]} and {other[0]}; save both as whole numbers")


def _alike(first: list[str], second: list[str]) -> bool:
    """Whether two rows of names follow one scheme: single letters, or codes such as "v12"."""
    if all(len(name) == 1 for name in first + second):
        return "".join(first).lower() not in ("uv", "ij")
    schemes = {re.sub(r"\d+", "0", name) for name in first + second}
    coded = all(sum(map(str.isdigit, name)) > 1 for name in first)
    return coded or (len(schemes) <= 2 and all("0" in scheme for scheme in schemes))


def _notes_on_names(names: Sequence[Hashable]) -> list[str]:
    """Point out names that differ only in case, width, spacing or a final point, and words among numbers."""
    if len(names) > _MAX_NAMES_COMPARED:
        return []
    notes, texts = [], list(map(str, names))
    folded = " ".join(unicodedata.normalize("NFKC", "\0".join([*texts, ""])).casefold().split())
    keys = folded.replace(".0\0", "\0").replace(".\0", "\0").split("\0")[:-1]
    if len(set(keys)) < len(keys):
        last = dict(zip(keys, texts, strict=True))
        at = next(at for at, key in enumerate(keys) if last[key] != texts[at])
        notes.append(f"similar names kept apart, such as {quoted(texts[at])} and {quoted(last[keys[at]])}")
    if 0 < 4 * len(others := list(filterfalse(str.isdecimal, texts))) < len(names):
        notes.append(f"names that are not numbers: {listed(map(quoted, others))}")
    return notes
