"""The kernels beside the machine's memory bandwidth: ``python -m benchmarks.bandwidth [--avx2]``.

A block product must at least read the matrix and two panels, and write one. That traffic, over its
time, is compared with a threaded ``z += x`` on the same panels.
"""

import argparse
import os
from functools import partial

import numpy as np

from benchmarks.measure import best_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--avx2", action="store_true", help="compile for AVX2 alone")
    if parser.parse_args().avx2:
        os.environ.update(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx2,+fma,+bmi,+bmi2")

    # Numba reads its settings on import.
    import eigencut
    from benchmarks import graphs
    from eigencut._eigen.backends.cpu.blocks import ThreadedBlocks
    from eigencut._eigen.operator import ScaledProblem
    from eigencut._eigen.problem import Eigenproblem
    from eigencut._runtime.context import session, thread_count
    from eigencut._runtime.pool import parallel_map

    rng = np.random.default_rng(0)
    graph = eigencut.Graph(graphs.mesh(1_500_000, rng))
    operator = ScaledProblem(
        Eigenproblem.laplacian(graph, "normalized"), graph.traversal.order
    ).operator.float32
    blocks = ThreadedBlocks(operator, 2, 16)
    blocks.randomize([0, 1])
    parts = list(
        zip(*(np.array_split(blocks.columns(panel), thread_count()) for panel in (0, 1)), strict=True)
    )
    panels = 3 * blocks.columns(0).nbytes
    traffic = panels + sum(array.nbytes for array in (*operator.matrix, operator.masses))
    with session():
        stream = panels / best_time(lambda: parallel_map(lambda xz: np.add(*xz, out=xz[1]), parts), 1.0)
        product = traffic / best_time(partial(blocks.chebyshev_steps, [0], [1], [(-1.0, 1.0, -0.5)]), 2.0)
    print(
        f"z += x: {stream / 1e9:.1f} GB/s; block product: {product / 1e9:.1f} GB/s ({product / stream:.0%})"
    )
    for family, k in ((graphs.mesh, 10), (graphs.mesh, 64), (graphs.network, 10)):
        solve = partial(eigencut.spectrum, family(100_000, rng), k)
        solve()
        print(f"spectrum, {family.__name__}, k={k}: {1e3 * best_time(solve, 1.0):.0f} ms")


if __name__ == "__main__":
    main()
