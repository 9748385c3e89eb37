"""Reading other libraries' graph objects and data frames, without importing those libraries."""

import sys
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import chain, compress, repeat
from operator import is_
from typing import Any

import numpy as np

from eigencut._graph.edge_list import EdgeList, Merge, with_weights
from eigencut._graph.frames import CellNames
from eigencut._graph.numbered import geometric_records, is_geometric
from eigencut._typing import Array, Ints
from eigencut.errors import InputError

# The weight 1, as an object of its own that can be told from a given weight.
_ABSENT = float("1")


def _is_of(library: str, kind: str, data: Any) -> bool:
    return isinstance(data, getattr(sys.modules.get(library), kind, ()))


def is_foreign_graph(data: Any) -> bool:
    """Whether something is a graph of NetworkX, igraph or PyTorch Geometric."""
    is_object = _is_of("networkx", "Graph", data) or _is_of("igraph", "Graph", data)
    return is_object or (not is_frame(data) and is_geometric(data))


def is_frame(data: Any) -> bool:
    """Whether something is a table of pandas, Polars or Arrow."""
    kinds = ("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "Table")
    return any(_is_of(*kind, data) for kind in kinds)


def is_anndata(data: Any) -> bool:
    """Whether something is like an `anndata.AnnData`."""
    return hasattr(data, "obs_names") and hasattr(data, "obsp")


def cell_names(cells: Any) -> CellNames:
    """The names of an AnnData's rows, by which results find their way back into it."""
    if len(set(names := CellNames(cells.obs_names))) < len(names):
        raise InputError("the AnnData's obs_names have repeats; call its obs_names_make_unique() first")
    return names


def cell_neighbors(cells: Any) -> Any:
    """The matrix of weights that `scanpy.pp.neighbors` left in an AnnData."""
    key = getattr(cells, "uns", {}).get("neighbors", {}).get("connectivities_key", "connectivities")
    if key not in cells.obsp:
        raise InputError(
            f"the AnnData has no obsp[{key!r}]; run scanpy.pp.neighbors first, "
            "or pass it to cluster_points or knn_graph, which find the neighbours themselves"
        )
    return cells.obsp[key]


def frame_matrix(data: Any) -> tuple[Any, list[Hashable] | None]:
    """A square data frame with its columns in the order of its rows, and the names on its axes.

    Anything else is returned as it is, without names.
    """
    if not _is_of("pandas", "DataFrame", data):
        return data, None
    rows, columns, numbers = data.index.tolist(), data.columns.tolist(), list(range(len(data)))
    if len(rows) != len(columns) or not (data.index.is_unique and data.columns.is_unique):
        return data, None
    places = {str(name): at for at, name in enumerate(columns)}  # headings read from a file are text
    order = [places.get(str(name), -1) for name in rows]
    if sorted(order) == numbers:
        return data.iloc[:, order], None if rows == numbers else rows
    if numbers in (rows, columns):
        return data, columns if rows == numbers else rows
    if -1 in order:
        raise InputError(
            f"the data frame's row {rows[order.index(-1)]!r} has no column of that name; "
            "name both axes alike, or pass its .to_numpy() to go by position"
        )
    return data, rows


def foreign_records(data: Any, merge: Merge | None) -> EdgeList | None:
    """The edges of a graph of NetworkX, igraph or PyTorch Geometric, as listed; None for anything else."""
    if _is_of("networkx", "Graph", data):
        return networkx_records(data)._replace(undirected=not data.is_directed())
    if _is_of("igraph", "Graph", data):
        return _igraph_records(data)._replace(undirected=not data.is_directed())
    return geometric_records(data, merge) if is_foreign_graph(data) else None


def networkx_records(graph: Any, weight: Hashable = "weight") -> EdgeList:
    """The edges of a NetworkX graph of any class, one record each, with its nodes in their order.

    `weight` names the edge attribute, or is None for no weights. An edge without it weighs 1, as in NetworkX.
    """
    records, edges = networkx_edges(graph)
    weights = [] if weight is None else [attributes.get(weight, _ABSENT) for attributes in edges]
    if (absent := sum(map(is_, weights, repeat(_ABSENT)))) == len(weights):
        return records
    notes = [f"edges without a weight, taken as 1: {absent:,}"] if absent else []
    return _with_any_weights(records._replace(notes=notes), weights)


def networkx_edges(graph: Any) -> tuple[EdgeList, Iterator[Any]]:
    """The records of a NetworkX graph without weights, and an iterator over their attribute dicts."""
    names = list(graph)
    neighbours = list(map(dict(graph.adjacency()).__getitem__, names))
    rows = np.repeat(np.arange(len(names), dtype=np.int32), _lengths(neighbours))
    records = EdgeList(rows, _positions(chain.from_iterable(neighbours), names, len(rows)), None, names)
    edges = _values(neighbours)
    if not graph.is_directed():
        once = records.rows <= records.columns
        records, edges = _repeated(records, once), compress(edges, once.tobytes())
    if graph.is_multigraph():
        bundles = list(edges)
        records, edges = _repeated(records, _lengths(bundles)), _values(bundles)
    return records, edges


def _lengths(mappings: list[Any]) -> Ints:
    return np.fromiter(map(len, mappings), np.intp, len(mappings))


def _values(mappings: list[Any]) -> Iterator[Any]:
    return chain.from_iterable(mapping.values() for mapping in mappings)


def _repeated(records: EdgeList, times: Array) -> EdgeList:
    return records._replace(rows=np.repeat(records.rows, times), columns=np.repeat(records.columns, times))


def _positions(nodes: Iterator[Hashable], names: list[Any], count: int) -> Ints:
    """The position of each node among the names."""
    if set(map(type, names)) == {int} and min(names) >= 0 and max(names) < 4 * len(names):
        table = np.empty(4 * len(names), np.int32)  # spares a hash look-up for each edge
        table[names] = np.arange(len(names))
        return table[np.fromiter(nodes, np.intp, count)]
    return np.fromiter(
        map(dict(zip(names, range(len(names)), strict=True)).__getitem__, nodes), np.int32, count
    )


def _with_any_weights(records: EdgeList, weights: list[Any]) -> EdgeList:
    """Attach the weights, unless no edge has one."""
    return records if all(map(is_, weights, repeat(None))) else with_weights(records, weights)


def _igraph_records(graph: Any) -> EdgeList:
    names = graph.vs["name"] if "name" in graph.vs.attributes() else range(graph.vcount())
    _check_igraph_names(names)
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int32, 2 * graph.ecount())
    records = EdgeList(ends[0::2], ends[1::2], None, names, "edge {}".format)
    return _with_any_weights(records, graph.es["weight"]) if "weight" in graph.es.attributes() else records


def _check_igraph_names(names: Any) -> None:
    remedy = "give each vertex a name of its own, or number them all with: del g.vs['name']"
    try:
        counts = Counter(names) if isinstance(names, list) else Counter()
    except TypeError as error:
        raise InputError(f"vertex names must be hashable ({error}); {remedy}") from None
    if None in counts:
        raise InputError(f"vertex {names.index(None)} has no name; {remedy}")
    for name, count in counts.items():
        if count > 1:
            raise InputError(f"{count} vertices are named {name!r}; {remedy}")
