"""Bipartite, directed and signed graphs."""

import os
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_mutual_info_score as ami

from eigencut import Graph, InputError, cluster, cluster_bipartite, cluster_directed, cluster_signed

DATA = Path(os.environ.get("EIGENCUT_DATA", "absent"))


def blocks(rates, shape):
    """Poisson counts, where row i and column j are of the groups i and j modulo k."""
    rows, columns = (np.arange(size) % len(rates) for size in shape)
    return np.random.default_rng(0).poisson(np.asarray(rates)[rows][:, columns]), rows, columns


def factions(n, k, density=1.0, flipped=0.1):
    rng, truth = np.random.default_rng(0), np.arange(n) % k
    signs = np.where(np.equal.outer(truth, truth) ^ (rng.random((n, n)) < flipped), 1.0, -1.0)
    upper = np.triu(signs * (rng.random((n, n)) < density), 1)
    return upper + upper.T, truth


COUNTS, ROWS, COLUMNS = blocks(0.05 + 0.8 * np.eye(3), (150, 90))
CYCLE, STAGES, _ = blocks(0.02 + 0.4 * np.roll(np.eye(4), 1, axis=1), (140, 140))
SIGNS, CAMPS = factions(120, 3)
CASES = [(cluster_bipartite, COUNTS), (cluster_directed, CYCLE), (cluster_signed, SIGNS)]


def labels_of(result):
    return result.to_frame()["cluster"].to_numpy()


@pytest.mark.parametrize("k", [3, None])
def test_rows_and_their_columns_share_labels(k):
    result = cluster_bipartite(COUNTS, k)
    assert np.array_equal(result.row_labels, ROWS)
    assert np.array_equal(result.column_labels, COLUMNS)


@pytest.mark.parametrize("k", [4, None])
def test_the_stages_of_a_cycle_are_found_though_none_is_linked_within(k):
    result = cluster_directed(CYCLE, k)
    assert np.array_equal(result.labels, STAGES)
    members = np.eye(4)[STAGES]
    assert np.array_equal(result.flows, members.T @ (CYCLE - np.diag(CYCLE.diagonal())) @ members)


@pytest.mark.parametrize("k", [3, None])
def test_factions_are_found_with_their_disagreement(k):
    result = cluster_signed(SIGNS, k)
    assert np.array_equal(result.labels, CAMPS)
    wrong = SIGNS * np.where(np.equal.outer(CAMPS, CAMPS), 1, -1) < 0
    assert result.disagreement == pytest.approx(wrong.sum() / np.count_nonzero(SIGNS))


def test_senders_and_receivers_are_told_apart_within_clear_groups():
    arcs, truth, _ = blocks(0.002 + 0.4 * np.kron(np.eye(2), [[0, 1], [0, 0]]), (200, 200))
    assert np.array_equal(cluster_directed(arcs).labels, truth)


def test_sparse_factions_are_found_by_iteration():
    weights, truth = factions(900, 5, density=0.05)
    assert ami(truth, cluster_signed(sparse.csr_array(weights), 5).labels) > 0.95


@pytest.mark.parametrize("sizes", [(3, 3), (57, 3), (8, 8, 8), (30, 10, 6, 4)])
def test_balanced_factions_of_any_sizes_have_no_disagreement(sizes):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    for k in len(sizes), None:
        assert cluster_signed(2.0 * np.equal.outer(truth, truth) - 1, k).disagreement == 0


@pytest.mark.parametrize("trend", [0, 2])
@pytest.mark.parametrize("k", [2, 4])
def test_a_correlation_frame_is_taken_as_it_is(trend, k):
    rng, truth = np.random.default_rng(0), np.arange(60) % k
    series = (
        rng.normal(size=(300, 60)) + rng.normal(size=(300, k))[:, truth] + trend * rng.normal(size=(300, 1))
    )
    result = cluster_signed(pd.DataFrame(series).add_prefix("s").corr(), k)
    assert result.to_dict() == {f"s{at}": label for at, label in enumerate(truth)}


@pytest.mark.parametrize("call", [cluster_bipartite, cluster_directed])
def test_a_faint_pattern_in_a_full_matrix_is_found(call):
    counts, truth, _ = blocks(1000 + 20 * np.eye(4), (400, 400))
    assert np.array_equal(labels_of(call(counts, 4))[:400], truth)


def test_noise_has_one_cluster():
    noise = blocks([[0.1]], (300, 300))[0]
    assert cluster_bipartite(noise).k == cluster_directed(noise).k == 1
    assert cluster_signed(factions(300, 2, 0.1, 0.5)[0]).k == 1
    assert cluster_signed(np.corrcoef(np.random.default_rng(0).normal(size=(200, 80)))).k == 1


def test_small_topics_are_found_beside_a_giant():
    truth = np.repeat(range(4), [2000, 300, 100, 40])
    counts = np.random.default_rng(0).poisson(0.02 + 0.1 * np.equal.outer(truth, np.arange(800) % 4))
    assert ami(truth, cluster_bipartite(counts, 4).row_labels) > 0.9


def test_a_table_keeps_its_distinct_names_and_its_text_is_named():
    frame = pd.DataFrame(COUNTS, index=["same"] * 150).add_prefix("w")
    result = cluster_bipartite(frame, 3)
    assert (result.row_names, result.column_names[0], len(result.to_dict())) == (range(150), "w0", 240)
    with pytest.raises(InputError, match="column 'index' holds 'same'"):
        cluster_bipartite(frame.reset_index(), 3)
    assert "tuple(B.T)" in cluster_bipartite(np.argwhere(COUNTS)[:50], 2).notes[0]


def test_signed_edges_listed_once_keep_their_weights():
    result = cluster_signed(np.triu(SIGNS), 3)
    assert (result.graph.weights.max(), result.notes) == (1, ())


@pytest.mark.parametrize(("call", "matrix"), CASES)
def test_units_threads_and_formats_change_nothing_and_the_input_stays(call, matrix):
    given = sparse.csr_array(matrix.astype(float))
    expected = labels_of(call(given, 3, threads=1))
    assert np.array_equal(given.toarray(), matrix)
    for other in matrix * 1e-200, sparse.coo_array(matrix * 1e200), pd.DataFrame(matrix):
        assert np.array_equal(labels_of(call(other, 3, threads=2)), expected)


@pytest.mark.parametrize(("call", "matrix"), CASES)
def test_isolates_and_crumbs_take_no_cluster(call, matrix):
    result = call(sparse.block_diag([matrix, np.zeros((2, 2)), [[0, 1], [1, 0]]]), 3)
    labels = labels_of(result)[: len(matrix) + 4]
    assert np.array_equal(labels[:-4], labels_of(call(matrix, 3))[: len(matrix)])
    assert labels[-4:].min() == 3
    assert "left out" in result.notes[-1]


@pytest.mark.parametrize("call", [cluster_bipartite, cluster_directed, cluster_signed])
@pytest.mark.parametrize("matrix", [np.ones((6, 6)), np.eye(6, k=1) + np.eye(6, k=-5), np.eye(6)[::-1]])
@pytest.mark.parametrize("k", [1, 2, 5, 6])
def test_ties_still_give_exactly_k_clusters(call, matrix, k):
    assert set(labels_of(call(matrix, k))[:6]) == set(range(k))


def test_every_form_of_two_sided_edges_gives_the_same_clusters():
    entries = sparse.coo_array(COUNTS)
    triples = list(zip(*(each.tolist() for each in (entries.row, entries.col, entries.data)), strict=True))
    marked = nx.Graph()
    marked.add_nodes_from((f"c{at}" for at in range(90)), bipartite=1)
    marked.add_nodes_from(range(150), bipartite=0)
    marked.add_weighted_edges_from((row, f"c{column}", count) for row, column, count in triples)
    frame = pd.DataFrame(triples, columns=["user_id", "item_id", "weight"])
    plain = Graph.from_edges(entries.row, entries.col + 150, entries.data)
    repeated = [(row, column) for row, column, count in triples for _ in range(count)]
    for form in (
        triples,
        repeated,
        marked,
        frame,
        plain,
        (entries.row, entries.col, entries.data),
        igraph.Graph.Biadjacency(COUNTS.tolist()),
    ):
        result = cluster_bipartite(form, 3)
        assert list(result.row_names) == list(range(150))
        assert np.array_equal(result.row_labels, ROWS)
        assert len(result.to_dict()) == 240


def test_graph_objects_and_frames_keep_directions_and_signs():
    arcs, signed = nx.DiGraph(CYCLE), nx.Graph(SIGNS)
    for form in arcs, nx.to_pandas_edgelist(arcs), igraph.Graph.Weighted_Adjacency(CYCLE):
        assert np.array_equal(cluster_directed(form, 4).flows, cluster_directed(CYCLE, 4).flows)
    for form in signed, list(signed.edges(data="weight")), nx.to_pandas_edgelist(signed):
        assert np.array_equal(pd.Series(cluster_signed(form, 3).to_dict()).sort_index().factorize()[0], CAMPS)
    flows = cluster_directed(nx.karate_club_graph(), 2).flows
    assert flows[0, 1] == flows[1, 0]


@pytest.mark.parametrize(
    ("call", "data", "k", "message"),
    [
        (cluster_bipartite, [[1, -2, 0], [1, 1, 1]], 2, r"-2 at \(0, 1\) is negative.*cluster_signed"),
        (cluster_bipartite, [[1, 2, 0], [0, 0, 0]], 2, "1 rows with entries"),
        (cluster_bipartite, nx.cycle_graph(5), 2, "not bipartite"),
        (cluster_bipartite, np.zeros((3, 2)), None, "no entries"),
        (cluster_directed, np.ones((3, 2)), 2, "square.*cluster_bipartite"),
        (cluster_directed, np.eye(3), 2, "no entries"),
        (cluster_directed, np.ones((3, 3)), 0, "too small"),
        (cluster_signed, [[1, np.nan], [np.nan, 1]], 2, r"\(0, 1\) is not finite"),
        (cluster_signed, np.ones((3, 3)), 4, "too large"),
        (cluster, np.ones((3, 2)), 2, "cluster_bipartite"),
        (cluster, [[0, 1], [0, 0]], 2, "cluster_directed"),
        (cluster, nx.DiGraph(np.array([[0, 1], [2, 0]])), 2, "cluster_directed"),
        (cluster, [[0, -1], [-1, 0]], 2, "cluster_signed"),
        (cluster, nx.Graph(SIGNS), 2, "cluster_signed"),
    ],
)
def test_errors_name_the_cause_and_the_call_that_fits(call, data, k, message):
    with pytest.raises(InputError, match=message):
        call(data, k)


@pytest.mark.skipif(not (DATA / "counts").is_dir(), reason="needs the real data sets")
@pytest.mark.parametrize(
    ("call", "pattern", "least"),
    [
        (cluster_bipartite, "counts/*.rows.npy", 0.74),
        (cluster_directed, "directed/*.labels.npy", 0.53),
        (cluster_signed, "signed/*.labels.npy", 0.51),
    ],
)
def test_published_labels_are_recovered(call, pattern, least):
    scores = []
    for path in DATA.glob(pattern):
        truth, matrix = np.load(path), sparse.load_npz(path.with_suffix("").with_suffix(".npz"))
        result = call(matrix, len(set(truth)))
        linked = result.graph.degrees[: len(truth)] > 0 if call is cluster_directed else slice(None)
        scores.append(ami(truth[linked], labels_of(result)[: len(truth)][linked]))
    assert np.mean(scores) >= least
