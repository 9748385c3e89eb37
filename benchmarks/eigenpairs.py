"""Race `eigenpairs` and `diffusion_map`: ``python -m benchmarks.eigenpairs [--sizes N ...] [PATTERN]``.

The peer of `eigenpairs` is SciPy's shift-invert Lanczos on CHOLMOD's factor (scikit-sparse 0.4), timed from
the matrices on, at the loosest tolerance that gives each value to 1e-6. That of `diffusion_map` is scanpy's
``tl.diffmap`` on the same neighbour graph. Both are optional, and for benchmarks only.
"""

import argparse
import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.spatial import Delaunay
from threadpoolctl import threadpool_limits

import eigencut
from eigencut._typing import Floats
from tests.support.elements import Mesh, box, sphere

ACCURACY = 1e-6


def scattered(n: int) -> Mesh:
    """The Delaunay triangles of random points in a square, with long slivers along its free edge."""
    points = np.random.default_rng(0).random((n, 2))
    return Mesh(points, Delaunay(points).simplices, np.zeros(n, np.bool_))


MESHES: dict[str, Callable[[int], Mesh]] = {
    "surface": partial(sphere, bumps=0.4),
    "plate": partial(box, jitter=0.24),
    "solid": partial(box, sides=(1.0, 0.8, 0.7), jitter=0.15),
    "scattered": scattered,
}
# A larger solid's factor takes minutes.
LARGEST_SOLID = 200_000


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def shift_invert(A: sparse.csr_array, M: sparse.csr_array, k: int, tol: float) -> Floats:
    """The k lowest values. Their vectors are computed too."""
    from sksparse.cholmod import cholesky

    shift = 1e-9 * A.trace() / M.trace()
    factor = cholesky(
        sparse.csc_matrix(A + shift * M), ordering_method="amd" if A.nnz < 9 * A.shape[0] else "default"
    )
    start = np.random.default_rng(0).random(A.shape[0]) - 0.5
    # CHOLMOD and SciPy each bring a BLAS, and the two pools of threads slow each other severalfold.
    with threadpool_limits(1):
        if M.nnz > A.shape[0]:
            inverse = LinearOperator(A.shape, factor, dtype=np.float64)
            return np.sort(eigsh(A, k, M, sigma=-shift, OPinv=inverse, tol=tol, v0=start)[0])
        root = np.sqrt(M.diagonal())  # a standard problem spares ARPACK its products with M
        inverse = LinearOperator(A.shape, lambda x: root * factor(root * x), dtype=np.float64)
        return np.sort(1 / eigsh(inverse, k, tol=tol, v0=start)[0] - shift)


def race_eigenpairs(A: sparse.csr_array, M: sparse.csr_array, k: int) -> tuple[float, float]:
    """Our seconds and the peer's. The two must agree, within the sum of their allowed errors."""
    ours, found = timed(lambda: eigencut.eigenpairs(A, k, mass=M))
    for tol in (1e-2, 1e-3, 1e-4, 1e-6, 1e-8):
        theirs, values = timed(partial(shift_invert, A, M, k, tol))
        if np.allclose(values, found.values, rtol=2 * ACCURACY, atol=1e-8):
            return ours, theirs
    raise AssertionError("the eigenvalues differ")


def element_problem(name: str, n: int) -> tuple[sparse.csr_array, sparse.csr_array]:
    """A free surface with a lumped mass, or a clamped box with a consistent one."""
    mesh = MESHES[name](n)
    A, M = (matrix[~mesh.boundary][:, ~mesh.boundary] for matrix in mesh.matrices())
    return A, M if mesh.boundary.any() else sparse.diags_array(M.sum(axis=1), format="csr")


def cells(n: int, noise: float) -> sparse.csr_array:
    """The 15 nearest neighbours of cells on a tree of lineages, in 30 noisy dimensions."""
    rng = np.random.default_rng(0)
    directions, starts = rng.normal(size=(9, 30)), np.zeros((9, 30))
    for branch in range(1, 9):
        starts[branch] = starts[(branch - 1) // 2] + directions[(branch - 1) // 2]
    branches = rng.integers(9, size=n)
    points = starts[branches] + rng.random((n, 1)) * directions[branches] + noise * rng.normal(size=(n, 30))
    return eigencut.knn_graph(points, 15).weights.astype(np.float32)


def race_diffusion(weights: sparse.csr_array) -> tuple[float, float]:
    """Our seconds and scanpy's, whose 15 components include the trivial one."""
    import scanpy

    data = scanpy.AnnData(shape=(weights.shape[0], 0))
    data.obsp["connectivities"] = data.obsp["distances"] = sparse.csr_matrix(weights)
    data.uns["neighbors"] = {"connectivities_key": "connectivities", "params": {"n_neighbors": 15}}
    ours, found = timed(lambda: eigencut.diffusion_map(weights, 14))
    theirs, _ = timed(lambda: scanpy.tl.diffmap(data, 15))
    np.testing.assert_allclose(data.uns["diffmap_evals"][1:], found.values, atol=1e-5)
    return ours, theirs


def races(sizes: list[int]) -> Iterator[tuple[str, Callable[[int], tuple[float, float]], int]]:
    """Each race's name, its function of a size, and the size."""
    for n, name, k in product(sizes, MESHES, (12, 100)):
        if name != "solid" or n <= LARGEST_SOLID:
            yield f"{name} n={n} k={k}", lambda n, a=name, k=k: race_eigenpairs(*element_problem(a, n), k), n
    for noise in (0.1, 0.5):
        yield f"cells noise={noise}", lambda n, noise=noise: race_diffusion(cells(n, noise)), 100_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only the races that match this regex")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    arguments = parser.parse_args()
    for name, race, n in races(arguments.sizes):
        if re.search(arguments.pattern, name):
            try:
                race(8000)  # loads code
            except ImportError as error:
                print(f"{name:28} skipped: {error}")
                continue
            ours, theirs = race(n)
            print(f"{name:28} {ours:7.2f} s, peer {theirs:7.2f} s, {theirs / ours:5.1f}x", flush=True)


if __name__ == "__main__":
    main()
