"""Scratch folders that do not outlive their program by long, however it ends.

Each holds a file that its maker keeps locked, and that names the maker's machine. The system frees
the lock when a process dies, so the next maker of a folder in the same place can clear that one.
"""

import platform
import re
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

LOCK_NAME = ".bodycast-lock"
_PREFIX = ".bodycast-"
_NAME = re.compile(re.escape(_PREFIX) + r"\w{8}")
_UNLOCKED_SECONDS = 60  # a folder is without its lock only for a moment
_REMOVALS = 10  # tries: each fails only if a file is made during it
_FOREIGN_SECONDS = 7 * 24 * 3600  # a shared disk may not show another machine's locks


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Make a hidden folder in `parent`, and remove it afterwards. It holds only `LOCK_NAME`.

    A file that is renamed out of it has the permissions of one made in `parent`, which on Windows
    is not so for `tempfile`'s folders. Without a parent it is private, in the temporary folder.
    """
    mode = 0o700 if parent is None else 0o777
    parent = Path(parent or tempfile.gettempdir()).absolute()
    clear_abandoned(parent)
    folder = parent / f"{_PREFIX}{secrets.token_hex(4)}"
    folder.mkdir(mode)
    try:
        with (folder / LOCK_NAME).open("wb", buffering=0) as lock:
            if _take(lock):  # some network disks have no locks
                lock.write(platform.node().encode())
            yield folder
    finally:
        remove(folder)


def remove(folder: Path) -> None:
    """Delete a folder that may still be written in. Without its lock, no one else would."""
    for _ in range(_REMOVALS):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return


def clear_abandoned(parent: Path) -> None:
    """Remove the scratch folders in `parent` whose programs have died."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is another user's, or has just gone
            if _NAME.fullmatch(folder.name) and _is_abandoned(folder):
                shutil.rmtree(folder)


def _is_abandoned(folder: Path) -> bool:
    age, names = time.time() - folder.stat().st_mtime, {each.name for each in folder.iterdir()}
    if LOCK_NAME not in names:  # saves of the first release had no lock, and these two folders
        return names <= {"new", "old"} and age > _UNLOCKED_SECONDS
    with (folder / LOCK_NAME).open("r+b", buffering=0) as lock:
        is_local = lock.read(1000) == platform.node().encode()
        lock.seek(0)
        return (is_local or age > _FOREIGN_SECONDS) and _take(lock)


def _take(lock: BinaryIO) -> bool:
    """Lock the file until it is closed. False if that cannot be done now."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
