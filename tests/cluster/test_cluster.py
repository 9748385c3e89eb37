"""`cluster`: the textbook methods, refinement, and what every result promises."""

import numpy as np
import pytest
from scipy import sparse
from support import reported
from support.examples import GRAPHS, matrix_of
from support.hard_graphs import HARD
from support.planted import agreement, clique, grid, path, planted, random_graph, union

import eigencut
from eigencut import Graph, InputError, cluster, score, spectrum

MODES = ("normalized", "ratio")
CASES = [
    case
    for case in (make() for make in reported.CASES)
    if (case["kind"], case["task"]) == ("graph", "cluster")
]


def rescored(result):
    kept = np.flatnonzero(result.labels < result.k)
    scores = score(result.graph.subgraph(kept), result.labels[kept])
    return scores.ncut if result.mode == "normalized" else scores.ratio_cut


def assert_sound(result, k):
    assert result.k == k
    assert np.bincount(result.labels, minlength=k).all()
    assert result.objective == pytest.approx(rescored(result), rel=1e-9, abs=0)
    assert 0 <= result.lower_bound <= result.objective


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("example", GRAPHS, ids=lambda example: example["name"])
def test_textbook_methods_reproduce_the_worked_examples(example, mode):
    variants = {"": {"method": "lloyd"}, "bisect_": {"method": "recursive"}}
    variants["rownorm_"] = {"method": "lloyd", "normalize_rows": True}
    for run in example[mode]["runs"]:
        for prefix, options in variants.items():
            if run.get(prefix + "labels") is None:
                continue
            result = cluster(matrix_of(example), run["k"], mode=mode, **options)
            assert (result.status, result.labels.tolist()) == (run["status"], run[prefix + "labels"])
            if run["status"] == "ok":
                assert result.objective == pytest.approx(run[prefix + "objective"], rel=1e-9, abs=1e-9)
                assert result.lower_bound == pytest.approx(run["lower_bound"], rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("mode", MODES)
def test_refined_lies_above_the_bound_and_nearly_always_at_the_optimum(mode):
    ratios = []
    for seed in range(40):
        graph, k = Graph(random_graph(9, seed)), 2 + seed % 3
        result, best = (
            cluster(graph, k, mode=mode, method="refined"),
            eigencut.optimal_partition(graph, k, mode=mode),
        )
        assert_sound(result, k)
        assert result.lower_bound <= best.objective * (1 + 1e-9) <= result.objective * (1 + 2e-9)
        ratios.append(result.objective / best.objective if best.objective else 1 + result.objective)
    assert np.mean(np.array(ratios) < 1 + 1e-9) >= 0.85
    assert max(ratios) < 1.15


@pytest.mark.parametrize("method", ["refined", "auto"])
@pytest.mark.parametrize("mode", MODES)
def test_every_k_gives_exactly_k_clusters(mode, method):
    graph = Graph(union(grid(4, 5), clique(2), path(3), path(1)))
    for k in range(1, 26 + (mode == "ratio")):
        assert_sound(cluster(graph, k, mode=mode, method=method), k)


@pytest.mark.parametrize("name", HARD)
def test_hard_graphs_give_sound_clusters(name):
    graph = Graph(HARD[name](300, 0).W)
    for k, mode, method in [(2, "ratio", "auto"), (8, "normalized", "auto"), (40, "normalized", "refined")]:
        assert_sound(cluster(graph, k, mode=mode, method=method), k)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["bridges_1e-12", "bridges_1e-300"])
def test_feeble_bridges_are_the_only_edges_cut(name, mode):
    graph = Graph(HARD[name](600, 1).W)
    result = cluster(graph, 5, mode=mode)
    assert score(graph, result).cut == pytest.approx(4 * graph.weights.data.min(), rel=1e-9, abs=0)


def test_a_vertex_of_negligible_degree_goes_with_a_neighbour():
    graph = Graph(HARD["knn_outliers"](900, 2).W)
    labels = cluster(graph, 12).labels
    for vertex in np.flatnonzero(graph.degrees < 1e-100):
        assert labels[vertex] in labels[graph.weights[[vertex]].indices]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reported_faults(case):
    expect = case["expect"]
    if "error" in expect:
        with pytest.raises(InputError, match="negative"):
            cluster(case["input"], case["k"])
        return
    result = cluster(case["input"], case["k"], mode=case["mode"])
    assert_sound(result, case["k"])
    if "labels" in expect:
        assert agreement(expect["labels"], result.labels) == 1
    else:
        assert len(set(zip(expect["unsplit"], result.labels, strict=True))) == expect["unsplit"].max() + 1


def test_refinement_finds_the_straight_cuts_of_a_grid():
    result = cluster(grid(40, 40), 4, mode="ratio", method="refined")
    assert result.objective == pytest.approx(4 * 40 / 400)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("scale", [1e-100, 0.3, 1e150])
def test_scaling_the_weights_changes_no_label(scale, mode):
    large = HARD["knn_outliers"](5000, 0).W
    for weights in (grid(12, 12), random_graph(150, 0, 0.05), np.ceil(random_graph(60, 1, 0.1)), large):
        plain, scaled = cluster(weights, 5, mode=mode), cluster(weights * scale, 5, mode=mode)
        assert scaled.labels.tolist() == plain.labels.tolist()
        assert scaled.lower_bound == pytest.approx(
            plain.lower_bound * (scale if mode == "ratio" else 1), 1e-6, 0
        )
        assert scaled.objective == pytest.approx(plain.objective * (scale if mode == "ratio" else 1), 1e-9, 0)


def test_threads_change_no_bit_and_the_input_is_left_alone():
    weights = HARD["power_law_whiskers"](8000, 0).W
    before = weights.copy()
    for method in ("refined", "auto"):
        first, *others = (cluster(weights, 6, method=method, threads=threads) for threads in (1, 2, 4))
        assert all(np.array_equal(other.labels, first.labels) for other in others)
    assert (weights != before).nnz == 0


def test_a_spectrum_is_clustered_without_a_new_solve():
    weights, truth = planted([60, 80, 100, 120])
    pairs = spectrum(weights, 8, mode="ratio")
    for k in (2, 4, 8):
        result = cluster(pairs, k)
        assert result.spectrum is pairs and result.mode == "ratio"
        assert result.lower_bound == pytest.approx(pairs.values[:k].sum())
    assert agreement(truth, cluster(pairs).labels) == 1
    assert_sound(cluster(pairs, 9), 9)


def test_a_result_with_fragments_can_be_clustered_again(monkeypatch):
    first = cluster(union(planted([60, 80, 100])[0], clique(2), path(1)))
    pairs = first.spectrum
    monkeypatch.setattr("eigencut._cluster.pipeline.spectrum", None)
    again = cluster(pairs, 2)
    assert_sound(again, 2)
    assert len(again.fragments) == len(again.isolates) == 1


def test_an_edgeless_graph_has_no_clusters_in_normalized_mode():
    result = cluster(sparse.csr_array((3, 3)), 7)
    assert (result.status, result.k) == ("no-positive-degree-vertices", 0)
    assert result.labels.tolist() == result.isolates.tolist() == [0, 1, 2]
    assert cluster(sparse.csr_array((3, 3)), 2, mode="ratio").objective == 0


def test_progress_hears_of_each_stage():
    stages = []
    cluster(grid(9, 9), 3, progress=lambda stage, _: stages.append(stage))
    assert {"rounding", "refining"} <= set(stages)


@pytest.mark.parametrize(
    ("k", "options", "message"),
    [
        (0, {}, "too small"),
        (5, {}, "4 vertices with edges"),
        (2.5, {}, "whole number"),
        (2, {"method": "best"}, "not known"),
        (2, {"normalize_rows": True}, "lloyd"),
        (2, {"normalize_rows": True, "method": "lloyd", "mode": "ratio"}, "normalized"),
    ],
)
def test_bad_arguments_are_named(k, options, message):
    with pytest.raises(InputError, match=message):
        cluster(union(path(4), path(1)), k, **options)


@pytest.mark.parametrize(("name", "ceiling"), [("power-us", 0.046), ("4elt", 0.093)])
def test_real_graphs_are_cut_well_below_k_means(data_dir, name, ceiling):
    weights = sparse.load_npz(data_dir / "graphs" / f"{name}.npz")
    assert cluster(weights, 8, method="refined").objective < ceiling
