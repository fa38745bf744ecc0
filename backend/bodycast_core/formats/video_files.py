"""Which files are videos, by their names, and how much of one is read."""

import os
import re
from pathlib import Path

from .photo_files import files_in, photos_in

SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".webm", ".mkv"})
MAX_SECONDS = 600
MAX_FRAMES = 60 * MAX_SECONDS


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not os.path.isdir(path)  # noqa: PTH112


def videos_in(folder: Path) -> list[Path]:
    return files_in(folder, SUFFIXES)


def frames_in(folder: Path) -> list[Path]:
    """List a folder's pictures in playing order: frame9 comes before frame10."""

    def with_numbers(path: Path) -> list[int | str]:
        parts = re.split(r"(\d+)", path.name.casefold())
        return [int(part) if part.isdecimal() else part for part in parts]

    return sorted(photos_in(folder), key=with_numbers)
