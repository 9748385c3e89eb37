"""Changes that no sequence of small moves would find: splitting parts, and merging them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from eigencut._multilevel import fm as moves
from eigencut._multilevel.levels import (
    EXTERNAL_CUT,
    MASS,
    Rng,
    WeightedGraph,
    coarsen,
    contract,
    drop_cut_edges,
)
from eigencut._multilevel.objective import Labelling, Objective, cheapest, evaluate
from eigencut._multilevel.v_cycle import SMALL_EXTENT, fm_refine, multistart, uncoarsen, v_cycle
from eigencut._typing import Floats, Ints

# Parts are split when coarsened to about this many vertices each, in this many ways.
_SPLIT_SIZE, _TRIES = 30, 4


def bisect_parts(level: WeightedGraph, labels: Ints, goal: Objective, rng: Rng) -> Labelling:
    """Split each part r into parts 2r and 2r + 1 of `goal`. A half left empty costs infinity.

    Halves grow from random vertices. A level that is all one part also gets a sweep of the Fiedler
    vector of its coarsest form.
    """
    k = goal.k // 2
    apart = drop_cut_edges(level, labels) if k > 1 else level
    hierarchy = coarsen(apart, labels, _SPLIT_SIZE * k, rng, goal.balanced)
    top, labels = hierarchy.top, hierarchy.on_top(labels)
    whole, degrees = evaluate(top, 2 * labels, goal, np.zeros(top.n, np.bool_)), top.degrees
    starts = np.append(0, np.cumsum(np.bincount(labels, minlength=k)))
    tries = [(labels + rng.random(top.n), True) for _ in range(_TRIES)]
    if k == 1 and 2 < top.n <= 4 * _SPLIT_SIZE:
        tries[0] = _fiedler_scores(top, degrees), False
    best, least = whole.labels, np.full(k, np.inf)
    for scores, spread in tries:
        halves, members = whole.labels.copy(), np.argsort(scores, kind="stable").astype(np.int32)
        order = members, starts, spread, degrees, *moves.scratch(top.n, top.n)
        state = *top, halves, goal.kind, whole.parts
        moves.grow(*state + order)
        costs = goal.combined(fm_refine(top, halves, goal).costs.reshape(k, 2))
        best, least = np.where((costs < least)[labels], halves, best), np.fmin(costs, least)
    return uncoarsen(hierarchy, evaluate(top, best, goal), goal)


def _fiedler_scores(level: WeightedGraph, degrees: Floats) -> Floats:
    masses = level.loads[:, MASS] / level.loads[:, MASS].max()
    scale, laplacian = np.maximum(masses, 1e-12) ** -0.5, np.diag(degrees)
    laplacian[level.tails, level.indices] = -level.weights
    return np.linalg.eigh(scale[:, None] * laplacian * scale)[1][:, 1] * scale


def merge_parts(level: WeightedGraph, labels: Ints, count: int, goal: Objective) -> Ints:
    """Merge `count` parts into the goal's k, the pairs that gain most first."""
    parts = contract(level, labels, count)
    while parts.n > goal.k:
        into, taken = np.arange(parts.n), set[int]()
        for pair in _best_merges(parts, goal)[: parts.n - goal.k].tolist():
            if taken.isdisjoint(pair):
                taken.update(pair)
                into[pair[1]] = pair[0]
        groups = (np.cumsum(into == np.arange(parts.n), dtype=np.int32) - 1)[into]
        labels, parts = groups[labels], contract(parts, groups, parts.n - len(taken) // 2)
    return labels


def _best_merges(parts: WeightedGraph, goal: Objective) -> Ints:
    """The pairs of adjacent vertices (the first two, if there are none) by falling gain from merging."""
    tails = parts.tails
    once = tails < parts.indices
    pairs, between = np.column_stack([tails, parts.indices])[once], parts.weights[once]
    if not len(pairs):
        return np.array([[0, 1]])
    totals = parts.loads.copy()
    totals[:, EXTERNAL_CUT] += parts.degrees
    joint = totals[pairs].sum(axis=1)
    joint[:, EXTERNAL_CUT] -= 2 * between
    return pairs[np.argsort(_costs(joint, goal) - _costs(totals, goal)[pairs].sum(axis=1), kind="stable")]


def _costs(totals: Floats, goal: Objective) -> Floats:
    """What parts with these cuts, masses and sizes cost: they are tallied as vertices without edges."""
    n = len(totals)
    apart = WeightedGraph(np.zeros(n + 1, np.int32), np.zeros(0, np.int32), np.zeros(0), totals)
    return evaluate(apart, np.arange(n, dtype=np.int32), replace(goal, k=n)).costs


def split_and_merge(level: WeightedGraph, found: Labelling, goal: Objective, rng: Rng) -> Labelling:
    """Split the quarter of the parts that split most cheaply, refine, merge as many, and refine again."""
    k = goal.k
    halves = bisect_parts(level, found.labels, replace(goal, k=2 * k), rng)
    extra = halves.costs.reshape(k, 2).sum(axis=1) - found.costs
    chosen = np.argsort(extra, kind="stable")[: max(1, k // 4)]
    chosen = chosen[np.isfinite(extra[chosen])]
    if not len(chosen):
        return found
    names, wider = np.repeat(np.arange(k, dtype=np.int32), 2), replace(goal, k=k + len(chosen))
    names[2 * chosen + 1] = np.arange(k, wider.k)
    more = v_cycle(level, evaluate(level, names[halves.labels], wider), wider, rng)
    fewer = evaluate(level, merge_parts(level, more.labels, wider.k, goal), goal)
    return cheapest(found, v_cycle(level, fewer, goal, rng))


def refine_multilevel(level: WeightedGraph, starts: tuple[Ints, Ints], goal: Objective) -> Labelling:
    """The best that V-cycles, splitting and merging make of two starts; never worse than the first."""

    def strategy(small: WeightedGraph, found: Labelling, goal: Objective, rng: Rng) -> Labelling:
        found = v_cycle(small, found, goal, rng)
        if small.extent <= level.extent // 4 + SMALL_EXTENT:  # the edges of an expander do not dwindle
            found = split_and_merge(small, found, goal, rng)
        return found

    return multistart(level, starts, goal, strategy, max(level.n // 16, 40 * goal.k))
