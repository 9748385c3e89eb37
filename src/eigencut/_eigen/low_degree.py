"""Making a normalized Laplacian's eigenvectors right at vertices too light to matter to any norm."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse

from eigencut._eigen.pairs import Pairs
from eigencut._eigen.problem import Eigenproblem
from eigencut._graph.local_rows import LocalRows
from eigencut._typing import EPS, Floats, Ints

# Derived: a vertex with the share s of the mean degree has entries sqrt(s) times the usual, so it is light
# if those are within this many vector errors of 0; and an entry that small is lost.
_ERRORS_TO_ZERO = 100
# Fitted: the limits on that share, and on the size of a lost entry.
_LIGHT_SHARES, _LOST_SIZES = (1e-10, 1e-3), (1e-7, 1e-2)
# Connected groups of light vertices larger than this might fill in a factorisation.
_FACTORIZABLE = 3000
# Fitted: the most block Jacobi sweeps, for groups of light vertices that span several shards.
_MOST_SWEEPS = 24


def repair_low_degree_rows(problem: Eigenproblem, pairs: Pairs) -> bool:
    """Recompute entries that are lost in a vector's error from their neighbours. False if no row is light.

    An entry is its coordinate times the root of the degree, so at degree 1e-200 even an error of
    1e-16 would put the vertex 1e84 away.
    """
    rows, degrees, comm = problem.rows, problem.diagonal, problem.rows.comm
    share = np.clip(_ERRORS_TO_ZERO**2 * pairs.vector_errors.max() ** 2, *_LIGHT_SHARES)
    light = np.flatnonzero(degrees < share * problem.rows.mean(degrees))
    if not comm.allreduce(len(light)):
        return False
    transitions = rows.weights[light]
    transitions.data = transitions.data / np.repeat(degrees[light], np.diff(transitions.indptr))
    root, vectors = np.sqrt(degrees), pairs.vectors
    for t, vector in enumerate(pairs.nontrivial.T):
        size = float(np.clip(_ERRORS_TO_ZERO * pairs.vector_errors[t], *_LOST_SIZES))
        lost = np.abs(vector[light]) <= size
        if comm.allreduce(np.count_nonzero(lost)):
            places, x = light[lost], vector / root
            new, groups, image = _solve_lost(rows, transitions[lost], places, x, pairs.values[t])
            # Where the value is also a group's own, its equations are singular and say nothing. A change
            # is kept only if it is as small, in length and in energy, as the vector's error could be.
            with np.errstate(all="ignore"):
                change = root[places] * (new - x[places])
                lengths = np.bincount(groups, change**2)
                energies = np.abs(np.bincount(groups, change * (root[places] * image)))
                sound = ((lengths <= (size / 10) ** 2) & (energies <= 4 * pairs.errors[t] + EPS))[groups]
                vector[places[sound]] = (root[places] * new)[sound]

    # Each vector is made orthogonal to those with smaller coordinates, whose share cannot spoil its rows.
    peaks = comm.allreduce(
        (np.abs(vectors[light, 1:]) / root[light, None]).max(axis=0, initial=0), np.maximum
    )
    order = np.ix_(*[np.append(0, 1 + np.argsort(peaks, kind="stable"))] * 2)
    gram = comm.allreduce(vectors.T @ vectors)
    gram[order] = comm.on_root(lambda: linalg.lapack.dtrtri(linalg.cholesky(gram[order]))[0])
    vectors[:] = vectors @ gram
    return True


def _solve_lost(
    rows: LocalRows, transitions: sparse.csr_array, places: Ints, x: Floats, value: float
) -> tuple[Floats, Ints, Floats]:
    """Solve (1 - value) x = P x at some `places`, whose rows of P are the `transitions`.

    Returns their new entries, their connected groups, and the system's image of the change.
    """
    from scipy.sparse.csgraph import connected_components  # slow to import, and seldom needed

    inner, shift = transitions[:, places], 1 - value + 2 * EPS
    groups = connected_components(inner, directed=False)[1]
    solve = _solver(sparse.eye_array(len(places)) * shift - inner, groups, x[places])
    new, rhs = x.copy(), None
    new[places] = 0
    with np.errstate(all="ignore"):
        for _ in range(_MOST_SWEEPS):  # on one machine, the first is exact
            others = rows.with_ghosts(new.copy())
            others[places] = 0
            rhs, last = transitions @ others, rhs
            if not rows.comm.allreduce(last is None or not np.array_equal(rhs, last, equal_nan=True), max):
                break
            new[places] = solve(rhs)
        image = shift * (new - x)[places] - transitions @ rows.with_ghosts(new - x)
    return new[places], groups, image


def _solver(system: sparse.csr_array, groups: Ints, unchanged: Floats) -> Callable[[Floats], Floats]:
    from scipy.sparse.linalg import bicgstab, splu

    if np.bincount(groups).max(initial=0) > _FACTORIZABLE:
        return lambda rhs: bicgstab(system, rhs, rtol=1e-12, maxiter=300)[0]
    try:
        return splu(system.tocsc()).solve
    except RuntimeError:  # exactly singular
        return lambda rhs: unchanged
