"""Checking a Matroska or WebM file's length, which FFmpeg only logs if it falls short."""

import os
from pathlib import Path
from typing import BinaryIO

_SEGMENT = bytes.fromhex("18538067")  # the element that holds all the streams
_MOST_ELEMENTS = 100_000  # a live recording may have one for each frame


def is_truncated(path: Path) -> bool:
    """Whether the file ends within an EBML element.

    A live recording's outer elements state no size, so those within them are checked.
    """
    with path.open("rb") as file:
        length = os.fstat(file.fileno()).st_size
        try:
            for _ in range(_MOST_ELEMENTS):
                if file.tell() >= length:
                    break
                name, field = _read_variable(file), _read_variable(file)
                unknown = 2 ** (7 * len(field)) - 1
                if (size := int.from_bytes(field) & unknown) == unknown:
                    continue
                if file.tell() + size > length:
                    return True
                if name == _SEGMENT:  # what follows it is no part of the video
                    break
                file.seek(size, os.SEEK_CUR)
        except EOFError:
            return True
        except ValueError:  # padding, or damage that the decoder will find
            pass
    return False


def _read_variable(file: BinaryIO) -> bytes:
    """Read a variable-length integer, whose leading zero bits count its further bytes."""
    first = file.read(1)
    if first == b"\0":
        raise ValueError
    further = 8 - int.from_bytes(first).bit_length()
    if len(rest := file.read(further)) < further:
        raise EOFError
    return first + rest
