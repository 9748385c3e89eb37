"""Moving arrays to the device, and launching the kernels of kernels.cu."""

from __future__ import annotations

import functools
from importlib import resources
from typing import Protocol, TypeAlias

import numpy as np

from eigencut._typing import Array

#: A precision.
Real: TypeAlias = type[np.float32] | type[np.float64]
_Index: TypeAlias = type[np.int64] | type[np.uint32]

#: Threads in a block, and the rows that it takes at a time. Four threads, a *team*, share a row.
THREADS, ROWS_PER_BLOCK = 256, 64
#: A row of more entries than this is shared among `MEDIUM_TEAMS` teams, or among a whole block's.
SHORT_ROW, MEDIUM_TEAMS = 32, 8

_C_TYPES = {np.float32: "float", np.float64: "double"}


class _Pointer(Protocol):
    ptr: int


class DeviceArray(Protocol):
    """What is used of a CuPy array."""

    shape: tuple[int, ...]
    size: int
    data: _Pointer

    def __getitem__(self, index: int | tuple[int, ...]) -> DeviceArray: ...

    def astype(self, dtype: Real | _Index, *, copy: bool = True) -> DeviceArray: ...

    def get(self) -> Array: ...


def upload(array: Array | DeviceArray, dtype: Real | _Index | None = None) -> DeviceArray:
    """An array as a C-ordered one on the device. It is converted there, which is quicker."""
    import cupy

    there: DeviceArray = cupy.asarray(array, order="C")
    return there if dtype is None else there.astype(dtype, copy=False)


def empty(shape: int | tuple[int, ...], dtype: Real = np.float64) -> DeviceArray:
    """An uninitialised array from CuPy's pool."""
    import cupy

    return cupy.empty(shape, dtype)


def blocks_for(items: int, each: int) -> int:
    """How many blocks take this many items."""
    return -(-items // each)


class Kernels:
    """The kernels that compute in the type `real`, on panels of the type `stored`."""

    def __init__(self, real: Real, stored: Real) -> None:
        import cupy

        definitions = (
            f"typedef {_C_TYPES[real]} Real;\ntypedef {_C_TYPES[stored]} Stored;\n"
            f"constexpr int {THREADS=}, {SHORT_ROW=}, {MEDIUM_TEAMS=};\n"
        )
        source = resources.files("eigencut._eigen.backends.cuda").joinpath("kernels.cu").read_text()
        self._function = functools.cache(cupy.RawModule(code=definitions + source).get_function)

    def launch(self, name: str, blocks: int, *args: DeviceArray | Array | float | None) -> None:
        """Queue a kernel. Integers arrive as 64-bit ones, floats as doubles, and None as null."""
        self._function(name)((blocks,), (THREADS,), tuple(0 if arg is None else arg for arg in args))


def kernels(real: Real, stored: Real | None = None) -> Kernels:
    """The kernels for the current device; by default for panels of the type `real`."""
    import cupy

    key = cupy.cuda.runtime.getDevice(), real, stored or real
    return _loaded.get(key) or _loaded.setdefault(key, Kernels(*key[1:]))


_loaded: dict[tuple[int, Real, Real], Kernels] = {}
