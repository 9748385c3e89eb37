"""A small thread pool for kernels that release the GIL.

Numba's own threading layers either die after a fork or abort when two Python threads call in.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

from eigencut._runtime.blas import limit_own_thread
from eigencut._runtime.context import thread_count
from eigencut._typing import Ints

Item = TypeVar("Item")
Result = TypeVar("Result")

_NO_BOARD = np.zeros(0, np.int64)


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


class _Crew:
    """The workers that watch one caller's board; see `fork_join`."""

    def __init__(self) -> None:
        from eigencut._runtime import fork_join

        self.board, self.watching = fork_join.new_board(), list[None]()
        self.watch, self.dismissals = fork_join.watch, self.board[fork_join.DISMISSALS :]
        self.watch(self.board, -1)  # compiles it here, and not in a worker while this thread forks or exits

    def hire(self, helpers: int) -> None:
        if len(self.watching) > helpers:
            self.dismiss()
        if missing := helpers - len(self.watching):
            watching, dismissals = self.watching, int(self.dismissals[0])
            watching += [None] * missing
            _pool.share(lambda: (self.watch(self.board, dismissals), watching.pop()), missing)

    def dismiss(self) -> None:
        self.dismissals[0] += 1
        self.watching = []


class _Own(threading.local):
    """Whether a thread is inside a task of `parallel_map`, and the workers that help with its kernels."""

    busy = False
    crew: _Crew | None = None


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.inbox: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self.workers: list[threading.Thread] = []
        self.local = _Own()

    def share(self, job: Callable[[], object], helpers: int) -> None:
        while len(self.workers) < helpers:
            self.workers.append(worker := threading.Thread(target=self._serve, name="eigencut", daemon=True))
            worker.start()
        for _ in range(helpers):
            self.inbox.put(job)

    def _serve(self) -> None:
        self.local.busy = True
        limit_own_thread()
        while True:
            self.inbox.get()()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)


def free_threads() -> int:
    """The threads that a `parallel_map` started here would use: one inside another's task."""
    return 1 if _pool.local.busy else thread_count()


def enlist(chunks: int) -> Ints:
    """A board that enough threads watch to share so many chunks; an empty one if this thread is alone."""
    if chunks == 1 or (threads := free_threads()) == 1:
        return _NO_BOARD
    if (crew := _pool.local.crew) is None:
        crew = _pool.local.crew = _Crew()
    if len(crew.watching) != threads - 1:
        crew.hire(min(threads - 1, max(chunks - 1, len(crew.watching))))
    return crew.board


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return ``[function(item) for item in items]``, computed on the current call's threads.

    For the same bits on any number of threads, let no item's result depend on that number.
    """
    tasks = list(items)
    helpers = min(free_threads(), len(tasks)) - 1
    if helpers <= 0:
        return [function(task) for task in tasks]
    job = _Job(function, tasks)
    if crew := _pool.local.crew:
        crew.dismiss()
    _pool.share(job.work, helpers)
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
