"""Improving labels through a hierarchy, and from several starts."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from eigencut._multilevel.coarsen import GraphHierarchy, coarsen
from eigencut._multilevel.fm import SMALL_WORK, evaluate, fm_refine
from eigencut._multilevel.graph import WeightedGraph
from eigencut._multilevel.objective import Labelling, Objective, cheapest, fill_empty_parts
from eigencut._runtime.context import report_progress
from eigencut._runtime.pool import parallel_map
from eigencut._typing import Ints

#: Finds good labels for the coarsest graph, given some to start from.
InitialPartitioner = Callable[[WeightedGraph, Labelling, Objective, Generator], Labelling]

# Fitted: a V-cycle coarsens to this many vertices a part.
_COARSEST_PER_PART = 4
# Fitted: on a graph of fewer vertices the second start is not refined, which would double the wait.
_FEW_VERTICES = 1000


def uncoarsen(hierarchy: GraphHierarchy, state: Labelling, objective: Objective) -> Labelling:
    """Project labels from the coarsest level to the finest, with FM on each, and score them afresh."""
    for graph, groups in zip(hierarchy.levels[-2::-1], hierarchy.groups[::-1], strict=True):
        state = fm_refine(graph, state.labels.take(groups), objective, state.boundary.take(groups))
    return evaluate(hierarchy.levels[0], state.labels, objective, state.boundary)


def v_cycle(
    graph: WeightedGraph, state: Labelling, objective: Objective, rng: Generator, overlay: Ints | None = None
) -> Labelling:
    """Coarsen inside the parts, or inside those of a finer `overlay`, and uncoarsen (Walshaw 2004).

    Returns the labelling given unless the new one is cheaper.
    """
    overlay = state.labels if overlay is None else overlay
    hierarchy = coarsen(graph, overlay, _COARSEST_PER_PART * objective.k, rng, objective.balanced)
    coarsest = fm_refine(hierarchy.coarsest, hierarchy.coarsest_labels(state.labels), objective)
    return cheapest(state, uncoarsen(hierarchy, coarsest, objective))


def combine(
    graph: WeightedGraph, first: Labelling, second: Labelling, objective: Objective, rng: Generator
) -> Labelling:
    """A V-cycle from the better of two labellings that contracts no edge cut by either.

    This is the combine operator of Sanders and Schulz (2012).
    """
    overlay = (first.labels.astype(np.int64) * objective.k + second.labels) % np.iinfo(np.int32).max
    return v_cycle(graph, cheapest(first, second), objective, rng, overlay.astype(np.int32))


def multistart(
    graph: WeightedGraph,
    starts: tuple[Ints, Ints],
    objective: Objective,
    partitioner: InitialPartitioner,
    coarsest_n: int,
) -> Labelling:
    """From each start, coarsen to `coarsest_n` vertices, partition those and uncoarsen; combine the two.

    The first start is coarsened inside its parts, so that it is never lost. That makes every other
    boundary look ragged beside its own, so the second is coarsened without regard to its parts.
    """

    def refined(second: bool) -> Labelling:
        rng, start = np.random.default_rng(int(second)), starts[second]
        overlay = np.zeros_like(start) if second else start
        hierarchy = coarsen(graph, overlay, coarsest_n, rng if second else None, objective.balanced)
        coarsest, labels = hierarchy.coarsest, hierarchy.coarsest_labels(start)
        fill_empty_parts(coarsest, labels, objective.k)
        state = partitioner(coarsest, evaluate(coarsest, labels, objective), objective, rng)
        return uncoarsen(hierarchy, state, objective)

    report_progress("refining", 0.0)
    if graph.n < _FEW_VERTICES:
        first, second = refined(False), evaluate(graph, starts[1], objective)
    else:
        first, second = (parallel_map if graph.work > SMALL_WORK else map)(refined, (False, True))
    report_progress("refining", 0.7)
    return combine(graph, first, second, objective, np.random.default_rng(2))
