"""Pictures made of pixels, whose size does not grow with the graph's."""

from __future__ import annotations

import struct
import zlib

import numpy as np
from scipy import ndimage, sparse

from eigencut._report.colors import GREY, rgb
from eigencut._report.data import ReportData
from eigencut._typing import Array, Floats, Ints

_MATRIX_CELLS = 300
_TINT = 0.45


def png(pixels: Array) -> bytes:
    """RGB or RGBA bytes as a PNG file. Pillow is an extra, and the report must work without it."""

    height, width, channels = pixels.shape
    header = struct.pack(">IIBBBBB", width, height, 8, 2 if channels == 3 else 6, 0, 0, 0)
    rows = np.insert(pixels.reshape(height, -1), 0, 0, axis=1)  # each starts with its filter: none
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND"
    framed = (struct.pack(f">I{len(each)}sI", len(each) - 4, each, zlib.crc32(each)) for each in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def stippled(places: Floats, colors: Array, size: tuple[int, int], depths: Floats | None) -> Array:
    """Dots at places given in pixels. Without `depths` they are shuffled, so that no part hides another."""
    n, area = len(places), size[0] * size[1]
    if depths is None:
        order, side = np.random.default_rng(0).permutation(n), np.clip(np.sqrt(0.4 * area / n), 1, 3)
    else:  # about n^(2/3) dots lie on each face of a solid, and are to cover it
        order, side = np.argsort(-depths, stable=True), np.clip(np.sqrt(0.4 * area / n ** (2 / 3)), 2, 16)
    columns, rows = places[order].astype(np.intp).clip(0, np.subtract(size, 1)).T
    topmost = np.zeros(size[::-1], np.intp)
    topmost[rows, columns] = np.arange(1, n + 1)
    palette = np.insert(np.insert(colors[order], 3, 255, axis=1), 0, 0, axis=0)  # the first is clear
    return palette[ndimage.maximum_filter(topmost, int(side))]


def in_view(data: ReportData, step: int = 1) -> Ints:
    """The vertex at every `step`-th pixel of the image, or of a volume's middle slice."""
    return (data.pixels[len(data.pixels) // 2] if data.pixels.ndim > 2 else data.pixels)[::step, ::step]


def segments(data: ReportData, step: int = 1) -> Array:
    """The pixels in view in grey, tinted by part, with dark borders between parts."""
    codes = data.codes[vertices := in_view(data, step)]
    grey = np.round(31 * data.shades[vertices].mean(axis=2, keepdims=True)) / 31  # few levels compress well
    canvas = (1 - _TINT) * 255 * grey + _TINT * data.colors[vertices]
    canvas[1:][codes[1:] != codes[:-1]] /= 4
    canvas[:, 1:][codes[:, 1:] != codes[:, :-1]] /= 4
    return canvas.astype(np.uint8)


def matrix_pixels(data: ReportData, order: Ints) -> Array:
    """The weights with rows and columns in `order`: coloured inside parts, and grey between them."""
    n, weights = len(order), data.graph.weights
    cells = min(n, _MATRIX_CELLS)
    cell_of = np.empty(n, np.intp)
    cell_of[order] = np.arange(n) * cells // n
    gather = sparse.csr_array((np.ones(n), cell_of, np.arange(n + 1)), (n, cells))
    relative = sparse.csr_array((weights.data / weights.data.max(), weights.indices, weights.indptr), (n, n))
    totals = (gather.T @ (relative @ gather)).toarray()
    filled = totals > 0
    logs = np.log(totals[filled])
    strength = np.zeros_like(totals)
    strength[filled] = 0.3 + 0.7 * ((logs - logs.min()) / np.ptp(logs) if np.ptp(logs) > 1e-9 else 1)

    typical = order[(2 * np.arange(cells) + 1) * n // (2 * cells)]
    inside = (data.codes[typical][:, None] == data.codes[typical])[..., None]
    colors = np.where(inside, data.colors[typical][:, None], rgb(GREY))
    strength = np.round(16 * strength)[..., None] / 16
    cover = np.where(inside, 0.1 + 0.9 * strength**0.5, strength)
    return np.dstack([colors, 255 * cover]).astype(np.uint8)
