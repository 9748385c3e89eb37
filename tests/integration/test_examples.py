"""Every value of the worked examples, through the public interface."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from support.examples import GRAPHS, matrix_of

import eigencut as ec

each_graph = pytest.mark.parametrize("example", GRAPHS, ids=lambda example: example["name"])
each_mode = pytest.mark.parametrize("mode", ["ratio", "normalized"])
OBJECTIVE = {"ratio": "ratio_cut", "normalized": "ncut"}


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-9, atol=1e-9)


def members(mask):
    return np.flatnonzero(mask).tolist()


def point_mass(graph, vertex):
    return np.eye(graph.n_vertices)[vertex]


@each_graph
def test_structure(example):
    graph = ec.Graph(matrix_of(example))
    assert (graph.n_vertices, graph.n_edges) == (example["n"], sum(edge[2] > 0 for edge in example["edges"]))
    assert_close(graph.degrees, example["degrees"])
    assert [members(graph.components == c) for c in range(graph.n_components)] == example["components"]


@each_graph
def test_walk(example):
    graph, expected = ec.Graph(matrix_of(example)), example["walk"]
    if expected is None:
        with pytest.raises(ec.InputError):
            ec.RandomWalk(graph)
        return
    walk = ec.RandomWalk(graph)
    assert_close(walk.stationary, expected["stationary"])
    assert_close(walk.evolve(point_mass(graph, expected["start"]), 3), expected["after3"])
    assert walk.periods.tolist() == expected["periods"]


@each_graph
def test_best_two_way_cuts(example):
    graph, best = ec.Graph(matrix_of(example)), example["best_cut"] or {}
    for mode, objective in OBJECTIVE.items():
        if best.get(objective) is not None:
            assert_close(ec.optimal_partition(graph, 2, mode=mode).objective, best[objective])
    if best.get("conductance") is not None:
        active = graph.subgraph(np.flatnonzero(graph.degrees))
        sides = (np.arange(1, 2 ** (active.n_vertices - 1))[:, None] >> np.arange(active.n_vertices)) & 1
        assert_close(min(ec.score(active, side).conductances[0] for side in sides), best["conductance"])


@each_mode
@each_graph
def test_spectrum_and_basis(example, mode):
    graph, expected = ec.Graph(matrix_of(example)), example[mode]
    size, domain = len(expected["domain"]), expected["domain"]
    assert_close(ec.spectrum(graph, size, mode=mode, tol=0).values, expected["eigenvalues"])
    basis = np.zeros((graph.n_vertices, len(expected["basis"])))
    basis[domain] = np.transpose(expected["basis"])
    group_ends = np.cumsum(expected["multiplicities"])
    for k in range(1, size + 1):
        pairs = ec.spectrum(graph, k, mode=mode, tol=0)
        assert pairs.splits_eigenspace == (k not in group_ends)
        assert_close(pairs.vectors[:, : basis.shape[1]], basis[:, :k])
    null = ec.null_space(graph, mode=mode)
    assert null.shape[1] == expected["eigenvalues"].count(0)
    assert_close(null[:, : basis.shape[1]], basis[:, : null.shape[1]])
    for dim in range(basis.shape[1]):
        embedding = ec.embed(graph, dim, mode=mode, tol=0)
        assert_close(embedding.coordinates * np.sqrt(graph.masses(mode))[:, None], basis[:, 1 : dim + 1])
        assert_close(embedding.energy, sum(expected["eigenvalues"][: dim + 1]))


@each_mode
@each_graph
def test_fiedler_vector_and_sign_cut(example, mode):
    graph, expected = ec.Graph(matrix_of(example)), example[mode]
    if expected["fiedler"] is None:
        with pytest.raises(ec.InputError):
            ec.fiedler(graph, mode=mode)
        return
    assert_close(ec.fiedler(graph, mode=mode, tol=0).vector, expected["fiedler"])
    assert_close(ec.algebraic_connectivity(graph, mode=mode), expected["eigenvalues"][1])
    assert members(ec.bisect(graph, objective=OBJECTIVE[mode], method="sign").side) == expected["sign_cut"]


@each_mode
@each_graph
def test_sweeps(example, mode):
    graph, vector = ec.Graph(matrix_of(example)), example[mode]["fiedler"]
    for expected in example[mode]["sweeps"]:
        options = {name: expected[name] for name in ("objective", "min_size", "balance")}
        calls = [lambda options=options: ec.sweep(graph, vector, **options)]
        if (options["objective"] == "ratio_cut") == (mode == "ratio"):
            calls.append(lambda options=options: ec.bisect(graph, method="sweep", **options))
        for call in calls:
            if expected["side"] is None:
                with pytest.raises(ec.InputError):
                    call()
            else:
                assert members(call().side) == expected["side"]
                assert_close(call().value, expected["value"])


@each_mode
@each_graph
def test_clusterings(example, mode):
    graph = ec.Graph(matrix_of(example))
    variants = {
        "": {"method": "lloyd"},
        "rownorm_": {"method": "lloyd", "normalize_rows": True},
        "bisect_": {"method": "recursive"},
    }
    for run in example[mode]["runs"]:
        if run["optimum"] is not None:
            assert_close(ec.optimal_partition(graph, run["k"], mode=mode).objective, run["optimum"])
        for prefix, options in variants.items():
            if run.get(prefix + "labels") is None:
                continue
            result = ec.cluster(graph, run["k"], mode=mode, **options)
            assert (result.status, result.labels.tolist()) == (run["status"], run[prefix + "labels"])
            if run["status"] == "ok":
                assert_close(result.objective, run[prefix + "objective"])
                assert_close(getattr(ec.score(graph, result), OBJECTIVE[mode]), run[prefix + "objective"])
                assert_close(result.lower_bound, run["lower_bound"])


def quotient(graph, x):
    return ec.energy(graph, x) / (graph.degrees @ np.square(x))


def optimal_lines(facts):
    return np.array(facts["two_optimal_1d_embeddings"])[:, :, None]


def as_optimal_lines(graph, facts):
    """Centred unit vectors whose energy is the least there is."""
    lines = optimal_lines(facts)
    assert_close([[x.sum(), np.sum(x**2), ec.energy(graph, x)] for x in lines], [[0, 1, 3]] * 2)
    assert not ec.embed(graph, 1, mode="ratio").unique
    return lines[:, :, 0]


def two_level_vector(graph, _):
    indicators = ec.indicator_matrix(graph, ec.optimal_partition(graph, 2)).toarray()
    return indicators @ [1, -1] / indicators.max()


def cut_rows(graph, facts):
    results = [ec.score(graph, ~np.isin(graph.names, cut["side"])) for cut in facts["all_cuts"]]
    return [[result.cut, result.volumes[0], result.ncut] for result in results]


FACTS = {
    "laplacian": lambda g, _: ec.laplacian(g).toarray(),
    "transition": lambda g, _: ec.RandomWalk(g).transition.toarray(),
    "laws_from_vertex_0": lambda g, _: [ec.RandomWalk(g).evolve(point_mass(g, 0), t) for t in range(4)],
    "full_normalized_spectrum": lambda g, _: ec.spectrum(g, g.n_vertices, include_isolates=True).values,
    "uniform_active_law_after_one_step": lambda g, _: ec.RandomWalk(g).evolve(np.sign(g.degrees) / 3, 1),
    "two_optimal_1d_embeddings": as_optimal_lines,
    "their_squared_distances_01_02_12": lambda _, facts: [pdist(x) ** 2 for x in optimal_lines(facts)],
    "their_energy": lambda g, _: ec.embed(g, 1, mode="ratio").energy,
    "squared_distances_2d": lambda g, _: pdist(ec.embed(g, 2, mode="ratio").coordinates) ** 2,
    "energy_2d": lambda g, _: ec.embed(g, 2, mode="ratio").energy,
    "generalized_eigenvector": lambda g, _: ec.fiedler(g).vector / ec.fiedler(g).vector[0],
    "its_quotient": lambda g, facts: quotient(g, facts["generalized_eigenvector"]),
    "two_level_vector": two_level_vector,
    "two_level_quotient": lambda g, facts: quotient(g, facts["two_level_vector"]),
    "all_cuts": cut_rows,
    "energy_of_plus_minus_one_on_the_triangles": lambda g, _: ec.energy(g, [1, 1, 1, -1, -1, -1]),
}


@pytest.mark.parametrize(
    ("example", "name"),
    [pytest.param(e, name, id=f"{e['name']}-{name}") for e in GRAPHS for name in e.get("facts", ())],
)
def test_facts(example, name):
    expected = example["facts"][name]
    if name == "all_cuts":
        expected = [[cut["cut"], cut["volume"], cut["ncut"]] for cut in expected]
    assert_close(FACTS[name](ec.Graph(matrix_of(example)), example["facts"]), expected)
