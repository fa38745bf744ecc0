"""`bodycast.save_as` and `bodycast.animate`. They import what they need when they are called."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from bodycast_core.errors import BodycastError
from bodycast_core.options import PARTS, ExportKeywords, ExportOptions, Playback, check_fps

if TYPE_CHECKING:
    from bodycast_core.motion.track import Track
    from bodycast_core.records.result import Result

    from .sources import AnyPath, MotionSource


def save_as(
    result: Result | Track | AnyPath,
    file: AnyPath,
    *,
    motion: MotionSource | Sequence[MotionSource] | None = None,
    face: AnyPath | Sequence[AnyPath] | None = None,
    part: str | None = None,
    fps: float = 30,
    adapt: bool = True,
    start: float = 0,
    end: float | None = None,
    loop: int = 0,
    in_place: bool = False,
    person: int = 1,
    mapping: AnyPath | None = None,
    save_mapping: AnyPath | None = None,
    blender: str | None = None,
    **options: Unpack[ExportKeywords],
) -> Path:
    """Write a result, or a saved one, as the file that the extension names, and return its path.

    `motion` is a motion file, "idle" or "walk", a video whose `person` to follow, a track, or a
    photo or a result whose pose to take; or a list of them, for several clips. `face` is a face's
    take or cues, or a list of both. `part` is "avatar", "scan" or "body". `mapping` and
    `save_mapping` are `read_motion`'s. The other keyword arguments are the fields of `Playback`
    and `ExportOptions`. For a .bvh, `result` may also be a track, or a saved one.
    """
    from bodycast_core.motion.face_files import read_face
    from bodycast_core.motion.track import Track

    from ..export.single_file import Performance, write_file, write_track
    from .sources import MotionReader, open_saved, paths_among, refuse_as_output, sort_sources

    path, choices = Path(file), ExportOptions(**options)
    motions, faces = sort_sources(motion, face)
    suffix = choices.check(path, len(motions) or len(faces[:1]))
    check_fps(fps)
    playback = Playback(start, end, loop, in_place, adapt)
    if part not in (None, *PARTS):
        raise BodycastError(f"The part must be one of {', '.join(PARTS)}, not {part!r}.")
    refuse_as_output(path, paths_among([result, *motions, *faces]))
    opened = open_saved(Path(result)) if isinstance(result, str | PathLike) else result
    if not isinstance(opened, Track):
        takes = [read_face(each) for each in faces]
        clips = MotionReader(playback, person, mapping, save_mapping, blender).clips(motions)
        write_file(opened, path, choices, Performance(clips, takes, fps, playback), part, blender)
    elif suffix == ".bvh" and not (motions or faces):
        write_track(opened, path, fps, playback)
    else:
        raise BodycastError("A track has no person: export it as .bvh, or animate a result by it.")
    return path


class AnimateKeywords(ExportKeywords, total=False):
    """The keywords that `animate` passes to `save_as`, which has their defaults."""

    face: AnyPath | Sequence[AnyPath] | None
    part: str | None
    fps: float
    adapt: bool
    start: float
    end: float | None
    loop: int
    in_place: bool
    person: int
    mapping: AnyPath | None
    save_mapping: AnyPath | None
    blender: str | None


def animate(
    result: Result | AnyPath,
    motion: MotionSource | Sequence[MotionSource] | None,
    file: AnyPath,
    **options: Unpack[AnimateKeywords],
) -> Path:
    """`save_as` with a motion or a pose."""
    return save_as(result, file, motion=motion, **options)
