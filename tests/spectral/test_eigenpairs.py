"""`eigenpairs` against closed forms and LAPACK, on finite element matrices and on others."""

import functools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh
from support.elements import box, sphere

from eigencut import InputError, eigenpairs, laplacian
from eigencut._eigen.precond import exact_cholesky


@functools.cache
def plate(n=700, jitter=0.24):
    mesh = box(n, jitter=jitter)
    return (*mesh.matrices(), mesh.boundary)


def as_matrix(mass, n):
    mass = np.ones(n) if mass is None else mass
    return sparse.diags_array(mass) if mass.ndim == 1 else mass


def assert_solves(found, A, mass, expected=None):
    M, k = as_matrix(mass, A.shape[0]), len(found.values)
    if expected is None:
        expected = linalg.eigh(A.toarray(), M.toarray(), eigvals_only=True)[:k]
    x, floor = found.vectors, 1e-10 * expected[-1] + 1e-11
    assert_allclose(found.values, expected, rtol=1e-6, atol=floor)
    assert (abs(found.values - expected) <= found.errors + floor).all()
    assert_allclose(x.T @ (M @ x), np.eye(k), atol=1e-9)
    assert_allclose(x.T @ (A @ x), np.diag(found.values), atol=2e-6 * expected[-1] + floor)


@pytest.mark.parametrize("consistent", [False, True])
@pytest.mark.parametrize("fixed", [False, True])
def test_a_rectangle_has_the_modes_of_the_membrane(fixed, consistent):
    A, M, boundary = plate(12_000)
    assert sparse.triu(A, 1).max() > 0.1
    if fixed:
        A, M = (matrix[~boundary][:, ~boundary] for matrix in (A, M))
    found = eigenpairs(A, 12, mass=M if consistent else M.sum(axis=1))
    waves = np.arange(int(fixed), 9) * np.pi
    assert_allclose(found.values, np.sort(np.add.outer(waves**2, (waves / 0.7) ** 2), None)[:12], rtol=5e-3)
    assert found.work.methods == ("multilevel",) and found.work.iterations <= 9


@pytest.mark.parametrize("consistent", [False, True])
def test_a_sphere_has_the_spherical_harmonics(consistent):
    mesh = sphere(6000)
    A, M = mesh.matrices()
    found = eigenpairs(A, 16, mass=M if consistent else M.sum(axis=1))
    degrees = np.repeat(np.arange(4), 2 * np.arange(4) + 1)
    assert_allclose(found.values, degrees * (degrees + 1), rtol=4e-3)
    assert_allclose(np.linalg.norm(found.vectors[:, 1:4], axis=1), (3 / 4 / np.pi) ** 0.5, rtol=2e-3)


@pytest.mark.parametrize("consistent", [False, True])
@pytest.mark.parametrize(("n", "jitter", "k"), [(60, 0.24, 54), (700, 0, 1), (700, 0.24, 9), (700, 0.48, 20)])
def test_values_and_vectors_match_lapack(n, jitter, k, consistent):
    A, M, _ = plate(n, jitter)
    mass = M if consistent else M.sum(axis=1)
    assert_solves(eigenpairs(A, k, mass=mass), A, mass)


def test_slivers_neither_slow_multigrid_nor_swell_the_errors():
    A, M, _ = plate(12_000, 0.4)
    assert sparse.triu(A, 1).max() > 100
    found = eigenpairs(A, 12, mass=M)
    assert found.work.methods == ("multilevel",) and found.work.iterations <= 9
    assert (found.errors <= 1e-6 * found.values).all()
    assert_solves(found, A, M, np.sort(eigsh(A, 12, M, sigma=-1)[0]))


def test_the_mass_needs_no_positive_row_sums():
    local = np.array([[7, -8, 1], [-8, 16, -8], [1, -8, 7]]), np.array([[4, -3, -2], [-3, 16, 2], [-2, 2, 4]])
    ends = 2 * np.arange(250)[:, None] + np.arange(3)
    places = np.repeat(ends, 3, axis=1).ravel(), np.tile(ends, 3).ravel()
    A, M = (sparse.csr_array((np.tile(part.ravel(), 250), places)) for part in local)
    assert_solves(eigenpairs(A, 6, mass=M), A, M)


@pytest.mark.parametrize("consistent", [False, True])
@pytest.mark.parametrize("style", ["cleared", "rows only", "penalty 1e30", "penalty 1e10"])
def test_dirichlet_rows_give_the_modes_of_the_inner_rows(style, consistent):
    A, M, boundary = plate()
    M = M if consistent else sparse.diags_array(M.sum(axis=1)).tocsr()
    inner, ones = (sparse.diags_array(1.0 * rows) for rows in (~boundary, boundary))
    expected = eigenpairs(A[~boundary][:, ~boundary], 6, mass=M[~boundary][:, ~boundary], tol=0)
    if style.startswith("penalty"):
        A = A + float(style.split()[1]) * ones
    else:
        columns = inner if style == "cleared" else inner + ones
        A, M = inner @ A @ columns + ones, inner @ M @ columns
    found = eigenpairs(A, 6, mass=M)
    assert_solves(found, A, M, expected.values)
    assert_allclose(found.vectors[~boundary], expected.vectors, atol=1e-2)
    assert abs((A @ found.vectors - M @ found.vectors * found.values)[boundary]).max() < 1e-9
    assert found.notes == (f"rows held at 0, by a penalty or for want of mass: {boundary.sum()}",)


def test_dirichlet_rows_that_keep_their_mass_are_part_of_the_problem():
    A, M, boundary = plate()
    inner, ones = (sparse.diags_array(1.0 * rows) for rows in (~boundary, boundary))
    A = inner @ A @ inner + ones
    for mass in (M, M.sum(axis=1), inner @ M @ inner + ones / 70):
        assert_solves(found := eigenpairs(A, 5, mass=mass), A, mass)
    assert "3 of the pairs belong to single rows" in found.notes[0]


@pytest.mark.parametrize("k", [1, 2, 9])
def test_separate_bodies_and_unused_points(k):
    (A, M, boundary), (B, N, _) = plate(), plate(60)
    A = sparse.block_diag([A, B + sparse.diags_array(1.0 * boundary[: B.shape[0]]), 2 * B], "csr")
    M = sparse.block_diag([M, N, N], "csr")
    assert_solves(found := eigenpairs(A, k, mass=M), A, M)
    padded = eigenpairs(sparse.block_diag([A, [[0]]]), k, mass=sparse.block_diag([M, [[0]]]))
    assert_array_equal(padded.vectors, np.vstack([found.vectors, np.zeros(k)]))


def truss():
    """Pin-jointed bars in the plane, whose stiffness has three rigid motions."""
    mesh = box(350, jitter=0.2)
    ends = np.unique(np.sort(np.c_[mesh.cells.ravel(), np.roll(mesh.cells, 1, 1).ravel()]), axis=0)
    along = np.subtract(*mesh.points[ends.T])
    places = np.arange(len(ends)).repeat(4), (2 * ends[:, :, None] + [0, 1]).ravel()
    stretch = sparse.csr_array((np.c_[along, -along].ravel(), places))
    return stretch.T @ stretch


GRID = laplacian(nx.grid_2d_graph(25, 25))
OTHERS = {
    "truss": truss,
    "normalized": lambda: sparse.csr_array(nx.normalized_laplacian_matrix(nx.grid_2d_graph(20, 31))),
    "signless": lambda: abs(GRID),
    "biharmonic": lambda: GRID @ GRID,
    "network": lambda: abs(laplacian(nx.barabasi_albert_graph(600, 3, seed=0))),
    "star": lambda: laplacian(nx.star_graph(500)),
    "diagonal": lambda: sparse.diags_array(np.arange(500.0)[::-1]),
}


@pytest.mark.parametrize("name", OTHERS)
def test_any_semidefinite_matrix_will_do(name):
    A = OTHERS[name]()
    assert_solves(eigenpairs(A, 7), A, None)


def test_a_consistent_mass_with_one_huge_eigenspace():
    A = laplacian(nx.star_graph(500))
    M = abs(A) + sparse.eye_array(501)
    assert_solves(eigenpairs(A, 5, mass=M), A, M)


def test_a_matrix_too_wide_to_factorise_is_preconditioned_by_its_diagonal(monkeypatch):
    monkeypatch.setattr(exact_cholesky, "_WIDEST_SEPARATOR", 0)
    A = OTHERS["signless"]() + sparse.diags_array(1e11 * (np.arange(625) == 0))
    assert_solves(found := eigenpairs(A, 4, tol=1e-12), A, None, linalg.eigvalsh(A[1:, 1:].toarray())[:4])
    assert found.solver == "factorized"


def test_rounded_entries_keep_their_null_vector():
    A, M, _ = plate()
    expected, printed = eigenpairs(A, 5, mass=M).values, A.copy()
    printed.data = printed.data.round(6)
    for rounded in (A.astype(np.float32), printed):
        found = eigenpairs(rounded, 5, mass=M)
        assert_allclose(found.values, expected, rtol=1e-5)
        assert "rounding" in found.notes[0]
    assert_allclose(eigenpairs(A + 1e-4 * M, 1, mass=M).values, 1e-4, rtol=1e-4)


def test_threads_and_units_change_no_digit_and_input_is_left_alone():
    A, M, _ = plate(12_000)
    before, found = A.copy(), eigenpairs(A, 5, mass=M, threads=1)
    assert_array_equal(eigenpairs(A, 5, mass=M, threads=3).vectors, found.vectors)
    assert_array_equal(eigenpairs(A * 2.0**200, 5, mass=M * 2.0**-100).values, found.values * 2.0**300)
    assert_array_equal(A.data, before.data)
    assert list(found.to_frame()) == ["vertex", "v1", "v2", "v3", "v4", "v5"]


def with_edge(A, weight, i=300, j=301):
    return A + sparse.csr_array((weight * np.array([1, -1, -1, 1]), ([i, i, j, j], [i, j, i, j])), A.shape)


@pytest.mark.parametrize("k", [1, 6])
@pytest.mark.parametrize("n", [400, 12_000])
def test_an_indefinite_matrix_is_refused_wherever_the_fault_lies(n, k):
    A, M, _ = plate(n)
    shifted = A - 15 * M + 15 * sparse.diags_array(M.sum(axis=1) * (np.arange(A.shape[0]) < 30) * n / 25)
    for wrong in (with_edge(A, -2.6), A - 5 * M, shifted):
        with pytest.raises(InputError, match="not positive semidefinite"):
            eigenpairs(wrong, k, mass=M)


PATH = np.array([[1.0, -1, 0], [-1, 2, -1], [0, -1, 1]])


@pytest.mark.parametrize(
    ("A", "k", "mass", "message"),
    [
        (-PATH, 1, None, "not positive semidefinite.*pass its negative"),
        (1 - np.eye(3), 1, None, "use spectrum"),
        ([[1, 2], [2, 1]], 1, None, "eigenvalue of -1"),
        (PATH + np.eye(3, k=1) / 2, 1, None, r"not symmetric: the entry at \(0, 1\) is -0.5"),
        ([[1, 0], [-1, 2]], 1, None, "Dirichlet row's column"),
        (PATH * [1, np.nan, 1], 1, None, r"not finite at \(0, 1\)"),
        (np.ones((2, 3)), 1, None, "square"),
        (PATH * 1j, 1, None, "real"),
        (PATH, 4, None, "at most 3"),
        (PATH, 1, [1, 1], r"shape \(3,\) or \(3, 3\)"),
        (PATH, 1, [1, 0, 1], "mass is not positive definite: row 1"),
        (PATH, 1, [1, 1, -1], "mass is not positive definite: row 2"),
        (PATH, 1, abs(PATH), "mass is not positive definite"),
        (PATH, 1, np.eye(3) + np.triu(np.ones(3)), "mass is not symmetric"),
    ],
)
def test_bad_input_is_refused_by_name(A, k, mass, message):
    with pytest.raises(InputError, match=message):
        eigenpairs(A, k, mass=mass)


def test_a_data_frame_names_the_rows():
    frame = pd.DataFrame([[2, -1], [-1, 2]], ["a", "b"], ["a", "b"])
    assert list(eigenpairs(frame, 1).to_dict()) == ["a", "b"]
