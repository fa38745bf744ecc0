"""Which files are videos, by their names, and how much of one is read."""

import os
import re
from pathlib import Path

from ..errors import BodycastError
from .photo_files import files_in, photos_in

SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".webm", ".mkv"})
MAX_SECONDS = 600
MAX_FRAMES = 60 * MAX_SECONDS
_NUMBER = re.compile(r"\d+")


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not os.path.isdir(path)  # noqa: PTH112


def videos_in(folder: Path) -> list[Path]:
    return files_in(folder, SUFFIXES)


def frames_in(folder: Path) -> list[Path]:
    """List a folder's numbered series of pictures: frame9 comes before frame10.

    A picture that is named like no other, such as a thumbnail, is no frame.
    """
    by_name: dict[tuple[str, ...], list[Path]] = {}
    for path in photos_in(folder):
        by_name.setdefault(tuple(_NUMBER.split(path.name.casefold())), []).append(path)
    series = [each for each in by_name.values() if len(each) > 1]
    if not series:
        raise BodycastError("This folder has no frames: pictures named alike but for a number.")
    if len(series) > 1:
        raise BodycastError(
            f"This folder has several series of frames, such as {series[0][0].name} and "
            f"{series[1][0].name}. Give a folder that holds one."
        )
    return sorted(series[0], key=lambda path: [*map(int, _NUMBER.findall(path.name))])
