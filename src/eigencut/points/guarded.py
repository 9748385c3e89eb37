"""Clustering a neighbour graph with the help of what only the points can tell."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from eigencut.arrays import Floats, Ints
from eigencut.cuts.cluster import Clustering, cluster
from eigencut.cuts.rounding import by_lowest_vertex
from eigencut.graph.core import Graph
from eigencut.points.geometry import in_metric
from eigencut.points.knn import NeighborGraph, knn_graph
from eigencut.points.neighbors import NeighborSearch
from eigencut.points.strays import MOST_STRAYS, collapsed, lowest_members, stray_heads
from eigencut.points.table import Rows
from eigencut.spectral.spectrum import spectrum

# A cluster is suspect if it has less than this share of the mean cluster's points.
_SMALL_SHARE = 0.1
# While k is being chosen, a group is suspect below both this share of all points and this size.
_UNCOUNTED_SHARE, _UNCOUNTED_SIZE = 0.02, 16
# Eigenvalue m + 1 at this multiple of eigenvalue m is evidence of m clusters.
_GAP = 2.0
_MOST_ROUNDS = 3
# Sampling moves a neighbour graph's eigenvalues by more than this, so more accuracy buys nothing.
_TOLERANCE = 1e-2


class GuardedClustering:
    """Refined Ncut clustering, in which strays use up no cluster and distance groups the components."""

    def __init__(self, graph: NeighborGraph, rows: Rows) -> None:
        self.graph, self._rows = graph, rows

    def run(self, k: int | None) -> Clustering:
        """Cluster, and again without the strays for as long as they take clusters that others need."""
        n = self.graph.n_vertices
        if k is None:
            tamed = self._tamed(self.graph, min(_UNCOUNTED_SHARE * n, _UNCOUNTED_SIZE), self.graph.firsts)
            return self._noted(self._cluster(tamed, None))
        result, limit = self._cluster(self.graph, k), _SMALL_SHARE * n / k
        for _ in range(_MOST_ROUNDS):
            small = np.bincount(result.labels) < limit
            if not small.any():
                break
            suspects = np.where(
                small[result.labels], lowest_members(result.labels)[result.labels], np.arange(n)
            )
            tamed = self._tamed(result.graph, limit, suspects[self.graph.firsts])
            if tamed is result.graph or _leaves_room(tamed, k, k - int(small.sum())):
                break
            result = self._cluster(tamed, k)
        return self._noted(result)

    def _cluster(self, graph: Graph, k: int | None) -> Clustering:
        result = cluster(graph if k is None else spectrum(graph, k, tol=_TOLERANCE), k, method="refined")
        if graph.n_components > result.k > 1:
            labels = by_lowest_vertex(self._group_components(graph, result), result.k)
            note = f"grouped {graph.n_components:,} whole components by the distances between them"
            return replace(result, labels=labels.astype(np.intp), notes=(note,))
        return result

    def _noted(self, result: Clustering) -> Clustering:
        note = "small outlying groups were joined to the nearest cluster, and the graph changed to match"
        notes = result.notes + (note,) * (result.graph is not self.graph)
        return replace(result, notes=notes, method="auto")

    def _tamed(self, graph: Graph, limit: float, known: Ints) -> Graph:
        heads = stray_heads(graph, limit, known)
        return (
            graph if np.array_equal(heads, np.arange(len(heads))) else collapsed(graph, heads, self._nearest)
        )

    def _points(self, vertices: Ints | slice) -> Rows:
        return in_metric(self._rows[vertices], self.graph.metric)

    def _nearest(self, vertices: Ints, among: Ints) -> Ints:
        return among[NeighborSearch(self._points(among)).query(self._points(vertices), 1).indices[:, 0]]

    def _group_components(self, graph: Graph, result: Clustering) -> Ints:
        """Every grouping of whole components cuts nothing, so let near ones go together.

        The large components are clustered by their centres, and each small one joins the nearest.
        """
        k, components = result.k, graph.components
        sizes = np.bincount(components)
        large = sizes >= _SMALL_SHARE * len(components) / k
        large[np.argsort(-sizes, kind="stable")[:k]] = True
        if sizes[~large].sum() > MOST_STRAYS * len(components):
            large[:] = True
        groups = np.cumsum(large) - 1
        if large.sum() > k:
            means = sparse.csr_array((1 / sizes[components], (components, np.arange(len(components)))))
            centres = means[large] @ self._points(slice(None))
            coarse = knn_graph(centres)
            if len(np.unique(coarse.firsts)) < coarse.n_vertices:
                return result.labels
            groups[large] = GuardedClustering(coarse, centres).run(k).labels
        if not large.all():
            anchors = self._nearest(lowest_members(components)[~large], np.flatnonzero(large[components]))
            groups[~large] = groups[components[anchors]]
        return groups[components]


def _leaves_room(graph: Graph, k: int, fewer: int) -> bool:
    """Whether a graph clearly holds `fewer` clusters and not k, so that the small ones are wanted."""
    values = spectrum(graph, min(k + 1, graph.n_vertices), tol=_TOLERANCE).values
    return _has_gap(values, fewer) and not _has_gap(values, k)


def _has_gap(values: Floats, count: int) -> bool:
    return count < len(values) and bool(values[count] > _GAP * values[count - 1])
