"""Which photos or videos a command means, and the name of each one's output folder."""

import itertools
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from bodycast_core.formats.photo_files import photos_in
from bodycast_core.formats.video_files import videos_in

_MAX_NAME_BYTES = 240  # file systems allow 255, and a number may follow
_UNPORTABLE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def find_photos(paths: Iterable[Path]) -> list[tuple[Path, str]]:
    """Each photo once, with an output name that no other has, also where case is ignored.

    A folder stands for the photos directly in it. A missing file or a folder without photos stays
    in the list, so that reading it gives the error in its turn and a batch carries on.
    """
    return _named(photo for path in paths for photo in photos_in(path) or [path])


def find_videos(paths: Iterable[Path]) -> list[tuple[Path, str]]:
    """As `find_photos`. A folder stands for the videos in it, or else is one video's frames."""
    return _named(video for path in paths for video in videos_in(path) or [path])


def _named(paths: Iterable[Path]) -> list[tuple[Path, str]]:
    inputs: dict[Path, Path] = {}
    for path in paths:
        inputs.setdefault(Path(os.path.abspath(path)), path)  # noqa: PTH100 (links keep their names)
    stems = [output_name(path.name if os.path.isdir(path) else path.stem) for path in inputs]  # noqa: PTH112
    reserved = {folded_name(stem) for stem in stems}
    taken: set[str] = set()
    names = []
    for stem in stems:
        name = next(
            name
            for name in numbered_names(stem)
            if folded_name(name) not in taken
            and (name == stem or folded_name(name) not in reserved)
        )
        taken.add(folded_name(name))
        names.append(name)
    return list(zip(inputs.values(), names, strict=True))


def output_name(stem: str) -> str:
    """The stem as one visible folder name that Linux, macOS and Windows all accept."""
    name = _UNPORTABLE.sub("_", stem).encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    name = name.strip(". ") or "photo"
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name


def numbered_names(name: str) -> Iterator[str]:
    """name, name-2, name-3 and so on."""
    yield name
    yield from (f"{name}-{number}" for number in itertools.count(2))


def folded_name(name: str) -> str:
    """Fold a name's letter case and accents' encoding, which some disks ignore."""
    return unicodedata.normalize("NFC", name).casefold()
