"""Diffusion maps against dense powers of the walk."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

from eigencut import Graph, InputError, diffusion_map, knn_graph


def kernel(n, loops):
    points = np.random.default_rng(0).random((n, 2)) ** 2
    return np.exp(-cdist(points, points, "sqeuclidean") / 0.05) - (not loops) * np.eye(n)


def walk(weights, alpha):
    discount = weights.sum(axis=1) ** alpha
    weights = weights / discount / discount[:, None]
    return weights / weights.sum(axis=1)[:, None], weights.sum(axis=1) / weights.sum()


@pytest.mark.parametrize("loops", [False, True])
@pytest.mark.parametrize("alpha", [0, 0.5, 1])
@pytest.mark.parametrize("time", [None, 0, 1, 4])
def test_all_coordinates_give_the_diffusion_distance(time, alpha, loops):
    step, stationary = walk(weights := kernel(30, loops), alpha)
    if time is None:
        laws = np.linalg.inv(np.eye(30) - step + stationary) - np.eye(30)
    else:
        laws = np.linalg.matrix_power(step, time)
    expected = np.sqrt(((laws - laws[7]) ** 2 / stationary).sum(axis=1))
    assert_allclose(diffusion_map(weights, 29, alpha=alpha, time=time).distances_from(7), expected, atol=1e-9)


def test_an_iterative_solve_matches_lapack_on_any_threads_and_at_any_scale():
    weights = knn_graph(np.random.default_rng(0).normal(size=(900, 3)) * [3, 2, 1]).weights
    step, stationary = walk(weights.toarray(), 1)
    values, vectors = linalg.eigh(stationary[:, None] * step, np.diag(stationary))
    values, vectors = values[-2:-7:-1], vectors[:, -2:-7:-1]
    found = diffusion_map(weights, 5, time=3)
    assert_allclose(1 - found.values, 1 - values, rtol=1e-6)
    assert_allclose(abs(found.coordinates), abs(vectors) * values**3, atol=1e-2)
    assert_array_equal(diffusion_map(weights * 2.0**900, 5, time=3, threads=1).coordinates, found.coordinates)


def test_pseudotime_follows_an_unevenly_sampled_spiral():
    times = np.sort(np.random.default_rng(0).beta(2, 3, 800))
    spiral = (1 + times[:, None]) * np.c_[np.cos(9 * times), np.sin(9 * times)]
    assert spearmanr(diffusion_map(knn_graph(spiral, 20), 8).distances_from(0), times)[0] > 0.999


def test_each_component_is_mapped_alone():
    parts = [np.ones((2, 2)), kernel(20, True), np.zeros((1, 1))]
    order = np.r_[0, 2:12, 22, 1, 12:22]
    found = diffusion_map(sparse.block_diag(parts, "csr")[order][:, order], 4)
    alone, rows = diffusion_map(parts[1], 4), (order >= 2) & (order < 22)
    assert_allclose(found.coordinates[rows], alone.coordinates, atol=1e-12)
    assert_allclose(found.values, alone.values)
    assert_array_equal(np.isfinite(found.distances_from(1)), rows)
    assert "3 components" in found.notes[0] and not alone.notes


def test_vertices_go_by_name_and_a_faint_link_stays_finite():
    found = diffusion_map(Graph.from_edges(list("abc"), list("bcd"), [1, 1e-300, 1]), 2)
    distances = found.distances_from("d")
    assert distances[3] == 0 and np.isfinite(distances).all() and distances[:2].min() > 1e6
    assert_array_equal(found.distances_from(3), distances)
    with pytest.raises(InputError, match="root 'e' is no vertex"):
        found.distances_from("e")


@pytest.mark.parametrize(
    ("dim", "options", "message"),
    [(4, {}, "at most 3"), (2, {"alpha": 2}, "alpha"), (2, {"time": -1}, "time")],
)
def test_bad_options_are_named(dim, options, message):
    with pytest.raises(InputError, match=message):
        diffusion_map(nx.path_graph(4), dim, **options)


def test_a_kernel_in_a_data_frame_keeps_its_diagonal_and_names():
    kernel, names = np.exp(-(np.subtract.outer(range(5), range(5)) ** 2) / 4), list("abcde")
    result = diffusion_map(pd.DataFrame(kernel, names, names).iloc[:, ::-1], 2)
    assert result.to_dict() == dict(zip(names, diffusion_map(kernel, 2).coordinates.tolist(), strict=True))
