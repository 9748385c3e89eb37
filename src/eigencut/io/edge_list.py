"""Edge lists: one edge a row, as spreadsheets, SNAP, KONECT and NetworkX write them."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from eigencut._graph.edge_list import EdgeList
from eigencut.io.edge_columns import EdgeChoice, choose_columns, named_ends
from eigencut.io.edge_review import review
from eigencut.io.table import Table
from eigencut.io.text_table import TextTable

_ATTRIBUTES = re.compile(r"[ ,;\t]\{(?:'[^{\n]*)?\}[ \t]*$", re.MULTILINE)
_WEIGHT_ATTRIBUTE = re.compile(r"[{ ]'weight': (?:np\.\w+\()?([^,)}]+)")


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


def read_edge_list(table: Table, choice: EdgeChoice) -> EdgeList:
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
    records = EdgeList(columns.codes[:, 0], columns.codes[:, 1], weights, columns.names, columns.place, notes)
    if not isinstance(table, TextTable):
        return records
    notes += review(table, ends, columns)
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


def _with_two_sides(records: EdgeList) -> EdgeList:
    """KONECT numbers the two sides of a bipartite graph separately, so its two 1s are two vertices."""
    (left, rows), (right, columns) = (np.unique(end, return_inverse=True) for end in records[:2])
    names = [f"{side} {records.names[i]}" for side, ids in (("left", left), ("right", right)) for i in ids]
    notes = [*records.notes, "bipartite: the ids of each side are named 'left ...' and 'right ...'"]
    return records._replace(rows=rows, columns=columns + len(left), names=names, notes=notes)
