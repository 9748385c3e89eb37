"""Compare Ncut with scikit-learn's: ``python -m benchmarks.quality [--data DIR] [PATTERN]``.

Its best label rule is given the same eigenvectors. `benchmarks.partition` races balanced parts.
"""

import argparse
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from sklearn.cluster import k_means
from sklearn.cluster._spectral import cluster_qr, discretize

import eigencut
from benchmarks import graphs
from benchmarks.measure import best_time
from eigencut import Graph
from eigencut._typing import Ints

MESHES_AND_ROADS = ("4elt", "surf-bunny", "wing", "copter2", "power-us", "road-ny", "road-ny-w", "road-fla")


def geometric_graphs(data: Path | None, pattern: str, seed: int) -> Iterator[tuple[str, Graph]]:
    for name, make in graphs.catalogue(data, seed):
        wanted = name in MESHES_AND_ROADS if data else re.match(r"(\w*mesh|solid|grid)-100000", name)
        if wanted and re.search(pattern, name):
            yield name, Graph(make())


def peer_labellings(pairs: eigencut.Spectrum) -> list[Ints]:
    """The labels of scikit-learn's three rules, its default first."""
    rows, k = pairs.coordinates, len(pairs.values)
    return [
        k_means(rows, k, random_state=0, n_init=10)[1],
        cluster_qr(rows),
        discretize(rows, random_state=0),
    ]


def show_ratios(title: str, rows: Iterator[tuple[str, int, float, float]]) -> None:
    print(f"\n{title}")
    qualities, times = [], []
    for name, k, quality, time in rows:
        qualities.append(quality)
        times.append(time)
        print(f"{name:24} k={k:<3} {quality:6.3f} {time:6.2f}", flush=True)
    for label, summary in (("geometric mean", geometric_mean), ("worst", max)) if qualities else ():
        print(f"{label:30} {summary(qualities):6.3f} {summary(times):6.2f}")


def refined_ratios(name: str, graph: Graph) -> Iterator[tuple[str, int, float, float]]:
    for k in (2, 8, 32):
        solve = partial(eigencut.spectrum, graph, k)
        pairs, ours = solve(), eigencut.cluster(graph, k, method="refined").objective
        theirs = min(eigencut.score(graph, labels).ncut for labels in peer_labellings(pairs))
        seconds = best_time(partial(eigencut.cluster, pairs, k, method="refined"))
        yield name, k, ours / theirs, seconds / best_time(solve)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", help="only meshes and roads whose names match")
    parser.add_argument("--data", type=Path, help="a folder with graphs/*.npz")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    named = geometric_graphs(args.data, args.pattern, args.seed)
    title = "Ncut over scikit-learn's best, and time after the eigensolve over its"
    show_ratios(title, (row for name, graph in named for row in refined_ratios(name, graph)))


if __name__ == "__main__":
    main()
