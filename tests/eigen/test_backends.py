"""The threads' block operations against plain NumPy, and the GPU's policy run on NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.hard_graphs import HARD
from support.numpy_backend import NumpyBackend, NumpyBlocks, numpy_hierarchy
from support.preconditioners import centred, laplacian_of, noise, operator_of
from support.spectra import EPS, reference_values

from eigencut import Graph, spectrum
from eigencut._eigen import fallback
from eigencut._eigen.backends.backend import CPU, CudaBackend
from eigencut._eigen.backends.cpu.blocks import ThreadedBlocks
from eigencut._eigen.backends.cpu.multigrid import hierarchy
from eigencut._eigen.convergence import Tolerance
from eigencut._eigen.problem import Eigenproblem
from eigencut._eigen.solve import choose_plan
from eigencut._runtime.context import session
from eigencut._spectral.components import lowest_pairs


@pytest.mark.parametrize("tau", [0, 0.7])
@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-4), (np.float64, 1e-12)])
def test_block_operations_match_numpy(dtype, error, tau):
    operator, rng = operator_of("power_law_whiskers", 20_001, tau=tau), np.random.default_rng(0)
    both = (
        ThreadedBlocks(operator.float32 if dtype is np.float32 else operator, 3, 16, operator),
        NumpyBlocks(operator, dtype),
    )
    both[0].randomize(range(3))
    for panel in range(3):
        both[1].copy_from(both[0], panel, panel)

    def agree(operation):
        for found, expected in zip(*map(operation, both), strict=True):
            assert_allclose(found, expected, atol=error * np.abs(expected).max())

    table, order = rng.normal(size=(33, 16)), rng.permutation(operator.size).astype(np.uint32)
    agree(lambda blocks: blocks.gram([0, 1]))
    agree(lambda blocks: blocks.residuals([0], np.abs(table[0])))
    for blocks in both:
        blocks.chebyshev_steps([0], [2], [(2.0, 3.0, -1.0), (-0.1, 0.2, 0.0)])
        blocks.combine([0, 1], table[:-1], table[-1], [1], plus=[2])
    agree(lambda blocks: map(blocks.columns, range(3)))
    agree(lambda blocks: [blocks.export([1, 2], table[:-1, :5], table[-1, :5], order)])


@pytest.mark.parametrize("name", ["grid_2d", "grid_3d", "cycle_times_clique"])
def test_the_cycle_with_polynomial_smoothing_is_symmetric_and_close_to_the_inverse(name):
    operator = operator_of(name, 3000)
    x = noise(operator.size)
    rhs, out = laplacian_of(operator) @ x, np.empty_like(x)
    numpy_hierarchy(hierarchy(operator.float32)).solve(rhs, out)
    products = rhs.T @ centred(out)
    assert_allclose(products, products.T, atol=1e-5 * products.max())
    assert_allclose(products.diagonal(), (rhs * x).sum(axis=0), rtol=0.3)


def on_numpy(graph, k, mode="normalized", solver="auto", tol=1e-6):
    with session():
        return lowest_pairs(
            Eigenproblem.laplacian(graph, mode, True), Tolerance(k, tol), solver, NumpyBackend()
        )


def test_a_gpu_filters_first_and_leaves_small_graphs_to_the_host():
    def plan(size, backend):
        return choose_plan(
            Eigenproblem.laplacian(Graph(HARD["grid_2d"](size, 0).W), "ratio"), 3, "auto", backend
        )

    assert plan(3000, CPU).iterations == ("multilevel", "factorized")
    assert plan(3000, CudaBackend()).iterations == ("filtered", "multilevel", "factorized")
    assert plan(1000, CudaBackend()) == plan(1000, CPU)


@pytest.mark.parametrize(
    ("name", "size", "methods"),
    [
        ("expander", 600, ("filtered",)),
        ("grid_2d", 600, ("filtered",)),
        ("star", 600, ("filtered",)),
        ("path", 5000, ("filtered", "multilevel")),
        ("knn_outliers", 600, ("filtered",)),
        ("wide_weights", 600, ("filtered", "factorized")),
    ],
)
def test_the_gpus_policy_solves_hard_graphs(name, size, methods):
    case = HARD[name](size, 0)
    found = on_numpy(Graph(case.W), 6)
    assert found.converged
    assert_allclose(found.values, reference_values(case, 6, "normalized"), rtol=1e-6, atol=256 * EPS)
    assert found.work.methods == methods


@pytest.mark.parametrize("solver", ["filtered", "multilevel"])
@pytest.mark.parametrize(("name", "k"), [("torus_2d", 3), ("star", 5)])
def test_the_gpus_policy_gives_the_canonical_basis(name, k, solver):
    graph = Graph(HARD[name](500, 0).W)
    found = on_numpy(graph, k, solver=solver, tol=0)
    assert "dense" not in found.work.methods
    assert_allclose(found.vectors, spectrum(graph, k, solver="dense").vectors, atol=1e-8)


def test_the_device_takes_over_from_the_hosts_factorized_attempt(monkeypatch):
    kinds, attempt = [], fallback.FallbackChain._attempt

    def spy(*args):
        result = attempt(*args)
        kinds.append(type(result.blocks))
        return result

    monkeypatch.setattr(fallback.FallbackChain, "_attempt", spy)
    found = on_numpy(Graph(HARD["star"](600, 2).W), 5, solver="factorized", tol=0)
    assert (kinds[0], kinds[-1], found.solver) == (ThreadedBlocks, NumpyBlocks, "filtered")
    assert_allclose(found.values, [0, 1, 1, 1, 1])
