"""The multigrid cycle against its textbook form, and bounds on how fast it converges.

The bounds are fitted: they lie about a tenth beyond the measured figures, so a weaker cycle fails.
"""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve_triangular
from support.preconditioners import (
    applied,
    as_dense,
    as_sparse,
    assert_close,
    centred,
    laplacian_of,
    noise,
    operator_of,
    preconditioned_eigenvalues,
)

from eigencut._eigen.precond.multigrid import Coarsest, Eliminating, Smoothing, hierarchy


def levels_of(level):
    return [level, *levels_of(level.coarser)] if level else []


def gauss_seidel(laplacian, defect, order):
    """The correction made by one sweep that visits the vertices in this order."""
    correction = np.empty_like(defect)
    lower = sparse.tril(laplacian[order][:, order], format="csr")
    correction[order] = spsolve_triangular(lower, defect[order])
    return correction


def textbook_cycle(level, load):
    """One cycle for L x = load from x = 0, in float64, with the hierarchy's prolongations and sweep order."""
    laplacian = laplacian_of(level.operator)
    if isinstance(level, Coarsest):
        return np.linalg.lstsq(laplacian.toarray(), centred(load), rcond=1e-10)[0]
    prolongation = as_sparse(level.maps.prolongation, level.coarser.operator.size)
    if isinstance(level, Eliminating):
        coarse = textbook_cycle(level.coarser, prolongation.T @ load)
        return prolongation @ coarse + level.maps.pivots[:, None] * load

    order = np.concatenate([np.arange(*run) for runs in level.phases for run in runs])
    x = gauss_seidel(laplacian, load, order)
    for _ in range(2 if level.revisited else 1):  # twice in a W-cycle
        x += prolongation @ textbook_cycle(level.coarser, prolongation.T @ (load - laplacian @ x))
    return x + gauss_seidel(laplacian, load - laplacian @ x, order[::-1])


@pytest.mark.parametrize(
    ("name", "n", "kinds"),
    [
        ("expander", 150, {Coarsest}),
        ("balanced_tree", 1000, {Eliminating, Coarsest}),
        ("grid_2d", 5000, {Eliminating, Smoothing, Coarsest}),
        ("torus_3d", 4000, {Smoothing, Coarsest}),
        ("cycle_times_clique", 20_000, {Smoothing, Coarsest}),  # long enough to be swept in two phases
    ],
)
def test_the_cycle_is_the_textbook_one(name, n, kinds):
    top = hierarchy(operator_of(name, n, jitter=0.5).single)
    assert set(map(type, levels_of(top))) == kinds
    load = noise(top.operator.size)
    assert_close(centred(applied(top, load)), centred(textbook_cycle(top, load)), 1e-3)


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("balanced_tree", 0.999),  # elimination alone, which is exact
        ("grid_2d", 0.48),
        ("grid_3d", 0.53),
        ("image_pixels", 0.48),
        ("ring_of_cliques", 0.3),
        ("power_law_whiskers", 0.35),
    ],
)
def test_the_cycle_is_symmetric_and_positive_and_never_overshoots(name, least):
    top = hierarchy(operator_of(name, 1000, jitter=0.5).single)
    matrix = as_dense(top, top.operator.size)
    assert_close(matrix, matrix.T, 1e-5)
    values = preconditioned_eigenvalues(top, top.operator)
    assert least < values[0] <= values[-1] < 1.001


def convergence_factor(top, cycles=12):
    """What a cycle multiplies the worst error's energy norm by, from the power method on I - T L."""
    laplacian, error = laplacian_of(top.operator), noise(top.operator.size)
    for _ in range(cycles):
        error /= np.sqrt(np.einsum("ij,ij->j", error, laplacian @ error))
        error = centred(error - applied(top, laplacian @ error))
    return np.sqrt(np.einsum("ij,ij->j", error, laplacian @ error).max())


@pytest.mark.parametrize("n", [4000, 64_000])
@pytest.mark.parametrize(
    ("name", "most"),
    [("grid_2d", 0.52), ("grid_3d", 0.49), ("cycle_times_clique", 0.68), ("anisotropic_grid", 0.52)],
)
def test_convergence_and_cost_are_bounded_whatever_the_size(name, most, n):
    top = hierarchy(operator_of(name, n, jitter=0.5).single)
    entries = [len(level.operator.matrix.data) for level in levels_of(top)]
    assert convergence_factor(top) < most
    assert sum(entries) < 3 * entries[0]  # the operator complexity
