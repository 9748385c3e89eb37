"""Sharded graphs on real worker processes, against the same graphs on one machine."""

import gc
import gzip
import os
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import replace

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster
from distributed.core import Status
from numpy.testing import assert_allclose, assert_array_equal
from support.command import refusal, rows_of, run, run_json
from support.sharded import grid, joined, network, pieces, planted, scrambled, write_parts

import eigencut
from eigencut import InputError, cluster, embed, fiedler, score, spectrum
from eigencut.distributed import connect, read_graph, sources

GRAPHS = {"network": network, "mesh": lambda: grid(23, 190), "pieces": pieces}


class Clusters:
    """Keeps one cluster running, and starts another when a different number of workers is asked for."""

    def __init__(self):
        self.stack, self.workers = ExitStack(), 0

    def of(self, workers):
        if workers != self.workers:
            self.stack.close()
            self.client, self.workers = self.stack.enter_context(connect("local", workers=workers)), workers
        self.client.wait_for_workers(workers, timeout=120)
        return self.client


@pytest.fixture(scope="module")
def clusters():
    running = Clusters()
    with running.stack:
        yield running


@pytest.fixture
def client(clusters):
    return clusters.of(3)


@pytest.fixture
def both(client, tmp_path):
    """Makes a sharded graph, and the same in memory."""

    def make(source, target, weight=None, **options):
        one = write_parts(folder := tmp_path / f"graph{len(os.listdir(tmp_path))}", source, target, weight)
        return read_graph(folder, client, merge=None if weight is None else "sum", **options), one

    return make


def assert_same_graph(g, one):
    assert (g.n_vertices, g.n_edges, g.n_components) == (one.n_vertices, one.n_edges, one.n_components)
    assert_array_equal(g.names, one.names)
    assert_allclose(g.degrees, one.degrees, rtol=1e-14)
    assert_array_equal(g.components, one.components)
    assert_array_equal(g.isolates, one.isolates)


def assert_same_spectrum(found, expected, atol=2e-3):
    assert_allclose(found.values, expected.values, rtol=1e-6)
    assert_allclose(found.vectors, expected.vectors, atol=atol)
    assert found.splits_eigenspace == expected.splits_eigenspace


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("workers", [1, 2, 3])
def test_any_number_of_workers_matches_one_machine(clusters, tmp_path, workers, name):
    one = write_parts(tmp_path, *GRAPHS[name]())
    g = read_graph(tmp_path, clusters.of(workers))
    assert_same_graph(g, one)
    found, expected = spectrum(g, 6, tol=1e-15), spectrum(one, 6, tol=1e-15)
    assert_same_spectrum(found, expected, atol=1e-4)
    assert found.solver == ("multilevel" if name == "mesh" else "filtered")
    assert found.solver in found.work.methods
    assert found.work.products > found.work.iterations > 0

    # Rounding samples rows by their length, so both get the same vectors: 1e-9 can change the sample.
    expected = replace(expected, vectors=found.vectors.compute())
    clustering, reference = (cluster(pairs, 5, method="refined") for pairs in (found, expected))
    assert_array_equal(clustering.labels, reference.labels)
    assert clustering.objective == pytest.approx(score(one, clustering).ncut)
    assert clustering.lower_bound == pytest.approx(reference.lower_bound, rel=1e-6)


def test_only_boundary_rows_travel(both):
    g, _ = both(*grid(200, 20))
    start = np.array(g.traffic())
    fiedler(g)
    rounds, sent = g.traffic() - start
    assert sent < 0.1 * rounds * g.n_vertices * 64


def test_ties_take_the_canonical_basis(both):
    g, one = both(*scrambled(*grid(30, 30)))
    found = spectrum(g, 2, tol=0)
    assert found.splits_eigenspace
    assert_same_spectrum(found, spectrum(one, 2, tol=0), atol=1e-8)
    assert found.residuals.max() < 1e-10


def test_null_vectors_and_embeddings_of_a_graph_in_pieces(both):
    g, one = both(*pieces())
    for k, options in [(2, {}), (5, {"include_isolates": True}), (8, {"mode": "ratio"})]:
        assert_same_spectrum(spectrum(g, k, **options), spectrum(one, k, **options))
    assert_allclose(fiedler(g).vector, fiedler(one).vector, atol=1e-12)
    assert embed(g, 0).coordinates.shape == (g.n_vertices, 0)


def test_graphs_with_fewer_vertices_than_workers(both):
    g, one = both(np.array([7]), np.array([9]))
    assert_same_spectrum(spectrum(g, 2), spectrum(one, 2))
    assert cluster(g, 2).to_dict() == {7: 0, 9: 1}
    assert cluster(g).to_frame().compute().cluster.tolist() == [0, 0]
    bare = cluster(both(np.array([1, 2]), np.array([1, 2]))[0], 3)
    assert (bare.status, bare.to_dict()) == ("no-positive-degree-vertices", {1: 0, 2: 1})


def test_auto_sets_fragments_aside_and_chooses_k(both):
    edge, loop = (np.array([0]), np.array([1])), (np.array([0]), np.array([0]))
    g, one = both(*scrambled(*joined(edge, planted([300, 400, 500], 14, 0.1)[:2], loop, edge)))
    found, expected = cluster(g), cluster(one)
    assert (found.k, found.notes) == (3, expected.notes)
    assert_array_equal(found.labels, expected.labels)
    assert_array_equal(found.isolates, expected.isolates)
    assert_array_equal(found.fragments, expected.fragments)
    assert_array_equal(cluster(g, 2, method="refined").labels, cluster(one, 2, method="refined").labels)


def test_lloyd_gives_the_same_labels(both):
    g, one = both(*scrambled(*planted([300, 400, 500], 12, 0.25)[:2]))
    options = {"method": "lloyd", "normalize_rows": True}
    assert_array_equal(cluster(g, 3, **options).labels, cluster(one, 3, **options).labels)


def test_scores_take_labels_in_any_form(both):
    source, target = pieces()
    g, one = both(source, target, np.random.default_rng(0).random(len(source)))
    labels = np.array(one.names) % 4 * 10
    frame = dd.from_dict({"vertex": one.names[::-1], "part": labels[::-1]}, 2)
    expected = score(one, labels)
    for given in (labels, da.from_array(labels, 100), dict(zip(one.names, labels, strict=True)), frame):
        found = score(g, given)
        assert found.parts == expected.parts
        assert_allclose(
            [found.sizes, found.volumes, found.cuts], [expected.sizes, expected.volumes, expected.cuts]
        )
    with pytest.raises(InputError, match="one for each of the"):
        score(g, da.zeros(3, dtype=int))


def test_results_go_to_parquet_and_outlive_their_graph(both, tmp_path):
    g, one = both(*planted([200, 300], 12, 0.1)[:2])
    found = embed(g, 2)
    found.to_parquet(folder := tmp_path / "out")
    with pytest.raises(InputError, match="new or empty"):
        found.to_parquet(folder)
    g.close()
    table = pd.read_parquet(folder)
    assert list(table.columns) == ["vertex", "x1", "x2"]
    assert_array_equal(table.vertex, one.names)
    assert_array_equal(table[["x1", "x2"]], found.coordinates)
    with pytest.raises(InputError, match="closed"):
        spectrum(g, 2)


def test_a_frame_outlives_its_result(both, client):
    g, one = both(*planted([200, 300], 12, 0.1)[:2])
    frames = cluster(g, 2).to_frame(), embed(g, 2).to_frame()[["x2"]]
    g.close()
    del g
    gc.collect()
    client.submit(time.sleep, 0.5).result()  # time for the scheduler to drop what nobody holds
    assert_array_equal(frames[0].compute().cluster, cluster(one, 2).labels)
    assert frames[1].compute().shape == (500, 1)


def test_bad_arguments_are_named_as_on_one_machine(both):
    g, _ = both(*grid(3, 4))
    with pytest.raises(InputError, match="k=13 is too large: the graph has 12 vertices") as raised:
        cluster(g, 13)
    assert [option.name for option in raised.value.options] == ["k"]
    with pytest.raises(InputError, match="Fiedler"):
        spectrum(fiedler(g), 2)


def test_a_solve_that_falls_short_raises_with_its_sharded_result(own_cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("eigencut._graph.shards.rows.ONE_PROCESS_ENTRIES", 100)
    monkeypatch.setattr("eigencut._eigen.lobpcg._MOST_STEPS", 1)
    write_parts(tmp_path, *grid(4, 1000))
    with pytest.raises(eigencut.ConvergenceError, match="relative error of") as raised:
        spectrum(read_graph(tmp_path, own_cluster()), 4, tol=1e-12)
    assert raised.value.partial.vectors.compute().shape == (4000, 4)


def test_shards_are_freed_with_their_graph(both, client):
    g, _ = both(*grid(5, 5))
    keys = {address.key for address in g._group.addresses}
    del g
    gc.collect()
    for _ in range(1000):
        held = client.run(lambda dask_worker: list(dask_worker.state.actors))
        if not (left := keys.intersection(key for each in held.values() for key in each)):
            break
    assert not left


@pytest.mark.parametrize(
    "call",
    [
        lambda g: eigencut.bisect(g),
        lambda g: eigencut.laplacian(g),
        lambda g: eigencut.Graph(g),
        lambda g: cluster(g, 2, method="recursive"),
        lambda g: spectrum(g, 2, solver="factorized"),
        lambda g: fiedler(g).plot(),
    ],
)
def test_what_needs_one_machine_says_so(both, call):
    with pytest.raises(InputError, match="not available on a sharded graph"):
        call(both(*grid(3, 4))[0])


def test_ordinary_calls_import_no_dask():
    code = "import sys, eigencut; eigencut.cluster([[0, 1], [1, 0]], 2); sys.exit('dask' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


# Reading


@pytest.mark.parametrize("merge", ["sum", "max", "mean"])
def test_records_are_merged_by_the_rules_of_graph(client, merge):
    rng = np.random.default_rng(0)
    columns = {"u": rng.integers(60, size=900) * 2**40, "v": rng.integers(60, size=900) * 2**40}
    columns["weight"] = rng.integers(4, size=900) / 7
    g = read_graph(dd.from_dict(columns, 4), client, merge=merge)
    one = eigencut.Graph.from_edges(*columns.values(), merge=merge)
    assert_same_graph(g, one)
    assert g.notes[-3:] == one.notes


def test_components_may_wind_through_all_shards(both):
    path = np.arange(3000)
    assert_same_graph(*both(*scrambled(*joined((path[1:], path[:-1]), (path[:500:2], path[1:500:2])))))


def test_text_parts_may_differ_in_format_and_be_empty(client, tmp_path):
    (tmp_path / "a.csv").write_bytes(b"\xef\xbb\xbfFrom;To;Weight\r\n1;2;1,5\r\n2;3;2\r\n")
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(b"# a comment\nweight,source,target\n4,3,4\n1.5,2,1\n"))
    (tmp_path / "c.csv").write_text("source,target,weight\n")
    (tmp_path / "d.csv").touch()
    (tmp_path / "_SUCCESS").write_text("done")
    for path in (tmp_path, tmp_path / "*"):
        assert_same_graph(
            read_graph(path, client), eigencut.Graph.from_edges([1, 2, 3], [2, 3, 4], [1.5, 2, 4])
        )


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "parquet"])
def test_a_large_file_is_divided_without_losing_or_repeating_a_row(client, tmp_path, monkeypatch, ending):
    monkeypatch.setattr(sources, "PIECE_BYTES", 700)
    source, target = grid(15, 20)
    weight, path = 1.0 + source % 7, tmp_path / "edges"

    def write():
        if ending == "parquet":
            pq.write_table(
                pa.table({"source": source, "target": target, "w": weight}), path, row_group_size=50
            )
        else:
            lines = ["source,target,w", *map("{},{},{}".format, source, target, weight)]
            path.write_bytes(ending.join(lines).encode())

    write()
    assert_same_graph(
        read_graph(path, client, merge="sum"), eigencut.Graph.from_edges(source, target, weight)
    )
    weight[499] = -1
    write()
    with pytest.raises(InputError, match=f"{'row 500' if ending == 'parquet' else 'line 501'}: .* negative"):
        read_graph(path, client)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["1,2,1\n2,3,1\n", "3,4,1\n2,1,5\n"], r"edge [12] - [12] has the weight 1, but 5 .*merge="),
        (["1,2\n2,3\n", "3,4,1\n4,5,1\n"], "laid out differently"),
        (["source,target\n1,2\n2,bob\n"], "part0.csv: .*'bob' is not one"),
        (["source,target\n1,2\n2,007\n"], "'007' is not one"),
        (["source,target\n1,2\n2,\n"], "line 3.*empty"),
        (["1,2,1e308\n1,3,1e308\n"], "at vertex 1 overflow"),
        (["source,target\n"], "no rows"),
        ([], "no such file"),
    ],
)
def test_faulty_input_is_refused_with_its_cause(client, tmp_path, texts, message):
    for at, text in enumerate(texts):
        (tmp_path / f"part{at}.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_graph(tmp_path / "*.csv", client)


# The command line


@pytest.fixture
def own_cluster():
    """Starts a cluster such as a user might: plain TCP, and two workers that are threads of this process."""
    with ExitStack() as stack:

        def start(**options):
            usual = {
                "n_workers": 2,
                "processes": False,
                "host": "127.0.0.1",
                "protocol": "tcp://",
                "dashboard_address": None,
            }
            scheduler = {"dashboard_address": "127.0.0.1:0", **options.pop("scheduler", {})}
            cluster = stack.enter_context(
                LocalCluster(**usual | options, scheduler_kwargs=scheduler, threads_per_worker=1)
            )
            return stack.enter_context(Client(cluster))

        yield start


def test_commands_on_a_scheduler_match_those_on_one_machine(own_cluster, tmp_path):
    client = own_cluster()
    write_parts(parts := tmp_path / "parts", *scrambled(*planted([200, 300], 12, 0.1)[:2]), parts=1)
    file, there = parts / "part-0.parquet", ("--scheduler", client.scheduler.address)
    run("cluster", parts, "-k", 2, "-o", labels := tmp_path / "labels.csv", *there)
    assert rows_of(labels.read_text()) == rows_of(run("cluster", file, "-k", 2).stdout)
    assert run_json("score", file, labels, *there)["cut"] == run_json("score", file, labels)["cut"]
    assert_allclose(
        run_json("spectrum", file, "-k", 3, *there)["values"],
        run_json("spectrum", file, "-k", 3)["values"],
        rtol=1e-6,
    )
    run("embed", file, "-o", out := tmp_path / "out.parquet", *there)
    assert pd.read_parquet(out).shape == (500, 3)
    assert "needs the whole graph" in refusal("bisect", file, *there)
    assert "--report does not go" in refusal("cluster", file, "--report", tmp_path / "page.html", *there)
    assert "is an input" in refusal("cluster", tmp_path / "*.csv", "-o", labels, *there)


def test_a_local_cluster_needs_no_setting_up(tmp_path):
    (path := tmp_path / "edges.txt").write_text("1 2\n2 3\n3 1\n3 4\n4 5\n5 6\n6 4\n")
    command = [sys.executable, "-m", "eigencut", "cluster", path, "-k", "2", "-q", "--scheduler", "local"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (done.stdout.split(), done.stderr) == (
        ["vertex,cluster", "1,0", "2,0", "3,0", "4,1", "5,1", "6,1"],
        "",
    )


def test_a_scheduler_that_does_not_answer_is_named():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*silent.getsockname())
        with (
            pytest.raises(InputError, match=f"cannot reach a Dask scheduler at {address}"),
            connect(address, timeout=0.3),
        ):
            pass


# Deployments


def test_a_local_cluster_admits_nobody_without_its_credentials(client):
    nodes = client.scheduler_info()["workers"]
    addresses = [client.scheduler.address, *nodes, *(node["nanny"] for node in nodes.values())]
    assert all(address.startswith("tls://127.0.0.1:") for address in addresses)
    ports = {int(address.rpartition(":")[2]) for address in addresses}
    processes = map(psutil.Process, [os.getpid(), *client.run(os.getpid).values()])
    sockets = [each for process in processes for each in process.net_connections()]
    assert {each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN} == ports

    stranger = ssl.create_default_context()
    stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
    for port in ports:
        with (
            socket.create_connection(("127.0.0.1", port), 30) as plain,
            suppress(ssl.SSLError, ConnectionError),
        ):
            assert not stranger.wrap_socket(plain).recv(1)  # a node greets whomever it admits


def test_a_scheduler_does_not_take_a_long_call_for_idleness(own_cluster, tmp_path):
    one, client = write_parts(tmp_path, *grid(30, 50)), own_cluster()
    g = read_graph(tmp_path, client)
    client.cluster.scheduler.idle_timeout, idle = 1.0, []

    def listener(stage, fraction):
        if len(idle) < 15:
            time.sleep(0.2)
            idle.append(client.sync(check_idle))

    async def check_idle():
        return client.cluster.scheduler.check_idle()

    assert_same_spectrum(spectrum(g, 3, tol=0, progress=listener), spectrum(one, 3))
    assert len(idle) == 15


def test_an_adaptive_cluster_starts_a_worker_and_keeps_it_while_it_holds_a_shard(own_cluster, tmp_path):
    one, client = write_parts(tmp_path, *grid(5, 6)), own_cluster(n_workers=0)
    client.cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=10)
    g = read_graph(tmp_path, client, timeout=60)
    assert not client.sync(client.scheduler.workers_to_close, n=1)
    assert_same_graph(g, one)
    g.close()
    for _ in range(600):
        if idle := client.sync(client.scheduler.workers_to_close, n=1):
            break
        time.sleep(0.05)
    assert idle


def test_paused_workers_are_named_as_such(own_cluster, tmp_path):
    write_parts(tmp_path, *grid(5, 6))
    client = own_cluster(memory_limit=0)
    client.run(lambda dask_worker: setattr(dask_worker, "status", Status.paused))
    with pytest.raises(TimeoutError, match="paused by Dask at their memory limit: 2"):
        read_graph(tmp_path, client, timeout=1)


# Failures


class Saboteur:
    """A listener to progress that acts once, when a stage has been reported `count` times."""

    def __init__(self, stage, count, act):
        self.stage, self.count, self.act, self.stages = stage, count, act, []

    def __call__(self, stage, fraction):
        self.stages.append(stage)
        if stage == self.stage and self.stages.count(stage) == self.count:
            self.act()


def worker_of(g, rank):
    """The process, one of this test's own cluster, that holds a shard."""
    address = g._group.addresses[rank].worker
    return psutil.Process(g.client.run(os.getpid, workers=[address])[address])


def test_an_interrupt_leaves_the_graph_usable(both):
    g, one = both(*grid(30, 50))
    with pytest.raises(KeyboardInterrupt):
        spectrum(
            g, 3, progress=Saboteur("solving for eigenvectors", 3, lambda: signal.raise_signal(signal.SIGINT))
        )
    assert_same_spectrum(spectrum(g, 3), spectrum(one, 3))


def test_a_worker_killed_in_mid_solve_costs_only_time(both):
    g, one = both(*network())
    expected, undisturbed = spectrum(one, 8), Saboteur(None, 0, None)
    earlier = spectrum(g, 8, progress=undisturbed)
    assert_same_spectrum(earlier, expected)
    g.client.amm.run_once()  # Dask now drops what it takes for spare copies
    checks = undisturbed.stages.count("solving for eigenvectors")
    listener = Saboteur("solving for eigenvectors", checks, worker_of(g, 1).kill)
    assert_same_spectrum(spectrum(g, 8, progress=listener), expected)
    resumed = listener.stages[listener.stages.index("resuming from a checkpoint") :]
    assert resumed.count("solving for eigenvectors") < checks - 1
    assert_same_spectrum(earlier, expected)


@pytest.mark.skipif(sys.platform == "win32", reason="processes cannot be suspended alike")
def test_a_frozen_worker_times_out_and_the_others_take_its_shard(both, monkeypatch):
    g, one = both(*planted([300, 400], 12, 0.1)[:2])
    expected, frozen = cluster(one, 2).labels, worker_of(g, 0)
    assert_array_equal(cluster(g, 2).labels, expected)
    monkeypatch.setattr("eigencut.distributed.workers._GRACE", 3.0)
    patience, address = g._group.timeout, g._group.addresses[0].worker

    def listener(stage, fraction):
        if stage == "refining" and g._group.timeout == patience and frozen.status() != psutil.STATUS_STOPPED:
            frozen.suspend()
            g._group.timeout = 1.0
        elif stage == "replacing a lost worker":
            g._group.timeout = patience + 1

    try:
        assert_array_equal(cluster(g, 2, progress=listener).labels, expected)
        assert address not in [each.worker for each in g._group.addresses]
    finally:
        frozen.kill()
