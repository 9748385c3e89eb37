"""The settings of one public call: its threads and device, and who hears of its progress."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Literal, get_args

from eigencut._runtime.blas import single_blas
from eigencut._runtime.machine import usable_cores
from eigencut._validation import check_choice, check_count
from eigencut.errors import InputError

Listener = Callable[[str, float | None], object]
Progress = bool | Listener | None
Device = Literal["cpu", "cuda"]

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_device: ContextVar[Device] = ContextVar("device", default="cpu")


def thread_count() -> int:
    """The threads that the current call may use: by default those of `joblib.parallel_config`, or all."""
    if (chosen := _threads.get()) is not None:
        return chosen
    joblib = sys.modules.get("joblib")  # nobody can have configured it without importing it
    if hasattr(joblib, "effective_n_jobs") and joblib and (jobs := joblib.parallel.get_active_backend()[1]):
        return int(joblib.effective_n_jobs(jobs))
    return usable_cores()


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
        stack.enter_context(single_blas())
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
