"""Parts of limited mass, with little weight cut."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from eigencut._graph.traversal import traverse
from eigencut._multilevel.fm import BALANCED_CUT
from eigencut._multilevel.levels import MASS, Level, Rng
from eigencut._multilevel.objective import Goal, Labelling, assessed, filled
from eigencut._multilevel.packing import repacked
from eigencut._multilevel.split_merge import halved
from eigencut._multilevel.v_cycle import crossed, cycled, evolved, polished
from eigencut._typing import Floats, Ints

# The search may overfill a part in passing, and so swap vertices. A split may not: it might leave
# no boundary along which to give the excess back.
_SEARCH_STRICTNESS, _SPLIT_STRICTNESS = 0.6, 4.0
# Fines that rise in these steps clear most excess along the boundaries, where it costs least.
_RISING_STRICTNESS = (4.0, 32.0, 1024.0)


def balanced_labels(level: Level, k: int, cap: float) -> Labelling:
    """Look for k non-empty parts of mass at most `cap`. They may exceed it a little: see `within`."""
    whole = np.zeros(level.n, np.int32)
    goal = Goal(BALANCED_CUT, k, most_mass=cap, strictness=_SEARCH_STRICTNESS)

    def strategy(small: Level, _: Labelling, goal: Goal, rng: Rng) -> Labelling:
        first, second = (assessed(small, _divided(small, k, cap, rng), goal) for _ in range(2))
        return crossed(small, cycled(small, first, goal, rng), cycled(small, second, goal, rng), goal, rng)

    return evolved(level, (whole, whole), goal, strategy, max(level.n // 32, 20 * k, 200))


def _divided(level: Level, k: int, cap: float, rng: Rng) -> Ints:
    """Halve all parts at once, in proportion to the final parts that each is to hold, until there are k."""
    labels, shares, stages = np.zeros(level.n, np.int32), np.array([k]), (k - 1).bit_length()
    even = level.loads[:, MASS].sum() / k
    slack = min(cap / even - 1, 1.0)
    for stage in range(1, stages + 1):
        per_share = np.bincount(labels, level.loads[:, MASS], len(shares)) / shares
        shares = np.column_stack([shares - shares // 2, shares // 2]).ravel()
        caps = shares * np.repeat(per_share, 2) * (1 + slack)
        goal = Goal(BALANCED_CUT, len(shares), shares, most_mass=caps, strictness=_SPLIT_STRICTNESS)
        halves = halved(level, labels, goal, rng)
        labels, shares = (np.cumsum(shares > 0, dtype=np.int32) - 1)[halves.labels], shares[shares > 0]
        caps = shares * even * (1 + slack * (1 + stage / stages) / 2)
        polished(level, filled(level, labels, len(shares)), Goal(BALANCED_CUT, len(shares), most_mass=caps))
    return labels


def within(level: Level, found: Labelling, cap: float) -> Ints | None:
    """Move vertices until no part's mass exceeds `cap`. None if no way is found."""
    k = len(found.parts)
    goal = Goal(BALANCED_CUT, k, most_mass=cap)
    found = assessed(level, found.labels.copy(), goal, found.border.copy())
    for strictness in _RISING_STRICTNESS:
        if not found.overloaded:
            return found.labels
        goal = replace(goal, strictness=strictness)
        found = assessed(level, polished(level, found.labels, goal, found.border).labels, goal, found.border)
    if not found.overloaded:
        return found.labels
    labels = repacked(found.labels, level.loads[:, MASS], k, cap, _loyalty(level))
    if labels is None:
        return None
    packed = assessed(level, filled(level, labels, k), goal)
    mended = cycled(level, packed, goal, np.random.default_rng(0))
    if mended.overloaded:
        mended = assessed(level, polished(level, labels.copy(), goal).labels, goal)
    return labels if mended.overloaded else mended.labels


def _loyalty(level: Level) -> Floats:
    """An order of eviction that takes small components first, and then a ball of a large one."""
    search = traverse(level.matrix)
    places = np.empty(level.n)
    places[search.order] = np.arange(level.n) / level.n
    return np.diff(search.starts)[search.labels] + places
