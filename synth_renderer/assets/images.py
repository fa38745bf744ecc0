"""Image files, read and written by Blender itself, since a stock one has no other library."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import bpy
import numpy as np

from bodycast_core.arrays import Array

from ..common.pixels import mirrored, shrink, to_levels
from . import exif

PANORAMA_WIDTHS = (256, 512, 1024, 2048)
TILE_SIZE = 256
_HALF_MAX = 65000.0


def read_pixels(path: Path) -> Array:
    """(H, W, 4) float32 as the file stores them, with no colour management."""
    with _opened(path) as image:
        return _pixels(image)


@lru_cache(maxsize=160)
def read_texture(path: Path, size: int) -> Array:
    """(size, size, C) uint8. C is 4 only if a part is transparent."""
    with _opened(path) as image:
        if tuple(image.size) != (size, size):
            image.scale(size, size)
        levels = to_levels(255 * _pixels(image))
    return np.ascontiguousarray(levels if levels[..., 3].min() < 128 else levels[..., :3])


@lru_cache(maxsize=4)
def read_heights(path: Path, size: int) -> Array:
    """(size, size, 1) float32 of a grey displacement map: black is -1 and white is 1."""
    with _opened(path) as image:
        image.scale(size, size)
        return (2 * _pixels(image)[..., :1] - 1).clip(-1, 1)


@lru_cache(maxsize=96)
def read_tile(path: Path) -> Array:
    """(256, 256, 3) uint8 that repeats without a seam."""
    with _opened(path) as image:
        image.scale(TILE_SIZE // 2, TILE_SIZE // 2)
        return mirrored(to_levels(255 * _pixels(image)[..., :3]))


@lru_cache(maxsize=48)
def read_panorama(path: Path) -> Array:
    """(H, 2H, 3) float16 radiance, whose mean over the sphere is 1."""
    with _opened(path) as image:
        width, height = image.size
        if width != 2 * height:
            raise ValueError(f"an HDRI is twice as wide as high, and this is {width}×{height}")
        width = max((each for each in PANORAMA_WIDTHS if each <= width), default=256)
        image.scale(width, width // 2)
        radiance = np.nan_to_num(_pixels(image)[..., :3], posinf=_HALF_MAX).clip(0)
    mean = sphere_mean(radiance).mean()
    if mean <= 0:
        raise ValueError("the HDRI is black")
    return (radiance / mean).clip(0, _HALF_MAX).astype(np.float16)


def sphere_mean(panorama: Array) -> Array:
    """The (3,) mean colour over all directions."""
    rows = shrink(panorama, len(panorama) // 32).mean(1)
    return np.average(rows, 0, np.sin((np.arange(32) + 0.5) * np.pi / 32))


def read_photo(path: Path, longest: int) -> Array:
    """(H, W, 3) uint8, upright, and no larger than asked."""
    with _opened(path) as image:
        scale = min(1, longest / max(image.size))
        image.scale(*(max(1, round(side * scale)) for side in image.size))
        levels = to_levels(255 * _pixels(image)[..., :3])
    try:
        return exif.upright(levels, exif.read_orientation(path.read_bytes()))
    except struct.error:  # a damaged tag does not spoil a background
        return levels


def encode_jpeg(levels: Array, quality: int, scratch: Path) -> bytes:
    """The file of an (H, W, 3) uint8 image. Blender can only write it into a folder."""
    path = scratch / "encoded.jpg"
    image = bpy.data.images.new("Encoded", levels.shape[1], levels.shape[0])
    try:
        rgba = np.ones((*levels.shape[:2], 4), np.float32)
        rgba[..., :3] = levels[::-1] / np.float32(255)
        image.pixels.foreach_set(rgba.ravel())
        image.file_format = "JPEG"
        image.save(filepath=str(path), quality=quality)
    finally:
        bpy.data.images.remove(image)
    return path.read_bytes()


@contextmanager
def _opened(path: Path) -> Iterator[bpy.types.Image]:
    if not path.is_file():
        raise ValueError(f"{path.name} is missing")
    image = bpy.data.images.load(str(path.absolute()))
    try:
        image.colorspace_settings.is_data = True
        image.alpha_mode = "CHANNEL_PACKED"
        if not image.size[0]:
            raise ValueError(f"{path.name} is not an image that Blender can read")
        yield image
    finally:
        bpy.data.images.remove(image)


def _pixels(image: bpy.types.Image) -> Array:
    pixels = np.empty((image.size[1], image.size[0], image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    return pixels[::-1]
