"""What the add-on asks of the backend, and what is then done with the answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from bpy.types import Context

from bodycast_core.errors import BodycastError
from bodycast_core.formats import wire

from .. import preferences
from ..preferences import typed_path


@dataclass(frozen=True)
class BackendTask:
    """A request, and what to do with its answer. It holds no Blender data: see `jobs.edits`."""

    request: wire.Request
    files: Sequence[Path | bytes]
    # It is given the answer's files, and gives any warnings for the user.
    apply: Callable[[Context, list[BinaryIO]], list[str] | None]
    undo_name: str | None  # none if `apply` changes nothing


def photo_at(text: str) -> Path:
    """The photo that a field or an argument names."""
    photo = typed_path(text)
    if photo is None:
        raise BodycastError("Choose a photo first.")
    if not photo.is_file():
        raise BodycastError(f"There is no photo at '{photo}'.")
    return photo


def video_at(text: str) -> Path:
    """The video, or the folder of frames, that a field or an argument names."""
    video = typed_path(text)
    if video is None:
        raise BodycastError("Choose a video first.")
    if not video.exists():
        raise BodycastError(f"There is no video at '{video}'.")
    return video


def video_request(
    kind: str, video: Path, **fields: Any
) -> tuple[wire.Request, list[Path | bytes]]:
    """A request and its files. The add-on's own backend reads the video where it lies."""
    if preferences.get().source == "LOCAL":
        return wire.Request(kind, video.stem, video=str(video), **fields), [b""]
    if video.is_dir():
        raise BodycastError("A backend that was started by hand takes a video, not its frames.")
    return wire.Request(kind, video.stem, video=wire.SENT_VIDEO, **fields), [video]
