"""Encoding texels as a PNG file, piece by piece. Blender's own encoder cannot be interrupted."""

import hashlib
import struct
import zlib
from collections.abc import Iterator

import numpy as np

from bodycast_core.arrays import Array

_SIGNATURE, _UP_FILTER = b"\x89PNG\r\n\x1a\n", 2
_COLOUR_TYPES = {3: 2, 4: 6}  # by the number of channels
_BAND_TEXELS = 2**18


def bands(shape: tuple[int, ...]) -> list[slice]:
    """Split an image's rows into bands that NumPy gets through in a few milliseconds."""
    rows = max(_BAND_TEXELS // max(shape[1], 1), 1)
    return [slice(start, start + rows) for start in range(0, shape[0], rows)]


def png_pieces(texels: Array) -> Iterator[bytes]:
    """Encode (H, W, 3 or 4) uint8 texels, bottom row first. Joined, the pieces are the file."""
    height, width, channels = texels.shape
    header = struct.pack(">2I5B", width, height, 8, _COLOUR_TYPES[channels], 0, 0, 0)
    yield _SIGNATURE + _chunk(b"IHDR", header)
    packer, above = zlib.compressobj(1), np.zeros((1, width * channels), np.uint8)
    for band in bands(texels.shape):
        rows = texels[::-1][band].reshape(-1, width * channels)
        lines = np.insert(np.diff(rows, axis=0, prepend=above), 0, _UP_FILTER, axis=1)
        above = rows[-1:]
        yield _chunk(b"IDAT", packer.compress(lines.tobytes()) + packer.flush(zlib.Z_SYNC_FLUSH))
    yield _chunk(b"IDAT", packer.flush()) + _chunk(b"IEND", b"")


def texel_digest(texels: Array) -> str:
    """Hash texels, which are the same however their file was encoded."""
    return hashlib.sha256(texels.tobytes()).hexdigest()


def _chunk(kind: bytes, content: bytes) -> bytes:
    return len(content).to_bytes(4) + kind + content + zlib.crc32(kind + content).to_bytes(4)
