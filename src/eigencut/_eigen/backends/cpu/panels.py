"""Allocating panels (see `simd`)."""

from __future__ import annotations

import ctypes
import functools
import math
from typing import Any

import numpy as np

from eigencut._typing import Array

_CACHE_LINE = 64


@functools.cache
def row_type(dtype: Any, lanes: int) -> np.dtype[Any]:
    """The record type of a panel's rows. ``panel["row"]`` is its plain view."""
    return np.dtype([("row", dtype, (lanes,))])


def empty_panels(shape: tuple[int, ...], row: np.dtype[Any]) -> Array:
    """An uninitialised array of rows that starts on a cache line."""
    size = math.prod(shape) * row.itemsize
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    skip = -ctypes.addressof(ctypes.c_char.from_buffer(raw.data)) % _CACHE_LINE
    return raw[skip : skip + size].view(row).reshape(shape)


def as_rows(values: Array, row: np.dtype[Any]) -> Array:
    """Numbers whose last axis is the lanes, as an array of rows."""
    return np.ascontiguousarray(values, row["row"].base).view(row)[..., 0]
