"""How well default calls recover known groups: ``python -m benchmarks.groups [FAMILY...] [--data DIR]``.

Each set is scored with its true k and without any, beside Leiden (on the plain graph of the same neighbours),
HDBSCAN and k-means. Shapes are scored by the adjusted Rand index, as their benchmark is, and the rest by
adjusted mutual information. Noise points are left out. Without --data, only generated sets are run.
"""

import argparse
import random
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from scipy import sparse
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from sklearn.preprocessing import normalize

import eigencut
from benchmarks.point_sets import generated_sets
from eigencut._cluster import boundaries
from eigencut._typing import Ints
from tests.support.planted import planted

# HDBSCAN takes time n^2 in many dimensions, so beyond this many points it gets a sample, and is scored on it.
HDBSCAN_SAMPLE = 5000
# The constants that weigh most in the choice of k, and the factors by which cross-validation varies each.
CONSTANTS, FACTORS = ("_INSIDES_SAMPLED", "_INSIDES", "_SCALE", "_PLAIN"), (0.7, 0.85, 1.15, 1.4)


class Case(NamedTuple):
    name: str
    data: Any
    truth: Ints
    metric: str | None = "euclidean"  #: None for a graph
    judge: Callable[[Ints, Ints], float] = adjusted_mutual_info_score

    @property
    def k(self) -> int:
        return len(np.unique(self.truth[self.truth >= 0]))

    def score(self, labels: Ints, rows: Any = slice(None)) -> float:
        truth = self.truth[rows]
        return self.judge(truth[truth >= 0], labels[truth >= 0])

    def graph(self, **options: Any) -> eigencut.Graph:
        return eigencut.knn_graph(self.data, metric=self.metric, **options) if self.metric else self.data

    def ours(self, k: int | None) -> float:
        if self.metric is None:
            return self.score(eigencut.cluster(self.data, k).labels)
        return self.score(eigencut.cluster_points(self.data, k, metric=self.metric).labels)


def point_files(paths: list[Path], columns: range) -> Iterator[Case]:
    for path in sorted(paths):
        with np.load(path) as stored:
            points, truth = stored["X"], stored["y"]
        if points.shape[1] in columns:
            points = points.astype(np.float32 if points.dtype == np.uint8 else float)
            yield Case(path.stem, points, truth, "cosine" if path.stem.startswith("text") else "euclidean")


def shapes(root: Path) -> Iterator[Case]:
    drawn = [path for path in root.glob("points/*.npz") if path.stem != "worms_2"]
    for paths, columns in ((list(root.glob("shapes/*.npz")), range(1000)), (drawn, range(4))):
        yield from (case._replace(judge=adjusted_rand_score) for case in point_files(paths, columns))


def features(root: Path) -> Iterator[Case]:
    yield from point_files([*root.glob("features/*.npz"), *root.glob("points/*.npz")], range(4, 1000))
    for path in sorted(root.glob("counts/*.npz")):
        counts = sparse.csr_array(sparse.load_npz(path))
        full = counts.sum(axis=1) > 0
        rows = TfidfTransformer().fit_transform(counts[full])
        yield Case(path.stem, rows, np.load(path.with_suffix(".rows.npy"))[full], "cosine")


def networks(root: Path) -> Iterator[Case]:
    """Whole graphs, scored on their largest component."""
    for path in sorted(root.glob("graphs/*.labels.npy")):
        name = path.name.split(".")[0]
        graph = eigencut.Graph(sparse.load_npz(path.with_name(f"{name}.npz")))
        largest = graph.components == graph.component_sizes.argmax()
        yield Case(name, graph, np.where(largest, np.load(path).astype(int), -1), None)


def leiden_labels(graph: eigencut.Graph) -> Ints:
    import igraph

    igraph.set_random_number_generator(random.Random(0))
    edges = sparse.triu(graph.weights, format="coo")
    network = igraph.Graph(graph.n_vertices, np.column_stack(edges.coords).tolist())
    return np.array(network.community_leiden("modularity", edges.data.tolist(), n_iterations=-1).membership)


def peer_scores(case: Case) -> list[float]:
    """k-means with the true k; Leiden; HDBSCAN, whose noise counts as one cluster."""
    leiden = case.score(leiden_labels(case.graph(weights="uniform")))
    if case.metric is None:
        return [np.nan, leiden, np.nan]
    points = normalize(case.data) if case.metric == "cosine" else case.data
    rows = np.sort(np.random.default_rng(0).permutation(len(case.truth))[:HDBSCAN_SAMPLE])
    algorithm = "brute" if points.shape[1] > 20 else "auto"
    density = HDBSCAN(min_cluster_size=15, algorithm=algorithm).fit_predict(points[rows])
    return [case.score(KMeans(case.k, random_state=0).fit_predict(points)), leiden, case.score(density, rows)]


def show_scores(family: str, cases: Iterator[Case], peers: bool) -> None:
    print(f"\n{family:28} k given  chosen" + " k-means  Leiden HDBSCAN" * peers)
    table = []
    for case in cases:
        table.append([case.ours(case.k), case.ours(None), *(peer_scores(case) if peers else ())])
        print(f"{case.name:28}" + "".join(f"{score:8.3f}" for score in table[-1]), flush=True)
    print(f"{f'mean of {len(table)}':28}" + "".join(f"{score:8.3f}" for score in np.mean(table, axis=0)))


def cross_validate(family: str, cases: Iterator[Case]) -> None:
    """Choose a setting on half of the sets and score it on the others, for many halvings; k is chosen."""
    graphs = [case._replace(data=case.graph(), metric=None) for case in cases]
    table = [[case.ours(None) for case in graphs]]
    for name in CONSTANTS:
        default = getattr(boundaries, name)
        for factor in FACTORS:
            setattr(boundaries, name, factor * default)
            table.append([case.ours(None) for case in graphs])
        setattr(boundaries, name, default)
    scores, rng = np.array(table), np.random.default_rng(0)
    halves = (np.array_split(rng.permutation(len(graphs)), 2) for _ in range(1000))
    held_out = np.mean([scores[scores[:, fit].mean(axis=1).argmax(), test].mean() for fit, test in halves])
    means = scores.mean(axis=1)
    print(f"{family}: defaults {means[0]:.3f}, held out {held_out:.3f}, worst setting {means.min():.3f}")


def show_nulls(seed: int) -> None:
    rng = np.random.default_rng(seed)
    clouds = [rng.normal(size=(n, d)) for n in (100, 500, 3000) for d in (1, 2, 3, 5, 10, 50)]
    clouds += [rng.random((n, d)) for n in (100, 500, 3000) for d in (1, 2, 3, 5)]
    spreads = 0.9 ** np.arange(30), 1 / np.arange(1, 51), np.r_[4, np.ones(49)]
    clouds += [rng.normal(0, spread, (n, len(spread))) for n in (500, 3000) for spread in spreads]
    graphs = [nx.gnm_random_graph(n, n * m, seed) for n, m in ((300, 4), (3000, 3), (3000, 6))]
    graphs += [nx.barabasi_albert_graph(n, m, seed) for n, m in ((300, 3), (3000, 2), (3000, 6))]
    chosen = [eigencut.cluster_points(cloud).k for cloud in clouds] + [eigencut.cluster(g).k for g in graphs]
    print(f"\none cluster on {chosen.count(1)} of {len(chosen)} clouds and graphs without groups")


def show_planted(seed: int) -> None:
    print("\nk=None on 1 to 20 planted groups of 20 to 200 vertices, 5 graphs each")
    rng = np.random.default_rng(seed)
    for inside, outside in ((12, 2), (8, 2), (16, 6)):
        counts = np.arange(1, 21).repeat(5)
        drawn = (planted(rng.integers(20, 201, k), inside, outside, rng.integers(2**32))[0] for k in counts)
        right = np.mean([eigencut.cluster(weights).k for weights in drawn] == counts)
        print(f"{inside} neighbours inside, {outside} at random: {right:.0%} right", flush=True)


def main() -> None:
    real = {sets.__name__: sets for sets in (shapes, features, networks)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("families", nargs="*", help=f"of {', '.join(real)}, generated, nulls and planted")
    parser.add_argument("--data", type=Path, help="a folder of real sets")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--cross-validate", action="store_true", help="vary the constants that choose k")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    families = {name: sets(arguments.data) for name, sets in real.items() if arguments.data}
    families["generated"] = (Case(name, *labelled) for name, labelled in generated_sets(arguments.seed))
    for name in arguments.families or [*families, "nulls", "planted"]:
        if name in ("nulls", "planted"):
            (show_nulls if name == "nulls" else show_planted)(arguments.seed)
        elif arguments.cross_validate:
            cross_validate(name, families[name])
        else:
            show_scores(name, families[name], not arguments.no_peers)


if __name__ == "__main__":
    main()
