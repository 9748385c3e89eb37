"""Improving labels on one level, through a hierarchy, and from several starts."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from eigencut._multilevel import fm as moves
from eigencut._multilevel.levels import Hierarchy, Rng, WeightedGraph, coarsen
from eigencut._multilevel.objective import Labelling, Objective, cheapest, evaluate, fill_empty_parts
from eigencut._runtime.context import report_progress
from eigencut._runtime.pool import parallel_map
from eigencut._typing import Bools, Ints

#: Finds good labels for a small level, given some to start from.
Strategy = Callable[[WeightedGraph, Labelling, Objective, Rng], Labelling]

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


def fm_refine(level: WeightedGraph, labels: Ints, goal: Objective, border: Bools | None = None) -> Labelling:
    """Improve labels in place by moving single vertices. The cost returned is a running total."""
    start = evaluate(level, labels, goal, border)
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


def uncoarsen(hierarchy: Hierarchy, found: Labelling, goal: Objective) -> Labelling:
    """Carry labels from the coarsest level to the finest, polishing them on the way, and score them."""
    for level, groups in zip(hierarchy.levels[-2::-1], hierarchy.groups[::-1], strict=True):
        found = fm_refine(level, found.labels.take(groups), goal, found.border.take(groups))
    return evaluate(hierarchy.levels[0], found.labels, goal, found.border)


def v_cycle(
    level: WeightedGraph, found: Labelling, goal: Objective, rng: Rng, cells: Ints | None = None
) -> Labelling:
    """One V-cycle: coarsen inside the parts, or inside finer `cells`, and polish on every level.

    Returns the labelling given unless the new one is cheaper.
    """
    hierarchy = coarsen(level, found.labels if cells is None else cells, 4 * goal.k, rng, goal.balanced)
    on_top = fm_refine(hierarchy.top, hierarchy.on_top(found.labels), goal)
    return cheapest(found, uncoarsen(hierarchy, on_top, goal))


def combine(
    level: WeightedGraph, first: Labelling, second: Labelling, goal: Objective, rng: Rng
) -> Labelling:
    """Improve the better of two labellings by a V-cycle in which the other's boundaries stay open."""
    cells = (first.labels.astype(np.int64) * goal.k + second.labels) % np.iinfo(np.int32).max
    return v_cycle(level, cheapest(first, second), goal, rng, cells.astype(np.int32))


def multistart(
    level: WeightedGraph, starts: tuple[Ints, Ints], goal: Objective, strategy: Strategy, fewest: int
) -> Labelling:
    """From each start, coarsen to `fewest` vertices, apply a strategy and come back; cross the two.

    The first start is coarsened inside its parts, so that it is never lost. That makes every other
    boundary look ragged beside its own, so the second is coarsened without regard to its parts.
    """

    def descendant(second: bool) -> Labelling:
        rng, start = np.random.default_rng(int(second)), starts[second]
        cells = np.zeros_like(start) if second else start
        hierarchy = coarsen(level, cells, fewest, rng if second else None, goal.balanced)
        found = evaluate(
            hierarchy.top, fill_empty_parts(hierarchy.top, hierarchy.on_top(start), goal.k), goal
        )
        return uncoarsen(hierarchy, strategy(hierarchy.top, found, goal, rng), goal)

    report_progress("refining", 0.0)
    if level.n < _FEW_VERTICES:
        first, second = descendant(False), evaluate(level, starts[1], goal)
    else:
        first, second = (parallel_map if level.extent > SMALL_EXTENT else map)(descendant, (False, True))
    report_progress("refining", 0.7)
    return combine(level, first, second, goal, np.random.default_rng(2))
