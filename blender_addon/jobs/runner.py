"""Runs all background work from one timer, and shows its progress and outcome in the panels.

A job is a generator that does a little at each step, so Blender needs no thread. It holds no
Blender data between steps, because undo or deletion may free that.
"""

import time
from collections.abc import Generator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from typing import ClassVar, TypeAlias

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Operator, UILayout

from bodycast_core.errors import BodycastError

from ..ui.widgets import Notice, draw_notices, paragraph, redraw_panels


@dataclass(frozen=True)
class Status:
    """What a job is doing, and how soon it wants its next step."""

    text: str
    fraction: float | None = None  # if known, it is drawn as a bar
    wait_seconds: float = 0.05
    can_cancel: bool = True


Steps: TypeAlias = Generator[Status, None, list[Notice]]
"""A job's work: it yields its status, and returns what to tell the user. Closing cancels it."""


def window_address() -> int:
    return bpy.context.window.as_pointer() if bpy.context.window else 0


def in_window(address: int) -> AbstractContextManager[object]:
    """Lend a timer, which has no window, that one, or the first if that has been closed."""
    windows = bpy.context.window_manager.windows
    window = next((w for w in windows if w.as_pointer() == address), windows[0])
    return bpy.context.temp_override(window=window)


@dataclass
class BackgroundJob:
    topic: str  # where it is shown, such as "person/export"
    steps: Steps
    status: Status
    outcome: list[Notice] | None = None  # None while it runs
    due: float = 0  # when its next step is, by `time.monotonic`
    window: int = field(default_factory=window_address)

    def advance(self) -> None:
        """Take one step. An error ends the job, and becomes its outcome."""
        before = self.status
        try:
            with in_window(self.window):
                self.status = next(self.steps)
        except StopIteration as end:
            self.outcome = end.value
        except Exception as error:  # Blender would drop a timer that raises
            self.outcome = [Notice.of_error(error)]
        self.due = time.monotonic() + self.status.wait_seconds
        if self.outcome is not None or self.status != before:
            redraw_panels()

    def finish(self) -> list[Notice]:
        """Block until it ends, for scripts, in which timers never fire."""
        while self.outcome is None:
            time.sleep(max(0, self.due - time.monotonic()))
            self.advance()
        return self.outcome


jobs: dict[str, BackgroundJob] = {}  # by what they change. One that has ended stays to be read
_polling = False


def start(topic: str, target: str, steps: Steps) -> BackgroundJob:
    """Start a job in place of the target's last. Its first step is taken now, and may raise."""
    job = BackgroundJob(topic, steps, next(steps))
    for name, other in list(jobs.items()):
        if name == target or (other.outcome is not None and other.topic == topic):
            cancel(name)
    jobs[target] = job
    wake(job)
    redraw_panels()
    return job


def running(target: str) -> BackgroundJob | None:
    job = jobs.get(target)
    return job if job and job.outcome is None else None


def cancel(target: str, message: str = "") -> None:
    """End a job. It is forgotten, unless there is a message to leave in its place."""
    if job := jobs.pop(target, None):
        with suppress(BodycastError):  # Windows may hold its scratch files a moment longer
            job.steps.close()
        if message:
            job.outcome, jobs[target] = [Notice(message)], job
        redraw_panels()


def wake(job: BackgroundJob) -> None:
    """Have a job take its next step at once."""
    job.due = 0
    if not _polling:  # within the timer, its return value does that
        _stop_timer()
        bpy.app.timers.register(poll, persistent=True)


def poll() -> float | None:
    """Advance the jobs that are due. Gives the seconds until the next, or None if none runs."""
    global _polling
    _polling = True
    try:
        for target in list(jobs):
            if (job := running(target)) and job.due <= time.monotonic():
                job.advance()
    finally:
        _polling = False
    dues = [job.due for job in jobs.values() if job.outcome is None]
    return max(0, min(dues) - time.monotonic()) if dues else None


def _stop_timer() -> None:
    if bpy.app.timers.is_registered(poll):
        bpy.app.timers.unregister(poll)


class BODYCAST_OT_cancel_job(Operator):
    """Cancel this, or hide its message if it has ended"""

    bl_idname = "bodycast.cancel_job"
    bl_label = "Cancel"
    bl_options: ClassVar = {"INTERNAL"}

    target: StringProperty(options={"HIDDEN"})

    def execute(self, _: Context) -> set[str]:
        cancel(self.target)
        return {"FINISHED"}


def draw_status(layout: UILayout, context: Context, status: Status) -> UILayout:
    """Draw a progress bar or a line of text. Gives its row, for a button to be added."""
    if status.fraction is None:
        row = layout.box().row()
        paragraph(row, context, status.text, "SORTTIME", buttons=1)
    else:
        row = layout.row(align=True)
        row.scale_y = 1.5
        row.progress(factor=status.fraction, text=status.text)
    return row


def draw(layout: UILayout, context: Context, topic: str) -> None:
    """Draw the status or the outcome of each job whose topic begins so."""
    for target, job in jobs.items():
        if job.topic.startswith(topic) and job.outcome != []:
            if job.outcome is None:
                row = draw_status(layout, context, job.status)
            else:
                row = draw_notices(layout, context, job.outcome, buttons=1)
            if job.outcome or job.status.can_cancel:
                row.operator("bodycast.cancel_job", text="", icon="X").target = target


def unregister() -> None:
    for target in list(jobs):
        cancel(target)
    _stop_timer()
