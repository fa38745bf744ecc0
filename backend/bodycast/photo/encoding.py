"""The pictures that Bodycast itself writes, to and from bytes. They carry no metadata."""

import io
import math
from contextlib import suppress

import cv2
import numpy as np
from PIL import Image

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError

_MOST_PIXELS = 2**25  # twice the largest atlas
_TO_OPENCV = {3: cv2.COLOR_RGB2BGR, 4: cv2.COLOR_RGBA2BGRA}


def encode_jpeg(rgb: Array, quality: int = 92) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(rgb).save(stream, "JPEG", quality=quality)
    return stream.getvalue()


def encode_png(pixels: Array) -> bytes:
    """Encode grey, RGB or RGBA. OpenCV's defaults are several times faster than Pillow's."""
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, _TO_OPENCV[pixels.shape[2]])
    return cv2.imencode(".png", pixels)[1].tobytes()


def decode(picture: bytes) -> Array:
    """The (H, W, 3) RGB pixels of a JPEG or PNG. It may come from a result that anyone made."""
    return _decoded(picture, cv2.IMREAD_COLOR_RGB)


def decode_rgba(picture: bytes) -> Array:
    """Decode (H, W, 4) pixels, as `decode` does. A picture without 8-bit alpha is opaque."""
    stored = _decoded(picture, cv2.IMREAD_UNCHANGED)
    if stored.shape[2:] == (4,) and stored.dtype == np.uint8:
        return cv2.cvtColor(stored, cv2.COLOR_BGRA2RGBA)
    return cv2.cvtColor(decode(picture), cv2.COLOR_RGB2RGBA)


def _decoded(picture: bytes, flags: int) -> Array:
    pixels = None
    with suppress(OSError, ValueError, Image.DecompressionBombError):
        if (
            math.prod(Image.open(io.BytesIO(picture), formats=("JPEG", "PNG")).size)
            <= _MOST_PIXELS
        ):
            pixels = cv2.imdecode(np.frombuffer(picture, np.uint8), flags)
    if pixels is None:
        raise BodycastError("A picture within the result is damaged, or far too large.")
    return pixels
