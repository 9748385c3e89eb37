"""`read_graph`: from a file in any of the formats to a `Graph`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from eigencut._graph.edge_list import EdgeList, Merge, as_matrix, assemble, check_merge
from eigencut._graph.graph import Graph
from eigencut._runtime.context import Progress, session
from eigencut._validation import check_switches
from eigencut.errors import InputError
from eigencut.io.adjacency import is_adjacency_header, is_adjacency_table, read_adjacency
from eigencut.io.attributed import parse_gml, parse_xml
from eigencut.io.edge_columns import EdgeChoice, is_edge_header, named_ends
from eigencut.io.edge_list import read_edge_list, without_attribute_dicts
from eigencut.io.formats import choose_format, refuse_options
from eigencut.io.line_formats import read_dimacs, read_pajek, read_sif
from eigencut.io.matrices import read_matrix_market, read_npz
from eigencut.io.messages import refusal
from eigencut.io.metis import may_be_metis, read_metis
from eigencut.io.sniff import TextOptions
from eigencut.io.source import PathLike, Source, open_source
from eigencut.io.stored_tables import ParquetTable, table_text
from eigencut.io.table import Cells, Column
from eigencut.io.text_table import TextTable

_TEXT, _COLUMNS = list(vars(TextOptions())), list(vars(EdgeChoice()))
#: The formats, and the options that apply to each. Those that take `weight` take the name of one.
_OPTIONS = {
    "edgelist": _TEXT + _COLUMNS,
    "adjacency": _TEXT,
    "mtx": ["bipartite"],
    "metis": [],
    "graphml": ["weight", "ids"],
    "gml": ["weight", "ids"],
    "gexf": ["weight", "ids"],
    "pajek": ["ids"],
    "dimacs": [],
    "sif": [],
    "parquet": _COLUMNS,
    "npz": ["bipartite"],
}


def read_graph(
    path: PathLike,
    *,
    merge: Merge | None = None,
    format: str | None = None,
    source: Column | None = None,
    target: Column | None = None,
    weight: Column | bool | None = None,
    bipartite: bool | None = None,
    ids: bool = False,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    comments: bool | None = None,
    skip_rows: int = 0,
    sheet: str | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Graph:
    """Read an undirected graph from a file.

    Options left at None are worked out from the file. `Graph.notes` says what was found, and what
    is ambiguous is an `InputError` that names the option to give.

    Parameters
    ----------
    path
        A path, ``"-"`` for standard input, an open file, or a folder of Parquet files.
        Compression is undone, and a zip archive may hold the file.
    merge
        ``"sum"``, ``"max"`` or ``"mean"``: how to combine records of one pair that disagree.
    format
        ``"edgelist"``, ``"adjacency"``, ``"mtx"``, ``"metis"``, ``"graphml"``, ``"gml"``,
        ``"gexf"``, ``"pajek"``, ``"dimacs"``, ``"sif"``, ``"parquet"`` or ``"npz"``.
    source, target, weight
        Columns of an edge list, by name or by number counted from 1. In GraphML, GEXF and GML,
        `weight` names an edge attribute. ``weight=False`` gives each edge the weight 1, in any format.
    bipartite
        Whether source and target are two kinds of thing, so that user 1 is not item 1; in a matrix,
        its rows and columns.
    ids
        Name vertices by their ids, in a format that also has labels.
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
    sheet
        The name of the sheet to read, in a workbook that has several.
    encoding
        The encoding of a text file, if it is not Unicode.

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
    choice = EdgeChoice(source, target, weight, bipartite)
    options = TextOptions(separator, header, decimal, comments, skip_rows, sheet)
    with session(threads, progress), opened_edges(path, choice, options, format, encoding, ids) as edges:
        graph = Graph.unchecked(*assemble(edges, merge))
    if edges.vertex_weights is not None:
        graph.all_vertex_weights = edges.vertex_weights
        graph.vertex_weights = edges.vertex_weights[:, 0].copy()
    return graph


@contextmanager
def opened_edges(
    path: PathLike,
    choice: EdgeChoice,
    options: TextOptions,
    format: str | None,
    encoding: str | None,
    ids: bool,
) -> Iterator[EdgeList]:
    """A file's edges as they are listed, unchecked. Errors inside the block name the file."""
    check_switches(bipartite=choice.bipartite, ids=ids)
    weight = choice.weight
    named = {**vars(choice), "weight": None if isinstance(weight, bool) else weight, "ids": ids or None}
    given = options.given() + [name for name, value in named.items() if value is not None]
    with open_source(path, encoding) as opened:
        found = choose_format(opened, format, list(_OPTIONS), "a graph")
        kind = found or "edgelist"
        refuse_options([name for name in given if name not in _OPTIONS[kind]], kind)
        if found is None and not given and may_be_metis(opened):
            edges = _metis_or_table(opened, choice, options)
        else:
            edges = _read_edges(opened, found, choice, options, ids)
        yield edges._replace(weights=None if weight is False else edges.weights, from_file=True)


def _read_edges(
    source: Source, found: str | None, choice: EdgeChoice, options: TextOptions, ids: bool
) -> EdgeList:
    match found:
        case "metis":
            return read_metis(source.blocks())
        case "mtx":
            return as_matrix(read_matrix_market(source, choice.weight is not False, bool(choice.bipartite)))
        case "pajek":
            return read_pajek(source.text(), ids)
        case "dimacs":
            return read_dimacs(source.blocks(), choice.weight is True)
        case "sif":
            return read_sif(source.text())
        case "graphml" | "gexf":
            return parse_xml(source.stream).edges(choice.weight, ids)
        case "gml":
            return parse_gml(source.text()).edges(choice.weight, ids)
        case "npz":
            return as_matrix(read_npz(source.stream, bool(choice.bipartite)))
        case "parquet":
            return read_edge_list(ParquetTable(source.stream, {}), choice)[0]
    return _read_text_table(source, found, choice, options)


def _metis_or_table(source: Source, choice: EdgeChoice, options: TextOptions) -> EdgeList:
    """Counts that match and edges that are listed at both ends do not arise by chance."""
    with suppress(InputError):
        return read_metis(source.blocks())
    try:
        return _read_text_table(source, None, choice, options)
    except InputError as error:
        raise refusal(error.message, "if this is a METIS file, use {format='metis'}") from None


def _read_text_table(source: Source, found: str | None, choice: EdgeChoice, options: TextOptions) -> EdgeList:
    may_be_square = found != "edgelist" and choice in (EdgeChoice(), EdgeChoice(weight=False))

    def is_header(cells: Cells, below: Sequence[Cells]) -> bool:
        return (may_be_square and is_adjacency_header(cells, below)) or is_edge_header(cells, below)

    blocks, options = table_text(source, options)
    table = TextTable(without_attribute_dicts(blocks, choice), options, is_header)
    may_be_square = may_be_square and not named_ends(table.header)
    if found == "adjacency" or (may_be_square and is_adjacency_table(table)):
        return as_matrix(read_adjacency(table))
    return read_edge_list(table, choice)[0]
