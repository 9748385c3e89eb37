"""NetworkX's cut measures.

They are computed with set operations on the dicts of `G.adjacency()`. That touches only the edges of
the sets, which is quicker than any conversion, and keeps integer and fractional weights exact.
"""

from collections.abc import Collection, Hashable, Iterable
from itertools import chain
from typing import Any

import networkx as nx

Nodes = Iterable[Hashable]

# Reading one node through NetworkX's views costs about as much as listing this many nodes' dicts.
_VIEW_COST = 50


def _weight_of(graph: Any, entries: Iterable[Any], weight: Hashable) -> Any:
    """The total of adjacency entries, each the attributes of an edge or a bundle of parallel ones."""
    if graph.is_multigraph():
        entries = chain.from_iterable(bundle.values() for bundle in entries)
    return sum([attributes.get(weight, 1) for attributes in entries])


def _neighbourhoods(graph: Any, nodes: Collection[Hashable]) -> dict[Hashable, Any]:
    """A mapping from each of the nodes that are in the graph, and perhaps others, to its successors."""
    if len(nodes) * _VIEW_COST > len(graph):
        return dict(graph.adjacency())
    return {node: graph[node] for node in nodes if node in graph}


def _crossing(graph: Any, inside: set[Any], others: set[Any] | None, weight: Hashable) -> Any:
    """The weight from `inside` to `others`, or to the rest if that is None."""
    neighbourhoods = filter(None, map(_neighbourhoods(graph, inside).get, inside))
    if others is None:
        entries = [around[v] for around in neighbourhoods for v in around if v not in inside]
    else:
        entries = [around[v] for around in neighbourhoods for v in others.intersection(around)]
    return _weight_of(graph, entries, weight)


def _sides(graph: Any, first: Nodes, second: Nodes | None) -> tuple[Collection[Any], Collection[Any]]:
    first = list(first)
    return first, set(graph).difference(first) if second is None else list(second)


def cut_size(G: Any, S: Nodes, T: Nodes | None = None, weight: Hashable = None) -> Any:
    """The weight of the edges between S and T, which is by default the rest."""
    inside, others = set(S), None if T is None else set(T)
    if others is not None and not inside.isdisjoint(others):
        return nx.cut_size(G, inside, others, weight, backend="networkx")
    back = (
        _crossing(G, set(G) - inside if others is None else others, inside, weight) if G.is_directed() else 0
    )
    return _crossing(G, inside, others, weight) + back


def volume(G: Any, S: Nodes | None, weight: Hashable = None) -> Any:
    """The sum of the degrees in S: out-degrees if G is directed, and otherwise with loops counted twice."""
    nodes = list(G.nbunch_iter(S))
    adjacency = _neighbourhoods(G, nodes)
    neighbourhoods = list(map(adjacency.__getitem__, nodes))
    loops = [] if G.is_directed() else [adjacency[u][u] for u in nodes if u in adjacency[u]]
    if weight is None and not G.is_multigraph():
        return sum(map(len, neighbourhoods)) + len(loops)
    return _weight_of(G, chain(*[around.values() for around in neighbourhoods], loops), weight)


def normalized_cut_size(G: Any, S: Nodes, T: Nodes | None = None, weight: Hashable = None) -> Any:
    """The cut over the volume of S, plus the cut over the volume of T."""
    S, T = _sides(G, S, T)
    return cut_size(G, S, T, weight) * (1 / volume(G, S, weight) + 1 / volume(G, T, weight))


def conductance(G: Any, S: Nodes, T: Nodes | None = None, weight: Hashable = None) -> Any:
    """The cut over the lesser volume."""
    S, T = _sides(G, S, T)
    return cut_size(G, S, T, weight) / min(volume(G, S, weight), volume(G, T, weight))


def edge_expansion(G: Any, S: Nodes, T: Nodes | None = None, weight: Hashable = None) -> Any:
    """The cut over the lesser number of nodes."""
    S, T = _sides(G, S, T)
    return cut_size(G, S, T, weight) / min(len(S), len(T))


def mixing_expansion(G: Any, S: Nodes, T: Nodes | None = None, weight: Hashable = None) -> Any:
    """The cut over twice the graph's number of edges."""
    return cut_size(G, S, T, weight) / (volume(G, G) * (2 if G.is_directed() else 1))


def node_expansion(G: Any, S: Collection[Hashable]) -> float:
    """The number of nodes that S points to, over the size of S."""
    try:
        return len(set().union(*map(_neighbourhoods(G, S).__getitem__, S))) / len(S)
    except KeyError as error:
        raise nx.NetworkXError(f"The node {error.args[0]} is not in the graph.") from None


def boundary_expansion(G: Any, S: Collection[Hashable]) -> float:
    """The number of nodes outside S that it points to, over the size of S."""
    inside = set(G.nbunch_iter(S))
    return len(set().union(*map(_neighbourhoods(G, inside).__getitem__, inside)) - inside) / len(S)
