"""The settings of one public call: its threads and device, and who hears of its progress."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, Literal, get_args

from eigencut._validation import check_choice, check_count
from eigencut.errors import InputError

Listener = Callable[[str, float | None], object]
Progress = bool | Listener | None
Device = Literal["cpu", "cuda"]

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_device: ContextVar[Device] = ContextVar("device", default="cpu")


def thread_count() -> int:
    """The threads that the current call may use: by default, the cores open to this process."""
    if (chosen := _threads.get()) is not None:
        return chosen
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def current_device() -> Device:
    """Where the current call runs its eigensolvers."""
    return _device.get()


def is_listened_to() -> bool:
    """Whether anyone hears of the current call's progress."""
    return _listener.get() is not None


def report_progress(stage: str, fraction: float | None = None) -> None:
    """Tell the caller's listener, if there is one, what is being done and how far it has come."""
    if (listener := _listener.get()) is not None:
        listener(stage, fraction)


@contextmanager
def session(
    threads: int | None = None, progress: Progress = None, device: Device | None = None
) -> Iterator[None]:
    """Run a public call. Settings left at None are inherited from an enclosing call."""
    count = thread_count() if threads is None else check_count("threads", threads, 1)
    with ExitStack() as stack:
        stack.callback(_threads.reset, _threads.set(count))
        if device is not None:
            stack.callback(_device.reset, _device.set(_usable(device)))
        if progress is not None:
            stack.callback(_listener.reset, _listener.set(_as_listener(progress, stack)))
        stack.enter_context(_single_blas)
        yield


def _usable(device: Device) -> Device:
    check_choice("device", device, get_args(Device))
    if device == "cuda":
        require_cuda()
    return device


def require_cuda() -> None:
    """Refuse, with the reason and the way out, unless CUDA kernels can be run."""
    try:
        import cupy
    except ImportError as error:
        raise InputError(
            f"the device 'cuda' needs CuPy, which cannot be imported ({error}); "
            'run: pip install "eigencut[cuda13]", or "eigencut[cuda12]" for a CUDA 12 driver'
        ) from None
    try:
        cupy.cuda.runtime.getDeviceCount()  # fails if there is none
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise InputError(
            f"the device 'cuda' needs an NVIDIA GPU, and none can be used ({error}); "
            "check nvidia-smi and CUDA_VISIBLE_DEVICES, or choose the device 'cpu'"
        ) from None


def _as_listener(progress: bool | Listener, stack: ExitStack) -> Listener | None:
    if progress is True:
        from eigencut._runtime.progress_bar import progress_bar  # Rich is slow to import

        return stack.enter_context(progress_bar())
    if progress is False:
        return None
    if not callable(progress):
        raise InputError(f"progress must be True, False or a function (stage, fraction), not {progress!r}")
    return progress


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller sees it)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _release_blas() -> None:
    """From version 3.8, threadpoolctl ignores all other threads until this one leaves a `with` block."""
    with _blas().limit():
        pass


class _SingleBlas:
    """Holds BLAS to one thread while any call is running.

    Its idle threads would spin on our cores, and its rounding depends on their number. The limit
    is process-wide, so users are counted.
    """

    def __init__(self) -> None:
        self.users = 0
        self.limit: Any = None
        self.renew_lock()

    def renew_lock(self) -> None:
        self.lock = threading.Lock()

    def __enter__(self) -> None:
        with self.lock:
            if self.users == 0:
                self.limit = _blas().limit(limits=1)
                _release_blas()
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if self.users == 0:
                self.limit.restore_original_limits()
                _release_blas()


_single_blas = _SingleBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_single_blas.renew_lock)
