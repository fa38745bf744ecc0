"""From the panel's fields, or an operator's of the same names, to tasks that make people."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from bpy.types import Context

from bodycast_core.errors import BodycastError
from bodycast_core.formats import wire
from bodycast_core.formats.photo_files import photos_in
from bodycast_core.formats.video_files import is_video
from bodycast_core.motion.track import Track
from bodycast_core.options import MOST_PHOTOS, SIZE_METRES, Playback

from .. import preferences
from ..backend.tasks import BackendTask, photo_at, video_request
from ..person.parts import camera_of
from ..preferences import typed_path
from ..scene.actions import set_frame_rate
from ..ui.properties import REQUEST_OPTIONS, option_value, option_values, scan_detail
from ..video.background import view_over_video
from ..video.keying import play_track
from ..video.record import VideoRecord
from .placement import add_people, warnings_of

EVERYONE = 0  # as a person's number
VIDEO_OPTIONS = ("start", "end")
PANEL_OPTIONS = [name for name in REQUEST_OPTIONS if name not in ("person", "body")]
OPTIONAL_NUMBERS = {  # with their limits
    name: option.limits
    for name, option in REQUEST_OPTIONS.items()
    if option.type is float and option.default is None and option.limits and "fit" in option.kinds
}


def photos_named(text: str) -> list[Path]:
    """The photo at a path, or those in the folder there."""
    folder = typed_path(text)
    if folder is None or not folder.is_dir():
        return [photo_at(text)]
    if photos := photos_in(folder):
        return photos
    raise BodycastError(f"There is no photo in '{folder}'.")


def tasks_of_operator(operator: Any) -> list[BackendTask]:
    options = option_values(operator, REQUEST_OPTIONS) | {"person": operator.person or "all"}
    more = [photo_at(entry.name) for entry in operator.more_photos]
    return _tasks(photos_named(operator.filepath), more, options, operator)


def tasks_of_panel(context: Context, photos: Sequence[Path] = ()) -> list[BackendTask]:
    """Make tasks by the panel's fields, for these photos or else for its own."""
    panel = context.window_manager.bodycast
    options: dict[str, Any] = {"person": int(panel.person or 1) or "all"}
    for name in PANEL_OPTIONS:
        if name not in OPTIONAL_NUMBERS or getattr(panel, f"use_{name}"):
            field = f"{name}_metres" if name in SIZE_METRES else name
            options[name] = option_value(name, getattr(panel, field))
    options["detail_mm"] = scan_detail(panel, panel.kind.lower())
    if panel.body == "SMPLX":
        options["body"] = preferences.path_for_backend(preferences.get().smplx_path)
        if options["body"] is None:
            raise BodycastError("Choose your SMPL-X file, or use the open body.")
    more = [photo_at(entry.name) for entry in panel.more_photos]
    return _tasks(photos or photos_named(panel.photo), more, options, panel)


def _tasks(
    photos: Sequence[Path], more: list[Path], options: dict[str, Any], fields: Any
) -> list[BackendTask]:
    """Make a task for each photo. Only the first takes the camera, or the view would jump."""
    if more and len(photos) > 1:
        raise BodycastError("More photos of one person go with one main photo, not with a folder.")
    if len(more) >= MOST_PHOTOS:
        raise BodycastError(f"One person takes {MOST_PHOTOS} photos at most.")
    if more and is_video(photos[0]):
        raise BodycastError("A video gives its own frames: more photos go with a photo.")
    part = option_values(fields, VIDEO_OPTIONS)
    kind, tasks = fields.kind.lower(), list[BackendTask]()
    for photo in photos:
        use_camera = fields.use_camera and not tasks
        if is_video(photo):
            tasks.append(creation_from_video(kind, photo, options | part, use_camera))
        else:
            request = wire.Request(kind, photo.stem, **options)
            tasks.append(creation(request, [photo, *more], use_camera))
    return tasks


def creation(request: wire.Request, photos: list[Path], use_camera: bool) -> BackendTask:
    def apply(context: Context, files: list[BinaryIO]) -> list[str]:
        return warnings_of(add_people(context, files, use_camera, request, photos[1:]))

    return BackendTask(request, photos, apply, f"Create {request.kind.title()}")


def creation_from_video(
    kind: str, video: Path, fields: dict[str, Any], use_camera: bool
) -> BackendTask:
    """Make the task for a person who moves as they do in the video."""
    request, sent = video_request(kind, video, **fields)

    def apply(context: Context, files: list[BinaryIO]) -> list[str]:
        result, (track, *frames) = files[0], (each.read() for each in files[1:])
        if use_camera and not any(each.animation_data for each in context.scene.objects):
            set_frame_rate(context.scene, Track.load(io.BytesIO(track), False).fps)
        (rig,) = add_people(context, [result], False, request, frames)
        warnings = warnings_of([rig])
        if kind != "scan":  # which cannot move
            warnings += play_track(context, rig, track, video, request, Playback())
        record = VideoRecord.of(rig)
        if use_camera and (camera := record.camera if record else camera_of(rig)):
            view_over_video(context, camera)
        return warnings

    return BackendTask(request, sent, apply, f"Create {kind.title()}")
