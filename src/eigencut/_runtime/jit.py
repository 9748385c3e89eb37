"""The `kernel` decorator: Numba code that a small job need not wait for."""

from __future__ import annotations

import functools
import hashlib
import re
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from eigencut._runtime.context import report_progress
from eigencut._version import __version__
from eigencut.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

# A call whose largest array has more entries than this is always compiled.
_SMALL = 20_000
# Seconds that a process spends interpreting before compiling becomes the better bargain.
_PATIENCE = 1.5
# An import at the top level of a module: the only kind that a kernel can see.
_IMPORT = re.compile(rb"\n(?:from|import) (eigencut[\w.]*)(?: import (\([^)]*|.*))?")
_PACKAGE_PARENT = Path(__file__).parents[2]
_subroutines: list[Callable[..., Any]] = []


@functools.cache
def _module_source(module: str) -> tuple[bytes, list[str]]:
    """The hash of a module of this package, and the names in it that may be modules which it imports."""
    path = _PACKAGE_PARENT.joinpath(*module.split("."))
    for file in (f"{path}.py", f"{path}/__init__.py"):
        with suppress(OSError):
            source = Path(file).read_bytes()
            imported = []
            for home, names in _IMPORT.findall(source):
                imported.append(home.decode())
                if (_PACKAGE_PARENT / imported[-1].replace(".", "/")).is_dir():
                    imported += [f"{home.decode()}.{name}" for name in re.findall(r"\w+", names.decode())]
            return hashlib.sha256(source).digest(), imported
    return b"", []


@functools.cache
def _source_stamp(module: str) -> str:
    """A hash of the release, a module, and all of this package that it imports, however indirectly."""
    reached = [module]
    for name in reached:
        reached += [other for other in dict.fromkeys(_module_source(name)[1]) if other not in reached]
    # The package's own __init__ lists public names, and holds nothing that a kernel uses but the version.
    sources = [_module_source(name)[0] for name in reached if name != "eigencut"]
    return hashlib.sha256(b"".join([__version__.encode(), *sources])).hexdigest()


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Hold back Ctrl-C for the moment that one kernel takes to compile: LLVM's callbacks would swallow it."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    held: list[tuple[Any, ...]] = []
    signal.signal(signal.SIGINT, lambda *details: held.append(details))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            handler(*held[0])


def _is_small(argument: Any) -> bool:
    if isinstance(argument, tuple):
        return all(map(_is_small, argument))
    return not isinstance(argument, np.ndarray) or argument.size <= _SMALL


class _Kernel:
    """A function that runs compiled, or as plain Python while that is quicker than compiling."""

    interpreted_seconds, is_chosen = 0.0, False

    def __init__(self, source: Callable[..., Any], *, portable: bool, launches: bool = False) -> None:
        functools.update_wrapper(self, source)
        self.source = source
        self.portable, self.launches = portable, launches
        self.stamp = _source_stamp(source.__module__)  # now, while the files are those that were imported
        self.run: Callable[..., Any] = self._choose

    @functools.cached_property
    def dispatcher(self) -> Any:
        from numba import njit

        from eigencut._runtime.fork_join import launcher
        from eigencut._runtime.kernel_cache import KernelCache

        for source in _subroutines:
            _register(source)
        options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        dispatcher: Any = njit(**options)(launcher(self.source) if self.launches else self.source)
        with suppress(RuntimeError):  # no cache folder is writable
            dispatcher._cache = KernelCache(self.source, self.stamp)
        dispatcher.compile = _interrupts_deferred()(dispatcher.compile)
        return dispatcher

    @functools.cached_property
    def shared(self) -> _Kernel:
        """The form whose `dispatcher` runs this kernel on several threads; see `Chunks`."""
        return _Kernel(self.source, portable=self.portable, launches=True)

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self.dispatcher._numba_type_

    @functools.cached_property
    def on_disk(self) -> bool:
        """Whether compiled code is waiting in Numba's cache."""
        return self.dispatcher.stats.cache_path is not None and self.dispatcher._cache.has_code()

    def is_compiled(self, args: tuple[Any, ...]) -> bool:
        """Whether to call the `dispatcher` with these arguments, and not to `interpret` them."""
        if self.is_chosen:
            return True
        if not has_compiler():
            if self.portable:
                return False
            raise InputError("a job of this size needs compiled code; unset NUMBA_DISABLE_JIT")
        if not self.on_disk:
            if self.portable and _is_small(args) and _Kernel.interpreted_seconds < _PATIENCE:
                return False
            report_progress("compiling (first run only)")
        self.run, self.is_chosen = self.dispatcher, True
        return True

    def _choose(self, *args: Any) -> Any:
        return self.run(*args) if self.is_compiled(args) else self.interpret(*args)

    def interpret(self, *args: Any) -> Any:
        start = time.perf_counter()
        with np.errstate(all="ignore"):
            result = self.source(*args)
        _Kernel.interpreted_seconds += time.perf_counter() - start
        return result

    def __call__(self, *args: Any) -> Any:
        return self.run(*args)


def has_compiler() -> bool:
    """Whether kernels can be compiled, which ``NUMBA_DISABLE_JIT=1`` forbids."""
    from numba.core import config

    return not vars(config)["DISABLE_JIT"]


def kernel(source: Function) -> Function:
    """Compile a function with Numba: cached, without the GIL, and only once it pays.

    Small calls run as plain Python until compiled code exists, and must give the same bits that
    way. So keep to float64, avoid integer overflow, and leave functions such as ``exp`` to NumPy.
    Arguments are positional.
    """
    return cast(Function, _Kernel(source, portable=True))


def compiled(source: Function) -> Function:
    """Like `kernel`, for code that has no plain-Python meaning and is always compiled."""
    return cast(Function, _Kernel(source, portable=False))


def subroutine(source: Function) -> Function:
    """Mark a function that only kernels call. It is compiled into them, or interpreted with them.

    It may not allocate: reference counting is off, as counting each array argument would cost more
    than a short call.
    """
    _subroutines.append(source)
    return source


@functools.cache
def _register(source: Callable[..., Any]) -> None:
    """Tell Numba of a subroutine. That waits for the first kernel, since Numba is slow to import."""
    from numba.extending import register_jitable

    register_jitable(error_model="numpy", _nrt=False)(source)
