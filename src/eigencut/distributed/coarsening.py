"""Smoothed aggregation across shards. Aggregates ignore the shards' borders, so any numbering will do."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut.arrays import Array, Floats, Ints
from eigencut.distributed.halo import Directory, Halo, distinct
from eigencut.distributed.rows import Rows
from eigencut.solvers.coarsening import LEAST_WEIGHT, OWN_WEIGHT, STRONG

# Rounds of choosing roots, which end long before, and of joining them.
_MOST_ROUNDS, _JOINING_ROUNDS = 30, 4
_NONE, _ROOT = -1, 2**62
# How many times the fine level's entries a coarse level, and the product on the way to it, may have.
_MOST_FILL, _MOST_INTERIM_FILL = 1.3, 8


class Coarsening(NamedTuple):
    """A coarser graph, and the interpolation from those of its vertices that `halo` fetches."""

    rows: Rows
    masses: Floats
    prolongation: sparse.csr_array
    halo: Halo
    grips: Floats  #: as on one machine


def coarsened(rows: Rows, weights: sparse.csr_array, masses: Floats) -> Coarsening | None:
    """Coarsen a graph with these `weights` in place of its own; None if it does not shrink, or fills in."""
    link, allowance = rows.link, max(rows.n_entries, 200_000)
    directory, groups = aggregates(rows, weights)
    if directory.size > 0.7 * rows.directory.size:
        return None
    prolongation = _smoothed(weights, groups, directory.size)
    extended = sparse.vstack([prolongation, *rows.halo.fetch_sparse(prolongation)], format="csr")
    image = weights @ extended - sparse.diags_array(weights.sum(axis=1)) @ prolongation
    if link.total(image.nnz) > _MOST_INTERIM_FILL * allowance:
        return None

    coarse, prolongation, halo = restricted(directory, prolongation, image)
    coarse_masses = np.zeros(coarse.size)
    halo.deliver(np.add, prolongation.T @ masses, coarse_masses)
    if coarse.n_entries > _MOST_FILL * allowance:
        return None
    grips = _row_maxima(weights, weights.data, 0.0)
    return Coarsening(coarse, coarse_masses, prolongation.astype(np.float32), halo, grips)


def restricted(
    directory: Directory, prolongation: sparse.csr_array, image: sparse.csr_array
) -> tuple[Rows, sparse.csr_array, Halo]:
    """The coarse graph ``prolongation.T @ image`` without its diagonal; and the fields of `Coarsening`."""
    wanted = distinct(prolongation.indices)
    halo, prolongation = Halo(directory, wanted), prolongation[:, wanted]
    product = halo.deliver_sparse(prolongation.T.tocsr() @ image, len(directory.ids))
    product.data[product.indices == np.repeat(directory.ids, np.diff(product.indptr))] = 0
    product.eliminate_zeros()
    return Rows.of_matrix(directory, product), prolongation, halo


def membership(groups: Ints, count: int) -> sparse.csr_array:
    """The matrix with a 1 in each row, at its group."""
    return sparse.csr_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)), (len(groups), count))


def aggregates(rows: Rows, weights: sparse.csr_array) -> tuple[Directory, Ints]:
    """The coarse vertices, and the one that each own vertex and ghost belongs to."""
    counts, heaviest = np.diff(weights.indptr), _row_maxima(weights, weights.data, 0.0)
    strong = weights.copy()
    strong.data[
        strong.data < STRONG * np.maximum(heaviest.repeat(counts), rows.extended(heaviest)[weights.indices])
    ] = 0
    strong.eliminate_zeros()
    positions = rows.directory.positions
    groups = np.where(_roots(rows, strong), positions, _NONE)
    for _ in range(_JOINING_ROUNDS):
        offers = rows.extended(groups)[weights.indices]
        pulls = np.where(offers == _NONE, 0.0, weights.data)
        best = _row_maxima(weights, pulls, 0.0)
        chosen = _row_maxima(weights, np.where(pulls == best.repeat(counts), offers, _NONE), _NONE)
        groups = np.where((groups == _NONE) & (best > 0) & (best >= STRONG * heaviest), chosen, groups)
    groups = np.where(groups == _NONE, positions, groups)

    founders = groups == positions
    directory, numbers = Directory.numbered(rows.link, int(founders.sum())), np.zeros(rows.size, np.int64)
    numbers[founders] = directory.ids
    by_position = Directory.numbered(rows.link, rows.size)
    return directory, rows.extended(by_position.look_up(numbers, groups))


def _roots(rows: Rows, strong: sparse.csr_array) -> Array:
    """A maximal set of vertices more than two strong edges apart, by Luby's method."""
    keys = np.where(np.diff(strong.indptr) > 0, _scrambled(rows.directory.positions), _NONE)
    for _ in range(_MOST_ROUNDS):
        undecided = (keys != _NONE) & (keys != _ROOT)
        if not rows.link.total(np.count_nonzero(undecided)):
            break
        nearby = keys
        for _ in range(2):
            nearby = np.maximum(nearby, _row_maxima(strong, rows.extended(nearby)[strong.indices], _NONE))
        keys = np.select([undecided & (nearby == keys), undecided & (nearby == _ROOT)], [_ROOT, _NONE], keys)
    return keys == _ROOT


def _scrambled(numbers: Ints) -> Ints:
    """A one-to-one map below `_ROOT` that leaves no trace of the order."""
    keys = numbers.astype(np.uint64)
    for _ in range(2):
        keys = keys * np.uint64(0x9E3779B97F4A7C15) & np.uint64(_ROOT - 1)
        keys ^= keys >> np.uint64(31)
    return keys.astype(np.int64)


def _row_maxima(matrix: sparse.csr_array, values: Array, least: float) -> Array:
    """The greatest of the values that stand for each row's entries; `least` in a row without any."""
    maxima, filled = np.full(matrix.shape[0], least, values.dtype), np.diff(matrix.indptr) > 0
    maxima[filled] = np.maximum.reduceat(values, matrix.indptr[:-1][filled])
    return maxima


def _smoothed(weights: sparse.csr_array, groups: Ints, count: int) -> sparse.csr_array:
    """Each vertex takes a weighted mean of its own aggregate and its neighbours'."""
    members = membership(groups, count)
    pulls = (1 - OWN_WEIGHT) * _stochastic(weights.maximum(0) @ members) + OWN_WEIGHT * members[
        : weights.shape[0]
    ]
    pulls.data[pulls.data < LEAST_WEIGHT] = 0
    pulls.eliminate_zeros()
    return _stochastic(pulls)


def _stochastic(matrix: sparse.csr_array) -> sparse.csr_array:
    matrix.data /= matrix.sum(axis=1).repeat(np.diff(matrix.indptr))
    return matrix
