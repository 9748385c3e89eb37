"""Improving labels on one level, through a hierarchy, and from several starts."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from eigencut._multilevel import fm as moves
from eigencut._multilevel.levels import Hierarchy, Level, Rng, coarsened
from eigencut._multilevel.objective import Goal, Labelling, assessed, cheapest, filled
from eigencut._runtime.context import report
from eigencut._runtime.pool import parallel_map
from eigencut._typing import Bools, Ints

#: Finds good labels for a small level, given some to start from.
Strategy = Callable[[Level, Labelling, Goal, Rng], Labelling]

# A level's searches together may move each boundary vertex about this often.
_MOVES_PER_SEED = 3
# A search may go uphill by this share of a vertex's edges, but by no more than this many edges.
_DEPTH, _DEPTH_IN_EDGES = 0.7, 4.5
# On a level beyond this extent that is mostly boundary, climbing costs much and finds little.
# Beyond SMALL_EXTENT, such a level gets no climbing at all.
_CROWDED_EXTENT, _CROWDED_FACTOR = 2000, 0.3
#: Below this extent a level's time goes to Python, and not to the kernels.
SMALL_EXTENT = 30_000
# On a graph of fewer vertices, a second start is only crossed with the first: it would double the wait.
_FEW_VERTICES = 1000


def polished(level: Level, labels: Ints, goal: Goal, border: Bools | None = None) -> Labelling:
    """Improve labels in place by moving single vertices. The cost returned is a running total."""
    start = assessed(level, labels, goal, border)
    seeds, queue = np.flatnonzero(start.border), np.empty(level.n, np.int32)
    queue[: len(seeds)] = seeds
    depth = min(_DEPTH, _DEPTH_IN_EDGES * level.n / level.extent)
    if level.extent > _CROWDED_EXTENT and 3 * len(seeds) > 2 * level.n:
        depth *= _CROWDED_FACTOR if level.extent <= SMALL_EXTENT else 0.0
    budget = _MOVES_PER_SEED * (len(seeds) + 30) * level.extent // level.n
    state = *level, labels, goal.kind, start.parts, start.border
    effort = queue, len(seeds), goal.balanced and start.overloaded, depth, budget
    room = np.empty(len(level.indices), np.int32), *moves.scratch(level.n, len(level.indices))
    moves.search(*state + effort + room)
    return start._replace(cost=float(goal.combined(start.costs)))


def lifted(hierarchy: Hierarchy, found: Labelling, goal: Goal) -> Labelling:
    """Carry labels from the coarsest level to the finest, polishing them on the way, and score them."""
    for level, groups in zip(hierarchy.levels[-2::-1], hierarchy.groups[::-1], strict=True):
        found = polished(level, found.labels.take(groups), goal, found.border.take(groups))
    return assessed(hierarchy.levels[0], found.labels, goal, found.border)


def cycled(level: Level, found: Labelling, goal: Goal, rng: Rng, cells: Ints | None = None) -> Labelling:
    """One V-cycle: coarsen inside the parts, or inside finer `cells`, and polish on every level.

    Returns the labelling given unless the new one is cheaper.
    """
    hierarchy = coarsened(level, found.labels if cells is None else cells, 4 * goal.k, rng, goal.balanced)
    on_top = polished(hierarchy.top, hierarchy.on_top(found.labels), goal)
    return cheapest(found, lifted(hierarchy, on_top, goal))


def crossed(level: Level, first: Labelling, second: Labelling, goal: Goal, rng: Rng) -> Labelling:
    """Improve the better of two labellings by a V-cycle in which the other's boundaries stay open."""
    cells = (first.labels.astype(np.int64) * goal.k + second.labels) % np.iinfo(np.int32).max
    return cycled(level, cheapest(first, second), goal, rng, cells.astype(np.int32))


def evolved(
    level: Level, starts: tuple[Ints, Ints], goal: Goal, strategy: Strategy, fewest: int
) -> Labelling:
    """From each start, coarsen to `fewest` vertices, apply a strategy and come back; cross the two.

    The first start is coarsened inside its parts, so that it is never lost. That makes every other
    boundary look ragged beside its own, so the second is coarsened without regard to its parts.
    """

    def descendant(second: bool) -> Labelling:
        rng, start = np.random.default_rng(int(second)), starts[second]
        cells = np.zeros_like(start) if second else start
        hierarchy = coarsened(level, cells, fewest, rng if second else None, goal.balanced)
        found = assessed(hierarchy.top, filled(hierarchy.top, hierarchy.on_top(start), goal.k), goal)
        return lifted(hierarchy, strategy(hierarchy.top, found, goal, rng), goal)

    report("refining", 0.0)
    if level.n < _FEW_VERTICES:
        first, second = descendant(False), assessed(level, starts[1], goal)
    else:
        first, second = (parallel_map if level.extent > SMALL_EXTENT else map)(descendant, (False, True))
    report("refining", 0.7)
    return crossed(level, first, second, goal, np.random.default_rng(2))
