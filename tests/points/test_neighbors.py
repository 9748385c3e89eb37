"""Neighbour search, against all pairwise distances."""

import multiprocessing

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from eigencut._points.build import approximate, duplicates, neighbors
from eigencut._points.build.neighbors import NeighborSearch
from eigencut._runtime.context import session


def nearest_by_sorting(points, k):
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    indices = distances.argsort(axis=1, kind="stable")[:, :k]
    return indices, np.take_along_axis(distances, indices, 1)


def recall(found, truth):
    return (found[:, :, None] == truth[:, None, :]).any(axis=2).mean()


def curved_sheet(n, latent, dim=40):
    rng = np.random.default_rng(0)
    return np.tanh(rng.normal(size=(n, latent)) @ rng.normal(size=(latent, dim)) / latent**0.5)


@pytest.mark.parametrize("n", [9, 200, 2300])
@pytest.mark.parametrize("dim", [1, 2, 5, 30])
@pytest.mark.parametrize("tied", [False, True])
def test_exact_search_breaks_ties_to_the_lower_index(n, dim, tied):
    rng = np.random.default_rng(n + dim)
    points = rng.integers(4, size=(n, dim)).astype(float) if tied else rng.normal(size=(n, dim))
    indices, distances = nearest_by_sorting(points, 8)
    found = NeighborSearch(points).self_query(8)
    np.testing.assert_array_equal(found.indices, indices)
    np.testing.assert_allclose(found.distances, distances, rtol=1e-12)


@pytest.mark.parametrize("dim", [2, 20])
@pytest.mark.parametrize("unit", [1e-300, 1e-30, 0.1, 3e25, 1e300])
def test_ties_survive_a_change_of_unit(dim, unit):
    points = np.random.default_rng(0).integers(9, size=(400, dim)).astype(float)
    indices, distances = nearest_by_sorting(points, 6)
    found = NeighborSearch(points * unit).self_query(6)
    np.testing.assert_array_equal(found.indices, indices)
    np.testing.assert_allclose(found.distances / unit, distances, rtol=1e-12)


@pytest.mark.parametrize("offset", [1e4, 1e9])
@pytest.mark.parametrize("n", [900, 2500])
def test_products_tell_close_rows_apart_far_from_the_centre(n, offset):
    points = np.random.default_rng(0).normal(size=(n, 20))
    points[::3] += offset
    points[7] = 1e60
    found = NeighborSearch(points).self_query(5)
    np.testing.assert_array_equal(found.indices, nearest_by_sorting(points, 5)[0])


@pytest.mark.parametrize("spread", [1, 4, 30])
def test_far_cells_are_passed_over_without_loss(spread):
    rng = np.random.default_rng(spread)
    points = rng.normal(spread * rng.normal(size=(12, 9))[rng.geometric(0.4, 3000) % 12])
    search, (indices, distances) = NeighborSearch(points), nearest_by_sorting(points, 10)
    np.testing.assert_array_equal(search.self_query(10).indices, indices)
    assert spread < 30 or search._method.rows_visited(points, distances[:, -1:]) < 2000


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_narrow_types_neither_wrap_nor_round(dtype):
    points = np.random.default_rng(0).integers(256, size=(300, 17))
    found = NeighborSearch(points.astype(dtype)).self_query(5)
    np.testing.assert_array_equal(found.indices, nearest_by_sorting(points, 5)[0])


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_rows_that_all_tie(container):
    points = 0.1 * np.eye(300)
    np.testing.assert_array_equal(
        NeighborSearch(container(points)).self_query(4).indices, nearest_by_sorting(points, 4)[0]
    )


def test_sparse_rows_match_dense_ones():
    points = sparse.random_array((300, 400), density=0.02, rng=0, format="csr")
    found = NeighborSearch(points).self_query(7)
    np.testing.assert_array_equal(found.indices, nearest_by_sorting(points.toarray(), 7)[0])


@pytest.mark.parametrize("dim", [2, 12])
def test_queries_find_their_nearest_rows(dim):
    points, queries = np.split(np.random.default_rng(0).normal(size=(450, dim)), [400])
    found = NeighborSearch(points).query(queries, 4)
    np.testing.assert_array_equal(found.indices, cdist(queries, points).argsort(axis=1)[:, :4])


def approximated(points, k=10, threads=None):
    with session(threads):
        return NeighborSearch(points)._approximate(k)


@pytest.fixture
def small_is_large(monkeypatch):
    """Let ten thousand rows be searched as a hundred thousand would."""
    monkeypatch.setattr(neighbors, "_CHEAP_WORK", 0)
    monkeypatch.setattr(approximate, "_CELL_ROWS", 40)
    monkeypatch.setattr(approximate, "_DISTANCE_COST", 3)


def assert_nearly_exact(points, found):
    n, k = found.indices.shape
    some = np.arange(0, n, 20)
    assert recall(found.indices[some], NeighborSearch(points).query(points[some], k + 1).indices) >= 0.98
    assert (np.diff(np.sort(np.c_[found.indices, np.arange(n)]), axis=1) > 0).all()  # no repeats, no loops
    assert (np.diff(found.distances, axis=1) >= 0).all()
    measured = np.linalg.norm(points[found.indices[some]] - points[some, None], axis=2)
    np.testing.assert_allclose(found.distances[some], measured, rtol=1e-4)


def test_approximate_search_is_the_same_on_any_threads_and_after_a_fork(small_is_large):
    points = curved_sheet(10_000, 8) * 1e-25 + 1e-22
    found = approximated(points, threads=3)
    assert_nearly_exact(points, found)
    np.testing.assert_array_equal(approximated(points, threads=1), found)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(approximated, (points, 10, 2)).get(120), found)


@pytest.mark.parametrize("k", [1, 15, 70])
@pytest.mark.parametrize("first_recall", [0.3, 0.94])
def test_approximate_search_tries_harder_until_it_finds_enough(k, first_recall, small_is_large, monkeypatch):
    monkeypatch.setattr(approximate, "_FIRST_RECALL", first_recall)
    points = curved_sheet(10_000, 10)
    assert_nearly_exact(points, approximated(points, k))


def test_approximate_search_serves_outliers_and_clumps(small_is_large):
    points, rng = curved_sheet(10_000, 8), np.random.default_rng(1)
    points[:200] *= 10 ** rng.uniform(0, 6, (200, 1))
    points[200:500] = points[200] + 1e-2 * rng.normal(size=(300, 40))
    assert_nearly_exact(points, approximated(points))


def test_points_without_structure_are_searched_exactly(small_is_large):
    assert approximated(np.random.default_rng(0).normal(size=(6_000, 200))) is None


@pytest.mark.parametrize("collide", [False, True])
def test_first_copies(collide, monkeypatch):
    if collide:
        monkeypatch.setattr(duplicates, "_hashes", lambda rows: np.zeros(len(rows), np.uint64))
    points = np.array([[1, 2], [0.0, 1], [1, 2], [-0.0, 1], [2, 1], [0, 1]])
    assert duplicates.first_copies(points).tolist() == [0, 1, 0, 1, 4, 1]
