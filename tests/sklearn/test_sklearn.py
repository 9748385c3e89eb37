"""The scikit-learn estimators: the common checks, agreement with scikit-learn, and what they add."""

import inspect
import pickle

import numpy as np
import pytest
import sklearn.cluster
import sklearn.manifold
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import eigencut.sklearn
from eigencut import Graph, InputError, cluster_points, score
from eigencut.sklearn import SpectralClustering, SpectralEmbedding, spectral_clustering, spectral_embedding

pytestmark = pytest.mark.filterwarnings("ignore:Graph is not fully connected", "ignore:X is square")

CLOUD = np.random.default_rng(0).uniform(0, [3, 2, 1], (150, 3))
BLOBS, BLOB_LABELS = make_blobs(240, centers=[[0, 0], [6, 0], [0, 6]], cluster_std=0.6, random_state=0)
ROUNDINGS = ["auto", "kmeans", "discretize", "cluster_qr"]


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@parametrize_with_checks([SpectralClustering(), SpectralEmbedding()])
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", eigencut.sklearn.__all__)
def test_parameters_are_scikit_learns(name):
    theirs = getattr(sklearn.cluster, name, None) or getattr(sklearn.manifold, name)
    ours = getattr(eigencut.sklearn, name)
    added = ["metric"] if inspect.isclass(ours) else []
    assert list(inspect.signature(ours).parameters) == [*inspect.signature(theirs).parameters, *added]


@pytest.mark.parametrize(
    "options",
    [
        {"affinity": "nearest_neighbors"},
        {"affinity": "nearest_neighbors", "n_neighbors": 4},
        {"affinity": "precomputed_nearest_neighbors", "n_neighbors": 7},
        {"affinity": "rbf"},
        {"gamma": 0.3},
        {"affinity": "poly", "degree": 2, "coef0": 0.5},
        {"affinity": lambda a, b, power: 1 / (1 + abs(a - b).sum()) ** power, "kernel_params": {"power": 2}},
    ],
)
def test_affinities_are_scikit_learns(options):
    X = pairwise_distances(CLOUD) if "precomputed" in str(options.get("affinity")) else CLOUD
    ours = SpectralClustering(2, **options).fit(X).affinity_matrix_
    theirs = sklearn.cluster.SpectralClustering(2, **options).fit(X).affinity_matrix_
    assert sparse.issparse(ours) == sparse.issparse(theirs)
    assert_allclose(dense(ours), dense(theirs))


@pytest.mark.parametrize(
    "options", [{}, {"n_neighbors": 8}, {"affinity": "rbf"}, {"affinity": "rbf", "gamma": 2}]
)
def test_embeddings_have_scikit_learns_scale_and_signs(options):
    theirs = sklearn.manifold.SpectralEmbedding(3, random_state=0, **options).fit_transform(CLOUD)
    assert_allclose(SpectralEmbedding(3, **options).fit_transform(CLOUD), theirs, atol=1e-7)


@pytest.mark.parametrize("norm_laplacian", [False, True])
@pytest.mark.parametrize("drop_first", [False, True])
def test_the_embedding_function_averages_and_ignores_the_diagonal(norm_laplacian, drop_first):
    matrix = np.random.default_rng(0).random((30, 30))
    options = {"n_components": 3, "norm_laplacian": norm_laplacian, "drop_first": drop_first}
    with pytest.warns(UserWarning, match="not symmetric"):
        ours = spectral_embedding(matrix, **options)
    assert_allclose(ours, sklearn.manifold.spectral_embedding((matrix + matrix.T) / 2, **options), atol=1e-8)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_default_clustering_needs_no_kernel_width(scale):
    X, y = make_moons(300, noise=0.05, random_state=0)
    assert adjusted_rand_score(y, SpectralClustering(2).fit_predict(scale * X)) == 1


@pytest.mark.parametrize("assign_labels", ROUNDINGS)
@pytest.mark.parametrize("k", [1, 2, 5, 62, 64, 66])
def test_there_are_exactly_k_labels_and_the_bound_holds(assign_labels, k):
    weights = sparse.block_diag([np.zeros((2, 2)), rbf_kernel(CLOUD[:60]), np.ones((2, 2)), np.zeros((2, 2))])
    model = SpectralClustering(k, affinity="precomputed", assign_labels=assign_labels, random_state=0).fit(
        weights
    )
    assert np.unique(model.labels_).tolist() == list(range(k))
    assert model.embedding_.shape == (66, k)
    graph = Graph(weights, symmetrize="mean", drop_self_loops=True)
    active = np.flatnonzero(graph.degrees)
    assert model.objective_ == pytest.approx(score(graph.subgraph(active), model.labels_[active]).ncut)
    assert model.lower_bound_ == pytest.approx(model.eigenvalues_.sum(), abs=1e-9)


@pytest.mark.parametrize("assign_labels", ["discretize", "cluster_qr"])
@pytest.mark.parametrize("k", [2, 5, 9])
def test_roundings_give_scikit_learns_labels(assign_labels, k):
    options = {"gamma": 2, "assign_labels": assign_labels, "random_state": 0, "eigen_tol": 0}
    ours = SpectralClustering(k, **options).fit(CLOUD)
    rounding = getattr(sklearn.cluster._spectral, assign_labels)
    seed = {"random_state": 0} if assign_labels == "discretize" else {}
    assert_array_equal(ours.labels_, rounding(ours.embedding_, **seed))


@pytest.mark.parametrize("k", [2, 3, "auto"])
def test_the_defaults_are_those_of_cluster_points(k):
    X = np.r_[BLOBS, BLOBS[:9], 80 + BLOBS[:4]]
    model, result = SpectralClustering(k).fit(X), cluster_points(X, None if k == "auto" else k)
    assert_array_equal(model.labels_, result.labels)
    assert (model.objective_, model.lower_bound_) == pytest.approx((result.objective, result.lower_bound))


def test_a_point_without_affinity_joins_the_nearest_cluster():
    labels = SpectralClustering(3, gamma=1).fit_predict(np.r_[BLOBS, [[0, 1000]]])
    assert adjusted_rand_score([*BLOB_LABELS, 2], labels) == 1


@pytest.mark.parametrize("assign_labels", ROUNDINGS)
def test_the_number_of_clusters_can_be_chosen(assign_labels):
    model = SpectralClustering("auto", assign_labels=assign_labels, random_state=0).fit(BLOBS)
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(BLOB_LABELS, model.labels_) == 1


@pytest.mark.parametrize(
    ("affinity", "compare"),
    [
        ("nearest_neighbors", lambda new, fitted: new),
        ("rbf", lambda new, fitted: new),
        ("precomputed", rbf_kernel),
        ("precomputed", lambda new, fitted: sparse.csr_array(rbf_kernel(new, fitted).round(3))),
        ("precomputed_nearest_neighbors", pairwise_distances),
    ],
)
def test_new_samples_are_placed_and_fitted_ones_get_their_own_values(affinity, compare):
    fitted, new = compare(BLOBS[:200], BLOBS[:200]), compare(BLOBS[200:], BLOBS[:200])
    model = pickle.loads(pickle.dumps(SpectralClustering(3, affinity=affinity).fit(fitted)))
    assert adjusted_rand_score(BLOB_LABELS, np.r_[model.labels_, model.predict(new)]) == 1
    assert_array_equal(model.predict(fitted), model.labels_)
    assert_allclose(model.transform(fitted), model.embedding_)
    centres = np.array([model.embedding_[model.labels_ == label].mean(axis=0) for label in range(3)])
    assert_allclose(model.transform(new), centres[model.predict(new)], atol=0.05 * abs(centres).max())


def test_estimators_work_in_pipelines_and_searches():
    pipeline = make_pipeline(StandardScaler(), SpectralClustering())
    grid = {"spectralclustering__n_clusters": [2, 3, 4]}
    search = GridSearchCV(pipeline, grid, scoring="adjusted_rand_score", cv=3).fit(BLOBS, BLOB_LABELS)
    assert (search.best_index_, search.best_score_) == (1, 1)
    classifier = make_pipeline(
        SpectralEmbedding(affinity="precomputed"), StandardScaler(), LogisticRegression()
    )
    assert cross_val_score(classifier, rbf_kernel(BLOBS), BLOB_LABELS, cv=3).min() == 1
    frame = SpectralEmbedding().set_output(transform="pandas").fit_transform(CLOUD)
    assert frame.columns.tolist() == ["spectralembedding0", "spectralembedding1"]


def test_fit_leaves_its_parameters_and_input_alone():
    options, X = {}, sparse.csr_array(CLOUD)
    SpectralClustering(2, affinity="rbf", kernel_params=options).fit(X)
    assert options == {}
    assert SpectralEmbedding().fit(X).affinity == "nearest_neighbors"
    weights = rbf_kernel(CLOUD)
    spectral_clustering(weights, n_clusters=2)
    assert_array_equal(weights, rbf_kernel(CLOUD))


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 0},
        {"n_clusters": 151},
        {"n_clusters": "many"},
        {"affinity": "gaussian"},
        {"assign_labels": "lloyd"},
        {"eigen_solver": "dense"},
        {"eigen_tol": -1},
        {"gamma": -1},
        {"n_neighbors": 151, "affinity": "nearest_neighbors"},
        {"n_components": 0},
        {"n_jobs": "all"},
        {"kernel_params": 3},
    ],
)
def test_bad_parameters_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        SpectralClustering(**options).fit(CLOUD)
