"""Parsing maps as palette PNGs, whose indices are the classes."""

import io
import math
from pathlib import Path
from typing import BinaryIO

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


def read_parsing(source: Path | BinaryIO) -> Array:
    """(H, W) uint8 classes, by the nearest colour: an editor may save any palette, or none."""
    try:
        with Image.open(source) as image:
            if image.mode == "L" and np.isin(np.asarray(image), _CLASSES).all():
                return np.array(image)  # the numbers themselves
            rgb = np.asarray(image.convert("RGB"), np.int32)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise BodycastError(f"{_named(source)} cannot be read as a parsing map.") from error
    codes, inverse = np.unique(rgb @ (1 << 16, 1 << 8, 1), return_inverse=True)
    colours = codes[:, None] >> (16, 8, 0) & 255
    nearest = np.abs(colours[:, None] - _COLOURS[_CLASSES]).sum(2).argmin(1)
    return _CLASSES[nearest][inverse].reshape(rgb.shape[:2])


def read_parsing_of(source: Path | BinaryIO, size: tuple[int, int]) -> Array:
    """Read a user's parsing of a photo, at the (width, height) of that photo's pixels."""
    classes = read_parsing(source)
    height, width = classes.shape
    if not math.isclose(width / height, size[0] / size[1], rel_tol=0.02):
        raise BodycastError(
            f"{_named(source)} is {width}×{height} pixels, which is not the shape of the photo."
        )
    if not classes.any():
        raise BodycastError(f"{_named(source)} is empty: paint it in the colours of parsing.png.")
    return np.array(Image.fromarray(classes).resize(size, Image.Resampling.NEAREST))


def _named(source: Path | BinaryIO) -> str:
    return str(source) if isinstance(source, Path) else "The parsing"
