"""The approximate Cholesky factor against a plain-Python twin, and bounds on its condition number.

The bounds are fitted: they lie a fifth to a half above the measured figures, which the random trees move.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import LinearOperator, cg
from support.preconditioners import (
    applied,
    as_sparse,
    assert_close,
    centred,
    laplacian_of,
    noise,
    operator_of,
    preconditioned_eigenvalues,
)

from eigencut._eigen.precond.approximate_cholesky import factorize


def uniform_numbers():
    """The factorisation's random numbers: the top 31 bits of Knuth's 64-bit congruential generator."""
    state = 0
    while True:
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        yield (state >> 33) / 2**31


def sampled_elimination(weights, order):
    """The pivots and multipliers of eliminating in this order, with a random tree in place of each clique.

    Each neighbour but the heaviest is joined to one heavier neighbour, drawn in proportion to its weight.
    That edge weighs as much as all its clique edges to heavier neighbours, so the expectation is the clique.
    """
    weights, draws = weights.toarray(), uniform_numbers()
    pivots, multipliers = np.zeros(len(order)), np.zeros(weights.shape)
    for step, vertex in enumerate(order[:-1]):
        row = weights[vertex].copy()
        weights[vertex] = weights[:, vertex] = 0
        pivots[step], multipliers[step] = row.sum(), row / row.sum()
        neighbours = sorted(np.flatnonzero(row), key=row.__getitem__)
        for place, light in enumerate(neighbours[:-1]):
            heavier = neighbours[:place:-1]
            shares = np.cumsum(row[heavier])
            partner = heavier[np.searchsorted(shares, next(draws) * shares[-1], side="right")]
            weights[[light, partner], [partner, light]] += multipliers[step, light] * shares[-1]
    return pivots, multipliers


@pytest.mark.parametrize("name", ["grid_3d", "expander", "lollipop", "power_law_whiskers"])
def test_the_factor_is_that_of_sampled_elimination(name):
    operator = operator_of(name, 300, jitter=0.5)  # no two weights tie, so the twin sorts them alike
    factor, n = factorize(operator), operator.size
    assert_array_equal(np.sort(factor.order), np.arange(n))
    pivots, multipliers = sampled_elimination(as_sparse(operator.matrix, n), factor.order)
    assert_allclose(1 / factor.inverses[:-1], pivots[:-1], rtol=1e-9)
    assert_allclose(as_sparse(factor.matrix, n).toarray(), multipliers, rtol=1e-9)


@pytest.mark.parametrize("name", ["grid_3d", "power_law_whiskers"])
def test_substitution_applies_the_inverse_of_the_factored_matrix(name):
    operator = operator_of(name, 500, jitter=0.5)
    factor, n = factorize(operator), operator.size
    upper = np.eye(n)[factor.order] - as_sparse(factor.matrix, n).toarray()
    assert not np.tril(upper[:, factor.order], -1).any()
    load = noise(n)
    expected = np.linalg.solve(upper, factor.inverses[:, None] * np.linalg.solve(upper.T, load))
    assert_close(applied(factor, load), expected, 1e-12)
    assert_close(applied(factor.astype(np.float32), load), expected, 1e-5)


@pytest.mark.parametrize("name", ["path", "cycle", "balanced_tree", "spider"])
def test_trees_and_cycles_are_factorised_exactly(name):
    operator = operator_of(name, 500, jitter=0.9)
    x = noise(operator.size)
    assert_close(centred(applied(factorize(operator), laplacian_of(operator) @ x)), x, 1e-8)


@pytest.mark.parametrize(
    ("name", "most"),
    [("grid_2d", 14), ("grid_3d", 9), ("expander", 7.5), ("barbell", 4), ("wide_weights", 10)],
)
def test_the_preconditioned_laplacian_is_well_conditioned(name, most):
    operator = operator_of(name, 1000)
    values = preconditioned_eigenvalues(factorize(operator), operator)
    assert 0 < values[-1] < most * values[0]


@pytest.mark.parametrize(
    ("name", "most"),
    [("grid_2d", 38), ("grid_3d", 31), ("expander_with_tail", 28), ("image_pixels", 33)],
)
def test_conjugate_gradients_need_few_steps_with_a_sparse_factor(name, most):
    operator = operator_of(name, 20_000)
    factor, laplacian = factorize(operator), laplacian_of(operator)
    inverse = LinearOperator(laplacian.shape, lambda r: centred(applied(factor, r[:, None])), dtype=float)
    load = laplacian @ noise(operator.size)[:, 0]
    _, unconverged = cg(laplacian, load, rtol=1e-8, maxiter=most, M=inverse)
    assert not unconverged
    assert len(factor.matrix.data) < 3 * len(operator.matrix.data)


def test_only_eigenvalues_at_rounding_level_make_a_factor_graded():
    assert factorize(operator_of("bridges_1e-300", 500)).graded
    assert not factorize(operator_of("expander", 500)).graded
