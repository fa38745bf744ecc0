"""`bodycast.save_as` and `bodycast.animate`. They import what they need when they are called."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from bodycast_core.errors import BodycastError
from bodycast_core.formats import photo_files, video_files
from bodycast_core.options import PARTS, ExportKeywords, ExportOptions, Playback, check_fps

if TYPE_CHECKING:
    from bodycast_core.motion import Motion
    from bodycast_core.motion.track import Track
    from bodycast_core.records.result import Result

    MotionSource: TypeAlias = Motion | Track | Result | str | PathLike[str]

AnyPath: TypeAlias = str | PathLike[str]


def save_as(
    result: Result | Track | str | PathLike[str],
    file: str | PathLike[str],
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
    mapping: str | PathLike[str] | None = None,
    save_mapping: str | PathLike[str] | None = None,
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
    from bodycast_core.motion.face_files import is_face_file, read_face
    from bodycast_core.motion.track import Track
    from bodycast_core.result_file import file_at

    from .export.single_file import Clip, Performance, write_file, write_track

    path, choices = Path(file), ExportOptions(**options)
    sources: list[MotionSource] = []
    faces = _listed(face)
    for each in _listed(motion):
        (faces if isinstance(each, str | PathLike) and is_face_file(each) else sources).append(
            each
        )
    suffix = choices.check(path, len(sources) or len(faces[:1]))
    check_fps(fps)
    playback = Playback(start, end, loop, in_place, adapt)
    if part not in (None, *PARTS):
        raise BodycastError(f"The part must be one of {', '.join(PARTS)}, not {part!r}.")
    if len(sources) > 1 and (faces or mapping or save_mapping):
        raise BodycastError("A face's file or a bone mapping goes with one motion, not several.")
    if person != 1 and not any(map(_is_footage, sources)):
        raise BodycastError("A person's number goes with a video.")
    for given in (Path(s) for s in (result, *sources, *faces) if isinstance(s, str | PathLike)):
        if any(
            _is_same_file(each, path) for each in (file_at(given), _motion_file(given) or given)
        ):
            raise BodycastError(f"{path} is an input. Choose another name for the output.")
    opened = _opened(Path(result)) if isinstance(result, str | PathLike) else result
    if isinstance(opened, Track):
        if suffix != ".bvh" or sources or faces:
            raise BodycastError(
                "A tracked motion has no person: export it as .bvh, or animate a result by it."
            )
        write_track(opened, path, fps, playback)
        return path

    def clip_of(source: MotionSource) -> Clip:
        if isinstance(source, str | PathLike) and _is_footage(source):  # only that part is tracked
            tracked = _tracked(source, playback, person).motion
            return Clip(_clip_name(source), tracked, replace(playback, start=0, end=None))
        return Clip(
            _clip_name(source), _motion_of(source, mapping, save_mapping, blender), playback
        )

    takes = [*map(read_face, faces)]
    write_file(
        opened, path, choices, Performance([*map(clip_of, sources)], takes, fps), part, blender
    )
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
    mapping: str | PathLike[str] | None
    save_mapping: str | PathLike[str] | None
    blender: str | None


def animate(
    result: Result | str | PathLike[str],
    motion: MotionSource | Sequence[MotionSource] | None,
    file: str | PathLike[str],
    **options: Unpack[AnimateKeywords],
) -> Path:
    """`save_as` with a motion or a pose."""
    return save_as(result, file, motion=motion, **options)


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _clip_name(source: MotionSource) -> str:
    """Name a clip after its file, and a tracked one after its folder."""
    from bodycast_core.motion import track

    if not isinstance(source, str | PathLike):
        return "motion"
    path = Path(source).absolute()
    return path.parent.name if path.name == track.FILE_NAME else path.stem


def _opened(saved: Path) -> Result | Track:
    """Read a result, or else a tracked motion."""
    from bodycast_core.motion import track
    from bodycast_core.result_file import file_at, read_result

    file = saved if os.path.isfile(file_at(saved)) else _motion_file(saved) or saved  # noqa: PTH113
    return track.Track.load(file, False) if file.name == track.FILE_NAME else read_result(file)


def _is_same_file(one: Path, other: Path) -> bool:
    """Whether two paths are one file, also by a link or on a disk that ignores case."""
    return os.path.exists(one) and os.path.exists(other) and one.samefile(other)  # noqa: PTH110


def _is_footage(motion: MotionSource) -> bool:
    """Whether a path is a video, or a folder of frames: a result's folder has pictures too."""
    from bodycast_core.motion.built_in import BUILT_IN_CLIPS

    if not isinstance(motion, str | PathLike):
        return False
    path = Path(motion)
    has_frames = _motion_file(path) is None and photo_files.photos_in(path)
    return str(motion) not in BUILT_IN_CLIPS and bool(video_files.is_video(path) or has_frames)


def _motion_file(folder: Path) -> Path | None:
    """The tracked motion or the result in a folder."""
    from bodycast_core import result_file
    from bodycast_core.motion import track

    files = folder / track.FILE_NAME, folder / result_file.FILE_NAME
    return next(filter(os.path.isfile, files), None)


def _tracked(video: str | PathLike[str], playback: Playback, person: int) -> Track:
    from . import track

    found = track(video, start=playback.start, end=playback.end, person=person)
    for warning in found.warnings:
        logging.getLogger(__name__).warning("%s: %s", Path(video).name, warning)
    return found


def _motion_of(
    source: MotionSource,
    mapping: str | PathLike[str] | None,
    save_mapping: str | PathLike[str] | None,
    blender: str | None,
) -> Motion:
    from bodycast_core.motion import Motion, read_motion
    from bodycast_core.motion.built_in import BUILT_IN_CLIPS
    from bodycast_core.motion.track import Track
    from bodycast_core.result_file import file_at

    if isinstance(source, Track):
        return source.motion
    if isinstance(source, str | PathLike):
        if Path(source).suffix.lower() not in photo_files.SUFFIXES:
            file = _motion_file(Path(source)) or file_at(Path(source))
            path = source if str(source) in BUILT_IN_CLIPS else file
            return read_motion(path, mapping, save_mapping=save_mapping, blender=blender)
        from . import fit

        source = fit(source)
    return source if isinstance(source, Motion) else Motion.still(source.params.pose_rotvecs)
