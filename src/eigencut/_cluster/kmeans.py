"""Deterministic k-means: farthest-first starting centres, then Lloyd's rounds with fixed tie rules."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._runtime.communicator import SERIAL, Communicator
from eigencut._runtime.context import report_progress
from eigencut._runtime.jit import kernel
from eigencut._runtime.pool import parallel_map
from eigencut._typing import Floats, Ints
from eigencut.errors import ConvergenceError

#: Distances that differ by at most this fraction of the longest row are equal.
DISTANCE_TIE = 1e-9
#: A safety cap. Every round lowers the sum of squares, so the rounds end by themselves.
MAX_ROUNDS = 100_000
# Rows are worked on in chunks of about this many entries, whatever the number of threads.
_CHUNK_ENTRIES = 2**17


class Rounds(NamedTuple):
    """Where Lloyd's rounds ended."""

    labels: Ints  #: the centre of each row; a centre may have none
    centres: Floats
    settled: bool  #: False if labels were still changing


def lloyd_labels(rows: Floats, k: int, comm: Communicator = SERIAL) -> Ints:
    """Label rows of rank k from 0 by their non-empty clusters, in centre order."""
    labels, _, settled = lloyd_rounds(rows, farthest_first(rows, k, comm), comm=comm)
    labels = (np.cumsum(comm.allreduce(np.bincount(labels, minlength=k)) > 0) - 1)[labels]
    if not settled:
        raise ConvergenceError(f"labels were still changing after {MAX_ROUNDS:,} rounds of k-means", labels)
    return labels


def farthest_first(rows: Floats, k: int, comm: Communicator = SERIAL) -> Floats:
    """Pick k rows, each as far as can be from those before it; ties go to the lowest."""
    rows = np.ascontiguousarray(rows, np.float64)
    width, chunks = _tie_width(rows, comm), _chunks(rows, k)
    picked: list[Floats] = []
    distances = np.full(len(rows), np.inf)
    while len(picked) < k:
        if picked:
            parallel_map(lambda chunk: _draw_closer(rows[chunk], picked[-1], distances[chunk]), chunks)
        farthest = comm.allreduce(distances.max(initial=-np.inf), max)
        candidate = np.flatnonzero(distances >= farthest - width)[:1]
        offers = comm.allgather(rows[candidate])
        if not any(map(len, offers[: comm.rank])):
            distances[candidate] = -np.inf
        picked.append(np.concatenate(offers)[0])
    return np.array(picked)


def lloyd_rounds(
    rows: Floats,
    centres: Floats,
    max_rounds: int | None = None,
    weights: Floats | None = None,
    comm: Communicator = SERIAL,
) -> Rounds:
    """Label rows by their nearest centres and move centres to their rows' means, until nothing changes.

    A row keeps its label while that centre is among its nearest, and otherwise takes the lowest
    nearest one. A centre without rows stays where it is. `weights` weigh the rows in the means.
    """
    rows, centres = np.ascontiguousarray(rows, np.float64), np.array(centres, np.float64)
    row_weights = np.ones(len(rows)) if weights is None else np.ascontiguousarray(weights, np.float64)
    (k, dim), width, chunks = centres.shape, _tie_width(rows, comm), _chunks(rows, len(centres))
    labels, lead = np.full(len(rows), -1, np.int32), np.full(len(rows), -np.inf)
    sums, masses, loss = np.zeros((len(chunks), k, dim)), np.zeros((len(chunks), k)), np.zeros(k)

    def relabel(index: int) -> int:
        chunk, by_coordinate = chunks[index], np.ascontiguousarray(centres.T)
        changed = _relabel(rows[chunk], by_coordinate, loss, width, labels[chunk], lead[chunk], np.empty(k))
        if changed:
            sums[index], masses[index] = 0, 0
            _add_up(rows[chunk], row_weights[chunk], labels[chunk], sums[index], masses[index])
        return changed

    for _ in range((MAX_ROUNDS if max_rounds is None else max_rounds) + 1):
        report_progress("k-means")
        own = sum(parallel_map(relabel, range(len(chunks)))), sums.sum(axis=0), masses.sum(axis=0)[:, None]
        changed, total, mass = (sum(parts) for parts in zip(*comm.allgather(own), strict=True))
        if not changed:
            return Rounds(labels, centres, True)
        means = np.divide(total, mass, out=centres.copy(), where=mass > 0)
        moves = np.sqrt(np.square(means - centres).sum(axis=1))
        centres, loss = means, moves + moves.max()
    return Rounds(labels, centres, False)


def _tie_width(rows: Floats, comm: Communicator) -> float:
    return DISTANCE_TIE * float(
        np.sqrt(comm.allreduce(np.einsum("ij,ij->i", rows, rows).max(initial=0), max))
    )


def _chunks(rows: Floats, k: int) -> list[slice]:
    length = max(_CHUNK_ENTRIES // max(rows.shape[1], 1), k)
    return [slice(start, start + length) for start in range(0, len(rows), length)]


@kernel
def _draw_closer(rows: Floats, centre: Floats, distances: Floats) -> None:
    for i in range(len(rows)):
        square = 0.0
        for a in range(len(centre)):
            step = rows[i, a] - centre[a]
            square += step * step
        distance = np.sqrt(square)
        if distance < distances[i]:
            distances[i] = distance


@kernel
def _relabel(
    rows: Floats, centres: Floats, loss: Floats, width: float, labels: Ints, lead: Floats, distances: Floats
) -> int:
    """Relabel rows against centres given as columns, and count the changes. -1 is no label yet.

    lead[i] bounds from below how much nearer row i is to its own centre than to any other. The
    last moves took at most loss[label] off it, and while it is positive no distance is needed (Hamerly).
    """
    dim, k = centres.shape
    changed = 0
    for i in range(len(rows)):
        label = labels[i]
        lead[i] -= loss[label]
        if lead[i] > 0:
            continue
        for c in range(k):
            distances[c] = 0.0
        for a in range(dim):
            coordinate = rows[i, a]
            for c in range(k):
                step = coordinate - centres[a, c]
                distances[c] += step * step
        nearest = np.inf
        for c in range(k):
            distances[c] = np.sqrt(distances[c])
            nearest = distances[c] if distances[c] < nearest else nearest
        if label < 0 or distances[label] > nearest + width:
            label = 0
            while distances[label] > nearest + width:
                label += 1
            labels[i] = label
            changed += 1
        own, other = distances[label], np.inf
        distances[label] = np.inf
        for c in range(k):
            other = distances[c] if distances[c] < other else other
        lead[i] = other - own
    return changed


@kernel
def _add_up(rows: Floats, weights: Floats, labels: Ints, sums: Floats, masses: Floats) -> None:
    for i in range(len(rows)):
        label, weight = labels[i], weights[i]
        masses[label] += weight
        for a in range(rows.shape[1]):
            sums[label, a] += weight * rows[i, a]
