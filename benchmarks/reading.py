"""Time loading edge lists and points against NumPy and pandas: ``python -m benchmarks.reading [--edges N]``.

The peers stop at a one-directional CSR matrix. eigencut also renumbers the vertices, drops loops,
merges repeated pairs and makes the matrix symmetric. The table of points has two numbers for each edge.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv
from scipy import sparse

import eigencut
from benchmarks.measure import best_time


def with_loadtxt(path: Path) -> sparse.csr_array:
    rows, columns = np.loadtxt(path, np.int32, delimiter=",", unpack=True)
    return sparse.coo_array((np.ones(len(rows)), (rows, columns))).tocsr()


def with_weighted_loadtxt(path: Path) -> sparse.csr_array:
    rows, columns, weights = np.loadtxt(path, "i4,i4,f8", delimiter=",", unpack=True)
    return sparse.coo_array((weights, (rows, columns))).tocsr()


def with_pandas(path: Path, engine: str) -> sparse.csr_array:
    frame = pd.read_csv(path, header=None, engine=engine)
    codes, names = pd.factorize(pd.concat([frame[0], frame[1]], ignore_index=True))
    return sparse.coo_array((np.ones(len(frame)), np.split(codes, 2)), (len(names),) * 2).tocsr()


PEERS: dict[str, dict[str, Callable[[Path], object]]] = {
    "shuffled": {"loadtxt": with_loadtxt},
    "sorted": {"loadtxt": with_loadtxt},
    "weighted": {"loadtxt": with_weighted_loadtxt},
    "text": {f"pandas ({engine})": partial(with_pandas, engine=engine) for engine in ("c", "pyarrow")},
    "points": {"loadtxt": partial(np.loadtxt, delimiter=",")},
}


def write_table(path: Path, kind: str, n_edges: int) -> None:
    """Random edges among a tenth as many vertices, or points with 500 coordinates."""
    rng = np.random.default_rng(0)
    ends = rng.integers(n_edges // 10, size=(2, n_edges))
    columns = list(ends[:, np.lexsort(ends[::-1])] if kind == "sorted" else ends)
    if kind == "weighted":
        columns.append(rng.random(n_edges))
    if kind == "text":
        columns = [
            compute.binary_join_element_wise("user", pa.array(end).cast(pa.string()), "_") for end in ends
        ]
    if kind == "points":
        columns = list(rng.normal(size=(500, n_edges // 250)).round(4))
    options = csv.WriteOptions(include_header=False, quoting_style="none")
    csv.write_csv(pa.table(columns, names=[""] * len(columns)), path, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(PEERS), help=", ".join(PEERS))
    parser.add_argument("--edges", type=int, default=5_000_000)
    parser.add_argument("--folder", type=Path, help="keep the generated files here between runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for kind in arguments.kinds:
            path = (arguments.folder or Path(scratch)) / f"{kind}-{arguments.edges}.csv"
            if not path.exists():
                write_table(path, kind, arguments.edges)
            read = eigencut.read_points if kind == "points" else partial(eigencut.read_graph, merge="max")
            ours = best_time(partial(read, path), 2.0)
            for name, peer in PEERS[kind].items():
                theirs = best_time(partial(peer, path), 2.0)
                print(
                    f"{kind:9} eigencut {ours:.3g} s   {name:16} {theirs:.3g} s   ratio {ours / theirs:.2f}"
                )


if __name__ == "__main__":
    main()
