"""The float64 checks: of the panels with which an iteration ends, and of vectors that have changed since."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eigencut._eigen.backends.protocol import Blocks, Gram, Panels, Residuals
from eigencut._eigen.canonical import TIE_WIDTH
from eigencut._eigen.operator import Csr
from eigencut._eigen.pairs import Pairs
from eigencut._eigen.problem import Eigenproblem
from eigencut._eigen.ritz import Ritz, centered, rayleigh_ritz
from eigencut._runtime.chunks import ChunkRange, Chunks
from eigencut._runtime.jit import kernel
from eigencut._typing import EPS, Floats


class Verified(NamedTuple):
    """Float64 facts about some panels."""

    gram: Gram
    ritz: Ritz
    residuals: Residuals  #: of the columns
    inherited: Residuals  #: of the Ritz vectors


class _Normalized(NamedTuple):
    """M^(-1/2) A M^(-1/2), with the arrays of an `Eigenproblem` as they are."""

    weights: Csr
    potential: Floats
    inverse_roots: Floats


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
    if problem.consistent:
        root = np.sqrt(problem.masses)[:, None]
        x = vectors[:, vectors.shape[1] - len(values) :] / root
        r = problem.diagonal[:, None] * x - rows.weights @ x - problem.consistent.matrix @ x * values
        return np.linalg.norm(r / root / unit, axis=0) * unit, np.einsum("ij,ij->j", r, x)
    inverse_roots = rows.with_ghosts(1 / np.sqrt(problem.masses + (problem.masses == 0)))
    potential = np.zeros(0) if problem.potential is None else problem.potential
    arrays = _Normalized(Csr.of(rows.weights), potential, inverse_roots)
    chunks, vectors = Chunks(rows.weights.indptr), rows.with_ghosts(np.ascontiguousarray(vectors))
    sums = np.zeros((chunks.count, 4, len(values) + 8))  # padded, so that threads share no cache line
    chunks.run(_add_residuals, arrays, values, vectors, 1 / unit, sums)
    squares, products = rows.comm.allreduce(sums[:, :2, : len(values)].sum(axis=0))
    return np.sqrt(squares) * unit, products * unit


@kernel
def _add_residuals(
    problem: _Normalized, values: Floats, vectors: Floats, factor: float, sums: Floats, part: ChunkRange
) -> None:
    """Add r'r to sums[chunk, 0] and v'r to sums[chunk, 1], for r times `factor`."""
    (indptr, indices, weights), potential, inverse_roots = problem
    count, skipped = len(values), np.uint64(vectors.shape[1] - len(values))
    bounds, first, last = part
    for chunk in range(first, last):
        squares, products, own, image = sums[chunk, 0], sums[chunk, 1], sums[chunk, 2], sums[chunk, 3]
        for i in range(bounds[chunk], bounds[chunk + 1]):
            scale, shift = inverse_roots[i], potential[i] if len(potential) else 0.0
            for t in range(count):
                own[t] = scale * vectors[i, skipped + np.uint64(t)]
                image[t] = shift * own[t]
            for edge in range(indptr[i], indptr[i + 1]):
                j, weight, other = indices[edge], weights[edge], inverse_roots[indices[edge]]
                for t in range(count):
                    image[t] += weight * (own[t] - other * vectors[j, skipped + np.uint64(t)])
            for t in range(count):
                entry = vectors[i, skipped + np.uint64(t)]
                residual = (scale * image[t] - values[t] * entry) * factor
                squares[t] += residual * residual
                products[t] += residual * entry
