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

from .colour import to_eight_bits
from .reading import opened_picture

_COLOURS = np.zeros((256, 3), np.uint8)
_COLOURS[: len(PALETTE)], _COLOURS[UNLABELLED] = PALETTE, (255, 0, 128)
_CLASSES = np.array([*range(len(PALETTE)), UNLABELLED], np.uint8)
_FLAT_COLOURS = 32  # so many cover half of any painted map, and of hardly any photo


def encode_parsing(classes: Array) -> bytes:
    """The PNG of an (H, W) uint8 map of classes."""
    image, stream = Image.fromarray(classes), io.BytesIO()
    image.putpalette(_COLOURS.tobytes())
    image.save(stream, "PNG", compress_level=3)
    return stream.getvalue()


def read_parsing(source: Path | BinaryIO) -> Array:
    """Read (H, W) uint8 classes. What is transparent is unlabelled."""
    with opened_picture(source, _named(source)) as image:
        return _classes(image, _named(source))


def read_parsing_of(source: Path | BinaryIO, size: tuple[int, int]) -> Array:
    """Read a user's parsing of a photo, at the (width, height) of that photo's pixels."""
    name = _named(source)
    with opened_picture(source, name) as image:
        width, height = image.size
        if not math.isclose(width / height, size[0] / size[1], rel_tol=0.02):
            raise BodycastError(
                f"{name} is {width}×{height} pixels, which is not the shape of the photo."
            )
        classes = _classes(image.resize(size, Image.Resampling.NEAREST), name)
    if np.isin(classes, (0, UNLABELLED)).all():
        raise BodycastError(f"{name} is empty: paint it in the colours of parsing.png.")
    return classes


def _classes(image: Image.Image, name: str) -> Array:
    """Take greys for class numbers, else the nearest colours: an editor may save any palette."""
    if image.mode.startswith("I") and np.asarray(image).max() <= UNLABELLED:
        image = Image.fromarray(np.asarray(image).astype(np.uint8))
    image = to_eight_bits(image)
    rgba = np.asarray(image.convert("RGBA"))
    is_painted = rgba[..., 3] > 127
    packed = rgba[is_painted, :3] @ np.array([1 << 16, 1 << 8, 1], np.int32)
    codes, inverse, counts = np.unique(packed, return_inverse=True, return_counts=True)
    if 2 * np.sort(counts)[-_FLAT_COLOURS:].sum() < counts.sum():
        raise BodycastError(f"{name} looks like a photo: paint it in the colours of parsing.png.")
    colours = codes[:, None] >> (16, 8, 0) & 255
    found = colours[:, 0]
    are_numbers = (colours == found[:, None]).all() and np.isin(found, _CLASSES).all()
    # In a colour picture, white alone is the colour of glasses.
    if not are_numbers or (image.mode.startswith("RGB") and np.isin(found, (0, 255)).all()):
        found = _CLASSES[np.abs(colours[:, None] - _COLOURS[_CLASSES]).sum(2).argmin(1)]
    classes = np.full(is_painted.shape, UNLABELLED, np.uint8)
    classes[is_painted] = found[inverse]
    return classes


def _named(source: Path | BinaryIO) -> str:
    return str(source) if isinstance(source, Path) else "The parsing"
