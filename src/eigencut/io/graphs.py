"""`read_graph`: from a file in any of the formats to a `Graph`."""

from __future__ import annotations

from collections.abc import Sequence

from eigencut._graph.edge_list import EdgeList, Merge, assemble, check_merge
from eigencut._graph.graph import Graph
from eigencut._runtime.context import Progress, session
from eigencut._typing import Floats
from eigencut.io.adjacency import is_adjacency_header, is_adjacency_table, read_adjacency
from eigencut.io.edge_columns import EdgeChoice, is_edge_header
from eigencut.io.edge_list import read_edge_list, without_attribute_dicts
from eigencut.io.formats import choose_format, refuse_options
from eigencut.io.gml import parse_gml
from eigencut.io.graphml import parse_graphml
from eigencut.io.layout import Cells
from eigencut.io.matrix_market import read_matrix_market
from eigencut.io.metis import read_metis
from eigencut.io.numpy_files import read_npz
from eigencut.io.parquet import ParquetTable
from eigencut.io.source import PathLike, Source, open_source
from eigencut.io.table import Column
from eigencut.io.text_table import TextOptions, TextTable

GRAPH_FORMATS = ("edgelist", "adjacency", "mtx", "metis", "graphml", "gml", "parquet", "npz")


def read_graph(
    path: PathLike,
    *,
    merge: Merge | None = None,
    format: str | None = None,
    source: Column | None = None,
    target: Column | None = None,
    weight: Column | bool | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    comments: bool | None = None,
    skip_rows: int = 0,
    encoding: str = "utf-8",
    threads: int | None = None,
    progress: Progress = None,
) -> Graph:
    """Read an undirected graph from a file.

    Options left at None are worked out from the file. `Graph.notes` says what was found, and what
    is ambiguous is an `InputError` that names the option to give.

    Parameters
    ----------
    path
        A path, ``"-"`` for standard input, or an open file. gzip, bzip2 and xz are undone.
    merge
        ``"sum"``, ``"max"`` or ``"mean"``: how to combine records of one pair that disagree.
    format
        ``"edgelist"``, ``"adjacency"``, ``"mtx"``, ``"metis"``, ``"graphml"``, ``"gml"``,
        ``"parquet"`` or ``"npz"``.
    source, target, weight
        Columns of an edge list, by name or by number counted from 1. In GraphML and GML, `weight`
        names an edge attribute. ``weight=False`` gives each edge the weight 1, in any format.
    separator
        One character, ``"tab"`` or ``"whitespace"``.
    header
        Whether the first row names the columns.
    decimal
        The decimal mark, ``"."`` or ``","``.
    comments
        Whether every line that starts with ``#`` or ``%`` is a comment, or none is.
    skip_rows
        The number of lines to pass over at the top of a table.
    encoding
        The encoding of a text file.

    Returns
    -------
    Graph
        Names stay as typed. They are integers, in ascending order, if all are plainly written
        integers, and otherwise strings in order of first appearance.

    Examples
    --------
    >>> from io import StringIO
    >>> g = read_graph(StringIO("From;To;Weight\\nNA;007;1,5\\n007;7;2\\n"))
    >>> g.names, g.degrees
    (['NA', '007', '7'], array([1.5, 3.5, 2. ]))
    """
    check_merge(merge)
    choice = EdgeChoice(source, target, weight)
    options = TextOptions(separator, header, decimal, comments, skip_rows)
    with session(threads, progress), open_source(path, encoding) as opened:
        found = choose_format(opened, format, GRAPH_FORMATS, "a graph")
        _check_options_apply(found, choice, options)
        records, vertex_weights = _read_records(opened, found, choice, options)
        graph = Graph.unchecked(*assemble(records._replace(from_file=True), merge))
    graph.vertex_weights = vertex_weights
    return graph


def _check_options_apply(found: str | None, choice: EdgeChoice, options: TextOptions) -> None:
    given = [] if found in (None, "edgelist", "adjacency") else options.given()
    if found not in (None, "edgelist", "parquet"):
        given += [name for name in ("source", "target") if getattr(choice, name) is not None]
        if found not in ("graphml", "gml") and not isinstance(choice.weight, bool | None):
            given.append("weight")
    refuse_options(given, found)


def _read_records(
    source: Source, found: str | None, choice: EdgeChoice, options: TextOptions
) -> tuple[EdgeList, Floats | None]:
    weighted = choice.weight is not False
    match found:
        case "metis":
            return read_metis(source.blocks(), weighted)
        case "mtx":
            return read_matrix_market(source.blocks(), weighted), None
        case "graphml":
            return parse_graphml(source.stream).records("GraphML", choice.weight), None
        case "gml":
            return parse_gml("".join(source.blocks())).records("GML", choice.weight), None
        case "npz":
            return read_npz(source.stream, weighted), None
        case "parquet":
            return read_edge_list(ParquetTable(source.stream), choice), None
    return _read_text_table(source, found, choice, options), None


def _read_text_table(source: Source, found: str | None, choice: EdgeChoice, options: TextOptions) -> EdgeList:
    may_be_square = found != "edgelist" and choice in (EdgeChoice(), EdgeChoice(weight=False))

    def is_header(cells: Cells, below: Sequence[Cells]) -> bool:
        return (may_be_square and is_adjacency_header(cells, below)) or is_edge_header(cells, below)

    table = TextTable(without_attribute_dicts(source.blocks(), choice), options, is_header)
    if found == "adjacency" or (may_be_square and is_adjacency_table(table)):
        return read_adjacency(table, choice.weight is not False)
    return read_edge_list(table, choice)
