"""NetworkX's Laplacian matrices, which unlike ours admit directed edges, loops and negative weights."""

from collections.abc import Hashable, Iterable
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse

from eigencut._graph.foreign import networkx_edges
from eigencut._typing import Array, Ints


def _entries(
    graph: Any, nodelist: Iterable[Hashable] | None, weight: Hashable
) -> tuple[Ints, Ints, Array, int]:
    """The rows, columns and values of the adjacency matrix, with parallel edges apart, and its order."""
    if len(graph) == 0:
        raise nx.NetworkXError("Graph has no nodes or edges")
    places = None if nodelist is None else _places(graph, list(nodelist))
    records, edges = networkx_edges(
        graph if places is None or len(places) == len(graph) else graph.subgraph(places)
    )
    rows, columns = records.rows, records.columns
    values = np.array([attributes.get(weight, 1) for attributes in edges])
    if values.dtype == object and None in values:
        raise ValueError(f"an edge's {weight!r} is None; give it a number")
    if values.dtype.kind not in "fc":
        values = values.astype(np.int64 if values.dtype.kind in "biu" else np.float64)
    if places is not None:
        place = np.fromiter(map(places.__getitem__, records.names), np.int32, len(places))
        rows, columns = place[rows], place[columns]
    if not graph.is_directed():
        proper = rows != columns
        rows, columns = np.append(rows, columns[proper]), np.append(columns, rows[proper])
        values = np.append(values, values[proper])
    return rows, columns, values, len(records.names)


def _places(graph: Any, nodes: list[Hashable]) -> dict[Hashable, int]:
    places = dict(zip(nodes, range(len(nodes)), strict=True))
    if not nodes:
        raise nx.NetworkXError("nodelist has no nodes")
    if len(places) < len(nodes):
        raise nx.NetworkXError("nodelist contains duplicates.")
    for node in nodes:
        if node not in graph:
            raise nx.NetworkXError(f"Node {node} in nodelist is not in G")
    return places


def _laplacian(graph: Any, nodelist: Iterable[Hashable] | None, weight: Hashable) -> tuple[Any, Array]:
    """D - A, and the diagonal of D."""
    rows, columns, values, n = _entries(graph, nodelist, weight)
    degrees, diagonal = np.zeros(n, values.dtype), np.arange(n)
    np.add.at(degrees, rows, values)
    places = np.append(rows, diagonal), np.append(columns, diagonal)
    matrix = sparse.csr_array((np.append(-values, degrees), places), (n, n))
    matrix.eliminate_zeros()
    return matrix, degrees


def laplacian_matrix(G: Any, nodelist: Iterable[Hashable] | None = None, weight: Hashable = "weight") -> Any:
    """D - A, with out-degrees, for the subgraph on `nodelist`. Integer weights give an integer matrix."""
    return _laplacian(G, nodelist, weight)[0]


def normalized_laplacian_matrix(
    G: Any, nodelist: Iterable[Hashable] | None = None, weight: Hashable = "weight"
) -> Any:
    """D^(-1/2) (D - A) D^(-1/2), with zero rows and columns where the degree is 0."""
    matrix, degrees = _laplacian(G, nodelist, weight)
    roots = np.sqrt(degrees)
    scales = np.divide(1, roots, out=np.zeros_like(roots), where=roots != 0)
    matrix.data = np.repeat(scales, np.diff(matrix.indptr)) * (matrix.data * scales[matrix.indices])
    matrix.eliminate_zeros()
    return matrix
