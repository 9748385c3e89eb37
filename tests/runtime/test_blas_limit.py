"""BLAS rounds differently on several threads, so every call must hold it to one."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.hard_graphs import HARD
from threadpoolctl import ThreadpoolController, threadpool_limits

from eigencut import spectrum
from eigencut._runtime import blas as limits
from eigencut._runtime import pool as workers
from eigencut._runtime.context import session


@pytest.fixture
def blas():
    """The BLAS libraries that keep one thread count for the process, set to 3 whatever the cores."""
    vars(limits._limit).pop("libraries", None)  # look afresh: other tests may have loaded a peer's BLAS
    libraries = [
        library
        for library in ThreadpoolController().select(user_api="blas").lib_controllers
        if library.info().get("threading_layer") != "openmp"
    ]
    if not libraries:
        pytest.skip("no BLAS here has a thread count for the whole process")
    before = [library.num_threads for library in libraries]
    for library in libraries:
        library.set_num_threads(3)
    yield libraries
    for library, count in zip(libraries, before, strict=True):
        library.set_num_threads(count)


def thread_counts(blas):
    return {library.num_threads for library in blas}


def thread_counts_during_a_call(blas):
    seen = set()
    spectrum(HARD["grid_2d"](400, 0).W, 3, progress=lambda *_: seen.update(thread_counts(blas)))
    return seen


def test_the_limit_holds_and_is_lifted_in_each_python_thread(blas):
    assert thread_counts(blas) == {3}
    assert thread_counts_during_a_call(blas) == {1}
    assert thread_counts(blas) == {3}
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(thread_counts_during_a_call, blas).result() == {1}
    assert thread_counts(blas) == {3}


def test_the_limit_holds_while_another_thread_has_set_its_own(blas):
    with threadpool_limits(2), ThreadPoolExecutor(1) as pool:
        assert pool.submit(thread_counts_during_a_call, blas).result() == {1}
        assert thread_counts(blas) == {2}


def test_a_count_for_each_thread_is_limited_in_callers_and_workers_and_restored(monkeypatch):
    counts = threading.local()
    library = limits._Library(lambda: getattr(counts, "n", 4), lambda n: setattr(counts, "n", n))
    monkeypatch.setitem(vars(limits._limit), "libraries", [(library, library.is_process_wide())])
    monkeypatch.setattr(workers, "_pool", workers._Pool())
    both_inside, first_left = threading.Barrier(2, timeout=60), threading.Event()

    def meet(_):
        both_inside.wait()
        return library.get()

    def overlapping():
        with session():
            inside = meet(None)
            first_left.wait(60)
        return inside, library.get()

    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(overlapping)
        with session(2):
            assert meet(None) == 1
            assert workers.parallel_map(meet, range(2)) == [1, 1]
        assert library.get() == 4
        first_left.set()
        assert other.result() == (1, 4)
