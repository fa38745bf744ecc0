"""The pictures that Bodycast itself writes, to and from bytes. They carry no metadata."""

import io

import cv2
import numpy as np
from PIL import Image

from bodycast_core.arrays import Array


def encode_jpeg(rgb: Array, quality: int = 92) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(rgb).save(stream, "JPEG", quality=quality)
    return stream.getvalue()


def encode_png(pixels: Array) -> bytes:
    """(H, W) grey or (H, W, 3) RGB. OpenCV's defaults are several times faster than Pillow's."""
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(".png", ordered)[1].tobytes()


def decode(picture: bytes) -> Array:
    """The (H, W, 3) RGB pixels of a JPEG or PNG."""
    return cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR_RGB)
