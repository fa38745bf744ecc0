"""Reading a user's small text file."""

from pathlib import Path

from bodycast_core.errors import BodycastError


def read_text(path: Path, max_bytes: int) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise BodycastError(f"{path.name} is larger than {max_bytes / 1e6:g} MB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BodycastError(f"Cannot read {path}: {error.strerror or error}.") from error
    except UnicodeDecodeError as error:
        raise BodycastError(f"{path.name} is not UTF-8 text.") from error
