"""Carrying labels and coordinates from fitted points to new ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from eigencut._points.build.distances import as_measured, distance_rows
from eigencut._points.build.duplicates import first_copies, without_copies
from eigencut._points.build.geometry import ANGULAR, DISTANCE_TIE, Metric, in_metric
from eigencut._points.build.neighbors import Neighbors, NeighborSearch, known_only
from eigencut._points.build.point_set import PointRows, PointSet, PointsLike, as_point_set
from eigencut._points.build.scaling import Scaling
from eigencut._runtime.context import session
from eigencut._runtime.lazy import cached_property
from eigencut._typing import Floats, Ints
from eigencut.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Extension:
    """Gives a new point the weighted vote, or the weighted mean, of its nearest fitted points.

    A neighbour at distance d weighs ``1 / d**2 - 1 / r**2``, where r is the distance of the first
    point left out. Means therefore vary continuously, and a fitted point gets its own values back.
    This is Shepard's interpolation (1968).
    """

    points: PointSet  #: the fitted points that may be consulted
    vertices: Ints  #: their indices among all fitted points
    n_fitted: int
    metric: Metric
    n_neighbors: int = 10
    scaling: Scaling | None = None  #: applied to fitted and new points alike, before the metric

    @classmethod
    def of(
        cls,
        X: PointsLike,
        metric: Metric = "euclidean",
        among: Ints | None = None,
        scaling: Scaling | None = None,
    ) -> Extension:
        """Keep a copy of the fitted points, or of those with the indices `among`."""
        points = as_measured(X, metric)
        n = points.rows.shape[0]
        vertices = np.arange(n) if among is None else among
        if metric == "precomputed":
            reaches = _given_reaches(points.rows, cls.n_neighbors)[vertices, None]
            return DistanceExtension(PointSet(reaches, None, points.columns), vertices, n, metric)
        return cls(
            PointSet(points.rows[vertices], None, points.columns), vertices, n, metric, scaling=scaling
        )

    def nearest(self, X_new: PointsLike) -> Neighbors:
        """The fitted points that place each new one, and the first that is left out."""
        with session():
            search, vertices, _ = self._search
            queries = self._in_metric(self._matching_rows(X_new))
            indices, distances = search.query(queries, min(self.n_neighbors + 1, len(vertices)))
        return Neighbors(vertices[indices], distances)

    def reaches(self) -> Floats:
        """For each fitted point, the last distance that `nearest` gives; infinite if it is not consulted."""
        search, vertices, first_copy = self._search
        reaches = np.full(self.n_fitted, np.inf)
        count = min(self.n_neighbors, len(vertices) - 1)
        reaches[vertices] = search.self_query(count, exact=False).distances[:, -1] if count else 0.0
        reaches[self.vertices] = reaches[self.vertices[first_copy]]
        return reaches

    def weights(self, X_new: PointsLike | Neighbors) -> sparse.csr_array:
        """A matrix with a row for each new point and a column for each fitted one. Rows sum to 1."""
        indices, distances = X_new if isinstance(X_new, Neighbors) else self.nearest(X_new)
        starts = np.arange(0, indices.size + 1, indices.shape[1])
        entries = _shares(distances, self.n_neighbors, DISTANCE_TIE if self.metric in ANGULAR else 0.0)
        return sparse.csr_array((entries.ravel(), indices.ravel(), starts), (len(indices), self.n_fitted))

    def interpolate(self, X_new: PointsLike, values: Floats) -> Floats:
        """Extend an array with one row for each fitted point to the new points."""
        return self.weights(X_new) @ values

    def vote(self, X_new: PointsLike | Neighbors, labels: Ints) -> Ints:
        """Extend non-negative labels to the new points. A tied vote goes to the lower label."""
        weights = self.weights(X_new)
        if not weights.shape[0]:
            return labels[:0]
        shares = weights.data.reshape(weights.shape[0], -1)
        choices = labels[weights.indices].reshape(shares.shape)
        totals = sum(shares[:, [j]] * (choices == choices[:, [j]]) for j in range(shares.shape[1]))
        return np.where(totals == np.max(totals, axis=1, keepdims=True), choices, labels.max()).min(axis=1)

    @cached_property
    def _search(self) -> tuple[NeighborSearch, Ints, Ints]:
        """The search among the distinct fitted points, their indices, and the first copy of each row."""
        rows = self._in_metric(self.points.rows)
        first_copy = first_copies(rows, self.metric)
        distinct = first_copy == np.arange(rows.shape[0])
        search = NeighborSearch(without_copies(rows, first_copy, self.metric), self.metric)
        return search, self.vertices[distinct], first_copy

    def _in_metric(self, rows: PointRows) -> PointRows:
        return in_metric(rows if self.scaling is None else self.scaling.applied(rows), self.metric)

    def _matching_rows(self, X_new: PointsLike) -> PointRows:
        """New points, with named columns put in the fitted order. A flat list may be one point."""
        points = as_point_set(X_new, allow_empty=True)
        columns, dim = self.points.columns, self.points.rows.shape[1]
        if columns is not None and points.columns is not None and points.columns != columns:
            return points.rows[:, _positions(columns, points.columns)]
        rows = points.rows.T if points.rows.shape == (dim, 1) and np.ndim(X_new) == 1 else points.rows
        if rows.shape[1] != dim:
            raise InputError(f"the new points have {rows.shape[1]} columns, but the fitted ones had {dim}")
        return rows


class DistanceExtension(Extension):
    """An `Extension` to new points that come as their distances to the fitted ones.

    Of the fitted distances it keeps only each point's reach, as the one column of `points`.
    """

    def nearest(self, X_new: PointsLike) -> Neighbors:
        given, wanted = distance_rows(X_new), self.points.columns
        rows = given.rows.T if given.rows.shape[1] == 1 and np.ndim(X_new) == 1 else given.rows
        if wanted is not None and given.columns is not None and given.columns != wanted:
            rows = rows[:, _positions(list(map(str, wanted)), list(map(str, given.columns)))]
        if rows.shape[1] != self.n_fitted:
            raise InputError(
                f"each new point needs its distances to the {self.n_fitted:,} fitted ones, "
                f"and these have {rows.shape[1]:,} columns"
            )
        count = len(self.vertices)
        with session():
            consulted = rows if count == self.n_fitted else rows[:, self.vertices]
            found = NeighborSearch(consulted.T, "precomputed").query(
                consulted, min(self.n_neighbors + 1, count)
            )
        if (lengths := (found.distances < np.inf).sum(axis=1)).min(initial=1) == 0:
            raise InputError(
                f"row {lengths.argmin()} has no distance to any clustered point; give its nearest"
            )
        indices, distances = known_only(found, found.indices[np.arange(len(lengths)), lengths - 1])
        return Neighbors(self.vertices[indices], distances)

    def reaches(self) -> Floats:
        reaches = np.full(self.n_fitted, np.inf)
        reaches[self.vertices] = self.points.rows[:, 0]
        return reaches


def _given_reaches(distances: PointRows, count: int) -> Floats:
    """Each point's distance to the count-th nearest distinct one, or to the farthest that is known."""
    first_copy = first_copies(distances, "precomputed")
    distinct, places = np.unique(first_copy, return_inverse=True)
    if len(distinct) == 1:
        return np.zeros(len(places))
    search = NeighborSearch(without_copies(distances, first_copy, "precomputed"), "precomputed")
    return known_only(search.self_query(min(count, len(distinct) - 1)), distinct).distances[places, -1]


def _positions(wanted: Sequence[Hashable], given: Sequence[Hashable]) -> list[int]:
    counts, places = Counter(given), {name: at for at, name in enumerate(given)}
    for name in wanted:
        if counts[name] != 1:
            raise InputError(f"the new points need exactly one column {name!r}, as the fitted ones had")
    return [places[name] for name in wanted]


def _shares(distances: Floats, n_neighbors: int, zero: float) -> Floats:
    """Weights that sum to 1 in each row of ascending distances. Up to `zero`, points coincide."""
    nearest = distances[:, :1]
    shares = np.divide(nearest, distances, out=np.ones_like(distances), where=distances > nearest) ** 2
    shares[nearest[:, 0] <= zero, 1:] = 0
    if distances.shape[1] > n_neighbors:
        shares -= shares[:, -1:] * (shares[:, -1:] < 1)
    return shares / shares.sum(axis=1, keepdims=True)
