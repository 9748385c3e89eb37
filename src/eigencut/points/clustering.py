"""Clustering points."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eigencut.arguments import Mode, check_count
from eigencut.arrays import Floats, Ints
from eigencut.cuts.cluster import Clustering, Method, cluster
from eigencut.errors import InputError
from eigencut.graph.core import GraphLike, as_graph
from eigencut.points.extension import Extension
from eigencut.points.knn import knn_graph
from eigencut.points.table import PointsLike, as_table
from eigencut.runtime.session import Progress, session


@dataclass(frozen=True, eq=False, repr=False)
class PointClustering(Clustering):
    """A `Clustering` of points, which can also place new ones."""

    extension: Extension = field(kw_only=True)

    @property
    def coordinates(self) -> Floats:
        """The spectral coordinates of the fitted points: k columns, the first of them constant."""
        if self.spectrum is None:
            return np.zeros((len(self.labels), 0))
        return self.spectrum.coordinates[:, : self.k]

    def predict(self, X_new: PointsLike) -> Ints:
        """The cluster of each new point, by a weighted vote of the nearest fitted points."""
        return self.extension.vote(X_new, self.labels)

    def transform(self, X_new: PointsLike) -> Floats:
        """The `coordinates` of new points, as a weighted mean over the nearest fitted points."""
        return self.extension.interpolate(X_new, self.coordinates)

    def plot(self, *, points: Any = None, image: Any = None) -> Any:
        """As `Clustering.plot`, with the fitted points as the default `points`."""
        return super().plot(points=self.extension.points if points is None else points, image=image)


def cluster_points(
    X: PointsLike,
    k: int | None = None,
    *,
    graph: Callable[..., GraphLike] = knn_graph,
    mode: Mode = "normalized",
    method: Method = "auto",
    normalize_rows: bool = False,
    threads: int | None = None,
    progress: Progress = None,
    **graph_options: Any,
) -> PointClustering:
    """Divide points into k clusters."""
    with session(threads, progress):
        table = as_table(X)
        n = table.rows.shape[0]
        if k is not None:
            check_count("k", k, 1, n, f"there are only {n} points")
        built = as_graph(graph(table if graph is knn_graph else X, **graph_options))
        if built.n_vertices != n:
            raise InputError(
                f"the graph rule must make one vertex a point, but made {built.n_vertices} for {n}"
            )
        result = cluster(built, k, mode=mode, method=method, normalize_rows=normalize_rows)
        return PointClustering(
            **vars(result), extension=Extension(table, getattr(built, "metric", "euclidean"))
        )
