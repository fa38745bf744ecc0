"""`bodycast.save_as` and `bodycast.animate`. They import what they need when they are called."""

from __future__ import annotations

import os
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from bodycast_core.errors import BodycastError
from bodycast_core.formats import photo_files
from bodycast_core.options import PARTS, ExportKeywords, ExportOptions, Playback, check_fps

if TYPE_CHECKING:
    from bodycast_core.motion import Motion
    from bodycast_core.records.result import Result


def save_as(
    result: Result | str | PathLike[str],
    file: str | PathLike[str],
    *,
    motion: Motion | Result | str | PathLike[str] | None = None,
    part: str | None = None,
    fps: float = 30,
    adapt: bool = True,
    start: float = 0,
    end: float | None = None,
    loop: int = 0,
    in_place: bool = False,
    mapping: str | PathLike[str] | None = None,
    save_mapping: str | PathLike[str] | None = None,
    blender: str | None = None,
    **options: Unpack[ExportKeywords],
) -> Path:
    """Write a result, or a saved one, as the file that the extension names, and return its path.

    `motion` is a motion file, "idle" or "walk", or a photo or a result whose pose to take. `part`
    is "avatar", "scan" or "body". `mapping` and `save_mapping` are `read_motion`'s. The other
    keyword arguments are the fields of `Playback` and `ExportOptions`.
    """
    from bodycast_core.result_file import file_at, read_result

    from .export.single_file import write_file

    path, choices = Path(file), ExportOptions(**options)
    choices.check(path)
    check_fps(fps)
    playback = Playback(start, end, loop, in_place, adapt)
    if part not in (None, *PARTS):
        raise BodycastError(f"The part must be one of {', '.join(PARTS)}, not {part!r}.")
    for source in (result, motion):
        if isinstance(source, str | PathLike) and _is_same_file(file_at(Path(source)), path):
            raise BodycastError(f"{path} is an input. Choose another name for the output.")
    if isinstance(result, str | PathLike):
        result = read_result(Path(result))
    write_file(
        result,
        path,
        choices,
        motion=None if motion is None else _motion_of(motion, mapping, save_mapping, blender),
        clip=Path(motion).stem if isinstance(motion, str | PathLike) else "motion",
        fps=fps,
        playback=playback,
        part=part,
        blender=blender,
    )
    return path


class AnimateKeywords(ExportKeywords, total=False):
    """The keywords that `animate` passes to `save_as`, which has their defaults."""

    part: str | None
    fps: float
    adapt: bool
    start: float
    end: float | None
    loop: int
    in_place: bool
    mapping: str | PathLike[str] | None
    save_mapping: str | PathLike[str] | None
    blender: str | None


def animate(
    result: Result | str | PathLike[str],
    motion: Motion | Result | str | PathLike[str],
    file: str | PathLike[str],
    **options: Unpack[AnimateKeywords],
) -> Path:
    """`save_as` with a motion or a pose."""
    return save_as(result, file, motion=motion, **options)


def _is_same_file(one: Path, other: Path) -> bool:
    """Whether two paths are one file, also by a link or on a disk that ignores case."""
    return os.path.exists(one) and os.path.exists(other) and one.samefile(other)  # noqa: PTH110


def _motion_of(
    source: Motion | Result | str | PathLike[str],
    mapping: str | PathLike[str] | None,
    save_mapping: str | PathLike[str] | None,
    blender: str | None,
) -> Motion:
    from bodycast_core.motion import Motion, read_motion
    from bodycast_core.motion.built_in import BUILT_IN_CLIPS
    from bodycast_core.result_file import file_at

    if isinstance(source, str | PathLike):
        if Path(source).suffix.lower() not in photo_files.SUFFIXES:
            path = source if str(source) in BUILT_IN_CLIPS else file_at(Path(source))
            return read_motion(path, mapping, save_mapping=save_mapping, blender=blender)
        from . import fit

        source = fit(source)
    return source if isinstance(source, Motion) else Motion.still(source.params.pose_rotvecs)
