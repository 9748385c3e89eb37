"""From checked loads to labels: the multilevel search, on the whole graph or component by component."""

from __future__ import annotations

import heapq
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csgraph

from eigencut._graph.graph import Graph
from eigencut._multilevel.balance import Partitioner
from eigencut._multilevel.graph import WeightedGraph, weighted_graph
from eigencut._partition.loads import LOOSEN, Loads
from eigencut._runtime.pool import parallel_map
from eigencut._typing import Floats, Ints
from eigencut.errors import InputError, Message, Option, advice

_ALLOW_PIECES = advice("allow several pieces with {}", Option("connected", False))


def balanced_labels(graph: Graph, loads: Loads, shares: Floats, connected: bool | None, effort: int) -> Ints:
    """Labels within the limits, or an error that says what stands in the way."""
    labels, weighted = np.empty(graph.n_vertices, np.int32), weighted_graph(graph.weights, np.ones(1))
    all_caps = loads.caps()

    def divide(job: tuple[Ints | slice, Ints]) -> None:
        vertices, parts = job
        found: Ints | None = np.zeros(1, np.int32)
        if len(parts) > 1:
            region = weighted if isinstance(vertices, slice) else weighted.induced(vertices)
            region, caps = _loaded(region, loads.weights[vertices], [caps[parts] for caps in all_caps])
            search = Partitioner(
                region, shares[parts] / shares[parts].sum(), caps[0], effort, connected=connected
            )
            found = search.labels(*caps[1:])
        if found is None:
            raise InputError(_failure(graph, loads, vertices, len(parts), connected))
        labels[vertices] = parts.take(found)

    if connected and graph.n_components > 1:
        parallel_map(divide, _allotted(graph, loads, shares))
    else:
        divide((slice(None), np.arange(len(shares))))
    return labels


def _loaded(
    graph: WeightedGraph, weights: Floats, all_caps: list[Floats]
) -> tuple[WeightedGraph, list[Floats]]:
    """The graph with these loads, and their caps, in units near 1. Kinds that are all zero are left out."""
    if not (used := weights.any(axis=0)).any():
        graph.masses[:] = 1
        return graph, [np.full((len(caps), 1), float(graph.n)) for caps in all_caps]
    units = 2.0 ** (np.frexp(weights.max(axis=0))[1][used] - 1)  # powers of two, so that dividing is exact
    scaled = weights[:, used] / units
    if len(units) == 1:
        graph.masses[:] = scaled[:, 0]
    else:
        graph.masses[:] = (scaled / scaled.mean(axis=0)).sum(axis=1)
        graph = graph._replace(vertex_weights=np.column_stack([graph.vertex_weights, scaled]))
    return graph, [caps[:, used] / units for caps in all_caps]


def _allotted(graph: Graph, loads: Loads, shares: Floats) -> Iterator[tuple[Ints, Ints]]:
    """The vertices of each component, and the parts that it gets.

    Parts go, largest first, to the component with the most weight still uncovered, and then to the fullest.
    """
    components, sizes, limits = graph.components, graph.component_sizes, loads.caps()[-1]
    k, count, lowest = len(limits), graph.n_components, graph.traversal.order[graph.traversal.starts[:-1]]
    if count > k:
        name = graph.names[int(lowest[sizes.argmin()])]
        raise InputError(
            f"the graph has {count:,} components (the smallest holds vertex {name!r}), which cannot make "
            f"{k:,} connected parts; raise ",
            Option("k"),
            ", or ",
            _ALLOW_PIECES,
        )
    totals = np.column_stack([np.bincount(components, weights) for weights in loads.weights.T])
    room, scale = np.zeros_like(totals), np.maximum(totals.sum(axis=0), np.finfo(float).tiny)
    allotted: list[list[int]] = [[] for _ in range(count)]

    def need(component: int) -> tuple[float, float, int]:
        uncovered = float(((totals[component] - room[component]) / scale).max())
        if uncovered > 0 or not allotted[component]:
            return 0, -uncovered, component
        return 1, -float((totals[component] / scale).sum() / shares[allotted[component]].sum()), component

    heapq.heapify(heap := [need(component) for component in range(count)])
    for part in np.argsort(-shares, kind="stable").tolist():
        allotted[component := heapq.heappop(heap)[2]].append(part)
        room[component] += limits[part]
        if len(allotted[component]) < sizes[component]:
            heapq.heappush(heap, need(component))
    for component, parts in enumerate(allotted):
        if not parts or (totals[component] > room[component]).any():
            kind = int((totals[component] - room[component]).argmax())
            raise InputError(
                f"the component of vertex {graph.names[int(lowest[component])]!r} weighs "
                f"{totals[component, kind]:g}{loads.name(kind)}, and the other components leave it "
                f"{len(parts):,} of the {k:,} parts, which hold {room[component, kind]:g}; raise ",
                Option("imbalance"),
                ", or ",
                _ALLOW_PIECES,
            )
    members = np.split(np.argsort(components, kind="stable"), graph.traversal.starts[1:-1])
    return zip(members, map(np.sort, allotted), strict=True)


def _failure(graph: Graph, loads: Loads, vertices: Ints | slice, k: int, connected: bool | None) -> Message:
    """Why no labels were found for some vertices."""
    weights, limits = loads.weights[vertices], loads.limits.max(axis=0)
    kind = int((weights.max(axis=0) / np.maximum(limits, np.finfo(float).tiny)).argmax())
    among = f"{k:,} {'connected ' * bool(connected)}parts of at most {limits[kind]:g}{loads.name(kind)}"
    indices = np.arange(graph.n_vertices)[vertices]
    if not connected:
        name, heaviest = graph.names[int(indices[weights[:, kind].argmax()])], weights[:, kind].max()
        share = f"share the vertex weights, up to {heaviest:g} at vertex {name!r}"
        return Message(f"found no way to {share}, among {among}; ", LOOSEN)
    hub = indices[np.diff(graph.weights.indptr)[indices].argmax()]
    others = indices[indices != hub]
    branches = csgraph.connected_components(graph.weights[others][:, others], directed=False)[0]
    cause = f", at which {branches:,} branches meet," if branches > 2 else ""
    return Message(
        f"found no way to divide the component of vertex {graph.names[int(hub)]!r}{cause} into {among}",
        "; raise ",
        Option("imbalance"),
        ", or ",
        _ALLOW_PIECES,
    )
