"""Parts of limited mass, with little weight cut."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from eigencut._graph.traversal import traverse
from eigencut._multilevel.fm import BALANCED_CUT
from eigencut._multilevel.levels import MASS, Rng, WeightedGraph
from eigencut._multilevel.objective import Labelling, Objective, evaluate, fill_empty_parts
from eigencut._multilevel.packing import repacked
from eigencut._multilevel.split_merge import bisect_parts
from eigencut._multilevel.v_cycle import combine, fm_refine, multistart, v_cycle
from eigencut._typing import Floats, Ints

# The search may overfill a part in passing, and so swap vertices. A split may not: it might leave
# no boundary along which to give the excess back.
_SEARCH_STRICTNESS, _SPLIT_STRICTNESS = 0.6, 4.0
# Fines that rise in these steps clear most excess along the boundaries, where it costs least.
_RISING_STRICTNESS = (4.0, 32.0, 1024.0)


def balanced_labels(level: WeightedGraph, k: int, cap: float) -> Labelling:
    """Look for k non-empty parts of mass at most `cap`. They may exceed it a little: see `rebalance`."""
    whole = np.zeros(level.n, np.int32)
    goal = Objective(BALANCED_CUT, k, most_mass=cap, strictness=_SEARCH_STRICTNESS)

    def strategy(small: WeightedGraph, _: Labelling, goal: Objective, rng: Rng) -> Labelling:
        first, second = (evaluate(small, _divided(small, k, cap, rng), goal) for _ in range(2))
        return combine(small, v_cycle(small, first, goal, rng), v_cycle(small, second, goal, rng), goal, rng)

    return multistart(level, (whole, whole), goal, strategy, max(level.n // 32, 20 * k, 200))


def _divided(level: WeightedGraph, k: int, cap: float, rng: Rng) -> Ints:
    """Halve all parts at once, in proportion to the final parts that each is to hold, until there are k."""
    labels, shares, stages = np.zeros(level.n, np.int32), np.array([k]), (k - 1).bit_length()
    even = level.loads[:, MASS].sum() / k
    slack = min(cap / even - 1, 1.0)
    for stage in range(1, stages + 1):
        per_share = np.bincount(labels, level.loads[:, MASS], len(shares)) / shares
        shares = np.column_stack([shares - shares // 2, shares // 2]).ravel()
        caps = shares * np.repeat(per_share, 2) * (1 + slack)
        goal = Objective(BALANCED_CUT, len(shares), shares, most_mass=caps, strictness=_SPLIT_STRICTNESS)
        halves = bisect_parts(level, labels, goal, rng)
        labels, shares = (np.cumsum(shares > 0, dtype=np.int32) - 1)[halves.labels], shares[shares > 0]
        caps = shares * even * (1 + slack * (1 + stage / stages) / 2)
        fm_refine(
            level,
            fill_empty_parts(level, labels, len(shares)),
            Objective(BALANCED_CUT, len(shares), most_mass=caps),
        )
    return labels


def rebalance(level: WeightedGraph, found: Labelling, cap: float) -> Ints | None:
    """Move vertices until no part's mass exceeds `cap`. None if no way is found."""
    k = len(found.parts)
    goal = Objective(BALANCED_CUT, k, most_mass=cap)
    found = evaluate(level, found.labels.copy(), goal, found.border.copy())
    for strictness in _RISING_STRICTNESS:
        if not found.overloaded:
            return found.labels
        goal = replace(goal, strictness=strictness)
        found = evaluate(level, fm_refine(level, found.labels, goal, found.border).labels, goal, found.border)
    if not found.overloaded:
        return found.labels
    labels = repacked(found.labels, level.loads[:, MASS], k, cap, _eviction_order(level))
    if labels is None:
        return None
    packed = evaluate(level, fill_empty_parts(level, labels, k), goal)
    mended = v_cycle(level, packed, goal, np.random.default_rng(0))
    if mended.overloaded:
        mended = evaluate(level, fm_refine(level, labels.copy(), goal).labels, goal)
    return labels if mended.overloaded else mended.labels


def _eviction_order(level: WeightedGraph) -> Floats:
    """An order of eviction that takes small components first, and then a ball of a large one."""
    search = traverse(level.matrix)
    places = np.empty(level.n)
    places[search.order] = np.arange(level.n) / level.n
    return np.diff(search.starts)[search.labels] + places
