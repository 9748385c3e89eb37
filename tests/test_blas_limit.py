"""BLAS rounds differently on several threads, so every call must hold it to one."""

from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info

from eigencut.runtime.session import session


def blas_threads():
    return {info["num_threads"] for info in threadpool_info() if info.get("threading_layer") == "pthreads"}


def threads_during_a_call():
    with session():
        return blas_threads()


def test_the_limit_holds_and_is_lifted_in_each_python_thread():
    assert threads_during_a_call() <= {1}
    before = blas_threads()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(threads_during_a_call).result() <= {1}
    assert blas_threads() == before
