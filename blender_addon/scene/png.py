"""Encoding texels as a PNG file, piece by piece. Blender's own encoder cannot be interrupted."""

import hashlib
import zlib
from collections.abc import Iterator

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.formats import png

_BAND_TEXELS = 2**18


def bands(shape: tuple[int, ...]) -> list[slice]:
    """Split an image's rows into bands that NumPy gets through in a few milliseconds."""
    rows = max(_BAND_TEXELS // max(shape[1], 1), 1)
    return [slice(start, start + rows) for start in range(0, shape[0], rows)]


def png_pieces(texels: Array) -> Iterator[bytes]:
    """Encode (H, W, 3 or 4) uint8 texels, bottom row first. Joined, the pieces are the file."""
    yield png.header(*texels.shape)
    packer, above = zlib.compressobj(1), np.zeros(texels[0].size, np.uint8)
    for band in bands(texels.shape):
        rows = texels[::-1][band].reshape(-1, len(above))
        packed, above = packer.compress(png.scanlines(rows, above).data), rows[-1]
        yield png.chunk(b"IDAT", packed + packer.flush(zlib.Z_SYNC_FLUSH))
    yield png.chunk(b"IDAT", packer.flush()) + png.chunk(b"IEND")


def texel_digest(texels: Array) -> str:
    """Hash texels, which are the same however their file was encoded."""
    return hashlib.sha256(texels.tobytes()).hexdigest()
