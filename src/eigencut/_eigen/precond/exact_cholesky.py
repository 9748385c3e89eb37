"""The preconditioner of last resort for a matrix with negative weights, to which no random tree applies."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from eigencut._eigen.operator import Csr, Operator
from eigencut._eigen.precond.approximate_cholesky import Factor
from eigencut._runtime.context import report_progress
from eigencut.errors import InputError

# Fitted: the share by which the diagonal is raised, so that rounding makes no semidefinite pivot negative.
_SHIFT = 1e-12
# A level of a breadth-first search is a separator, which fills in. Fitted: its greatest size.
_WIDEST_SEPARATOR = 8000


def signed_factor(operator: Operator, width: int) -> Factor:
    """SuperLU's factor of A, or only its diagonal if a search met more vertices at once than can be afforded.

    Without pivoting, A = L D L'. By Sylvester's law of inertia, D also shows whether A is semidefinite.
    """
    from scipy.sparse.linalg import splu

    report_progress("factorising")
    n, diagonal = operator.size, operator.diagonal * (1 + _SHIFT)
    kept = operator.matrix.to_scipy(n) if width <= _WIDEST_SEPARATOR else sparse.csr_array((n, n))
    matrix = sparse.csc_array(sparse.diags_array(diagonal) - kept)
    factor = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    pivots, order = factor.U.diagonal(), np.argsort(factor.perm_c).astype(np.uint32)
    if pivots.min() <= 0 or (factor.perm_r != factor.perm_c).any():
        raise InputError("the matrix is not positive semidefinite: its factorisation has a negative pivot")
    lower = sparse.tril(factor.L, -1, format="csc")
    return Factor(
        order, Csr(lower.indptr.astype(np.int64), order[lower.indices], -lower.data), 1 / pivots, True
    )
