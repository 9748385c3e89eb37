"""`bisect`: the worked examples, the bounds and the constraints."""

import numpy as np
import pytest
from support import oracle
from support.examples import GRAPHS, matrix_of
from support.hard_graphs import HARD
from support.planted import clique, dangling, grid, path, random_graph, union

from eigencut import Graph, InputError, bisect

OBJECTIVES = ("conductance", "ncut", "ratio_cut")


@pytest.mark.parametrize(("mode", "objective"), [("normalized", "ncut"), ("ratio", "ratio_cut")])
@pytest.mark.parametrize("example", GRAPHS, ids=lambda example: example["name"])
def test_sign_and_sweep_reproduce_the_worked_examples(example, mode, objective):
    weights, facts = matrix_of(example), example[mode]
    if facts["fiedler"] is None:
        with pytest.raises(InputError):
            bisect(weights, objective=objective)
        return
    assert (
        np.flatnonzero(bisect(weights, objective=objective, method="sign").side).tolist() == facts["sign_cut"]
    )
    for case in facts["sweeps"]:
        options = {key: case[key] for key in ("objective", "min_size", "balance")}
        if (case["objective"] == "ratio_cut") != (mode == "ratio"):
            continue
        if case["side"] is None:
            with pytest.raises(InputError):
                bisect(weights, method="sweep", **options)
        else:
            assert np.flatnonzero(bisect(weights, method="sweep", **options).side).tolist() == case["side"]


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(12))
def test_bound_optimum_refined_sweep_and_guarantee_are_in_order(seed, objective):
    weights = random_graph(9, seed, 0.35)
    exact = oracle.graph(9, [(i, j, weights[i, j]) for i, j in np.argwhere(np.triu(weights))])
    refined, swept = (bisect(weights, objective=objective, method=m) for m in ("refined", "sweep"))
    value = oracle.split(exact, np.flatnonzero(refined.side).tolist(), objective).value
    assert refined.value == pytest.approx(float(value))
    assert refined.lower_bound <= oracle.best_split(exact, objective).value * (1 + 1e-12)
    assert refined.value <= swept.value <= (swept.guarantee if objective == "conductance" else np.inf)


def test_the_guarantee_is_given_only_where_it_holds():
    weights = grid(5, 7)
    assert bisect(weights).guarantee == pytest.approx(np.sqrt(4 * bisect(weights).lower_bound))
    assert bisect(weights, balance=1e-6).guarantee is not None  # it removes no prefix
    for options in ({"objective": "ncut"}, {"objective": "ratio_cut"}, {"method": "sign"}, {"min_size": 2}):
        assert bisect(weights, **options).guarantee is None
    assert bisect(weights, balance=0.2).guarantee is None


@pytest.mark.parametrize("name", HARD)
def test_hard_graphs_keep_the_guarantee_and_the_constraints(name):
    graph = Graph(HARD[name](300, 0).W)
    free = bisect(graph)
    assert free.lower_bound <= free.value <= min(free.guarantee, bisect(graph, method="sweep").value)
    options = {"objective": "ratio_cut", "min_size": 20, "balance": 0.45}
    even = bisect(graph, **options)
    assert 0.45 <= even.side.mean() <= 0.55
    assert even.value <= bisect(graph, method="sweep", **options).value


def test_refinement_straightens_a_cut_that_a_tied_eigenvector_bends():
    assert bisect(HARD["hypercube"](256, 0).W, objective="ratio_cut").value == pytest.approx(2)


def test_constraints_keep_a_whisker_from_being_the_answer():
    weights = dangling(grid(12, 12), [clique(8)])
    sides = (bisect(weights, **options).side for options in ({}, {"min_size": 30}, {"balance": 0.3}))
    free, sized, balanced = (min(side.sum(), (~side).sum()) for side in sides)
    assert free == 8 and sized >= 30 and balanced >= 40


def test_an_exact_balance_is_met_where_no_prefix_meets_it():
    weights = union(2 * clique(2), 6 * clique(2), 7 * clique(2), 3 * clique(2))
    with pytest.raises(InputError, match="balance"):
        bisect(weights, method="sweep", balance=0.5)
    cut = bisect(weights, balance=0.5)
    assert Graph(weights).degrees[cut.side].sum() == 18


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "sign", "min_size": 3}, "sign cut"),
        ({"min_size": 3}, "min_size"),
        ({"objective": "ratio_cut", "balance": 0.5}, "balance"),
        ({"method": "best"}, "not known"),
    ],
)
def test_impossible_requests_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        bisect(path(5), **options)


@pytest.mark.parametrize(("n", "objective"), [(0, "ncut"), (3, "conductance"), (1, "ratio_cut")])
def test_a_graph_too_small_for_two_sides_is_refused_in_those_words(n, objective):
    with pytest.raises(InputError, match="two sides need at least 2 vertices"):
        bisect(np.zeros((n, n)), objective=objective)
