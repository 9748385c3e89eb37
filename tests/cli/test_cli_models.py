"""Choosing k, trees, saved models, and the outputs for other programs, on the command line."""

import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from support.command import AWKWARD_NAMES, EXAMPLE, refusal, run, run_json, write_two_cliques

import eigencut as ec

GRAPH = ec.read_graph(EXAMPLE)


def table_of(*arguments):
    return pd.read_csv(io.StringIO(run(*arguments).stdout))


def people(count, seed):
    """Three groups that only the small column tells apart."""
    rng, group = np.random.default_rng(seed), np.arange(count) % 3
    columns = {"income": rng.normal(5e4, 1e4, count), "height, m": group + rng.normal(0, 0.02, count)}
    return pd.DataFrame(columns, pd.Index([f"p{seed}-{i}" for i in range(count)], name="name")), group


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people(150, 0)[0].to_csv("old.csv")


@pytest.mark.parametrize("option", [{"resolution": 4}, {"min_k": 9}, {"max_k": 2}])
def test_the_choice_of_k_can_be_steered(option):
    ((name, value),) = option.items()
    found = run_json("cluster", EXAMPLE, f"--{name.replace('_', '-')}", value)
    assert found["k"] == ec.cluster(GRAPH, **option).k != ec.cluster(GRAPH).k


def test_further_columns_come_on_request_and_labels_still_score():
    expected = ec.cluster_points(people(150, 0)[0], 3, standardize=True)
    job = "cluster", "old.csv", "--points", "--standardize", "-k", 3
    assert list(table_of(*job)) == ["vertex", "cluster"]
    for out, read in (("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet)):
        run(*job, "--confidence", "--outliers", "-o", out)
        assert_allclose(read(out)["confidence"], expected.confidence)
        assert_array_equal(read(out)["outlier"], expected.outliers)
        scored = run_json("score", "old.csv", out, "--points", "--standardize")
        assert scored["modularity"] == pytest.approx(ec.score(expected.graph, expected).modularity)
    assert list(run_json(*job, "--outliers")["outlier"].values()) == expected.outliers.tolist()
    assert "no room" in refusal(*job, "--outliers", "-o", "out.npy")
    assert "--points" in refusal("cluster", EXAMPLE, "--outliers")


def test_the_levels_of_a_hierarchy_are_the_trees_cuts():
    tree, table = ec.hierarchy(GRAPH), table_of("hierarchy", EXAMPLE)
    assert {"k2", f"k{tree.n_groups}", f"k{tree.n_leaves}"} <= set(table)
    assert all(table[name].tolist() == tree.cut(int(name[1:])).tolist() for name in table.columns[1:])
    found = run_json("hierarchy", EXAMPLE, "-k", "5,3", "--report", "tree.html")
    assert found["k"] == [3, 5] and found["linkage"] == tree.linkage.tolist()
    assert "leaves" in refusal("hierarchy", EXAMPLE, "-k", 500)
    assert "whole numbers" in refusal("hierarchy", EXAMPLE, "-k", "few")


def test_a_saved_model_scales_new_points_and_finds_its_columns():
    run("cluster", "old.csv", "--points", "--standardize", "-k", 3, "--save", "model.npz")
    new, group = people(30, 1)
    new.iloc[-1, 0] = 1e6
    new.assign(age=np.arange(30) * 7.5).iloc[:, ::-1].to_csv("new.csv")
    found = table_of("predict", "model.npz", "new.csv", "--confidence", "--outliers")
    assert found["vertex"].tolist() == new.index.tolist()
    assert_array_equal(found["cluster"][:-1], group[:-1])
    assert found["outlier"].iloc[-1] and found["confidence"][:-1].min() > 0.9
    new.to_csv("bare.csv", header=False, index=False)
    assert "'income'" in refusal("predict", "model.npz", "bare.csv")
    assert table_of("predict", "model.npz", "bare.csv", "--columns", "1,2")["cluster"].equals(
        found["cluster"]
    )


@pytest.mark.parametrize("form", ["npy", "bare", "vectors", "python", "distances"])
def test_models_of_every_kind_of_table_predict_their_own_labels(form):
    rng, group = np.random.default_rng(0), np.arange(90) % 3
    points, name, options = rng.normal(size=(90, 3)) + 9 * np.eye(3)[group], "points.csv", []
    if form == "vectors":
        pd.DataFrame({"embedding": list(points)}).to_parquet(name := "points.parquet")
    elif form == "npy":
        np.save(name := "points.npy", points)
    elif form == "distances":
        names, options = [f"p{i}" for i in range(90)], ["--metric", "precomputed"]
        pd.DataFrame(cdist(points, points), names, names).to_csv(name)
    else:
        np.savetxt(name, points, delimiter=",")
    if form == "python":
        ec.cluster_points(pd.DataFrame(points), 3).save("model")
    else:
        run("cluster", name, "--points", *options, "--save", "model", "--report", "page.html")
    assert_array_equal(table_of("predict", "model", name)["cluster"], group)


def test_a_model_replaces_no_input_and_no_other_output():
    job = "cluster", "old.csv", "--points", "--save"
    assert "is an input" in refusal(*job, "old.csv")
    assert "both name" in refusal(*job, "out.csv", "-o", "out.csv")
    run(*job, "model.npz")
    assert "is an input" in refusal("predict", "model.npz", "old.csv", "-o", "model.npz", "--to", "csv")
    assert "model" in refusal("predict", "old.csv", "old.csv")


def test_graphml_holds_the_graph_its_clusters_and_a_layout():
    run("cluster", EXAMPLE, "-k", 6, "--confidence", "-o", "out.graphml")
    drawn, expected = nx.read_graphml("out.graphml"), ec.cluster(GRAPH, 6)
    assert (ec.Graph(drawn).weights != GRAPH.weights).nnz == 0
    nodes = pd.DataFrame(dict(drawn.nodes)).T.infer_objects()
    assert nodes["cluster"].to_dict() == expected.to_dict()
    assert nodes["label"].tolist() == list(GRAPH.names)
    assert len(nodes.drop_duplicates(["r", "g", "b"])) == 6 and nodes["r"].max() <= 255
    assert np.corrcoef(nodes["x"], ec.layout(GRAPH).coordinates[:, 0])[0, 1] > 0.9999
    assert "another table" in refusal("spectrum", EXAMPLE, "-o", "out.graphml")


def test_names_stay_text_in_graphml_and_parquet(tmp_path):
    edges = write_two_cliques(tmp_path / "edges.csv", AWKWARD_NAMES)
    for out in ("out.graphml", "out.parquet"):
        run("bisect", edges, "-o", out)
    assert set(pd.read_parquet("out.parquet")["vertex"]) == set(AWKWARD_NAMES)
    drawn = nx.read_graphml("out.graphml")
    assert len(drawn) == len(AWKWARD_NAMES) and set(filter(str.isprintable, AWKWARD_NAMES)) <= set(drawn)
