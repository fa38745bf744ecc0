"""The preferences' page, with the buttons that set up, check, repair and remove the backend.

From a script, they block.
"""

from collections.abc import Callable
from pathlib import Path

import bpy
from bpy.types import AddonPreferences, Context, Event, Operator, UILayout

from bodycast_core.errors import BodycastError

from .. import preferences
from ..install.folder import Installation, InstallState
from ..install.machine import Requirements, this_machine
from ..install.places import old_backends
from ..install.steps import size_text
from ..install.worker import REMOVE, REPAIR, SET_UP
from ..jobs import runner
from ..ui.widgets import Notice, paragraph
from . import choice
from .installer import DoctorRun, Installer
from .server import NotSetUpError
from .session import session

_OFFLINE = "Set-up downloads the backend, but Blender's online access is switched off."
_POLL_SECONDS = 0.5
_OFFERS = {
    InstallState.ABSENT: (
        "Set Up Backend",
        "Bodycast needs its backend: one download of about {download}, which takes {disk} of "
        "disk. After that it works offline.",
    ),
    InstallState.UNFINISHED: (
        "Resume Set-up",
        "The backend's set-up is unfinished. It keeps what it has downloaded, of about "
        "{download} in all.",
    ),
    InstallState.OUTDATED: (
        "Update Backend",
        "The backend is from another version of the add-on. Updating downloads what has "
        "changed: seldom much, at most {download}.",
    ),
}

_JOB, _INSTALL, _CHECK = "set-up", "set-up/install", "set-up/check"


class _SetUpOperator:
    topic = _INSTALL

    @classmethod
    def poll(cls, _: Context) -> bool:
        return not runner.running(_JOB)

    def start(self) -> Installer | DoctorRun:
        raise NotImplementedError

    def execute(self: Operator, _: Context) -> set[str]:
        job = runner.start(self.topic, _JOB, _steps(self.start))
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
            question = f"Download the backend again (about {size_text(_needs().download_mb)})?"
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
        if not (old := _old_backends()):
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


class BodycastPreferences(preferences.PreferenceFields, AddonPreferences):
    bl_idname = preferences.ADDON_ID

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.row().prop(self, "source", expand=True)
        if self.source == "LOCAL":
            _draw_local_backend(layout, context)
        else:
            port = self.port
            paragraph(layout, context, f"Where the backend is, run: bodycast serve --port {port}")
            tunnel = f"ssh -N -L {port}:127.0.0.1:{port} COMPUTER"
            paragraph(layout, context, f"If that is another computer, run here: {tunnel}")
            layout.prop(self, "port")
            layout.prop(self, "token")
        layout.separator()
        layout.prop(self, "smplx_path", placeholder="Optional")


def draw_backend(layout: UILayout, context: Context) -> bool:
    """Say whether there is a backend to use, and if not, draw the sidebar's offer of one."""
    settings = preferences.get()
    if (job := runner.running(_JOB)) and job.topic == _INSTALL:
        runner.draw(layout, context, _INSTALL)
        return False
    try:
        choice.chosen_backend()
        if choice.installation().former:
            paragraph(layout, context, "An old backend takes up gigabytes: see the preferences.")
        return True
    except NotSetUpError:
        _draw_offer(layout, context)
        runner.draw(layout, context, _INSTALL)
    except BodycastError as error:
        paragraph(layout, context, str(error), "ERROR")
        for name in ("port", "token") if settings.source == "REMOTE" else ("backend_path",):
            layout.prop(settings, name)
    return False


def _draw_local_backend(layout: UILayout, context: Context) -> None:
    """Draw the backend that is in use, and all that can be done about it."""
    if runner.running(_JOB):
        runner.draw(layout, context, _JOB)
        return
    command = None
    try:
        command = choice.backend_command()
        paragraph(layout, context, f"Using {command}", "CHECKMARK")
    except NotSetUpError:
        _draw_offer(layout, context)
    except BodycastError as error:
        paragraph(layout, context, str(error), "ERROR")
    row, installation = layout.row(), choice.installation()
    if command is not None:
        row.operator("bodycast.check_backend")
        row.operator("bodycast.stop_backend")
    if installation.state() != InstallState.ABSENT:
        row.operator("bodycast.repair_backend")
        row.operator("bodycast.remove_backend")
        kept = f"Uninstalling the add-on leaves {installation.folder}. Press Remove first."
        paragraph(layout, context, kept)
    if old := _old_backends():
        folders = "\n".join(map(str, old))
        paragraph(layout, context, f"Old backends, of up to several GB each:\n{folders}")
        layout.operator("bodycast.remove_old_backends")
    if command == installation.command and this_machine().has_nvidia:
        layout.prop(preferences.get(), "use_nvidia", text="Use NVIDIA Card (at the next repair)")
    runner.draw(layout, context, _JOB)
    layout.prop(preferences.get(), "backend_path", placeholder="Optional")


def _draw_offer(layout: UILayout, context: Context) -> None:
    settings, installation = preferences.get(), choice.installation()
    try:
        needs = _needs()
    except BodycastError as error:
        paragraph(layout, context, str(error), "ERROR")
        return
    button, text = _OFFERS[installation.state()]
    sizes = {"download": size_text(needs.download_mb), "disk": size_text(needs.disk_mb)}
    paragraph(layout, context, text.format(**sizes))
    if this_machine().has_nvidia:
        layout.prop(settings, "use_nvidia")
    if installation.is_empty:
        layout.prop(settings, "backend_folder", text="", placeholder="Install in (optional)")
    if not bpy.app.online_access:
        paragraph(layout, context, _OFFLINE, "INTERNET_OFFLINE")
        layout.operator("extensions.userpref_allow_online", text="Allow Online Access")
    row = layout.row()
    row.scale_y, row.enabled = 1.5, bpy.app.online_access
    row.operator("bodycast.set_up_backend", text=button, icon="IMPORT")


def _old_backends() -> list[Path]:
    profiles = Path(bpy.utils.resource_path("USER")).parent
    return old_backends(profiles, choice.installation())


def _needs() -> Requirements:
    return this_machine().needs(preferences.get().use_nvidia)


def _start_downloading(action: str) -> Installer:
    needs = _needs()
    if not bpy.app.online_access:
        raise BodycastError(f"{_OFFLINE} Allow it in Preferences > System > Network.")
    session.stop_backend()
    return Installer(action, choice.installation(), needs)
