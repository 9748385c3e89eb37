"""The strongest ways to get low Laplacian eigenvectors without eigencut, and the rule for racing them.

On a connected graph, every contender returns the non-trivial vectors of L x = value M x. All are
judged alike, by float64 Rayleigh-Ritz values within 1e-6 (relative) of a reference. A peer runs at
the loosest tolerance that passes, on the better of one thread and all, and only that run is timed,
from the CSR matrix on.

CHOLMOD (scikit-sparse 0.4) and PRIMME build against SuiteSparse, OpenBLAS and LAPACK. They and PyAMG
are for benchmarks only, and each is skipped if it is not installed.
"""

import math
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh, lobpcg
from threadpoolctl import threadpool_limits

from benchmarks.measure import Failure, Run, isolated
from eigencut._typing import Floats
from eigencut._validation import Mode

ACCURACY = 1e-6
TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10)
_SHIFT = 1e-10
# The seconds for which a run that may win is repeated.
_PATIENCE = 0.5


class Problem(NamedTuple):
    """`count` non-trivial vectors of a connected graph."""

    weights: sparse.csr_array
    count: int
    mode: Mode

    def masses(self) -> Floats:
        return self.weights.sum(axis=1) if self.mode == "normalized" else np.ones(self.weights.shape[0])

    def flipped(self) -> tuple[sparse.csr_array, Floats]:
        """I less the symmetric Laplacian, scaled to a norm of about 1; and M^(-1/2) as a column."""
        scale, matrix = 1 / np.sqrt(self.masses()), self.weights.astype(np.float64)
        if self.mode == "normalized":
            matrix.data *= np.repeat(scale, np.diff(matrix.indptr)) * scale[matrix.indices]
        else:
            degrees = matrix.sum(axis=1)
            matrix = (matrix + sparse.diags_array(degrees.max() - degrees)) / degrees.max()
        return matrix, scale[:, None]

    def ritz_values(self, vectors: Floats) -> Floats:
        """Judge a block of generalised eigenvectors by its span alone."""
        masses = self.masses()
        centred = vectors - masses @ vectors / masses.sum()
        image = self.weights.sum(axis=1)[:, None] * centred - self.weights @ centred
        return linalg.eigvalsh(centred.T @ image, centred.T @ (masses[:, None] * centred))


def arpack(problem: Problem, tol: float) -> Floats:
    """Lanczos on the normalised adjacency: best on networks and some 3-D meshes."""
    (matrix, scale), k = problem.flipped(), problem.count
    start = np.random.default_rng(0).random(len(scale)) - 0.5
    _, vectors = eigsh(matrix, k + 1, which="LA", tol=tol, ncv=min(max(40, 3 * k), len(scale)), v0=start)
    return vectors[:, :-1] * scale


def cholmod(problem: Problem, tol: float) -> Floats:
    """Shift-invert Lanczos on a Cholesky factor: best on roads and 2-D meshes."""
    from sksparse.cholmod import cholesky

    matrix, scale = problem.flipped()
    laplacian = sparse.csc_matrix(sparse.eye_array(len(scale)) - matrix)
    factor = cholesky(laplacian, beta=_SHIFT, ordering_method="amd")
    inverse = LinearOperator(laplacian.shape, factor, dtype=np.float64)
    values, vectors = eigsh(laplacian, problem.count + 1, sigma=-_SHIFT, OPinv=inverse, tol=tol)
    return vectors[:, np.argsort(values)[1:]] * scale


def primme(problem: Problem, tol: float) -> Floats:
    """A Davidson-type iteration: best for a single vector of a network."""
    import primme

    matrix, scale = problem.flipped()
    trivial, method = 1 / scale / np.linalg.norm(1 / scale), "PRIMME_DEFAULT_MIN_TIME"
    return primme.eigsh(matrix, problem.count, which="LA", tol=tol, lock=trivial, method=method)[1] * scale


def pyamg(problem: Problem, tol: float) -> Floats:
    """LOBPCG with PyAMG's smoothed aggregation: best on large 3-D meshes."""
    import pyamg

    (matrix, scale), k = problem.flipped(), problem.count
    laplacian = sparse.csr_matrix((1 + _SHIFT) * sparse.eye_array(len(scale)) - matrix)
    cycle = pyamg.smoothed_aggregation_solver(laplacian, B=1 / scale, max_coarse=300).aspreconditioner()
    start = np.random.default_rng(0).random((len(scale), k + 2)) - 0.5
    values, vectors = lobpcg(laplacian, start, M=cycle, Y=1 / scale, tol=tol, largest=False, maxiter=200)
    return vectors[:, np.argsort(values)[:k]] * scale


Peer = Callable[[Problem, float], Floats]
_MODULES = {cholmod: "sksparse.cholmod", arpack: "scipy", primme: "primme", pyamg: "pyamg"}


def installed() -> list[Peer]:
    """The peers that can run here, imported so that no race pays for that."""
    present = [peer for peer, module in _MODULES.items() if find_spec(module.partition(".")[0])]
    for peer in present:
        import_module(_MODULES[peer])
    return present


def worst_error(
    problems: Sequence[Problem], vectors: Sequence[Floats], references: Sequence[Floats]
) -> float:
    """The largest relative error of any eigenvalue of any component."""
    judged = zip(problems, vectors, references, strict=True)
    return max(float(np.abs(problem.ritz_values(x) / exact - 1).max()) for problem, x, exact in judged)


def best_peer(
    problems: Sequence[Problem], references: Sequence[Floats], peers: Sequence[Peer], guess: float
) -> tuple[str, Run] | None:
    """The quickest passing run of any peer, on each of a graph's components in turn.

    Runs are cut off once they cannot win. The limit starts at `guess` and grows until one passes.
    """

    def attempt(peer: Peer, tol: float, threads: int | None, limit: float, patience: float) -> Run | Failure:
        with threadpool_limits(threads):
            return isolated(
                lambda: [peer(problem, tol) for problem in problems],
                lambda vectors: worst_error(problems, vectors, references),
                limit,
                patience,
            )

    passed: list[tuple[Run, Peer, float]] = []
    rung = dict.fromkeys(peers, 0)
    for limit in guess * 4.0 ** np.arange(4):
        for peer in peers:
            while rung[peer] < len(TOLERANCES):
                best = min((run.seconds for run, *_ in passed), default=math.inf)
                # All threads might still make up for a slower run on one.
                run = attempt(peer, TOLERANCES[rung[peer]], 1, min(limit, 1.5 * best + 0.05), 0.0)
                if run == "crashed":
                    print(f"  {peer.__name__} crashed at tol={TOLERANCES[rung[peer]]:g}, and is left out")
                    rung[peer] = len(TOLERANCES)
                if not isinstance(run, Run):
                    break
                if run.result <= ACCURACY:
                    passed.append((run, peer, TOLERANCES[rung[peer]]))
                    break
                rung[peer] += 1
        if passed:
            break
    best = min((run.seconds for run, *_ in passed), default=math.inf)
    for run, peer, tol in [entry for entry in passed if entry[0].seconds <= 1.5 * best + 0.05]:
        for threads in (1, None) if run.seconds < _PATIENCE else (None,):
            again = attempt(peer, tol, threads, 1.5 * run.seconds + 0.05, _PATIENCE)
            if isinstance(again, Run) and again.result <= ACCURACY:
                passed.append((again, peer, tol))
    return min(
        ((peer.__name__, run) for run, peer, _ in passed), key=lambda won: won[1].seconds, default=None
    )
