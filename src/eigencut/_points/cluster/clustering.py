"""Clustering points."""

from __future__ import annotations

import os
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from eigencut._cluster.cluster import Options, checked_options, cluster_graph
from eigencut._cluster.evidence import confidence
from eigencut._cluster.result import Clustering, Method
from eigencut._cuts.scores import objective_value
from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._points.build.distances import as_measured
from eigencut._points.build.geometry import in_metric
from eigencut._points.build.knn import NeighborGraph, knn_graph
from eigencut._points.build.point_set import PointSet, PointsLike
from eigencut._points.build.scaling import Scaling, swamping_note
from eigencut._points.cluster.bridges import bridges, lowest_members
from eigencut._points.cluster.outliers import Outliers, find_outliers
from eigencut._points.extension import Extension
from eigencut._points.saving.state import restore, result_state
from eigencut._runtime.context import Device, Progress, session
from eigencut._runtime.lazy import cached_property
from eigencut._typing import Bools, Floats, Ints
from eigencut._validation import Mode, check_count, check_flag
from eigencut.errors import InputError, Option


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

    def predict_proba(
        self, X_new: PointsLike, *, threads: int | None = None, progress: Progress = None
    ) -> Floats:
        """The share of `predict`'s vote that each of the k clusters gets, with a row for each new point."""
        with session(threads, progress):
            clustered = np.flatnonzero(self.labels < self.k)
            members = np.ones(len(clustered)), (clustered, self.labels[clustered])
            return (
                self.extension.weights(X_new) @ sparse.csr_array(members, (len(self.labels), self.k))
            ).toarray()

    @property
    def outliers(self) -> Bools:
        """Which fitted points lie far from the rest of their cluster; found when this is first read."""
        return self._outliers.flags

    def is_outlier(
        self, X_new: PointsLike, *, threads: int | None = None, progress: Progress = None
    ) -> Bools:
        """Which new points lie far from the cluster that they would join, or nearest to an outlier."""
        with session(threads, progress):
            (flags, fences), nearest = self._outliers, self.extension.nearest(X_new)
            far = nearest.distances[:, -1] > fences[self.extension.vote(nearest, self.labels)]
            return far | flags[nearest.indices[:, 0]]

    @cached_property
    def _outliers(self) -> Outliers:
        with session():
            return find_outliers(self.extension.reaches(), self.labels, self.k, self.graph.components)

    def transform(
        self, X_new: PointsLike, *, threads: int | None = None, progress: Progress = None
    ) -> Floats:
        """The `coordinates` of new points, as a weighted mean over the nearest fitted points."""
        with session(threads, progress):
            return self.extension.interpolate(X_new, self.coordinates)

    def plot(self, *, points: Any = None, image: Any = None) -> Any:
        """As `Clustering.plot`, with the fitted points as the default `points`."""
        fitted = None if self.extension.metric == "precomputed" else self.extension.points
        return super().plot(points=fitted if points is None else points, image=image)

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
    standardize: bool = False,
    resolution: float = 1,
    min_k: int = 1,
    max_k: int | None = None,
    device: Device | None = None,
    threads: int | None = None,
    progress: Progress = None,
    **graph_options: Any,
) -> PointClustering:
    """Divide points into k clusters, with nothing to tune.

    With the default graph, mode and method, every point gets a label from 0 to k - 1, equal rows
    stay together, and small outlying groups join the nearest cluster if sizeable groups need all k.

    Parameters
    ----------
    X
        One row a point: an array, a SciPy sparse matrix, a data frame or the result of `read_points`.
    k
        The number of clusters, or None to choose it.
    graph
        Any deterministic function from the points to a graph with one vertex a point.
    standardize
        Give each column mean 0 and standard deviation 1 first, in new points too. Columns count by their
        size, so use this if their units differ. Sparse points are scaled, but not centred.
    mode, method, normalize_rows, resolution, min_k, max_k, device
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
    options = checked_options(Options(k, mode, method, normalize_rows, resolution, min_k, max_k))
    check_flag("standardize", standardize)
    if not callable(graph):
        raise InputError("graph must be a function such as knn_graph; for a finished graph use cluster")
    metric = (getattr(graph, "keywords", {}) | graph_options).get("metric", "euclidean")
    if standardize and metric == "precomputed":
        raise InputError("distances have no columns to scale; leave out ", Option("standardize", True))
    with session(threads, progress, device):
        given = as_measured(X, metric)
        if k is not None:
            check_count("k", k, 1, given.rows.shape[0], f"the points number {given.rows.shape[0]:,}")
        scaling = Scaling.of(given.rows) if standardize else None
        points = given if scaling is None else given._replace(rows=scaling.applied(given.rows))
        default_rule = getattr(graph, "func", graph) is knn_graph  # perhaps under functools.partial
        built = _graph_of(
            points, graph(points if default_rule else points.rows if standardize else X, **graph_options)
        )
        if default_rule and isinstance(built, NeighborGraph):
            result = _cluster_neighbors(built, points, options)
        else:
            result = cluster_graph(built, options)
        if metric != "precomputed" and (note := swamping_note(points, built.weights)):
            result = replace(result, notes=(*result.notes, note))
        clustered = np.flatnonzero(result.labels < result.k) if result.k else None
        extension = Extension.of(given, getattr(built, "metric", "euclidean"), clustered, scaling)
        return PointClustering(**vars(result), extension=extension)


def _graph_of(points: PointSet, made: GraphLike) -> Graph:
    graph, n = as_graph(made), points.rows.shape[0]
    if graph.n_vertices != n:
        raise InputError(f"the graph rule must make one vertex a point, but made {graph.n_vertices} for {n}")
    if points.names is not None and graph.names == range(n):
        graph = copy(graph)
        graph.names = points.names
    return graph


def _cluster_neighbors(graph: NeighborGraph, points: PointSet, options: Options) -> Clustering:
    """Cluster so that equal rows stay together, and near components too."""
    distinct = np.flatnonzero(graph.first_copy == np.arange(graph.n_vertices))
    name, least = ("min_k", options.min_k) if options.k is None else ("k", options.k)
    check_count(name, least, 1, len(distinct), f"the distinct points number {len(distinct):,}")
    options = options._replace(max_k=min(options.max_k or len(distinct), len(distinct)))
    if graph.n_vertices == 1:  # a lone point is a cluster, though it has no edge to give it volume
        alone = cluster_graph(graph, options)
        return replace(alone, k=1, status="ok", isolates=distinct[:0], confidence=np.ones(1))
    gaps = None
    has_gaps = graph.metric != "precomputed" or (
        not sparse.issparse(points.rows) and points.rows.max() < np.inf
    )
    if options.method == "auto" and has_gaps and not len(graph.isolates):
        gaps = cache(lambda: bridges(in_metric(points.rows, graph.metric), graph.components, graph.metric))
    return _with_copies_together(cluster_graph(graph, options, bridges=gaps), graph, distinct)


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
    objective = objective_value(graph, labels, result.mode)
    return replace(result, labels=labels, objective=objective, confidence=confidence(graph, labels))
