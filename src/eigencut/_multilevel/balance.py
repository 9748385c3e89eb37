"""Parts of limited mass, with little weight cut."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from eigencut._graph.traversal import traverse
from eigencut._multilevel.fm import evaluate, fm_refine
from eigencut._multilevel.graph import WeightedGraph
from eigencut._multilevel.objective import BALANCED_CUT, Labelling, Objective, fill_empty_parts
from eigencut._multilevel.packing import repack
from eigencut._multilevel.split_merge import bisect_parts
from eigencut._multilevel.v_cycle import combine, multistart, v_cycle
from eigencut._typing import Floats, Ints

# These are all fitted, for cut against time.
# FM may overfill a part in passing, and so swap vertices. A bisection may not: it might leave no
# boundary along which to give the excess back.
_SEARCH_STRICTNESS, _SPLIT_STRICTNESS = 0.6, 4.0
# Penalties that rise in these steps clear most excess along the boundaries, where it costs least.
_RISING_STRICTNESS = (4.0, 32.0, 1024.0)
# The graph is coarsened by this factor, but keeps this many vertices a part, and this many in all.
_COARSENING, _COARSEST_PER_PART, _MIN_COARSEST_N = 32, 20, 200


def balanced_labels(graph: WeightedGraph, k: int, cap: float) -> Labelling:
    """Look for k non-empty parts of mass at most `cap`. They may exceed it a little: see `rebalance`."""

    def from_scratch(coarse: WeightedGraph, _: Labelling, objective: Objective, rng: Generator) -> Labelling:
        tries = [evaluate(coarse, _recursive_bisection(coarse, k, cap, rng), objective) for _ in range(2)]
        first, second = (v_cycle(coarse, state, objective, rng) for state in tries)
        return combine(coarse, first, second, objective, rng)

    whole = np.zeros(graph.n, np.int32)
    objective = Objective(BALANCED_CUT, k, max_mass=cap, strictness=_SEARCH_STRICTNESS)
    coarsest_n = max(graph.n // _COARSENING, _COARSEST_PER_PART * k, _MIN_COARSEST_N)
    return multistart(graph, (whole, whole), objective, from_scratch, coarsest_n)


def _recursive_bisection(graph: WeightedGraph, k: int, cap: float, rng: Generator) -> Ints:
    """Halve all parts at once, in proportion to the final parts that each is to hold, until there are k.

    After each stage k-way FM is allowed a share of the slack that rises from a half to all of it.
    """
    labels, shares, stages = np.zeros(graph.n, np.int32), np.array([k]), (k - 1).bit_length()
    even = graph.masses.sum() / k
    slack = min(cap / even - 1, 1.0)
    for stage in range(1, stages + 1):
        per_share = np.bincount(labels, graph.masses, len(shares)) / shares
        shares = np.column_stack([shares - shares // 2, shares // 2]).ravel()
        caps = shares * np.repeat(per_share, 2) * (1 + slack)
        objective = Objective(BALANCED_CUT, len(shares), shares, max_mass=caps, strictness=_SPLIT_STRICTNESS)
        halves = bisect_parts(graph, labels, objective, rng)
        labels, shares = (np.cumsum(shares > 0, dtype=np.int32) - 1)[halves.labels], shares[shares > 0]
        caps = shares * even * (1 + slack * (1 + stage / stages) / 2)
        fill_empty_parts(graph, labels, len(shares))
        fm_refine(graph, labels, Objective(BALANCED_CUT, len(shares), max_mass=caps))
    return labels


def rebalance(graph: WeightedGraph, state: Labelling, cap: float) -> Ints | None:
    """New labels under which no part's mass exceeds `cap`. None if no way is found."""
    k, labels, boundary = len(state.parts), state.labels.copy(), state.boundary.copy()
    for strictness in _RISING_STRICTNESS:
        objective = Objective(BALANCED_CUT, k, max_mass=cap, strictness=strictness)
        if not evaluate(graph, labels, objective, boundary).overloaded:
            return labels
        fm_refine(graph, labels, objective, boundary)
    if not evaluate(graph, labels, objective, boundary).overloaded:
        return labels
    packed = repack(labels, graph.masses, k, cap, _eviction_order(graph))
    if packed is None:
        return None
    fill_empty_parts(graph, packed, k)
    refined = v_cycle(graph, evaluate(graph, packed, objective), objective, np.random.default_rng(0))
    if refined.overloaded:
        refined = evaluate(graph, fm_refine(graph, packed.copy(), objective).labels, objective)
    return packed if refined.overloaded else refined.labels


def _eviction_order(graph: WeightedGraph) -> Floats:
    """Ranks that evict small components first, and then a breadth-first ball of a large one."""
    search = traverse(graph.matrix)
    places = np.empty(graph.n)
    places[search.order] = np.arange(graph.n) / graph.n
    return np.diff(search.starts)[search.labels] + places
