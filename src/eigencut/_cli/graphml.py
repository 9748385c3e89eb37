"""A graph and a table of its vertices as GraphML, with the attributes by which Gephi draws it."""

from __future__ import annotations

from collections.abc import Iterator
from xml.sax.saxutils import escape, quoteattr

import numpy as np
from scipy import sparse

import eigencut
from eigencut._cli.summaries import OutputTable
from eigencut._report.data import ReportData
from eigencut._report.wording import visible
from eigencut._typing import Array, Floats

# Gephi draws a vertex with a radius of about 10, so n of them get this times the root of n to either side.
_SPACING = 40
_AT_ONCE = 1 << 16
_TYPES = {"f": "double", "b": "boolean"}


def graphml(table: OutputTable, data: ReportData) -> Iterator[bytes]:
    """Each vertex has its name as id and label, a place, its part's colour, and the table's columns."""
    names = [visible(name).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd") for name in table.names]
    ids = list(map(quoteattr, names if len(set(names)) == len(names) else map(str, range(len(names)))))
    columns: dict[str, Array] = dict(zip("xy", _places(data).T, strict=True))
    if data.labels is not None:
        columns |= dict(zip("rgb", data.colors.T, strict=True))
    columns |= dict(zip(table.headings[1:], table.columns, strict=True))
    keys = [("label", "node", "string"), ("weight", "edge", "double")]
    keys += [(heading, "node", _TYPES.get(column.dtype.kind, "int")) for heading, column in columns.items()]
    yield b'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for key, owner, kind in keys:
        yield f'<key id="{key}" for="{owner}" attr.name="{key}" attr.type="{kind}"/>\n'.encode()
    yield b'<graph edgedefault="undirected">\n'
    node = (
        "<node id={}>"
        + "".join(f'<data key="{key}">{{}}</data>' for key in ("label", *columns))
        + "</node>\n"
    )
    for start in range(0, len(names), _AT_ONCE):
        rows = slice(start, start + _AT_ONCE)
        cells = (map(str.lower, map(repr, column[rows].tolist())) for column in columns.values())
        yield "".join(map(node.format, ids[rows], map(escape, names[rows]), *cells)).encode()
    edges = sparse.triu(data.graph.weights, format="coo")
    for start in range(0, edges.nnz, _AT_ONCE):
        block = (each[start : start + _AT_ONCE].tolist() for each in (edges.row, edges.col, edges.data))
        yield "".join(
            f'<edge source={ids[i]} target={ids[j]}><data key="weight">{weight!r}</data></edge>\n'
            for i, j, weight in zip(*block, strict=True)
        ).encode()
    yield b"</graph>\n</graphml>\n"


def _places(data: ReportData) -> Floats:
    """The graph's `layout`; but points in the plane keep their places."""
    if data.points is not None and np.shape(data.points)[1] == 2:
        places = np.asarray(data.points) - np.mean(data.points, axis=0)
        places /= abs(places).max() or 1
    else:
        places = eigencut.layout(data.graph).coordinates
    return (places * _SPACING * len(places) ** 0.5).round(3)
