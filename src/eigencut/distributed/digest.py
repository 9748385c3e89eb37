"""Refining clusters on one worker, in a digest of the graph that is small enough for it.

The vertices nearest to the cut stay themselves, and the others of each cluster are drawn into one.
Cuts, volumes and sizes are all kept exactly, so what improves the digest improves the graph.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut.arguments import Mode
from eigencut.arrays import Bools, Floats, Ints
from eigencut.cuts.optimizer import least_objective, without_whiskers
from eigencut.cuts.scores import leaving_weights
from eigencut.distributed.halo import Directory
from eigencut.distributed.rows import Rows
from eigencut.graph.matrix import compact
from eigencut.refinement.levels import SIZE, Level, contracted, finest_level

# The band around the cut is no wider than this many edges.
_MOST_HOPS = 64
# Shares of weight that leaves a cluster are told apart in this many grades.
_GRADES = 256


class Digest(NamedTuple):
    """The small graph. Masses and labels are those of its vertices, and `unit` is its heaviest edge."""

    level: Level
    unit: float
    neighbours: Floats
    labels: list[Ints]


def lowered(digest: Digest, values: Floats, mode: Mode) -> Ints:
    """See `least_objective`."""
    return least_objective(digest.level, digest.labels, values / (digest.unit if mode == "ratio" else 1.0))


def freed_of_whiskers(digest: Digest, k: int) -> Ints:
    """See `without_whiskers`."""
    start, plain = digest.labels
    return without_whiskers(digest.level, digest.neighbours, start, plain, k)


def refine_in_digest(
    rows: Rows,
    first: Ints,
    second: Ints,
    k: int,
    mode: Mode,
    scale: float,
    budget: int,
    improve: Callable[[Digest], Ints],
) -> tuple[Ints, float]:
    """Improve the first labels, with the second as a hint, in a digest of about `budget` entries.

    Returns the new labels, and the share of the digest's vertices that moved.
    """
    link, free = rows.link, _band(rows, first, budget)
    kept = Directory.numbered(link, int(free.sum()))
    merged = link.total(np.bincount(first[~free], minlength=k)) > 0
    groups = (kept.size + np.cumsum(merged, dtype=np.int32) - 1)[first]
    groups[free] = kept.ids
    count = kept.size + int(merged.sum())

    loads = np.zeros((rows.weights.shape[1], 3))
    loads[: rows.size] = np.column_stack(
        [np.diff(rows.weights.indptr), rows.degrees * scale, np.ones(rows.size)]
    )
    indptr = np.pad(rows.weights.indptr, (0, len(rows.ghosts)), "edge")
    weights = rows.weights.data if scale == 1 else rows.weights.data * scale
    part = contracted(Level(indptr, rows.weights.indices, weights, loads), rows.extended(groups), count)
    parts = link.gather((part.matrix, sparse.csr_array(part.loads), first[free], second[free]))

    answer = None
    if parts:
        matrices, sums, *labels = zip(*parts, strict=True)
        starts: list[Ints] = [
            np.concatenate([*each, np.flatnonzero(merged)]).astype(np.int32) for each in labels
        ]
        before = starts[0].copy()
        improved = improve(_digest(sum(matrices), sum(sums[1:], sums[0]).toarray(), starts, mode, scale))
        answer = improved.astype(np.int32), np.count_nonzero(improved != before) / count
    improved, moved = link.broadcast(answer)
    return improved[groups], moved


def _digest(matrix: sparse.csr_array, loads: Floats, labels: list[Ints], mode: Mode, scale: float) -> Digest:
    neighbours, volumes, sizes = loads.T
    heaviest = float(matrix.data.max(initial=0)) or 1.0
    masses = np.maximum(volumes / heaviest, 1e-300) if mode == "normalized" else sizes
    level = finest_level(compact(matrix.sorted_indices()), masses)
    level.loads[:, SIZE] = sizes
    return Digest(level, heaviest / scale, neighbours, labels)


def _band(rows: Rows, labels: Ints, budget: int) -> Bools:
    """The vertices nearest to the cut, as far as the budget goes.

    If even the boundary is too large, those come first that have most of their weight outside.
    """
    costs = np.diff(rows.weights.indptr) + 1
    if rows.n_entries + rows.directory.size <= budget:
        return np.ones(rows.size, np.bool_)
    band = np.zeros(rows.size, np.bool_)
    sides: Ints | Bools = labels
    for _ in range(_MOST_HOPS):
        leaving = leaving_weights(rows.weights, rows.extended(sides))
        layer = np.flatnonzero((leaving > 0) & ~band)
        grades = ((1 - leaving[layer] / rows.degrees[layer]).clip(0) * _GRADES).astype(np.intp)
        spent = np.cumsum(rows.link.total(np.bincount(grades, costs[layer], _GRADES + 1)))
        # The grade that does not fit is thinned out evenly.
        shares = np.clip(1 - (spent - budget) / np.maximum(np.diff(spent, prepend=0), 1), 0, 1)
        band[layer] = rows.directory.positions[layer] * (np.sqrt(5) - 1) / 2 % 1 < shares[grades]
        budget, sides = budget - spent[-1], band
        if budget <= 0 or not spent[-1]:
            break
    return band
