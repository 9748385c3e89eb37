"""Holding BLAS to one thread: its idle threads would spin on our cores, and its rounding depends on them.

A library keeps one count for the process (OpenBLAS on pthreads) or one for each thread (on OpenMP; MKL).
"""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class _Library(NamedTuple):
    get: Callable[[], int]
    set: Callable[[int], object]

    def is_process_wide(self) -> bool:
        """Whether a count that another thread sets is seen here."""
        before = self.get()
        probe = threading.Thread(target=self.set, args=(2 if before == 1 else 1,))
        probe.start()
        probe.join()
        seen = self.get()
        self.set(before)
        return seen != before


def _loaded() -> list[_Library]:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller sees it)
    from threadpoolctl import ThreadpoolController

    # From version 3.8, the public setter does nothing while another thread is inside `threadpool_limits`.
    return [
        _Library(found.get_num_threads, getattr(found, "_real_set_num_threads", found.set_num_threads))
        for found in ThreadpoolController().select(user_api="blas").lib_controllers
    ]


class _Limit:
    def __init__(self) -> None:
        self.users, self.saved = 0, list[tuple[_Library, int]]()
        self.renew_lock()

    def renew_lock(self) -> None:
        self.lock = threading.Lock()

    @functools.cached_property
    def libraries(self) -> list[tuple[_Library, bool]]:
        return [(library, library.is_process_wide()) for library in _loaded()]

    @contextmanager
    def held(self) -> Iterator[None]:
        """Each thread restores its own counts, and the last to leave those of the process."""
        own: list[tuple[_Library, int]] = []
        with self.lock:
            for library, is_shared in self.libraries:
                if (count := library.get()) != 1:
                    (self.saved if is_shared else own).append((library, count))
                    library.set(1)
            self.users += 1
        try:
            yield
        finally:
            with self.lock:
                self.users -= 1
                if not self.users:
                    own, self.saved = own + self.saved, []
                for library, count in own:
                    library.set(count)


_limit = _Limit()
#: A context in which the calling thread's BLAS runs on that thread alone.
single_blas = _limit.held
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limit.renew_lock)


def limit_own_thread() -> None:
    """Set the counts that belong to the calling thread, which must be one of ours, for good."""
    with _limit.lock:
        for library, is_shared in _limit.libraries:
            if not is_shared:
                library.set(1)
