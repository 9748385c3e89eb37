"""A picture as plain data, which `svg` draws for the page and `figure` for notebooks."""

from __future__ import annotations

import colorsys
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigencut._typing import Array, Floats, Ints

INK, MUTED, FAINT, ACCENT = "#1f2933", "#69737d", "#c3c9d0", "#d1403f"
#: Plot areas, as width and height in pixels.
LARGE, SMALL = (960, 560), (410, 260)

# Hues that stay apart for most colour-blind readers come first.
_FIRST_COLORS = "3b75d1 f28e2b 2aa781 d1467b 8a63c9 e0bb20 4fbfe0 96603b 86b83c f09bc0 24508a b02e2e"
_GOLDEN_TURN = (math.sqrt(5) - 1) / 2


class Dots(NamedTuple):
    """Discs, each with an RGB row, a radius in pixels, and a text to show on hover."""

    places: Floats
    colors: Array
    radii: Floats
    hints: Sequence[str]


class Strokes(NamedTuple):
    """Lines through the points of an array of shape (lines, points, 2)."""

    places: Floats
    color: str
    width: float = 1
    opacity: float = 1
    dashed: bool = False


class Pixels(NamedTuple):
    """An RGB array of bytes that fills the plot area."""

    rgb: Array
    smooth: bool = True


class Label(NamedTuple):
    """A text, placed by its ``"start"``, ``"middle"`` or ``"end"``."""

    place: tuple[float, float]
    text: str
    anchor: str = "middle"
    bold: bool = False


Mark = Dots | Strokes | Pixels | Label


class Axis(NamedTuple):
    """A linear range. Without a title it is not drawn."""

    low: float
    high: float
    title: str = ""
    ticks: Sequence[tuple[float, str]] = ()

    def share(self, values: Floats) -> Floats:
        """How far along the axis values lie, from 0 to 1."""
        return (values / 2 - self.low / 2) / (self.high / 2 - self.low / 2)


_UNIT = Axis(0, 1)


@dataclass(frozen=True)
class Chart:
    """Marks, in the coordinates of two axes, and the words that go with them."""

    title: str
    caption: str
    size: tuple[int, int]
    marks: Sequence[Mark]
    x: Axis = _UNIT
    y: Axis = _UNIT

    def to_pixels(self, places: Floats) -> Floats:
        """Places as pixels from the top left corner of the plot area."""
        shares = self.x.share(places[..., 0]), 1 - self.y.share(places[..., 1])
        return np.stack(shares, axis=-1) * self.size


def axis_over(values: Floats, title: str, *, whole: bool = False) -> Axis:
    """An axis with a margin around the values, and ticks at round numbers."""
    low, high = float(values.min()), float(values.max())
    if high - low <= max(1e-12 * abs(high), 1e-300):
        low, high = low - max(abs(low), 1) / 2, high + max(abs(high), 1) / 2
    margin, rough_step = high / 25 - low / 25, high / 6 - low / 6
    unit = 10.0 ** math.floor(math.log10(rough_step))
    step = max(next((unit * times for times in (1, 2, 5) if unit * times >= rough_step), 10 * unit), whole)
    low, high = low - margin, high + margin
    digits = max(4, 2 + math.ceil(math.log10(max(abs(low), abs(high)) / step)))
    ticks = [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
    spelling = ",.0f" if 1 <= step < 1e7 else f".{digits}g"
    return Axis(low, high, title, [(tick, format(tick, spelling)) for tick in ticks])


def log_axis_over(exponents: Floats, title: str) -> Axis:
    """An axis for the decimal logarithms of values, which is labelled with the values."""
    axis = axis_over(exponents, f"{title} (log scale)", whole=True)
    return axis._replace(ticks=[(tick, f"{10.0**tick:g}") for tick, _ in axis.ticks if abs(tick) <= 308])


def rgb(color: str) -> Array:
    """The three bytes of a colour written as ``#rrggbb``."""
    return np.frombuffer(bytes.fromhex(color.removeprefix("#")), np.uint8)


def hex_color(color: Array) -> str:
    """The reverse of `rgb`."""
    return "#" + color.tobytes().hex()


def _palette(count: int = 128) -> Array:
    colors = [rgb(color) for color in _FIRST_COLORS.split()]
    for at in range(count - len(colors)):
        shares = colorsys.hls_to_rgb((0.07 + at * _GOLDEN_TURN) % 1, (0.68, 0.36, 0.52)[at % 3], 0.55)
        colors.append(np.round(255 * np.array(shares)).astype(np.uint8))
    return np.array(colors)


_PALETTE = _palette()


def part_colors(codes: Ints) -> Array:
    """An RGB row for each part's number."""
    return _PALETTE[codes % len(_PALETTE)]
