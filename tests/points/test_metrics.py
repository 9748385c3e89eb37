"""Manhattan, correlation and precomputed distances, against SciPy's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

import eigencut as ec
from eigencut._points.build import scan
from eigencut.sklearn import SpectralClustering, SpectralEmbedding

RNG = np.random.default_rng(0)
TRUTH = np.arange(150) % 3
BLOBS = RNG.normal(size=(150, 5)) + 7 * np.eye(5)[TRUTH]
NEW = RNG.normal(size=(30, 5)) + 7 * np.eye(5)[TRUTH[:30]]
SCIPY = {"manhattan": "cityblock", "correlation": "correlation", "euclidean": "euclidean"}
TABLES = {
    "few columns": RNG.normal(size=(400, 3)),
    "many columns": RNG.normal(size=(130, 21)).astype(np.float32),
    "bytes with ties": RNG.integers(0, 3, (200, 14)).astype(np.uint8) * 100,
    "sparse": sparse.random_array((90, 400), density=0.04, rng=1, data_sampler=RNG.standard_normal).tocsr(),
}


def picks(distances, k):
    """The union of each row's k nearest others, with ties to the lower index."""
    order = np.argsort(distances.round(9) + np.diag(np.full(len(distances), np.inf)), kind="stable")
    chosen = np.zeros(distances.shape, bool)
    np.put_along_axis(chosen, order[:, :k], True, 1)
    return chosen | chosen.T


def assert_same_graph(found, expected):
    assert found.weights.has_canonical_format
    assert_allclose(found.weights.toarray(), expected.weights.toarray(), rtol=1e-9)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("metric", ["manhattan", "correlation"])
def test_neighbours_and_balls_are_those_of_scipy(metric, table):
    points = TABLES[table]
    dense = points.toarray() if sparse.issparse(points) else points.astype(float)
    distances = cdist(dense, dense, SCIPY[metric])
    graph = ec.knn_graph(points, 6, metric=metric, weights="uniform")
    assert_array_equal(graph.weights.toarray() > 0, picks(distances, 6))
    radius = np.quantile(distances, 0.1) * 1.0001
    for ball in (
        ec.radius_graph(points, radius, metric=metric),
        ec.radius_graph(distances, radius, metric="precomputed"),
    ):
        assert_array_equal(
            ball.weights.toarray() > 0, (distances <= radius) & ~np.eye(len(dense), dtype=bool)
        )


def test_the_manhattan_kernel_agrees_with_scipy(monkeypatch):
    expected = ec.knn_graph(TABLES["many columns"], metric="manhattan")
    monkeypatch.setattr(scan, "_FEW_DIFFERENCES", 0)
    assert_same_graph(ec.knn_graph(TABLES["many columns"], metric="manhattan"), expected)


@pytest.mark.parametrize("form", ["square", "condensed", "nearest", "triangle", "rounded diagonal"])
@pytest.mark.parametrize("copies", [0, 4])
def test_precomputed_distances_give_the_graph_of_their_points(form, copies):
    points = np.vstack([BLOBS, BLOBS[:copies], BLOBS[:copies]])
    full, upper = cdist(points, points), np.triu_indices(len(points), 1)
    given = {
        "square": full,
        "condensed": pdist(points),
        "nearest": kneighbors_graph(points, 25, mode="distance"),
        "triangle": sparse.coo_array((full[upper], upper), full.shape),
        "rounded diagonal": full + np.diag(RNG.normal(0, 1e-9, len(full))),
    }[form]
    before = given.copy()
    assert_same_graph(ec.knn_graph(given, metric="precomputed"), ec.knn_graph(points))
    assert (given != before).sum() == 0


def test_points_with_few_known_distances_keep_those():
    points = np.vstack([BLOBS, np.full((1, 5), 99)])
    known = radius_neighbors_graph(points, 3.0, mode="distance")
    assert np.diff(known.indptr)[:-1].min() < 10
    graph = ec.knn_graph(known, metric="precomputed")
    unknown = np.where(known.toarray() > 0, known.toarray(), np.inf)
    assert_array_equal(graph.weights.toarray() > 0, picks(unknown, 10) & (unknown < np.inf))
    assert_same_graph(ec.knn_graph(unknown, metric="precomputed"), graph)
    result = ec.cluster_points(known, 3, metric="precomputed")
    assert result.labels[-1] >= 3 and result.outliers[-1]
    assert np.mean(result.labels[:-1] == TRUTH) > 0.95
    assert_array_equal(result.predict(known[:9]), TRUTH[:9])
    with pytest.raises(ec.InputError, match="row 1 has no distance"):
        result.predict(known[-2:])


@pytest.mark.parametrize("metric", ["manhattan", "correlation", "precomputed"])
def test_models_predict_and_are_saved(metric, tmp_path):
    far = np.vstack([NEW, [[0, 0, 0, 90, -90]]])
    fitted, new = (cdist(each, BLOBS) if metric == "precomputed" else each for each in (BLOBS, far))
    result = ec.cluster_points(fitted, metric=metric)
    result.save(tmp_path / "model")
    for model in (result, ec.load(tmp_path / "model"), pickle.loads(pickle.dumps(result))):
        assert_array_equal(model.labels, TRUTH)
        assert_array_equal(model.predict(new)[:-1], TRUTH[:30])
        assert_allclose(model.transform(fitted), model.coordinates, atol=1e-9)
        assert model.is_outlier(new)[-1] and model.is_outlier(new).sum() < 4


def test_distances_place_new_points_as_coordinates_do():
    names = [f"p{i}" for i in range(150)]
    result = ec.cluster_points(
        pd.DataFrame(cdist(BLOBS, BLOBS), names, names).iloc[:, ::-1], 5, metric="precomputed"
    )
    expected, new = ec.cluster_points(BLOBS, 5), pd.DataFrame(cdist(NEW, BLOBS), columns=names)
    assert list(result.graph.names) == names
    assert_allclose(result.predict_proba(new.iloc[:, ::-1]), expected.predict_proba(NEW), atol=1e-9)
    assert_array_equal(result.outliers, expected.outliers)
    with pytest.raises(ec.InputError, match="distances to the 150 fitted ones"):
        result.predict(abs(NEW))


def test_precomputed_gaps_say_which_components_belong_together():
    line = (np.repeat([0, 100, 30, 130], 25) + RNG.normal(size=100))[:, None]
    assert_array_equal(
        ec.cluster_points(pdist(line), 2, metric="precomputed").labels, np.repeat([0, 1, 0, 1], 25)
    )


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (BLOBS**2, "square"),
        (np.exp(-cdist(BLOBS, BLOBS)), "similarities"),
        (np.triu(cdist(BLOBS, BLOBS)), "other way"),
        (-cdist(BLOBS, BLOBS), "negative"),
        (np.where(np.eye(3), 0, np.nan), "is nan"),
        (radius_neighbors_graph(BLOBS, 3.0, mode="distance").toarray(), "sparse matrix"),
    ],
)
def test_what_is_no_distance_matrix_is_refused(matrix, message):
    with pytest.raises(ec.InputError, match=message):
        ec.cluster_points(matrix, 2, metric="precomputed")


def test_a_constant_row_has_no_correlation():
    with pytest.raises(ec.InputError, match="row 150 is constant"):
        ec.knn_graph(np.vstack([BLOBS, np.full(5, 0.1)]), metric="correlation")


@pytest.mark.parametrize("metric", ["manhattan", "correlation", "precomputed"])
def test_the_estimators_take_a_metric(metric, tmp_path):
    distances = cdist(BLOBS, BLOBS, SCIPY.get(metric, "euclidean"))
    X = distances if metric == "precomputed" else BLOBS
    scores = cross_val_score(
        SpectralClustering(3, metric=metric), X, TRUTH, cv=2, scoring="adjusted_rand_score"
    )
    assert scores.tolist() == [1, 1]
    model = SpectralEmbedding(2, n_neighbors=60, metric=metric).fit(X)
    assert_array_equal(model.affinity_matrix_.toarray() - np.eye(150) > 0, picks(distances, 59))
    model.save(tmp_path / "model")
    assert_allclose(ec.load(tmp_path / "model").transform(X), model.embedding_, atol=1e-9)
    with pytest.raises(ec.InputError, match="does not go with a kernel"):
        SpectralClustering(3, metric=metric, gamma=1.0).fit(X)
