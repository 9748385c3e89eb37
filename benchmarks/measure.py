"""Timing calls, in this process or in a child with a time limit and its own peak memory."""

import ctypes
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

# ru_maxrss is in bytes on macOS, and in kibibytes elsewhere.
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Run(NamedTuple):
    """One call in a child process."""

    result: Any
    seconds: float
    megabytes: float  #: by how much the call raised the peak of resident memory


#: Why there is no `Run`. Neither is a time, so neither may enter a ratio.
Failure = Literal["crashed", "timed out"]


def best_time(call: Callable[[], object], patience: float = 0.3) -> float:
    """The best of as many calls as begin within `patience` seconds."""
    times: list[float] = []
    while sum(times) < patience:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def _peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_UNIT / 1e6


def _release_free_memory() -> None:
    """Otherwise a child reuses this process's free heap, and its peak shows nothing."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def isolated(
    call: Callable[[], Any], judge: Callable[[Any], Any], limit: float | None = None, patience: float = 0.5
) -> Run | Failure:
    """Run a call in a forked child, and `judge` its result there, unless it crashes or outlasts `limit`.

    A call that takes less than `patience` seconds is repeated, and its best time kept.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def child() -> None:
        before, start = _peak(), time.perf_counter()
        result = call()
        seconds, megabytes = time.perf_counter() - start, _peak() - before
        sender.send(None)
        result = judge(result)
        seconds = min(seconds, best_time(call, patience)) if seconds < patience else seconds
        sender.send(Run(result, seconds, megabytes))

    _release_free_memory()
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    sender.close()
    try:
        return (receiver.recv() or receiver.recv()) if receiver.poll(limit) else "timed out"
    except EOFError:
        return "crashed"
    finally:
        process.kill()
        process.join()
