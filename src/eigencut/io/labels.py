"""`read_labels`: the part of each vertex, from a table or a METIS .part file."""

import json
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from eigencut._typing import Array, Ints
from eigencut.errors import InputError
from eigencut.io.cells import as_integers, as_text, as_typed, is_missing, is_number, normalized
from eigencut.io.formats import choose_format
from eigencut.io.matrices import read_npy
from eigencut.io.messages import quoted, refusal
from eigencut.io.sniff import COMMENT_MARKS, TextOptions, words_over_numbers
from eigencut.io.source import PathLike, Source, open_source
from eigencut.io.stored_tables import open_table
from eigencut.io.table import Cells, Column, Columns, Table, stored_columns, words

_NAME_WORDS = frozenset({"vertex", "node", "name", "id", "point"})
_LABEL_WORDS = frozenset({"cluster", "part", "partition", "side", "community", "group", "class", "label"})


def read_labels(
    path: PathLike,
    names: Sequence[Hashable],
    *,
    name_column: Column | None = None,
    label_column: Column | None = None,
    separator: str | None = None,
    header: bool | None = None,
    comments: bool | None = None,
    skip_rows: int = 0,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Array:
    """Read one label for each vertex, as `score` takes them.

    Parameters
    ----------
    path
        A table of names and labels, in any order, or a single column of labels in the order of
        `names`, such as a METIS .part file. The .npy and JSON files of the command line will do too.
    names
        The vertices' names: `Graph.names`.
    name_column, label_column
        Columns by name, or by number counted from 1.
    separator, header, comments, skip_rows, sheet, encoding
        As for `read_graph`.

    Returns
    -------
    ndarray
        The labels in the order of `names`: integers if all are, and otherwise strings.

    Examples
    --------
    >>> from io import StringIO
    >>> read_labels(StringIO("vertex,cluster\\nb,1\\na,0\\n"), ["a", "b"])
    array([0, 1])
    """
    index = {normalized(str(name)).strip(): at for at, name in enumerate(names)}  # as cells are stripped
    if comments is None and any(name.startswith(tuple(COMMENT_MARKS)) for name in index):
        comments = False
    options = TextOptions(separator, header, None, comments, skip_rows, sheet)
    with open_source(path, encoding) as source:
        found = choose_format(source, None, ("table", "parquet", "npy", "JSON"), "labels")
        if found in ("npy", "JSON"):
            cells = [read_npy(source.stream).ravel()] if found == "npy" else _json_columns(source)
            read = stored_columns(cells, np.zeros((len(cells[0]), 0)))
        else:
            table = open_table(source, found, TextOptions() if found else options, partial(_is_header, index))
            read = table.read(_choose_columns(table, index, name_column, label_column), [])
        labels = _labels_of(read)
        if read.codes.shape[1] == 2:
            return labels[_rows_of(names, index, read)]
        if len(labels) != len(names):
            raise InputError(f"it holds {len(labels):,} labels for {len(names):,} vertices; give one each")
        return labels


def _json_columns(source: Source) -> list[Any]:
    """The names and the labels in an object such as the command line writes."""
    text = source.text()
    try:
        labels = json.loads(text)["labels"]
        names = [as_text(normalized(name).strip()) for name in labels]  # as a table would have them
        return [names, ["null" if label is None else str(label) for label in labels.values()]]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError('JSON must have the form {"labels": {"name": label, ...}}') from None


def _labels_of(read: Columns) -> Array:
    """The last column, as integers if all are. A stand-in such as "n/a" among numbers is no label."""
    used, codes = np.unique(read.codes[:, -1], return_inverse=True)
    texts = [str(read.names[code]) for code in used]
    if (integers := as_integers(texts)) is not None:
        return integers[codes]
    missing = np.array([is_missing(text) for text in texts])
    if missing.any() and sum(map(is_number, texts)) >= max((~missing).sum(), 1):
        row = int(missing[codes].argmax())
        raise InputError(f"{read.place(row)}: {quoted(texts[codes[row]])} is no label; give every vertex one")
    return np.array(texts, object)[codes]


def _is_header(index: dict[str, int], cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row names columns rather than a vertex and its label."""
    if cells in below:
        return False
    if not cells[0] and all(row[0] for row in below):  # the corner above an index
        return True
    if any(_find(index, cell) >= 0 for cell in cells[:-1]):
        return words_over_numbers(cells[1:], [row[1:] for row in below]) and cells[0] in _NAME_WORDS
    is_heading = not (_NAME_WORDS | _LABEL_WORDS).isdisjoint(map(str.casefold, cells))
    return is_heading or words_over_numbers(cells, below)


def _choose_columns(
    table: Table, index: dict[str, int], name_column: Column | None, label_column: Column | None
) -> list[int]:
    """The column of names, unless the table is a single column, and the column of labels."""
    name, label = (None if column is None else table.find(column) for column in (name_column, label_column))
    if table.width == 1:
        return [0]
    free = [column for column in range(table.width) if column not in (name, label)]
    free.sort(key=lambda column: column not in table.index_columns)  # Parquet stores an index last

    def headed(vocabulary: frozenset[str]) -> list[int]:
        return [column for column in free if not vocabulary.isdisjoint(words(table.heading(column)))]

    def only(candidates: list[int], what: str) -> int:
        if len(candidates) != 1:
            cause = f"it is not clear which of {table.describe(candidates)} holds the {what}s"
            raise refusal(cause, f"choose it with {{{what}_column}}")
        free.remove(candidates[0])
        return candidates[0]

    def lists_vertices(column: int) -> bool:
        vertices = {_find(index, normalized(cell)) for cell in table.cells(column)}
        return -1 not in vertices and len(vertices) == len(table.sample)

    if label is None and headed(_LABEL_WORDS):
        label = only(headed(_LABEL_WORDS), "label")
    if name is None:
        listing = list(filter(lists_vertices, free[:-1] if label is None else free))
        name = only(headed(_NAME_WORDS)[:1] or listing or free[:1], "name")
    if label is None:
        label = only([column for column in free if not table.is_row_index(column)] or free, "label")
    return [name, label]


def _find(index: dict[str, int], text: str) -> int:
    """A name's position or -1, looking past the apostrophe that keeps text from being a formula."""
    return index.get(as_typed(text), index.get(text, -1))


def _rows_of(names: Sequence[Hashable], index: dict[str, int], read: Columns) -> Ints:
    """The row that labels each vertex."""
    vertices = np.array([_find(index, str(name)) for name in read.names], np.intp)[read.codes[:, 0]]
    if (vertices < 0).any():
        row = int(vertices.argmin())
        name = read.names[read.codes[row, 0]]
        raise InputError(f"{read.place(row)}: the graph has no vertex {quoted(name)}")
    rows = np.full(len(names), -1)
    rows[vertices] = np.arange(len(vertices))
    if (differs := read.codes[:, 1] != read.codes[rows[vertices], 1]).any():
        row = int(differs.argmax())
        raise InputError(
            f"{read.place(row)} and {read.place(int(rows[vertices[row]]))} give "
            f"{quoted(names[vertices[row]])} different labels; keep one"
        )
    if (rows < 0).any():
        raise InputError(
            f"the vertex {quoted(names[int(rows.argmin())])} has no label ({(rows < 0).sum():,} in all); "
            "give every vertex a row"
        )
    return rows
