"""The colours of parts, and of the other marks."""

import colorsys

import numpy as np

from eigencut._typing import Array, Ints

#: The page turns INK light in a dark theme. The other colours show on both grounds.
INK, GREY, ACCENT = "#1f2933", "#8a939c", "#e0524f"
# Hues that stay apart for most colour-blind readers come first. The others step round by the golden angle.
_FIRST = bytes.fromhex("3b75d1 f28e2b 2aa781 d1467b 8a63c9 e0bb20 4fbfe0 96603b 86b83c f09bc0 2f8f9d c23b3b")
_OTHERS = [colorsys.hls_to_rgb(0.07 + 0.618034 * at, (0.68, 0.42, 0.54)[at % 3], 0.55) for at in range(116)]
_PALETTE = np.append(list(_FIRST), np.round(255 * np.array(_OTHERS))).astype(np.uint8).reshape(-1, 3)


def part_colors(codes: Ints | int) -> Array:
    """An RGB row for each part's number."""
    return _PALETTE[codes % len(_PALETTE)]


def rgb(color: str) -> Array:
    """The three bytes of a colour written as ``#rrggbb``."""
    return np.frombuffer(bytes.fromhex(color.removeprefix("#")), np.uint8)


def hex_color(color: Array) -> str:
    """The reverse of `rgb`."""
    return "#" + color.tobytes().hex()
