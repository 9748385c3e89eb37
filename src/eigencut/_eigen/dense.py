"""LAPACK, for small graphs and for most of a spectrum."""

from __future__ import annotations

import numpy as np
from scipy import linalg, sparse

from eigencut._eigen.canonical import group_ends
from eigencut._eigen.pairs import Pairs
from eigencut._typing import EPS, Floats

# Eigenvalues below this share of the bound are computed again from sums over edges.
_TINY = 1e-6


def dense_matrix(weights: sparse.csr_array, diagonal: Floats, masses: Floats) -> Floats:
    """M^(-1/2) (diag(diagonal) - W) M^(-1/2)."""
    root, matrix = np.sqrt(masses), weights.toarray()
    matrix /= root
    matrix /= -root[:, None]
    np.fill_diagonal(matrix, diagonal / masses)
    return matrix


def lowest_of(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """At least the `count` lowest eigenpairs of a symmetric matrix: all, if that is as quick."""
    if 5 * count < len(matrix):
        try:
            values, vectors = linalg.eigh(matrix, subset_by_index=(0, count - 1), check_finite=False)
            if len(values) == count and np.abs(vectors.T @ vectors - np.eye(count)).max() < 1e-13:
                return values, vectors
        except linalg.LinAlgError:  # the partial driver can fail on tight clusters
            pass
    return linalg.eigh(matrix, driver="evd", check_finite=False)


def dense_pairs(weights: sparse.csr_array, degrees: Floats, masses: Floats, count: int) -> Pairs:
    """At least `count` pairs of a connected graph, ending with a whole eigenspace."""
    n, bound = len(masses), 2 * float((degrees / masses).max())
    trivial = np.sqrt(masses) / linalg.norm(np.sqrt(masses))
    matrix = dense_matrix(weights, degrees, masses)
    # With the trivial vector moved to the top, nearly null ones come out orthogonal to it.
    matrix += np.outer(1.25 * bound * trivial, trivial)
    for asked in (count + 4, n):
        values, vectors = lowest_of(matrix, asked)
        values, vectors = values[: n - 1], vectors[:, : n - 1]
        errors, scales = np.full((2, len(values)), [[n**0.5 / 4 * EPS * bound], [bound]])
        if tiny := int(np.searchsorted(values, _TINY * bound)):
            if tiny == len(values) < n - 1:
                continue
            values[:tiny], vectors[:, :tiny] = _by_edges(weights, masses, vectors[:, :tiny])
            errors[:tiny] *= _TINY
            scales[:tiny] = np.maximum(2 * (degrees / masses) @ vectors[:, :tiny] ** 2, _TINY * bound)
        ends = group_ends(values, errors, scales)
        end = int(ends[np.searchsorted(ends, count)])
        if end < len(values) or end == n - 1:
            break
    vectors = np.column_stack([trivial, vectors[:, :end]])
    return Pairs(values[:end], errors[:end], scales[:end], np.full(end, 100 * EPS), vectors, "dense")


def _by_edges(weights: sparse.csr_array, masses: Floats, vectors: Floats) -> tuple[Floats, Floats]:
    """A Rayleigh-Ritz step on differences along edges, which keeps tiny values accurate."""
    tails, count = np.repeat(np.arange(len(masses)), np.diff(weights.indptr)), vectors.shape[1]
    x, gram = vectors / np.sqrt(masses)[:, None], np.zeros((count, count))
    step = 1 + 2**22 // count
    for start in range(0, weights.nnz, step):
        part = slice(start, start + step)
        slopes = (x[tails[part]] - x[weights.indices[part]]) * np.sqrt(weights.data[part])[:, None]
        gram += slopes.T @ slopes / 2
    rotation = np.linalg.eigh(gram)[1]
    values = np.einsum("ij,ij->j", rotation, gram @ rotation)
    order = np.argsort(values, kind="stable")
    return values[order], vectors @ rotation[:, order]
