"""Race `partition` against METIS, KaMinPar and Mt-KaHyPar: ``python -m benchmarks.partition [PATTERN]``.

Each row gives cut and time over those of METIS (pymetis, k-way), at 3% imbalance and on all cores.
A peer that is not installed is left out, and a * marks parts that miss the balance.
"""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from statistics import geometric_mean
from typing import Any

import numpy as np
from scipy import sparse

import eigencut
from benchmarks import graphs
from benchmarks.measure import best_time
from eigencut import Graph
from eigencut._typing import Ints

#: Prepares a graph, outside the timing, and returns a call from k to labels.
Racer = Callable[[Graph], Callable[[int], Any]]
IMBALANCE, THREADS = 0.03, os.cpu_count() or 1
MIN_N, MIN_PER_PART = 2000, 8
ROADS = ("road", "power")
MESHES = ("4elt", "surf", "wing", "copter", "mesh", "weighted_mesh", "solid", "grid", "islands")


def whole(weights: Any) -> Ints:
    """The peers take whole weights, so others are scaled and rounded."""
    return np.ceil((1000 if np.ptp(weights) else 1) * weights / weights.mean()).astype(np.int64)


def ours(graph: Graph, **options: Any) -> Callable[[int], Any]:
    return lambda k: eigencut.partition(graph, k, **options).labels


def metis(graph: Graph) -> Callable[[int], Any]:
    import pymetis

    weights = graph.weights
    adjacency = pymetis.CSRAdjacency(weights.indptr.astype(np.int64), weights.indices.astype(np.int64))
    eweights, options = whole(weights.data) if np.ptp(weights.data) else None, pymetis.Options(ufactor=30)
    return lambda k: pymetis.part_graph(k, adjacency, eweights=eweights, recursive=False, options=options)[1]


def kaminpar(graph: Graph) -> Callable[[int], Any]:
    import kaminpar

    rows = np.split(np.c_[graph.weights.indices + 1, whole(graph.weights.data)], graph.weights.indptr[1:-1])
    with tempfile.NamedTemporaryFile("w") as file:
        print(graph.n_vertices, graph.n_edges, 1, file=file)
        print(*(" ".join(map(str, row.ravel().tolist())) for row in rows), sep="\n", file=file, flush=True)
        loaded = kaminpar.load_graph(file.name, kaminpar.GraphFileFormat.METIS)
    return lambda k: kaminpar.KaMinPar(THREADS, kaminpar.default_context()).compute_partition(
        loaded, k, IMBALANCE
    )


@cache
def _mtkahypar_library() -> Any:
    import mtkahypar

    return mtkahypar.initialize(THREADS)


def mtkahypar(graph: Graph) -> Callable[[int], Any]:
    """With its quality preset."""
    import mtkahypar

    library, n, edges = _mtkahypar_library(), graph.n_vertices, sparse.triu(graph.weights, format="coo")
    context = library.context_from_preset(mtkahypar.PresetType.QUALITY)
    context.logging = False
    ends = list(zip(edges.row.tolist(), edges.col.tolist(), strict=True))
    loaded = library.create_graph(context, n, len(ends), ends, [1] * n, whole(edges.data).tolist())

    def labels(k: int) -> Any:
        context.set_partitioning_parameters(k, IMBALANCE, mtkahypar.Objective.CUT)
        return loaded.partition(context).get_partition()

    return labels


RACERS: dict[str, Racer] = {
    "eigencut": ours,
    "connected": partial(ours, connected=True),
    "effort=10": partial(ours, effort=10),
    **{peer.__name__: peer for peer in (kaminpar, mtkahypar) if find_spec(peer.__name__)},
}


def raced(call: Callable[[int], Any], graph: Graph, k: int) -> tuple[float, float, bool] | None:
    """The cut, the seconds and whether the parts are balanced; None if the call fails."""
    start = time.perf_counter()
    try:
        labels = np.asarray(call(k))
    except (eigencut.InputError, RuntimeError):
        return None
    seconds = time.perf_counter() - start
    seconds = min(seconds, best_time(partial(call, k), 0.05)) if seconds < 0.15 else seconds
    balanced = np.bincount(labels).max() <= (1 + IMBALANCE) * np.ceil(len(labels) / k)
    return eigencut.score(graph, labels).cut, seconds, balanced


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    graphs.add_arguments(parser)
    parser.add_argument("-k", type=int, nargs="+", default=[2, 16, 256, 1024])
    parser.add_argument("--racers", nargs="+", choices=RACERS, default=list(RACERS))
    args, ratios = parser.parse_args(), defaultdict(list)
    eigencut.partition(graphs.mesh(30_000, np.random.default_rng(0)), 16)  # loads the kernels
    print(f"{'seed ' + str(args.seed):31}", *(f"{name:>14}" for name in args.racers))
    for name, weights in graphs.chosen(args):
        if (graph := Graph(weights)).n_vertices < MIN_N:
            continue
        family = "meshes" if name.startswith(MESHES) else "roads" if name.startswith(ROADS) else "networks"
        racers = [racer for racer in args.racers if (racer, family) != ("connected", "networks")]
        calls, reference = {racer: RACERS[racer](graph) for racer in racers}, metis(graph)
        for k in args.k:
            if graph.n_vertices < MIN_PER_PART * k or not (base := raced(reference, graph, k)) or not base[0]:
                continue
            cells = dict.fromkeys(args.racers, "") | dict.fromkeys(racers, "failed")
            for racer, call in calls.items():
                if result := raced(call, graph, k):
                    ratios[family, racer].append((cut := result[0] / base[0], seconds := result[1] / base[1]))
                    cells[racer] = f"{'' if result[2] else '*'}{cut:.3f} {seconds:6.2f}"
            print(f"{name:24} k={k:<4}", *(f"{cell:>14}" for cell in cells.values()), flush=True)
    for (family, racer), rows in ratios.items():
        cut, seconds = map(geometric_mean, zip(*rows, strict=True))
        print(f"geometric mean, {family:9} {racer:10} cut {cut:.3f}, time {seconds:5.2f} ({len(rows)} runs)")


if __name__ == "__main__":
    main()
