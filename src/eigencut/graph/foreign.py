"""Reading the edges of other libraries' graph objects, without importing those libraries."""

import sys
from collections import Counter
from collections.abc import Hashable
from itertools import chain, compress, repeat
from operator import is_
from typing import Any

import numpy as np

from eigencut.errors import InputError
from eigencut.graph.edges import Assembled, Merge, Records, assemble, with_weights


def _is_graph_of(library: str, data: Any) -> bool:
    return isinstance(data, getattr(sys.modules.get(library), "Graph", ()))


def foreign_edges(data: Any, merge: Merge | None) -> Assembled | None:
    """Assemble a NetworkX or igraph graph; None for anything else."""
    if _is_graph_of("networkx", data):
        return assemble(networkx_records(data), merge)
    if _is_graph_of("igraph", data):
        return assemble(_igraph_records(data), merge)
    return None


def networkx_records(graph: Any, weight: Hashable = "weight", default: float | None = None) -> Records:
    """The edges of a NetworkX graph of any class, one record each, with its nodes in their order.

    `weight` names the edge attribute, or is None for no weights. An edge without that attribute
    gets `default`; if that is None, either all edges must have the attribute or none.
    """
    records, edges = networkx_edges(graph)
    if weight is None:
        return records
    return _with_any_weights(records, [attributes.get(weight, default) for attributes in edges])


def networkx_edges(graph: Any) -> tuple[Records, Any]:
    """The records of a NetworkX graph without weights, and an iterator over their attribute dicts."""
    names = list(graph)
    index = dict(zip(names, range(len(names)), strict=True))
    adjacency = dict(graph.adjacency())
    neighbours = list(map(adjacency.__getitem__, names))
    rows = np.repeat(
        np.arange(len(names), dtype=np.int32), np.fromiter(map(len, neighbours), np.intp, len(names))
    )
    columns = np.fromiter(map(index.__getitem__, chain.from_iterable(neighbours)), np.int32, len(rows))
    edges: Any = chain.from_iterable(around.values() for around in neighbours)
    if not graph.is_directed():
        once = rows <= columns
        rows, columns, edges = rows[once], columns[once], compress(edges, once.tolist())
    if graph.is_multigraph():
        bundles = list(edges)
        sizes = np.fromiter(map(len, bundles), np.intp, len(bundles))
        rows, columns = np.repeat(rows, sizes), np.repeat(columns, sizes)
        edges = chain.from_iterable(bundle.values() for bundle in bundles)
    return Records(rows, columns, None, names), edges


def _with_any_weights(records: Records, weights: list[Any]) -> Records:
    return records if all(map(is_, weights, repeat(None))) else with_weights(records, weights)


def _igraph_records(graph: Any) -> Records:
    names = graph.vs["name"] if "name" in graph.vs.attributes() else range(graph.vcount())
    _check_igraph_names(names)
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int32, 2 * graph.ecount())
    records = Records(ends[0::2], ends[1::2], None, names, "edge {}".format)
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
