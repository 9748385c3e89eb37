"""From eigenvectors to labels.

A rounding is learnt from a sample of the rows as a matrix of axes. Each vertex then takes the axis
on which its row reaches furthest, which is the same however short the row is.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import linalg

from eigencut._cluster.kmeans import lloyd_rounds
from eigencut._runtime.communicator import SERIAL, Communicator
from eigencut._runtime.pool import parallel_map
from eigencut._typing import Floats, Ints

_KMEANS_ROUNDS = 20
# Earlier rows and axes are favoured by up to this share, so that rounding errors break no ties.
_TILT = 1e-6
_CHUNK_ENTRIES = 2**18


class Sample(NamedTuple):
    """Rows drawn in proportion to their squared length, so that a small cluster gets as many as a large."""

    vertices: Ints
    rows: Floats
    counts: Floats  #: how many vertices each row stands for


def sample_rows(vectors: Floats, comm: Communicator = SERIAL) -> Sample:
    """Enough rows of orthonormal columns to round them; all, if there are few."""
    (n, k), squares = vectors.shape, np.einsum("ij,ij->i", vectors, vectors)
    size, vertices, counts = 1000 + 10 * k, np.arange(n), np.ones(n)
    if comm.allreduce(n) > size:
        ends, totals = np.cumsum(squares), np.cumsum([0, *comm.allgather(squares.sum())])
        stretch, (low, high) = totals[-1] / size, totals[comm.rank : comm.rank + 2]
        # One draw from each of `size` even stretches, at a place that falls in step with no lattice.
        draws = (np.arange(size) + np.arange(1, size + 1) * (np.sqrt(5) - 1) / 2 % 1) * stretch
        drawn = np.searchsorted(ends[:-1], draws[(low <= draws) & (draws < high)] - low)
        vertices, repeats = np.unique(drawn, return_counts=True)
        counts = repeats * stretch / squares[vertices]
    parts = comm.allgather((vertices + comm.offset(n), vectors[vertices], counts))
    return Sample(*map(np.concatenate, zip(*parts, strict=True)))


def pivot_rows(rows: Floats, k: int) -> Ints:
    """The k rows that pivoted QR finds most independent."""
    tilted = rows * np.linspace(1, 1 - _TILT, len(rows))[:, None]
    return linalg.qr(tilted.T, mode="r", pivoting=True, overwrite_a=True, check_finite=False)[1][:k]


def orthogonal_axes(pivots: Floats) -> Floats:
    """The orthonormal axes nearest to the given rows (Damle, Minden and Ying)."""
    left, _, right = np.linalg.svd(pivots.T, full_matrices=False)
    return left @ right


def kmeans_axes(sample: Sample, pivots: Ints) -> Floats:
    """k-means on the coordinates, weighted by mass. Column 0 must be the trivial vector."""
    roots = np.maximum(sample.rows[:, 0], 1e-60)
    points = sample.rows / roots[:, None]
    centres = lloyd_rounds(points, points[pivots], _KMEANS_ROUNDS, roots**2 * sample.counts).centres
    # Being nearest to a centre is linear in a point's row, since the point's first coordinate is 1.
    axes = centres.T.copy()
    axes[0] -= np.square(centres).sum(axis=1) / 2
    return axes


def unit_rows(rows: Floats) -> Floats:
    """Each row scaled to length 1, however short it is. Rows of zeros stay."""
    rows = rows / np.maximum(np.abs(rows).max(axis=1), np.finfo(float).tiny)[:, None]
    return rows / np.maximum(np.linalg.norm(rows, axis=1), 1.0)[:, None]


def furthest_axes(vectors: Floats, axes: Floats) -> Ints:
    """The axis on which each row reaches furthest."""
    tilted = axes * np.linspace(1, 1 - _TILT, axes.shape[1])
    labels, step = np.empty(len(vectors), np.int32), 1 + _CHUNK_ENTRIES // len(axes)

    def label(start: int) -> None:
        labels[start : start + step] = (vectors[start : start + step] @ tilted).argmax(axis=1)

    parallel_map(label, range(0, len(vectors), step))
    return labels


def roundings(vectors: Floats, k: int, comm: Communicator = SERIAL) -> list[Ints]:
    """Two labellings by the first k columns, each of which uses all k labels: by k-means, and by QR."""
    vectors = vectors[:, :k]
    sample = sample_rows(vectors, comm)

    def fit() -> tuple[Ints, Floats, Floats]:
        pivots = pivot_rows(sample.rows, k)
        return sample.vertices[pivots], kmeans_axes(sample, pivots), orthogonal_axes(sample.rows[pivots])

    seeds, *both = comm.on_root(fit)
    results, seeds = [furthest_axes(vectors, axes) for axes in both], seeds - comm.offset(len(vectors))
    own = np.flatnonzero((seeds >= 0) & (seeds < len(vectors)))
    for labels in results:
        if not comm.allreduce(np.bincount(labels, minlength=k)).all():
            labels[seeds[own]] = own
    return results


def by_lowest_vertex(labels: Ints, k: int, comm: Communicator = SERIAL) -> Ints:
    """Renumber k non-empty parts in the order of their lowest vertices."""
    lowest = np.full(k, np.iinfo(np.intp).max)
    np.minimum.at(lowest, labels, np.arange(len(labels)) + comm.offset(len(labels)))
    return np.argsort(np.argsort(comm.allreduce(lowest, np.minimum)))[labels]
