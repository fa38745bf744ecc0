"""What the add-on asks of the backend, and what is then done with the answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import bpy
from bpy.types import Context, Object

from bodycast_core.errors import BodycastError
from bodycast_core.formats import wire

from .. import preferences
from ..preferences import typed_path

_DRAGS = ("TRANSFORM_OT_", "VIEW3D_OT_", "GIZMOGROUP_OT_", "BODYCAST_OT_")


@dataclass(frozen=True)
class BackendTask:
    """A request, and what to do with its answer. It holds no Blender data: see `find_object`."""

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


def find_object(session_uid: int) -> Object:
    """An object of the current view layer, by the number that stays with it through undo."""
    for candidate in bpy.context.view_layer.objects:
        if candidate is not None and candidate.session_uid == session_uid:
            return candidate
    raise BodycastError("The person is no longer in the scene, so nothing was changed.")


def obstacle_to_import() -> str | None:
    """Why a result must wait, rather than pull the user out of their work; None if it need not."""
    if bpy.context.mode not in ("OBJECT", "POSE"):
        return "Ready: go to Object Mode"
    if bpy.app.is_job_running("RENDER"):
        return "Ready: waiting for the render"
    windows = bpy.context.window_manager.windows
    if any(op.bl_idname.startswith(_DRAGS) for w in windows for op in w.modal_operators):
        return "Ready"
    return None
