"""The lowest eigenpairs of a problem in several components: write down null vectors, solve, and merge."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigencut._eigen.backends.backend import CPU, Backend
from eigencut._eigen.canonical import TIE_WIDTH, eigenspace_around, group_ends
from eigencut._eigen.convergence import Tolerance
from eigencut._eigen.pairs import Pairs
from eigencut._eigen.problem import Eigenproblem
from eigencut._eigen.solve import Solver, is_dense, solve
from eigencut._eigen.work import Work
from eigencut._runtime.pool import free_threads, parallel_map
from eigencut._spectral.null_space import fill_null_vectors
from eigencut._typing import EPS, Floats, Ints
from eigencut.errors import ConvergenceError, InputError

#: The most entries that one process's eigenvectors, or a matrix given to LAPACK, may have.
MAX_ENTRIES = 2**32


class LowestPairs(NamedTuple):
    """Eigenpairs of a whole problem, null ones included; see `Spectrum`."""

    values: Floats
    vectors: Floats
    errors: Floats
    splits: bool
    solver: str
    work: Work = Work()
    converged: bool = True

    def check_convergence(self, tol: float, partial: object = None) -> None:
        """Raise the error for eigenpairs that fell short of `tol`, with the caller's result as `partial`."""
        if not self.converged:
            reached = (self.errors / np.maximum(self.values, self.errors).clip(np.finfo(float).tiny)).max()
            raise ConvergenceError(
                f"the eigenvalues reached a relative error of {reached:.1e}, not tol={tol:g}; "
                "pass a looser tol, or use this error's .partial",
                partial,
            )


def lowest_pairs(
    problem: Eigenproblem, tolerance: Tolerance, solver: Solver, backend: Backend
) -> LowestPairs:
    """The lowest `tolerance.count` pairs of a problem that has so many."""
    graph, k, n_null = problem.graph, tolerance.count, problem.n_null
    _check_size(problem, k, solver)
    if k <= n_null:
        vectors = np.zeros((problem.rows.size, k))
        found = LowestPairs(np.zeros(k), vectors, np.zeros(k), 0 < k < n_null, "none")
    else:
        tolerance = replace(tolerance, count=k - n_null)
        in_one_piece = graph.n_components == 1 or not n_null
        pairs = (solve if in_one_piece else _solve_by_pieces)(problem, tolerance, solver, backend)
        values = pairs.values.clip(0, problem.bound)
        # Derived: the matrix is rounded where each vector lives, and so are sums over all vertices.
        size = problem.size - (graph.n_components - n_null if problem.potential is None else 0)
        errors = pairs.errors + EPS * (4 * pairs.scales + 2 * size**0.5 * values)
        values, errors = (np.concatenate([np.zeros(n_null), column]) for column in (values, errors))
        found = LowestPairs(
            values, pairs.vectors, errors, pairs.splits, pairs.solver, pairs.work, pairs.converged
        )
    if k and n_null and (graph.n_components > 1 or k == 1):
        masses = np.where(problem.masses > 0, problem.masses, 1.0) * problem.singular[graph.components]
        fill_null_vectors(graph.components, masses, found.vectors[:, :n_null], problem.rows.comm)
    return found


def _check_size(problem: Eigenproblem, k: int, solver: Solver) -> None:
    largest, count = int(problem.graph.component_sizes.max(initial=0)), k - problem.n_null
    entries = problem.rows.comm.allreduce(problem.rows.size, max) * k
    if count > 0 and is_dense(largest, count, solver):
        entries = max(entries, largest**2)
    if entries > MAX_ENTRIES:
        raise InputError(
            f"k={k:,} on {problem.size:,} vertices needs an array of {entries * 8 / 2**30:,.0f} GiB, "
            f"and the limit is {MAX_ENTRIES * 8 // 2**30} GiB; ask for fewer eigenvectors"
        )


def _pieces(problem: Eigenproblem) -> list[Ints]:
    """The components of each piece: each singular one with an edge alone, and the definite ones together."""
    pieces = list(np.flatnonzero(problem.singular & (problem.graph.component_sizes > 1))[:, None])
    return pieces if problem.potential is None else [*pieces, np.flatnonzero(~problem.singular)]


def _solve_by_pieces(problem: Eigenproblem, tolerance: Tolerance, solver: Solver, backend: Backend) -> Pairs:
    """Like `solve`. It names the largest piece's solver, and leaves columns for the null vectors."""
    graph, rows, count, pieces = problem.graph, problem.rows, tolerance.count, _pieces(problem)
    members: dict[int, Ints] = {}

    def solve_piece(piece: int, tol: float) -> Pairs:
        chosen = np.zeros(graph.n_components, np.bool_)
        chosen[pieces[piece]] = True
        part, members[piece] = problem.on_components(chosen), np.flatnonzero(chosen[graph.components])
        found = solve(part, Tolerance(min(count, part.size - part.n_null), tol), solver, backend)
        return found._replace(pivots=part.rows.take(members[piece] + rows.first, found.pivots))

    # A large piece takes all threads, and the others one each.
    sizes = np.array([graph.component_sizes[piece].sum() for piece in pieces])
    small = np.flatnonzero(sizes * free_threads() <= sizes.sum()).tolist() if backend is CPU else []
    early = dict(
        zip(small, parallel_map(lambda piece: solve_piece(piece, tolerance.tol), small), strict=True)
    )
    solved = [early.get(piece) or solve_piece(piece, tolerance.tol) for piece in range(len(pieces))]
    work = sum((pairs.work for pairs in solved), Work())
    if tolerance.tol > EPS:
        for piece in _Ranking(solved, count).doubtful():
            solved[piece] = solve_piece(piece, EPS)
            work += solved[piece].work
    ranking, vectors = _Ranking(solved, count), np.zeros((rows.size, problem.n_null + count))
    for target, place in enumerate(ranking.canonical_order()[:count], problem.n_null):
        piece = ranking.pieces[place]
        vectors[members[piece], target] = solved[piece].nontrivial[:, ranking.columns[place]]

    fillers = ranking.pieces[ranking.columns == count - 1]  # all their values count, and the next may tie
    return solved[int(sizes.argmax())]._replace(
        values=ranking.values[:count],
        errors=ranking.errors[:count],
        scales=ranking.scales[:count],
        vectors=vectors,
        converged=all(pairs.converged for pairs in solved),
        work=work,
        splits=ranking.end > count or any(solved[piece].splits for piece in fillers),
    )


class _Ranking:
    """All pieces' eigenvalues, ascending, up to the `end` of the eigenspace that holds number `count`."""

    def __init__(self, solved: list[Pairs], count: int) -> None:
        table = [
            (*pairs[:3], np.full(len(pairs.values), piece), np.arange(len(pairs.values)), pairs.pivots)
            for piece, pairs in enumerate(solved)
        ]
        joined = [np.concatenate(column) for column in zip(*table, strict=True)]
        order = np.argsort(joined[0], kind="stable")
        ascending = [column[order] for column in joined]
        self.end = eigenspace_around(count, *ascending[:3])[1]
        self.groups = group_ends(*ascending[:3]).searchsorted(np.arange(self.end), "right")
        kept = (column[: self.end] for column in ascending)
        self.values, self.errors, self.scales, self.pieces, self.columns, self.pivots = kept

    def doubtful(self) -> list[int]:
        """The pieces that must be solved more accurately to tell whether they share an eigenvalue."""
        linked = (np.diff(self.groups) == 0) & (np.diff(self.pieces) != 0)
        shared = np.isin(self.groups, self.groups[1:][linked])
        return np.unique(self.pieces[shared & (self.errors > TIE_WIDTH / 4 * self.scales)]).tolist()

    def canonical_order(self) -> Ints:
        """An eigenspace's canonical basis is that of its parts in each piece, in order of pivot."""
        return np.lexsort((self.pivots, self.groups))
