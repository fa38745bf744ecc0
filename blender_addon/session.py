"""What this Blender has going on: its backend, its job and the last thing to tell the user.

None of it is Blender data and none of it refers to any, so undo and deletion cannot break it.
"""

import time
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import bpy

from bodycast_core import wire
from bodycast_core.errors import BodycastError

from . import preferences, thumbnail, viewport
from .backend import Backend
from .client import Job
from .importer import import_result

_SLICE_SECONDS = 0.015  # the longest that a poll holds the interface
_BUSY_INTERVAL, _IDLE_INTERVAL = 0.02, 1.0
_DRAGS = ("TRANSFORM_OT_", "VIEW3D_OT_", "GIZMOGROUP_OT_")


@dataclass(frozen=True)
class Notice:
    text: str
    is_error: bool = False


class Session:
    def __init__(self) -> None:
        self.backend: Backend | None = None
        self.job: Job | None = None
        self.thumbnail_job: Job | None = None
        self.notice: Notice | None = None
        self._use_camera = True
        self._window = 0  # the address of the one that started the job

    def run(self, request: wire.Request, photo: Path) -> BinaryIO:
        """The blocking path, for scripts, in which timers never fire."""
        job = self._new_job(request, photo)
        try:
            while (answer := job.advance(_SLICE_SECONDS)) is None:
                time.sleep(0.005)
            return answer
        finally:
            job.close()

    def start(self, request: wire.Request, photo: Path, use_camera: bool) -> None:
        """Start a job whose result `poll` imports."""
        if self.job is not None:
            raise BodycastError("A job is running already. Wait for it, or cancel it.")
        self.notice = None
        self.job = self._new_job(request, photo)
        self._use_camera = use_camera
        self._window = bpy.context.window.as_pointer() if bpy.context.window else 0

    def show_photo(self, photo: Path | None) -> None:
        """Fetch a thumbnail. The backend reads every format upright, and warms up meanwhile."""
        self._drop_thumbnail_job()
        thumbnail.clear()
        self.notice = None
        if photo is not None:
            try:
                self.thumbnail_job = self._new_job(wire.Request("thumbnail", photo.stem), photo)
            except BodycastError as error:
                self.fail(error)

    def cancel(self, reason: str) -> None:
        if self.job is not None:
            self._drop_job()
            self.notice = Notice(reason)

    def fail(self, error: Exception) -> None:
        if not isinstance(error, BodycastError):
            traceback.print_exception(error)
            error = BodycastError(f"Unexpected error ({type(error).__name__}: {error}).")
        self.notice = Notice(str(error), is_error=True)
        _redraw_panels()

    def stop_backend(self) -> None:
        self.cancel("Cancelled, because the backend was stopped.")
        self._drop_thumbnail_job()
        if self.backend is not None:
            self.backend.stop()
            self.backend = None

    def poll(self) -> float | None:
        """One turn of the timer. Gives the seconds until the next, or None when all is quiet."""
        before = self._shown()
        try:
            self._poll_thumbnail()
        except Exception as error:  # Blender would drop a timer that raises
            self._drop_thumbnail_job()
            self.fail(error)
        try:
            self._poll_job()
        except Exception as error:
            self._drop_job()
            self.fail(error)
        busy = self.job is not None or self.thumbnail_job is not None
        if not busy and self.backend is not None and not self.backend.alive:
            self.notice = Notice(self.backend.obituary(), is_error=True)
            self.stop_backend()
        if self._shown() != before:
            _redraw_panels()
        return _BUSY_INTERVAL if busy else _IDLE_INTERVAL if self.backend else None

    def _new_job(self, request: wire.Request, photo: Path) -> Job:
        if not photo.is_file():
            raise BodycastError(f"There is no photo at '{photo}'.")
        command = preferences.backend_command()
        if self.backend is not None and not self.backend.alive:
            self.backend.stop()
            self.backend = None
        if self.backend is not None and self.backend.command != command:
            self.stop_backend()
        self.backend = self.backend or Backend(command)
        _stop_timer()
        bpy.app.timers.register(_tick, persistent=True)
        return Job(self.backend, request, photo)

    def _poll_thumbnail(self) -> None:
        if self.thumbnail_job and (pixels := self.thumbnail_job.advance(_SLICE_SECONDS)):
            thumbnail.show(pixels.read())
            self._drop_thumbnail_job()

    def _poll_job(self) -> None:
        if self.job is None or (answer := self.job.advance(_SLICE_SECONDS)) is None:
            return
        windows = bpy.context.window_manager.windows
        window = next((w for w in windows if w.as_pointer() == self._window), windows[0])
        with bpy.context.temp_override(window=window):
            if obstacle := _obstacle_to_import():
                self.job.progress = wire.Progress(1, obstacle)
                return
            import_result(bpy.context, answer, self._use_camera)
            bpy.ops.ed.undo_push(message=f"Create {self.job.request.kind.title()}")
            self.notice = None
            if view := viewport.largest_view(window):
                if self.job.request.kind != "fit":
                    viewport.show_textures(view)
                if self._use_camera:
                    viewport.enter_camera(view)
        self._drop_job()

    def _shown(self) -> object:
        return self.job and self.job.progress, self.thumbnail_job, self.notice, self.backend

    def _drop_job(self) -> None:
        if self.job is not None:
            self.job.close()
            self.job = None

    def _drop_thumbnail_job(self) -> None:
        if self.thumbnail_job is not None:
            self.thumbnail_job.close()
            self.thumbnail_job = None


session = Session()


def _obstacle_to_import() -> str | None:
    """A result waits rather than pull the user out of their work."""
    if bpy.context.mode not in ("OBJECT", "POSE"):
        return "Ready: go to Object Mode"
    if bpy.app.is_job_running("RENDER"):
        return "Ready: waiting for the render"
    windows = bpy.context.window_manager.windows
    if any(op.bl_idname.startswith(_DRAGS) for w in windows for op in w.modal_operators):
        return "Ready"
    return None


def _redraw_panels() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if (area.type, region.type) == ("VIEW_3D", "UI") or area.type == "PREFERENCES":
                    region.tag_redraw()


def _tick() -> float | None:
    return session.poll()  # Blender knows a timer by identity, which a bound method lacks


def _stop_timer() -> None:
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)


@bpy.app.handlers.persistent
def _before_load(*_: object) -> None:
    session.show_photo(None)
    session.cancel("Cancelled, because another file was opened.")


def register() -> None:
    bpy.app.handlers.load_pre.append(_before_load)


def unregister() -> None:
    bpy.app.handlers.load_pre.remove(_before_load)
    _stop_timer()
    session.stop_backend()
