"""Cells as people and spreadsheets write them: numbers with either decimal mark, and names as typed."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from eigencut._graph.edge_list import Place
from eigencut._graph.names import in_sorted_order, load_arrow, number_arrow, number_integers, number_objects
from eigencut._typing import Floats, Ints
from eigencut.errors import InputError
from eigencut.io.messages import quoted, refusal

_SPACERS = " '\u00a0\u2009\u202f\u2019"
_MISSING = re.compile(r"(?i:|--?|\?|\.|n/?a|nan|null|none|-?inf(inity)?)|#[A-Z/0]+[!?]?")
#: Whole numbers that print back as they were typed: "7", but not "007", "+7" or "7.0".
PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
# Apostrophes already there count as part of the name, so that two names never become one.
_FORMULA = re.compile("['\\s]*[-=+@\uff0d\uff1d\uff0b\uff20]")


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}{_SPACERS}]\d{{3}})+"
    return re.compile(rf"[-+\u2212]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_GRAMMAR = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return cell.isdecimal() or bool(_GRAMMAR["."].fullmatch(cell) or _GRAMMAR[","].fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether a cell is one of the usual stand-ins for a number that is not there."""
    return _MISSING.fullmatch(cell) is not None


def is_fraction(cell: str) -> bool:
    """Whether a cell is a number that is written as if it were not whole."""
    return is_number(cell) and re.search(r"[.,]\d*[1-9]\d*$|[eE]-", cell) is not None


def decimal_mark(cells: Sequence[str], place: Place, separator: str = "") -> str | None:
    """The decimal mark that the cells show, or None if they have no marks."""
    marked = [at for at, cell in enumerate(cells) if ("," in cell or "." in cell) and is_number(cell)]
    # Semicolons come from the countries where 1.234 may be a whole number.
    if separator != ";" and not any("," in cells[at] for at in marked):
        return "." if marked else None
    for at in marked:
        if len(marks := [mark for mark, grammar in _GRAMMAR.items() if grammar.fullmatch(cells[at])]) == 1:
            return marks[0]
    if marked:
        cause = f"{quoted(cells[marked[0]])} is ambiguous, as its mark may set off decimals or thousands"
        remedy = "name the decimal mark with {decimal=','} or {decimal='.'}"
        raise refusal(f"{place(marked[0])}: {cause}", remedy)
    return None


def read_numbers(cells: Sequence[str], place: Place, decimal: str | None = None) -> Floats:
    """Finite numbers for all cells; `place` says where the cell at an index stands."""
    text = "".join(cells)
    decimal = decimal or ("," in text and decimal_mark(cells, place)) or "."
    thousands, values = "," if decimal == "." else ".", None
    if "_" not in text and thousands not in text:
        with suppress(ValueError):
            values = np.array([float(cell.replace(",", ".")) for cell in cells])
    if values is None:
        plain = str.maketrans({decimal: ".", "\u2212": "-", **dict.fromkeys(thousands + _SPACERS)})
        fits = _GRAMMAR[decimal].fullmatch
        values = np.array([float(cell.translate(plain)) if fits(cell) else np.nan for cell in cells])
    if (finite := np.isfinite(values)).all():
        return values
    at = int(finite.argmin())
    if not cells[at]:
        raise InputError(f"{place(at)}: the number is missing; fill it in or remove the row")
    if is_number(cells[at]) and np.isnan(values[at]):
        cause = f"{place(at)}: {quoted(cells[at])} does not fit the decimal mark {decimal!r}"
        raise refusal(cause, "write all numbers one way, or name the mark with {decimal}")
    raise InputError(f"{place(at)}: {quoted(cells[at])} is not a finite number; correct it or remove the row")


def as_text(name: str) -> str:
    """A name as it is written to a table: behind an apostrophe, if a spreadsheet would run it."""
    return "'" + name if _FORMULA.match(name) else name


def as_typed(cell: str) -> str:
    """Undo `as_text`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def normalized(name: str) -> str:
    """A name with its accents composed and its spaces plain: names that look the same are the same."""
    return unicodedata.normalize("NFC", name).replace("\u00a0", " ")


def as_integers(cells: Sequence[str]) -> Ints | None:
    """The cells as integers, if nothing is lost that way."""
    if not all(map(PLAIN_INTEGER.fullmatch, cells)):
        return None
    return np.fromiter(map(int, cells), np.int64, len(cells))


def number_cells(*parts: Any) -> tuple[Ints, Sequence[Hashable]]:
    """A number for each name, and the distinct names: integers if all are plain integers.

    The names come in parts, each an array of integers, a list of strings or an Arrow array of strings.
    """
    if all(isinstance(part, np.ndarray) for part in parts):
        return number_integers(parts)
    if all(isinstance(part, list) for part in parts):
        codes, names = number_objects(chain.from_iterable(parts))
    else:
        arrow = load_arrow()
        arrays = [part if isinstance(part, arrow.Array) else arrow.array(part) for part in parts]
        codes, names = number_arrow([array.cast("string") for array in arrays])
    if (integers := as_integers(names)) is not None:
        return in_sorted_order(codes, integers.tolist())
    if normalized(joined := "\n".join(names)) == joined:
        return codes, names
    order, composed = number_objects(map(normalized, names))
    return order[codes], composed
