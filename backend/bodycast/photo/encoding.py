"""The pictures that Bodycast itself writes, to and from bytes. They carry no metadata."""

import io
import math
import struct
from contextlib import suppress

import cv2
import numpy as np
from isal import isal_zlib
from PIL import Image

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError

_MOST_PIXELS = 2**25  # twice the largest atlas
_PNG_SIGNATURE, _UP_FILTER = b"\x89PNG\r\n\x1a\n", 2
_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # PNG's, by the number of channels


def encode_jpeg(rgb: Array, quality: int = 92) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(rgb).save(stream, "JPEG", quality=quality)
    return stream.getvalue()


def encode_png(pixels: Array) -> bytes:
    """Encode uint8 grey, RGB or RGBA, four times as fast as OpenCV can with zlib, and smaller."""
    height, width, channels = np.atleast_3d(pixels).shape
    rows, lines = pixels.reshape(height, -1), np.empty((height, 1 + width * channels), np.uint8)
    lines[:, 0], lines[0, 1:] = _UP_FILTER, rows[0]
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    header = struct.pack(">2I5B", width, height, 8, _COLOUR_TYPES[channels], 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + isal_zlib.compress(lines.data, 1), b"IEND"
    return _PNG_SIGNATURE + b"".join(
        (len(each) - 4).to_bytes(4) + each + isal_zlib.crc32(each).to_bytes(4) for each in chunks
    )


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
