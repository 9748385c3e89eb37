"""Eigenpairs by iteration: run the fallback chain, export its vectors, and complete the last eigenspace."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from eigencut._eigen.backends.backend import LANES, Plan
from eigencut._eigen.backends.protocol import Blocks
from eigencut._eigen.backends.workspace import Attempt, Stage, Workspace
from eigencut._eigen.canonical import canonical_columns, eigenspace_around
from eigencut._eigen.chebyshev import ChebyshevIteration
from eigencut._eigen.convergence import UNFILTERABLE, Monitor, Outcome, StopReason, Tolerance
from eigencut._eigen.fallback import FallbackChain
from eigencut._eigen.operator import ScaledProblem
from eigencut._eigen.pairs import LEAST_VECTOR_ERROR, Pairs
from eigencut._eigen.problem import Eigenproblem
from eigencut._eigen.work import Tally
from eigencut._typing import EPS, Ints

# Fitted: random columns kept beside the pivots' own, which show up any pivot that was passed over.
_PROBES = 2
# Fitted: an eigenspace is filtered for up to this many times sqrt(bound / value) steps, and this many in all.
_STEPS_PER_ROOT, _MOST_STEPS = 500, 100_000
# Fitted: the gap to the eigenvalues beyond the block is taken to be at least this share of a value.
_LEAST_GAP = 0.1
# Fitted: values that tie have errors within this share of the tolerance, and so many rounding units.
_TIED_SHARE, _TIED_UNITS = 0.01, 4096
# Derived: error estimates have a margin of 2 on the squared residual.
_RESIDUAL_SLACK = math.sqrt(2)


def iterative_pairs(problem: Eigenproblem, plan: Plan, tolerance: Tolerance, tally: Tally) -> Pairs | None:
    """At least the wanted pairs, spanning the first canonical vectors; None if all methods broke down."""
    workspace, count = plan.backend.load(problem, plan.iterations[0]), tolerance.count
    if (attempt := FallbackChain(workspace, plan, tolerance, tally).solve()) is None:
        return None
    workspace.release(attempt.blocks)
    found, bound = attempt.outcome.estimate, workspace.operator.bound
    converged = attempt.outcome.reason is StopReason.CONVERGED or tolerance.values_met(found, bound)
    if not (converged and tolerance.ties):
        return _export(workspace.scaled, attempt, count, tolerance)._replace(converged=converged)
    below, end = eigenspace_around(count, found.values, found.errors, found.scales)
    pairs = _export(workspace.scaled, attempt, end, tolerance)
    # Values that are merely crowded have no eigenspace to complete.
    error = tolerance.judged(found, bound).errors[below:count].max()
    if error > _TIED_SHARE * tolerance.tol * found.values[below] + _TIED_UNITS * EPS * bound:
        return pairs
    if end < len(found.values) or found.values[count - 1] < bound / UNFILTERABLE or problem.consistent:
        return pairs
    del attempt  # frees its blocks
    return _complete_eigenspace(workspace, pairs, below, tolerance, tally) or pairs


def _export(scaled: ScaledProblem, attempt: Attempt, count: int, tolerance: Tolerance) -> Pairs:
    """The first `count` pairs of an attempt, in the problem's own numbering and scale."""
    _, panels, ritz, found, measured = attempt.outcome
    values, errors, norms, scales = tolerance.judged(found, scaled.operator.bound)
    factor, offsets = ritz.factor[:, :count], ritz.offsets[:count]
    # By the triangle inequality, no Ritz vector's residual is longer. All ranks must agree, so no BLAS.
    longest = (np.sqrt(measured.squares)[:, None] * np.abs(factor)).sum(axis=0)
    is_verified = bool((longest <= _RESIDUAL_SLACK * norms[:count]).all())
    if null_mass := scaled.operator.null_mass:
        factor = np.column_stack([np.zeros(len(values)), factor])
        offsets = np.append(null_mass**-0.5, offsets)
    vectors = attempt.blocks.export(panels, factor, offsets, scaled.order)
    # A vector's error is at most the root of its value's error over the gap.
    gaps = np.maximum(values[-1] - values, _LEAST_GAP * values + EPS * scales)
    vector_errors = np.sqrt(errors / gaps)[:count] + LEAST_VECTOR_ERROR
    values, errors, scales = (column[:count] * scaled.unit for column in (values, errors, scales))
    return Pairs(values, errors, scales, vector_errors, vectors, attempt.stage.method, is_verified)


def _complete_eigenspace(
    workspace: Workspace, pairs: Pairs, below: int, tolerance: Tolerance, tally: Tally
) -> Pairs | None:
    """Of an eigenspace that starts at pair `below` and outgrows the block, find the first canonical vectors.

    Those are spanned by the projections of their pivots' coordinate vectors, and a polynomial
    filter keeps the projection of whatever it starts from. The pivots are read off any random part
    of the eigenspace. Returns None if the filter cannot separate the eigenspace from its neighbours.
    """

    def pivots_of(part: Pairs) -> Ints:
        error, rows = part.vector_errors[below:].max(), workspace.scaled.problem.rows
        return canonical_columns(part.nontrivial[:, below:], tolerance.count - below, error, rows)[1]

    pivots, solver, error = pivots_of(pairs), pairs.solver, pairs.errors[below : tolerance.count].max()
    # If the first guess does not reproduce itself, noise alone gives a cleaner part to guess from.
    for guessed in (True, False, True):
        filtered = _filter(workspace, pairs, below, pivots if guessed else pivots[:0], tolerance, tally)
        if filtered is None:
            return None
        pairs, expected, pivots = filtered, pivots, pivots_of(filtered)
        if guessed and np.array_equal(pivots, expected):
            break
    pairs.errors[below:] += error  # the filter measures its values against those that it was given
    return pairs._replace(solver=solver)


def _filter(
    workspace: Workspace, pairs: Pairs, below: int, pivots: Ints, tolerance: Tolerance, tally: Tally
) -> Pairs | None:
    """Filter the lower eigenvectors, the pivots' coordinate vectors, and noise."""
    scaled, stage = workspace.scaled, Stage("filtered", np.float64)
    count, root = math.ceil((tolerance.count + _PROBES) / LANES), np.sqrt(scaled.operator.masses)
    storage = workspace.blocks(stage, count, LANES)
    storage.randomize(range(count), seed=1)
    own_pivots = pivots - scaled.problem.rows.first
    for panel in range(count):
        columns = storage.columns(panel)
        for lane, column in enumerate(range(below + len(pivots))[panel * LANES :][:LANES]):
            if column < below:
                columns[:, lane] = pairs.nontrivial[scaled.order, column] / root
            else:
                columns[:, lane] = (scaled.order == own_pivots[column - below]) / root
        storage.assign(panel, columns)
    tolerance = replace(tolerance, last_value=float(pairs.values[below:].mean()) / scaled.unit)
    if not below:
        workspace.project(storage, count, tolerance.last_value)
    most_steps = min(int(_STEPS_PER_ROOT * math.sqrt(storage.bound / tolerance.last_value)), _MOST_STEPS)
    tally.methods.append("filtered")

    def iterate(blocks: Blocks) -> Outcome:
        monitor = Monitor(blocks, tolerance)
        return ChebyshevIteration(blocks, count, monitor, tally, tied=True).solve(most_steps)

    attempt = workspace.run(stage, storage, iterate)
    if attempt is None or attempt.outcome.reason is not StopReason.CONVERGED:
        return None
    values, errors, _, scales = attempt.outcome.estimate
    return _export(scaled, attempt, eigenspace_around(tolerance.count, values, errors, scales)[1], tolerance)
