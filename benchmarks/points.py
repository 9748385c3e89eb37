"""Measure cluster_points: ``python -m benchmarks.points speed|scale [PATTERN] [--data DIR]``.

speed    adjusted mutual information (AMI), and warm wall time beside each of scikit-learn's solvers
scale    wall time and peak memory of a fresh process, for 100,000 and a million points
"""

import argparse
import multiprocessing
import re
import resource
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.clustering import SOLVERS, best_of, shown, solver_ratios, summarize
from benchmarks.measure import best_time
from benchmarks.point_sets import Labelled, moons, scattered_blobs, sheets, stacked
from eigencut import cluster_points
from eigencut._typing import Floats, Ints

Sets = Iterator[tuple[str, Labelled]]


def peer_labels(points: Floats, k: int, solver: str) -> Ints:
    peer = SpectralClustering(k, affinity="nearest_neighbors", eigen_solver=solver, random_state=0, n_jobs=-1)
    return peer.fit_predict(points)


def ami(truth: Ints, labels: Ints) -> float:
    return adjusted_mutual_info_score(truth[truth >= 0], labels[truth >= 0])


def real_sets(data: Path) -> Sets:
    for path in sorted(data.glob("points/*.npz")):
        with np.load(path) as stored:
            yield path.stem, (stored["X"], stored["y"])


def shuffled(rng: np.random.Generator, groups: list[Floats]) -> Labelled:
    points, labels = stacked(*groups)
    order = rng.permutation(len(points))
    return points[order], labels[order]


def timed_sets(seed: int) -> Sets:
    rng = np.random.default_rng(seed)
    for n in (100, 300, 960, 20_000):
        yield f"moons_{n}", shuffled(rng, moons(rng, n, 0.12))
        yield f"blobs_2d_{n}", shuffled(rng, scattered_blobs(rng, [n // 10] * 10, 2, 5))
        yield f"blobs_10d_{n}", shuffled(rng, scattered_blobs(rng, [n // 5] * 5, 10, 5))
        yield f"sheets_60d_{n}", shuffled(rng, sheets(rng, n // 5, 5, 60))
    yield "blobs_3d_50000", shuffled(rng, scattered_blobs(rng, [5000] * 10, 3, 5))
    yield "moons_100000", shuffled(rng, moons(rng, 100_000, 0.12))


def speed(sets: Sets) -> None:
    print(f"{'':20}{'points':>8}{'AMI':>6}{'ms':>9}" + "".join(f"{solver:>10}" for solver in SOLVERS))
    large = []
    for name, (points, truth) in sets:
        ours = partial(cluster_points, points, k := int(truth.max()) + 1)
        seconds, ratios = solver_ratios(ours, partial(peer_labels, points, k))
        large += [best_of(ratios)] * (len(truth) > 5000)
        print(f"{name:20}{len(truth):8}{ami(truth, ours().labels):6.3f}{shown(seconds, ratios)}", flush=True)
    summarize("over 5,000 points, the best solver", large)


def _seconds_and_bytes(shape: str, n: int, seed: int) -> tuple[float, int]:
    rng = np.random.default_rng(seed)
    groups = moons(rng, n, 0.12) if shape == "moons" else scattered_blobs(rng, [n // 10] * 10, 2, 5)
    points = shuffled(rng, groups)[0]
    cluster_points(points[:50_000], len(groups))
    seconds = best_time(partial(cluster_points, points, len(groups)))
    return seconds, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def scale(seed: int) -> None:
    for shape in ("moons", "blobs"):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            (small, _), (large, peak) = (
                pool.apply(_seconds_and_bytes, (shape, n, seed)) for n in (10**5, 10**6)
            )
        print(f"{shape}: {small:.2f} s, then {large:.2f} s ({large / small:.1f}x) within {peak / 1e9:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=("speed", "scale"))
    parser.add_argument(
        "pattern", nargs="?", default="^(?!mnist)", help="a regex for the sets; default: not mnist"
    )
    parser.add_argument("--data", type=Path, help="a folder of real sets, to use instead of generated ones")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.measure == "scale":
        scale(arguments.seed)
        return
    sets = real_sets(arguments.data) if arguments.data else timed_sets(arguments.seed)
    speed(labelled for labelled in sets if re.search(arguments.pattern, labelled[0]))


if __name__ == "__main__":
    main()
