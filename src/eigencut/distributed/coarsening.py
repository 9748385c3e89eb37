"""Smoothed aggregation across shards. Aggregates ignore the shards' borders, so any numbering will do."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._eigen.precond.aggregation import LEAST_WEIGHT, OWN_WEIGHT, STRONG
from eigencut._runtime.jit import kernel
from eigencut._typing import Bools, Floats, Ints
from eigencut.distributed.halo import Directory, Halo, distinct
from eigencut.distributed.rows import Rows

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
    grips = _heaviest(weights)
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
    heaviest = _heaviest(weights)
    thresholds, positions = STRONG * rows.extended(heaviest), rows.directory.positions
    matrix = weights.indptr, weights.indices, weights.data
    groups = np.where(_roots(rows, matrix, thresholds), positions, _NONE)
    for _ in range(_JOINING_ROUNDS):
        _join(*matrix, thresholds, rows.extended(groups), groups)
    groups = np.where(groups == _NONE, positions, groups)

    founders = groups == positions
    directory, numbers = Directory.numbered(rows.link, int(founders.sum())), np.zeros(rows.size, np.int64)
    numbers[founders] = directory.ids
    by_position = Directory.numbered(rows.link, rows.size)
    return directory, rows.extended(by_position.look_up(numbers, groups))


def _heaviest(weights: sparse.csr_array) -> Floats:
    """The greatest weight in each row, or 0 if none is positive."""
    heaviest, filled = np.zeros(weights.shape[0]), np.diff(weights.indptr) > 0
    heaviest[filled] = np.maximum.reduceat(weights.data, weights.indptr[:-1][filled])
    return heaviest.clip(0)


def _roots(rows: Rows, matrix: tuple[Ints, Ints, Floats], thresholds: Floats) -> Bools:
    """A maximal set of vertices more than two strong edges apart, by Luby's method."""
    nearby = np.full(rows.size, _NONE)
    _spread(*matrix, thresholds, np.zeros(len(thresholds), np.int64), nearby)
    keys = np.where(nearby == _NONE, _NONE, _scrambled(rows.directory.positions))
    undecided = np.flatnonzero(keys != _NONE)
    for _ in range(_MOST_ROUNDS):
        if not rows.link.total(len(undecided)):
            break
        nearby[:] = keys
        for _ in range(2):
            _spread(*matrix, thresholds, rows.extended(nearby), nearby)
        won, lost = nearby[undecided] == keys[undecided], nearby[undecided] == _ROOT
        keys[undecided[won]], keys[undecided[lost]] = _ROOT, _NONE
        undecided = undecided[~won & ~lost]
    return keys == _ROOT


@kernel
def _spread(indptr: Ints, indices: Ints, weights: Floats, thresholds: Floats, keys: Ints, out: Ints) -> None:
    """Raise each entry of `out` to the keys across the edges that are strong at both ends."""
    for i in range(len(out)):
        if out[i] != _ROOT:
            for edge in range(indptr[i], indptr[i + 1]):
                other = indices[edge]
                if weights[edge] >= thresholds[i] and weights[edge] >= thresholds[other]:
                    out[i] = max(out[i], keys[other])


@kernel
def _join(
    indptr: Ints, indices: Ints, weights: Floats, thresholds: Floats, offers: Ints, groups: Ints
) -> None:
    """A vertex without a group takes that across its heaviest edge to one, if the edge is strong for it."""
    for i in range(len(groups)):
        if groups[i] == _NONE:
            best = thresholds[i]
            for edge in range(indptr[i], indptr[i + 1]):
                offer, weight = offers[indices[edge]], weights[edge]
                if offer != _NONE and (weight > best or (weight == best and offer > groups[i])):
                    groups[i], best = offer, weight


def _scrambled(numbers: Ints) -> Ints:
    """A one-to-one map below `_ROOT` that leaves no trace of the order."""
    keys = numbers.astype(np.uint64)
    for _ in range(2):
        keys = keys * np.uint64(0x9E3779B97F4A7C15) & np.uint64(_ROOT - 1)
        keys ^= keys >> np.uint64(31)
    return keys.astype(np.int64)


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
