"""The engine for a GPU, and the order in which its methods are tried."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from eigencut._eigen.backends.cpu.backend import ThreadedEngine
from eigencut._eigen.backends.cuda.blocks import CudaBlocks
from eigencut._eigen.backends.cuda.matrices import DeviceOperator
from eigencut._eigen.backends.cuda.multigrid import cycle
from eigencut._eigen.convergence import Goal
from eigencut._eigen.fallback import Attempt, Ladder, Method, Rung
from eigencut._eigen.operator import Operator
from eigencut._eigen.work import Tally


class CudaEngine:
    """Supplies a `Ladder` with `CudaBlocks`.

    Coarsening and factorising visit one vertex after another, so they are left to the host's
    engine. A hierarchy is then uploaded, but a factor is applied where it is.
    """

    def __init__(self, operator: Operator) -> None:
        self.host, self.size = ThreadedEngine(operator), operator.size
        self.operator, self.lanes = DeviceOperator(operator), self.host.lanes

    def offers(self, rung: Rung) -> bool:
        return self.host.offers(rung)

    def start(
        self, rung: Rung, count: int, goal: Goal, last: Attempt[Any] | None, tally: Tally
    ) -> tuple[Any, float]:
        if rung.method == "factorized":
            return self.host.start(rung, count, goal, last, tally)
        blocks = CudaBlocks(self.operator, rung.single)
        inherited = last.outcome.panels if last else ()
        for panel, source in enumerate(inherited):
            assert last is not None
            blocks.panels[panel] = last.blocks.panels[source].astype(blocks.dtype)
        blocks.randomize(range(len(inherited), count))
        if rung.method == "multilevel" and self.host.levels:
            blocks.preconditioner = cycle(self.host.levels, blocks.dtype)
        return blocks, 0.0


class CudaLadder(Ladder[Any]):
    """The ladder on a GPU, where filter steps are cheap beside the host's work on a preconditioner."""

    stiff = 2e4

    def __init__(self, operator: Operator, goal: Goal, tally: Tally) -> None:
        super().__init__(CudaEngine(operator), goal, tally)

    def climb(self, methods: Sequence[Method], insist: bool = False) -> Attempt[Any] | None:
        """Unless a method is insisted on, begin with a filter, whatever the graph's shape."""
        if not insist and "filtered" not in methods:
            methods = "filtered", *methods
        return super().climb(methods, insist)
