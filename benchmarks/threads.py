"""What threads gain: ``python -m benchmarks.threads [PATTERN] [--data DIR] [--cores N]``.

The measured gain is that of all this machine's cores, up to N, over one. The bound is the most that N cores
could gain, worked out on one: each parallel step runs serially with N threads' division of the work, and
is charged for the longest thread only. Waking, the GIL and memory bandwidth cost nothing in it.
"""

import argparse
import heapq
import math
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

import eigencut
from benchmarks import graphs
from benchmarks.measure import best_time
from eigencut._runtime import chunks, pool
from eigencut._runtime.machine import usable_cores

CALLS = {"spectrum": 10, "cluster": 10, "partition": 16}


class CriticalPath:
    """Serial stand-ins for the two ways to share work, which add up the seconds that threads would save."""

    def __init__(self, cores: int) -> None:
        self.cores, self.real_run = cores, chunks.Chunks.run
        self.saved = self.probes = 0.0

    def parallel_map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        tasks = list(items)
        if pool.free_threads() == 1 or len(tasks) == 1:
            return [function(task) for task in tasks]
        threads, results = [0.0] * self.cores, []
        with mock.patch.object(pool._pool.local, "busy", True):
            for task in tasks:
                start = time.thread_time()
                results.append(function(task))
                heapq.heapreplace(threads, threads[0] + time.thread_time() - start)
        self.saved += sum(threads) - max(threads)
        return results

    def run(self, parts: chunks.Chunks, kernel: Callable[..., None], *args: Any) -> None:
        """Chunks count as equally long, and the cost of the call itself as serial."""
        start = time.thread_time()
        self.real_run(chunks.Chunks.given(parts.bounds, 0), kernel, *args)
        middle = time.thread_time()
        self.real_run(parts, kernel, *args)
        seconds = max(0.0, time.thread_time() - middle - (middle - start))
        share = math.ceil(parts.count / min(self.cores, pool.free_threads())) / parts.count
        self.saved += seconds * (1 - share)
        self.probes += middle - start

    def bound(self, call: Callable[..., object]) -> float:
        """The call's time over its critical path."""
        users = [module for name, module in sys.modules.items() if name.startswith("eigencut.")]
        with ExitStack() as stack:
            for module in [user for user in users if vars(user).get("parallel_map") is pool.parallel_map]:
                stack.enter_context(mock.patch.object(module, "parallel_map", self.parallel_map))
            stack.enter_context(mock.patch.object(chunks.Chunks, "run", lambda *given: self.run(*given)))
            stack.enter_context(mock.patch.object(chunks, "enlist", lambda _: np.zeros(0, np.int64)))
            self.saved, self.probes, start = 0.0, 0.0, time.thread_time()
            call(threads=self.cores)
            total = time.thread_time() - start - self.probes
        return total / (total - self.saved)


def report(name: str, call: Callable[..., object], cores: int) -> None:
    threads = min(cores, usable_cores())
    call()
    one, many = (best_time(partial(call, threads=count), 1.0) for count in (1, threads))
    print(
        f"{name:32}{one:8.3f} s{one / many:7.2f}x on {threads}{CriticalPath(cores).bound(call):7.1f}x",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    graphs.add_arguments(parser)
    parser.add_argument("--cores", type=int, default=16)
    parser.add_argument("--calls", nargs="+", default=[*CALLS, "cluster_points"])
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}{'one thread':>31}{'measured':>13}   bound on {arguments.cores}")
    for name, weights in graphs.chosen(arguments):
        for function in (f for f in CALLS if f in arguments.calls and weights.shape[0] > 10_000):
            call = partial(getattr(eigencut, function), weights, CALLS[function])
            report(f"{function}, {name}", call, arguments.cores)
    if "cluster_points" in arguments.calls:
        rng = np.random.default_rng(arguments.seed)
        points = rng.normal(size=(10**6, 2)) + 12 * rng.random((10, 2))[rng.integers(10, size=10**6)]
        report("cluster_points, a million", partial(eigencut.cluster_points, points, 10), arguments.cores)


if __name__ == "__main__":
    main()
