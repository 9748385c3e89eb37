"""The one place where a solver is chosen for a connected graph."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from eigencut._eigen.dense import dense_pairs
from eigencut._eigen.low_degree import repair_light_rows
from eigencut._eigen.pairs import CanonicalPairs, Pairs, canonical_pairs
from eigencut._eigen.work import Tally, Work
from eigencut._runtime.context import current_device
from eigencut._typing import Floats, Ints
from eigencut._validation import Mode
from eigencut.errors import ConvergenceError, InputError

Solver = Literal["auto", "dense", "filtered", "multilevel", "factorized"]

# LAPACK is quickest up to this size, and still affordable as a last resort up to the next.
_SMALL = 300
_LAST_RESORT = 4000
# A graph is mesh-like if no distance from a vertex holds more than this share of the others.
_FLAT = 0.12
_LARGEST_DEGREE = 1e307


class Component(NamedTuple):
    """A connected graph of at least two vertices, with what its breadth-first search found."""

    weights: sparse.csr_array
    degrees: Floats
    order: Ints
    width: int


def is_dense(size: int, count: int, solver: Solver = "auto") -> bool:
    """Whether LAPACK takes `count` pairs of a graph. A forced iteration still needs room for its block."""
    if solver == "auto":
        return size <= _SMALL or size < 12 * count
    return solver == "dense" or size < 4 * count + 64


def connected_pairs(
    component: Component, mode: Mode, count: int, tol: float, solver: Solver
) -> CanonicalPairs:
    """The `count` lowest non-trivial pairs, in the canonical basis."""
    weights, degrees, *_ = component
    if mode == "ratio" and degrees.max() > _LARGEST_DEGREE:
        raise InputError(f"a degree of {degrees.max():g} makes eigenvalues overflow; scale all weights down")
    size, pairs, tally = len(degrees), None, Tally()
    if not is_dense(size, count, solver):
        pairs = _iterate(component, mode, count, tol, solver, tally)
    if pairs is None or (not pairs.converged and size <= _LAST_RESORT):
        if size > _LAST_RESORT and not is_dense(size, count, solver):
            raise ConvergenceError(
                "every solver broke down in rounding error; narrow the range of the weights"
            )
        pairs = dense_pairs(weights, degrees, degrees if mode == "normalized" else np.ones(size), count)
        tally.work += Work(methods=("dense",))
    canonical = canonical_pairs(pairs._replace(work=tally.work), count)
    # The multilevel solver interpolates and smooths every row, however light.
    if mode == "normalized" and pairs.solver != "multilevel":
        repair_light_rows(weights, degrees, canonical.pairs)
    return canonical


def _iterate(
    component: Component, mode: Mode, count: int, tol: float, solver: Solver, tally: Tally
) -> Pairs | None:
    from eigencut._eigen.backends.cpu.ordering import filter_order
    from eigencut._eigen.convergence import Goal
    from eigencut._eigen.fallback import Method
    from eigencut._eigen.iterative import Layout, iterative_pairs

    weights, degrees, order, width = component
    first: Method = "multilevel" if width < _FLAT * len(order) else "filtered"
    if solver != "auto" and solver != "dense":
        first = solver
    if first == "filtered" and current_device() != "cuda":
        order = filter_order(weights, order)
    layout = Layout(weights, degrees, degrees if mode == "normalized" else None, order)
    return iterative_pairs(layout, Goal(count, tol), first, insist=solver != "auto", tally=tally)
