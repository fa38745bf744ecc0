"""What an export is given: saved results and tracks, and the many kinds of motion."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from bodycast_core import result_file
from bodycast_core.errors import BodycastError
from bodycast_core.formats import photo_files, video_files
from bodycast_core.formats.numeric_file import read_arrays
from bodycast_core.motion import Motion, read_motion, track
from bodycast_core.motion.built_in import BUILT_IN_CLIPS
from bodycast_core.motion.face_files import is_face_file
from bodycast_core.motion.track import Track
from bodycast_core.names import as_text
from bodycast_core.options import Playback
from bodycast_core.records.result import Result

from ..export.single_file import Clip

AnyPath: TypeAlias = str | PathLike[str]
MotionSource: TypeAlias = Motion | Track | Result | AnyPath


@dataclass(frozen=True)
class MotionReader:
    """How each motion is read and played. The fields are `save_as`'s keywords."""

    playback: Playback
    person: int
    mapping: AnyPath | None
    save_mapping: AnyPath | None
    blender: str | None

    def clips(self, sources: Sequence[MotionSource]) -> list[Clip]:
        if len(sources) > 1 and (self.mapping or self.save_mapping):
            raise BodycastError("A bone mapping goes with one motion, not several.")
        if self.person != 1 and not any(_is_footage(each) for each in paths_among(sources)):
            raise BodycastError("A person's number goes with a video.")
        return [self._clip(each) for each in sources]

    def _clip(self, source: MotionSource) -> Clip:
        if not isinstance(source, str | PathLike):
            return Clip("motion", _motion_of(source), self.playback)
        path = Path(source)
        name = as_text(path.absolute().parent.name if path.name == track.FILE_NAME else path.stem)
        if _is_footage(path):  # of which only the chosen part is tracked
            return Clip(name, self._tracked(path), replace(self.playback, start=0, end=None))
        is_whole = not (self.playback.start or self.playback.loop) and self.playback.end is None
        is_cycle = is_whole and str(path) in BUILT_IN_CLIPS
        return Clip(name, self._read(path), self.playback, is_cycle)

    def _read(self, path: Path) -> Motion:
        if path.suffix.lower() in photo_files.SUFFIXES:
            from .. import fit

            return _motion_of(fit(path))
        file = (
            path if str(path) in BUILT_IN_CLIPS else _saved_in(path) or result_file.file_at(path)
        )
        return read_motion(
            file, self.mapping, save_mapping=self.save_mapping, blender=self.blender
        )

    def _tracked(self, video: Path) -> Motion:
        from .. import track

        found = track(video, start=self.playback.start, end=self.playback.end, person=self.person)
        for warning in found.warnings:
            logging.getLogger(__name__).warning("%s: %s", video.name, warning)
        return found.motion


def sort_sources(motion: Any, face: Any) -> tuple[list[MotionSource], list[AnyPath]]:
    """List the motions and the faces' files, of which one may have been given as a motion."""
    motions: list[MotionSource] = []
    faces = _listed(face)
    for each in _listed(motion):
        is_face = isinstance(each, str | PathLike) and is_face_file(each)
        (faces if is_face else motions).append(each)
    if faces and len(motions) > 1:
        raise BodycastError("A face's file goes with one motion, not several.")
    return motions, faces


def paths_among(sources: Sequence[object]) -> list[Path]:
    return [Path(each) for each in sources if isinstance(each, str | PathLike)]


def refuse_as_output(path: Path, inputs: Sequence[Path]) -> None:
    """Refuse to write over an input, also by a link or on a disk that ignores case."""
    files = (f for each in inputs for f in (result_file.file_at(each), _saved_in(each) or each))
    if os.path.exists(path) and any(map(path.samefile, filter(os.path.exists, files))):  # noqa: PTH110
        raise BodycastError(f"{path} is an input. Choose another name for the output.")


def open_saved(path: Path) -> Result | Track:
    """Read a result or a track, or a folder's: its result, if it has both."""
    file = result_file.file_at(path)
    file = file if os.path.exists(file) else _saved_in(path) or file  # noqa: PTH110
    try:
        is_track = track.VERSION_KEY in read_arrays(file, (), 0)[1]
    except BodycastError:  # the result's reader says what is wrong
        is_track = False
    return Track.load(file, with_evidence=False) if is_track else result_file.read_result(file)


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _motion_of(source: Motion | Track | Result) -> Motion:
    if isinstance(source, Result):
        return Motion.still(source.params.pose_rotvecs)
    return source.motion if isinstance(source, Track) else source


def _is_footage(path: Path) -> bool:
    """Whether a path is a video, or a folder of frames: a result's folder has pictures too."""
    has_frames = _saved_in(path) is None and photo_files.photos_in(path)
    return str(path) not in BUILT_IN_CLIPS and bool(video_files.is_video(path) or has_frames)


def _saved_in(folder: Path) -> Path | None:
    """The tracked motion or the result in a folder."""
    files = folder / track.FILE_NAME, folder / result_file.FILE_NAME
    return next(filter(os.path.isfile, files), None)
