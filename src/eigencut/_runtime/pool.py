"""A small thread pool for kernels that release the GIL.

Numba's own threading layers either die after a fork or abort when two Python threads call in.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable
from queue import SimpleQueue
from typing import Any, TypeVar

from eigencut._runtime.blas import limit_own_thread
from eigencut._runtime.context import thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Job:
    """Calls that the caller and any idle workers claim one at a time."""

    def __init__(self, function: Callable[[Any], Any], items: list[Any]) -> None:
        self.function = function
        self.waiting = list(enumerate(items))[::-1]
        self.results: list[Any] = [None] * len(items)
        self.failures: dict[int, BaseException] = {}
        self.finished: SimpleQueue[None] = SimpleQueue()

    def work(self) -> None:
        while True:
            try:
                index, item = self.waiting.pop()
            except IndexError:
                return
            try:
                if not self.failures:
                    self.results[index] = self.function(item)
            except BaseException as failure:
                self.failures[index] = failure
            self.finished.put(None)


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.inbox: SimpleQueue[_Job] = SimpleQueue()
        self.workers: list[threading.Thread] = []
        self.local = threading.local()

    def share(self, job: _Job, helpers: int) -> None:
        while len(self.workers) < helpers:
            self.workers.append(worker := threading.Thread(target=self._serve, name="eigencut", daemon=True))
            worker.start()
        for _ in range(helpers):
            self.inbox.put(job)

    def _serve(self) -> None:
        self.local.busy = True
        limit_own_thread()
        while True:
            self.inbox.get().work()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)


def free_threads() -> int:
    """The threads that a `parallel_map` started here would use: one inside another's task."""
    return 1 if getattr(_pool.local, "busy", False) else thread_count()


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return ``[function(item) for item in items]``, computed on the current call's threads.

    For the same bits on any number of threads, let no item's result depend on that number.
    """
    tasks = list(items)
    helpers = min(free_threads(), len(tasks)) - 1
    if helpers <= 0:
        return [function(task) for task in tasks]
    job = _Job(function, tasks)
    _pool.share(job, helpers)
    _pool.local.busy = True
    try:
        job.work()
    finally:
        _pool.local.busy = False
    for _ in tasks:
        job.finished.get()
    if job.failures:
        raise job.failures[min(job.failures)]
    return job.results
