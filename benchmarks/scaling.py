"""How time and memory grow, up to ten million edges: ``python -m benchmarks.scaling``."""

import argparse
import secrets
from functools import partial

import numpy as np

import eigencut
from benchmarks import graphs
from benchmarks.measure import Run, best_time, isolated

EDGES_A_VERTEX = {graphs.mesh: 3, graphs.network: 8}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, nargs="+", default=[10**5, 10**6, 10**7])
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="fresh by default")
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}; k = 10\n{'edges':>30}  seconds  growth     MB  growth")
    for family, density in EDGES_A_VERTEX.items():
        sizes = [family(edges // density, np.random.default_rng(arguments.seed)) for edges in arguments.edges]
        for function in (eigencut.spectrum, eigencut.cluster):
            function(sizes[0], 10)
            before = np.full(2, np.nan)
            for weights in sizes:
                call = partial(function, weights, 10)
                seconds, run = best_time(call, 4.0 * (weights is sizes[-1]) + 1.0), isolated(call, repr)
                assert isinstance(run, Run), run
                costs = np.array([seconds, run.megabytes])
                growth, before = costs / before, costs
                title = f"{function.__name__}, {family.__name__}"
                figures = f"{seconds:9.3f}{growth[0]:8.1f}{costs[1]:7.0f}{growth[1]:8.1f}"
                print(f"{title:19}{weights.nnz // 2:11,}{figures}", flush=True)


if __name__ == "__main__":
    main()
