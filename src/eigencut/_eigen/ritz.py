"""The Rayleigh-Ritz step: the best vectors in a span, from its inner products alone."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from eigencut._eigen.backends.protocol import Gram
from eigencut._typing import Floats


class Breakdown(Exception):
    """The columns have become dependent, or not finite, in the working precision."""


class Ritz(NamedTuple):
    """Ascending values. With columns S, the vectors are ``S @ factor + offsets``."""

    values: Floats
    factor: Floats
    offsets: Floats


def centered(gram: Gram, null_mass: float) -> Gram:
    """The inner products of the columns less their means, which deflates the constant vector."""
    energy, mass, means = gram
    if not null_mass:
        return Gram(energy, mass, np.zeros(len(means)))
    return Gram(energy, mass - null_mass * means * means[:, None], means)


def rayleigh_ritz(gram: Gram, width: int, drop: float = 0.0) -> Ritz:
    """The `width` lowest Ritz pairs of a `centered` span.

    The first `width` columns must be independent. A later one is left out if less than the share
    `drop` of its squared length is new.
    """
    energy, mass, means = gram
    lengths = mass.diagonal()
    if not np.isfinite(lengths.sum() + energy.trace()):
        raise Breakdown
    scale = 1 / np.sqrt(np.where(lengths > 0, lengths, np.inf))
    basis = _orthonormal_basis(mass * scale * scale[:, None], width, drop) * scale[:, None]
    values, vectors, failed = lapack.dsyevd(basis.T @ energy @ basis)
    if failed:
        raise Breakdown
    factor = basis @ vectors[:, :width]
    # Rayleigh quotients keep small values accurate relative to themselves, which LAPACK's are not.
    values = np.einsum("ij,ij->j", factor, energy @ factor)
    order = np.argsort(values, kind="stable")
    return Ritz(values[order], factor[:, order], -means @ factor[:, order])


def _orthonormal_basis(gram: Floats, width: int, drop: float) -> Floats:
    """Coefficients of an orthonormal basis, by Cholesky's method with pivoting past the first columns."""
    upper, failed = lapack.dpotrf(gram[:width, :width])
    if failed:
        raise Breakdown
    head = lapack.dtrtri(upper)[0]
    if len(gram) == width:
        return head
    overlap = head.T @ gram[:width, width:]
    rest = gram[width:, width:] - overlap.T @ overlap
    upper, pivots, rank, _ = lapack.dpstrf(rest, tol=drop)
    if rest.diagonal().max() <= drop:  # LAPACK takes the first pivot whatever its size
        rank = 0
    basis = np.zeros((len(gram), width + rank))
    basis[:width, :width] = head
    if rank:
        kept, tail = pivots[:rank] - 1, np.triu(lapack.dtrtri(upper[:rank, :rank])[0])
        basis[width + kept, width:] = tail
        basis[:width, width:] = -head @ overlap[:, kept] @ tail
    return basis
