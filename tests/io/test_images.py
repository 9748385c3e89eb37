"""Images are read as a viewer shows them."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps
from support.files import saved, written

from eigencut import InputError, read_image
from eigencut.io import images


def picture(image, kind="PNG", **options):
    return written(lambda file: image.save(file, kind, **options))


def png(depth, colour_type, row, interlaced=False, **chunks):
    """A PNG file of two pixels, in forms that Pillow does not write."""
    parts = {"IHDR": struct.pack(">IIBBBBB", 2, 1, depth, colour_type, 0, 0, interlaced), **chunks}
    row = row[: len(row) // 2] + b"\0" + row[len(row) // 2 :] if interlaced else row  # a pass for each pixel
    parts |= {"IDAT": zlib.compress(b"\0" + row), "IEND": b""}
    named = [name.encode() + data for name, data in parts.items()]
    framed = [struct.pack(f">I{len(each)}sI", len(each) - 4, each, zlib.crc32(each)) for each in named]
    return saved(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def shorts(*values):
    return struct.pack(f">{len(values)}H", *values)


@pytest.mark.parametrize(
    ("mode", "colour", "expected"),
    [
        ("L", 51, 0.2),
        ("1", 1, 1),
        ("I;16", 13107, 0.2),
        ("LA", (0, 0), 1),
        ("P", (51, 0, 255), [0.2, 0, 1]),
        ("RGBA", (0, 0, 255, 51), [0.8, 0.8, 1]),
    ],
)
def test_image_modes(mode, colour, expected):
    assert read_image(picture(Image.new(mode, (3, 2), colour)))[1, 2] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("depth", "colour_type", "row", "key", "other"),
    [
        (1, 0, b"\x40", shorts(0), 1),
        (2, 0, b"\x60", shorts(1), 2 / 3),
        (4, 0, b"\x35", shorts(3), 1 / 3),
        (8, 0, b"\x03\x33", shorts(3), 0.2),
        (16, 0, shorts(300, 301), shorts(300), 301 / 65535),
        (8, 2, bytes([1, 2, 3, 1, 2, 4]), shorts(1, 2, 3), np.array([1, 2, 4]) / 255),
        (16, 2, shorts(1, 2, 3, 1, 2, 250), shorts(1, 2, 3), np.array([1, 2, 250]) / 65535),
    ],
)
def test_a_transparent_colour_is_white_at_any_depth(depth, colour_type, row, key, other):
    first, second = read_image(png(depth, colour_type, row, tRNS=key))[0]
    assert np.all(first == 1) and second == pytest.approx(other)


@pytest.mark.parametrize(("colour_type", "channels"), [(4, 1), (6, 3)])
def test_16_bits_are_kept_beside_an_alpha_channel(colour_type, channels):
    values = read_image(png(16, colour_type, shorts(*[10] * channels, 65535, *[250] * channels, 65535)))
    assert 65535 * values.reshape(2, -1)[:, 0] == pytest.approx([10, 250])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_photographs_are_turned_upright(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = picture(Image.fromarray(np.arange(0, 240, 40, np.uint8).reshape(2, 3)), "JPEG", exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(saved(file.getvalue())))) / 255
    assert np.array_equal(read_image(file), expected)


def test_a_mistyped_tag_does_not_hide_the_orientation():
    turned, resolution_as_text = (
        struct.pack(">HHIHH", 0x112, 3, 1, 6, 0),
        struct.pack(">HHI4s", 0x11A, 2, 3, b"72"),
    )
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x02" + turned + resolution_as_text + bytes(4)
    assert read_image(picture(Image.new("RGB", (3, 2)), "JPEG", exif=exif)).shape == (3, 2, 3)


def test_faulty_images(monkeypatch):
    with pytest.raises(InputError, match="PNG or JPEG"):
        read_image(saved("a,b\n"))
    with pytest.raises(InputError, match=r"(?i)too large"):
        read_image(png(8, 0, b"ab", zTXt=b"note\0\0" + zlib.compress(bytes(2**21))))
    monkeypatch.setattr(images, "MAX_PIXELS", 5)
    with pytest.raises(InputError, match="limit of 5 pixels"):
        read_image(picture(Image.new("L", (3, 2))))


@pytest.mark.parametrize(("colour_type", "values"), [(0, [10, 250]), (2, [1, 2, 3, 400, 500, 600])])
def test_interlaced_images_keep_16_bits(colour_type, values):
    image = read_image(png(16, colour_type, shorts(*values), interlaced=True))
    assert 65535 * image.ravel() == pytest.approx(values)
