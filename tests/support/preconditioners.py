"""The solvers' operators and preconditioners as plain SciPy and NumPy objects."""

import numpy as np
from scipy import linalg, sparse

from eigencut import Graph
from eigencut._eigen.backends.cpu.panels import empty_panels, row_type
from eigencut._eigen.operator import ScaledProblem
from eigencut._eigen.problem import Eigenproblem
from support.hard_graphs import HARD

LANES = 16


def operator_of(name, n, jitter=0.0, tau=0.0):
    """A hard graph's normalized or regularised operator. Each weight is off by a share up to `jitter`."""
    upper = sparse.triu(HARD[name](n, 0).W, format="csr")
    upper.data = upper.data * (1 + np.random.default_rng(0).uniform(-jitter, jitter, upper.nnz))
    graph = Graph(upper + upper.T)
    problem = Eigenproblem.regularized(graph, tau) if tau else Eigenproblem.laplacian(graph, "normalized")
    return ScaledProblem(problem, graph.traversal.order).operator


def as_sparse(matrix, columns):
    """A kernel's CSR triple, in float64."""
    indptr, indices, data = matrix
    parts = data.astype(float), indices.astype(np.int64), indptr.astype(np.int64)
    return sparse.csr_array(parts, shape=(len(indptr) - 1, columns))


def laplacian_of(operator):
    weights = as_sparse(operator.matrix, operator.size)
    potential = 0 if operator.potential is None else operator.potential
    return sparse.csr_array(sparse.diags_array(weights.sum(axis=1) + potential) - weights)


def applied(preconditioner, columns):
    """The preconditioner's image of some columns, taken a panel at a time."""
    n, count = columns.shape
    padded = np.pad(columns, ((0, 0), (0, -count % LANES)))
    dtype = preconditioner.matrix.data.dtype if hasattr(preconditioner, "matrix") else np.dtype(np.float32)
    residual, out = empty_panels((2, n), row_type(dtype, LANES))
    for panel in np.hsplit(padded, padded.shape[1] // LANES):
        residual["row"] = panel
        preconditioner.solve(residual, out)
        panel[:] = out["row"]
    return padded[:, :count]


def centred(columns):
    """The part of each column that is orthogonal to the constant vector, and so in the range of L."""
    return columns - columns.mean(axis=0)


def noise(n):
    return centred(np.random.default_rng(1).standard_normal((n, LANES)))


def as_dense(preconditioner, n):
    """The preconditioner as a matrix on the range of L."""
    return centred(applied(preconditioner, centred(np.eye(n))))


def preconditioned_eigenvalues(preconditioner, operator):
    """The n - 1 eigenvalues of T L apart from the constant vector's 0, ascending. All are 1 if T is exact."""
    # With the last vertex held at 0, L is F'F for F = R [I, -1], and T L is similar to F T F'.
    upper = linalg.cholesky(laplacian_of(operator).toarray()[:-1, :-1])
    root = np.column_stack([upper, -upper.sum(axis=1)])
    return linalg.eigvalsh(root @ applied(preconditioner, root.T))


def assert_close(found, expected, tolerance):
    """Compare dense or sparse matrices, relative to the largest entry."""
    assert abs(found - expected).max() <= tolerance * abs(expected).max()
