"""Sharing one kernel's chunks among threads in native code, where a hand-over takes a microsecond.

A caller posts a task on its *board*, an array of words. Workers that watch the board claim chunks from the
back while the caller claims them from the front, so nobody waits for a thread that has not begun, and each
tends to meet the same rows again. No worker needs the GIL until it stops watching.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils

from eigencut._runtime.jit import compiled, subroutine
from eigencut._typing import Ints

# The words of a board, each on a cache line of its own.
_UNCLAIMED, _UNFINISHED, _BACK, _TASK, _ARGUMENTS, _YIELD, DISMISSALS, _WORDS = range(0, 128, 16)
# A waiting thread offers its core to others after so many looks, and a worker leaves after so many offers.
_LOOKS, _PATIENCE = 1000, 2000

intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic  # whose callers omit the first argument
_WORD = ir.IntType(64)
_TASK_TYPE = ir.FunctionType(ir.VoidType(), [_WORD] * 3)


def new_board() -> Ints:
    """A board without a task."""
    board = np.zeros(_WORDS, np.int64)
    if sys.platform == "win32":
        offer = ctypes.windll.kernel32.SwitchToThread
    else:
        offer = ctypes.CDLL(None).sched_yield
    board[_YIELD] = ctypes.cast(offer, ctypes.c_void_p).value or 0
    return board


def _atomic(operation: str) -> Any:
    """An intrinsic ``(board, word, value)`` that returns the word as it was."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = builder.gep(
            context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]]
        )
        if operation == "load":
            return builder.load_atomic(word, "acquire", 8)
        return builder.atomic_rmw(operation, word, values[2], "acq_rel")

    return intrinsic(lambda _, board, word, value: (types.int64(board, types.int64, types.int64), emit))


_load, _add, _exchange = map(_atomic, ("load", "add", "xchg"))


@intrinsic
def _invoke(_: Any, address: Any, a: Any, b: Any, c: Any) -> Any:
    """Call the C function at an address with three words."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.call(builder.inttoptr(values[0], _TASK_TYPE.as_pointer()), values[1:])
        return context.get_dummy_value()

    return types.none(*[types.int64] * 4), emit


@intrinsic
def _as_task(typing_context: Any, kernel: Any, bounds: Any, arguments: Any) -> Any:
    """The addresses of a C function ``(packed, first, last)`` that calls a kernel, and of its `packed`."""
    part = types.Tuple([bounds, types.int64, types.int64])
    call = kernel.get_call_type(typing_context, (*arguments, part), {})

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        packed = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, values[1:]))
        task = ir.Function(builder.module, _TASK_TYPE, builder.module.get_unique_name("task"))
        task.linkage = "internal"
        body, callee = ir.IRBuilder(task.append_basic_block()), kernel.dispatcher.overloads[call.args]
        unpacked = body.load(body.inttoptr(task.args[0], packed.type))
        given = cgutils.unpack_tuple(body, body.extract_value(unpacked, 1), len(arguments))
        given.append(context.make_tuple(body, part, [body.extract_value(unpacked, 0), *task.args[1:]]))
        context.add_linking_libs([callee.library])
        context.call_internal_no_propagate(body, callee.fndesc, call, given)
        body.ret_void()
        addresses = [builder.ptrtoint(pointer, _WORD) for pointer in (task, packed)]
        return context.make_tuple(builder, signature.return_type, addresses)

    return types.UniTuple(types.int64, 2)(kernel, bounds, arguments), emit


@subroutine
def _fork_join(board: Ints, task: int, arguments: int, count: int) -> None:
    if not len(board):
        _invoke(task, arguments, 0, count)
        return
    board[_TASK], board[_ARGUMENTS], board[_UNFINISHED], board[_BACK] = task, arguments, count, count
    _exchange(board, _UNCLAIMED, count)
    front = looks = 0
    while _add(board, _UNCLAIMED, -1) > 0:
        _invoke(task, arguments, front, front + 1)
        front += 1
    _add(board, _UNFINISHED, -front)
    while _load(board, _UNFINISHED, 0):
        looks += 1
        if looks % (8 * _LOOKS) == 0:
            _invoke(board[_YIELD], 0, 0, 0)


@compiled
def watch(board: Ints, dismissals: int) -> None:
    """Help with a board's tasks until none has come for a millisecond or two, or `dismissals` is outdated."""
    looks = 0
    while looks < _LOOKS * _PATIENCE and _load(board, DISMISSALS, 0) == dismissals:
        looks += 1
        # A task cannot be replaced while one of its chunks is claimed, so it is read only then.
        if _load(board, _UNCLAIMED, 0) > 0 and _add(board, _UNCLAIMED, -1) > 0:
            last, looks = _add(board, _BACK, -1), 0
            _invoke(board[_TASK], board[_ARGUMENTS], last - 1, last)
            _add(board, _UNFINISHED, -1)
        elif looks % _LOOKS == 0:
            _invoke(board[_YIELD], 0, 0, 0)


def launcher(source: Callable[..., None]) -> Callable[..., None]:
    """The source of a kernel ``(board, bounds, count, *arguments)`` that runs `source` on all chunks.

    `source` may not allocate or raise: threads that counted references to one array would queue for it.
    """
    options: Any = {
        "error_model": "numpy",
        "_nrt": False,
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
    }
    inner = njit(**options)(source)

    def launch(board: Ints, bounds: Ints, count: int, *arguments: Any) -> None:
        task, packed = _as_task(inner, bounds, arguments)
        _fork_join(board, task, packed, count)

    launch.__qualname__ = f"{source.__module__}.{source.__name__}.launch"  # for a symbol of its own
    return launch
