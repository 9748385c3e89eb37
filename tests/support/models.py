"""A small model of every kind that can be stored, and all that a user can observe of one.

Only public names of release 0.1.0 are used here, so that release can make the same models.
"""

import datetime as dt
import warnings
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import cdist

import eigencut
from eigencut import Graph, cluster_points, gaussian_graph, knn_graph, radius_graph
from eigencut.sklearn import SpectralClustering, SpectralEmbedding

_RANDOM = np.random.RandomState(0)
X = 4 * np.eye(3)[np.arange(24) % 3] + _RANDOM.uniform(0, 1, (24, 3))
NEW = 4 * np.eye(3)[np.arange(5) % 3] + _RANDOM.uniform(0, 1, (5, 3))
_CLOUDS = 4 * np.eye(3)[np.arange(120) % 2] + _RANDOM.uniform(0, 1, (120, 3))

_PARIS = ZoneInfo("Europe/Paris")
ODD_NAMES = [
    *("ünï\ncode", "", 2**70, -1.5, float("inf"), None, b"\xff", ("a", (1, 2)), frozenset([3]), Path("a/b")),
    *(Decimal("1.10"), UUID(int=7), np.int64(5), np.str_("numpy"), np.datetime64("1999-01-02"), pd.NaT),
    *(dt.date(2020, 2, 29), dt.time(1, 2), dt.datetime(2020, 1, 2, 3, tzinfo=_PARIS), dt.timedelta(1, 2, 3)),
    *(pd.Timedelta(1), pd.Period("2020Q2"), pd.Interval(0, 1), pd.Timestamp("2021-01-01 00:00+05:30")),
]


def wide(points):
    """Points with so many empty columns that they stay sparse."""
    return sparse.csr_array(np.pad(points, ((0, 0), (0, 60))))


def similarity(points, others=X):
    return np.exp(-cdist(points, others))


def _frame(index, columns=None):
    return cluster_points(pd.DataFrame(X, index, columns), 3), pd.DataFrame(NEW, None, columns).iloc[:, ::-1]


def _own_graph(points):
    """A plain graph with names, notes and vertex weights."""
    edges = sparse.coo_array(radius_graph(points, 9).weights + sparse.eye_array(len(points)))
    graph = Graph.from_edges([f"v{i}" for i in edges.row], [f"v{i}" for i in edges.col])
    graph.vertex_weights = np.arange(1.0, len(points) + 1)
    return graph


def _points(points, k=3, new=NEW, **options):
    return lambda: (cluster_points(points, k, **options), new)


def _fitted(kind, samples=X, new=NEW, **parameters):
    return lambda: (kind(3, **parameters).fit(samples), new)


_LEFTOVERS = np.r_[_CLOUDS, [[50, 0, 0], [0, 50, 0], [0, 50.1, 0]]]
_NEAR = {"affinity": "precomputed_nearest_neighbors", "n_neighbors": 10}
_COLUMNS = partial(pd.DataFrame, columns=["a", "b", "c"])
_RECIPES = {
    "default": _points(X),
    "chosen-k": _points(X, None),
    "duplicates": _points(np.r_[X, X[:7]]),
    "outliers": _points(_LEFTOVERS, None),
    "one-point": _points(X[:1], 1),
    "one-column": _points(X[:, 0], 2, NEW[:, 0]),
    "float32": _points(X.astype(np.float32)),
    "uint8": _points((40 * X).astype(np.uint8), new=40 * NEW),
    "cosine": _points(X, metric="cosine"),
    "sparse": _points(wide(X), new=wide(NEW)),
    "mutual-uniform": _points(X, graph=partial(knn_graph, join="mutual"), weights="uniform"),
    "ratio-lloyd": _points(X, mode="ratio", method="lloyd"),
    "gaussian-recursive": _points(X, graph=gaussian_graph, sigma=2, method="recursive"),
    "radius-cosine": _points(X, graph=radius_graph, radius=0.3, metric="cosine"),
    "isolates-fragments": _points(_LEFTOVERS, 2, graph=radius_graph, radius=0.45),
    "no-edges": _points(X, graph=radius_graph, radius=0),
    "own-graph": _points(X, graph=_own_graph),
    "odd-names": lambda: _frame(
        pd.Index(ODD_NAMES, object, tupleize_cols=False), [("x", 1), ("x", 2), ("y", 1)]
    ),
    "tuple-names": lambda: _frame(pd.MultiIndex.from_product([range(12), ["a", "b"]]), [7, 5, 3]),
    "missing-name": lambda: _frame(pd.array([*range(23), None], "Int64")),
    "timestamps": lambda: _frame(
        pd.date_range("2020-10-24 20:00", periods=24, freq="h", tz=_PARIS, unit="ns"),
        pd.date_range("2020", periods=3, unit="s"),
    ),
    "periods": lambda: _frame(pd.period_range("2020", periods=24, freq="M"), pd.interval_range(0, 3)),
    "clustering": _fitted(SpectralClustering),
    "clustering-unfitted": lambda: (SpectralClustering("auto", gamma=np.float64(2)), None),
    "clustering-auto": lambda: (SpectralClustering("auto").fit(X), NEW),
    "clustering-frame": lambda: (
        SpectralClustering(np.int64(3)).set_output(transform="pandas").fit(_COLUMNS(X)),
        _COLUMNS(NEW),
    ),
    "clustering-sparse": _fitted(SpectralClustering, wide(X), wide(NEW), affinity="nearest_neighbors"),
    "clustering-cosine": _fitted(SpectralClustering, affinity="cosine", kernel_params={"a b": {1: 2}}),
    "clustering-kmeans": lambda: (
        SpectralClustering(3, gamma=0.1, n_components=4, random_state=np.random.RandomState(1)).fit(X),
        NEW,
    ),
    "clustering-precomputed": _fitted(
        SpectralClustering,
        np.asfortranarray(similarity(X)),
        similarity(np.r_[NEW, X]),
        affinity="precomputed",
    ),
    "clustering-coo": _fitted(
        SpectralClustering, sparse.coo_matrix(similarity(X)), similarity(NEW), affinity="precomputed"
    ),
    "clustering-distances": _fitted(SpectralClustering, cdist(X, X), cdist(np.r_[NEW, X], X), **_NEAR),
    "embedding": _fitted(SpectralEmbedding, X.astype(np.float32), n_neighbors=10),
    "embedding-unfitted": lambda: (SpectralEmbedding(affinity="rbf"), None),
    "embedding-rbf": _fitted(SpectralEmbedding, affinity="rbf"),
    "embedding-csc": _fitted(
        SpectralEmbedding, sparse.csc_array(similarity(X)), similarity(NEW), affinity="precomputed"
    ),
    "embedding-distances": _fitted(SpectralEmbedding, cdist(X, X), cdist(NEW, X), **_NEAR),
}
NAMES = list(_RECIPES)


@cache
def model(name):
    """A model, and new samples for it; None for those if it is not fitted."""
    with warnings.catch_warnings(action="ignore"):
        return _RECIPES[name]()


def observed(fitted, new):
    """Public attributes and answers, as JSON data that compares by value."""
    if isinstance(fitted, eigencut.PointClustering):
        seen = _attributes(
            fitted, "labels k objective lower_bound isolates fragments status notes candidates"
        )
        seen |= _attributes(fitted, "mode method coordinates")
        seen["graph"] = _attributes(fitted.graph, "weights names notes vertex_weights components")
        seen["spectrum"] = fitted.spectrum and _attributes(
            fitted.spectrum, "values vectors errors splits_eigenspace solver mode"
        )
    else:
        seen = {name: value for name, value in vars(fitted).items() if not name.startswith("_")}
    for call in ("predict", "transform"):
        if new is not None and hasattr(fitted, call):
            seen[call] = getattr(fitted, call)(new)
    return _data(seen)


def _attributes(owner, names):
    return {name: getattr(owner, name) for name in names.split()}


def _data(value):
    if sparse.issparse(value):
        entries = value.tocsr().sorted_indices()
        return _data([sparse.isspmatrix(value), entries.data, entries.indices, entries.indptr])
    if isinstance(value, pd.DataFrame):
        return _data(value.to_dict("list"))
    if isinstance(value, np.random.RandomState):
        return _data(value.get_state())
    if isinstance(value, np.ndarray):
        return {"dtype": str(value.dtype), "values": value.tolist()}
    if isinstance(value, dict):
        return {str(key): _data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return {"tuple" if isinstance(value, tuple) else "list": [_data(item) for item in value]}
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    return value if isinstance(value, str | int | float | None) else repr(value)
