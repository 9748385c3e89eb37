"""The lowest eigenpairs of a graph's Laplacian."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh

from eigencut.arguments import Mode, check_count, check_mode
from eigencut.arrays import EPS, Array, Floats
from eigencut.graph.core import GraphLike, as_graph
from eigencut.results import VertexResult
from eigencut.runtime.session import Progress, session
from eigencut.solvers.canonical import ZERO_LENGTH, canonical_rotation, group_ends
from eigencut.spectral.null_space import fill_null_vectors


@dataclass(frozen=True, eq=False, repr=False)
class Spectrum(VertexResult):
    """The lowest eigenpairs of a graph, with the evidence for them."""

    values: Floats
    vectors: Floats
    errors: Floats
    residuals: Floats
    splits_eigenspace: bool
    solver: str
    mode: Mode

    @property
    def coordinates(self) -> Floats:
        """The solutions of L x = value M x: `vectors` over the root of each vertex's mass."""
        root = np.sqrt(self.graph.masses(self.mode))
        return self.vectors / np.where(root > 0, root, 1.0)[:, None]

    def _entries(self) -> Array:
        return self.vectors


def spectrum(
    g: GraphLike,
    k: int,
    *,
    mode: Mode = "normalized",
    tol: float = 1e-6,
    include_isolates: bool = False,
    threads: int | None = None,
    progress: Progress = None,
) -> Spectrum:
    """The k lowest eigenpairs, the trivial one included."""
    check_mode(mode)
    with session(threads, progress):
        graph = as_graph(g)
        masses = graph.masses(mode)
        if include_isolates:
            masses = np.where(masses > 0, masses, 1.0)
        domain = np.flatnonzero(masses)
        m = len(domain)
        k = check_count("k", k, min(1, m), m, f"the domain has {m} vertices")
        zeros = graph.n_components - (graph.n_vertices - m)
        values, vectors = np.zeros(k), np.zeros((graph.n_vertices, k))
        if k:
            fill_null_vectors(graph.components, masses, vectors[:, :zeros])
        splits, bound = zeros > k, 2 * float((graph.degrees[domain] / masses[domain]).max(initial=0))
        if k > zeros:
            scale = sparse.diags_array(masses[domain] ** -0.5)
            matrix = scale @ (sparse.diags_array(graph.degrees) - graph.weights)[domain][:, domain] @ scale
            if m <= 1500:
                found, basis = linalg.eigh(matrix.toarray(), driver="evd")
            else:
                start = np.random.default_rng(0).random(m)
                flat = graph._traversal.widths.max() < 0.02 * m
                if flat:
                    found, basis = eigsh(matrix.tocsc(), k + 1, sigma=-1e-9 * bound, v0=start, tol=tol)
                else:
                    found, basis = eigsh(matrix, k + 1, which="SA", v0=start, tol=tol, ncv=3 * k + 40)
            begin = zeros
            for end in zeros + group_ends(found[zeros:], np.zeros(len(found) - zeros), bound):
                count = min(end, k) - begin
                if count > 0:
                    rows, rotation = basis[:, begin:end].copy(), np.zeros((count, end - begin))
                    canonical_rotation(rows, ZERO_LENGTH, rotation, np.zeros(count, np.int64))
                    vectors[domain, begin : begin + count], splits = rows @ rotation.T, bool(end > k)
                begin = end
            values[zeros:] = found[zeros:k].clip(0, bound)
        errors = np.where(values > 0, 4 * EPS * bound, 0.0)
        return Spectrum(values, vectors, errors, errors, splits, "dense", mode, graph=graph)
