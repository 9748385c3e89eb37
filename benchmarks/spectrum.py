"""Race the eigensolver against its peers: ``python -m benchmarks.spectrum [PATTERN] [--data DIR]``.

k counts the trivial vector, and k = 2 is timed through `fiedler`. eigencut runs at its defaults, from
the CSR matrix on, input checks included. See `benchmarks.peers` for the rule.
"""

import argparse
import csv
import warnings
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from scipy import sparse

import eigencut
from benchmarks import graphs, peers
from benchmarks.measure import Run, isolated
from eigencut._validation import Mode


class Row(NamedTuple):
    """One race."""

    graph: str
    vertices: int
    mode: Mode
    k: int
    seconds: float
    error: float
    megabytes: float
    peer: str
    peer_seconds: float
    peer_megabytes: float

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def race(name: str, weights: sparse.csr_array, k: int, mode: Mode) -> Row:
    """Race for k - 1 non-zero eigenvalues. Peers are given a disconnected graph one component at a time."""
    graph = eigencut.Graph(weights)
    pieces = [graph.subgraph(np.flatnonzero(graph.components == c)) for c in range(graph.n_components)]
    problems = [peers.Problem(piece.weights, k - 1, mode) for piece in pieces]
    # A peer passes only by agreeing with this reference, and so checks it.
    references = [eigencut.spectrum(piece, k, mode=mode, tol=1e-9).values[1:] for piece in pieces]
    exact = np.sort(np.concatenate(references))[: k - 1]

    def solve() -> np.ndarray:
        if k == 2 and len(pieces) == 1:
            return np.array([eigencut.fiedler(weights, mode=mode).value])
        return eigencut.spectrum(weights, k - 1 + len(pieces), mode=mode).values[len(pieces) :]

    solve()
    ours = isolated(solve, lambda values: float(np.abs(values / exact - 1).max()))
    assert isinstance(ours, Run), ours
    best = peers.best_peer(problems, references, peers.installed(), max(0.5, 8 * ours.seconds))
    theirs = (best[0], best[1].seconds, best[1].megabytes) if best else ("none", np.nan, np.nan)
    return Row(name, graph.n_vertices, mode, k, ours.seconds, ours.result, ours.megabytes, *theirs)


def summarize(rows: list[Row]) -> None:
    for mode, k in dict.fromkeys((row.mode, row.k) for row in rows):
        large = [row for row in rows if (row.mode, row.k) == (mode, k) and row.vertices > 10_000]
        if unraced := [row.graph for row in large if row.peer == "none"]:
            print(f"{mode}, k={k}: left out, as every peer crashed or timed out: {', '.join(unraced)}")
        if ratios := {row.graph: row.ratio for row in large if row.peer != "none"}:
            worst = min(ratios, key=ratios.__getitem__)
            mean = geometric_mean(ratios.values())
            print(
                f"{mode}, k={k}, over 10,000 vertices: mean {mean:.1f}x, least {ratios[worst]:.1f}x ({worst})"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    graphs.add_arguments(parser)
    parser.add_argument("-k", type=int, nargs="+", default=[2, 10, 64])
    parser.add_argument("--mode", nargs="+", choices=["normalized", "ratio"], default=["normalized", "ratio"])
    parser.add_argument("--csv", type=Path, help="also write the rows to this file")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"seed {arguments.seed}; peers: {', '.join(peer.__name__ for peer in peers.installed())}")
    print(f"{'graph':23}vertices mode{'k':>10}       ms   error    MB  best peer       ms    MB  ratio")
    rows = []
    for name, weights in graphs.chosen(arguments):
        for mode, k in (
            (mode, k) for mode in arguments.mode for k in arguments.k if 4 * k < weights.shape[0]
        ):
            rows.append(row := race(name, weights, k, mode))
            ours = f"{1e3 * row.seconds:9.1f}{row.error:8.0e}{row.megabytes:6.0f}"
            theirs = f"{row.peer:9}{1e3 * row.peer_seconds:9.1f}{row.peer_megabytes:6.0f}"
            print(f"{name:21}{row.vertices:10,} {mode:11}{k:3}{ours}  {theirs}{row.ratio:7.1f}", flush=True)
    summarize(rows)
    if arguments.csv:
        with arguments.csv.open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([Row._fields, *rows])


if __name__ == "__main__":
    main()
