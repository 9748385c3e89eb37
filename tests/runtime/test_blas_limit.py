"""BLAS rounds differently on several threads, so every call must hold it to one."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.hard_graphs import HARD
from threadpoolctl import ThreadpoolController

from eigencut import spectrum


@pytest.fixture
def blas():
    """The BLAS libraries that keep one thread count for the process, set to 3 whatever the cores."""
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
