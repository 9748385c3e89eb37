"""Every solver on every graph that is known to break one."""

import numpy as np
import pytest
from cases.chimeras import chimera
from cases.hard_graphs import HARD
from cases.planted import planted
from cases.spectra import EPS, bound_of, check_spectrum, reference_values
from numpy.testing import assert_allclose

from eigencut import Graph, spectrum
from eigencut.solvers import ordering

MODES = ["normalized", "ratio"]
ITERATIONS = ["filtered", "multilevel", "factorized"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", HARD)
def test_each_solver_finds_every_copy_of_every_eigenvalue(name, mode):
    case = HARD[name](330, 0)
    exact = reference_values(case, 40, mode)
    for solver in ["dense", *ITERATIONS]:
        for k in (2, 8, 40):
            check_spectrum(case, k, mode, exact, solver)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", HARD)
def test_the_automatic_choice_is_right_at_a_larger_size(name, mode):
    case = HARD[name](3000, 1)
    if case.eig_combinatorial(1) is None or case.eig_normalized(1) is None:
        case = HARD[name](1500, 1)  # LAPACK has to supply the answer
    exact = reference_values(case, 40, mode)
    for k in (2, 8, 40):
        check_spectrum(case, k, mode, exact)


@pytest.mark.parametrize("seed", [*range(30), 87, 231, 330])
def test_solvers_agree_with_lapack_on_glued_graphs(seed):
    graph, mode = Graph(chimera(1200, seed)), MODES[seed % 4 == 1]
    k = {87: 10, 231: 10, 330: 25}.get(seed, 2 + 3 * (seed % 8))
    exact = spectrum(graph, k, mode=mode, solver="dense")
    for solver in ("auto", "multilevel", "factorized"):
        result = spectrum(graph, k, mode=mode, solver=solver)
        assert_allclose(result.values, exact.values, rtol=1e-6, atol=32 * EPS * bound_of(graph, mode))
        assert result.splits_eigenspace == exact.splits_eigenspace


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
    order = ordering.filter_order(graph.weights, graph._traversal.order)
    assert np.array_equal(np.sort(order), np.arange(4000))
    assert np.mean(np.diff(truth[order]) == 0) > 0.6
    assert_allclose(spectrum(graph, 8).values, before, rtol=1e-6)
