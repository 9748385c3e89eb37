"""Numbering the names in a text file, which stay as they were typed."""

import re
import unicodedata
from collections.abc import Hashable, Sequence

import numpy as np

from eigencut.arrays import Ints
from eigencut.graph.names import number_integers, number_objects

# Whole numbers that print back as they were typed: "7", but not "007", "+7" or "7.0".
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def normalized(name: str) -> str:
    """A name with its accents composed, so that names which look the same are the same."""
    return unicodedata.normalize("NFC", name)


def as_integers(cells: Sequence[str]) -> Ints | None:
    """The cells as integers, if nothing is lost that way."""
    if not all(map(_PLAIN_INTEGER.fullmatch, cells)):
        return None
    return np.fromiter(map(int, cells), np.int64, len(cells))


class TypedNames:
    """Collects names block by block. They end up as integers if all are plain integers."""

    def __init__(self) -> None:
        self._cells: list[str] = []

    def add(self, cells: list[str]) -> None:
        self._cells += cells

    def finish(self) -> tuple[Ints, Sequence[Hashable]]:
        """The number of each name added, and the distinct names."""
        codes, names = number_objects(self._cells)
        if (integers := as_integers(names)) is not None:
            (order,), distinct = number_integers([integers])
        else:
            order, distinct = number_objects(list(map(normalized, names)))
        return order[codes], distinct
