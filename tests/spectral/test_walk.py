"""The random walk, against exact arithmetic and closed forms."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import fft, sparse
from support import oracle
from support.random_graphs import exact, path_weights, random_weights

from eigencut import ConvergenceError, Graph, InputError, RandomWalk
from eigencut._spectral import powers


def point_mass(n, vertex=0):
    return (np.arange(n) == vertex).astype(float)


def cycle(n):
    return Graph.from_edges(np.arange(n), (np.arange(n) + 1) % n)


@pytest.mark.parametrize("seed", range(30))
def test_walk_agrees_with_exact_arithmetic(seed):
    weights = random_weights(seed)
    walk, w, n = RandomWalk(weights), exact(weights), len(weights)
    start = point_mass(n, walk.domain[seed % len(walk.domain)])
    for steps in (0, 1, 6):
        expected = oracle.evolve(w, list(map(Fraction, start)), steps)
        assert_allclose(walk.evolve(start, steps), np.array(expected, float), rtol=1e-12)
    assert_allclose(walk.stationary, np.array(oracle.stationary(w), float), rtol=1e-12)
    assert walk.periods.tolist() == [oracle.period(w, part) for part in oracle.components(w) if part[1:]]


@pytest.mark.parametrize("seed", range(30))
def test_stationary_laws_are_in_detailed_balance(seed):
    walk = RandomWalk(random_weights(seed))
    transition = walk.transition.toarray()
    assert_allclose(transition.sum(axis=1), 1)
    assert len(walk.stationary_laws) == len(walk.periods)
    for law in (walk.stationary, *walk.stationary_laws):
        flow = law[walk.domain, None] * transition
        assert_allclose(flow, flow.T, rtol=1e-12)
        assert_allclose(walk.evolve(law, 3), law, rtol=1e-12)
        assert walk.converges(law)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("steps", [1, 64, 65, 1024, 1025, 5001])
def test_laws_and_functions_follow_the_matrix_power(seed, steps):
    walk, rng = RandomWalk(random_weights(seed)), np.random.default_rng(seed)
    law, f = np.zeros(walk.graph.n_vertices), rng.normal(size=walk.graph.n_vertices)
    law[walk.domain] = rng.dirichlet(np.ones(len(walk.domain)))
    power = np.linalg.matrix_power(walk.transition.toarray(), steps)
    assert_allclose(walk.evolve(law, steps)[walk.domain], law[walk.domain] @ power, atol=1e-10)
    assert_allclose(walk.expect(f, steps)[walk.domain], power @ f[walk.domain], atol=1e-10)


def test_convergence_needs_balance_in_every_bipartite_component():
    walk = RandomWalk(Graph.from_edges([0, 2, 4, 5, 6], [1, 3, 5, 6, 4]))
    assert walk.converges([0.1, 0.1, 0.2, 0.2, 0.4, 0, 0])
    assert not walk.converges([0.1, 0.2, 0.2, 0.1, 0.4, 0, 0])
    assert not walk.converges([1e-30, 0, 0, 0, 1, 0, 0])


@pytest.mark.parametrize("bridge", [1e-9, 1e-30, 1e-200])
def test_mass_leaks_over_a_very_light_bridge_at_the_right_rate(bridge):
    triangles = Graph.from_edges([0, 1, 2, 3, 4, 5, 2], [1, 2, 0, 4, 5, 3, 3], [1] * 6 + [bridge])
    law = RandomWalk(triangles).evolve(point_mass(6), int(3 / bridge))
    assert law[3:].sum() == pytest.approx((1 - np.exp(-1)) / 2, rel=1e-7)


@pytest.mark.parametrize("n", [300, 301, 1200, 1201])
@pytest.mark.parametrize("steps", [3000, 100_000, 100_001, 10**20 + 1])
def test_slow_walk_on_a_cycle_matches_its_fourier_series(n, steps):
    cosines = np.cos(2 * np.pi * np.arange(n) / n)
    expected = fft.ifft(np.sign(cosines) ** (steps % 2) * np.abs(cosines) ** float(steps)).real
    walk = RandomWalk(cycle(n))
    assert_allclose(walk.evolve(point_mass(n), steps), expected, atol=1e-10)
    assert_allclose(walk.expect(point_mass(n), steps), expected, atol=1e-10)


def test_slow_modes_respect_uneven_degrees():
    walk = RandomWalk(path_weights(np.random.default_rng(0).uniform(1, 5, 1099)))
    power = np.linalg.matrix_power(walk.transition.toarray(), 2**17 + 1)
    assert_allclose(walk.evolve(point_mass(1100, 7), 2**17 + 1), power[7], atol=1e-10)
    assert_allclose(walk.expect(point_mass(1100, 7), 2**17 + 1), power[:, 7], atol=1e-10)


def test_an_answer_out_of_reach_is_refused():
    weights = np.ones(1099)
    weights[550] = 1e-40
    with pytest.raises(ConvergenceError, match="mixes too slowly"):
        RandomWalk(path_weights(weights)).evolve(point_mass(1100), 10**43)


def test_many_components_make_nothing_dense():
    count = 100_000
    walk = RandomWalk(sparse.kron(sparse.eye_array(count), [[0, 1], [1, 0]]))
    assert walk.stationary_laws.shape == (count, 2 * count)
    assert walk.stationary_laws.tocsr().nnz == 2 * count
    assert_allclose(walk.stationary_laws[-1][-3:], [0, 0.5, 0.5])
    assert_allclose(walk.evolve(point_mass(2 * count), 10**30 + 1), point_mass(2 * count, 1))


@pytest.mark.parametrize("scale", [1e-310, 5e307])
def test_scale_of_the_weights_does_not_matter(scale):
    walk = RandomWalk(path_weights(np.full(4, scale)))
    assert_allclose(walk.stationary, np.array([1, 2, 2, 2, 1]) / 8)
    assert_allclose(walk.evolve(point_mass(5), 10**9), [0.25, 0, 0.5, 0, 0.25])


@pytest.mark.parametrize(
    ("law", "steps", "message"),
    [
        ([1, 0], 1, "2 entries"),
        ([2, -1, 0], 1, "negative"),
        ([0, 0, 1], 1, "vertex 2"),
        ([1, 1, 0], 1, "sums to 2"),
        ([np.nan, 1, 0], 1, "not finite"),
        ([1, 0, 0], -1, "steps"),
        ([1, 0, 0], 1.5, "steps"),
    ],
)
def test_bad_laws_and_steps_are_refused(law, steps, message):
    with pytest.raises(InputError, match=message):
        RandomWalk([[0, 1, 0], [1, 0, 0], [0, 0, 0]]).evolve(law, steps)


def test_a_law_by_name_may_leave_out_its_zeros():
    assert_allclose(RandomWalk(Graph.from_edges(["a", "b"], ["b", "c"])).evolve({"b": 1}), [0.5, 0, 0.5])


def test_a_graph_without_edges_has_no_walk():
    with pytest.raises(InputError, match="no edges"):
        RandomWalk(np.zeros((3, 3)))


@pytest.mark.parametrize("steps", [5000, 5001])
def test_a_short_polynomial_stands_in_for_many_steps(steps, monkeypatch):
    weights = np.random.default_rng(0).uniform(1, 3, 1199)
    walk, start = RandomWalk(Graph.from_edges(range(1199), range(1, 1200), weights)), np.eye(1200)[7]
    law, means = walk.evolve(start, steps), walk.expect(start, steps)
    monkeypatch.setattr(powers, "_FEW_VISITS", 0)
    np.testing.assert_allclose(walk.evolve(start, steps), law, atol=1e-13)
    np.testing.assert_allclose(walk.expect(start, steps), means, atol=1e-13)
    assert not np.array_equal(walk.evolve(start, steps), law)
