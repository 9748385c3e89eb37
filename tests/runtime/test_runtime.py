"""The same bits on any threads, after a fork, and compiled or not."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.hard_graphs import HARD

import eigencut
from eigencut._runtime import jit as kernels
from eigencut._runtime.chunks import Chunks
from eigencut._runtime.context import session
from eigencut._runtime.jit import compiled
from eigencut._runtime.lazy import cached_property
from eigencut._runtime.pool import parallel_map


def outcome(weights, k=6, threads=None):
    pairs = eigencut.spectrum(weights, k, threads=threads)
    return np.r_[
        pairs.values,
        pairs.errors,
        pairs.vectors.ravel(),
        eigencut.cluster(weights, k, threads=threads).labels,
    ]


@pytest.mark.parametrize(("name", "k"), [("grid_3d", 20), ("pendant_gadgets", 6), ("wide_weights", 6)])
def test_results_are_the_same_on_any_number_of_threads(name, k):
    weights = HARD[name](70_000, 0).W
    first = outcome(weights, k, threads=1)
    for threads in (2, 4):
        assert_array_equal(outcome(weights, k, threads), first)


def test_calls_from_several_threads_and_after_a_fork_agree():
    weights = HARD["grid_2d"](40_000, 0).W
    first = outcome(weights)
    with ThreadPoolExecutor(3) as threads:
        others = list(threads.map(outcome, [weights] * 3))
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            others.append(pool.apply_async(outcome, [weights]).get(300))
    for other in others:
        assert_array_equal(other, first)


def test_a_first_small_job_compiles_nothing_and_gives_the_same_bits(tmp_path):
    script = """if True:
        import sys, numpy as np, eigencut
        from eigencut._runtime import jit as kernels
        kernels._PATIENCE = 1e9
        ring = np.arange(120)
        graph = eigencut.Graph.from_edges(np.r_[ring, ring], np.r_[(ring + 1) % 120, ring * 7 % 120])
        if sys.argv[1] == "compiled":
            kernels._SMALL = 0
        result = eigencut.cluster(graph.weights, 4)
        print(result.labels.tolist(), result.objective.hex(), result.spectrum.vectors.tobytes().hex())
    """

    def run(how, **settings):
        command = [sys.executable, "-c", script, how]
        return subprocess.run(command, env=os.environ | settings, capture_output=True, check=True).stdout

    assert run("as it comes", NUMBA_CACHE_DIR=str(tmp_path)) == run("compiled")
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    from numba.core import caching

    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    double = kernels.compiled(lambda x: 2 * x)
    assert double(21) == 42
    assert double.dispatcher.signatures


def test_ctrl_c_waits_for_the_compiler_and_is_not_lost():
    before, finished = signal.signal(signal.SIGINT, signal.default_int_handler), []
    try:
        with pytest.raises(KeyboardInterrupt), kernels._interrupts_deferred():
            signal.raise_signal(signal.SIGINT)
            finished.append(True)
    finally:
        signal.signal(signal.SIGINT, before)
    assert finished


def test_the_pool_keeps_order_nests_and_passes_on_the_first_failure():
    with session(threads=3):
        assert parallel_map(lambda i: sum(parallel_map(abs, range(i))), range(6)) == [0, 0, 1, 3, 6, 10]
        with pytest.raises(ZeroDivisionError):
            parallel_map(lambda i: 1 / i, [1, 0, 2])


@compiled
def count_visits(visits, part):
    bounds, first, last = part
    for row in range(bounds[first], bounds[last]):
        visits[row] += 1


def test_shared_kernels_visit_each_row_once_whoever_calls_and_on_however_many_threads():
    chunks = Chunks(np.arange(5001) * 100)

    def visit(threads):
        visits = np.zeros(5000, np.int64)
        for turn in range(200):
            with session(threads + turn % 2):
                chunks.run(count_visits, visits)
                assert turn % 50 or parallel_map(abs, [-1, -2]) == [1, 2]
            assert (visits == turn + 1).all()
        return True

    with ThreadPoolExecutor(3) as callers:
        assert chunks.count > 8
        assert all(callers.map(visit, [1, 2, 5]))


def test_lazy_attributes_of_two_objects_are_computed_side_by_side():
    meeting = threading.Barrier(2, timeout=60)

    class Holder:
        @cached_property
        def turn(self):
            return meeting.wait()

    with ThreadPoolExecutor(2) as threads:
        assert sorted(threads.map(lambda holder: holder.turn, [Holder(), Holder()])) == [0, 1]
