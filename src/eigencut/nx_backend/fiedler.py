"""NetworkX's Fiedler family. `method` is checked and `seed` accepted, but neither affects the answer."""

from collections.abc import Hashable
from itertools import compress, pairwise
from typing import Any

import networkx as nx
import numpy as np

from eigencut._graph.edge_list import assemble
from eigencut._graph.foreign import networkx_records
from eigencut._graph.graph import Graph
from eigencut._spectral.spectrum import Spectrum, spectrum
from eigencut._typing import Floats

_METHODS = ("tracemin", "tracemin_pcg", "tracemin_lu", "lanczos", "lobpcg")
# Entries this small beside the largest are zeros, to which rounding has given a sign.
_NOISE = 1e-13


def _convert(graph: Any, weight: Hashable, method: str, least: int) -> Graph:
    """Absolute weights, summed over parallel and opposite edges, without loops."""
    if len(graph) < least:
        raise nx.NetworkXError("graph has less than two nodes." if least == 2 else "graph is empty.")
    if method not in _METHODS:
        raise nx.NetworkXError(f"unknown method {method!r}.")
    records = networkx_records(graph, weight)
    if records.weights is not None:
        records = records._replace(weights=np.abs(records.weights))
    return Graph.unchecked(*assemble(records, "sum"))


def _lowest_pairs(graph: Graph, normalized: bool, tol: float) -> Spectrum:
    return spectrum(graph, 2, mode="normalized" if normalized else "ratio", tol=min(tol, 1.0))


def _vector(graph: Graph, normalized: bool, tol: float) -> Floats:
    """The canonical vector negated, so that the first node comes first in bisections and orderings."""
    pairs = _lowest_pairs(graph, normalized, tol**2)  # a vector has half the digits of its eigenvalue
    sizes = np.abs(pairs.coordinates[:, 1])
    return np.where(sizes > _NOISE * sizes.max(), -pairs.vectors[:, 1], 0.0)


def algebraic_connectivity(
    G: Any,
    weight: Hashable = "weight",
    normalized: bool = False,
    tol: float = 1e-8,
    method: str = "tracemin_pcg",
    seed: Any = None,
) -> float:
    """The second eigenvalue of the Laplacian; 0 if G is not connected."""
    graph = _convert(G, weight, method, 2)
    return 0.0 if graph.n_components > 1 else float(_lowest_pairs(graph, normalized, tol).values[1])


def fiedler_vector(
    G: Any,
    weight: Hashable = "weight",
    normalized: bool = False,
    tol: float = 1e-8,
    method: str = "tracemin_pcg",
    seed: Any = None,
) -> Floats:
    """The second unit eigenvector of the symmetric Laplacian of a connected graph; (1, -1) for two nodes."""
    graph = _convert(G, weight, method, 2)
    if graph.n_components > 1:
        raise nx.NetworkXError("graph is not connected.")
    return np.array([1.0, -1.0]) if graph.n_vertices == 2 else _vector(graph, normalized, tol)


def spectral_bisection(
    G: Any,
    weight: Hashable = "weight",
    normalized: bool = False,
    tol: float = 1e-8,
    method: str = "tracemin_pcg",
    seed: Any = None,
) -> tuple[set[Any], set[Any]]:
    """The nodes at which `fiedler_vector` is negative, and the rest."""
    if G.is_directed():
        raise nx.NetworkXNotImplemented("not implemented for directed type")
    negative = set(compress(G, (fiedler_vector(G, weight, normalized, tol, method) < 0).tolist()))
    return negative, set(G) - negative


def spectral_ordering(
    G: Any,
    weight: Hashable = "weight",
    normalized: bool = False,
    tol: float = 1e-8,
    method: str = "tracemin_pcg",
    seed: Any = None,
) -> list[Any]:
    """The nodes component by component, each sorted by its Fiedler vector."""
    graph = _convert(G, weight, method, 1)
    order = np.argsort(graph.components, kind="stable")
    grouped = graph.weights if graph.n_components == 1 else graph.weights[order][:, order]
    for start, stop in pairwise(graph.traversal.starts):
        if stop - start > 2:
            vector = _vector(Graph.unchecked(grouped[start:stop, start:stop]), normalized, tol)
            order[start:stop] = order[start:stop][np.argsort(vector, kind="stable")]
    return [graph.names[i] for i in order.tolist()]
