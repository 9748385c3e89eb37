"""A pandas, Polars or Arrow table of edges, whose columns are chosen by the rules for files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eigencut._graph.edge_list import EdgeList, named_records
from eigencut._graph.names import as_objects
from eigencut.errors import Function, InputError
from eigencut.io import edge_columns
from eigencut.io.edge_columns import EdgeChoice, called_weight, named_ends
from eigencut.io.edge_list import read_edge_list
from eigencut.io.messages import listed, refusal
from eigencut.io.table import SAMPLE_ROWS, Column, Columns, Table, sample_of, words

_PLACE = "row {}".format


class FrameTable(Table):
    """A data frame as a `Table`. Its columns are found by their labels, and names keep their types."""

    def __init__(self, frame: Any) -> None:
        if hasattr(frame, "iloc"):
            self._labels = list(frame.columns)
            self._columns = [frame.iloc[:, at].reset_index(drop=True) for at in range(frame.shape[1])]
            levels = [name for name in frame.index.names if name is not None and name not in self._labels]
            self.index_columns = range(len(self._labels), len(self._labels) + len(levels))
            self._labels += levels  # grouping by the two ends leaves them in the index
            self._columns += [frame.index.get_level_values(name) for name in levels]
        else:
            arrow = frame.to_arrow() if hasattr(frame, "to_arrow") else frame
            self._labels, self._columns = arrow.column_names, arrow.columns
        self.header, self.width, self.notes = list(map(str, self._labels)), len(self._labels), []
        self._first = [list(as_objects(column[:SAMPLE_ROWS])) for column in self._columns]
        self.sample = sample_of(self._first)

    def find(self, wanted: Column) -> int:
        if self._labels.count(wanted) != 1:
            labels = listed(map(repr, self._labels))
            raise InputError(f"no one column is called {wanted!r}; there are {labels}")
        return int(self._labels.index(wanted))

    def read(self, names: Sequence[int], numbers: Sequence[int]) -> Columns:
        weight = np.asarray(self._columns[numbers[0]]) if numbers else None
        edges = named_records(self._columns[names[0]], self._columns[names[1]], weight, _PLACE)
        values = np.zeros((len(edges.rows), 0)) if edges.weights is None else edges.weights[:, None]
        read = Columns(np.column_stack([edges.rows, edges.columns]), edges.names, values, _PLACE)
        return read.matched_as_text() if {type(self._first[c][0]) for c in names} == {int, str} else read


def frame_edges(frame: Any, choice: EdgeChoice) -> EdgeList:
    """The edge records of a data frame."""
    if not len(frame):
        raise InputError("the data frame has no rows, so there are no edges")
    if (table := FrameTable(frame)).width < 2:
        raise InputError("edges need a column for each end, and the data frame has fewer than two")
    if len(frame) == table.width - 1 > 2 and set(table.cells(0)) <= set(table.header[1:]):
        raise InputError("this looks like a matrix with its names in a column; make it the index, or drop it")
    try:
        records = read_edge_list(table, choice)[0]
    except InputError as error:
        parts = [
            replace(p, name="cluster_points") if isinstance(p, Function) else p for p in error.message.parts
        ]
        raise InputError(*parts, " (these are options of Graph.from_frame)" * bool(error.options)) from None
    return records._replace(notes=records.notes[1:], from_file=True)


def unannounced_edges(frame: Any) -> EdgeList | None:
    """The edges of a frame that was passed as a graph, or None if it is a matrix of weights.

    Whole numbers under other headings than those of ends may as well be measurements, so they are refused.
    """
    n_rows, width = frame.shape
    header = list(map(str, getattr(frame, "column_names", frame.columns)))
    has_roles = named_ends(header) or called_weight(header, edge_columns.WEIGHT_WORDS[:1])
    if n_rows == width:
        is_labelled = set(map(str, getattr(frame, "index", ()))) == set(header)
        has_names = any(isinstance(cell, str) for cell in np.asarray(frame[:1]).flat)
        if is_labelled or not (has_roles or has_names):
            return None
    table = FrameTable(frame)
    is_numeric = [table.kind(column) == "numbers" for column in range(min(table.width, 2))]
    has_roles = has_roles or named_ends(table.header)
    paired = edge_columns.paired_ends(table.header)
    are_ids = all(not edge_columns.VERTEX_WORDS.isdisjoint(words(heading)) for heading in table.header[:2])
    if any(is_numeric) and not (has_roles or are_ids or (paired and "x" not in table.header)):
        raise refusal(
            f"a weight matrix must be square, and this data frame has shape {(n_rows, width)}",
            "for edges use Graph.from_frame with {source} and {target}, for points cluster_points, "
            "and for counts cluster_bipartite",
        )
    return frame_edges(frame, EdgeChoice())
