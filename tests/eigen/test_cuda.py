"""The GPU backend against the CPU's. These tests skip without a device."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support.hard_graphs import HARD
from support.numpy_backend import image_of, numpy_hierarchy

import eigencut
from eigencut._eigen.backends.backend import CudaBackend
from eigencut._eigen.backends.cpu.blocks import ThreadedBlocks
from eigencut._eigen.backends.cpu.multigrid import hierarchy
from eigencut._eigen.backends.cuda.blocks import CudaBlocks
from eigencut._eigen.backends.cuda.matrices import DeviceOperator
from eigencut._eigen.backends.cuda.multigrid import upload_hierarchy
from eigencut._eigen.backends.cuda.runtime import empty, upload
from eigencut._eigen.operator import ScaledProblem
from eigencut._eigen.problem import Eigenproblem
from eigencut._runtime.context import require_cuda, session
from eigencut._spectral.spectrum import regularized_pairs

try:
    require_cuda()
except eigencut.InputError as reason:
    pytestmark = pytest.mark.skip(reason=str(reason))

SIZE = 3000


@pytest.fixture(autouse=True)
def exports(monkeypatch):
    """Send small graphs to the device too, and list the blocks whose vectors came back from it."""
    monkeypatch.setattr(CudaBackend, "fewest_vertices", 0)
    seen, export = [], CudaBlocks.export
    monkeypatch.setattr(CudaBlocks, "export", lambda self, *args: seen.append(self) or export(self, *args))
    return seen


def hard(name, size=SIZE):
    return eigencut.Graph(HARD[name](size, 0).W)


def operator_of(graph, tau=0.0):
    problem = Eigenproblem.regularized(graph, tau) if tau else Eigenproblem.laplacian(graph, "normalized")
    return ScaledProblem(problem).operator


def with_hubs(size=1001):
    """Rows of lengths on both sides of each limit at which the kernels change how they share a row."""
    rng = np.random.default_rng(0)
    lengths = [1, 31, 32, 33, 40, 64, 65, 70, 80, 90, 100, 255, 256, 257, 900]
    weights = sparse.lil_array((size, size))
    for hub, length in enumerate(lengths):
        weights[hub, len(lengths) + rng.choice(size - len(lengths), length, replace=False)] = rng.random(
            length
        )
    for vertex in range(len(lengths), size - 1):
        weights[vertex, vertex + 1] = rng.random()
    return eigencut.Graph(weights, symmetrize="sum")


@pytest.fixture(params=[(True, 0.0), (False, 0.0), (False, 0.7)], ids=["float32", "float64", "regularized"])
def twins(request):
    """The same five panels on the device and on the host, and a test of agreement."""
    single, tau = request.param
    operator = operator_of(with_hubs(), tau)
    device = CudaBlocks(DeviceOperator(operator), np.float32 if single else np.float64)
    host = ThreadedBlocks(operator.float32 if single else operator, 5, device.lanes, operator)
    device.randomize(range(5))
    for panel in range(5):
        host.columns(panel)[:] = device.columns(panel)

    def agree(found, expected, exact=False):
        rounding = np.finfo(float).eps if exact else device.eps
        assert np.isfinite(found).all()
        assert_allclose(found, expected, rtol=0, atol=200 * rounding * np.abs(expected).max())

    return device, host, agree


def test_recurrence_matches_the_host(twins):
    device, host, agree = twins
    for blocks in (device, host):
        blocks.chebyshev_steps([0, 1], [2, 3], [(-1.0, 1.1, 0.0), (-2.0, 2.2, -1.0), (-2.0, 2.2, -1.0)])
    for panel in range(5):
        agree(device.columns(panel), host.columns(panel))


@pytest.mark.parametrize(("known", "exact"), [(0, False), (2, False), (0, True)])
def test_products_match_the_host(twins, known, exact):
    device, host, agree = twins
    for found, expected in zip(*(b.gram([3, 0, 2], known, exact) for b in (device, host)), strict=True):
        agree(found[..., 16 * known :], expected[..., 16 * known :], exact)


@pytest.mark.parametrize("exact", [False, True])
def test_residuals_match_the_host(twins, exact):
    device, host, agree = twins
    values = np.linspace(0, 2, 32)
    for found, expected in zip(
        *(b.residuals([4, 1], values, in_float64=exact) for b in (device, host)), strict=True
    ):
        agree(found, expected, exact)


@pytest.mark.parametrize("plus", [(), (4, 0)])
def test_combination_may_overwrite_its_sources(twins, plus):
    device, host, agree = twins
    table = np.random.default_rng(1).normal(size=(49, 32))
    for blocks in (device, host):
        blocks.combine([2, 0, 1], table[:-1], table[-1], [0, 2], plus)
    for panel in range(5):
        agree(device.columns(panel), host.columns(panel))


def test_export_matches_the_host(twins):
    device, host, agree = twins
    rng = np.random.default_rng(2)
    table, order = rng.normal(size=(33, 19)), rng.permutation(device.size).astype(np.uint32)
    agree(*(blocks.export([1, 3], table[:-1], table[-1], order) for blocks in (device, host)), exact=True)


@pytest.mark.parametrize("tau", [0, 0.1])
@pytest.mark.parametrize("name", ["grid_2d", "grid_3d", "cycle_times_clique"])
def test_the_cycle_matches_its_numpy_twin(name, tau, monkeypatch):
    monkeypatch.setattr("eigencut._eigen.backends.cuda.multigrid._WORTH_A_SECOND_VISIT", 0)
    operator = operator_of(hard(name), tau)
    levels, rhs = (
        hierarchy(operator.float32),
        image_of(operator, np.random.default_rng(3).normal(size=(operator.size, 16))),
    )
    found, expected = empty(rhs.shape), np.empty_like(rhs)
    upload_hierarchy(levels, np.float64).solve(upload(rhs), found)
    numpy_hierarchy(levels).solve(rhs, expected)
    assert_allclose(found.get(), expected, atol=1e-5 * np.abs(expected).max())


def test_a_large_matrix_is_refused_as_on_the_cpu():
    weights = hard("grid_2d", 40_000).weights
    weights.data[-1] = 2
    with pytest.raises(eigencut.InputError, match="not symmetric"):
        eigencut.fiedler(weights, device="cuda")


def assert_same_spectrum(graph, k, **options):
    found = eigencut.spectrum(graph, k, device="cuda", **options)
    expected = eigencut.spectrum(graph, k, **options)
    assert (np.abs(found.values - expected.values) <= found.errors + expected.errors).all()
    bound = 2 if found.mode == "normalized" else 2 * graph.degrees.max()
    assert (found.errors <= options.get("tol", 1e-6) * found.values + 1e-14 * bound).all()
    assert_allclose(found.vectors.T @ found.vectors, np.eye(k), atol=1e-10)
    return found, expected


@pytest.mark.parametrize("mode", ["normalized", "ratio"])
@pytest.mark.parametrize("name", HARD)
def test_hard_graphs_match_the_cpu_and_their_formulas(name, mode):
    case = HARD[name](SIZE, 0)
    found, expected = assert_same_spectrum(eigencut.Graph(case.W), 10, mode=mode, include_isolates=True)
    exact = case.eig_normalized(10) if mode == "normalized" else case.eig_combinatorial(10)
    if exact is not None:
        assert (np.abs(found.values - exact) <= found.errors + 1e-12 * exact).all()
        assert found.splits_eigenspace == expected.splits_eigenspace


@pytest.mark.parametrize("solver", ["filtered", "multilevel"])
@pytest.mark.parametrize(("name", "k"), [("grid_3d", 2), ("torus_2d", 7), ("grid_2d", 40)])
def test_full_accuracy_gives_the_canonical_vectors(name, k, solver):
    found, expected = assert_same_spectrum(hard(name), k, tol=0, solver=solver)
    assert_allclose(found.vectors, expected.vectors, atol=1e-8)


def test_light_vertices_get_their_coordinates():
    graph = hard("grid_2d")
    scale = sparse.diags_array(np.where(np.arange(1, graph.n_vertices + 1) % 200, 1.0, 1e-8))
    weights = scale @ graph.weights @ scale
    found = eigencut.spectrum(weights, 4, solver="multilevel", device="cuda").coordinates
    expected = eigencut.spectrum(weights, 4, tol=0).coordinates
    assert_allclose(found, expected, atol=1e-2 * np.abs(expected).max())


def test_the_device_takes_over_from_a_factorized_attempt():
    found, expected = assert_same_spectrum(hard("star"), 5, solver="factorized", tol=1e-13)
    assert found.solver == "filtered"
    assert_allclose(found.vectors, expected.vectors, atol=1e-8)


def test_the_host_takes_over_where_only_a_factor_helps():
    found, _ = assert_same_spectrum(hard("wide_weights"), 6)
    assert found.solver == "factorized"


@pytest.mark.parametrize(("name", "solver"), [("power_law_whiskers", "filtered"), ("grid_2d", "multilevel")])
def test_results_repeat_bit_for_bit_from_any_thread(name, solver, exports):
    solve = partial(eigencut.spectrum, hard(name, 20_000), 10, solver=solver, device="cuda")
    first = solve()
    assert first.solver == solver
    assert exports
    with ThreadPoolExecutor(3) as pool:
        for again in pool.map(lambda threads: solve(threads=threads), (1, 2, 3)):
            assert_array_equal(again.values, first.values)
            assert_array_equal(again.vectors, first.vectors)


def test_regularized_pairs_match_the_cpu(exports):
    graph = hard("power_law_whiskers")
    with session(device="cuda"):
        values, _ = regularized_pairs(graph, 6, 5.0, tol=1e-8)
    assert exports
    assert_allclose(values, regularized_pairs(graph, 6, 5.0, tol=1e-8)[0], rtol=2e-8)


@pytest.mark.parametrize(
    "call",
    [
        lambda graph, **options: eigencut.embed(graph, 3, **options).values,
        lambda graph, **options: eigencut.fiedler(graph, **options).value,
        eigencut.algebraic_connectivity,
        lambda graph, **options: eigencut.cluster(graph, 3, **options).spectrum.values,
    ],
    ids=["embed", "fiedler", "algebraic_connectivity", "cluster"],
)
def test_each_call_uses_the_device_only_when_asked(call, exports):
    graph = hard("expander")
    expected = call(graph)
    assert not exports
    assert_allclose(call(graph, device="cuda"), expected, rtol=1e-3)
    assert exports
