"""The operators that set up, check, repair and remove the backend. From a script, they block."""

from collections.abc import Callable
from pathlib import Path

import bpy
from bpy.types import Context, Event, Operator

from bodycast_core.errors import BodycastError

from .. import preferences
from ..install.folder import Installation
from ..install.machine import Requirements, this_machine
from ..install.places import old_backends
from ..install.steps import size_text
from ..install.worker import REMOVE, REPAIR, SET_UP
from ..jobs import runner
from ..ui.widgets import Notice
from . import choice
from .installer import DoctorRun, Installer
from .session import session

OFFLINE = "Set-up downloads the backend, but Blender's online access is switched off."
_POLL_SECONDS = 0.5
JOB, INSTALL, _CHECK = "set-up", "set-up/install", "set-up/check"


class _SetUpOperator:
    topic = INSTALL

    @classmethod
    def poll(cls, _: Context) -> bool:
        return not runner.running(JOB)

    def start(self) -> Installer | DoctorRun:
        raise NotImplementedError

    def execute(self: Operator, _: Context) -> set[str]:
        job = runner.start(self.topic, JOB, _steps(self.start))
        job.advance()
        if job.outcome is None and self.options.is_invoke:
            return {"FINISHED"}
        notices = job.finish()
        for notice in notices:
            self.report({"ERROR" if notice.is_error else "INFO"}, notice.text)
        return {"CANCELLED" if any(notice.is_error for notice in notices) else "FINISHED"}


def _steps(start: Callable[[], Installer | DoctorRun]) -> runner.Steps:
    yield runner.Status("Starting")  # so that a refusal to start is the job's outcome
    with start() as process:
        can_cancel = isinstance(process, DoctorRun) or process.action != REMOVE
        while process.alive:
            fraction, stage = process.progress()
            yield runner.Status(stage, fraction, _POLL_SECONDS, can_cancel)
        findings = process.outcome()
    if isinstance(process, Installer) and session.notice:  # that a photo found no backend
        panel = bpy.context.window_manager.bodycast
        panel.photo = panel.photo
    return [Notice(finding.text, is_error=not finding.ok) for finding in findings]


class BODYCAST_OT_set_up_backend(_SetUpOperator, Operator):
    """Download the backend into its own folder. You can keep working meanwhile"""

    bl_idname = "bodycast.set_up_backend"
    bl_label = "Set Up Backend"

    def start(self) -> Installer:
        return _start_downloading(SET_UP)


class BODYCAST_OT_repair_backend(_SetUpOperator, Operator):
    """Delete the backend's files, and download them all again"""

    bl_idname = "bodycast.repair_backend"
    bl_label = "Repair"

    def invoke(self, context: Context, event: Event) -> set[str]:
        try:
            question = (
                f"Download the backend again (about {size_text(backend_needs().download_mb)})?"
            )
        except BodycastError:
            return self.execute(context)  # which says why
        return context.window_manager.invoke_confirm(self, event, message=question)

    def start(self) -> Installer:
        return _start_downloading(REPAIR)


class BODYCAST_OT_remove_backend(_SetUpOperator, Operator):
    """Delete all that set-up downloaded. Your photos, results and scenes stay"""

    bl_idname = "bodycast.remove_backend"
    bl_label = "Remove"

    def invoke(self, context: Context, event: Event) -> set[str]:
        question = "Delete the backend? Your photos, results and scenes stay."
        return context.window_manager.invoke_confirm(self, event, message=question)

    def start(self) -> Installer:
        session.stop_backend()
        return Installer(REMOVE, choice.installation(), None)


class BODYCAST_OT_remove_old_backends(_SetUpOperator, Operator):
    """Delete the backends that an earlier Bodycast set up in each Blender version's settings"""

    bl_idname = "bodycast.remove_old_backends"
    bl_label = "Remove Old Backends"

    def invoke(self, context: Context, event: Event) -> set[str]:
        question = "Delete them? A Blender with the earlier Bodycast would have to set up again."
        return context.window_manager.invoke_confirm(self, event, message=question)

    def start(self) -> Installer:
        if not (old := find_old_backends()):
            raise BodycastError("There is no old backend.")
        return Installer(REMOVE, Installation(old[0]), None, old[1:])


class BODYCAST_OT_check_backend(_SetUpOperator, Operator):
    """Have the backend test its libraries and files, and say how to mend what is wrong"""

    bl_idname = "bodycast.check_backend"
    bl_label = "Check"
    topic = _CHECK

    def start(self) -> DoctorRun:
        command = choice.backend_command()
        return DoctorRun(command, choice.backend_variables(command))


def find_old_backends() -> list[Path]:
    profiles = Path(bpy.utils.resource_path("USER")).parent
    return old_backends(profiles, choice.installation())


def backend_needs() -> Requirements:
    return this_machine().needs(preferences.get().use_nvidia)


def _start_downloading(action: str) -> Installer:
    needs = backend_needs()
    if not bpy.app.online_access:
        raise BodycastError(f"{OFFLINE} Allow it in Preferences > System > Network.")
    session.stop_backend()
    return Installer(action, choice.installation(), needs)
