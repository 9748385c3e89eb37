"""Clustering points with the defaults, and placing new ones."""

import pickle
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_mutual_info_score
from support import reported

from eigencut import InputError, cluster, cluster_points, gaussian_graph, knn_graph, radius_graph, score

REPORTED = (
    reported.many_points,
    reported.concentric_rings,
    reported.few_points_and_outlier,
    reported.duplicated_points,
    reported.single_cloud,
)
# scikit-learn's SpectralClustering with affinity="nearest_neighbors" and random_state=0.
PEER_AMI = {
    "aggregation": 0.988, "atom": 1.0, "chameleon_t4_8k": 0.761, "compound": 0.743, "d31": 0.960,
    "engytime": 0.586, "flame": 0.421, "hepta": 1.0, "jain": 1.0, "pathbased": 0.583, "spiral": 0.462,
    "target": 0.565, "twodiamonds": 1.0, "unbalance": 0.922, "usps": 0.795, "worms_2": 0.617,
}  # fmt: skip


def blobs(centres, sizes=100, seed=0):
    labels = np.repeat(np.arange(len(centres)), sizes)
    return np.random.default_rng(seed).normal(np.array(centres, float)[labels]), labels


def same_clusters(labels, truth):
    return len(set(zip(labels, truth, strict=True))) == len(set(labels)) == len(set(truth))


def assert_consistent(result, k):
    assert result.k == k
    assert set(result.labels) == set(range(k))
    scored = score(result.graph, result.labels)
    assert result.objective == pytest.approx(scored.ncut if result.mode == "normalized" else scored.ratio_cut)
    assert result.lower_bound <= result.objective + 1e-12


@pytest.mark.parametrize("make", REPORTED)
def test_reported_cases(make):
    case = make()
    result = cluster_points(case["input"], case["k"])
    assert same_clusters(result.labels, case["expect"].get("labels", np.zeros(len(case["input"]))))


def test_real_sets_beat_the_peer(data_dir):
    scores = {}
    for name in PEER_AMI:
        with np.load(data_dir / "points" / f"{name}.npz") as data:
            points, truth = data["X"], data["y"]
        labels = cluster_points(points, int(truth.max()) + 1).labels
        scores[name] = adjusted_mutual_info_score(truth[truth >= 0], labels[truth >= 0])
    assert np.mean(list(scores.values())) >= 0.9
    assert [name for name, ami in scores.items() if ami < PEER_AMI[name] - 0.02] == []


@pytest.mark.parametrize("fifth", [0, 4])
def test_predictions_agree_with_a_fit_on_everything(data_dir, fifth):
    points = np.load(data_dir / "points" / "usps.npz")["X"]
    held = 5 * np.arange(len(points)) // len(points) == fifth
    table = np.zeros((10, 10))
    np.add.at(
        table,
        (cluster_points(points[~held], 10).predict(points[held]), cluster_points(points, 10).labels[held]),
        1,
    )
    assert len(set(table.argmax(axis=1))) == 10
    assert table.max(axis=1).sum() >= 0.95 * held.sum()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sizes", [[1], [1] * 12, [2, 4, 8], [25], [14, 14, 14, 3]])
def test_far_groups_use_up_no_cluster(sizes, seed):
    points, truth = blobs([[0, 0], [5.5, 0]], 600, seed)
    outliers, _ = blobs(np.random.default_rng(seed).normal(0, 500, (len(sizes), 2)), sizes)
    result = cluster_points(np.vstack([points, outliers]), 2)
    assert_consistent(result, 2)
    assert adjusted_mutual_info_score(truth, result.labels[: len(truth)]) > 0.9


def test_a_far_group_joins_the_nearest_cluster():
    for gap in (5.5, 30):
        points, _ = blobs([[0, 0], [gap, 0], [-200, 0], [200, 0]], [500, 500, 20, 20])
        labels = cluster_points(points, 2).labels
        assert labels[-21] == np.median(labels[:500]) != labels[-1]


@pytest.mark.parametrize("size", [4, 20])
def test_a_small_cluster_survives_when_there_is_room(size):
    points, truth = blobs([[0, 0], [10, 0], [50, 50]], [600, 600, size])
    assert same_clusters(cluster_points(points, 3).labels, truth)


def test_spare_components_are_grouped_by_distance():
    points, truth = blobs([[x + step, 0] for x in (0, 1000, 2000) for step in (0, 30, 60)], 40)
    result = cluster_points(points, 3)
    assert_consistent(result, 3)
    assert same_clusters(result.labels, truth // 3)


@pytest.mark.parametrize("copies", [3, 5, 20])
def test_nearly_equal_rows_do_not_hide_the_shapes(copies):
    points, truth = make_moons(400, noise=0.04, random_state=0)
    jittered = np.random.default_rng(0).normal(points.repeat(copies, axis=0), 1e-9)
    assert same_clusters(cluster_points(jittered, 2).labels, truth.repeat(copies))


def test_a_pile_of_copies_is_a_cluster_only_if_it_stands_apart():
    points, truth = blobs([[0, 0], [7, 0]], 300)
    inside = cluster_points(np.vstack([points, np.zeros((2000, 2))]), 2)
    assert adjusted_mutual_info_score(truth, inside.labels[:600]) > 0.95
    apart = cluster_points(np.vstack([points, np.full((300, 2), 40)]), 3)
    assert adjusted_mutual_info_score(np.r_[truth, [2] * 300], apart.labels) > 0.95


@pytest.mark.parametrize("settings", [{}, {"mode": "ratio"}, {"method": "lloyd"}, {"method": "recursive"}])
@pytest.mark.parametrize("seed", range(8))
def test_copies_stay_together_for_every_k(settings, seed):
    rng = np.random.default_rng(seed)
    sites = rng.standard_cauchy((rng.integers(1, 9), 2))
    rows = rng.permutation(np.arange(len(sites)).repeat(rng.choice([1, 2, 30], len(sites))))
    for k in range(1, len(sites) + 1):
        result = cluster_points(sites[rows], k, **settings)
        assert len(set(zip(rows, result.labels, strict=True))) == len(sites)
        if len(rows) > 1:
            assert_consistent(result, result.k if settings.get("method") == "lloyd" else k)


def test_too_few_points():
    for k in (1, None):
        assert cluster_points([[3.0, 4.0]], k).labels.tolist() == [0]
        assert cluster_points([[3.0, 4.0]], k).predict([[0, 0]]).tolist() == [0]
        assert cluster_points(np.ones((50, 2)), k).k == 1
    with pytest.raises(InputError, match=r"k=2 .* points number 1"):
        cluster_points([[3.0, 4.0]], 2)
    with pytest.raises(InputError, match=r"k=3 .* distinct points number 2"):
        cluster_points([[0], [1]] * 20, 3)


@pytest.mark.parametrize("dim", [2, 10])
@pytest.mark.parametrize("count", [1, 2, 5])
def test_k_is_chosen_despite_outliers(count, dim):
    points, truth = blobs(np.outer(9 * np.arange(count), np.eye(dim)[0]), 300)
    result = cluster_points(np.vstack([points, blobs(np.full((1, dim), 90), 4)[0]]))
    assert same_clusters(result.labels[:-4], truth)
    assert result.k == count


@pytest.mark.parametrize(
    "rule", [partial(radius_graph, radius=1.0), lambda X: gaussian_graph(X, 1.0).weights.toarray()]
)
def test_any_graph_rule(rule):
    points, _ = blobs([[0, 0], [6, 0], [40, 40]], [150, 150, 1])
    result = cluster_points(points, 2, graph=rule)
    np.testing.assert_array_equal(result.labels, cluster(rule(points), 2).labels)
    assert pickle.loads(pickle.dumps(result)).predict([[0, 0], [6, 0], [40, 40]]).tolist() == [0, 1, 1]
    with pytest.raises(InputError, match="one vertex a point"):
        cluster_points(points, 2, graph=lambda X: rule(X[:9]))


def test_sparse_documents_by_cosine():
    rng = np.random.default_rng(0)
    truth = np.arange(300) % 3
    counts = rng.poisson(np.where(np.arange(900) % 3 == truth[:, None], 0.08, 0.002)) * rng.integers(
        1, 50, (300, 1)
    )
    result = cluster_points(sparse.csr_array(counts[:240]), 3, metric="cosine")
    assert same_clusters(np.r_[result.labels, result.predict(counts[240:])], truth)
    np.testing.assert_allclose(result.transform(sparse.csr_array(3 * counts[:240])), result.coordinates)


def test_new_points_follow_their_neighbours():
    points, truth = make_moons(700, noise=0.07, random_state=0)
    fitted = points[:500].copy()
    result = pickle.loads(pickle.dumps(cluster_points(fitted, 2)))
    assert same_clusters(np.r_[result.labels, result.predict(points[500:])], truth)
    np.testing.assert_array_equal(result.predict(fitted), result.labels)
    np.testing.assert_allclose(result.transform(fitted), result.coordinates)
    assert same_clusters(result.transform(points[500:])[:, 1] > 0, truth[500:])
    assert result.predict(np.empty((0, 2))).shape == (0,)
    assert result.transform(fitted[0]).shape == (1, 2)


@pytest.mark.parametrize("size", [20, 400])
def test_very_far_new_points_get_an_answer(size):
    result = cluster_points(blobs([[0, 0], [9, 0]], size)[0], 2)
    assert result.predict([[-1e6, 0], [1e6, 0]]).tolist() == [0, 1]
    assert np.isfinite(result.transform([[1e300, -1e300]])).all()


def test_results_keep_their_own_points():
    points, _ = blobs([[0, 0], [9, 0]])
    result = cluster_points(points, 2)
    points[:] = points[::-1]
    assert result.predict([[0, 0], [9, 0]]).tolist() == [0, 1]


def test_frames_are_matched_by_name():
    frame = pd.DataFrame(blobs([[0, 0], [9, 0]])[0], columns=["x", "y"]).rename(index=str)
    result = cluster_points(frame, 2)
    assert result.to_dict()["199"] == 1
    np.testing.assert_array_equal(result.predict(frame[["y", "x"]]), result.labels)
    with pytest.raises(InputError, match="column 'y'"):
        result.predict(frame.rename(columns={"y": "z"}))
    with pytest.raises(InputError, match="3 columns"):
        result.predict(np.ones((4, 3)))


@pytest.mark.parametrize("dim", [2, 16])
def test_threads_do_not_change_the_result(dim):
    points = np.random.default_rng(0).normal(size=(9000, dim))
    stages = []
    one = cluster_points(points, 4, threads=1, progress=lambda stage, _: stages.append(stage))
    three = cluster_points(points, 4, threads=3)
    np.testing.assert_array_equal(one.graph.weights.data, three.graph.weights.data)
    np.testing.assert_array_equal(one.labels, three.labels)
    assert "finding neighbours" in stages


def test_a_wrapped_default_rule_keeps_its_metric():
    points = blobs([[9, 0], [0, 9]])[0]
    result = cluster_points(points, 2, graph=lambda X: knn_graph(X, 8, metric="cosine"))
    assert result.predict([[1e-3, 0], [0, 1e-3]]).tolist() == [0, 1]


@pytest.mark.parametrize("graph", [nx.path_graph(5), knn_graph(np.arange(5))])
def test_a_graph_is_not_taken_for_points(graph):
    with pytest.raises(InputError, match="use cluster"):
        cluster_points(graph, 2)
