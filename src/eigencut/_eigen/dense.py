"""LAPACK, for small graphs and for most of a spectrum."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from scipy import linalg

from eigencut._eigen.canonical import eigenspace_around
from eigencut._eigen.lapack import eigensolver
from eigencut._eigen.pairs import LEAST_VECTOR_ERROR, Pairs
from eigencut._eigen.problem import Eigenproblem
from eigencut._typing import EPS, Floats

# Fitted: eigenvalues below this share of the bound are computed again from sums over edges.
_TINY = 1e-6


def dense_pairs(problem: Eigenproblem, count: int) -> Pairs:
    """At least `count` non-trivial pairs, ending with a whole eigenspace."""
    n = problem.size
    bound = problem.bound
    root = np.sqrt(problem.masses)
    matrix = problem.graph.weights.toarray()
    matrix /= root
    matrix /= -root[:, None]
    np.fill_diagonal(matrix, ratios := problem.diagonal / problem.masses)
    null, most = (root / linalg.norm(root))[:, None][:, : problem.n_null], n - problem.n_null
    metric = problem.consistent and problem.consistent.matrix.toarray() / root / root[:, None]
    if problem.n_null:  # with the null vector moved to the top, nearly null ones come out orthogonal to it
        image = null if metric is None else metric @ null
        matrix += 1.25 * bound * image * image.T
    lowest = eigensolver(matrix) if metric is None else lambda _: linalg.eigh(matrix, metric)
    for asked in (count + 4, n):
        values, vectors = lowest(asked)
        values, vectors = values[:most], vectors[:, :most]
        # LAPACK's error is a rounding unit of the matrix norm, times a slowly growing function of n.
        errors, scales = np.full((2, len(values)), [[n**0.5 / 4 * EPS * bound], [bound]])
        if not problem.signed and (tiny := int(np.searchsorted(values, _TINY * bound))):
            if tiny == len(values) < most:
                continue
            values[:tiny], vectors[:, :tiny] = _by_edges(problem, vectors[:, :tiny])
            errors[:tiny] *= _TINY
            scales[:tiny] = np.maximum(2 * ratios @ vectors[:, :tiny] ** 2, _TINY * bound)
        end = eigenspace_around(count, values, errors, scales)[1]
        if end < len(values) or end == most:
            break
    vectors = np.column_stack([null, vectors[:, :end]])
    return Pairs(values[:end], errors[:end], scales[:end], np.full(end, LEAST_VECTOR_ERROR), vectors, "dense")


def _by_edges(problem: Eigenproblem, vectors: Floats) -> tuple[Floats, Floats]:
    """A Rayleigh-Ritz step on differences along edges, which keeps tiny values accurate."""
    weights, x = problem.graph.weights, np.ascontiguousarray(vectors / np.sqrt(problem.masses)[:, None])
    image = x * (0.0 if problem.potential is None else problem.potential[:, None])
    for i, (start, stop) in enumerate(pairwise(weights.indptr.tolist())):
        image[i] += weights.data[start:stop] @ (x[i] - x[weights.indices[start:stop]])
    gram = (x.T @ image + image.T @ x) / 2
    rotation = np.linalg.eigh(gram)[1]
    values = np.einsum("ij,ij->j", rotation, gram @ rotation)
    order = np.argsort(values, kind="stable")
    return values[order], vectors @ rotation[:, order]
