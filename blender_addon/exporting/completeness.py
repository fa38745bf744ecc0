"""Checking that a file is whole. Blender's USD, Alembic and OBJ writers ignore a full disk."""

import errno
import io
import os
import struct
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_PROBE_BYTES = 2**16  # more than a disk's block
_CUT_SHORT = "Blender did not finish it. Its disk or the temporary folder may be full"


@contextmanager
def written_whole(path: Path, pictures: Sequence[Path] = ()) -> Iterator[None]:
    """Raise an OSError if the operator in between cannot write all of the file.

    `pictures` are the files that a .usdz may hold copies of.
    """
    try:
        yield
    except RuntimeError as error:  # how Blender's operators fail, whatever the cause
        require_room(path)
        if path.suffix.lower() == ".usdz":  # which is packed elsewhere, and removed if it is cut
            raise OSError(errno.EIO, _CUT_SHORT) from error
        raise
    require_room(path)  # a file that can grow no more was cut off where it ends
    with path.open("rb") as file:
        if not _is_whole(file, pictures):
            raise OSError(errno.EIO, _CUT_SHORT)


def require_room(path: Path, more_bytes: int = 0) -> None:
    """Let a file grow for a moment, so that the system raises its own error if it cannot."""
    block = os.urandom(_PROBE_BYTES)  # which no disk can compress
    with path.open("ab") as file:
        size = file.tell()
        for _ in range(1 + more_bytes // _PROBE_BYTES):
            file.write(block)
        file.flush()
        os.fsync(file.fileno())
        file.truncate(size)


def _is_whole(file: BinaryIO, pictures: Sequence[Path]) -> bool:
    """Check for the part that the format writes last. A failed writer may have freed room."""
    head = file.read(24).ljust(24, b"\0")
    size = file.seek(0, os.SEEK_END)
    if head.startswith(b"PK"):
        return _is_whole_package(file, pictures)
    if head.startswith(b"#usda"):  # only the one root prim closes at the start of a line
        file.seek(max(size - 16, 0))
        return file.read().rstrip().endswith(b"\n}")
    if head.startswith(b"PXR-USDC"):
        return _table_end(file, head[16:24], 32) == size
    if head.startswith(b"Ogawa"):  # Alembic, whose sixth byte is set when it is closed
        return head[5] == 0xFF and 0 < _table_end(file, head[8:16], 8) <= size
    return any(head)


def _table_end(file: BinaryIO, offset: bytes, entry_bytes: int) -> int:
    """Where a table ends that starts with a 64-bit count at this 64-bit offset. 0 if it is cut."""
    (start,) = struct.unpack("<Q", offset)
    file.seek(start)
    count = file.read(8)
    return start + 8 + entry_bytes * struct.unpack("<Q", count)[0] if len(count) == 8 else 0


def _is_whole_package(file: BinaryIO, pictures: Sequence[Path]) -> bool:
    """Check a .usdz's members, which are packed from a temporary folder that may be full."""
    sizes = {each.name: each.stat().st_size for each in pictures}
    try:
        with zipfile.ZipFile(file) as package:
            return bool(package.namelist()) and all(
                sizes.get(Path(member.filename).name, member.file_size) == member.file_size
                and _is_whole(io.BytesIO(package.read(member)), ())
                for member in package.infolist()
            )
    except zipfile.BadZipFile:
        return False
