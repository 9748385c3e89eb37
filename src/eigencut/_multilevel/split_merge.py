"""Changes that no sequence of small moves would find: splitting parts, and merging them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from eigencut._multilevel.coarsen import coarsen
from eigencut._multilevel.fm import SMALL_WORK, evaluate, fm_refine, grow_halves
from eigencut._multilevel.graph import WeightedGraph, contract, drop_cut_edges
from eigencut._multilevel.objective import CUT, Labelling, Objective, cheapest, total_cost
from eigencut._multilevel.v_cycle import multistart, uncoarsen, v_cycle
from eigencut._typing import Floats, Ints

# These are fitted, for cut against time.
# Parts are bisected when coarsened to about this many vertices each, in this many ways; or, in a large
# graph and in haste, in this many. A dense eigensolver is quick enough up to this many vertices.
_BISECTED_N, _TRIES, _HASTY_TRIES, _MAX_FIEDLER_N = 30, 4, 2, 120
# One part in this many is split.
_SPLIT_ONE_IN = 4
# `refine_multilevel` coarsens by this factor, but keeps this many vertices a part. It splits and merges
# only if the work has shrunk by this factor, which an expander's does not.
_COARSENING, _COARSEST_PER_PART, _WORK_SHRINKAGE = 16, 40, 4
# Derived: a relative mass below this would leave M^-1/2 L M^-1/2 with under four correct digits.
_MIN_MASS = 1e-12


def bisect_parts(graph: WeightedGraph, labels: Ints, objective: Objective, rng: Generator) -> Labelling:
    """Split each part r into parts 2r and 2r + 1 of `objective`. A half left empty costs infinity.

    Halves grow from random vertices. A graph that is all one part also gets a sweep of the Fiedler
    vector of its coarsest form.
    """
    k = objective.k // 2
    apart = drop_cut_edges(graph, labels) if k > 1 else graph
    hierarchy = coarsen(apart, labels, _BISECTED_N * k, rng, objective.balanced)
    coarsest, labels = hierarchy.coarsest, hierarchy.coarsest_labels(labels)
    whole = evaluate(coarsest, 2 * labels, objective, np.zeros(coarsest.n, np.bool_))
    degrees, starts = coarsest.degrees, np.append(0, np.cumsum(np.bincount(labels, minlength=k)))
    n_tries = _HASTY_TRIES if objective.hasty and graph.work > SMALL_WORK else _TRIES
    tries = [(labels + rng.random(coarsest.n), True) for _ in range(n_tries)]
    if k == 1 and 2 < coarsest.n <= _MAX_FIEDLER_N:
        tries[0] = _dense_fiedler(coarsest), False
    best, least = whole.labels, np.full(k, np.inf)
    for scores, greedy in tries:
        order = scores.argsort(kind="stable").astype(np.int32)
        halves = grow_halves(coarsest, degrees, whole, order, starts, greedy)
        costs = total_cost(objective.kind, fm_refine(coarsest, halves, objective).costs.reshape(k, 2))
        best, least = np.where((costs < least)[labels], halves, best), np.fmin(costs, least)
    return uncoarsen(hierarchy, evaluate(coarsest, best, objective), objective)


def _dense_fiedler(graph: WeightedGraph) -> Floats:
    """The second vector of L x = lambda M x, as a mere start: neither checked nor canonical."""
    scale = np.maximum(graph.masses / graph.masses.max(), _MIN_MASS) ** -0.5
    laplacian = np.diag(graph.degrees)
    laplacian[graph.tails, graph.indices] = -graph.weights
    return np.linalg.eigh(scale[:, None] * laplacian * scale)[1][:, 1] * scale


def merge_parts(graph: WeightedGraph, labels: Ints, count: int, objective: Objective) -> Ints:
    """New labels with `count` parts merged into the objective's k, by rounds of greedy matching."""
    parts = contract(graph, labels, count)
    while parts.n > objective.k:
        into, taken = np.arange(parts.n), set[int]()
        for pair in _best_merges(parts, objective)[: parts.n - objective.k].tolist():
            if taken.isdisjoint(pair):
                taken.update(pair)
                into[pair[1]] = pair[0]
        groups = (np.cumsum(into == np.arange(parts.n), dtype=np.int32) - 1)[into]
        labels, parts = groups[labels], contract(parts, groups, parts.n - len(taken) // 2)
    return labels


def _best_merges(parts: WeightedGraph, objective: Objective) -> Ints:
    """The pairs of adjacent vertices (the first two, if there are none) by falling gain from merging."""
    tails = parts.tails
    once = tails < parts.indices
    pairs, between = np.column_stack([tails, parts.indices])[once], parts.weights[once]
    if not len(pairs):
        return np.array([[0, 1]])
    totals = parts.vertex_weights.copy()
    totals[:, CUT] += parts.degrees
    joint = totals[pairs].sum(axis=1)
    joint[:, CUT] -= 2 * between
    with np.errstate(invalid="ignore"):  # a part below its least mass costs infinity
        losses = _costs(joint, objective) - _costs(totals, objective)[pairs].sum(axis=1)
    return pairs[np.argsort(losses, kind="stable")]


def _costs(totals: Floats, objective: Objective) -> Floats:
    """What parts with these cuts, masses and sizes cost: they are evaluated as vertices without edges."""
    n = len(totals)
    apart = WeightedGraph(np.zeros(n + 1, np.int32), np.zeros(0, np.int32), np.zeros(0), totals)
    return evaluate(apart, np.arange(n, dtype=np.int32), replace(objective, k=n)).costs


def split_and_merge(
    graph: WeightedGraph, state: Labelling, objective: Objective, rng: Generator
) -> Labelling:
    """Split the parts that split most cheaply, refine, merge as many, and refine again."""
    k = objective.k
    halves = bisect_parts(graph, state.labels, replace(objective, k=2 * k), rng)
    with np.errstate(invalid="ignore"):  # a part below its least mass costs infinity
        extra = halves.costs.reshape(k, 2).sum(axis=1) - state.costs
    chosen = np.argsort(extra, kind="stable")[: max(1, k // _SPLIT_ONE_IN)]
    chosen = chosen[np.isfinite(extra[chosen])]
    if not len(chosen):
        return state
    part_of_half, wider = np.repeat(np.arange(k, dtype=np.int32), 2), replace(objective, k=k + len(chosen))
    part_of_half[2 * chosen + 1] = np.arange(k, wider.k)
    more = v_cycle(graph, evaluate(graph, part_of_half[halves.labels], wider), wider, rng)
    fewer = evaluate(graph, merge_parts(graph, more.labels, wider.k, objective), objective)
    return cheapest(state, v_cycle(graph, fewer, objective, rng))


def refine_multilevel(graph: WeightedGraph, starts: tuple[Ints, Ints], objective: Objective) -> Labelling:
    """The best that V-cycles, splitting and merging make of two starts; never worse than the first."""

    def improved(coarse: WeightedGraph, state: Labelling, objective: Objective, rng: Generator) -> Labelling:
        state = v_cycle(coarse, state, objective, rng)
        if coarse.work <= graph.work // _WORK_SHRINKAGE + SMALL_WORK:
            state = split_and_merge(coarse, state, objective, rng)
        return state

    coarsest_n = max(graph.n // _COARSENING, _COARSEST_PER_PART * objective.k)
    return multistart(graph, starts, objective, improved, coarsest_n)
