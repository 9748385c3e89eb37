"""`read_image`: PNG and JPEG files as arrays, through Pillow."""

import warnings
from typing import Any

import numpy as np

from eigencut._typing import Floats
from eigencut.errors import InputError
from eigencut.io.messages import import_extra
from eigencut.io.source import PathLike, open_source

MAX_PIXELS = 50_000_000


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
    pillow = import_extra("PIL.Image", "pillow", "images")
    upright = import_extra("PIL.ImageOps", "pillow", "images").exif_transpose
    too_large = f"the image is larger than the limit of {MAX_PIXELS:,} pixels; scale it down"
    with open_source(path) as source, warnings.catch_warnings():
        warnings.simplefilter("ignore", pillow.DecompressionBombWarning)
        try:
            image = pillow.open(source.stream, formats=("PNG", "JPEG"))
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            return _values(upright(image))
        except pillow.DecompressionBombError:
            raise InputError(too_large) from None
        except (pillow.UnidentifiedImageError, SyntaxError):
            raise InputError("this is not a valid PNG or JPEG image") from None


def _values(image: Any) -> Floats:
    if image.mode.startswith("I"):  # 16-bit grey
        return np.asarray(image, np.float64) / 65535
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if not image.has_transparency_data:
        return np.asarray(image.convert(mode), np.float64) / 255
    layers = np.asarray(image.convert(mode + "A"), np.float64) / 255
    shown = 1 - layers[..., -1:] * (1 - layers[..., :-1])
    return shown[..., 0] if mode == "L" else shown
