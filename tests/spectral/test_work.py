"""The work counts that a spectrum carries."""

import dataclasses
import pickle

import numpy as np
import pytest
from scipy import sparse
from support.hard_graphs import HARD

from eigencut import Work, cluster, spectrum
from eigencut._eigen import lobpcg


def test_work_adds_up_and_is_frozen():
    total = Work(("filtered", "multilevel"), 1, 2, 3, 4) + Work(("dense", "filtered"), 10, 20, 30, 40)
    assert total == Work(("filtered", "multilevel", "dense"), 11, 22, 33, 44)
    with pytest.raises(dataclasses.FrozenInstanceError):
        total.iterations = 0


def test_null_vectors_and_lapack_take_no_iterations():
    weights = HARD["grid_2d"](100, 0).W
    assert spectrum(weights, 1).work == Work()
    assert spectrum(weights, 5).work == Work(methods=("dense",))


def test_a_filter_takes_many_products_a_pass_and_no_preconditioner():
    work = spectrum(HARD["expander"](2000, 0).W, 5).work
    assert (work.methods, work.preconditioner_applications, work.coarse_iterations) == (("filtered",), 0, 0)
    assert work.products > 4 * 16 * work.iterations > 0


def test_lobpcg_preconditions_one_panel_for_each_step_and_for_the_last_check():
    work = spectrum(HARD["expander"](2000, 0).W, 5, tol=1e-3, solver="factorized").work
    assert work.preconditioner_applications == 16 * (work.iterations + 1)
    # A step multiplies the vectors and their corrections, and at most once more all three blocks.
    assert 2 * 16 * work.iterations < work.products <= 5 * 16 * (work.iterations + 1)


def test_work_is_summed_over_components():
    pieces = [HARD[name](n, 0).W for name, n in [("expander", 1000), ("path", 100), ("image_pixels", 5000)]]
    work = spectrum(sparse.block_diag(pieces), 3 + 2).work
    assert work == sum((spectrum(piece, 1 + 2).work for piece in pieces), Work())
    assert work.methods == ("filtered", "dense", "multilevel")


def test_solving_again_to_settle_a_tie_between_components_is_counted():
    piece = HARD["expander"](1000, 0).W
    first, second = (spectrum(piece, 2, tol=tol).work for tol in (1e-6, np.finfo(float).eps))
    assert spectrum(sparse.block_diag([piece, piece]), 3).work == first + first + second + second


def test_lapack_rescues_a_small_graph_from_a_failed_iteration_and_says_so(monkeypatch):
    monkeypatch.setattr(lobpcg, "_MOST_STEPS", 1)
    case = HARD["torus_3d"](1000, 0)
    result = spectrum(case.W, 4, solver="factorized")
    assert (result.solver, result.work.methods) == ("dense", ("factorized", "dense"))
    assert result.work.iterations > 0
    np.testing.assert_allclose(result.values, case.eig_normalized(4), rtol=1e-12)


def test_work_is_the_same_on_any_number_of_threads_and_reaches_a_clustering():
    weights = HARD["grid_2d"](40_000, 0).W
    one, three = (cluster(weights, 4, threads=threads).spectrum.work for threads in (1, 3))
    assert one == three
    assert one.coarse_iterations > 0


def test_a_spectrum_pickled_without_counts_opens_with_none():
    result = spectrum(HARD["path"](100, 0).W, 3)
    assert pickle.loads(pickle.dumps(result)).work == result.work
    del vars(result)["work"]
    assert pickle.loads(pickle.dumps(result)).work == Work()
