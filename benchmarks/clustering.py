"""Time whole calls against their counterparts: ``python -m benchmarks.clustering [PATTERN] [--data DIR]``.

`cluster` meets each solver of scikit-learn's `spectral_clustering`, whatever their accuracy. A solver that
takes 40 times as long is cut off. That and a crash are reported as such, and enter no mean. Without k it
meets igraph's Leiden. On small graphs the other public functions meet theirs too.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from statistics import geometric_mean

import networkx as nx
import numpy as np
from scipy import sparse
from sklearn.cluster import spectral_clustering
from sklearn.manifold import spectral_embedding

import eigencut
from benchmarks import graphs
from benchmarks.measure import Failure, Run, best_time, isolated
from eigencut._typing import Ints

SOLVERS = ("arpack", "lobpcg", "amg") if find_spec("pyamg") else ("arpack", "lobpcg")
CUT_OFF = 40
Ratio = float | Failure


def solver_ratios(ours: Callable[[], object], theirs: Callable[[str], object]) -> tuple[float, list[Ratio]]:
    """Our seconds, and each of scikit-learn's solvers' over them."""
    ours()
    seconds = best_time(ours)
    runs = [isolated(partial(theirs, solver), len, max(1.0, CUT_OFF * seconds)) for solver in SOLVERS]
    return seconds, [run.seconds / seconds if isinstance(run, Run) else run for run in runs]


def shown(seconds: float, ratios: list[Ratio]) -> str:
    return f"{1e3 * seconds:9.1f}" + "".join(
        f"{x:>10}" if isinstance(x, str) else f"{x:9.1f}x" for x in ratios
    )


def peer_labels(weights: sparse.csr_array, k: int, solver: str) -> Ints:
    return spectral_clustering(weights, n_clusters=k, eigen_solver=solver, random_state=0)


def leiden_ratio(weights: sparse.csr_array) -> tuple[float, list[Ratio]]:
    """Without k, beside igraph's Leiden at its default of two iterations, on a graph that it has built."""
    import igraph

    network = igraph.Graph(weights.shape[0], np.column_stack(sparse.triu(weights, format="coo").coords))
    eigencut.cluster(weights)
    seconds = best_time(partial(eigencut.cluster, weights), 1.0)
    return seconds, [best_time(partial(network.community_leiden, "modularity"), 1.0) / seconds]


def best_of(ratios: list[Ratio]) -> Ratio:
    finished = [ratio for ratio in ratios if not isinstance(ratio, str)]
    return min(finished) if finished else "timed out" if "timed out" in ratios else "crashed"


def summarize(peer: str, ratios: list[Ratio]) -> None:
    finished = [ratio for ratio in ratios if not isinstance(ratio, str)]
    mean = f"{geometric_mean(finished):.1f}x" if finished else "no ratio"
    failures = f"{ratios.count('timed out')} timed out, {ratios.count('crashed')} crashed"
    print(f"{peer}: {mean} in {len(finished)} finished runs; {failures}")


def small_races(weights: sparse.csr_array) -> dict[str, tuple[Callable[[], object], Callable[[], object]]]:
    network, n = nx.Graph(weights), weights.shape[0]
    half, labels = set(range(n // 2)), np.arange(n) < n // 2
    return {
        "embed": (partial(eigencut.embed, weights, 8), partial(spectral_embedding, weights, random_state=0)),
        "fiedler": (
            partial(eigencut.fiedler, weights),
            partial(nx.fiedler_vector, network, method="tracemin_lu"),
        ),
        "bisect": (partial(eigencut.bisect, weights), partial(nx.spectral_bisection, network)),
        "partition": (
            partial(eigencut.partition, weights, 2),
            partial(nx.community.kernighan_lin_bisection, network),
        ),
        "score": (partial(eigencut.score, weights, labels), partial(nx.normalized_cut_size, network, half)),
        "laplacian": (partial(eigencut.laplacian, weights), partial(nx.laplacian_matrix, network)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    graphs.add_arguments(parser)
    parser.add_argument("-k", type=int, nargs="+", default=[2, 10, 64])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"seed {arguments.seed}\n{'':38}{'ms':>9}" + "".join(f"{solver:>10}" for solver in SOLVERS))
    large = []
    for name, weights in graphs.chosen(arguments):
        n = weights.shape[0]
        for k in (k for k in arguments.k if 4 * k < n):
            race = partial(eigencut.cluster, weights, k), partial(peer_labels, weights, k)
            seconds, ratios = solver_ratios(*race)
            large += [ratios] * (n > 10_000)
            print(f"{name:22}{f'cluster, k={k}':16}{shown(seconds, ratios)}", flush=True)
        if weights.nnz > 200_000 and find_spec("igraph"):
            print(f"{name:22}{'no k; Leiden':16}{shown(*leiden_ratio(weights))}", flush=True)
        for title, (ours, theirs) in small_races(weights).items() if n <= 1000 else ():
            ours()
            seconds = best_time(ours, 0.1)
            print(
                f"{name:22}{title:16}{1e3 * seconds:9.2f}{best_time(theirs, 0.1) / seconds:8.1f}x", flush=True
            )
    if large:
        summarize("over 10,000 vertices, the default solver", [ratios[0] for ratios in large])
        summarize("over 10,000 vertices, the best solver", [best_of(ratios) for ratios in large])


if __name__ == "__main__":
    main()
