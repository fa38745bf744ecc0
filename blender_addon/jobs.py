"""What the add-on asks of the backend, and what is then done with the answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import bpy
from bpy.types import Context, Object

from bodycast_core import wire
from bodycast_core.errors import BodycastError

from .preferences import typed_path


@dataclass(frozen=True)
class Task:
    """It outlives undo and deletion, so `apply` may hold no Blender data: see `find_object`."""

    request: wire.Request
    files: Sequence[Path | bytes]
    apply: Callable[[Context, list[BinaryIO]], None]  # is given the answer's files
    undo_name: str | None  # none if `apply` changes nothing


def photo_at(text: str) -> Path:
    """The photo that a field or an argument names."""
    photo = typed_path(text)
    if photo is None:
        raise BodycastError("Choose a photo first.")
    if not photo.is_file():
        raise BodycastError(f"There is no photo at '{photo}'.")
    return photo


def find_object(session_uid: int) -> Object:
    """An object of the current view layer, by the number that stays with it through undo."""
    for candidate in bpy.context.view_layer.objects:
        if candidate is not None and candidate.session_uid == session_uid:
            return candidate
    raise BodycastError("The person is no longer in the scene, so nothing was changed.")
