"""Every solver on every graph that is known to break one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.chimeras import chimera
from support.hard_graphs import HARD
from support.planted import planted
from support.reference import lowest_eigenvalues
from support.spectra import EPS, assert_solved_by, bound_of, check_spectrum, reference_values

from eigencut import Graph, spectrum
from eigencut._eigen import solve
from eigencut._eigen.backends.cpu import ordering

MODES = ["normalized", "ratio"]
ITERATIONS = ["filtered", "multilevel", "factorized"]
# With k up to 40, these have only null vectors, or only components too small for an iteration's block.
NEVER_ITERATED = ["many_components", "half_isolates"]
# The k from which an eigenspace fills the block, or lies in the bulk. LOBPCG then hands over to the filter.
FILTERED_FROM = {"star": 2, "complete_bipartite": 2} | dict.fromkeys(
    [
        "grid_3d",
        "torus_3d",
        "hypercube",
        "cycle_times_clique",
        "balanced_tree",
        "spider",
        "ring_of_cliques",
        "weak_product",
    ],
    40,
)
# The k from which the multilevel solver may stall, and hand over to the factor.
FACTORIZED_FROM = {
    "star": 2,
    "spider": 2,
    "balanced_tree": 2,
    "weak_product": 2,
    "bridges_1e-12": 8,
    "bridges_1e-300": 8,
    "anisotropic_grid": 40,
    "grid_3d": 40,
    "lollipop": 40,
    "image_pixels": 40,
}


@pytest.fixture(autouse=True)
def iterations_run_to_their_end(monkeypatch):
    """At these sizes LAPACK would take over from a slow iteration, and hide what a larger graph gets."""
    monkeypatch.setattr(solve, "_LEAST_BUDGET", np.inf)


def successors(name, k, solver):
    """The solvers that may finish what `solver` began on a hard graph of 330 vertices."""
    tables = {"filtered": FILTERED_FROM} | ({"factorized": FACTORIZED_FROM} if solver == "multilevel" else {})
    return [successor for successor, table in tables.items() if k >= table.get(name, np.inf)]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", HARD)
def test_each_solver_finds_every_copy_of_every_eigenvalue(name, mode):
    case = HARD[name](330 * (5 if name == "five_components" else 1), 0)
    exact = reference_values(case, 40, mode)
    for solver in ["dense", *ITERATIONS]:
        for k in (2, 8, 40):
            result = check_spectrum(case, k, mode, exact, solver)
            if k <= result.graph.n_components:
                assert result.solver == "none"
            elif solver == "dense" or name in NEVER_ITERATED:
                assert_solved_by(result, "dense")
            elif (name, solver) == ("knn_outliers", "multilevel"):  # float32 cannot hold its degrees
                assert_solved_by(result, "factorized")
            else:
                assert_solved_by(result, solver, *successors(name, k, solver))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", HARD)
def test_the_automatic_choice_is_right_at_a_larger_size(name, mode):
    case = HARD[name](3000, 1)
    if case.eig_combinatorial(1) is None or case.eig_normalized(1) is None:
        case = HARD[name](1500, 1)  # LAPACK has to supply the answer
    exact = reference_values(case, 40, mode)
    for k in (2, 8, 40):
        result = check_spectrum(case, k, mode, exact)
        assert name in NEVER_ITERATED or "dense" not in result.work.methods


@pytest.mark.parametrize("name", ["wide_weights", "pendant_gadgets"])  # by Lanczos, and by LOBPCG
def test_the_oracle_for_large_graphs_agrees_with_lapack(name):
    weights = HARD[name](900, 0).W
    found, exact = (lowest_eigenvalues(weights, 12, "normalized", most) for most in (0, 900))
    assert_allclose(found, exact, rtol=1e-7, atol=64 * EPS)


@pytest.mark.parametrize("name", ["wide_weights", "knn_outliers", "barbell", "expander_with_tail"])
def test_the_automatic_choice_is_right_beyond_the_reach_of_lapack(name):
    case = HARD[name](5000, 2)
    check_spectrum(case, 8, "normalized", reference_values(case, 8, "normalized"))


@pytest.mark.parametrize("seed", [*range(30), 87, 231, 330])
def test_solvers_agree_with_lapack_on_glued_graphs(seed):
    graph, mode = Graph(chimera(1200, seed)), MODES[seed % 4 == 1]
    k = {87: 10, 231: 10, 330: 25}.get(seed, 2 + 3 * (seed % 8))
    exact = spectrum(graph, k, mode=mode, solver="dense")
    for solver in ("auto", "multilevel", "factorized"):
        result = spectrum(graph, k, mode=mode, solver=solver)
        assert_allclose(result.values, exact.values, rtol=1e-6, atol=32 * EPS * bound_of(graph, mode))
        assert result.splits_eigenspace == exact.splits_eigenspace
        if solver == "auto":
            assert result.solver in ITERATIONS
        else:
            assert_solved_by(result, solver, "factorized")


def test_a_cluster_of_close_eigenvalues_wider_than_any_first_block_is_resolved():
    legs = HARD["spider"](8000, 0).W.tocoo()
    legs.data = legs.data * (1 + 1e-4 * np.sin(legs.row + legs.col))
    few, all_of_them = spectrum(legs, 4, tol=1e-9), spectrum(legs, 100, tol=1e-9)
    assert_allclose(few.values, all_of_them.values[:4], rtol=2e-9)


@pytest.mark.parametrize(
    ("name", "solver"), [("4elt", "multilevel"), ("cora", "filtered"), ("road-ny", "multilevel")]
)
def test_real_graphs_agree_with_arpack(data_dir, name, solver):
    from scipy import sparse
    from scipy.sparse.linalg import eigsh

    whole = Graph(sparse.load_npz(data_dir / "graphs" / f"{name}.npz"))
    graph = whole.subgraph(np.flatnonzero(whole.components == np.bincount(whole.components).argmax()))
    degrees = sparse.diags_array(graph.degrees).tocsc()
    exact = eigsh(degrees - graph.weights, 10, degrees, sigma=-1e-8, v0=np.cos(np.arange(graph.n_vertices)))[
        0
    ]
    result = spectrum(graph, 10)
    assert_allclose(result.values, np.sort(exact), rtol=1e-6, atol=1e-13)
    assert result.solver == solver


def test_ordering_by_community_gathers_groups_and_changes_no_eigenvalue(monkeypatch):
    weights, truth = planted([500] * 8, 12, 1, 0)
    graph = Graph(weights)
    before = spectrum(graph, 8).values
    monkeypatch.setattr(ordering, "_CACHED_VERTICES", 0)
    monkeypatch.setattr(ordering, "_RUN", 1)
    order = ordering.filter_order(graph.weights, graph.traversal.order)
    assert np.array_equal(np.sort(order), np.arange(4000))
    assert np.mean(np.diff(truth[order]) == 0) > 0.6
    assert_allclose(spectrum(graph, 8).values, before, rtol=1e-6)
