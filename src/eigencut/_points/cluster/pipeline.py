"""Clustering a neighbour graph with the help of what only the points can tell."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from eigencut._cluster.cluster import Clustering, cluster
from eigencut._cluster.rounding import by_lowest_vertex
from eigencut._graph.graph import Graph
from eigencut._points.build.geometry import in_metric
from eigencut._points.build.knn import NeighborGraph, knn_graph
from eigencut._points.build.point_set import PointRows
from eigencut._points.cluster.grouping import grouped_components
from eigencut._points.cluster.outliers import (
    collapsed,
    lowest_members,
    outlier_limit,
    outlier_representatives,
)
from eigencut._spectral.spectrum import spectrum
from eigencut._typing import Floats, Ints

# Fitted: eigenvalue m + 1 at this multiple of eigenvalue m is evidence of m clusters.
_GAP = 2.0
_MOST_ROUNDS = 3
# Sampling moves a neighbour graph's eigenvalues by more than this, so more accuracy buys nothing.
_TOLERANCE = 1e-2


class OutlierAwareClustering:
    """Refined Ncut clustering, in which outliers use up no cluster and distance groups the components."""

    def __init__(self, graph: NeighborGraph, rows: PointRows) -> None:
        self.graph, self._given_rows = graph, rows

    @cached_property
    def _rows(self) -> PointRows:
        return in_metric(self._given_rows, self.graph.metric)

    def run(self, k: int | None) -> Clustering:
        """Cluster into k clusters, or as many as there are apart from outliers."""
        if k is None:
            limit = outlier_limit(self.graph.n_vertices, None)
            result = self._cluster(self._collapse_outliers(self.graph, limit, self.graph.first_copy), None)
        else:
            result = self._cluster_until_settled(k)
        note = "small outlying groups were joined to the nearest cluster, and the graph changed to match"
        notes = result.notes if result.graph is self.graph else (*result.notes, note)
        return replace(result, notes=notes, method="auto")

    def _cluster_until_settled(self, k: int) -> Clustering:
        """Cluster, and again without the outliers for as long as they take clusters that others need."""
        n = self.graph.n_vertices
        result, limit = self._cluster(self.graph, k), outlier_limit(n, k)
        for _ in range(_MOST_ROUNDS):
            labels, small = result.labels, np.bincount(result.labels) < limit
            if not small.any():
                break
            suspects = np.where(small[labels], lowest_members(labels)[labels], np.arange(n))
            graph = self._collapse_outliers(result.graph, limit, suspects[self.graph.first_copy])
            if graph is result.graph or _leaves_room(graph, k, k - int(small.sum())):
                break
            result = self._cluster(graph, k)
        return result

    def _cluster(self, graph: Graph, k: int | None) -> Clustering:
        result = cluster(graph if k is None else spectrum(graph, k, tol=_TOLERANCE), k, method="refined")
        if not graph.n_components > result.k > 1:
            return result
        labels = grouped_components(self._rows, graph.components, result.k, _labels_of)
        note = f"grouped {graph.n_components:,} whole components by the distances between them"
        return replace(result, labels=by_lowest_vertex(labels, result.k).astype(np.intp), notes=(note,))

    def _collapse_outliers(self, graph: Graph, limit: float, known: Ints) -> Graph:
        representatives = outlier_representatives(graph, limit, known)
        unchanged = np.array_equal(representatives, np.arange(graph.n_vertices))
        return graph if unchanged else collapsed(graph, representatives, self._rows)


def _labels_of(rows: PointRows, k: int) -> Ints:
    return OutlierAwareClustering(knn_graph(rows), rows).run(k).labels


def _leaves_room(graph: Graph, k: int, fewer: int) -> bool:
    """Whether a graph clearly holds `fewer` clusters and not k, so that the small ones are wanted."""
    values = spectrum(graph, min(k + 1, graph.n_vertices), tol=_TOLERANCE).values
    return _has_gap(values, fewer) and not _has_gap(values, k)


def _has_gap(values: Floats, count: int) -> bool:
    return count < len(values) and bool(values[count] > _GAP * values[count - 1])
