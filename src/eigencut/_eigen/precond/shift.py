"""A factor of A - shift M, with the shift just below a crowd of eigenvalues, which pulls those far apart."""

from __future__ import annotations

import numpy as np

from eigencut._eigen.convergence import Estimate
from eigencut._eigen.operator import Operator
from eigencut._eigen.precond.approximate_cholesky import Factor, factorize
from eigencut._typing import EPS

# Fitted: a shift stays so many rounding units away from an eigenvalue.
_CLOSEST = 1e4
# Fitted: until a shift proves too high, each trial leaves only this share of the distance to the Ritz value.
_STRIDE = 1 / 16


def factor_below(operator: Operator, found: Estimate) -> Factor | None:
    """Bisect for the lowest non-trivial eigenvalue; None if no shift gains much.

    By Sylvester's law of inertia, the negative pivots count the eigenvalues below a shift: the search
    ends when that is as near to the lowest eigenvalue as this is to the block's end. Where whiskers hang on
    a core, the count holds for the whiskers alone, and any shift that passes will do.
    """
    low, high, best, stride = 0.0, float(found.values[0]), None, _STRIDE
    block_end, closest = 0.0, _CLOSEST * EPS * found.scales[0]
    while high - low > max(block_end - high, closest):
        factor = factorize(operator, shift := high - stride * (high - low))
        below = np.count_nonzero(factor.inverses < 0) - (factor.is_exact and bool(operator.null_mass))
        if below <= 0:
            low, best = shift, factor
            if not factor.is_exact:
                break
        elif best is None and stride != _STRIDE:
            return None
        else:
            high, stride = shift, 0.5
            block_end = max(block_end, shift) if below < len(found.values) else block_end
    return best
