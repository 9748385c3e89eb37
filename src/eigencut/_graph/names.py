"""Numbering vertex names: integers in ascending order, and others in order of first appearance."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import chain, count, pairwise
from typing import Any

import numpy as np

from eigencut._runtime.pool import free_threads, parallel_map
from eigencut._typing import Ints

# Integers that span at most this many values for each mention are numbered by a look-up table.
_DENSE_SPAN = 4
# From this many names on, pyarrow's hash table repays its import.
_FEWEST_FOR_ARROW = 200_000
# Runs of names that are numbered side by side. With more, joining their dictionaries costs what is gained.
_MOST_RUNS = 4
# Entries that one thread takes at a time.
_SPAN = 1 << 17


def load_arrow() -> Any:
    """pyarrow with the modules that we use. Its import outlasts a small job, so it waits for a need."""
    import pyarrow.compute
    import pyarrow.csv

    return pyarrow


def in_spans(work: Callable[[slice], Any], length: int) -> list[Any]:
    """Call `work` on consecutive slices of a length, on all threads."""
    return parallel_map(work, [slice(start, start + _SPAN) for start in range(0, length, _SPAN)])


def number_objects(items: Iterable[Any]) -> tuple[Ints, list[Any]]:
    """A number for each item, and the distinct items in order of first appearance."""
    index: defaultdict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(index.__getitem__, items), np.int32), list(index)


def in_sorted_order(codes: Ints, names: list[Any]) -> tuple[Ints, list[Any]]:
    """Number the same items by the order of their distinct `names`."""
    order = sorted(range(len(names)), key=names.__getitem__)
    return np.argsort(order).astype(np.int32)[codes], [names[at] for at in order]


def number_arrow(parts: Sequence[Any]) -> tuple[Ints, list[Any]]:
    """`number_objects` for Arrow arrays of one type and without nulls, part after part."""
    items = load_arrow().chunked_array(parts)

    def encode(run: Any) -> tuple[Ints, Any]:
        chunks = run.dictionary_encode().chunks
        return np.concatenate([np.from_dlpack(chunk.indices) for chunk in chunks]), chunks[-1].dictionary

    bounds = np.unique(np.linspace(0, len(items), 1 + min(free_threads(), _MOST_RUNS), dtype=int))
    runs = parallel_map(encode, [items[start:stop] for start, stop in pairwise(bounds.tolist())])
    if len(runs) == 1:
        return runs[0][0], runs[0][1].to_pylist()
    common, distinct = encode(load_arrow().chunked_array([dictionary for _, dictionary in runs]))
    tables = np.split(common, np.cumsum([len(dictionary) for _, dictionary in runs]))
    return np.concatenate([tables[at][codes] for at, (codes, _) in enumerate(runs)]), distinct.to_pylist()


def interleaved(columns: Sequence[Any]) -> Any:
    """The entries of Arrow arrays of one type and length, row after row."""
    arrow = load_arrow()
    order = np.arange(len(columns) * len(columns[0])).reshape(len(columns), -1).T.ravel()
    indices = arrow.Array.from_buffers(arrow.int64(), len(order), [None, arrow.py_buffer(order)])
    return arrow.concat_arrays(columns).take(indices)


def number_integers(parts: Sequence[Ints]) -> tuple[Ints, list[int]]:
    """A number for each integer, part after part, and the distinct integers in ascending order."""
    integers = np.concatenate(parts)
    low, high = (int(integers.min()), int(integers.max())) if len(integers) else (0, -1)
    if low < 0 or high > _DENSE_SPAN * len(integers):
        return _number_sparse_integers(integers)
    present = np.zeros(high + 1, bool)
    in_spans(lambda at: present.__setitem__(integers[at].astype(np.intp), True), len(integers))
    codes = integers.astype(np.int32, copy=False)
    if present.all():
        return codes, list(range(high + 1))
    number = np.cumsum(present, dtype=np.int32) - 1
    in_spans(lambda at: np.copyto(codes[at], number[integers[at]]), len(integers))
    return codes, np.flatnonzero(present).tolist()


def _number_sparse_integers(integers: Ints) -> tuple[Ints, list[int]]:
    codes: Any = slice(None)
    if len(integers) >= _FEWEST_FOR_ARROW:  # then sort each only once
        codes, met = number_arrow([integers])
        integers = np.array(met, integers.dtype)
    distinct, ranks = np.unique(integers, return_inverse=True)
    return ranks.astype(np.int32)[codes], distinct.tolist()


def number_columns(columns: Sequence[Any]) -> tuple[list[Ints], Sequence[Hashable]]:
    """Number the names in columns of one length, as met row by row. Any hashable names will do."""
    integers = [array for column in columns if (array := _as_integers(column)) is not None]
    if len(integers) == len(columns) and np.result_type(*integers).kind != "f":
        codes, names = number_integers(integers)
        return np.split(codes, len(columns)), names
    if arrays := _as_arrow(columns):
        codes, names = number_arrow([interleaved(arrays)])
    else:
        codes, names = number_objects(chain.from_iterable(zip(*map(as_objects, columns), strict=True)))
    if all(isinstance(name, int | np.integer) for name in names):
        codes, names = in_sorted_order(codes, names)
    return [codes[at :: len(columns)] for at in range(len(columns))], names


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


def _as_arrow(columns: Sequence[Any]) -> list[Any]:
    """Long typed columns as Arrow arrays, if all hold text or all hold floats, and none has a gap."""
    untyped = any(isinstance(each, list | tuple) or getattr(each, "dtype", "") == object for each in columns)  # noqa: E721
    if untyped or len(columns[0]) < _FEWEST_FOR_ARROW:
        return []
    arrow = load_arrow()
    with suppress(arrow.ArrowException, TypeError, UnicodeError):
        arrays = arrow.table(list(columns), names=[""] * len(columns)).columns
        kinds = {str(getattr(array.type, "value_type", array.type)) for array in arrays}
        for common, accepted in (("large_string", {"string", "large_string"}), ("double", {"double"})):
            if kinds <= accepted and not any(array.null_count for array in arrays):
                return [array.cast(common).combine_chunks() for array in arrays]
    return []


def as_objects(column: Any) -> Iterable[Any]:
    """The entries of any library's column as Python's own objects."""
    if hasattr(column, "to_pylist"):  # Arrow
        return column.to_pylist()
    keeps_type = isinstance(column, np.ndarray) and column.dtype.kind in "mM"  # tolist gives bare counts
    return column.tolist() if hasattr(column, "tolist") and not keeps_type else column
