"""A problem as a backend has loaded it: the source of blocks, preconditioners and starting vectors."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from eigencut._eigen.backends.backend import Iteration
from eigencut._eigen.backends.protocol import Blocks, Storage
from eigencut._eigen.convergence import Estimate, Outcome, Tolerance
from eigencut._eigen.operator import Operator, ScaledProblem
from eigencut._eigen.problem import Eigenproblem
from eigencut._eigen.ritz import Breakdown
from eigencut._eigen.work import Tally
from eigencut._runtime.lazy import cached_property
from eigencut._typing import Ints

# Fitted: a graph of a lower mean degree has so few cycles that its factor is all but exact.
_TREELIKE = 2.1


class Stage(NamedTuple):
    """A method in one precision."""

    method: Iteration
    dtype: type[np.float32] | type[np.float64]


class Request(NamedTuple):
    """The panels that a start is to fill, what they are for, and where its iterations are counted."""

    panels: int
    tolerance: Tolerance
    tally: Tally


class Attempt(NamedTuple):
    """One run of one stage."""

    stage: Stage
    blocks: Storage
    outcome: Outcome


class Workspace(ABC):
    """See `ScaledProblem` for `order`. Preconditioners are built when they are first asked about."""

    def __init__(self, problem: Eigenproblem, order: Ints | None = None) -> None:
        self.scaled, self.fits_float32 = ScaledProblem(problem, order), problem.fits_float32()
        self.operator = self.scaled.operator
        self.is_treelike = not problem.signed and len(self.operator.matrix.data) < _TREELIKE * problem.size

    def operator_in(self, stage: Stage) -> Operator:
        """The operator in a stage's precision."""
        return self.operator.float32 if stage.dtype is np.float32 else self.operator

    def supports(self, stage: Stage) -> bool:
        """Whether this problem can be tried on that stage. A multigrid hierarchy is always in float32."""
        if stage.method == "multilevel":
            return self.fits_float32 and self.multigrid is not None
        if stage.method == "filtered" and self.operator.mass_matrix:  # it would need the inverse of M
            return False
        return self.fits_float32 or stage.dtype is np.float64

    @cached_property
    @abstractmethod
    def multigrid(self) -> object | None:
        """The finest level of the problem's hierarchy, if it has one."""

    @abstractmethod
    def blocks(self, stage: Stage, count: int, lanes: int) -> Storage:
        """Room for three blocks of `count` panels, with the stage's preconditioner."""

    def release(self, blocks: Storage) -> None:
        """Free the preconditioners, also those of the last attempt's blocks, to make room for the answer."""
        return None

    def shifted_blocks(self, found: Estimate, count: int, lanes: int) -> Storage | None:
        """Float64 `blocks` preconditioned by A - shift M, with a shift just below these values, if any."""
        return None

    def project(self, blocks: Storage, count: int, value: float) -> None:
        """Bring the first panels near the lowest eigenspace, of this value, if there is a quick exact way."""
        return None

    def start(self, stage: Stage, blocks: Storage, request: Request, last: Attempt | None) -> float:
        """Fill the first panels from the `last` attempt and with noise, or with something better.

        Returns the `start_condition` of `Lobpcg.solve`, or 0.
        """
        inherited = 0
        if last:
            for inherited, source in enumerate(last.outcome.panels, 1):
                blocks.copy_from(last.blocks, source, inherited - 1)
        blocks.randomize(range(inherited, request.panels))
        return 0.0

    def run(self, stage: Stage, storage: Storage, iterate: Callable[[Blocks], Outcome]) -> Attempt | None:
        """Run an iteration on some blocks; None stands for a breakdown.

        Rank 0 leads: it alone does the small dense algebra, so that processors cannot disagree on a step.
        """

        def guarded(blocks: Blocks) -> Outcome | None:
            with suppress(Breakdown):
                return iterate(blocks)
            return None

        outcome = self.operator.comm.lead(guarded, storage)
        return None if outcome is None else Attempt(stage, storage, outcome)
