"""A graph and a table of its vertices as GraphML, with the attributes by which Gephi draws it."""

from __future__ import annotations

from collections.abc import Iterator
from xml.sax.saxutils import escape, quoteattr

import numpy as np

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
    names = list(map(visible, table.names))
    distinct = names if len(set(names)) == len(names) else map(str, range(len(names)))
    ids = np.array(list(map(quoteattr, distinct)), object)
    columns: dict[str, Array] = dict(zip("xy", _places(data).T, strict=True))
    if data.labels is not None:
        columns |= dict(zip("rgb", data.colors.T, strict=True))
    columns |= table.columns
    keys = [("label", "node", "string"), ("weight", "edge", "double")]
    keys += [(heading, "node", _TYPES.get(column.dtype.kind, "int")) for heading, column in columns.items()]
    yield b'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for key, owner, kind in keys:
        yield f'<key id="{key}" for="{owner}" attr.name="{key}" attr.type="{kind}"/>\n'.encode()
    yield b'<graph edgedefault="undirected">\n'
    cells = "".join(f'<data key="{key}">{{}}</data>' for key in ("label", *columns))
    node = f"<node id={{}}>{cells}</node>\n"
    for start in range(0, len(names), _AT_ONCE):
        rows = slice(start, start + _AT_ONCE)
        values = (map(str.lower, map(repr, column[rows].tolist())) for column in columns.values())
        yield "".join(map(node.format, ids[rows], map(escape, names[rows]), *values)).encode()
    edge, (ends, weights) = '<edge source={} target={}><data key="weight">{!r}</data></edge>\n', data.edges
    for start in range(0, len(ends), _AT_ONCE):
        rows = slice(start, start + _AT_ONCE)
        yield "".join(map(edge.format, *ids[ends[rows].T], weights[rows].tolist())).encode()
    yield b"</graph>\n</graphml>\n"


def _places(data: ReportData) -> Floats:
    """The graph's `layout`; but points in the plane keep their places."""
    if np.shape(data.points)[1:] == (2,):
        places = np.asarray(data.points) - np.mean(data.points, axis=0)
        places /= abs(places).max() or 1
    else:
        places = data.places
    return (places * _SPACING * len(places) ** 0.5).round(3)
