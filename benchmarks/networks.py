"""Measure the calls of docs/networks.md: ``python -m benchmarks.networks [PART ...] [--data DIR]``.

kinds     adjusted mutual information (AMI) of bipartite, directed and signed clusters
race      cluster_bipartite beside scikit-learn's SpectralCoclustering
local     F1 and time of local_cluster on planted groups, in a graph and in one 30 times as large
drawing   time and crowding of layout, and the envelope of ordering beside reverse Cuthill-McKee
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from sklearn.cluster import SpectralCoclustering
from sklearn.metrics import adjusted_mutual_info_score as ami

import eigencut
from benchmarks.measure import best_time
from eigencut._networks.ordering import row_widths
from eigencut._typing import Ints

Sets = Iterator[tuple[str, sparse.csr_array, Ints]]
CALLS = {
    "counts": eigencut.cluster_bipartite,
    "directed": eigencut.cluster_directed,
    "signed": eigencut.cluster_signed,
}


def planted(shape: tuple[int, int], k: int, degree: int, inside: float, shift: int = 0) -> sparse.csr_array:
    """Row i sends the share `inside` of its entries to the columns that are i + shift modulo k."""
    rng, rows = np.random.default_rng(0), np.repeat(np.arange(shape[0]), degree)
    groups = np.where(rng.random(len(rows)) < inside, (rows + shift) % k, rng.integers(k, size=len(rows)))
    columns = rng.integers(shape[1] // k, size=len(rows)) * k + groups
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)


def labelled_sets(kind: str, data: Path | None) -> Sets:
    for path in sorted(data.glob(f"{kind}/*.npy")) if data else ():
        name = path.name.split(".")[0]
        yield name, sparse.csr_array(sparse.load_npz(path.with_name(f"{name}.npz"))), np.load(path)
    n, k = 50_000, 10
    matrix = planted((n, 20_000 if kind == "counts" else n), k, 20, 0.5, shift=kind == "directed")
    yield "planted", matrix - planted((n, n), k, 10, 0, 0) if kind == "signed" else matrix, np.arange(n) % k


def kinds(data: Path | None) -> None:
    print(f"{'':26}{'k':>4}{'AMI':>7}{'chosen':>8}{'AMI':>7}")
    for kind, call in CALLS.items():
        for name, matrix, truth in labelled_sets(kind, data):
            linked, line = abs(matrix).sum(axis=1) > 0, f"{kind:10}{name:16}"
            linked = linked if kind == "counts" else linked | (abs(matrix).sum(axis=0) > 0)
            for k, width in (len(set(truth)), 4), (None, 8):
                result = call(matrix, k)
                labels = result.row_labels if kind == "counts" else result.labels
                line += f"{result.k:{width}}{ami(truth[linked], labels[linked]):7.2f}"
            print(line, flush=True)


def race(data: Path | None) -> None:
    print(f"{'':16}{'seconds':>9}{'peer':>9}{'ratio':>7}{'peer AMI':>10}")
    for name, matrix, truth in labelled_sets("counts", data):
        filled, k = matrix.sum(axis=1) > 0, len(set(truth))
        matrix = matrix[filled][:, matrix.sum(axis=0) > 0].astype(float)
        peer = SpectralCoclustering(k, random_state=0)
        ours = best_time(partial(eigencut.cluster_bipartite, matrix, k), 1.5)
        theirs, score = best_time(partial(peer.fit, matrix), 1.5), ami(truth[filled], peer.row_labels_)
        print(f"{name:16}{ours:9.3f}{theirs:9.3f}{theirs / ours:7.1f}{score:10.2f}")


def local(_: Path | None) -> None:
    print(f"{'group':>6}{'vertices':>10}{'F1':>7}{'ms':>7}")
    for size, k in (100, 50), (100, 1500), (1000, 10), (1000, 300):
        g = eigencut.Graph(planted((size * k,) * 2, k, 8, 0.75), symmetrize="max", drop_self_loops=True)
        found = [eigencut.local_cluster(g, seed).vertices for seed in range(10)]
        seconds = sum(best_time(partial(eigencut.local_cluster, g, seed), 0.05) for seed in range(10))
        scores = [2 * np.sum(each % k == seed) / (size + len(each)) for seed, each in enumerate(found)]
        print(f"{size:6}{size * k:10,}{np.mean(scores):7.2f}{100 * seconds:7.1f}")


def drawing(data: Path | None) -> None:
    print(f"{'':16}{'layout s':>9}{'fullest':>9}{'order s':>9}{'envelope / RCM':>16}")
    names = ("4elt", "copter2", "road-ny", "facebook-pages", "web-notredame")
    graphs = {name: sparse.load_npz(data / "graphs" / f"{name}.npz") for name in names} if data else {}
    for name, weights in (graphs or {"planted": planted((50_000,) * 2, 10, 5, 0.8)}).items():
        g = eigencut.Graph(weights, symmetrize="max", drop_self_loops=True)
        drawn, ordered = eigencut.layout(g), eigencut.ordering(g)
        seconds, more = (best_time(partial(call, g)) for call in (eigencut.layout, eigencut.ordering))
        fullest = np.histogram2d(*drawn.coordinates.T, 50)[0].max() / g.n_vertices
        ratio = ordered.envelope / row_widths(g.weights, reverse_cuthill_mckee(g.weights)).sum()
        print(f"{name:16}{seconds:9.2f}{fullest:9.1%}{more:9.2f}{ratio:16.2f}", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (kinds, race, local, drawing)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"default: {' '.join(parts)}")
    parser.add_argument("--data", type=Path, help="a folder with counts/, directed/, signed/ and graphs/")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.data)


if __name__ == "__main__":
    main()
