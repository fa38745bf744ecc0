"""Bodycast: from one photo to a rigged, textured body.

    result = bodycast.avatar("photo.jpg", height=1.74)
    bodycast.save(result, "out/photo")

Keyword arguments are the fields of `Options`. Failures raise `BodycastError`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Unpack

from bodycast_core import __version__
from bodycast_core.errors import BodycastError
from bodycast_core.options import Keywords, Kind, Options

from .exporting import animate, save_as

if TYPE_CHECKING:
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
]

# Each function imports what it needs, so that `bodycast --help` answers at once.


def fit(photo: str | PathLike[str] | BinaryIO, **options: Unpack[Keywords]) -> Result:
    """The bare, rigged body under the clothes, with its camera and measurements."""
    return _run(photo, "fit", options)


def scan(photo: str | PathLike[str] | BinaryIO, **options: Unpack[Keywords]) -> Result:
    """The fit, and round it the clothed surface with its de-lit colours, as `Result.scan`."""
    return _run(photo, "scan", options)


def avatar(photo: str | PathLike[str] | BinaryIO, **options: Unpack[Keywords]) -> Result:
    """The scan, and the rigged, clothed and textured mesh made of it, as `Result.avatar`."""
    return _run(photo, "avatar", options)


def everyone(
    photo: str | PathLike[str] | BinaryIO, kind: Kind = "avatar", **options: Unpack[Keywords]
) -> list[Result]:
    """A result for each person, the most prominent first. They share the camera and the floor.

    The first result's `warnings` name whoever was left out.
    """
    from .pipeline import run_people

    return run_people(_source(photo), kind, _options(options, person="all"))


def one_person(
    photos: Sequence[str | PathLike[str] | BinaryIO],
    kind: Kind = "avatar",
    **options: Unpack[Keywords],
) -> Result:
    """One result from several photos. Its `warnings` name any photo that was left out."""
    from .same_person import combine

    if isinstance(photos, str):
        raise BodycastError("Give the photos as a list.")
    return combine([_source(photo) for photo in photos], kind, _options(options)).result


def reshape(result: Result, **sizes: float) -> Result:
    """The same person with another `height`, `chest`, `waist`, `hips` or `inseam`, in metres."""
    from bodycast_core import reshaping

    return reshaping.reshape(result, sizes)


def save(result: Result, folder: str | PathLike[str]) -> Path:
    """Write the files that the CLI writes for one photo, and return their folder."""
    from .export import write_folder

    return write_folder(result, Path(folder).resolve())


def load(file: str | PathLike[str]) -> Result:
    """Reopen a `result.npz`, or the one in a folder."""
    from bodycast_core.result_file import read_result

    return read_result(Path(file))


def _run(photo: str | PathLike[str] | BinaryIO, kind: Kind, options: Keywords) -> Result:
    from .pipeline import run

    return run(_source(photo), kind, _options(options))


def _options(keywords: Mapping[str, Any], **fixed: Any) -> Options:
    return Options(**keywords, **fixed)


def _source(photo: str | PathLike[str] | BinaryIO) -> Path | BinaryIO:
    return Path(photo) if isinstance(photo, str | PathLike) else photo
