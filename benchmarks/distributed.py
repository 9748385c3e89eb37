"""Cluster a planted graph on one machine and on local workers: ``python -m benchmarks.distributed``.

Each side runs in a fresh process, from a Parquet file to labels, after a small job has filled the
compile cache. The sharded time includes starting the cluster. ``--mesh`` takes a grid.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import eigencut

GROUPS = 8
NEIGHBOURS = 40
#: The share of the edges whose far end is drawn from all groups.
MIXING = 0.2
ROW_GROUP = 1_000_000


def group_of(ids: np.ndarray) -> np.ndarray:
    """Groups are dealt out like cards, so that no shard holds one by itself."""
    return ids % GROUPS


def write_planted(path: Path, n_edges: int) -> None:
    rng, n = np.random.default_rng(0), 2 * n_edges // NEIGHBOURS
    with pq.ParquetWriter(path, pa.schema({"source": pa.int64(), "target": pa.int64()})) as writer:
        for start in range(0, n_edges, ROW_GROUP):
            source, target = rng.integers(n, size=(2, min(ROW_GROUP, n_edges - start)))
            target += (group_of(source) - group_of(target)) * (rng.random(len(source)) >= MIXING)
            writer.write_table(pa.table({"source": source, "target": target}))


def write_mesh(path: Path, n_edges: int) -> None:
    side = round((n_edges / 2) ** 0.5)
    ids = np.arange(side * (side + side // 7)).reshape(-1, side)
    edges = {"source": np.append(ids[:, :-1], ids[:-1]), "target": np.append(ids[:, 1:], ids[1:])}
    pq.write_table(pa.table(edges), path)


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def recovered(names: np.ndarray, labels: np.ndarray) -> float:
    """The share of the vertices that are in their group's main cluster, or 0 if two groups share one."""
    table = np.bincount(group_of(names) * GROUPS + labels, minlength=GROUPS**2).reshape(GROUPS, GROUPS)
    return float(table.max(axis=1).sum() / len(names)) * (len(set(table.argmax(axis=1))) == GROUPS)


def on_one_machine(path: Path) -> dict:
    start = time.perf_counter()
    graph = eigencut.read_graph(path)
    read, result = time.perf_counter(), eigencut.cluster(graph, GROUPS)
    figures = {"read": read - start, "total": time.perf_counter() - start, "peaks": [peak_bytes()]}
    return figures | {"ncut": result.objective, "recovered": recovered(np.array(graph.names), result.labels)}


def on_workers(path: Path, workers: int) -> dict:
    start = time.perf_counter()
    from eigencut.distributed import connect, read_graph

    with connect("local", workers=workers) as client:
        graph = read_graph(path, client)
        read, before = time.perf_counter(), graph.traffic()
        result = eigencut.cluster(graph, GROUPS)
        labels, total = np.asarray(result.labels), time.perf_counter() - start
        rounds, sent = np.subtract(graph.traffic(), before).tolist()
        return {
            "read": read - start,
            "total": total,
            "peaks": [peak_bytes(), *client.run(peak_bytes).values()],
            "ncut": result.objective,
            "recovered": recovered(np.asarray(graph.names), labels),
            "traffic": f"{graph}: clustering took {rounds:,} rounds and {sent / 1e9:.3f} GB of boundary rows",
        }


def measure(path: Path, workers: int) -> dict:
    command = [sys.executable, "-m", "benchmarks.distributed", "--run", path, "--workers", str(workers)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def compare(n_edges: int, workers: int, mesh: bool) -> None:
    for size in (min(n_edges, 200_000), n_edges):
        with tempfile.TemporaryDirectory() as folder:
            (write_mesh if mesh else write_planted)(path := Path(folder, "edges.parquet"), size)
            one, many = (measure(path, count) for count in (0, workers))
    for title, side in (("one machine", one), (f"{workers} workers", many)):
        peaks = ", ".join(f"{peak / 1e9:.2f}" for peak in side["peaks"])
        groups = "" if mesh else f", groups recovered {side['recovered']:.2%}"
        times = f"{side['total']:.1f} s (reading {side['read']:.1f})"
        print(f"{title}: {times}, peak GB {peaks}, Ncut {side['ncut']:.5g}{groups}")
    print(many["traffic"])
    memory = max(many["peaks"]) / one["peaks"][0]
    print(f"time {many['total'] / one['total']:.2f}x, largest process {memory:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=50_000_000)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--mesh", action="store_true")
    parser.add_argument("--run", type=Path, help="time one side on this file; 0 workers is one machine")
    options = parser.parse_args()
    if options.run is None:
        compare(options.edges, options.workers, options.mesh)
    else:
        print(
            json.dumps(
                on_workers(options.run, options.workers) if options.workers else on_one_machine(options.run)
            )
        )


if __name__ == "__main__":
    main()
