"""Numbers, counts and users' text as people read them, on a terminal or in a page."""

import math
import re
from collections.abc import Iterable, Sequence
from os.path import commonprefix

from eigencut._typing import Array

# Control characters, line breaks, marks that reorder text, and halves of surrogate pairs.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LONGEST_LIST = 12
_PLURALS = {"vertex": "vertices"}


def visible(text: object, longest: int | None = None) -> str:
    """Spell out the characters that a terminal or a browser would obey, and cut the middle to `longest`."""
    shown = _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], str(text))
    if longest is None or len(shown) <= longest:
        return shown
    return f"{shown[: (longest - 1) // 2]}…{shown[-(longest // 2) :]}"


def short_names(names: Iterable[object], longest: int) -> list[str]:
    """Names for a picture. A long one is shown from the word where it parts from the most similar other."""
    texts = [visible(name) for name in names]
    ordered, short = ["", *sorted(set(texts)), ""], {}
    for before, text, after in zip(ordered, ordered[1:], ordered[2:], strict=False):
        shared = max(commonprefix([before, text]), commonprefix([text, after]), key=len)  # noqa: RUF071
        skipped = re.sub(r"[^\W_]{0,8}$", "", shared, count=1) if len(text) > longest else ""
        short[text] = visible("…" * bool(skipped) + text[len(skipped) :], longest)
    return [short[text] for text in texts]


def sentence(note: str) -> str:
    """A note with a capital letter and a full stop."""
    return f"{note[:1].upper()}{note[1:]}."


def number(value: float, digits: int = 4) -> str:
    """So many significant digits, but all the whole ones of a moderate number."""
    if math.isnan(value):
        return "undefined"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:,.{digits}g}"


def percent(share: float) -> str:
    """A fraction of 1 as a percentage."""
    return f"{share:.1%}" if share == 0 or share >= 0.001 else f"{100 * share:.2g}%"


def numbers(values: Sequence[float] | Array) -> str:
    """The first few numbers of a list."""
    rest = f"  and {len(values) - _LONGEST_LIST:,} more" if len(values) > _LONGEST_LIST else ""
    return "  ".join(map(number, values[:_LONGEST_LIST])) + rest


def plural(noun: str) -> str:
    """More than one of a noun."""
    return _PLURALS.get(noun, noun + "s")


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in "1 edge" and "2,500 vertices"."""
    return f"{count:,} {noun if count == 1 else plural(noun)}"
