"""Numbers as people and spreadsheets write them: either decimal mark, and grouped thousands."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from eigencut._typing import Floats
from eigencut.errors import InputError, Message, Option
from eigencut.io.messages import quoted

_SPACERS = " '\u00a0\u2009\u202f\u2019"
_MISSING = frozenset({"", "-", "--", "?", ".", "na", "n/a", "nan", "null", "none", "inf", "-inf", "infinity"})


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}{_SPACERS}]\d{{3}})+"
    return re.compile(rf"[-+\u2212]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_GRAMMAR = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_TO_PYTHON = {
    decimal: str.maketrans({decimal: ".", "\u2212": "-", **dict.fromkeys(thousands + _SPACERS)})
    for decimal, thousands in (".,", ",.")
}


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(_GRAMMAR["."].fullmatch(cell) or _GRAMMAR[","].fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether a cell is one of the usual stand-ins for a number that is not there."""
    return cell.lower() in _MISSING or bool(re.fullmatch(r"#[A-Z/0]+[!?]?", cell))


class NumberReader:
    """Converts the cells of one file, whose decimal mark is settled by the first cells that show it."""

    def __init__(self, decimal: str | None, separator: str) -> None:
        self.decimal = decimal
        self._separator = separator

    def read(self, cells: Sequence[str], place: Callable[[int], str]) -> Floats:
        """Finite numbers for all cells; `place` says where the cell at an index stands."""
        text = "\n".join(cells)
        self._settle(text, cells, place)
        values = None
        if "_" not in text and not (self.decimal == "," and "." in text):
            with suppress(ValueError):
                values = np.fromiter(map(float, cells), np.float64, len(cells))
        if values is None:
            values = np.fromiter(map(self._spelled_out, cells), np.float64, len(cells))
        if not np.isfinite(values).all():
            at = int(np.isfinite(values).argmin())
            raise InputError(f"{place(at)}: ", self._fault(cells[at]))
        return values

    def settle_early(self, cells: Sequence[str]) -> None:
        """Settle the decimal mark if a sample of the cells shows it."""
        with suppress(InputError):
            self._settle("\n".join(cells), cells, str)

    def _settle(self, text: str, cells: Sequence[str], place: Callable[[int], str]) -> None:
        if self.decimal is None and ("," in text or "." in text):
            # Semicolons come from the countries where 1.234 may be a whole number.
            self.decimal = self._shown_mark(cells, place) if "," in text or self._separator == ";" else "."

    def _spelled_out(self, cell: str) -> float:
        decimal = self.decimal or "."
        return float(cell.translate(_TO_PYTHON[decimal])) if _GRAMMAR[decimal].fullmatch(cell) else np.nan

    @staticmethod
    def _shown_mark(cells: Sequence[str], place: Callable[[int], str]) -> str | None:
        doubtful = None
        for at, cell in enumerate(cells):
            if "," in cell or "." in cell:
                marks = [mark for mark, grammar in _GRAMMAR.items() if grammar.fullmatch(cell)]
                if len(marks) == 1:
                    return marks[0]
                if marks and doubtful is None:
                    doubtful = at
        if doubtful is not None:
            raise InputError(
                f"{place(doubtful)}: {quoted(cells[doubtful])} is ambiguous, as its mark may set off "
                "decimals or thousands; name the decimal mark with ",
                Option("decimal", ","),
                " or ",
                Option("decimal", "."),
            )
        return None

    def _fault(self, cell: str) -> str:
        if not cell:
            return "the number is missing; fill it in or remove the row"
        if is_number(cell) and np.isnan(self._spelled_out(cell)):
            return Message(
                f"{quoted(cell)} does not fit the decimal mark {self.decimal!r}; write all numbers one way, "
                "or name the mark with ",
                Option("decimal"),
            )
        return f"{quoted(cell)} is not a finite number; correct it or remove the row"
