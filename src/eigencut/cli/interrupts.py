"""Ctrl-C, also while Numba is compiling."""

import signal
import threading
import traceback
from types import FrameType

_RETRY_SECONDS = 0.02


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Raise KeyboardInterrupt, but not under LLVM, whose callbacks would print it and carry on."""
    modules = (caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame))
    if not any(module.startswith("llvmlite.binding") for module in modules):
        raise KeyboardInterrupt
    threading.Timer(_RETRY_SECONDS, signal.raise_signal, [number]).start()


def handle_interrupts() -> None:
    """Take over Ctrl-C, unless this process ignores it or handles it in its own way."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if on_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
