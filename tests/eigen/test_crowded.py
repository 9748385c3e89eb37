"""Eigenvalues that lie close together without being equal, and the dense solver that takes some of them."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from support.hard_graphs import HARD

from eigencut import spectrum
from eigencut._eigen import canonical, lapack, solve


def jittered(graph, spread):
    half = sparse.triu(nx.to_scipy_sparse_array(graph, dtype=float), format="csr")
    half.data *= 1 + spread * np.random.default_rng(0).uniform(-1, 1, half.nnz)
    return half + half.T


def spider(legs):
    return nx.Graph((0 if i % 5 == 1 else i - 1, i) for i in range(1, 5 * legs + 1))


def checked(weights, k):
    laplacian = sparse.csgraph.laplacian(weights).toarray()
    exact, got = np.linalg.eigvalsh(laplacian)[1:k], spectrum(weights, k, mode="ratio")
    np.testing.assert_allclose(got.values[1:], exact, rtol=1e-6)
    np.testing.assert_allclose(
        np.einsum("ij,ij->j", got.vectors, laplacian @ got.vectors)[1:], exact, rtol=3e-6
    )
    assert (abs(got.values[1:] - exact) <= 2 * got.errors[1:] + 1e-12).all()
    return got


@pytest.fixture
def without_lapack(monkeypatch):
    monkeypatch.setattr(solve, "_LAST_RESORT_SIZE", 0)


@pytest.mark.parametrize("spread", [2e-4, 2e-5, 2e-6])
def test_lapack_takes_over_once_a_crowd_has_cost_as_much(spread):
    got = checked(jittered(nx.connected_caveman_graph(9, 70), spread), 20)
    assert got.solver == "dense"
    assert got.work.iterations < 30


@pytest.mark.parametrize("spread", [2e-5, 2e-7])
def test_an_iteration_alone_meets_tol_inside_a_crowd(spread, without_lapack):
    assert checked(jittered(nx.connected_caveman_graph(5, 70), spread), 10).solver != "dense"


@pytest.mark.parametrize("graph", [nx.star_graph(600), spider(120)], ids=["star", "spider"])
@pytest.mark.parametrize("spread", [1e-3, 1e-5, 1e-7, 0])
def test_a_shift_parts_the_crowd_of_a_tree(graph, spread, without_lapack):
    assert checked(jittered(graph, spread), 10).work.iterations < 50


def test_inverse_iteration_gives_a_spider_its_canonical_basis(without_lapack):
    weights = jittered(spider(120), 0)
    dense = spectrum(weights, 6, mode="ratio", solver="dense")
    np.testing.assert_allclose(spectrum(weights, 6, mode="ratio").vectors, dense.vectors, atol=1e-7)


@pytest.mark.parametrize("n", [64, 97, 300])
def test_the_staged_dense_solver_agrees_with_lapack_and_reports_between_stages(n, monkeypatch):
    weights = HARD["expander"](n, 0).W * 1e200
    expected, calls = spectrum(weights, n, mode="ratio"), []
    monkeypatch.setattr(lapack, "_AT_ONCE", 0)
    one = spectrum(weights, n, mode="ratio", threads=1, progress=lambda *_: calls.append(1))
    np.testing.assert_allclose(one.values, expected.values, rtol=1e-12)
    np.testing.assert_allclose(one.vectors, expected.vectors, atol=1e-9)
    np.testing.assert_array_equal(spectrum(weights, n, mode="ratio", threads=3).vectors, one.vectors)
    assert len(calls) >= n / 32


def test_the_canonical_basis_of_a_large_eigenspace_is_found_in_blocks():
    rng = np.random.default_rng(0)
    echelon = np.tril(rng.normal(size=(150, 150)), -1) / 30 + np.eye(150)
    rows = np.repeat(echelon, 3, axis=0)  # two rows in three add nothing
    basis = np.linalg.qr(rows)[0]
    span = basis @ np.linalg.qr(rng.normal(size=(150, 150)))[0]
    rotation, pivots = canonical._first_pivots(span, 150, 1e-8)
    np.testing.assert_array_equal(pivots, 3 * np.arange(150))
    np.testing.assert_allclose(rotation.T @ rotation, np.eye(150), atol=1e-13)
    np.testing.assert_allclose(np.triu((span @ rotation)[pivots], 1), 0, atol=1e-13)
