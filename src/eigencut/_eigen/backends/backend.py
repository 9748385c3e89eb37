"""The places where an iteration can run, and how each one shifts the choice of method.

A backend's modules are imported when it first loads a problem: small jobs, which LAPACK takes, need none.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from eigencut._graph.graph import Graph, GraphLike
from eigencut._runtime.context import current_device

if TYPE_CHECKING:
    from eigencut._eigen.backends.workspace import Workspace
    from eigencut._eigen.problem import Eigenproblem

#: The iterations. All but "filtered" are LOBPCG, with different preconditioners.
Iteration = Literal["filtered", "multilevel", "factorized"]

#: The usual number of columns in a panel.
LANES = 16


class Backend:
    """One machine's threads. Other backends override what differs."""

    #: The iterations that it has, from the quickest to the sturdiest.
    methods: tuple[Iteration, ...] = ("filtered", "multilevel", "factorized")
    #: Whether to begin with the filter on meshes too.
    filters_first = False
    #: Fitted: the ratio of the spectrum's bound to the block's values from which a preconditioner wins.
    max_filter_ratio = 250.0
    fewest_lanes = LANES // 4
    #: A smaller problem is left to the threads.
    fewest_vertices = 0

    def load(self, problem: Eigenproblem, first: Iteration) -> Workspace:
        """Lay a problem out for the method that is tried first."""
        from eigencut._eigen.backends.cpu.ordering import filter_order
        from eigencut._eigen.backends.cpu.workspace import CpuWorkspace

        weights, order = problem.graph.weights, problem.graph.traversal.order
        return CpuWorkspace(problem, filter_order(weights, order) if first == "filtered" else order)


class CudaBackend(Backend):
    """An NVIDIA GPU, where filter steps are cheap beside the host's work on a preconditioner."""

    filters_first, fewest_lanes = True, LANES
    max_filter_ratio, fewest_vertices = 2e4, 2000  # fitted

    def load(self, problem: Eigenproblem, first: Iteration) -> Workspace:
        from eigencut._eigen.backends.cuda.workspace import CudaWorkspace

        return CudaWorkspace(problem, problem.graph.traversal.order)


class ShardBackend(Backend):
    """Several processes with some rows each. No breadth-first search tells them a mesh from a network."""

    methods, filters_first, fewest_lanes = ("filtered", "multilevel"), True, LANES

    def load(self, problem: Eigenproblem, first: Iteration) -> Workspace:
        from eigencut._eigen.backends.shards.workspace import ShardWorkspace

        return ShardWorkspace(problem)


CPU = Backend()


def backend_for(g: GraphLike) -> Backend:
    """The backend for a caller's graph, on the device that the current call asked for."""
    if isinstance(g, Graph) and g.rows.is_shard:
        return ShardBackend()
    return CudaBackend() if current_device() == "cuda" else CPU


class Plan(NamedTuple):
    """How a problem is to be solved."""

    backend: Backend
    iterations: tuple[Iteration, ...]  #: tried in turn
    #: What takes over if they fall short: LAPACK, or one process with all the shards' rows.
    last_resort: Literal["dense", "gathered"] | None
    forced: bool = False  #: whether a filter is kept up even where a later method would be quicker
    lanes: int = LANES
