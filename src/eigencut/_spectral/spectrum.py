"""The lowest eigenpairs of a graph's Laplacian."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

import numpy as np

from eigencut._eigen.solve import Solver, is_dense
from eigencut._eigen.work import Work
from eigencut._graph.graph import Graph, GraphLike, as_graph
from eigencut._graph.result import VertexResult
from eigencut._graph.sharded import accepts_sharded
from eigencut._runtime.context import Device, Progress, session
from eigencut._spectral.components import nonzero_pairs
from eigencut._spectral.null_space import fill_null_vectors
from eigencut._typing import EPS, Array, Floats
from eigencut._validation import Mode, check_choice, check_count, check_mode, check_real
from eigencut.errors import ConvergenceError, InputError

#: The most entries that the eigenvectors of one call, or a matrix given to LAPACK, may have.
MAX_ENTRIES = 2**32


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

    @property
    def coordinates(self) -> Floats:
        """The solutions of L x = value M x: `vectors` over the root of each vertex's mass."""
        return self.vectors / self._roots

    @cached_property
    def residuals(self) -> Floats:
        """The length of ``A v - value v`` for each pair, where A is the mode's matrix."""
        graph, x = self.graph, self.coordinates
        image = (graph.degrees[:, None] * x - graph.weights @ x) / self._roots
        residuals = image - self.vectors * self.values
        peaks = np.maximum(np.abs(residuals).max(axis=0, initial=0), np.finfo(float).tiny)
        return np.linalg.norm(residuals / peaks, axis=0) * peaks

    def lower_bound(self, k: int) -> float:
        """A value that the Ncut (in ratio mode, the RatioCut) of no k clusters can beat.

        It is the sum of the k lowest eigenvalues, each less its error. Where k exceeds their number,
        the last one stands in for the missing ones, which are no smaller.
        """
        lows = (self.values - self.errors).clip(0)[: check_count("k", k, 0)]
        return float(lows.sum() + (k - len(lows)) * lows[-1:].sum())

    @property
    def _roots(self) -> Floats:
        masses = self.graph.masses(self.mode)
        return np.sqrt(np.where(masses > 0, masses, 1.0))[:, None]

    def _entries(self) -> Array:
        return self.vectors

    def __repr__(self) -> str:
        values = ", ".join([f"{value:.6g}" for value in self.values[:5]] + ["..."] * (len(self.values) > 5))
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
        outside = 0 if include_isolates or mode == "ratio" else len(graph.isolates)
        size, zeros = graph.n_vertices - outside, graph.n_components - outside
        k = check_k(k, size, outside)
        _check_size(graph, k, k - zeros, solver)
        values, errors, converged, work = np.zeros(k), np.zeros(k), True, Work()
        if k <= zeros:
            vectors, splits, used = np.zeros((graph.n_vertices, k)), 0 < k < zeros, "none"
        else:
            found, found_errors, vectors, splits, used, converged, work = nonzero_pairs(
                graph, mode, zeros, k - zeros, tol, solver
            )
            half_bound = 1.0 if mode == "normalized" else float(graph.degrees.max())
            values[zeros:] = found.clip(0, 2 * half_bound)
            # Sums over all vertices are rounded too.
            errors[zeros:] = found_errors + EPS * (8 * half_bound + 2 * size**0.5 * values[zeros:])
        if k and (graph.n_components > 1 or k == 1):
            masses = graph.masses(mode)
            masses = np.where(masses > 0, masses, 1.0) if include_isolates else masses
            fill_null_vectors(graph.components, masses, vectors[:, :zeros])
        result = Spectrum(values, vectors, errors, splits, used, mode, graph=graph, work=work)
    if not converged:
        raise not_converged(values, errors, tol, result)
    return result


def check_k(k: int, size: int, outside: int) -> int:
    """Return a number of eigenpairs that a domain of `size` vertices has."""
    why = f"the graph has {size:,} vertices{' with edges' if outside else ''}"
    return check_count("k", k, min(1, size), size, why)


def not_converged(
    values: Floats, errors: Floats, tol: float, partial: Spectrum | None = None
) -> ConvergenceError:
    """The error for eigenpairs that fell short of `tol`."""
    reached = float((errors[errors > 0] / np.maximum(values, errors)[errors > 0]).max())
    return ConvergenceError(
        f"the eigenvalues reached a relative error of {reached:.1e}, not tol={tol:g}; "
        "pass a looser tol, or use this error's .partial",
        partial,
    )


def _check_size(graph: Graph, k: int, count: int, solver: Solver) -> None:
    largest = int(np.diff(graph.traversal.starts).max(initial=0))
    entries = max(graph.n_vertices * k, largest**2 if count > 0 and is_dense(largest, count, solver) else 0)
    if entries > MAX_ENTRIES:
        raise InputError(
            f"k={k:,} on {graph.n_vertices:,} vertices needs an array of {entries * 8 / 2**30:,.0f} GiB, "
            f"and the limit is {MAX_ENTRIES * 8 // 2**30} GiB; ask for fewer eigenvectors"
        )
