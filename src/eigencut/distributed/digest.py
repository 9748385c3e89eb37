"""Refining clusters on one worker, in a digest of the graph that is small enough for it.

A digest draws vertices of one cluster together. Cuts, volumes and sizes are all kept exactly, so
what improves the digest improves the graph. A coarse digest does so evenly, and lets clusters be
split and merged; a fine one keeps the vertices nearest to the cut, and merges all the others.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from eigencut._cluster.pipeline import least_objective, without_whiskers
from eigencut._cuts.scores import leaving_weights
from eigencut._graph.checks import compact
from eigencut._multilevel.graph import WeightedGraph, contract, weighted_graph
from eigencut._typing import Bools, Floats, Ints
from eigencut._validation import Mode
from eigencut.distributed.coarsening import aggregates, membership, restricted
from eigencut.distributed.halo import Directory
from eigencut.distributed.rows import Rows

# The band around the cut is no wider than this many edges.
_MOST_HOPS = 64
# Shares of weight that leaves a cluster are told apart in this many grades.
_GRADES = 256
# Aggregation is given up at a step that keeps more than this share of the entries.
_STALLED = 0.7


class Digest(NamedTuple):
    """The small graph. Masses and labels are those of its vertices, and `unit` is its heaviest edge."""

    level: WeightedGraph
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


class Grouping(NamedTuple):
    """The vertex of the digest that each own vertex is drawn into, and how many there are."""

    groups: Ints
    size: int


def around_cut(rows: Rows, labels: Ints, k: int, budget: int) -> Grouping:
    """The grouping of a fine digest of about `budget` entries."""
    free = _band(rows, labels, budget)
    kept = Directory.numbered(rows.link, int(free.sum()))
    merged = rows.link.total(np.bincount(labels[~free], minlength=k)) > 0
    groups = (kept.size + np.cumsum(merged) - 1)[labels]
    groups[free] = kept.ids
    return Grouping(groups, kept.size + int(merged.sum()))


def by_aggregates(rows: Rows, labels: Ints, k: int, budget: int) -> Grouping:
    """The grouping of a coarse digest; or of a fine one, if the graph does not shrink enough."""
    level, parts, groups = rows, labels, rows.directory.positions
    while (extent := level.n_entries + level.directory.size) > budget:
        inside = level.weights.copy()
        inside.data[parts.repeat(np.diff(inside.indptr)) != level.extended(parts)[inside.indices]] = 0
        inside.eliminate_zeros()
        directory, above = aggregates(level, inside)
        groups = Directory.numbered(rows.link, level.size).look_up(above, groups)
        members = membership(above, directory.size)
        coarse, own, halo = restricted(directory, members[: level.size], level.weights @ members)
        if coarse.n_entries + directory.size > _STALLED * extent:
            return around_cut(rows, labels, k, budget)
        met, coarse_parts = np.zeros(halo.size, parts.dtype), np.zeros(coarse.size, parts.dtype)
        met[own.indices] = parts
        halo.deliver(np.maximum, met, coarse_parts)
        level, parts = coarse, coarse_parts
    return Grouping(groups, level.directory.size)


def refine_in_digest(
    rows: Rows,
    grouping: Grouping,
    first: Ints,
    second: Ints,
    mode: Mode,
    scale: float,
    improve: Callable[[Digest], Ints],
) -> tuple[Ints, float]:
    """Improve the first labels, with the second as a hint.

    Returns the new labels, and the share of the digest's vertices that moved.
    """
    link, groups, count = rows.link, grouping.groups.astype(np.int32), grouping.size
    loads = np.zeros((rows.weights.shape[1], 3))
    loads[: rows.size] = np.column_stack(
        [np.diff(rows.weights.indptr), rows.degrees * scale, np.ones(rows.size)]
    )
    indptr = np.pad(rows.weights.indptr, (0, len(rows.ghosts)), "edge")
    weights = rows.weights.data if scale == 1 else rows.weights.data * scale
    part = contract(WeightedGraph(indptr, rows.weights.indices, weights, loads), rows.extended(groups), count)
    present, examples = np.unique(groups, return_index=True)
    parts = link.gather(
        (part.matrix, present, part.vertex_weights[present], first[examples], second[examples])
    )

    answer = None
    if parts:
        sums, labels = np.zeros((count, 3)), np.empty((2, count), np.int32)
        for _, present, own_loads, *own_labels in parts:
            sums[present] += own_loads
            labels[:, present] = own_labels
        improved = improve(_digest(sum(each[0] for each in parts), sums, list(labels.copy()), mode, scale))
        answer = improved.astype(np.int32), np.count_nonzero(improved != labels[0]) / count
    improved, moved = link.broadcast(answer)
    return improved[groups], moved


def _digest(matrix: sparse.csr_array, loads: Floats, labels: list[Ints], mode: Mode, scale: float) -> Digest:
    neighbours, volumes, sizes = loads.T
    heaviest = float(matrix.data.max(initial=0)) or 1.0
    masses = np.maximum(volumes / heaviest, 1e-300) if mode == "normalized" else sizes
    level = weighted_graph(compact(matrix.sorted_indices()), masses)
    level.sizes[:] = sizes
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
