"""From the panel's fields, or an operator's of the same names, to tasks that make people."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from bpy.types import Context

from bodycast_core.errors import BodycastError
from bodycast_core.formats import wire
from bodycast_core.formats.photo_files import photos_in
from bodycast_core.options import MOST_PHOTOS, SIZE_METRES

from .. import preferences
from ..backend.tasks import BackendTask, photo_at
from ..preferences import typed_path
from .placement import add_people, warnings_of

EVERYONE = 0  # as a person's number


def photos_named(text: str) -> list[Path]:
    """The photo at a path, or those in the folder there."""
    folder = typed_path(text)
    if folder is None or not folder.is_dir():
        return [photo_at(text)]
    if photos := photos_in(folder):
        return photos
    raise BodycastError(f"There is no photo in '{folder}'.")


def tasks_of_operator(operator: Any) -> list[BackendTask]:
    options = _common(operator) | {name: _metres(getattr(operator, name)) for name in SIZE_METRES}
    options |= {
        "body": preferences.path_for_backend(operator.body),
        "focal_mm": operator.focal_mm or None,
        "person": operator.person or "all",
    }
    more = [photo_at(entry.name) for entry in operator.more_photos]
    return _tasks(photos_named(operator.filepath), more, options, operator.use_camera)


def tasks_of_panel(context: Context, photos: Sequence[Path] = ()) -> list[BackendTask]:
    """For the panel's photo or folder, or else for these."""
    panel = context.window_manager.bodycast
    options = _common(panel) | {
        name: _metres(getattr(panel, f"{name}_metres"))
        for name in SIZE_METRES
        if getattr(panel, f"use_{name}")
    }
    options["person"] = int(panel.person or 1) or "all"
    options["focal_mm"] = panel.focal_mm if panel.use_focal_mm else None
    if panel.body == "SMPLX":
        options["body"] = preferences.path_for_backend(preferences.get().smplx_path)
        if options["body"] is None:
            raise BodycastError("Choose your SMPL-X file, or use the open body.")
    more = [photo_at(entry.name) for entry in panel.more_photos]
    return _tasks(photos or photos_named(panel.photo), more, options, panel.use_camera)


def building_options(fields: Any) -> dict[str, Any]:
    """Those that act after the fit."""
    atlas = None if fields.atlas == "AUTO" else int(fields.atlas)
    return {"detail_mm": fields.detail_mm, "surface": fields.surface.lower(), "atlas": atlas}


def _common(fields: Any) -> dict[str, Any]:
    return {
        "kind": fields.kind.lower(),
        "gender": fields.gender.lower(),
        "completion": fields.completion,
        **building_options(fields),
    }


def _metres(field: float) -> float | None:
    """Blender's single precision would put a value that is at its limit just past it."""
    return round(field, 6) or None


def _tasks(
    photos: Sequence[Path], more: list[Path], options: dict[str, Any], use_camera: bool
) -> list[BackendTask]:
    """One for each photo. Only the first takes the camera, or the view would keep jumping."""
    if more and len(photos) > 1:
        raise BodycastError("More photos of one person go with one main photo, not with a folder.")
    if len(more) >= MOST_PHOTOS:
        raise BodycastError(f"One person takes {MOST_PHOTOS} photos at most.")
    return [
        creation(
            wire.Request(name=photo.stem, **options),
            [photo, *more],
            use_camera and photo is photos[0],
        )
        for photo in photos
    ]


def creation(request: wire.Request, photos: list[Path], use_camera: bool) -> BackendTask:
    def apply(context: Context, files: list[BinaryIO]) -> list[str]:
        return warnings_of(add_people(context, files, use_camera, request, photos[1:]))

    return BackendTask(request, photos, apply, f"Create {request.kind.title()}")
