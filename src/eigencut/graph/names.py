"""Numbering vertex names: integers in ascending order, and others in order of first appearance."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from itertools import count
from typing import Any

import numpy as np

from eigencut.arrays import Ints

# Integers that span at most this many values for each mention are numbered by a look-up table.
_DENSE_SPAN = 4


def number_objects(items: Collection[Any]) -> tuple[Ints, list[Any]]:
    """A number for each item, and the distinct items in order of first appearance."""
    index: defaultdict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(index.__getitem__, items), np.int32, len(items)), list(index)


def number_integers(parts: Sequence[Ints]) -> tuple[list[Ints], list[int]]:
    """A number for each integer of each part, and the distinct integers in ascending order."""
    filled = [part for part in parts if len(part)]
    if not filled:
        return [part.astype(np.int32) for part in parts], []
    low, high = min(int(part.min()) for part in filled), max(int(part.max()) for part in filled)
    if low < 0 or high > _DENSE_SPAN * sum(map(len, parts)):
        distinct, codes = np.unique(np.concatenate(parts), return_inverse=True)
        return np.split(
            codes.astype(np.int32), np.cumsum([len(part) for part in parts[:-1]])
        ), distinct.tolist()
    present = np.zeros(high + 1, bool)
    for part in parts:
        present[part] = True
    if present[low:].all():
        return [np.subtract(part, low, dtype=np.int32, casting="unsafe") for part in parts], list(
            range(low, high + 1)
        )
    number = np.cumsum(present, dtype=np.int32) - 1
    return [number.take(part) for part in parts], np.flatnonzero(present).tolist()


def number_columns(columns: Sequence[Any]) -> tuple[list[Ints], Sequence[Hashable]]:
    """Number the names in columns of one length, as met row by row. Any hashable names will do."""
    arrays = [_integer_array(column) for column in columns]
    integers = [array for array in arrays if array is not None]
    if len(integers) == len(columns) and (not columns or np.result_type(*integers).kind != "f"):
        return number_integers(integers)
    interleaved: list[Any] = [None] * (len(columns) * len(columns[0]))
    for at, column in enumerate(columns):
        interleaved[at :: len(columns)] = _as_list(column)
    codes, names = number_objects(interleaved)
    if all(isinstance(name, int | np.integer) for name in names):
        order = sorted(range(len(names)), key=names.__getitem__)
        codes, names = np.argsort(order).astype(np.int32)[codes], [names[at] for at in order]
    return [codes[at :: len(columns)] for at in range(len(columns))], names


def _integer_array(column: Any) -> Ints | None:
    if not hasattr(column, "__array__"):
        return None
    array = np.asarray(column)
    return array if array.dtype.kind in "iu" else None


def _as_list(column: Any) -> list[Any]:
    for method in ("to_pylist", "tolist"):
        if hasattr(column, method):
            return getattr(column, method)()
    return list(column)
