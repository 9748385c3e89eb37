"""Groups among points: small and touching ones, their number, outliers, and columns on other scales."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_circles, make_moons
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

from eigencut import InputError, cluster_points, hierarchy, radius_graph
from eigencut.sklearn import SpectralClustering

seeds = pytest.mark.parametrize("seed", range(3))


@seeds
def test_small_far_blobs_win_over_a_cut_through_a_cloud(seed):
    rng, truth = np.random.default_rng(seed), np.repeat([0, 1, 2], [2000, 50, 50])
    points = rng.normal(size=(len(truth), 2)) + np.outer(truth, [100, 0])
    assert cluster_points(points, 3).labels.tolist() == truth.tolist()
    points = np.r_[rng.normal(size=(5000, 2)) * [3, 1], 100 + rng.normal(size=(200, 2))]
    assert np.bincount(cluster_points(points, 2).labels).tolist() == [5000, 200]


@seeds
def test_k_is_chosen_for_thin_touching_and_small_groups(seed):
    rng = np.random.default_rng(seed)
    sites = 5 * np.indices((6, 6)).reshape(2, -1).T
    for points, k in (
        (make_moons(600, noise=0.06, random_state=seed)[0], 2),
        (make_circles(800, noise=0.05, factor=0.5, random_state=seed)[0], 2),
        (rng.normal(size=4000) + np.repeat([0, 30], 2000), 2),
        (rng.normal(sites.repeat(100, axis=0), 0.9), 36),
        (np.r_[rng.normal(size=(2000, 5)), rng.normal(6, 0.5, (25, 5))], 2),
    ):
        assert cluster_points(points).k == k


def test_digits_fall_into_about_ten_groups():
    points, truth = load_digits(return_X_y=True)
    result = cluster_points(points)
    assert adjusted_rand_score(truth, result.labels) > 0.8 and result.evidence == "clear"


@pytest.mark.parametrize("spreads", [0.92 ** np.arange(30), np.r_[4, np.ones(49)], np.r_[3, np.ones(9)]])
def test_a_stretched_cloud_in_many_dimensions_is_not_sliced(spreads):
    result = cluster_points(np.random.default_rng(1).normal(0, spreads, (2000, len(spreads))))
    assert (result.k, result.evidence) == (1, "none")


def test_tiny_clumps_around_a_ring_do_not_keep_its_arcs_apart():
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 2 * np.pi, 400)
    ring = rng.normal(1.6 * np.c_[np.cos(angle), np.sin(angle)], 0.08)
    corners = rng.normal(np.repeat([[3, 3], [3, -3], [-3, 3], [-3, -3]], 3, axis=0), 0.05)
    labels = cluster_points(np.r_[ring, rng.normal(0, 0.2, (400, 2)), corners], 6).labels
    assert np.bincount(labels).tolist() == [400, 400, 3, 3, 3, 3]


def test_a_long_column_has_as_many_groups_as_modes():
    column = np.random.default_rng(0).normal(size=30_000)
    assert cluster_points(column).k == 1 and cluster_points(column + np.repeat([0, 12], 15_000)).k == 2


def test_clouds_without_groups_are_one_cluster():
    rng = np.random.default_rng(0)
    clouds = [
        draw(size=(n, d)) for draw in (rng.normal, rng.random) for n in (100, 1000) for d in (1, 2, 3, 10, 50)
    ]
    assert np.mean([cluster_points(cloud).k == 1 for cloud in clouds]) >= 0.9
    voices = [rng.normal(size=192) + rng.normal(size=(n, 192)) for n in (4, 6, 8, 10) for _ in range(10)]
    assert np.mean([cluster_points(voice, metric="cosine").k == 1 for voice in voices]) >= 0.9


def test_empty_rows_are_no_hubs():
    rng, topics, chance = np.random.default_rng(1), np.arange(600) % 4, 1 / np.arange(1, 401)
    titles = []
    for topic in topics:
        words = rng.choice(400, rng.integers(5, 13), p=chance / chance.sum())
        titles.append(" ".join(f"t{topic}w{word}" if rng.random() < 0.5 else f"gw{word}" for word in words))
    rows = TfidfVectorizer(min_df=2).fit_transform([""] * 5 + titles[5:])
    without = adjusted_rand_score(topics[5:], cluster_points(rows[5:], 4).labels)
    assert adjusted_rand_score(topics[5:], cluster_points(rows, 4).labels[5:]) > max(without - 0.05, 0.75)


def test_scattered_rows_take_no_cluster_and_are_flagged():
    rng = np.random.default_rng(0)
    truth = rng.choice(6, 6000, p=[0.35, 0.25, 0.18, 0.12, 0.07, 0.03])
    points = 4.5 * np.eye(6)[truth] + rng.normal(size=(len(truth), 6))
    points[:30] = rng.uniform(15, 40, (30, 6))
    result = cluster_points(points, 6)
    assert adjusted_rand_score(truth[30:], result.labels[30:]) > 0.95
    assert result.outliers[:30].all() and result.outliers[30:].mean() < 0.02
    np.testing.assert_array_equal(result.is_outlier(points[:500]), result.outliers[:500])
    assert result.is_outlier([4.5 * np.eye(6)[0], np.full(6, -9)]).tolist() == [False, True]


def test_a_sparse_cluster_is_no_outlier_but_a_far_clump_is():
    rng = np.random.default_rng(0)
    points = np.r_[rng.normal(0, 0.1, (1000, 2)), rng.normal(30, 3, (300, 2)), rng.normal(-200, 0.1, (15, 2))]
    outliers = cluster_points(points, 2).outliers
    assert outliers[:1300].mean() < 0.02 and outliers[1300:].all()
    assert not cluster_points(np.indices((20, 20)).reshape(2, -1).T, 1).outliers.any()


def test_points_in_no_cluster_are_outliers():
    points = np.r_[np.random.default_rng(0).random((200, 2)), [[9, 9]]]
    result = cluster_points(points, 2, graph=radius_graph, radius=0.3)
    assert result.outliers[-1] and result.predict_proba(points[-1]).shape == (1, 2)


def test_probabilities_are_the_shares_of_the_vote():
    points = np.r_[np.arange(-20.0, 0), np.arange(1.0, 21)] + np.repeat([-3, 3], 20)
    result, new = cluster_points(points, 2), np.array([[-12.5], [0.0], [1.0]])
    shares = result.predict_proba(new)
    np.testing.assert_allclose(shares[:2], [[1, 0], [0.5, 0.5]], atol=1e-12)
    assert shares[2].argmax() == result.predict(new)[2] == 1 and shares[2].sum() == pytest.approx(1)


def customers(seed=0):
    rng = np.random.default_rng(seed)
    young = np.arange(1000) % 2
    income = rng.lognormal(10.5, 0.3, 1000)
    return pd.DataFrame({"age": rng.normal(60 - 35 * young, 3), "income": income, "same": 7}), young


def test_a_swamping_column_is_named_and_standardising_mends_it(tmp_path):
    table, truth = customers()
    assert "'income'" in cluster_points(table, 2).notes[-1]
    result = cluster_points(table, 2, standardize=True)
    assert adjusted_rand_score(truth, result.labels) == 1 and "income" not in " ".join(result.notes)
    new, new_truth = customers(1)
    for model in (result, pickle.loads(pickle.dumps(result))):
        assert model.predict(new[["same", "income", "age"]]).tolist() == new_truth.tolist()
    with pytest.raises(InputError, match="True or False"):
        cluster_points(table, 2, standardize="yes")


def test_groups_far_apart_along_one_column_need_no_standardising():
    points = np.random.default_rng(0).normal(size=(600, 2)) + np.outer(np.arange(600) % 3, [100, 0])
    assert "standardi" not in " ".join(cluster_points(points, 3).notes)


@pytest.mark.parametrize("make", [np.asarray, sparse.csr_array])
def test_standardising_undoes_any_scales(make):
    rng = np.random.default_rng(0)
    points = rng.random((200, 60)) * (rng.random((200, 60)) < 0.08)
    scaled = cluster_points(make(points * 2.0 ** rng.integers(-600, 600, 60)), 3, standardize=True)
    expected = cluster_points(points / points.std(axis=0), 3)
    assert abs(scaled.graph.weights - expected.graph.weights).max() < 1e-9


def test_the_estimator_warns_of_distances():
    points = np.random.default_rng(0).normal(np.repeat([[0, 0], [10, 0], [0, 10]], 30, axis=0))
    with pytest.warns(UserWarning, match="distances"):
        SpectralClustering(3, affinity="precomputed").fit(cdist(points, points))


def test_clumps_in_the_tails_of_a_large_sample_are_no_groups():
    rng, corners = np.random.default_rng(0), 9 * np.indices((3, 3)).reshape(2, -1).T
    for _ in range(3):
        assert cluster_points(rng.normal(size=(40_000, 2)) + rng.choice(corners, 40_000)).k == 9


@pytest.mark.parametrize("draws", [400, 2000])
def test_repeated_rows_add_no_groups(draws):
    points, truth = make_moons(400, noise=0.06, random_state=0)
    picks = np.random.default_rng(0).integers(400, size=draws)
    result = cluster_points(points[picks])
    assert adjusted_rand_score(truth[picks], result.labels) == 1
    assert hierarchy(result.graph).n_groups == 2


def test_a_repeated_row_that_lies_apart_is_a_group():
    points = np.r_[np.random.default_rng(0).normal(size=(600, 2)), np.full((100, 2), 20.0)]
    assert np.bincount(cluster_points(points).labels).tolist() == [600, 100]
