"""Making eigenvectors right at vertices too light to matter to any norm."""

from __future__ import annotations

import numpy as np
from scipy import linalg, sparse

from eigencut.arrays import Floats, Ints
from eigencut.solvers.pairs import Pairs

# Connected groups of light vertices larger than this might fill in a factorisation.
_FACTORISABLE = 3000


def repair_light_rows(weights: sparse.csr_array, degrees: Floats, pairs: Pairs) -> None:
    """In normalized mode, recompute entries that are lost in a vector's error from their neighbours.

    An entry is its coordinate times the root of the degree, so at degree 1e-200 even an error of
    1e-16 would put the vertex 1e84 away.
    """
    noise = float(pairs.noise.max())
    if _repair_below(float(np.clip(1e4 * noise**2, 1e-10, 1e-3)), weights, degrees, pairs):
        vectors = pairs.vectors
        vectors[:] = vectors @ linalg.inv(linalg.cholesky(vectors.T @ vectors))
        # That mixed the vectors a little, which only the very lightest rows can feel.
        _repair_below(1e-16, weights, degrees, pairs)


def _repair_below(share: float, weights: sparse.csr_array, degrees: Floats, pairs: Pairs) -> bool:
    """Repair the rows whose degree is below this share of the mean, and say whether there were any."""
    light = np.flatnonzero(degrees < share * (degrees / len(degrees)).sum())
    if not len(light):
        return False
    steps = weights[light]
    steps.data = steps.data / np.repeat(degrees[light], np.diff(steps.indptr))
    root = np.sqrt(degrees)
    for t, value in enumerate(pairs.values):
        _repair(steps, light, root, pairs.vectors[:, t + 1], value, max(100 * pairs.noise[t], 1e-7))
    return True


def _repair(
    steps: sparse.csr_array, light: Ints, root: Floats, vector: Floats, value: float, noise: float
) -> None:
    """Solve (1 - value) x = P x on the light rows whose entries are no larger than `noise`."""
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import bicgstab, splu

    lost = np.abs(vector[light]) <= min(noise, 1e-2)
    if not lost.any():
        return
    rows, steps = light[lost], steps[lost]
    x = vector / root
    x[rows] = 0
    inner = steps[:, rows]
    groups = connected_components(inner, directed=False)[1]
    system = sparse.eye_array(len(rows)) * (1 - value + 4e-16) - inner
    try:
        with np.errstate(all="ignore"):
            if np.bincount(groups).max() <= _FACTORISABLE:
                solved = splu(system.tocsc()).solve(steps @ x) * root[rows]
            else:
                solved = bicgstab(system, steps @ x, rtol=1e-12, maxiter=300)[0] * root[rows]
            # Where the value is also a group's own, its equations are singular and say nothing.
            sound = np.bincount(groups, (solved - vector[rows]) ** 2)[groups] <= (noise / 10) ** 2
    except RuntimeError:  # exactly singular
        return
    vector[rows[sound]] = solved[sound]
