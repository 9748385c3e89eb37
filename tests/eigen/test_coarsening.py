"""Smoothed aggregation against the Galerkin product P'LP, and elimination against the Schur complement."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support.preconditioners import as_sparse, assert_close, laplacian_of, operator_of

from eigencut._eigen.precond.aggregation import aggregate
from eigencut._eigen.precond.elimination import eliminate
from eigencut._runtime.context import session

SINGLE = 1e-6  # a few rounding units of float32
# The last is large enough to be coarsened in parts, on several threads.
AGGREGATED = [("grid_2d", 900), ("image_pixels", 900), ("ring_of_cliques", 900), ("grid_3d", 27_000)]
ELIMINATED = [("path", 500), ("balanced_tree", 1000), ("power_law_whiskers", 900), ("grid_2d", 40_000)]


def coarsened(coarsen, name, n, tau=0.0):
    fine = operator_of(name, n, jitter=0.5, tau=tau).float32
    with session(threads=3):
        maps = coarsen(fine)
    return fine, maps, as_sparse(maps.prolongation, maps.coarse.size)


@pytest.mark.parametrize("tau", [0, 0.3])
@pytest.mark.parametrize(
    ("coarsen", "name", "n"),
    [(aggregate, *case) for case in AGGREGATED] + [(eliminate, *case) for case in ELIMINATED],
)
def test_the_coarse_problem_is_the_galerkin_product_with_lumped_masses(coarsen, name, n, tau):
    fine, maps, prolongation = coarsened(coarsen, name, n, tau)
    galerkin = prolongation.T @ laplacian_of(fine) @ prolongation
    assert_close(laplacian_of(maps.coarse), galerkin, SINGLE)
    assert_close(maps.coarse.diagonal, galerkin.diagonal(), SINGLE)
    assert_allclose(maps.coarse.masses, prolongation.T @ fine.masses, rtol=SINGLE)
    assert_close(as_sparse(maps.restriction, fine.size), prolongation.T, SINGLE)


@pytest.mark.parametrize(("name", "n"), AGGREGATED)
def test_aggregation_interpolates_by_weighted_means_from_far_fewer_vertices(name, n):
    fine, maps, prolongation = coarsened(aggregate, name, n)
    assert prolongation.data.min() > 0
    assert_allclose(prolongation.sum(axis=1), 1, rtol=SINGLE)
    assert prolongation.sum(axis=0).min() > 0
    assert maps.coarse.size < fine.size / 3


@pytest.mark.parametrize(("name", "n"), ELIMINATED)
def test_elimination_gives_the_schur_complement_and_the_harmonic_extension(name, n):
    fine, maps, prolongation = coarsened(eliminate, name, n)
    laplacian, gone, kept = (
        laplacian_of(fine),
        np.flatnonzero(maps.inverse_pivots),
        np.flatnonzero(maps.inverse_pivots == 0),
    )
    block, coupling = laplacian[gone][:, gone], laplacian[gone][:, kept]
    assert block.nnz == len(gone)  # no edge joins two eliminated vertices, so the block is diagonal
    extension = -sparse.diags_array(1 / block.diagonal()) @ coupling

    assert_close(laplacian_of(maps.coarse), laplacian[kept][:, kept] + coupling.T @ extension, SINGLE)
    assert_close(prolongation[gone], extension, SINGLE)
    assert_close(prolongation[kept], sparse.eye_array(len(kept), format="csr"), 0)
    assert_allclose(maps.inverse_pivots[gone], 1 / block.diagonal(), rtol=SINGLE)


@pytest.mark.parametrize(("coarsen", "case"), [(aggregate, AGGREGATED[-1]), (eliminate, ELIMINATED[-1])])
def test_the_coarse_matrix_is_the_same_on_one_thread(coarsen, case):
    fine, maps, _ = coarsened(coarsen, *case)
    with session(threads=1):
        alone = coarsen(fine)
    for found, expected in zip(maps.coarse.matrix, alone.coarse.matrix, strict=True):
        assert_array_equal(found, expected)


def test_elimination_declines_a_graph_whose_vertices_all_have_many_neighbours():
    assert eliminate(operator_of("torus_3d", 1000).float32) is None
