"""Compare cuts with those of peers: ``python -m benchmarks.quality [--data DIR] [--only TABLE] [PATTERN]``.

- ``refined``: Ncut over that of scikit-learn's best label rule, which is given the same eigenvectors.
- ``partition``: cut over that of METIS (pymetis; k-way, 3% imbalance).
- ``auto``: agreement (AMI) with known labels, beside scikit-learn and Leiden (igraph; its own k).
- ``choice``: how often ``k=None`` finds the number of planted groups.
"""

import argparse
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from scipy import sparse
from sklearn.cluster import k_means
from sklearn.cluster._spectral import cluster_qr, discretize
from sklearn.metrics import adjusted_mutual_info_score

import eigencut
from benchmarks import graphs
from benchmarks.measure import best_time
from eigencut import Graph
from eigencut._typing import Ints
from tests.support.planted import dangling, path, planted

MESHES_AND_ROADS = ("4elt", "surf-bunny", "wing", "copter2", "power-us", "road-ny", "road-ny-w", "road-fla")
NETWORKS = ("cora", "lastfm-asia", "facebook-pages")


def geometric_graphs(data: Path | None, pattern: str, seed: int) -> Iterator[tuple[str, Graph]]:
    for name, make in graphs.catalogue(data, seed):
        wanted = name in MESHES_AND_ROADS if data else re.match(r"(\w*mesh|solid|grid)-100000", name)
        if wanted and re.search(pattern, name):
            yield name, Graph(make())


def labelled_networks(data: Path | None, seed: int) -> Iterator[tuple[str, Graph, Ints]]:
    """Graphs with the true labels of their vertices; -1 for a vertex that is not to be scored."""
    for name in NETWORKS if data else ():
        graph = Graph(sparse.load_npz(f"{data}/graphs/{name}.npz"))
        largest = graph.components == np.bincount(graph.components).argmax()
        yield name, graph, np.where(largest, np.load(f"{data}/graphs/{name}.labels.npy"), -1)
    if not data:
        core, truth = planted([3000, 2000, 1000, 500], 10, 3, seed)
        yield "planted with whiskers", Graph(dangling(core, [path(8)] * 50)), np.r_[truth, [-1] * 400]


def peer_labellings(pairs: eigencut.Spectrum) -> list[Ints]:
    """The labels of scikit-learn's three rules, its default first."""
    rows, k = pairs.coordinates, len(pairs.values)
    return [
        k_means(rows, k, random_state=0, n_init=10)[1],
        cluster_qr(rows),
        discretize(rows, random_state=0),
    ]


def metis_labels(graph: Graph, k: int) -> tuple[Ints, float]:
    """METIS's parts, and its seconds. It takes whole weights, so others are scaled and rounded."""
    import pymetis

    weights = graph.weights
    adjacency = pymetis.CSRAdjacency(weights.indptr.astype(np.int64), weights.indices.astype(np.int64))
    whole = np.ceil(1000 * weights.data / weights.data.mean()).astype(np.int64)
    options = {"eweights": whole if np.ptp(weights.data) else None, "options": pymetis.Options(ufactor=30)}
    call = partial(pymetis.part_graph, k, adjacency, recursive=False, **options)
    return np.array(call()[1]), best_time(call)


def leiden_labels(graph: Graph) -> Ints:
    import igraph

    edges = sparse.triu(graph.weights, format="coo")
    network = igraph.Graph(graph.n_vertices, np.column_stack(edges.coords).tolist())
    return np.array(network.community_leiden("modularity", edges.data.tolist(), n_iterations=-1).membership)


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


def partition_ratios(name: str, graph: Graph) -> Iterator[tuple[str, int, float, float]]:
    for k in (2, 16, 64):
        call, (labels, seconds) = partial(eigencut.partition, graph, k), metis_labels(graph, k)
        yield name, k, call().cut / eigencut.score(graph, labels).cut, best_time(call) / seconds


def show_agreement(networks: Iterator[tuple[str, Graph, Ints]]) -> None:
    print("\nAMI of auto, of scikit-learn's k-means on the scored vertices alone, and of Leiden")
    for name, graph, truth in networks:
        k, scored = int(truth.max()) + 1, np.flatnonzero(truth >= 0)
        pieces = np.flatnonzero(np.isin(graph.components, graph.components[scored]))
        theirs = peer_labellings(eigencut.spectrum(graph.subgraph(pieces), k))[0][truth[pieces] >= 0]
        results = eigencut.cluster(graph, k).labels[scored], theirs, leiden_labels(graph)[scored]
        scores = (f"{adjusted_mutual_info_score(truth[scored], labels):6.3f}" for labels in results)
        print(f"{name:24} k={k:<3}", *scores, flush=True)


def show_choices(seed: int) -> None:
    print("\nk=None on 1 to 20 planted groups of 20 to 200 vertices, 5 graphs each")
    rng = np.random.default_rng(seed)
    for inside, outside in ((12, 2), (8, 2), (16, 6)):
        counts = np.arange(1, 21).repeat(5)
        drawn = (planted(rng.integers(20, 201, k), inside, outside, rng.integers(2**32))[0] for k in counts)
        right = np.mean([eigencut.cluster(weights).k for weights in drawn] == counts)
        print(f"{inside} neighbours inside, {outside} at random: {right:.0%} right", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", help="only meshes and roads whose names match")
    parser.add_argument("--data", type=Path, help="a folder with graphs/*.npz")
    parser.add_argument("--only", choices=("refined", "partition", "auto", "choice"))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for table, ratios, title in (
        ("refined", refined_ratios, "Ncut over scikit-learn's best, and time after the eigensolve over its"),
        ("partition", partition_ratios, "Cut and time over those of METIS"),
    ):
        if args.only in (None, table):
            named = geometric_graphs(args.data, args.pattern, args.seed)
            show_ratios(title, (row for name, graph in named for row in ratios(name, graph)))
    if args.only in (None, "auto"):
        show_agreement(labelled_networks(args.data, args.seed))
    if args.only in (None, "choice"):
        show_choices(args.seed)


if __name__ == "__main__":
    main()
