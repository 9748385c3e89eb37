"""Time the adapters against what they replace: ``python -m benchmarks.adapters [--data DIR] [PATTERN]``.

Each figure is the best wall time of several warm calls, conversion included. Where a peer has several
solvers, its default and its quickest are both shown.
"""

import argparse
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import sklearn.cluster
import sklearn.manifold
from scipy import sparse

import eigencut
import eigencut.sklearn
from benchmarks.measure import best_time
from benchmarks.point_sets import moons, scattered_blobs, sheets
from eigencut._typing import Floats, Ints

Call = Callable[[], object]


class Race(NamedTuple):
    """One job, done by eigencut and by each of a peer's settings, of which the first is its default."""

    name: str
    ours: Call
    theirs: dict[str, Call]


def estimator_race(title: str, kind: str, points: Floats, solvers: tuple[str, ...], **options: Any) -> Race:
    peer = getattr(sklearn.cluster if kind == "SpectralClustering" else sklearn.manifold, kind)
    theirs = {solver: partial(peer(eigen_solver=solver, **options).fit, points) for solver in solvers}
    ours = partial(getattr(eigencut.sklearn, kind)(**options).fit, points)
    return Race(f"{kind} {options.get('affinity', 'default')} {title}", ours, theirs)


def estimator_races(data: Path | None) -> Iterator[Race]:
    rng = np.random.default_rng(0)
    for n in (100, 300, 999):
        points, solvers = np.vstack(moons(rng, n, 0.15)), ("arpack", "lobpcg")
        for options in ({}, {"affinity": "nearest_neighbors"}, {"affinity": "rbf"}):
            yield estimator_race(f"n={n}", "SpectralClustering", points, solvers, n_clusters=3, **options)
        for options in ({}, {"affinity": "rbf"}):
            yield estimator_race(f"n={n}", "SpectralEmbedding", points, solvers, **options)
    if data:
        sets = [
            (name, np.load(data / "points" / f"{name}.npz")["X"], k)
            for name, k in (("usps", 10), ("worms_2", 35))
        ]
    else:
        sets = [
            ("sheets", np.vstack(sheets(rng, 900, 10, 256)), 10),
            ("blobs", np.vstack(scattered_blobs(rng, [3000] * 35, 2, 4)), 35),
        ]
    options = {"affinity": "nearest_neighbors", "n_neighbors": 10}
    for name, points, k in sets:
        points = points.astype(np.float64)
        yield estimator_race(name, "SpectralClustering", points, ("arpack",), n_clusters=k, **options)
        yield estimator_race(name, "SpectralEmbedding", points, ("arpack",), **options)


def backend_race(title: str, function: Callable[..., Any], *args: Any, methods: tuple[str, ...] = ()) -> Race:
    plain = partial(function, *args, backend="networkx")
    theirs: dict[str, Call] = {method: partial(plain, method=method) for method in methods}
    ours = partial(function, *args, backend="eigencut")
    return Race(f"nx.{function.__name__} {title}", ours, theirs or {"networkx": plain})


def backend_races(data: Path | None) -> Iterator[Race]:
    methods = ("tracemin_pcg", "tracemin_lu", "lanczos", "lobpcg")
    for n in (100, 999):
        graph, half = nx.connected_watts_strogatz_graph(n, 6, 0.1, seed=0), set(range(n // 2))
        for function in (nx.fiedler_vector, nx.algebraic_connectivity, nx.spectral_ordering):
            yield backend_race(f"n={n}", function, graph, methods=methods)
        for function in (nx.laplacian_matrix, nx.normalized_laplacian_matrix):
            yield backend_race(f"n={n}", function, graph)
        for function in (nx.cut_size, nx.volume, nx.conductance, nx.node_expansion):
            yield backend_race(f"n={n}", function, graph, half)
    if data:
        name, mesh = "copter2", nx.Graph(sparse.load_npz(data / "graphs" / "copter2.npz"))
    else:
        name, mesh = "grid", nx.convert_node_labels_to_integers(nx.grid_graph((30, 40, 45)))
    yield backend_race(name, nx.fiedler_vector, mesh, methods=("lanczos", "lobpcg"))


def eigh_loop(edges: Ints, ptr: Ints, dim: int) -> list[Floats]:
    """The usual way: one dense decomposition for each graph. Edges are grouped by graph."""
    encodings = []
    bounds = np.searchsorted(np.searchsorted(ptr, edges[:, 0], "right"), np.arange(len(ptr)), "right")
    for (start, stop), (first, last) in zip(pairwise(ptr), pairwise(bounds), strict=True):
        adjacency, (u, v) = np.zeros((stop - start,) * 2), edges[first:last].T - start
        adjacency[u, v] = adjacency[v, u] = 1
        scale = np.maximum(adjacency.sum(axis=1), 1) ** -0.5
        laplacian = np.eye(stop - start) - scale[:, None] * adjacency * scale
        encodings.append(np.linalg.eigh(laplacian)[1][:, 1 : dim + 1])
    return encodings


def random_trees(count: int) -> tuple[Ints, Ints]:
    """Trees of the size of small molecules, as edges and the first vertex of each."""
    rng = np.random.default_rng(0)
    ptr = np.append(0, np.cumsum(rng.integers(10, 50, count)))
    children = np.delete(np.arange(ptr[-1]), ptr[:-1])
    parents = np.maximum(children - rng.geometric(0.5, len(children)), np.repeat(ptr[:-1], np.diff(ptr) - 1))
    return np.c_[parents, children], ptr


def encoding_races(data: Path | None) -> Iterator[Race]:
    batches = {"trees": random_trees(4000)}
    for path in sorted(data.glob("batches/*.npz")) if data else ():
        with np.load(path) as batch:
            batches[path.stem] = batch["edges"], batch["node_ptr"]
    for name, (edges, ptr) in batches.items():
        ours = partial(eigencut.positional_encodings, (edges.T, ptr), 8)
        yield Race(f"positional_encodings {name}", ours, {"eigh loop": partial(eigh_loop, edges, ptr, 8)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only the races that match this regex")
    parser.add_argument("--data", type=Path, help="a folder of real graphs, points and batches")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"{'':48}{'eigencut':>12}{'peer':>12}{'ratio':>7}{'best peer':>12}{'ratio':>7}")
    for race in chain(*(races(arguments.data) for races in (estimator_races, backend_races, encoding_races))):
        if re.search(arguments.pattern, race.name):
            race.ours()
            ours, theirs = best_time(race.ours), {name: best_time(call) for name, call in race.theirs.items()}
            default, best = next(iter(theirs)), min(theirs, key=theirs.__getitem__)
            peers = "".join(
                f"{1e3 * theirs[name]:9.2f} ms{theirs[name] / ours:7.1f}" for name in (default, best)
            )
            print(f"{race.name:48}{1e3 * ours:9.2f} ms{peers}  {best}", flush=True)


if __name__ == "__main__":
    main()
