"""Finding CuPy and a device, moving arrays there, and launching the kernels of kernels.cu."""

from __future__ import annotations

import functools
from importlib import resources
from typing import Any, TypeAlias

import numpy as np

from eigencut.errors import InputError

#: A CuPy array.
DeviceArray: TypeAlias = Any

#: Threads in a block, and the rows that it takes at a time.
THREADS, CREWS = 256, 64
#: A row of more entries than this is shared among `MEDIUM_CREWS` crews, or among a whole block's.
SHORT_ROW, MEDIUM_CREWS = 32, 8
#: Passed to a kernel in place of an array that is not there.
NULL = 0

_C_TYPES = {"float32": "float", "float64": "double"}


def require_device() -> None:
    """Refuse, with the reason and the way out, unless kernels can be run."""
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


def upload(array: Any, dtype: Any = None) -> DeviceArray:
    """An array as a C-ordered one on the device. It is converted there, which is quicker."""
    import cupy

    there = cupy.asarray(array, order="C")
    return there if dtype is None else there.astype(dtype, copy=False)


def empty(shape: int | tuple[int, ...], dtype: Any = np.float64) -> DeviceArray:
    """An uninitialised array from CuPy's pool."""
    import cupy

    return cupy.empty(shape, dtype)


def blocks_for(items: int, each: int) -> int:
    """How many blocks take this many items."""
    return -(-items // each)


class Kernels:
    """The kernels that compute in the type `real`, on panels of the type `stored`."""

    def __init__(self, real: np.dtype[Any], stored: np.dtype[Any]) -> None:
        import cupy

        definitions = (
            f"typedef {_C_TYPES[real.name]} Real;\ntypedef {_C_TYPES[stored.name]} Stored;\n"
            f"constexpr int {THREADS=}, {SHORT_ROW=}, {MEDIUM_CREWS=};\n"
        )
        source = resources.files("eigencut._eigen.backends.cuda").joinpath("kernels.cu").read_text()
        self._function = functools.cache(cupy.RawModule(code=definitions + source).get_function)

    def launch(self, name: str, blocks: int, *args: Any) -> None:
        """Queue a kernel. Python's integers arrive as 64-bit ones, and its floats as doubles."""
        self._function(name)((blocks,), (THREADS,), args)


def kernels(real: Any, stored: Any = None) -> Kernels:
    """The kernels for the current device; by default for panels of the type `real`."""
    import cupy

    return _loaded(
        cupy.cuda.runtime.getDevice(), np.dtype(real), np.dtype(real if stored is None else stored)
    )


@functools.cache
def _loaded(device: int, real: np.dtype[Any], stored: np.dtype[Any]) -> Kernels:
    return Kernels(real, stored)
