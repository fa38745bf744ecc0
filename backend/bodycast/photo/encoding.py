"""The pictures that Bodycast itself writes, to and from bytes. They carry no metadata."""

import io
import math
from contextlib import suppress

import cv2
import numpy as np
from isal import isal_zlib
from PIL import Image

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.formats import png

_MOST_PIXELS = 2**25  # twice the largest atlas


def encode_jpeg(rgb: Array, quality: int = 92) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(rgb).save(stream, "JPEG", quality=quality)
    return stream.getvalue()


def encode_png(pixels: Array) -> bytes:
    """Encode uint8 grey, RGB or RGBA, four times as fast as OpenCV can with zlib, and smaller."""
    packed = isal_zlib.compress(png.scanlines(pixels.reshape(len(pixels), -1)).data, 1)
    start, end = png.header(*np.atleast_3d(pixels).shape), png.chunk(b"IEND")
    return b"".join((start, png.chunk(b"IDAT", packed, isal_zlib.crc32), end))


def decode(picture: bytes) -> Array:
    """The (H, W, 3) RGB pixels of a JPEG or PNG. It may come from a result that anyone made."""
    rgb = None
    with suppress(OSError, ValueError, Image.DecompressionBombError):
        if (
            math.prod(Image.open(io.BytesIO(picture), formats=("JPEG", "PNG")).size)
            <= _MOST_PIXELS
        ):
            rgb = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR_RGB)
    if rgb is None:
        raise BodycastError("A picture within the result is damaged, or far too large.")
    return rgb
