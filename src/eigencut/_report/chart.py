"""A picture as plain data, which `svg` draws for the page and `figure` for notebooks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np

from eigencut._typing import Array, Floats

#: Plot areas, as width and height in pixels.
LARGE, SMALL = (840, 560), (400, 280)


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
    """An RGB or RGBA array of bytes that fills the plot area."""

    rgb: Array
    smooth: bool = True


class Label(NamedTuple):
    """A text just above a place. It keeps its size, and gives way to earlier labels if room is short."""

    place: tuple[float, float]
    text: str
    bold: bool = False

    @property
    def reach(self) -> tuple[float, float]:
        """Half its width and height in pixels, at 12 pixels an em, in the widest of the usual fonts."""
        wide = sum(east_asian_width(letter) in ("W", "F") or letter in "MWmw@%…" for letter in self.text)
        ems = 0.64 * len(self.text) + 0.5 * wide + 0.15 * sum(map(str.isupper, self.text))
        return (8 * ems + 5, 10) if self.bold else (6 * ems + 1, 7.5)


Mark = Dots | Strokes | Pixels | Label


class Axis(NamedTuple):
    """A linear range. Without a title it is not drawn."""

    low: float
    high: float
    title: str = ""
    ticks: Sequence[tuple[float, str]] = ()

    def level(self, height: float, color: str) -> Strokes:
        """A dashed line at one height, from end to end of this x axis."""
        return Strokes(np.array([[(self.low, height), (self.high, height)]]), color, dashed=True)

    def share(self, values: Floats) -> Floats:
        """How far along the axis values lie, from 0 to 1."""
        return (values / 2 - self.low / 2) / (self.high / 2 - self.low / 2)


class Chart(NamedTuple):
    """Marks, in the coordinates of two axes, and the words that go with them."""

    title: str
    caption: str
    size: tuple[int, int]
    marks: Sequence[Mark]
    x: Axis = Axis(0, 1)
    y: Axis = Axis(0, 1)

    def to_pixels(self, places: Floats) -> Floats:
        """Places as pixels from the top left corner of the plot area."""
        shares = self.x.share(places[..., 0]), 1 - self.y.share(places[..., 1])
        return np.stack(shares, axis=-1) * self.size

    def uncrowded(self, marks: Sequence[Mark], widths: Sequence[int]) -> list[tuple[Label, int]]:
        """The labels that fit, each with the first of these rising widths of the plot at which it does."""
        labels = [mark for mark in marks if isinstance(mark, Label)]
        places = self.to_pixels(np.reshape([label.place for label in labels], (-1, 2))) / self.size[0]
        reaches, least = np.reshape([label.reach for label in labels], (-1, 2)), dict[int, int]()
        for width in widths:
            centres = places * width - reaches * [0, 1]
            centres[:, 0] = centres[:, 0].clip(reaches[:, 0], width - reaches[:, 0])
            for at in np.flatnonzero(2 * reaches[:, 0] < width).tolist():
                shown = list(least)
                if (abs(centres[shown] - centres[at]) > reaches[shown] + reaches[at]).any(axis=1).all():
                    least[at] = width
        return [(labels[at], width) for at, width in least.items()]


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
