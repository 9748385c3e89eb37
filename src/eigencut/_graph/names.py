"""Numbering vertex names: integers in ascending order, and others in order of first appearance."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import chain, count
from typing import Any

import numpy as np

from eigencut._graph.interning import Interner, pack
from eigencut._typing import Array, Ints

# Integers that span at most this many values for each mention are numbered by a look-up table.
_DENSE_SPAN = 4
# Other arrays are numbered this many rows at a time, by compiled code if they have more.
_BATCH_ROWS = 1 << 18


def number_objects(items: Iterable[Any]) -> tuple[Ints, list[Any]]:
    """A number for each item, and the distinct items in order of first appearance."""
    index: defaultdict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(index.__getitem__, items), np.int32), list(index)


def number_integers(parts: Sequence[Ints]) -> tuple[list[Ints], list[int]]:
    """A number for each integer of each part, and the distinct integers in ascending order."""
    filled = [part for part in parts if len(part)]
    if not filled:
        return [part.astype(np.int32) for part in parts], []
    low, high = min(int(part.min()) for part in filled), max(int(part.max()) for part in filled)
    if low < 0 or high > _DENSE_SPAN * sum(map(len, parts)):
        return _number_sparse_integers(parts)
    present = np.zeros(high + 1, bool)
    for part in parts:
        present[part] = True
    if present[low:].all():
        return [np.subtract(part, low, dtype=np.int32) for part in parts], list(range(low, high + 1))
    number = np.cumsum(present, dtype=np.int32) - 1
    return [number[part] for part in parts], np.flatnonzero(present).tolist()


def _number_sparse_integers(parts: Sequence[Ints]) -> tuple[list[Ints], list[int]]:
    codes, distinct = _number_array(np.concatenate(parts))
    order = np.argsort(distinct)
    codes = np.argsort(order).astype(np.int32)[codes]
    return np.split(codes, np.cumsum([len(part) for part in parts[:-1]])), distinct[order].tolist()


def _number_array(array: Array) -> tuple[Ints, Array]:
    """`number_objects` for an array whose entries are equal exactly when their bytes are."""
    if len(array) <= _BATCH_ROWS:
        codes, distinct = number_objects(array.tolist())
        return codes, np.array(distinct, array.dtype)
    interner, codes = Interner(), np.empty(len(array), np.int32)
    for start in range(0, len(array), _BATCH_ROWS):
        rows = np.ascontiguousarray(array[start : start + _BATCH_ROWS])
        offsets = np.arange(len(rows) + 1) * array.itemsize
        codes[start : start + _BATCH_ROWS] = interner.number(
            pack(rows.view(np.uint8), offsets[:-1], offsets[1:])
        )
    return codes, interner.distinct_items(array.dtype)


def number_columns(columns: Sequence[Any]) -> tuple[list[Ints], Sequence[Hashable]]:
    """Number the names in columns of one length, as met row by row. Any hashable names will do."""
    integers = [array for column in columns if (array := _as_integers(column)) is not None]
    if len(integers) == len(columns) and (not columns or np.result_type(*integers).kind != "f"):
        return number_integers(integers)
    if all(isinstance(column, list | tuple) for column in columns):
        interleaved, names = number_objects(chain.from_iterable(zip(*columns, strict=True)))
        codes = [interleaved[at :: len(columns)] for at in range(len(columns))]
    else:
        codes, names = _join([_number_column(column) for column in columns])
    if all(isinstance(name, int | np.integer) for name in names):
        order = sorted(range(len(names)), key=names.__getitem__)
        rank = np.argsort(order).astype(np.int32)
        return [rank[part] for part in codes], [names[at] for at in order]
    return codes, names


def _as_integers(column: Any) -> Ints | None:
    """A column as an array, if it holds nothing but integers that fit one."""
    if isinstance(column, list | tuple | range):
        with suppress(OverflowError):
            if all(type(name) is int for name in column[:1]) and set(map(type, column)) <= {int}:
                return np.fromiter(column, np.int64, len(column))
        return None
    declared = str(getattr(column, "dtype", getattr(column, "type", "")))  # NumPy, pandas, Arrow, Torch
    if "int" in declared.lower() and (array := np.asarray(column)).dtype.kind in "iu":
        return array
    return None


def _number_column(column: Any) -> tuple[Ints, list[Any]]:
    """`number_objects`, by the quickest means that the column's type offers."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "SU":
        codes, distinct = _number_array(column)
        return codes, distinct.tolist()
    if hasattr(column, "factorize") and column.dtype != object:  # pandas
        codes, distinct = column.factorize(use_na_sentinel=False)
        return codes, distinct.tolist()
    if hasattr(column, "dictionary_encode"):  # Arrow
        whole = column.combine_chunks() if hasattr(column, "chunks") else column
        plain = whole.dictionary_decode() if hasattr(whole, "dictionary") else whole
        encoded = plain.dictionary_encode(null_encoding="encode")
        return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    keeps_type = isinstance(column, np.ndarray) and column.dtype.kind in "mM"  # tolist gives bare counts
    return number_objects(column.tolist() if hasattr(column, "tolist") and not keeps_type else column)


def _join(numbered: Sequence[tuple[Ints, list[Any]]]) -> tuple[list[Ints], list[Any]]:
    """Give columns that were numbered one by one a common numbering, as if met row by row."""
    first_rows = [
        np.searchsorted(np.maximum.accumulate(codes), np.arange(len(names))) for codes, names in numbered
    ]
    order = np.argsort(np.concatenate(first_rows), kind="stable")
    met = list(chain.from_iterable(names for _, names in numbered))
    common = np.empty(len(met), np.int32)
    common[order], names = number_objects(map(met.__getitem__, order.tolist()))
    tables = np.split(common, np.cumsum([len(rows) for rows in first_rows[:-1]]))
    return [table[codes] for table, (codes, _) in zip(tables, numbered, strict=True)], names
