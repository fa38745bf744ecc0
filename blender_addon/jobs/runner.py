"""Slow work that needs no backend. A child process does it, so the interface does not wait.

Errands run side by side, and beside the backend's queue. Like tasks, they hold no Blender data.
"""

import tempfile
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import ClassVar, TypeAlias

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Operator, UILayout

from bodycast_core.errors import BodycastError
from bodycast_core.process.child_job import check_outcome, child_command, script_host

from ..backend.session import Notice, explain
from ..backend.tasks import in_window, window_address
from ..ui.widgets import paragraph, redraw_panels
from .process import LoggedProcess

Steps: TypeAlias = Generator[str, None, str]
"""Yields what it is waiting for, and returns what it has done. Closing it cancels it."""

_POLL_SECONDS = 0.05


@dataclass
class BackgroundJob:
    topic: str  # the sub-panel that shows it
    steps: Steps
    stage: str
    outcome: Notice | None = None
    window: int = field(default_factory=window_address)

    def advance(self) -> None:
        try:
            with in_window(self.window):
                self.stage = next(self.steps)
        except StopIteration as end:
            self.outcome = Notice(end.value)
        except Exception as error:  # Blender would drop a timer that raises
            self.outcome = Notice(explain(error), is_error=True)


errands: dict[str, BackgroundJob] = {}  # by what they change. One that has ended stays to be read


def start(topic: str, target: str, steps: Steps) -> None:
    """The first step is taken now, and may raise. An earlier errand for the target is dropped."""
    errand = BackgroundJob(topic, steps, next(steps))
    for name, other in list(errands.items()):
        if name == target or (other.outcome and other.topic == topic):
            drop(name)
    errands[target] = errand
    redraw_panels()
    if not bpy.app.timers.is_registered(poll):
        bpy.app.timers.register(poll, persistent=True)


def drop(target: str) -> None:
    if errand := errands.pop(target, None):
        with suppress(BodycastError):  # Windows may hold its scratch files a moment longer
            errand.steps.close()


def poll() -> float | None:
    """One turn of the timer. Gives the seconds until the next, or None when all have ended."""
    running = [errand for errand in errands.values() if not errand.outcome]
    for errand in running:
        stage = errand.stage
        errand.advance()
        if errand.outcome or errand.stage != stage:
            redraw_panels()
    return None if all(errand.outcome for errand in running) else _POLL_SECONDS


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix="bodycast-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        raise BodycastError(f"The temporary folder cannot be used: {error}") from error


def background_blender() -> list[str]:
    """A command that runs the script after it in another Blender of this build."""
    return script_host(bpy.app.binary_path)  # which is empty if Blender is a Python module


def in_child(
    stage: str, host: Sequence[str], module: str, folder: Path, *more_scratch: Path
) -> Iterator[str]:
    """Wait while the host, a Python or a Blender, does what `child.py` describes."""
    addon, renderer = Path(__file__).parents[1], Path(str(resources.files("synth_renderer")))
    command, variables = child_command(host, addon, renderer, module, folder, *more_scratch)
    child, began = LoggedProcess("child", command, variables), time.monotonic()
    try:
        yield stage
        while child.alive:
            yield f"{stage} ({time.monotonic() - began:.0f} s)"
    finally:
        child.stop()
    if child.process.returncode:
        raise BodycastError(
            f"{stage} failed: its process stopped ({child.cause_of_death()}). "
            f"Nothing was changed. Its log is {child.log_path}"
        )
    check_outcome(folder)


class BODYCAST_OT_drop_errand(Operator):
    """Cancel this, or hide its message if it has ended"""

    bl_idname = "bodycast.drop_errand"
    bl_label = "Cancel"
    bl_options: ClassVar = {"INTERNAL"}

    target: StringProperty(options={"HIDDEN"})

    def execute(self, _: Context) -> set[str]:
        drop(self.target)
        return {"FINISHED"}


def draw(layout: UILayout, context: Context, topic: str | None = None) -> None:
    """Those of one topic, or all."""
    for target, errand in errands.items():
        if topic in (None, errand.topic):
            row, outcome = layout.box().row(), errand.outcome
            if outcome:
                icon = "ERROR" if outcome.is_error else "CHECKMARK"
                paragraph(row, context, outcome.text, icon, buttons=1)
            else:
                paragraph(row, context, errand.stage, "SORTTIME", buttons=1)
            row.operator("bodycast.drop_errand", text="", icon="X", emboss=False).target = target


def register() -> None:
    bpy.utils.register_class(BODYCAST_OT_drop_errand)


def unregister() -> None:
    for target in list(errands):
        drop(target)
    if bpy.app.timers.is_registered(poll):
        bpy.app.timers.unregister(poll)
    bpy.utils.unregister_class(BODYCAST_OT_drop_errand)
