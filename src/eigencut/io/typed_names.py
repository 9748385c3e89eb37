"""Numbering the names in a text file, which stay as they were typed."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from typing import TypeAlias

import numpy as np

from eigencut._graph.interning import Interner, Packed, pack
from eigencut._graph.names import number_integers, number_objects
from eigencut._typing import Ints

#: The names in a block of text: as text, as the plain integers that they all are, or packed.
Names: TypeAlias = list[str] | Ints | Packed
#: Whole numbers that print back as they were typed: "7", but not "007", "+7" or "7.0".
PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def normalized(name: str) -> str:
    """A name with its accents composed and its spaces plain: names that look the same are the same."""
    return unicodedata.normalize("NFC", name).replace("\u00a0", " ")


def as_integers(cells: Sequence[str]) -> Ints | None:
    """The cells as integers, if nothing is lost that way."""
    if not all(map(PLAIN_INTEGER.fullmatch, cells)):
        return None
    return np.fromiter(map(int, cells), np.int64, len(cells))


def number_cells(cells: list[str]) -> tuple[Ints, Sequence[Hashable]]:
    """A number for each name, and the distinct names: integers if all are plain integers."""
    codes, names = number_objects(cells)
    if (integers := as_integers(names)) is None:
        return _composed(codes, names)
    (order,), distinct = number_integers([integers])
    return order[codes], distinct


def _composed(codes: Ints, names: list[str]) -> tuple[Ints, list[str]]:
    if normalized(joined := "\n".join(names)) == joined:
        return codes, names
    order, distinct = number_objects(list(map(normalized, names)))
    return order[codes], distinct


class TypedNames:
    """`number_cells` for a large file, whose names arrive block by block."""

    def __init__(self) -> None:
        #: The integers themselves until the first other name comes, and from then on their numbers.
        self._parts: list[Ints] = []
        self._interner: Interner | None = None

    def extend(self, blocks: list[Names]) -> None:
        for names in blocks:
            self._add(names)

    def _add(self, names: Names) -> None:
        if isinstance(names, list) and (integers := as_integers(names)) is not None:
            names = integers
        if isinstance(names, np.ndarray) and self._interner is None:
            self._parts.append(names)
            return
        if self._interner is None:
            self._interner = Interner()
            self._parts = [self._interner.number(_packed(part)) for part in self._parts]
        self._parts.append(self._interner.number(_packed(names)))

    def finish(self) -> tuple[Ints, Sequence[Hashable]]:
        parts, self._parts = self._parts, []
        if self._interner is None:
            parts, integers = number_integers(parts)
            return np.concatenate(parts), integers
        return _composed(np.concatenate(parts), self._interner.distinct_texts())


def _packed(names: Names) -> Packed:
    if isinstance(names, Packed):
        return names
    encoded = [str(name).encode() for name in (names if isinstance(names, list) else names.tolist())]
    offsets = np.cumsum([0, *map(len, encoded)])
    return pack(np.frombuffer(b"".join(encoded), np.uint8), offsets[:-1], offsets[1:])
