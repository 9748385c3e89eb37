"""One small job through each library that eigencut uses. CI also runs this on their lowest versions."""

import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import sparse
from support.command import EXAMPLE, refusal, run, run_json

import eigencut as ec
from eigencut.sklearn import SpectralClustering

GROUPS = np.arange(90) % 3
POINTS = np.random.default_rng(0).normal(size=(90, 3)) + 9 * np.eye(3)[GROUPS]


def test_the_compiled_solver_finds_a_grids_eigenvalues():
    line = sparse.diags_array([np.ones(89), np.ones(89)], offsets=[-1, 1])
    pairs = ec.spectrum(sparse.kronsum(line, line), 3, mode="ratio", progress=True)
    assert pairs.solver != "dense"
    assert_allclose(pairs.values[1:], 2 - 2 * np.cos(np.pi / 90), rtol=1e-6)


def test_the_command_line_writes_what_it_can_read(tmp_path):
    assert "--resolution" in run("cluster", "--help").stdout
    assert "--points" in refusal("cluster", EXAMPLE, "--standardize")
    labels, page = tmp_path / "labels.parquet", tmp_path / "page.html"
    found = run_json("cluster", EXAMPLE, "-k", 6, "--method", "lloyd", "-o", labels, "--report", page)
    assert run_json("score", EXAMPLE, labels)["ncut"] == pytest.approx(found["objective"])
    assert "Valjean" in page.read_text()


def test_tables_are_read_from_every_container(tmp_path):
    ends = np.arange(250_000)
    edges = pd.DataFrame({"source": [f"v{i}" for i in ends], "target": [f"v{i + 1}" for i in ends]})
    (tmp_path / "edges.csv.gz").write_bytes(gzip.compress(edges.to_csv(index=False).encode(), 1))
    edges.to_parquet(tmp_path / "edges.parquet")
    for graph in (*map(ec.read_graph, tmp_path.iterdir()), ec.Graph(edges.astype("string"))):
        assert (graph.n_vertices, graph.n_edges, graph.names[7]) == (250_001, 250_000, "v7")
    pd.DataFrame(POINTS, columns=list("xyz")).to_excel(tmp_path / "points.xlsx", index=False)
    assert_allclose(ec.read_points(tmp_path / "points.xlsx").values, POINTS)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_sparse_and_dense_points_give_one_graph(metric):
    wide = sparse.hstack([sparse.csr_array(POINTS), sparse.csr_array((90, 200))])
    found, expected = (ec.knn_graph(each, metric=metric).weights.toarray() for each in (wide, wide.toarray()))
    assert_allclose(found, expected)


def test_a_saved_estimator_predicts(tmp_path):
    SpectralClustering(3).fit(POINTS).save(tmp_path / "model")
    assert_array_equal(ec.load(tmp_path / "model").predict(POINTS + 0.01), GROUPS)


def test_networkx_pillow_and_matplotlib(tmp_path):
    assert nx.algebraic_connectivity(nx.complete_graph(5), backend="eigencut") == pytest.approx(5)
    Image.fromarray(np.repeat([[0, 255]], 4, axis=0).repeat(3, axis=1).astype(np.uint8)).save(
        tmp_path / "a.png"
    )
    result = ec.bisect(ec.image_graph(ec.read_image(tmp_path / "a.png")), method="sign")
    assert_array_equal(result.side != result.side[0], np.tile(np.arange(6) >= 3, 4))
    assert result.plot().axes


def test_a_graph_is_read_by_dask_workers(tmp_path):
    from distributed import Client

    from eigencut import distributed

    nx.write_edgelist(nx.complete_graph(12), tmp_path / "edges.txt", data=False)
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, n_workers=2, threads_per_worker=1, **local) as client:
        graph = distributed.read_graph(tmp_path / "edges.txt", client)
        assert_allclose(ec.spectrum(graph, 2).values, [0, 12 / 11])
        assert ec.score(graph, np.arange(12) % 2).cut == 36
