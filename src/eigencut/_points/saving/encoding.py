"""A state as JSON and named arrays, and back. Only the types listed here can be built from a file."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
from scipy import sparse

from eigencut._typing import Array
from eigencut.errors import InputError, Message


def pandas() -> Any:
    """Imported only for a model whose names need it."""
    return import_module("pandas")


def sparse_matrix(kind: Any, data: Array, indices: Array, indptr: Array, shape: tuple[int, int]) -> Any:
    """A matrix of a compressed SciPy class, with the indices checked that SciPy takes on trust."""
    if {indices.dtype.kind, indptr.dtype.kind} != {"i"} or (indptr[1:] < indptr[:-1]).any():
        raise ValueError("a sparse matrix must have integer indices, and rows that start in order")
    matrix = kind((data, indices, indptr), shape)
    matrix.check_format(full_check=True)
    return matrix


def random_state(key: Array, position: int, has_gauss: int, gauss: float) -> np.random.RandomState:
    """A Mersenne Twister. NumPy would read its key at any position, unchecked."""
    if not 0 <= position <= 624:
        raise ValueError(f"random_state has no position {position}")
    generator = np.random.RandomState()
    generator.set_state(("MT19937", key, position, has_gauss, gauss))
    return generator


def timestamp(utc: np.datetime64, zone: dt.tzinfo | None) -> Any:
    """A pandas Timestamp, in the unit of `utc`."""
    if not isinstance(zone, dt.tzinfo | None):  # pandas would take text for the name of a file
        raise ValueError(f"{zone!r} is not a time zone")
    return pandas().Timestamp(utc, tz="UTC").tz_convert(zone)


def _csr_parts(matrix: Any) -> dict[str, Any]:
    return {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr, "shape": matrix.shape}


def _zoned(moment: Any, zone: dt.tzinfo | None, fold: int) -> Any:
    return moment.replace(tzinfo=zone, fold=fold)


def _zoned_parts(moment: Any) -> tuple[Any, ...]:
    return moment.replace(tzinfo=None).isoformat(), moment.tzinfo, moment.fold


# For each type that JSON lacks: a value's parts (in order, or by name), and the value from its parts.
_TYPES: dict[str, tuple[Callable[[Any], Any], Callable[..., Any]]] = {
    "tuple": (list, lambda *items: items),
    "frozenset": (list, lambda *items: frozenset(items)),
    "dict": (dict.items, lambda *items: dict(items)),
    "range": (lambda v: (v.start, v.stop, v.step), range),
    "float": (lambda v: [str(v)], float),
    "bytes": (lambda v: [v.hex()], bytes.fromhex),
    "Decimal": (lambda v: [str(v)], Decimal),
    "UUID": (lambda v: [str(v)], UUID),
    "Path": (lambda v: [str(v)], Path),
    "date": (lambda v: [v.isoformat()], dt.date.fromisoformat),
    "time": (_zoned_parts, lambda text, *rest: _zoned(dt.time.fromisoformat(text), *rest)),
    "datetime": (_zoned_parts, lambda text, *rest: _zoned(dt.datetime.fromisoformat(text), *rest)),
    "timedelta": (lambda v: (v.days, v.seconds, v.microseconds), dt.timedelta),
    "timezone": (lambda v: [v.utcoffset(None)], dt.timezone),
    "ZoneInfo": (lambda v: [str(v)], ZoneInfo),
    "datetime64": (lambda v: (v.view("i8"), np.datetime_data(v.dtype)), np.datetime64),
    "timedelta64": (lambda v: (v.view("i8"), np.datetime_data(v.dtype)), np.timedelta64),
    "ndarray": (list, lambda *items: np.fromiter(items, object)),
    "RandomState": (lambda v: v.get_state()[1:], random_state),
    "csr_array": (_csr_parts, partial(sparse_matrix, sparse.csr_array)),
    "csr_matrix": (_csr_parts, partial(sparse_matrix, sparse.csr_matrix)),
    "Timestamp": (lambda v: (v.asm8, v.tzinfo), timestamp),
    "Timedelta": (lambda v: [v.asm8], lambda span: pandas().Timedelta(span)),
    "Period": (lambda v: (v.freqstr, v.ordinal), lambda *parts: pandas().Period(None, *parts)),
    "Interval": (lambda v: (v.left, v.right, v.closed), lambda *parts: pandas().Interval(*parts)),
    "NaTType": (lambda v: (), lambda: pandas().NaT),
    "NAType": (lambda v: (), lambda: pandas().NA),
}
_LIBRARIES = {"builtins", "datetime", "decimal", "numpy", "pandas", "pathlib", "scipy", "uuid", "zoneinfo"}
_PLAIN = {str, int, bool, type(None)}


def encoded(value: Any, path: str, arrays: dict[str, Array]) -> Any:
    """A value as JSON data. Arrays of numbers go into `arrays`, under their dotted `path` in the state."""
    value = _plainest(value)
    if type(value) in _PLAIN or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        arrays[path] = value
        return {"$array": path}
    if type(value) is list:
        if set(map(type, value)) <= _PLAIN:
            return value
        return [encoded(item, f"{path}.{at}", arrays) for at, item in enumerate(value)]
    if type(value) is dict and all(isinstance(key, str) and key.isidentifier() for key in value):
        return {key: encoded(item, f"{path}.{key}".lstrip("."), arrays) for key, item in value.items()}
    kind = "Path" if isinstance(value, Path) else type(value).__name__
    known = kind in _TYPES and type(value).__module__.partition(".")[0] in _LIBRARIES
    if not known or (kind == "RandomState" and "MT19937" not in str(value)):
        raise InputError(
            f"cannot save {path}, which is {value!r}: a model file holds only plain data, and no code; "
            "replace it with text or numbers, or use pickle"
        )
    parts = _TYPES[kind][0](value)
    return {f"${kind}": encoded(parts if isinstance(parts, dict) else list(parts), path, arrays)}


def _plainest(value: Any) -> Any:
    """An equal value, of a type that is stored."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, Message):
        return str(value)
    if isinstance(value, np.generic) and value.dtype.kind in "biufSU":
        return value.item()
    if isinstance(value, dt.tzinfo) and hasattr(value, "zone"):  # pytz, which pandas 2 uses
        return ZoneInfo(value.zone) if value.zone else dt.timezone(value.utcoffset(None) or dt.timedelta())
    if isinstance(value, tuple):
        return tuple(value)
    if isinstance(value, list):
        return list(value)
    return value.tocsr() if sparse.issparse(value) else value


def decoded(data: Any, arrays: dict[str, Array]) -> Any:
    """The inverse of `encoded`."""
    if isinstance(data, list):
        return data if set(map(type, data)) <= _PLAIN else [decoded(item, arrays) for item in data]
    if not isinstance(data, dict):
        return data
    tag = next(iter(data), "")
    if tag == "$array":
        return arrays[data[tag]]
    if tag.startswith("$"):
        if tag[1:] not in _TYPES:
            raise ValueError(f"the type {tag[1:]!r} is not known")
        (_, build), parts = _TYPES[tag[1:]], decoded(data[tag], arrays)
        return build(**parts) if isinstance(data[tag], dict) else build(*parts)
    return {key: decoded(item, arrays) for key, item in data.items()}
