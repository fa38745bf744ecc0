"""Reading a user's text file, and holding any file to a size limit."""

import codecs
import stat
from pathlib import Path

from ..errors import BodycastError


def read_text(path: Path, max_bytes: int, errors: str = "strict") -> str:
    """Read UTF-8, or UTF-16 with a BOM. `errors="replace"` suits formats with no encoding."""
    check_size(path, max_bytes)
    try:
        with path.open("rb") as file:
            is_wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        return path.read_text("utf-16" if is_wide else "utf-8-sig", errors)
    except OSError as error:
        raise _unreadable(path, error) from error
    except UnicodeDecodeError as error:
        raise BodycastError(f"{path.name} is not UTF-8 text.") from error


def check_size(path: Path, max_bytes: int) -> None:
    """Refuse a path that is no file, or a larger one, without reading it."""
    try:
        status = path.stat()
    except OSError as error:
        raise _unreadable(path, error) from error
    if not stat.S_ISREG(status.st_mode):  # a device or a pipe has no size, and may never end
        raise BodycastError(f"{path} is not a file.")
    if status.st_size > max_bytes:
        raise BodycastError(f"{path.name} is larger than {max_bytes / 1e6:g} MB.")


def _unreadable(path: Path, error: OSError) -> BodycastError:
    return BodycastError(f"Cannot read {path}: {error.strerror or error}.")
