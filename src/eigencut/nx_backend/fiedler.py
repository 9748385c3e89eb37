"""NetworkX's Fiedler family. `method` is checked and `seed` accepted, but neither affects the answer."""

from collections.abc import Hashable
from itertools import compress, pairwise
from typing import Any, NamedTuple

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


class _Call(NamedTuple):
    """The arguments, which all four functions share."""

    G: Any
    weight: Hashable = "weight"
    normalized: bool = False
    tol: float = 1e-8
    method: str = "tracemin_pcg"
    seed: Any = None

    def graph(self, least: int) -> Graph:
        """Absolute weights, summed over parallel and opposite edges, without loops."""
        if len(self.G) < least:
            raise nx.NetworkXError("graph has less than two nodes." if least == 2 else "graph is empty.")
        if self.method not in _METHODS:
            raise nx.NetworkXError(f"unknown method {self.method!r}.")
        records = networkx_records(self.G, self.weight)
        if records.weights is not None:
            records = records._replace(weights=np.abs(records.weights))
        return Graph.unchecked(*assemble(records, "sum"))

    def pairs(self, graph: Graph, tol: float) -> Spectrum:
        return spectrum(graph, 2, mode="normalized" if self.normalized else "ratio", tol=min(tol, 1.0))

    def vector(self, graph: Graph) -> Floats:
        """The canonical vector negated, so that the first node comes first in bisections and orderings."""
        pairs = self.pairs(graph, self.tol**2)  # a vector has half the digits of its eigenvalue
        sizes = np.abs(pairs.coordinates[:, 1])
        return np.where(sizes > _NOISE * sizes.max(), -pairs.vectors[:, 1], 0.0)


def algebraic_connectivity(*args: Any, **kwargs: Any) -> float:
    """The second eigenvalue of the Laplacian; 0 if G is not connected."""
    call = _Call(*args, **kwargs)
    graph = call.graph(2)
    return 0.0 if graph.n_components > 1 else float(call.pairs(graph, call.tol).values[1])


def fiedler_vector(*args: Any, **kwargs: Any) -> Floats:
    """The second unit eigenvector of the symmetric Laplacian of a connected graph; (1, -1) for two nodes."""
    call = _Call(*args, **kwargs)
    graph = call.graph(2)
    if graph.n_components > 1:
        raise nx.NetworkXError("graph is not connected.")
    return np.array([1.0, -1.0]) if graph.n_vertices == 2 else call.vector(graph)


def spectral_bisection(*args: Any, **kwargs: Any) -> tuple[set[Any], set[Any]]:
    """The nodes at which `fiedler_vector` is negative, and the rest."""
    call = _Call(*args, **kwargs)
    if call.G.is_directed():
        raise nx.NetworkXNotImplemented("not implemented for directed type")
    negative = set(compress(call.G, (fiedler_vector(*call) < 0).tolist()))
    return negative, set(call.G) - negative


def spectral_ordering(*args: Any, **kwargs: Any) -> list[Any]:
    """The nodes component by component, each sorted by its Fiedler vector."""
    call = _Call(*args, **kwargs)
    graph = call.graph(1)
    order = np.argsort(graph.components, kind="stable")
    grouped = graph.weights if graph.n_components == 1 else graph.weights[order][:, order]
    for start, stop in pairwise(graph.traversal.starts):
        if stop - start > 2:
            vector = call.vector(Graph.unchecked(grouped[start:stop, start:stop]))
            order[start:stop] = order[start:stop][np.argsort(vector, kind="stable")]
    return [graph.names[i] for i in order.tolist()]
