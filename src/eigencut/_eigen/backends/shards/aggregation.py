"""Forming aggregates across shards. They ignore the shards' borders, so any numbering will do.

One machine forms them greedily, vertex after vertex, which gives smaller and better ones, but cannot be
shared out. Here their roots are a maximal independent set at distance 2 (MIS-2; Bell, Dalton and Olson).
The prolongation and the coarse matrix then come from the same kernels in both.
"""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from eigencut._eigen.operator import Csr, Operator
from eigencut._eigen.precond.aggregation import strong_weights
from eigencut._graph.shards.halo import RowOwnership
from eigencut._graph.shards.rows import ShardRows
from eigencut._runtime.hashing import scrambled
from eigencut._runtime.jit import compiled
from eigencut._typing import Bools, Floats, Ints

# Rounds of choosing roots, which end long before, and of joining them.
_MOST_ROUNDS, _JOINING_ROUNDS = 30, 4
_NONE, _ROOT = -1, 2**62


def form_aggregates(rows: ShardRows, operator: Operator) -> tuple[RowOwnership, Ints]:
    """The coarse vertices of an operator, and the one that each own vertex and ghost joins."""
    matrix, positions = operator.matrix, rows.positions
    thresholds = rows.with_ghosts(strong_weights(operator))
    groups = np.where(_roots(rows, matrix, thresholds), positions, _NONE)
    for _ in range(_JOINING_ROUNDS):
        _join(matrix, thresholds, rows.with_ghosts(groups), groups)
    groups = np.where(groups == _NONE, positions, groups)

    founders = groups == positions
    coarse, numbers = RowOwnership.numbered(rows.comm, int(founders.sum())), np.zeros(rows.size, np.int64)
    numbers[founders] = coarse.ids
    return coarse, rows.with_ghosts(RowOwnership(rows.comm, positions).look_up(numbers, groups))


def _roots(rows: ShardRows, matrix: Csr, thresholds: Floats) -> Bools:
    """A maximal set of vertices more than two strong edges apart, by Luby's method."""
    nearby = np.full(rows.size, _NONE)
    _spread(matrix, thresholds, np.zeros(len(thresholds), np.int64), nearby)
    priorities = (scrambled(cast(Any, rows.positions.astype(np.uint64))) % _ROOT).astype(np.int64)
    keys = np.where(nearby == _NONE, _NONE, priorities)
    undecided = np.flatnonzero(keys != _NONE)
    for _ in range(_MOST_ROUNDS):
        if not rows.comm.allreduce(len(undecided)):
            break
        nearby[:] = keys
        for _ in range(2):
            _spread(matrix, thresholds, rows.with_ghosts(nearby), nearby)
        won, lost = nearby[undecided] == keys[undecided], nearby[undecided] == _ROOT
        keys[undecided[won]], keys[undecided[lost]] = _ROOT, _NONE
        undecided = undecided[~won & ~lost]
    return keys == _ROOT


@compiled
def _spread(matrix: Csr, thresholds: Floats, keys: Ints, out: Ints) -> None:
    """Raise each entry of `out` to the keys across the edges that are strong at both ends."""
    indptr, indices, weights = matrix
    for i in range(len(out)):
        if out[i] != _ROOT:
            for edge in range(indptr[i], indptr[i + 1]):
                other = indices[edge]
                if weights[edge] >= thresholds[i] and weights[edge] >= thresholds[other]:
                    out[i] = max(out[i], keys[other])


@compiled
def _join(matrix: Csr, thresholds: Floats, offers: Ints, groups: Ints) -> None:
    """A vertex without a group takes that across its heaviest edge to one, if the edge is strong for it."""
    indptr, indices, weights = matrix
    for i in range(len(groups)):
        if groups[i] == _NONE:
            best = thresholds[i]
            for edge in range(indptr[i], indptr[i + 1]):
                offer, weight = offers[indices[edge]], weights[edge]
                if offer != _NONE and (weight > best or (weight == best and offer > groups[i])):
                    groups[i], best = offer, weight
