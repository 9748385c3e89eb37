"""Clustering points."""

from __future__ import annotations

import os
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from eigencut._cluster.cluster import Clustering, Method, cluster
from eigencut._cuts.scores import objective_value
from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._points.build.knn import NeighborGraph, knn_graph
from eigencut._points.build.point_set import PointSet, PointsLike, as_point_set
from eigencut._points.cluster.outliers import lowest_members
from eigencut._points.cluster.pipeline import OutlierAwareClustering
from eigencut._points.extension import Extension
from eigencut._points.saving.state import restore, result_state
from eigencut._runtime.context import Device, Progress, session
from eigencut._typing import Floats, Ints
from eigencut._validation import Mode, check_count
from eigencut.errors import InputError

_DEFAULT_SETTINGS = {"mode": "normalized", "method": "auto", "normalize_rows": False}


@dataclass(frozen=True, eq=False, repr=False)
class PointClustering(Clustering):
    """A `Clustering` of points, which can also place new ones.

    It keeps a copy of the points, and can be saved or pickled.
    """

    extension: Extension = field(kw_only=True)

    @property
    def coordinates(self) -> Floats:
        """The spectral coordinates of the fitted points: k columns, the first of them constant."""
        if self.spectrum is None:
            return np.zeros((len(self.labels), 0))
        return self.spectrum.coordinates[:, : self.k]

    def predict(self, X_new: PointsLike, *, threads: int | None = None, progress: Progress = None) -> Ints:
        """The cluster of each new point, by a weighted vote of the nearest fitted points."""
        with session(threads, progress):
            return self.extension.vote(X_new, self.labels)

    def transform(
        self, X_new: PointsLike, *, threads: int | None = None, progress: Progress = None
    ) -> Floats:
        """The `coordinates` of new points, as a weighted mean over the nearest fitted points."""
        with session(threads, progress):
            return self.extension.interpolate(X_new, self.coordinates)

    def plot(self, *, points: Any = None, image: Any = None) -> Any:
        """As `Clustering.plot`, with the fitted points as the default `points`."""
        return super().plot(points=self.extension.points if points is None else points, image=image)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result, with its points, to exactly this path, as an .npz file that `load` reads."""
        from eigencut._points.saving.files import save_state  # spares other calls the file readers' import

        save_state(result_state(self), path)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (result_state(self),)


def cluster_points(
    X: PointsLike,
    k: int | None = None,
    *,
    graph: Callable[..., GraphLike] = knn_graph,
    mode: Mode = "normalized",
    method: Method = "auto",
    normalize_rows: bool = False,
    device: Device | None = None,
    threads: int | None = None,
    progress: Progress = None,
    **graph_options: Any,
) -> PointClustering:
    """Divide points into k clusters, with nothing to tune.

    With the default graph, mode and method, every point gets a label from 0 to k - 1, equal rows
    stay together, and small outlying groups join the nearest cluster instead of using one up.

    Parameters
    ----------
    X
        One row a point: an array, a SciPy sparse matrix, a data frame or the result of `read_points`.
        Columns count by their size, so standardise them first if their units differ.
    k
        The number of clusters, or None to choose it.
    graph
        Any deterministic function from the points to a graph with one vertex a point.
    mode, method, normalize_rows, device
        As for `cluster`.
    **graph_options
        Passed on to `graph`: for the default, `n_neighbors`, `metric` and the rest of `knn_graph`.

    Returns
    -------
    PointClustering

    Examples
    --------
    >>> angle = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    >>> ring = np.c_[np.cos(angle), np.sin(angle)]
    >>> result = cluster_points(np.vstack([ring, 3 * ring]), 2)
    >>> np.bincount(result.labels)
    array([100, 100])
    >>> result.predict([[0.0, 0.9], [-3.2, 0.0]]).tolist()
    [0, 1]
    """
    with session(threads, progress, device):
        points = as_point_set(X)
        n = points.rows.shape[0]
        if k is not None:
            k = check_count("k", k, 1, n, f"the points number {n:,}")
        if not callable(graph):
            raise InputError("graph must be a function such as knn_graph; for a finished graph use cluster")
        default_rule = getattr(graph, "func", graph) is knn_graph  # perhaps under functools.partial
        built = _graph_of(points, graph(points if default_rule else X, **graph_options))
        settings: dict[str, Any] = {"mode": mode, "method": method, "normalize_rows": normalize_rows}
        if default_rule and isinstance(built, NeighborGraph):
            result = _cluster_neighbors(built, points, k, settings)
        else:
            result = cluster(built, k, **settings)
        clustered = np.flatnonzero(result.labels < result.k) if result.k else None
        extension = Extension.of(points, getattr(built, "metric", "euclidean"), clustered)
        return PointClustering(**vars(result), extension=extension)


def _graph_of(points: PointSet, made: GraphLike) -> Graph:
    graph, n = as_graph(made), points.rows.shape[0]
    if graph.n_vertices != n:
        raise InputError(f"the graph rule must make one vertex a point, but made {graph.n_vertices} for {n}")
    if points.names is not None and graph.names == range(n):
        graph = copy(graph)
        graph.names = points.names
    return graph


def _cluster_neighbors(
    graph: NeighborGraph, points: PointSet, k: int | None, settings: dict[str, Any]
) -> Clustering:
    """Cluster so that equal rows stay together."""
    distinct = np.flatnonzero(graph.first_copy == np.arange(graph.n_vertices))
    if k is not None or len(distinct) == 1:
        k = check_count("k", k or 1, 1, len(distinct), f"the distinct points number {len(distinct):,}")
    if graph.n_vertices == 1:  # a lone point is a cluster, though it has no edge to give it volume
        return replace(cluster(graph, 1, **settings), k=1, status="ok", isolates=distinct[:0])
    if settings == _DEFAULT_SETTINGS and not len(graph.isolates):
        result = OutlierAwareClustering(graph, points.rows).run(k)
    else:
        result = cluster(graph, k, **settings)
    return _with_copies_together(result, graph, distinct)


def _with_copies_together(result: Clustering, graph: NeighborGraph, distinct: Ints) -> Clustering:
    """Give each copy its original's label.

    A cluster that held nothing but copies takes the most loosely held point that can be spared.
    """
    labels = result.labels[graph.first_copy]
    if np.array_equal(labels, result.labels):
        return result
    emptied = np.setdiff1d(np.arange(result.k), labels)
    spare = np.setdiff1d(distinct[labels[distinct] < result.k], lowest_members(labels))
    labels[spare[np.argsort(graph.degrees[spare], kind="stable")[: len(emptied)]]] = emptied
    labels = labels[graph.first_copy]
    return replace(result, labels=labels, objective=objective_value(result.graph, labels, result.mode))
