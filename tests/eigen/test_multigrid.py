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

from eigencut._eigen.backends.cpu.multigrid import CoarsestLevel, hierarchy


def levels_of(level):
    return [level] if isinstance(level, CoarsestLevel) else [level, *levels_of(level.coarser)]


def kind_of(level):
    return (
        "coarsest"
        if isinstance(level, CoarsestLevel)
        else "elimination"
        if level.eliminates
        else "aggregation"
    )


def gauss_seidel(laplacian, residual, order):
    """The correction of these vertices, made by one sweep that visits them in this order."""
    return spsolve_triangular(sparse.tril(laplacian[order][:, order], format="csr"), residual[order])


def textbook_cycle(level, rhs):
    """One cycle for L x = rhs from x = 0, in float64, with the hierarchy's prolongations and sweep order."""
    laplacian = laplacian_of(level.operator)
    if isinstance(level, CoarsestLevel):
        return np.linalg.lstsq(laplacian.toarray(), centred(rhs), rcond=1e-10)[0]
    prolongation = as_sparse(level.maps.prolongation, level.coarser.operator.size)
    if level.eliminates:
        coarse = textbook_cycle(level.coarser, prolongation.T @ rhs)
        return prolongation @ coarse + level.maps.inverse_pivots[:, None] * rhs

    runs = [np.arange(*run) for phase in level.phases for run in phase.bounds for _ in range(level.sweeps)]
    x = np.zeros(rhs.shape)
    for run in runs:
        x[run] += gauss_seidel(laplacian, rhs - laplacian @ x, run)
    for _ in range(2 if level.revisited else 1):  # twice in a W-cycle
        x += prolongation @ textbook_cycle(level.coarser, prolongation.T @ (rhs - laplacian @ x))
    for run in runs[::-1]:
        x[run[::-1]] += gauss_seidel(laplacian, rhs - laplacian @ x, run[::-1])
    return x


@pytest.mark.parametrize(
    ("name", "n", "kinds"),
    [
        ("expander", 150, {"coarsest"}),
        ("balanced_tree", 1000, {"elimination", "coarsest"}),
        ("grid_2d", 5000, {"elimination", "aggregation", "coarsest"}),
        ("torus_3d", 4000, {"aggregation", "coarsest"}),
        ("cycle_times_clique", 20_000, {"aggregation", "coarsest"}),  # long enough to be swept in two phases
    ],
)
def test_the_cycle_is_the_textbook_one(name, n, kinds):
    top = hierarchy(operator_of(name, n, jitter=0.5).float32)
    assert set(map(kind_of, levels_of(top))) == kinds
    rhs = noise(top.operator.size)
    assert_close(centred(applied(top, rhs)), centred(textbook_cycle(top, rhs)), 1e-3)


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
    top = hierarchy(operator_of(name, 1000, jitter=0.5).float32)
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
    top = hierarchy(operator_of(name, n, jitter=0.5).float32)
    entries = [len(level.operator.matrix.data) for level in levels_of(top)]
    assert convergence_factor(top) < most
    assert sum(entries) < 3 * entries[0]  # the operator complexity
