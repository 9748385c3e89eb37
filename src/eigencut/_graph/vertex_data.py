"""Reading what a caller gives for each vertex: numbers or labels, in vertex order or by name."""

from collections.abc import Hashable, Iterable, Mapping, Set, Sized
from contextlib import suppress
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from eigencut._graph.arrays import untracked
from eigencut._graph.foreign import is_frame
from eigencut._graph.graph import Graph
from eigencut._graph.names import as_objects, in_sorted_order, number_integers, number_objects
from eigencut._graph.result import VertexResult
from eigencut._typing import Array, Ints
from eigencut.errors import InputError


def _by_index(graph: Graph, values: Any, what: str) -> Any:
    """A pandas series or frame, by its index. Its order counts only where index or graph has no names."""
    index, numbered = values.index, isinstance(graph.names, range)
    is_default = index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
    if is_default and graph.names == range(len(index)):
        return values
    for spell in (lambda name: name, str):  # ids that were read from a file may be text on one side only
        row_of = {spell(name): row for row, name in enumerate(index)}
        rows = [row_of.get(spell(name), -1) for name in graph.names]
        if -1 not in rows and len(row_of) == len(index):
            return values.iloc[rows]
    if is_default or numbered:
        return values
    fault = f"lacks the vertex {graph.names[rows.index(-1)]!r}" if -1 in rows else "has repeats"
    raise InputError(
        f"the index of {what} {fault}; list each vertex once, or pass .to_numpy() to go by position"
    )


def _in_vertex_order(graph: Graph, values: Any, what: str) -> Any:
    """One entry a vertex, as an array or a list."""
    if isinstance(values, VertexResult):
        alike = isinstance(values.graph, Graph) and values.graph.names == graph.names
        values = values._entries() if alike else values.to_dict()
    if hasattr(values, "iloc"):
        values = _by_index(graph, values, what)
    if isinstance(values, Mapping):
        try:
            return [values[name] for name in graph.names]
        except KeyError as error:
            raise InputError(f"{what} has no entry for vertex {error.args[0]!r}; give one for each") from None
    if hasattr(values, "__array__") and np.ndim(values := untracked(values)):
        values = np.asarray(values)
    elif isinstance(values, Iterable) and not isinstance(values, Set | np.ndarray):
        may_never_end = not isinstance(values, Sized)
        values = list(islice(values, graph.n_vertices + 1) if may_never_end else values)
        if may_never_end and len(values) > graph.n_vertices:
            raise InputError(f"{what} has more than {graph.n_vertices:,} entries; give one for each vertex")
    else:
        raise InputError(f"{what} must be a sequence or a dict by vertex name, not {type(values).__name__}")
    if len(values) != graph.n_vertices:
        raise InputError(
            f"{what} has {len(values):,} entries; give one for each of the {graph.n_vertices:,} vertices"
        )
    return values


def vertex_numbers(graph: Graph, values: Any, what: str, *, columns: bool = False) -> Array:
    """One finite number a vertex, or a row of them if `columns` allows. Integers stay integers."""
    entries = _in_vertex_order(graph, values, what)
    try:
        numbers = np.asarray(entries)
        numbers = numbers.astype(np.float64) if numbers.dtype == object else numbers
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must hold real numbers: {error}") from None
    if numbers.dtype.kind not in "biuf":
        raise InputError(f"{what} must hold real numbers, not {numbers.dtype}")
    if numbers.ndim > 1 + columns:
        raise InputError(f"{what} has shape {numbers.shape}; give one number for each vertex")
    if not (finite := np.isfinite(numbers)).all():
        name = graph.names[int(np.nonzero(~finite)[0][0])]
        raise InputError(f"{what} is not finite at vertex {name!r}; replace such entries")
    return numbers


def vertex_index(graph: Graph, vertex: Any, what: str) -> int:
    """Find a vertex by its name; or by its index, where names are not whole numbers."""
    names = graph.names
    if isinstance(vertex, bool):
        raise InputError(f"{what}s must be vertices, not a mask; use np.flatnonzero on it")
    is_index = isinstance(vertex, Integral) and 0 <= int(vertex) < len(names)
    if is_index and names[vertex] == vertex:
        return int(vertex)
    if isinstance(vertex, Hashable) and vertex in graph.indices:
        return graph.indices[vertex]
    if is_index and not isinstance(names[vertex], Integral):
        return int(vertex)
    raise InputError(
        f"the {what} {vertex!r} is no vertex of the graph, whose names start {list(names[:3])!r}"
    )


def vertex_labels(graph: Graph, labels: Any) -> tuple[Ints, list[Hashable]]:
    """Number the parts from 0: the part of each vertex, and the label of each part.

    Parts follow the sorted labels, or first appearance where the labels cannot be sorted.
    """
    if is_frame(labels) and {"vertex", "cluster"} <= set(getattr(labels, "column_names", labels.columns)):
        labels = dict(zip(as_objects(labels["vertex"]), as_objects(labels["cluster"]), strict=True))
    entries = _in_vertex_order(graph, _from_communities(graph, labels), "labels")
    if isinstance(entries, np.ndarray) and entries.ndim != 1:
        raise InputError(f"labels has shape {entries.shape}; give one label for each vertex")
    codes, distinct = _numbered(entries)
    for code, label in enumerate(distinct):
        if isinstance(label, float | np.floating) and np.isnan(label):
            name = graph.names[int(np.argmax(codes == code))]
            raise InputError(f"the label of vertex {name!r} is NaN; give every vertex a label")
    return codes.astype(np.intp, copy=False), distinct


def _from_communities(graph: Graph, labels: Any) -> Any:
    """Labels by name if given one set of names a part, as NetworkX returns them; else the same labels."""
    if not isinstance(labels, list | tuple) or not all(isinstance(part, Set) for part in labels):
        return labels
    if len(labels) == graph.n_vertices and all(isinstance(part, Hashable) for part in labels):
        return labels  # frozen sets may themselves be labels
    numbers = {name: number for number, part in enumerate(labels) for name in part}
    for number, part in enumerate(labels):
        if shared := [name for name in part if numbers[name] != number]:
            raise InputError(f"vertex {shared[0]!r} is in several parts; keep it in one")
    return numbers


def _numbered(labels: Any) -> tuple[Ints, list[Any]]:
    if isinstance(labels, np.ndarray) and labels.dtype.kind == "i":
        return number_integers([labels])
    if isinstance(labels, np.ndarray) and labels.dtype != object:
        values, ranks = np.unique(labels, return_inverse=True)
        return ranks, values.tolist()
    try:
        codes, distinct = number_objects(labels)
    except TypeError as error:
        raise InputError(f"labels must be hashable, one for each vertex: {error}") from None
    with suppress(TypeError):
        return in_sorted_order(codes, distinct)
    return codes, distinct
