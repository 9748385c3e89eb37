"""Code that was written for scikit-learn's estimators, and must go on working with ours."""

import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
import sklearn.cluster
import sklearn.manifold
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from eigencut import InputError
from eigencut._runtime.context import thread_count
from eigencut.sklearn import SpectralClustering, SpectralEmbedding, spectral_clustering, spectral_embedding

pytestmark = pytest.mark.filterwarnings("ignore:Graph is not fully connected")

RANDOM = np.random.default_rng(0)
CLOUD = RANDOM.uniform(0, [3, 2, 1], (60, 3))
CLASSES = np.repeat(np.arange(3), 30)
VECTORS = RANDOM.normal(size=(3, 192))[CLASSES] + RANDOM.normal(size=(90, 192))
MATRICES = [np.array, sparse.csr_array, sparse.coo_matrix]


@pytest.mark.parametrize("kind", [SpectralEmbedding, SpectralClustering])
def test_only_set_output_makes_frames(kind):
    with sklearn.config_context(transform_output="pandas"):
        model = kind(2)
        assert type(model.fit_transform(CLOUD)) is type(model.transform(CLOUD)) is np.ndarray
        pipeline = make_pipeline(StandardScaler(), kind(2)).set_output(transform="pandas")
        assert type(pipeline.fit_transform(CLOUD)) is type(pipeline.transform(CLOUD)) is pd.DataFrame
        assert sklearn.get_config()["transform_output"] == "pandas"


@pytest.mark.parametrize("dtype", [np.int64, np.uint8])
def test_a_function_gets_indices_as_integers(dtype):
    kernel, indices = rbf_kernel(CLOUD), np.arange(60, dtype=dtype)[:, None]
    options = {"affinity": lambda rows: kernel[np.ix_(rows[:, 0], rows[:, 0])], "random_state": 0}
    ours, theirs = (
        kind(**options).fit(indices) for kind in (SpectralEmbedding, sklearn.manifold.SpectralEmbedding)
    )
    assert_allclose(ours.embedding_, theirs.embedding_, atol=1e-7)
    assert_array_equal(ours.transform(indices), ours.embedding_)


@pytest.mark.parametrize("affinity", ["cosine", "linear"])
@pytest.mark.parametrize("centred", [False, True])
def test_kernels_with_negative_entries_find_the_classes(affinity, centred):
    vectors = VECTORS - VECTORS.mean(axis=0) if centred else VECTORS
    model = SpectralClustering(3, affinity=affinity).fit(vectors)
    assert model.affinity_matrix_.min() < 0
    assert adjusted_rand_score(CLASSES, model.labels_) == 1


@pytest.mark.parametrize("container", MATRICES)
def test_negative_affinities_count_as_none_with_a_warning(container):
    cosines = cosine_similarity(VECTORS)
    given, clipped = container(cosines), SpectralClustering(3, affinity="precomputed").fit(cosines.clip(0))
    with pytest.warns(UserWarning, match="Negative affinities"):
        model = SpectralClustering(3, affinity="precomputed").fit(given)
    assert_allclose(model.embedding_, clipped.embedding_, atol=1e-9)
    assert_allclose(model.transform(0.9 * given), clipped.transform(0.9 * cosines.clip(0)), atol=1e-9)
    assert given.min() == cosines.min()


@pytest.mark.parametrize("container", MATRICES)
def test_negative_rounding_errors_and_diagonals_pass_in_silence(container):
    kernel = rbf_kernel(CLOUD) - 2 * np.eye(60)
    kernel[0, 1] = kernel[1, 0] = -1e-17
    with warnings.catch_warnings(action="error"):
        assert_allclose(spectral_embedding(container(kernel)), spectral_embedding(kernel.clip(0)), atol=1e-9)


def test_affinities_that_are_all_negative_are_refused():
    with pytest.raises(InputError, match="no affinity is positive"):
        SpectralClustering(2, affinity="additive_chi2").fit(CLOUD)


@pytest.mark.parametrize("n", [2, 8, 10])
@pytest.mark.parametrize("assign_labels", ["auto", "kmeans"])
def test_the_default_affinity_takes_more_neighbours_than_samples(n, assign_labels):
    points = np.c_[10.0 * (np.arange(n) % 2) + np.arange(n) / 10]
    labels = SpectralClustering(2, n_neighbors=10, assign_labels=assign_labels).fit_predict(points)
    assert adjusted_rand_score(np.arange(n) % 2, labels) == 1


def test_labels_have_scikit_learns_type():
    kernel, expected = rbf_kernel(CLOUD), sklearn.cluster.SpectralClustering(2).fit_predict(CLOUD).dtype
    for affinity, X in (("auto", CLOUD), ("precomputed", kernel)):
        model = SpectralClustering(2, affinity=affinity).fit(X)
        assert model.labels_.dtype == model.predict(0.9 * X).dtype == expected
    assert spectral_clustering(kernel).dtype == expected


def test_a_refit_leaves_no_attribute_of_another_affinity():
    model = SpectralEmbedding().fit(CLOUD)
    assert not hasattr(model.set_params(affinity="rbf").fit(CLOUD), "n_neighbors_")
    assert not hasattr(model.set_params(affinity="nearest_neighbors").fit(CLOUD), "gamma_")
    model = SpectralClustering(2, affinity="nearest_neighbors").fit(CLOUD)
    assert not hasattr(model.set_params(affinity="auto").fit(CLOUD), "n_neighbors_")


@pytest.mark.parametrize(("n_jobs", "expected"), [(None, 1), (2, 2)])
def test_joblibs_number_of_jobs_is_the_default(n_jobs, expected):
    seen = []
    with joblib.parallel_config(n_jobs=1):
        SpectralEmbedding(affinity=lambda X: seen.append(thread_count()) or rbf_kernel(X), n_jobs=n_jobs).fit(
            CLOUD
        )
    assert seen == [expected]
