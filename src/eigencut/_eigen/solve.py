"""Choosing the methods for a problem, and running them until one gives an answer that passes its check."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Literal

import numpy as np

from eigencut._eigen.backends.backend import CPU, LANES, Backend, Iteration, Plan
from eigencut._eigen.convergence import Tolerance
from eigencut._eigen.dense import dense_pairs
from eigencut._eigen.iterative import iterative_pairs
from eigencut._eigen.low_degree import repair_low_degree_rows
from eigencut._eigen.pairs import Pairs, make_canonical
from eigencut._eigen.problem import Eigenproblem
from eigencut._eigen.verification import allowed_errors, checked
from eigencut._eigen.work import OverBudget, Tally, Work
from eigencut._runtime.jit import has_compiler
from eigencut.errors import ConvergenceError, InputError

Solver = Literal["auto", "dense", "filtered", "multilevel", "factorized"]

# Fitted: LAPACK is quickest up to this size, or this many vertices a pair; and affordable up to the last.
_DENSE_SIZE, _DENSE_SIZE_PER_PAIR, _LAST_RESORT_SIZE = 300, 12, 10_000
# Fitted: what LAPACK costs in a `Tally`'s units, by the cube and the square of the size, and at the least.
_DENSE_CUBE_COST, _DENSE_SQUARE_COST, _LEAST_BUDGET = 0.06, 40, 2e7
# Without a compiler LAPACK takes all problems up to this size.
_UNCOMPILED_SIZE = 4000
# Fitted: a graph is mesh-like if no distance from a vertex holds more than this share of the others.
_MESH_WIDTH = 0.12
# Fitted: past so many pairs, and one for so many vertices, a filter costs less than LOBPCG's algebra.
_MANY_PAIRS, _VERTICES_PER_TINY_VALUE = 24, 400
# Fitted: the most vertices for which a product with a whole panel costs little more than with part of one.
_CACHED_SIZE = 35_000
# Derived: error estimates hold 4 times the bound, and must stay finite.
_LARGEST_BOUND = 2e307


def is_dense(size: int, count: int, solver: Solver = "auto") -> bool:
    """Whether LAPACK takes `count` pairs of a problem. A forced iteration still needs room for its block."""
    if solver == "auto":
        small = size <= _DENSE_SIZE or size < _DENSE_SIZE_PER_PAIR * count
        return small or (size <= _UNCOMPILED_SIZE and not has_compiler())
    return solver == "dense" or size < 4 * count + 64


def choose_plan(problem: Eigenproblem, count: int, solver: Solver, backend: Backend) -> Plan:
    """The one place where methods are chosen. It goes by counts and computed values, never by a clock."""
    rows, forced = problem.rows, solver != "auto"
    backend = backend if problem.size >= backend.fewest_vertices else CPU
    direct: Literal["dense", "gathered"] = "gathered" if rows.is_shard else "dense"
    # Shards have no factorisation, which is what helps where float32 cannot hold the weights.
    needs_factor = rows.is_shard and rows.fits_one_process and not problem.fits_float32()
    if needs_factor or is_dense(problem.size, count, solver):
        return Plan(backend, (), direct)

    first: Iteration = "filtered"
    if solver != "auto" and solver != "dense":
        first = solver
    elif problem.consistent or (not backend.filters_first and _has_tiny_values(problem, count, backend)):
        first = "multilevel"
    iterations = backend.methods[backend.methods.index(first) :]
    if problem.signed and problem.normalized:  # a signed network's low vectors are not smooth
        iterations = backend.methods[:1]
    affordable = rows.fits_one_process if rows.is_shard else problem.size <= _LAST_RESORT_SIZE
    # Spare columns shorten a filter by more than they cost, until its panel outgrows the cache.
    lanes, is_large = LANES, problem.size > _CACHED_SIZE
    if count <= LANES // 4 and (is_large or iterations[0] == "multilevel"):
        lanes = max(backend.fewest_lanes, LANES // 4 if is_large and count == 1 else LANES // 2)
    return Plan(backend, iterations, direct if affordable else None, forced, lanes)


def _has_tiny_values(problem: Eigenproblem, count: int, backend: Backend) -> bool:
    """Whether the graph is long and thin like a mesh, and has no potential and no need of many pairs."""
    if count > max(_MANY_PAIRS, problem.size / _VERTICES_PER_TINY_VALUE):
        return False
    if problem.graph.traversal.widths.max() >= _MESH_WIDTH * problem.size:
        return False
    lift = 0.0 if problem.potential is None else problem.rows.mean(problem.potential / problem.masses)
    return lift < problem.bound / backend.max_filter_ratio


def solve(problem: Eigenproblem, tolerance: Tolerance, solver: Solver, backend: Backend) -> Pairs:
    """The lowest pairs after the null vector, if any. A problem that has one must be connected."""
    if problem.bound > _LARGEST_BOUND:
        degree = problem.range_of(problem.diagonal)[1]
        raise InputError(f"a degree of {degree:g} makes eigenvalues overflow; scale all weights down")
    plan, size, pairs = choose_plan(problem, tolerance.count, solver, backend), problem.size, None
    # Crowded eigenvalues cost an iteration without limit, and LAPACK nothing more than others.
    budget = max(_LEAST_BUDGET, (_DENSE_CUBE_COST * size + _DENSE_SQUARE_COST) * size**2)
    is_racing = plan.last_resort == "dense" and not plan.forced
    tally = Tally(budget if is_racing else math.inf, size, problem.rows.weights.nnz)
    with suppress(OverBudget):
        pairs = iterative_pairs(problem, plan, tolerance, tally) if plan.iterations else None
    if pairs and (pairs.converged or not plan.last_resort):
        pairs = _finish(problem, pairs, tolerance)
    if plan.last_resort and not (pairs and pairs.converged):
        pairs = (_solve_dense if plan.last_resort == "dense" else _solve_gathered)(problem, tolerance)
    if pairs is None:
        raise ConvergenceError("every solver broke down in rounding error; narrow the range of the weights")
    return pairs._replace(work=tally.total() + pairs.work) if plan.iterations else pairs


def _finish(problem: Eigenproblem, pairs: Pairs, tolerance: Tolerance) -> Pairs:
    """Make the last changes to the vectors, and check them again unless they are still the verified ones."""
    if tolerance.ties or pairs.solver == "dense":
        spread = allowed_errors(problem, pairs, tolerance.tol) if pairs.solver != "dense" else np.inf
        pairs = make_canonical(pairs, tolerance.count, spread, problem.rows)
    # The multilevel solver interpolates and smooths every row, however light.
    may_be_lost = problem.normalized and problem.potential is None and pairs.solver != "multilevel"
    repaired = may_be_lost and repair_low_degree_rows(problem, pairs)
    # LAPACK is backward stable, and so is a rotation of its vectors.
    is_verified = (pairs.is_verified or pairs.solver == "dense") and not repaired
    return pairs if is_verified else checked(problem, pairs, tolerance.tol)


def _solve_dense(problem: Eigenproblem, tolerance: Tolerance) -> Pairs:
    return _finish(problem, dense_pairs(problem, tolerance.count), tolerance)._replace(work=Work(("dense",)))


def _solve_gathered(problem: Eigenproblem, tolerance: Tolerance) -> Pairs:
    """Solve on rank 0, which has sturdier methods than the shards."""
    whole = problem.gathered()
    pairs = None if whole is None else solve(whole, tolerance, "auto", CPU)
    shared: Pairs = problem.rows.comm.broadcast(pairs and pairs._replace(vectors=np.zeros(0)))
    return shared._replace(vectors=problem.rows.scatter(pairs.vectors if pairs else None))
