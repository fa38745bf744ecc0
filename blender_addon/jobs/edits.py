"""Changing the scene from a background job: finding its objects again, waiting, and undo."""

import itertools
import time
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import TypeAlias, TypeVar

import bpy
from bpy.types import Object

from bodycast_core.errors import BodycastError

from ..ui.widgets import Notice
from . import runner
from .runner import Status

_Value = TypeVar("_Value")

Work: TypeAlias = Generator[Status | None, None, _Value]
"""An edit in short slices. Between two it yields None, a status to wait with, or `WHEN_FREE`."""

WHEN_FREE = Status("Ready", wait_seconds=0)  # the next slice waits for `obstacle_to_import`

_DRAGS = ("TRANSFORM_OT_", "VIEW3D_OT_", "GIZMOGROUP_OT_", "BODYCAST_OT_")


def start(topic: str, target: str, work: Work[list[Notice] | None], name: str) -> None:
    """Start an edit as a background job, which ends in an undo step of this name."""
    runner.start(topic, target, _steps(work, name))


def complete(work: Work[_Value]) -> _Value:
    """Do an edit and block, for scripts, in which timers never fire. The undo step is theirs."""
    with closing(work):
        try:
            while True:
                if status := next(work):
                    time.sleep(status.wait_seconds)
        except StopIteration as end:
            return end.value


def _steps(work: Work[list[Notice] | None], name: str) -> runner.Steps:
    working = Status(name, wait_seconds=0, can_cancel=False)
    with closing(work):
        for step in itertools.count():
            try:
                status = next(work)
            except StopIteration as end:
                notices = end.value or []
                if not step:  # the operator that started it is still running
                    yield working
                break
            yield working if status is None or status is WHEN_FREE else status
            while status is WHEN_FREE and (obstacle := obstacle_to_import()):
                yield Status(obstacle)
    bpy.ops.ed.undo_push(message=name)
    return notices


def find_object(session_uid: int) -> Object:
    """An object of the current view layer, by the number that stays with it through undo."""
    return _find(bpy.context.view_layer.objects, session_uid, "person")


def find_part(session_uid: int) -> Object:
    """Do as `find_object` for a person's mesh, whose collection may be excluded."""
    return _find((each for each in bpy.data.objects if each.users_collection), session_uid, "part")


def _find(candidates: Iterable[Object | None], session_uid: int, noun: str) -> Object:
    for candidate in candidates:
        if candidate is not None and candidate.session_uid == session_uid:
            return candidate
    raise BodycastError(f"The {noun} is no longer in the scene, so nothing was changed.")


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
