"""Race the GPU engine against CuPy's Lanczos: ``python -m benchmarks.gpu [--data DIR] [PATTERN]``.

Each contender starts from a CSR matrix in the host's memory and returns nine non-trivial normalised
eigenvectors there. They pass if their span's Ritz values are within 1e-6 (relative) of a reference.
CuPy gets the best of two precisions and three basis sizes, each at the loosest tolerance that passes.
"""

import argparse
import math
import re
import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import cupy
import numpy as np
from cupyx.scipy import sparse as device_sparse
from cupyx.scipy.sparse.linalg import eigsh
from scipy import sparse
from threadpoolctl import threadpool_limits

import eigencut
from benchmarks.graphs import largest_component
from benchmarks.measure import best_time
from benchmarks.peers import ACCURACY, Problem, worst_error
from eigencut._typing import Floats

PAIRS = 9
REAL = ["facebook-pages", "epinions", "web-notredame", "surf-bunny", "copter2", "road-ny", "road-fla"]


def planted(size: int, groups: int = 10, degree: int = 20) -> sparse.csr_array:
    """Random groups that keep four fifths of their edges to themselves."""
    rng = np.random.default_rng(0)
    source, target = rng.integers(size, size=(2, size * degree // 2), dtype=np.int32)
    target = np.where(rng.random(len(source)) < 0.8, target - target % groups + source % groups, target)
    half = sparse.csr_array((np.ones(len(source)), (source, target)), shape=(size, size))
    return eigencut.Graph(half, symmetrize="max", drop_self_loops=True).weights


def lattice(*sides: int) -> sparse.csr_array:
    weights = sparse.csr_array((1, 1))
    for side in sides:
        weights = sparse.kronsum(weights, sparse.eye_array(side, k=1) + sparse.eye_array(side, k=-1))
    return eigencut.Graph(weights).weights


def neighbours(size: int, dimensions: int) -> sparse.csr_array:
    points = np.random.default_rng(0).random((size, dimensions)) * np.linspace(1, 2, dimensions)
    return eigencut.knn_graph(points, 15).weights


def graphs(data: Path | None, pattern: str) -> Iterator[tuple[str, sparse.csr_array]]:
    """The largest component of each graph whose name matches."""
    makers = {name: partial(sparse.load_npz, data / "graphs" / f"{name}.npz") for name in REAL if data}
    makers["planted"] = partial(planted, 1_000_000)
    makers["neighbours-6d"] = partial(neighbours, 300_000, 6)
    makers["lattice-3d"] = partial(lattice, 110, 125, 145)
    for name, make in makers.items():
        if re.search(pattern, name):
            yield name, largest_component(make())


def passes(weights: sparse.csr_array, vectors: Floats, reference: Floats) -> bool:
    """Whether eigenvectors of the normalised Laplacian are accurate enough."""
    problem = Problem(weights, PAIRS, "normalized")
    return worst_error([problem], [vectors / np.sqrt(problem.masses())[:, None]], [reference]) <= ACCURACY


def ours(graph: Any, device: Any) -> Floats:
    return eigencut.spectrum(graph, PAIRS + 1, device=device).vectors[:, 1:]


def lanczos(weights: sparse.csr_array, dtype: type, basis: int, tol: float, steps: int) -> Floats:
    """CuPy's `eigsh` on the normalised adjacency matrix, which is formed on the device."""
    adjacency = device_sparse.csr_matrix(weights).astype(dtype)
    scale = 1 / cupy.sqrt(adjacency @ cupy.ones(weights.shape[0], dtype))
    adjacency.data *= scale[adjacency.tocoo().row] * scale[adjacency.indices]
    start = cupy.random.default_rng(0).random(len(scale), dtype) - 0.5
    vectors = eigsh(adjacency, PAIRS + 1, which="LA", v0=start, ncv=basis, tol=tol, maxiter=steps)[1]
    return vectors[:, :-1].get()


def best_lanczos(weights: sparse.csr_array, reference: Floats, patience: float) -> tuple[float, str]:
    """The best time of any setting, and that setting; none if all take longer than `patience`."""
    best, setting = patience, "none"
    for dtype, basis in product((np.float32, np.float64), (80, 40, 160)):
        solve = partial(lanczos, weights, dtype, basis)
        # eigsh has no limit on time, so one on steps stands in for it.
        short, long = (best_time(partial(solve, 1e-30, steps), 0.15) for steps in (200, 500))
        steps = int(500 + 400 * best / max(long - short, 0.01))
        for tol in 10.0 ** -np.arange(2, 11 if dtype is np.float64 else 8):
            start = time.perf_counter()
            vectors = solve(tol, steps)
            if time.perf_counter() - start > 1.2 * best:  # allowing for noise
                break
            if passes(weights, vectors, reference):
                if (seconds := best_time(partial(solve, tol, steps))) < best:
                    best, setting = seconds, f"{dtype.__name__}, ncv={basis}, tol={tol:g}"
                break
    return best, setting


def race(name: str, weights: sparse.csr_array, patience: float) -> str:
    graph = eigencut.Graph(weights)
    reference = eigencut.spectrum(graph, PAIRS + 1, tol=1e-8).values[1:]
    times = []
    for start, device in ((weights, "cpu"), (weights, "cuda"), (graph, "cuda")):
        solve = partial(ours, start, device)
        times.append(best_time(solve, 1.5) if passes(weights, solve(), reference) else math.nan)
    peer, setting = best_lanczos(weights, reference, patience)
    over = ">" * (setting == "none")
    cells = [name, f"{graph.n_vertices:,}", f"{graph.n_edges:,}", *(f"{seconds:.3f}" for seconds in times)]
    return " | ".join([*cells, f"{over}{peer:.3f}", f"{over}{peer / times[1]:.1f}", setting])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only the graphs that match")
    parser.add_argument("--data", type=Path, help="a folder that holds graphs/NAME.npz")
    parser.add_argument("--patience", type=float, default=5.0, help="seconds allowed for a run of eigsh")
    options = parser.parse_args()
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(), "with CuPy", cupy.__version__)
    print("graph | vertices | edges | cpu | cuda | cuda from a Graph | eigsh | eigsh / cuda | its setting")
    threadpool_limits(1, "blas")  # its idle threads would spin, and slow all contenders
    for name, weights in graphs(options.data, options.pattern):
        print(race(name, weights, options.patience), flush=True)


if __name__ == "__main__":
    main()
