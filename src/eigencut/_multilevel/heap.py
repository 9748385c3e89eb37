"""The priority queue of FM's moves."""

from typing import NamedTuple

from eigencut._runtime.jit import subroutine
from eigencut._typing import Floats, Ints

#: The column of `Heap.marks` that holds a vertex's place in the heap plus 1, or 0 if it is not in it.
PLACE = 0


class Heap(NamedTuple):
    """An addressable binary max-heap of vertices. Its size is passed beside it."""

    vertices: Ints
    keys: Floats
    marks: Ints  #: a row for each vertex, of which the heap owns one column


@subroutine
def _sift(heap: Heap, size: int, at: int, vertex: int, key: float) -> None:
    """Put a vertex in place `at`, and restore the heap's order. The newest of equal keys wins."""
    vertices, keys, marks = heap
    while at > 0 and keys[(at - 1) >> 1] <= key:
        parent = (at - 1) >> 1
        vertices[at], keys[at] = vertices[parent], keys[parent]
        marks[vertices[at], PLACE] = at + 1
        at = parent
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and keys[child + 1] > keys[child]:
            child += 1
        if keys[child] <= key:
            break
        vertices[at], keys[at] = vertices[child], keys[child]
        marks[vertices[at], PLACE] = at + 1
        at = child
    vertices[at], keys[at], marks[vertex, PLACE] = vertex, key, at + 1


@subroutine
def push(heap: Heap, size: int, vertex: int, key: float) -> int:
    """Add a vertex or change its key, and return the heap's new size."""
    at = heap.marks[vertex, PLACE] - 1
    if at < 0:
        at, size = size, size + 1
    _sift(heap, size, at, vertex, key)
    return size


@subroutine
def pop(heap: Heap, size: int) -> int:
    """Remove the top vertex, and return the heap's new size."""
    top, size = heap.vertices[0], size - 1
    _sift(heap, size, 0, heap.vertices[size], heap.keys[size])
    heap.marks[top, PLACE] = 0
    return size
