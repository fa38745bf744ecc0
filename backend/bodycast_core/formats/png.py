"""The pieces of an 8-bit PNG file, for writers that choose their own way to deflate."""

import struct
import zlib
from collections.abc import Callable

import numpy as np

from ..arrays import Array

_SIGNATURE, _UP_FILTER = b"\x89PNG\r\n\x1a\n", 2
_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # by the number of channels


def header(height: int, width: int, channels: int) -> bytes:
    """All that comes before the first IDAT chunk."""
    fields = struct.pack(">2I5B", width, height, 8, _COLOUR_TYPES[channels], 0, 0, 0)
    return _SIGNATURE + chunk(b"IHDR", fields)


def scanlines(rows: Array, above: Array | int = 0) -> Array:
    """Filter (H, N) uint8 rows for deflating, given the row above the first, if there is one."""
    lines = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    lines[:, 0], lines[0, 1:] = _UP_FILTER, rows[0] - above
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    return lines


def chunk(kind: bytes, content: bytes = b"", crc32: Callable[[bytes], int] = zlib.crc32) -> bytes:
    body = kind + content
    return len(content).to_bytes(4) + body + crc32(body).to_bytes(4)
