"""The two EXIF tags that the renderer needs, which Blender neither reads nor writes."""

import struct

from bodycast_core.arrays import Array

_HEADER = b"Exif\0\0"
_APP1 = b"\xff\xe1"
_START_OF_SCAN = b"\xff\xda"
_ORIENTATION, _EXIF_DIRECTORY, _FOCAL_LENGTH_35MM = 0x0112, 0x8769, 0xA405
_SHORT, _LONG = 3, 4


def with_focal_length(jpeg: bytes, focal_mm: int) -> bytes:
    """Add the 35 mm equivalent focal length to a JPEG file that has no EXIF yet."""
    directory = struct.Struct("<HHHIII")  # one entry: tag, type, count, value; then no next one
    tiff = (
        struct.pack("<2sHI", b"II", 42, 8)
        + directory.pack(1, _EXIF_DIRECTORY, _LONG, 1, 8 + directory.size, 0)
        + directory.pack(1, _FOCAL_LENGTH_35MM, _SHORT, 1, focal_mm, 0)
    )
    segment = _APP1 + struct.pack(">H", 2 + len(_HEADER + tiff)) + _HEADER + tiff
    return jpeg[:2] + segment + jpeg[2:]


def read_orientation(file: bytes) -> int:
    """A JPEG's orientation, 1 to 8. It is 1, upright, without the tag and for other formats."""
    at = 2
    while file.startswith(b"\xff\xd8") and file[at : at + 2] != _START_OF_SCAN:
        (length,) = struct.unpack_from(">H", file, at + 2)
        if file.startswith(_APP1, at) and file.startswith(_HEADER, at + 4):
            tiff = file[at + 4 + len(_HEADER) : at + 2 + length]
            order = "<" if tiff.startswith(b"II") else ">"
            (start,) = struct.unpack_from(order + "I", tiff, 4)
            for entry in range(struct.unpack_from(order + "H", tiff, start)[0]):
                tag, _, _, value = struct.unpack_from(order + "HHIH", tiff, start + 2 + 12 * entry)
                if tag == _ORIENTATION:
                    return value
        at += 2 + length
    return 1


def upright(image: Array, orientation: int) -> Array:
    if orientation in (5, 6, 7, 8):
        image = image.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        image = image[:, ::-1]
    return image[::-1] if orientation in (3, 4, 7, 8) else image
