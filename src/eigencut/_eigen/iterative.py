"""Eigenpairs of a large connected graph: lay it out, climb the ladder, and complete the last eigenspace."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from eigencut._eigen.backends.cpu.backend import ThreadedEngine
from eigencut._eigen.backends.cpu.blocks import ThreadedBlocks
from eigencut._eigen.canonical import canonical_columns, group_ends
from eigencut._eigen.chebyshev import Filtered
from eigencut._eigen.convergence import UNFILTERABLE, Goal, Monitor, Verdict
from eigencut._eigen.fallback import LANES, Attempt, Ladder, Method, Rung
from eigencut._eigen.operator import Operator, renumbered, unsigned
from eigencut._eigen.pairs import Pairs
from eigencut._eigen.ritz import Breakdown
from eigencut._eigen.work import Tally, Work
from eigencut._runtime.context import current_device
from eigencut._typing import EPS, Floats, Ints

# Random columns kept beside the pivots' own, which show up any pivot that was passed over.
_PROBES = 2
_METHODS: tuple[Method, ...] = ("filtered", "multilevel", "factorized")
# A smaller graph is solved sooner by the host than by a GPU.
_SMALLEST_FOR_GPU = 2000


class Layout:
    """A graph's eigenproblem, with vertices renumbered and weights scaled to suit the kernels.

    `masses` is None in ratio mode.
    """

    def __init__(
        self,
        weights: sparse.csr_array,
        degrees: Floats,
        masses: Floats | None,
        order: Ints,
        ground: float = 0.0,
    ) -> None:
        low, high = (math.frexp(degree + ground)[1] for degree in (degrees.min(), degrees.max()))
        # A power of two changes no digit. Masses are centred on 1, so that their inverses are finite.
        scale = math.ldexp(1.0, min(1000, -high if masses is None else -(low + high) // 2))
        matrix, self.rank = renumbered(weights, order, scale)
        self.order, self.unit = unsigned(order), 1 / scale if masses is None else 1.0
        scaled = degrees.take(order) * scale
        masses = np.ones(len(order)) if masses is None else scaled + ground * scale if ground else scaled
        self.operator = Operator(matrix, scaled, masses, ground * scale)

    def pairs(self, attempt: Attempt[ThreadedBlocks], count: int, converged: bool = True) -> Pairs:
        """The first `count` pairs of an attempt, in the graph's own numbering and scale."""
        _, panels, ritz, (values, errors, _, scales) = attempt.outcome
        factor = np.column_stack([np.zeros(len(values)), ritz.factor[:, :count]])
        offsets = np.append(self.operator.total_mass**-0.5, ritz.offsets[:count])
        vectors = attempt.blocks.export(panels, factor, offsets, self.order)
        noise = np.sqrt(errors / np.maximum(values[-1] - values, 0.1 * values + EPS * scales)) + 100 * EPS
        values, errors, scales = (column[:count] * self.unit for column in (values, errors, scales))
        return Pairs(values, errors, scales, noise[:count], vectors, attempt.rung.method, converged)


def ladder_for(operator: Operator, goal: Goal, tally: Tally, lanes: int = LANES) -> Ladder[Any]:
    """The ladder on the current call's device."""
    if current_device() == "cuda" and operator.size >= _SMALLEST_FOR_GPU:
        from eigencut._eigen.backends.cuda.backend import CudaLadder

        return CudaLadder(operator, goal, tally)
    return Ladder(ThreadedEngine(operator, lanes), goal, tally)


def iterative_pairs(layout: Layout, goal: Goal, first: Method, insist: bool, tally: Tally) -> Pairs | None:
    """At least `goal.count` pairs, spanning the first canonical vectors; None if all methods broke down."""
    # Spare columns shorten a filter by more than they cost, but do little for the multilevel solver.
    narrow = first == "multilevel" and goal.count <= LANES // 4
    ladder = ladder_for(layout.operator, goal, tally, LANES // 2 if narrow else LANES)
    ladder.mean_value = float((layout.operator.degrees / layout.operator.masses).mean())
    attempt = ladder.climb(_METHODS[_METHODS.index(first) :], insist)
    if attempt is None:
        return None
    found = attempt.outcome.estimate
    if attempt.outcome.verdict is not Verdict.MET and not goal.values_met(found, layout.operator.bound):
        return layout.pairs(attempt, goal.count, converged=False)
    ends = group_ends(found.values, found.errors, found.scales)
    group = int(np.searchsorted(ends, goal.count))
    pairs = layout.pairs(attempt, int(ends[group]))
    value = found.values[goal.count - 1]
    if ends[group] < len(found.values) or value < layout.operator.bound / UNFILTERABLE:
        return pairs
    return _leading_part(layout, pairs, int(ends[group - 1]) if group else 0, goal, tally) or pairs


def _leading_part(layout: Layout, pairs: Pairs, below: int, goal: Goal, tally: Tally) -> Pairs | None:
    """Of an eigenspace too large for the block, find a part that holds its first canonical vectors.

    Those are spanned by the projections of their pivots' coordinate vectors, and a polynomial
    filter keeps the projection of whatever it starts from. The pivots are read off any random part
    of the eigenspace. Returns None if the filter cannot separate the eigenspace from its neighbours.
    """
    count, solver = goal.count - below, pairs.solver
    pivots = _pivots(pairs, below, count)
    for guessed in (True, False, True):
        filtered = _filter(layout, pairs, below, pivots if guessed else pivots[:0], goal, tally)
        if filtered is None:
            return None
        pairs, expected, pivots = filtered, pivots, _pivots(filtered, below, count)
        if guessed and np.array_equal(pivots, expected):
            break
    return pairs._replace(solver=solver)


def _pivots(pairs: Pairs, below: int, count: int) -> Ints:
    return canonical_columns(pairs.vectors[:, below + 1 :], count, pairs.noise[below:].max())[1]


def _filter(layout: Layout, pairs: Pairs, below: int, pivots: Ints, goal: Goal, tally: Tally) -> Pairs | None:
    """Filter the lower eigenvectors, the pivots' coordinate vectors, and noise."""
    operator, lanes = layout.operator, LANES
    count = math.ceil((goal.count + _PROBES) / lanes)
    blocks = ThreadedBlocks(operator, 2 * count + 1, lanes)
    blocks.randomize(range(count), seed=1)
    root = np.sqrt(operator.masses)
    for column in range(below + len(pivots)):
        target = blocks.columns(column // lanes)[:, column % lanes]
        if column < below:
            target[:] = pairs.vectors[layout.order, column + 1] / root
        else:
            row = layout.rank[pivots[column - below]]
            target[:], target[row] = 0, 1 / root[row]
    goal = replace(goal, last_value=float(pairs.values[below:].mean()) / layout.unit)
    most_steps = 500 * math.sqrt(operator.bound / goal.last_value)
    tally.work += Work(methods=("filtered",))
    try:
        outcome = Filtered(blocks, count, Monitor(blocks, goal), tally, tied=True).solve(
            min(int(most_steps), 100_000)
        )
    except Breakdown:
        return None
    if outcome.verdict is not Verdict.MET:
        return None
    found = outcome.estimate
    ends = group_ends(found.values, found.errors, found.scales)
    end = int(ends[np.searchsorted(ends, goal.count)])
    return layout.pairs(Attempt(Rung("filtered", False), blocks, outcome), end)
