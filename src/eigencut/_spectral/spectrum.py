"""The lowest eigenpairs of a graph's Laplacian."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from eigencut._eigen.backends.backend import backend_for
from eigencut._eigen.convergence import Tolerance
from eigencut._eigen.problem import Eigenproblem
from eigencut._eigen.solve import Solver
from eigencut._eigen.verification import measure_residuals
from eigencut._eigen.work import Work
from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.result import VertexResult
from eigencut._graph.sharded import accepts_sharded
from eigencut._runtime.context import Device, Progress, session
from eigencut._runtime.lazy import cached_property
from eigencut._spectral.components import lowest_pairs
from eigencut._typing import Array, Floats
from eigencut._validation import Mode, check_choice, check_count, check_mode, check_real
from eigencut.errors import ConvergenceError, Option, advice


@dataclass(frozen=True, eq=False, repr=False)
class Spectrum(VertexResult):
    """The lowest eigenpairs of a graph, with the evidence for them.

    Attributes
    ----------
    values : ndarray of shape (k,)
        Ascending, with repeats. One for each component is exactly 0.
    vectors : ndarray of shape (n, k)
        Orthonormal columns in the canonical basis, with zero rows outside the domain.
    errors : ndarray of shape (k,)
        An estimate, on the safe side, of each value's absolute error.
    splits_eigenspace : bool
        Whether the next eigenvalue equals the last, so that other vectors would be as good.
    solver : str
        What finished the largest component: ``"dense"``, ``"filtered"``, ``"multilevel"`` or
        ``"factorized"``; ``"none"`` if only zeros were asked for.
    work : Work
        The solvers that were tried, and their iterations and products, summed over the components.
    """

    values: Floats
    vectors: Floats
    errors: Floats
    splits_eigenspace: bool
    solver: str
    mode: Mode
    work: Work = field(default=Work(), kw_only=True)
    _heading = "v"

    @property
    def coordinates(self) -> Floats:
        """The solutions of L x = value M x: `vectors` over the root of each vertex's mass."""
        masses = self.graph.masses(self.mode)
        return self.vectors / np.sqrt(np.where(masses > 0, masses, 1.0))[:, None]

    @cached_property
    def residuals(self) -> Floats:
        """The length of ``A v - value v`` for each pair, where A is the mode's matrix."""
        return residual_norms(self)

    def lower_bound(self, k: int) -> float:
        """A value that the Ncut (in ratio mode, the RatioCut) of no k clusters can beat.

        It is the sum of the k lowest eigenvalues, each less its error. Where k exceeds their number,
        the last one stands in for the missing ones, which are no smaller.
        """
        lows = (self.values - self.errors).clip(0)[: check_count("k", k, 0)]
        return float(lows.sum() + (k - len(lows)) * lows[-1:].sum())

    def _entries(self) -> Array:
        return self.vectors

    def __repr__(self) -> str:
        values = ", ".join(f"{value:.6g}" for value in self.values[:5]) + (
            ", ..." if self.values[5:].size else ""
        )
        return (
            f"Spectrum(k={len(self.values)}, values=[{values}], mode={self.mode!r}, solver={self.solver!r})"
        )


@accepts_sharded
def spectrum(
    g: GraphLike,
    k: int,
    *,
    mode: Mode = "normalized",
    tol: float = 1e-6,
    include_isolates: bool = False,
    solver: Solver = "auto",
    device: Device | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> Spectrum:
    """The k lowest eigenpairs of a graph's Laplacian, the trivial one included.

    Parameters
    ----------
    mode
        ``"normalized"`` takes D^(-1/2) (D - W) D^(-1/2) on the vertices that have edges, and
        ``"ratio"`` takes D - W on all.
    tol
        Bounds each eigenvalue's relative error, down to a few rounding units of the matrix norm.
        Vectors are good to about its square root. With 0 you get all that float64 gives.
    include_isolates
        In normalized mode, count each isolate as a component, with an eigenvalue 0.
    solver
        Where to start, for tests and comparisons: ``"dense"``, ``"filtered"``, ``"multilevel"`` or
        ``"factorized"``. An answer that falls short still passes to a sturdier solver;
        the result's `solver` and `work` show whether it did.
    device
        ``"cpu"``, the default, or ``"cuda"`` to iterate on an NVIDIA GPU, which needs CuPy.
    threads, progress
        The number of threads, which does not change the result; and True for a progress bar, or a
        function to be called with ``(stage, fraction)``.

    Raises
    ------
    ConvergenceError
        If no solver reaches `tol`.

    Examples
    --------
    >>> cycle = Graph.from_edges(range(6), [1, 2, 3, 4, 5, 0])
    >>> spectrum(cycle, 4)
    Spectrum(k=4, values=[0, 0.5, 0.5, 1.5], mode='normalized', solver='dense')
    >>> spectrum(cycle, 4).splits_eigenspace
    True
    """
    check_mode(mode)
    check_choice("solver", solver, get_args(Solver))
    tol = check_real("tol", tol, 0, 1)
    with session(threads, progress, device):
        graph = as_graph(g)
        k = check_k(k, graph, "ratio" if include_isolates else mode)
        problem = Eigenproblem.laplacian(graph, mode, include_isolates)
        found = lowest_pairs(problem, Tolerance(k, tol), solver, backend_for(graph))
    pairs = found.values, found.vectors, found.errors
    result = Spectrum(*pairs, found.splits, found.solver, mode, graph=graph, work=found.work)
    found.check_convergence(tol, result)
    return result


def regularized_pairs(graph: Graph, k: int, tau: float, tol: float = 1e-3) -> tuple[Floats, Floats]:
    """The k lowest values and vectors of `Eigenproblem.regularized`, in no canonical basis.

    They mostly lie in the bulk of the spectrum, where telling ties apart would cost much and gain nothing.
    """
    with session():
        problem = Eigenproblem.regularized(graph, tau)
        found = lowest_pairs(problem, Tolerance(k, tol, ties=False), "auto", backend_for(graph))
    if not found.converged:
        raise ConvergenceError(
            advice("the regularised eigenvectors did not converge; use {}", Option("method", "refined"))
        )
    return found.values, found.vectors


@accepts_sharded
def residual_norms(g: Spectrum) -> Floats:
    """See `Spectrum.residuals`."""
    with session():
        return measure_residuals(Eigenproblem.laplacian(g.graph, g.mode), g.values, g.vectors)[0]


def domain_size(graph: Graph, mode: Mode) -> int:
    """The number of vertices that a mode counts."""
    check_mode(mode)
    return graph.n_vertices - (
        int(np.count_nonzero(graph.component_sizes == 1)) if mode == "normalized" else 0
    )


def check_k(k: int, graph: Graph, mode: Mode) -> int:
    """Return a number of eigenpairs, or of clusters, that the mode's vertices have."""
    size = domain_size(graph, mode)
    why = f"the graph has {size:,} vertices{' with edges' if size < graph.n_vertices else ''}"
    return check_count("k", k, min(1, size), size, why)
