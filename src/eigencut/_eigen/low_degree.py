"""Making eigenvectors right at vertices too light to matter to any norm."""

from __future__ import annotations

import numpy as np
from scipy import linalg, sparse

from eigencut._eigen.pairs import Pairs
from eigencut._typing import EPS, Floats, Ints

# Connected groups of light vertices larger than this might fill in a factorisation.
_FACTORISABLE = 3000


def repair_light_rows(weights: sparse.csr_array, degrees: Floats, pairs: Pairs) -> None:
    """In normalized mode, recompute entries that are lost in a vector's error from their neighbours.

    An entry is its coordinate times the root of the degree, so at degree 1e-200 even an error of
    1e-16 would put the vertex 1e84 away.
    """
    share = np.clip(1e4 * pairs.noise.max() ** 2, 1e-10, 1e-3)
    light = np.flatnonzero(degrees < share * (degrees / len(degrees)).sum())
    if not len(light):
        return
    steps = weights[light]
    steps.data = steps.data / np.repeat(degrees[light], np.diff(steps.indptr))
    root, vectors = np.sqrt(degrees), pairs.vectors
    for column, value, error, noise in zip(
        vectors.T[1:], pairs.values, pairs.errors, pairs.noise, strict=True
    ):
        _repair(steps, light, root, column, value, error, float(np.clip(100 * noise, 1e-7, 1e-2)))

    # Each vector is made orthogonal to those with smaller coordinates, whose share cannot spoil its rows.
    order = np.append(
        0, 1 + np.argsort((np.abs(vectors[light, 1:]) / root[light, None]).max(axis=0), kind="stable")
    )
    correction = np.empty((len(order), len(order)))
    correction[np.ix_(order, order)] = linalg.lapack.dtrtri(
        linalg.cholesky((vectors.T @ vectors)[np.ix_(order, order)])
    )[0]
    vectors[:] = vectors @ correction


def _repair(
    steps: sparse.csr_array,
    light: Ints,
    root: Floats,
    vector: Floats,
    value: float,
    error: float,
    noise: float,
) -> None:
    """Solve (1 - value) x = P x on the light rows whose entries are no larger than `noise`."""
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import bicgstab, splu

    lost = np.abs(vector[light]) <= noise
    if not lost.any():
        return
    rows, steps = light[lost], steps[lost]
    x = vector / root
    old, x[rows] = x[rows], 0
    inner = steps[:, rows]
    groups = connected_components(inner, directed=False)[1]
    system = sparse.eye_array(len(rows)) * (1 - value + 2 * EPS) - inner
    with np.errstate(all="ignore"):
        if np.bincount(groups).max() > _FACTORISABLE:
            new = bicgstab(system, steps @ x, rtol=1e-12, maxiter=300)[0]
        else:
            try:
                new = splu(system.tocsc()).solve(steps @ x)
            except RuntimeError:  # exactly singular
                return
        # Where the value is also a group's own, its equations are singular and say nothing. A change
        # is kept only if it is as small, in length and in energy, as the vector's error could be.
        change, image = root[rows] * (new - old), root[rows] * (system @ (new - old))
        lengths, energies = np.bincount(groups, change**2), np.abs(np.bincount(groups, change * image))
        sound = ((lengths <= (noise / 10) ** 2) & (energies <= 4 * error + EPS))[groups]
    vector[rows[sound]] = (root[rows] * new)[sound]
