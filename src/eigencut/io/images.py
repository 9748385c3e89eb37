"""`read_image`: PNG and JPEG files as arrays, through Pillow; and volumes and masks."""

import warnings
from contextlib import suppress
from typing import IO, Any

import numpy as np

from eigencut._typing import Array, Floats
from eigencut.errors import InputError
from eigencut.io.containers import refusing
from eigencut.io.matrices import read_npy
from eigencut.io.messages import import_extra
from eigencut.io.source import PathLike, open_source

MAX_PIXELS = 50_000_000
_ORIENTATION_TAG = 0x0112
# Pillow keeps only the high byte of 16-bit colour. With these raw modes it gives the low byte in its place.
_LOW_BYTES = {
    "RGB;16B": ("RGB;16L", [0, 1, 2]),
    "RGBA;16B": ("RGBA;16L", [0, 1, 2, 3]),
    "LA;16B": ("RGBA", [1, 1, 1, 3]),
}
_LARGEST_GREY = {"L;2": 3, "L;4": 15}


def read_image(path: PathLike) -> Floats:
    """Read a PNG or JPEG image as a viewer shows it: upright, and on white where it is transparent.

    Returns
    -------
    ndarray of shape (height, width) or (height, width, 3)
        Grey or RGB values from 0 to 1, as `image_graph` takes them.

    Examples
    --------
    >>> from io import BytesIO
    >>> from PIL import Image
    >>> Image.new("RGB", (3, 2), "red").save(file := BytesIO(), "PNG")
    >>> _ = file.seek(0)
    >>> read_image(file)[1, 2]
    array([1., 0., 0.])
    """
    fault = "this cannot be read as a PNG or JPEG image"
    with open_source(path) as source, refusing(fault), warnings.catch_warnings(action="ignore"):
        values = _values(image := _open(source.stream), source.stream)
        turn = 0
        with suppress(Exception):  # viewers pass over faulty metadata too
            turn = range(1, 9).index(image.getexif()[_ORIENTATION_TAG])
    values = values.swapaxes(0, 1) if turn >= 4 else values
    return np.ascontiguousarray(np.flip(values, [(), (1,), (0, 1), (0,)][turn % 4]))


def read_volume(path: PathLike) -> Array:
    """The voxels of an .npy file, which has three axes, or a fourth for channels."""
    with open_source(path) as source:
        if (volume := read_npy(source.stream)).ndim not in (3, 4):
            raise InputError(f"a volume has the axes depth, height and width, not the shape {volume.shape}")
    return volume


def read_mask(path: PathLike) -> Array:
    """An .npy array, or else where an image is not black."""
    with open_source(path) as source:
        if source.suffix == ".npy":
            return read_npy(source.stream)
    return np.asarray(np.atleast_3d(read_image(path)).any(axis=2))


def _open(stream: IO[bytes]) -> Any:
    pillow = import_extra("PIL.Image", "pillow", "images")
    with suppress(pillow.DecompressionBombError):
        if (image := pillow.open(stream, formats=("PNG", "JPEG"))).width * image.height <= MAX_PIXELS:
            return image
    raise InputError(f"the image is larger than the limit of {MAX_PIXELS:,} pixels; scale it down")


def _values(image: Any, stream: IO[bytes]) -> Floats:
    tile = image.tile[0]
    raw_mode, *details = [tile.args] if isinstance(tile.args, str) else tile.args
    key, top = image.info.get("transparency"), 65535 if "16" in raw_mode else 255
    if raw_mode in _LOW_BYTES:
        high, low = np.asarray(image, np.float64), _open(stream)
        low_mode, channels = _LOW_BYTES[raw_mode]
        low.tile = [tile._replace(args=(low_mode, *details))]
        layers = 256 * high + np.asarray(low)[:, :, channels]
    elif image.mode in ("P", "CMYK", "1"):
        layers, key = np.asarray(image.convert("LA" if image.mode == "1" else "RGBA"), np.float64), None
    else:
        layers = np.atleast_3d(np.asarray(image, np.float64))
    if key is not None:
        # Greys of 2 and 4 bits are stretched to 8 by repeating them, but not every Pillow does so to the key.
        largest = _LARGEST_GREY.get(raw_mode, top)
        layers[(layers == np.bitwise_and(key, largest) * (top // largest)).all(axis=2)] = top
    layers /= top
    if layers.shape[2] in (2, 4):
        layers = layers[..., :-1] + (1 - layers[..., -1:]) * (1 - layers[..., :-1])
    return layers[..., 0] if layers.shape[2] == 1 else layers
