"""The float64 checks: of the panels with which an iteration ends, and of vectors that have changed since."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._eigen.backends.protocol import Blocks, Gram, Panels, Residuals
from eigencut._eigen.canonical import TIE_WIDTH
from eigencut._eigen.pairs import Pairs
from eigencut._eigen.problem import Eigenproblem
from eigencut._eigen.ritz import Ritz, centered, rayleigh_ritz
from eigencut._runtime.pool import parallel_map
from eigencut._typing import EPS, Floats

# Fitted: the entries of a block of residuals that stays in the cache.
_BLOCK_ENTRIES = 2**16


class Verified(NamedTuple):
    """Float64 facts about some panels."""

    gram: Gram
    ritz: Ritz
    residuals: Residuals  #: of the columns
    inherited: Residuals  #: of the Ritz vectors


def verify(blocks: Blocks, panels: Panels, into: Panels = ()) -> Verified:
    """Take a Rayleigh-Ritz step and measure residuals in float64, trusting nothing computed before.

    The panels are not changed, since that would round them again. They are all but Ritz vectors
    already, so each Ritz vector inherits the residuals of the columns that it is made of.
    """
    gram = centered(blocks.gram(panels, in_float64=True), blocks.null_mass)
    ritz = rayleigh_ritz(gram, len(gram.mass))
    residuals = blocks.residuals(panels, gram.energy.diagonal() / gram.mass.diagonal(), into, in_float64=True)
    return Verified(gram, ritz, residuals, Residuals._make(np.abs(residuals) @ ritz.factor**2))


def allowed_errors(problem: Eigenproblem, pairs: Pairs, tol: float) -> Floats:
    """How far a vector's Rayleigh quotient may lie from its value: by `tol`, its error and rounding."""
    return (tol + problem.size * EPS) * pairs.values + pairs.errors + 4 * TIE_WIDTH * problem.bound


def checked(problem: Eigenproblem, pairs: Pairs, tol: float) -> Pairs:
    """Measure finished pairs against the caller's own matrix, and mark them if they fall short.

    If a unit vector's Rayleigh quotient exceeds its eigenvalue by e, its squared residual is about
    e times the spectrum's bound at most. So each of the two gives a figure for e.
    """
    norms, deviations = measure_residuals(problem, pairs.values, pairs.vectors)
    found = np.maximum(np.abs(deviations), norms * (norms / problem.bound))
    passed = found <= allowed_errors(problem, pairs, tol)
    errors = np.where(passed, pairs.errors, np.fmin(found, problem.bound))
    return pairs._replace(errors=errors, converged=pairs.converged and bool(passed.all()))


def measure_residuals(problem: Eigenproblem, values: Floats, vectors: Floats) -> tuple[Floats, Floats]:
    """|r| and v'r for the last columns v of `vectors`, where r = M^(-1/2) A M^(-1/2) v - value v."""
    rows, unit = problem.rows, min(max(problem.bound, 1e-300), 1e300)
    skipped, step = vectors.shape[1] - len(values), 1 + _BLOCK_ENTRIES // max(len(values), 1)
    roots = np.sqrt(problem.masses + (problem.masses == 0))[:, None]
    x = rows.with_ghosts(np.divide(vectors[:, skipped:], roots, order="C"))

    def sums(start: int) -> Floats:
        block = slice(start, min(start + step, rows.size))
        v = vectors[block, skipped:]
        image = problem.diagonal[block, None] * x[block] - rows.weights[block] @ x
        weighted = problem.consistent.matrix[block] @ x / roots[block] if problem.consistent else v
        r = (image / roots[block] - values * weighted) / unit
        return np.array([np.einsum("ij,ij->j", r, r), np.einsum("ij,ij->j", r, v)])

    total = sum(parallel_map(sums, range(0, rows.size, step)), np.zeros((2, len(values))))
    squares, products = rows.comm.allreduce(total)
    return np.sqrt(squares) * unit, products * unit
