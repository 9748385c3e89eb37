"""The lowest eigenpairs of a stiffness matrix and a mass matrix."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigencut._eigen.backends.backend import CPU
from eigencut._eigen.canonical import TIE_WIDTH
from eigencut._eigen.convergence import Tolerance
from eigencut._eigen.operator import ScaledProblem
from eigencut._eigen.problem import Eigenproblem
from eigencut._eigen.work import Work
from eigencut._graph.foreign import frame_matrix
from eigencut._graph.graph import Graph
from eigencut._graph.result import VertexResult
from eigencut._runtime.context import Progress, session
from eigencut._spectral.components import LowestPairs, lowest_pairs
from eigencut._spectral.pencil import Pencil, not_semidefinite
from eigencut._typing import EPS, Array, Floats
from eigencut._validation import check_count, check_real


@dataclass(frozen=True, eq=False, repr=False)
class Eigenpairs(VertexResult):
    """The lowest solutions of A x = value M x. Its `graph` has the sizes of A's entries off the diagonal.

    Attributes
    ----------
    values, errors : ndarray of shape (k,)
        Ascending, with repeats; and an estimate, on the safe side, of each one's absolute error.
    vectors : ndarray of shape (n, k)
        M-orthonormal columns.
    solver, work
        As in `Spectrum`.
    notes : tuple of str
        Which rows were taken for Dirichlet rows, and what was put down to rounding.
    """

    values: Floats
    vectors: Floats
    errors: Floats
    solver: str
    work: Work
    notes: tuple[str, ...]
    _heading = "v"

    def _entries(self) -> Array:
        return self.vectors

    def __repr__(self) -> str:
        values = ", ".join(f"{value:.6g}" for value in self.values[:5]) + ", ..." * (len(self.values) > 5)
        return f"Eigenpairs(k={len(self.values)}, values=[{values}], solver={self.solver!r})"


def eigenpairs(
    A: Any,
    k: int,
    *,
    mass: Any = None,
    tol: float = 1e-6,
    threads: int | None = None,
    progress: Progress = None,
) -> Eigenpairs:
    """The k lowest eigenpairs of A x = value M x, as for a cotangent or a stiffness matrix.

    Parameters
    ----------
    A
        A symmetric, positive semidefinite matrix, sparse or dense. Entries off the diagonal may have either
        sign. Dirichlet rows may be left out, cleared but for the diagonal, or given a penalty.
    mass
        M: a vector of positive masses, or a symmetric, positive definite matrix. By default the identity.
        A Dirichlet row may have the mass 0, and then adds no eigenvalue.
    tol, threads, progress
        As in `spectrum`.

    Raises
    ------
    InputError
        If A is not symmetric or not semidefinite, or M not definite.
    ConvergenceError
        If no solver reaches `tol`.

    Examples
    --------
    A string of length pi, held at both ends, has the eigenvalues 1, 4, 9 and so on.

    >>> h = np.pi / 200
    >>> stiffness = (2 * np.eye(199) - np.eye(199, k=1) - np.eye(199, k=-1)) / h
    >>> eigenpairs(stiffness, 3, mass=np.full(199, h)).values.round(2)
    array([1., 4., 9.])
    """
    tol = check_real("tol", tol, 0, 1)
    with session(threads, progress):
        matrix, names = frame_matrix(A)
        pencil = Pencil(matrix, mass, tol)
        n_free, most = (int(rows.sum()) for rows in (pencil.free, pencil.free | pencil.lone))
        k = check_count("k", k, min(1, most), most, f"the matrix has {most:,} rows that are free to move")
        problem, notes = pencil.problem()
        found = _lowest_free_pairs(problem, min(k, n_free), tol - pencil.penalty_error)
        graph = Graph.unchecked(pencil.pattern, names)
        result = Eigenpairs(*found[:3], found.solver, found.work, tuple(notes), graph=graph)
        result = result if pencil.free.all() else _with_other_rows(result, pencil, k)
    found.check_convergence(tol, result)
    return result


def _lowest_free_pairs(problem: Eigenproblem, k: int, tol: float) -> LowestPairs:
    """M-orthonormal pairs. The solvers report a negative value as 0, so those are measured again."""
    if problem.signed and k <= problem.n_null:  # nothing will be solved, and only a factor can tell
        from eigencut._eigen.precond.exact_cholesky import signed_factor

        signed_factor(ScaledProblem(problem).operator, int(problem.graph.traversal.widths.max()))
    found = lowest_pairs(problem, Tolerance(k, max(tol, 0)), "auto", CPU)
    found.vectors[:] /= np.sqrt(problem.masses)[:, None]
    x = found.vectors[:, problem.n_null :][:, found.values[problem.n_null :] == 0]
    if problem.signed and x.size:
        scales = problem.diagonal @ x**2
        quotients = scales - np.einsum("ij,ij->j", x, problem.graph.weights @ x)
        if (quotients < -TIE_WIDTH * scales).any():
            raise not_semidefinite(f"it has an eigenvalue of {quotients.min():.3g} or less")
    return found


def _with_other_rows(free: Eigenpairs, pencil: Pencil, k: int) -> Eigenpairs:
    """Extend the free rows' vectors to all rows, and merge in the lone rows' own pairs."""
    stiffness, mass, lone, held = pencil.stiffness, pencil.mass, np.flatnonzero(pencil.lone), pencil.penalized
    values = np.append(free.values, stiffness.diagonal[lone] / mass.diagonal[lone])
    errors = np.append(free.errors + pencil.penalty_error * free.values, EPS * values[len(free.values) :])
    chosen = np.argsort(values, kind="stable")[:k]
    is_lone, vectors = chosen >= len(free.values), np.zeros((len(held), k))
    vectors[np.ix_(pencil.free, ~is_lone)] = free.vectors[:, : k - is_lone.sum()]
    rows = lone[chosen[is_lone] - len(free.values)]
    vectors[rows, is_lone] = mass.diagonal[rows] ** -0.5
    forces = stiffness.weights[held] @ vectors - mass.weights[held] @ vectors * values[chosen]
    vectors[held] = forces / stiffness.diagonal[held, None]
    notes = list(free.notes)
    if fixed := len(held) - len(lone) - len(free.vectors):
        notes.append(f"rows held at 0, by a penalty or for want of mass: {fixed:,}")
    if len(rows):
        notes.append(
            f"{len(rows):,} of the pairs belong to single rows with nothing off the diagonal; "
            "if those are Dirichlet rows, set their mass to 0"
        )
    return replace(free, values=values[chosen], vectors=vectors, errors=errors[chosen], notes=tuple(notes))
