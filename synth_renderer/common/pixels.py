"""Images as arrays, top row first: colour encoding, sampling and noise."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.srgb import srgb_to_linear

from .rng import Rng

_LINEAR_LEVELS = srgb_to_linear(np.arange(256) / 255).astype(np.float32)


def decode(levels: Array) -> Array:
    """8-bit sRGB levels as linear float32."""
    return _LINEAR_LEVELS.take(levels)


def to_levels(values: Array) -> Array:
    """Numbers on the 0 to 255 scale, rounded and clipped to uint8."""
    return (values + np.float32(0.5)).clip(0, 255).astype(np.uint8)


def sample(image: Array, u: Array, v: Array) -> Array:
    """(N, C) float32 of an (H, W, C) image, bilinear and repeating as in Cycles; v is upward."""
    height, width = image.shape[:2]
    x, y = u * width - 0.5, (1 - v) * height - 0.5
    left, top = np.floor(x), np.floor(y)
    across, down = (x - left).astype(np.float32), (y - top).astype(np.float32)
    columns = [(left.astype(np.int32) + step) % width for step in (0, 1)]
    rows = [(top.astype(np.int32) + step) % height * width for step in (0, 1)]
    texels = image.reshape(height * width, -1)
    total = np.zeros((texels.shape[1], len(u)), np.float32)  # channels first: long inner loops
    for row, row_share in zip(rows, (1 - down, down), strict=True):
        for column, share in zip(columns, (1 - across, across), strict=True):
            total += texels.take(row + column, 0).T.astype(np.float32, "C") * (row_share * share)
    return total.T


def shrink(image: Array, factor: int) -> Array:
    """The float32 means of square blocks. The sides must be multiples of the factor."""
    height, width, channels = image.shape
    rows = image.reshape(height // factor, factor, -1).sum(1, dtype=np.float32)
    blocks = rows.reshape(height // factor, width // factor, factor, channels)
    return np.einsum("hwbc->hwc", blocks) / factor**2


def resample(image: Array, width: int, height: int) -> Array:
    """An (H, W, ...) image at another size, as float32, with a tent filter."""
    for size in (height, width):
        source = len(image)
        centres = (np.arange(size) + 0.5) * source / size - 0.5
        distance = np.abs(centres[:, None] - np.arange(source)) / max(source / size, 1)
        weights = (1 - distance).clip(0).astype(np.float32)
        weights /= weights.sum(1, keepdims=True)
        image = np.tensordot(weights, image.astype(np.float32, copy=False), 1).swapaxes(0, 1)
    return np.ascontiguousarray(image)


def noise(rng: Rng, size: int, columns: int, rows: int | None = None) -> Array:
    """(size, size) smooth noise of about unit spread, with so many features across and down."""
    return 1.4 * resample(rng.numpy.standard_normal((rows or columns, columns)), size, size)


def mirrored(tile: Array) -> Array:
    """Four copies that repeat without a seam."""
    tile = np.concatenate([tile, tile[::-1]])
    return np.concatenate([tile, tile[:, ::-1]], 1)
