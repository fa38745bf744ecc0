"""Parsing maps as palette PNGs, whose indices are the classes."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.records.parsing import PALETTE, UNLABELLED

_COLOURS = np.zeros((256, 3), np.uint8)
_COLOURS[: len(PALETTE)], _COLOURS[UNLABELLED] = PALETTE, (255, 0, 128)
_CLASSES = np.array([*range(len(PALETTE)), UNLABELLED], np.uint8)


def encode_parsing(classes: Array) -> bytes:
    """The PNG of an (H, W) uint8 map of classes."""
    image, stream = Image.fromarray(classes), io.BytesIO()
    image.putpalette(_COLOURS.tobytes())
    image.save(stream, "PNG", compress_level=3)
    return stream.getvalue()


def read_parsing(path: Path) -> Array:
    """(H, W) uint8 classes, by the nearest colour: an editor may save any palette, or none."""
    try:
        with Image.open(path) as image:
            rgb = np.asarray(image.convert("RGB"), np.int32)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise BodycastError(f"{path} cannot be read as a parsing map.") from error
    codes, inverse = np.unique(rgb @ (1 << 16, 1 << 8, 1), return_inverse=True)
    colours = codes[:, None] >> (16, 8, 0) & 255
    nearest = np.abs(colours[:, None] - _COLOURS[_CLASSES]).sum(2).argmin(1)
    return _CLASSES[nearest][inverse].reshape(rgb.shape[:2])
