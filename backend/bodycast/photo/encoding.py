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
