"""This Blender's backend, its queue of tasks, and the last thing to tell the user.

None of it is Blender data and none of it refers to any, so undo and deletion cannot break it.
"""

import json
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import bpy

from bodycast_core.errors import BodycastError
from bodycast_core.formats import wire
from bodycast_core.formats.video_files import is_video

from ..jobs import runner
from ..jobs.edits import obstacle_to_import
from ..ui.widgets import Notice, redraw_panels
from . import choice, thumbnail
from .client import BackendJob
from .server import AnyBackend
from .tasks import BackendTask, video_request

SLICE_SECONDS = 0.015  # the longest that a poll holds the interface
_BUSY_INTERVAL, _IDLE_INTERVAL = 0.02, 1.0
_JOB = "backend"


class Session:
    def __init__(self) -> None:
        self.backend: AnyBackend | None = None
        self.queue: deque[BackendTask] = deque()  # the first is running
        self.ended = 0  # tasks, since the queue was last empty
        self.job: BackendJob | None = None
        self.thumbnail_job: BackendJob | None = None
        self.people = 0  # in the chosen photo, once they have been looked for
        self.notice: Notice | None = None
        self._failures: list[tuple[str, str]] = []  # photos' names and causes
        self._warnings: list[tuple[str, str]] = []
        self._window = 0  # the address of the one that last added to the queue

    @property
    def status(self) -> runner.Status:
        """The running task's stage, and how much of the whole queue is done."""
        if self.job is None:
            return runner.Status("")
        share = (self.ended + self.job.progress.fraction) / (self.ended + len(self.queue))
        return runner.Status(self.job.progress.stage, share)

    def run(self, task: BackendTask) -> list[str]:
        """Do a task and block, for scripts, in which timers never fire. Gives the warnings."""
        job = self.new_job(task.request, task.files)
        try:
            while (answer := job.advance(SLICE_SECONDS)) is None:
                time.sleep(0.002)
        finally:
            job.close()
        return task.apply(bpy.context, answer) or []

    def start(self, *tasks: BackendTask) -> None:
        """Add to the queue. `poll` applies each answer as an undo step of its own."""
        if self.job is None:
            self.job = self.new_job(tasks[0].request, tasks[0].files)
            self.notice = None
        self.queue += tasks
        self._window = runner.window_address()
        redraw_panels()

    def new_job(self, request: wire.Request, files: Sequence[Path | bytes]) -> BackendJob:
        """Open a job for the caller to advance and close. It starts the backend if need be."""
        backend = choice.backend_for(self.backend)
        if self.backend is not None and self.backend is not backend:
            self.backend.stop()
        self.backend = backend
        if watch := runner.running(_JOB):
            runner.wake(watch)
        else:
            runner.start(_JOB, _JOB, self._steps())
        return BackendJob(self.backend, request, files)

    def show_photo(self, photo: Path | None, **part: float | None) -> None:
        """Fetch a thumbnail, then one with the people numbered. The backend warms up meanwhile."""
        self._drop_thumbnail_job()
        thumbnail.clear()
        self.notice, self.people = None, 0
        if photo is not None:
            try:
                if is_video(photo):  # the first frame between the part's start and end
                    self.thumbnail_job = self.new_job(*video_request("thumbnail", photo, **part))
                else:
                    request = wire.Request("thumbnail", photo.stem)
                    self.thumbnail_job = self.new_job(request, [photo])
            except BodycastError as error:
                self.fail(error)

    def cancel(self, reason: str) -> None:
        """End the running job, and those that wait."""
        if self.job is not None:
            self.job.close()
            so_far = self._outcome()
            self._empty_queue()
            self.notice = replace(so_far, text=f"{reason}\n{so_far.text}".strip())

    def fail(self, error: Exception) -> None:
        self.notice = Notice.of_error(error)
        redraw_panels()

    def stop_backend(self) -> None:
        self.cancel("Cancelled, because the backend was stopped.")
        self._drop_thumbnail_job()
        if self.backend is not None:
            self.backend.stop()
            self.backend = None

    def poll(self) -> float | None:
        """Advance the queue. Gives the seconds until the next call, or None when all is quiet."""
        before = self._shown()
        try:
            self._poll_thumbnail()
        except Exception as error:  # Blender would drop a timer that raises
            request = self.thumbnail_job and self.thumbnail_job.request
            self._drop_thumbnail_job()
            # Nobody need be in a video's first frame.
            if not (request and request.kind == "people" and request.video is not None):
                self.fail(error)
        try:
            ended = self._poll_job()
        except Exception as error:
            self._failures.append((self.queue[0].request.name, Notice.of_error(error).text))
            ended = True
        if ended:
            self._start_next()
        busy = self.job is not None or self.thumbnail_job is not None
        if not busy and self.backend is not None and not self.backend.alive:
            self.notice = Notice(self.backend.exit_message(), is_error=True)
            self.stop_backend()
        if self._shown() != before:
            redraw_panels()
        return _BUSY_INTERVAL if busy else _IDLE_INTERVAL if self.backend else None

    def _steps(self) -> runner.Steps:
        """Be one background job for as long as there is a backend to watch."""
        wait: float | None = 0
        while wait is not None:
            yield runner.Status(_JOB, wait_seconds=wait)
            wait = self.poll()
        return []

    def _poll_thumbnail(self) -> None:
        job = self.thumbnail_job
        if job is None or (answer := job.advance(SLICE_SECONDS)) is None:
            return
        thumbnail.show(answer[0].read())
        self._drop_thumbnail_job()
        if job.request.kind == "thumbnail":
            self.thumbnail_job = self.new_job(replace(job.request, kind="people"), job.files)
        else:
            self.people = len(json.load(answer[1]))

    def _poll_job(self) -> bool:
        """Whether the running task has ended."""
        if self.job is None or (answer := self.job.advance(SLICE_SECONDS)) is None:
            return False
        with runner.in_window(self._window):
            if obstacle := obstacle_to_import():
                self.job.progress = wire.Progress(1, obstacle)
                return False
            self._apply(self.queue[0], answer)
        return True

    def _apply(self, task: BackendTask, answer: list[BinaryIO]) -> None:
        self.notice = None
        warnings = task.apply(bpy.context, answer) or []
        self._warnings += [(task.request.name, warning) for warning in warnings]
        if task.undo_name is not None:
            bpy.ops.ed.undo_push(message=task.undo_name)

    def _start_next(self) -> None:
        assert self.job is not None
        self.job.close()
        self.queue.popleft()
        self.ended += 1
        if self.queue:
            try:
                self.job = self.new_job(self.queue[0].request, self.queue[0].files)
                return
            except BodycastError as error:
                self._failures += [(task.request.name, str(error)) for task in self.queue]
        if self._failures or self._warnings:
            self.notice = self._outcome()
        self._empty_queue()

    def _outcome(self) -> Notice:
        """Every failure and warning of the queue so far. Photos that share one share its line."""
        total, notes = self.ended + len(self.queue), self._failures + self._warnings
        names: dict[str, list[str]] = {}
        for name, text in notes:
            names.setdefault(text, []).append(name)
        lines = [f"{', '.join(names[text])}: " * (total > 1) + text for text in names]
        if self._failures and total > 1:
            lines.insert(0, f"{len(self._failures)} of {total} failed.")
        return Notice("\n".join(lines), bool(self._failures), bool(self._warnings))

    def _empty_queue(self) -> None:
        self.job, self.ended, self._failures, self._warnings = None, 0, [], []
        self.queue.clear()

    def _shown(self) -> object:
        return self.job, self.job and self.job.progress, self.thumbnail_job, self.notice

    def _drop_thumbnail_job(self) -> None:
        if self.thumbnail_job is not None:
            self.thumbnail_job.close()
            self.thumbnail_job = None


session = Session()


@bpy.app.handlers.persistent
def _before_load(*_: object) -> None:
    session.show_photo(None)
    session.cancel("Cancelled, because another file was opened.")


def register() -> None:
    bpy.app.handlers.load_pre.append(_before_load)


def unregister() -> None:
    bpy.app.handlers.load_pre.remove(_before_load)
    session.stop_backend()
