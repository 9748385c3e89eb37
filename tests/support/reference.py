"""A graph's lowest eigenvalues by SciPy and PyAMG alone, as an oracle that shares no code with eigencut."""

import numpy as np
import pyamg
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import eigsh
from threadpoolctl import threadpool_limits

EPS = np.finfo(float).eps
SPARE = 12  # eigenvalues computed beyond those asked for, so that no copy of the last is missed


@threadpool_limits.wrap(1)  # beside another test process, BLAS threads make this many times slower
def lowest_eigenvalues(weights, k, mode, most_dense=4000):
    """By LAPACK; past `most_dense` vertices by shift-invert Lanczos, or LOBPCG where LU would fill in."""
    n, degrees = weights.shape[0], weights.sum(axis=1)
    roots = np.sqrt(np.where(degrees > 0, degrees, 1)) if mode == "normalized" else np.ones(n)
    scaling = sparse.diags_array(1 / roots)
    matrix = sparse.csr_array(scaling @ (sparse.diags_array(degrees) - weights) @ scaling)
    if n <= most_dense:
        return np.linalg.eigvalsh(matrix.toarray())[:k]

    bound, start = 2 * matrix.diagonal().max(), np.random.default_rng(0).standard_normal((n, k + SPARE))
    rank, edges = np.argsort(reverse_cuthill_mckee(weights)), weights.tocoo()
    if np.abs(rank[edges.row] - rank[edges.col]).max() < 5 * n**0.5:
        return np.sort(eigsh(matrix.tocsc(), k + SPARE, sigma=-1e-12 * bound, v0=start[:, 0])[0])[:k]
    shifted = matrix + 1e-7 * bound * sparse.eye_array(n)
    multigrid = pyamg.smoothed_aggregation_solver(shifted, B=roots[:, None]).aspreconditioner()
    return _lobpcg(matrix, multigrid, start, k, 16 * EPS * bound)


def _lobpcg(matrix, preconditioner, start, k, floor):
    """LOBPCG with Householder QR. SciPy's own takes Cholesky factors, and breaks down on these graphs."""
    basis, width, before = start, start.shape[1], np.inf
    for _ in range(1000):
        basis = linalg.qr(basis, mode="economic")[0]
        values, rotation = linalg.eigh(basis.T @ (matrix @ basis), subset_by_index=(0, width - 1))
        if (before - values[:k] <= 1e-9 * values[:k] + floor).all():
            return values[:k]
        x, step, before = basis @ rotation, basis[:, width:] @ rotation[width:], values[:k]
        basis = np.hstack([x, preconditioner @ (matrix @ x - x * values), step])
    raise RuntimeError("the reference eigenvalues did not settle")
