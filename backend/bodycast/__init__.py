"""Bodycast: from one photo to a rigged, textured body.

    result = bodycast.avatar("photo.jpg", height=1.74)
    bodycast.save(result, "out/photo")

Keyword arguments are the fields of `Options`, and for a video those of `Footage`.
Failures raise `BodycastError`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from io import TextIOBase
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Unpack

from bodycast_core import __version__
from bodycast_core.errors import BodycastError
from bodycast_core.formats.video_files import is_video
from bodycast_core.options import FOOTAGE_OPTIONS, Footage, Keywords, Kind, Options, VideoKeywords

from .exporting import animate, save_as

if TYPE_CHECKING:
    from bodycast_core.motion.track import Track
    from bodycast_core.records.result import Result

__all__ = [
    "BodycastError",
    "Options",
    "__version__",
    "animate",
    "avatar",
    "everyone",
    "fit",
    "load",
    "one_person",
    "reshape",
    "save",
    "save_as",
    "scan",
    "track",
]

# Each function imports what it needs, so that `bodycast --help` answers at once.


def fit(photo: str | PathLike[str] | BinaryIO, **options: Unpack[VideoKeywords]) -> Result:
    """The bare, rigged body under the clothes, with its camera and measurements."""
    return _run(photo, "fit", options)


def scan(photo: str | PathLike[str] | BinaryIO, **options: Unpack[VideoKeywords]) -> Result:
    """The fit, and round it the clothed surface with its de-lit colours, as `Result.scan`."""
    return _run(photo, "scan", options)


def avatar(photo: str | PathLike[str] | BinaryIO, **options: Unpack[VideoKeywords]) -> Result:
    """The scan, and the rigged, clothed and textured mesh made of it, as `Result.avatar`.

    A video of someone who turns round may take the photo's place, here and in `fit` and `scan`.
    """
    return _run(photo, "avatar", options)


def track(video: str | PathLike[str], **options: Unpack[VideoKeywords]) -> Track:
    """One person's motion in a video or a folder of frames, for `animate` or `save`."""
    from . import videos
    from .runtime.progress import progress_bar

    with progress_bar() as progress:
        return videos.track(_path(video, "a video"), *_video_options(options), progress)


def everyone(
    photo: str | PathLike[str] | BinaryIO, kind: Kind = "avatar", **options: Unpack[Keywords]
) -> list[Result]:
    """A result for each person, the most prominent first. They share the camera and the floor.

    The first result's `warnings` name whoever was left out.
    """
    from .pipeline import run_people

    if options.setdefault("person", "all") != "all":
        raise BodycastError("`everyone` takes no person. To choose one, use `avatar`.")
    return run_people(_source(photo), kind, _options(options))


def one_person(
    photos: Sequence[str | PathLike[str] | BinaryIO],
    kind: Kind = "avatar",
    **options: Unpack[Keywords],
) -> Result:
    """One result from several photos. Its `warnings` name any photo that was left out."""
    from .same_person import combine

    if isinstance(photos, str | PathLike) or hasattr(photos, "read"):
        raise BodycastError("Give the photos as a list.")
    return combine([_source(photo) for photo in photos], kind, _options(options)).result


def reshape(result: Result, **sizes: float) -> Result:
    """The same person with another `height`, `chest`, `waist`, `hips` or `inseam`, in metres."""
    from bodycast_core import reshaping

    return reshaping.reshape(result, sizes)


def save(result: Result | Track, folder: str | PathLike[str]) -> Path:
    """Write the files that the CLI writes for one photo or video, and return their folder."""
    from bodycast_core.motion.track import Track

    from .export import write_folder

    if isinstance(result, Track):
        from .videos import write_track

        return write_track(result, Path(folder).resolve())
    return write_folder(result, Path(folder).resolve())


def load(file: str | PathLike[str]) -> Result:
    """Reopen a `result.npz`, or the one in a folder."""
    from bodycast_core.result_file import read_result

    return read_result(_path(file, "a result"))


def _run(photo: str | PathLike[str] | BinaryIO, kind: Kind, options: VideoKeywords) -> Result:
    from .pipeline import run

    if isinstance(source := _source(photo), Path) and is_video(source):
        from .videos import result_of

        return result_of(source, kind, *_video_options(options))
    if given := FOOTAGE_OPTIONS.keys() & options.keys():
        raise BodycastError(f"Only a video takes {' or '.join(sorted(given))}.")
    return run(source, kind, _options(options))


def _video_options(keywords: Mapping[str, Any]) -> tuple[Footage, Options]:
    rest = dict(keywords)
    footage = Footage(**{name: rest.pop(name) for name in FOOTAGE_OPTIONS if name in rest})
    return footage, Options(**rest)


def _options(keywords: Mapping[str, Any]) -> Options:
    return Options(**keywords)


def _source(photo: str | PathLike[str] | BinaryIO) -> Path | BinaryIO:
    if isinstance(photo, str | PathLike):
        return Path(photo)
    if isinstance(photo, TextIOBase) or not hasattr(photo, "read"):
        raise BodycastError("Give a photo as its path, or as a file that is open in binary mode.")
    return photo


def _path(given: object, what: str) -> Path:
    if not isinstance(given, str | PathLike):
        raise BodycastError(f"Give {what} as its path, not as an open file or its content.")
    return Path(given)
