"""The buttons that set up, check, repair and remove the backend. From a script, they block."""

from pathlib import Path
from typing import ClassVar

import bpy
from bpy.types import Context, Event, Operator, UILayout

from bodycast_core.errors import BodycastError
from bodycast_core.formats.findings import Finding

from .. import preferences
from ..install.folder import Installation, InstallState
from ..install.machine import Requirements, this_machine
from ..install.places import old_backends
from ..install.steps import size_text
from ..install.worker import REMOVE, REPAIR, SET_UP
from ..ui.widgets import paragraph, redraw_panels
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

_task: Installer | DoctorRun | None = None
_findings: list[Finding] = []  # of the last task


class _TaskOperator:
    @classmethod
    def poll(cls, _: Context) -> bool:
        return _task is None

    def start(self) -> Installer | DoctorRun:
        raise NotImplementedError

    def execute(self: Operator, _: Context) -> set[str]:
        global _task
        try:
            _task = self.start()
            _findings.clear()
        except BodycastError as error:
            _findings[:] = [Finding(str(error), ok=False)]
        if _task and self.options.is_invoke:
            if not bpy.app.timers.is_registered(_tick):
                bpy.app.timers.register(_tick, persistent=True)
            return {"FINISHED"}
        if _task:
            _task.process.wait()
            _tick()
        for finding in _findings:
            self.report({"INFO" if finding.ok else "ERROR"}, finding.text)
        return {"FINISHED" if all(finding.ok for finding in _findings) else "CANCELLED"}


class BODYCAST_OT_set_up_backend(_TaskOperator, Operator):
    """Download the backend into its own folder. You can keep working meanwhile"""

    bl_idname = "bodycast.set_up_backend"
    bl_label = "Set Up Backend"

    def start(self) -> Installer:
        return _start_downloading(SET_UP)


class BODYCAST_OT_repair_backend(_TaskOperator, Operator):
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


class BODYCAST_OT_remove_backend(_TaskOperator, Operator):
    """Delete all that set-up downloaded. Your photos, results and scenes stay"""

    bl_idname = "bodycast.remove_backend"
    bl_label = "Remove"

    def invoke(self, context: Context, event: Event) -> set[str]:
        question = "Delete the backend? Your photos, results and scenes stay."
        return context.window_manager.invoke_confirm(self, event, message=question)

    def start(self) -> Installer:
        session.stop_backend()
        return Installer(REMOVE, preferences.installation(), None)


class BODYCAST_OT_remove_old_backends(_TaskOperator, Operator):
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


class BODYCAST_OT_check_backend(_TaskOperator, Operator):
    """Have the backend test its libraries and files, and say how to mend what is wrong"""

    bl_idname = "bodycast.check_backend"
    bl_label = "Check"

    def start(self) -> DoctorRun:
        command = preferences.backend_command()
        return DoctorRun(command, preferences.backend_variables(command))


class BODYCAST_OT_cancel_set_up(Operator):
    """Stop now. Set-up can carry on later from what it has downloaded"""

    bl_idname = "bodycast.cancel_set_up"
    bl_label = "Cancel"
    bl_options: ClassVar = {"INTERNAL"}

    def execute(self, _: Context) -> set[str]:
        _cancel()
        redraw_panels()
        return {"FINISHED"}


def draw_backend(layout: UILayout, context: Context) -> bool:
    """In the sidebar: say whether there is a backend to use, and if not, offer one."""
    settings = preferences.get()
    if isinstance(_task, Installer):
        _draw_progress(layout, _task)
        return False
    try:
        preferences.chosen_backend()
        if preferences.installation().former:
            paragraph(layout, context, "An old backend takes up gigabytes: see the preferences.")
        return True
    except NotSetUpError:
        _draw_offer(layout, context)
        _draw_findings(layout, context, [each for each in _findings if not each.ok])
    except BodycastError as error:
        paragraph(layout, context, str(error), "ERROR")
        for name in ("port", "token") if settings.source == "REMOTE" else ("backend_path",):
            layout.prop(settings, name)
    return False


def draw_local_backend(layout: UILayout, context: Context) -> None:
    """In the preferences: the backend that is in use, and all that can be done about it."""
    if _task is not None:
        _draw_progress(layout, _task)
        return
    command = None
    try:
        command = preferences.backend_command()
        paragraph(layout, context, f"Using {command}", "CHECKMARK")
    except NotSetUpError:
        _draw_offer(layout, context)
    except BodycastError as error:
        paragraph(layout, context, str(error), "ERROR")
    row, installation = layout.row(), preferences.installation()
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
    _draw_findings(layout, context, _findings)
    layout.prop(preferences.get(), "backend_path", placeholder="Optional")


def _draw_offer(layout: UILayout, context: Context) -> None:
    settings, installation = preferences.get(), preferences.installation()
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


def _draw_progress(layout: UILayout, task: Installer | DoctorRun) -> None:
    fraction, stage = task.progress()
    row = layout.row(align=True)
    row.scale_y = 1.5
    row.progress(factor=fraction, text=stage)
    if isinstance(task, DoctorRun) or task.action != REMOVE:
        row.operator("bodycast.cancel_set_up", text="", icon="X")


def _draw_findings(layout: UILayout, context: Context, findings: list[Finding]) -> None:
    if findings:
        box = layout.box()
        for finding in findings:
            for number, line in enumerate(finding.text.splitlines()):
                icon = "BLANK1" if number else "CHECKMARK" if finding.ok else "ERROR"
                paragraph(box, context, line, icon)


def _old_backends() -> list[Path]:
    profiles = Path(bpy.utils.resource_path("USER")).parent
    return old_backends(profiles, preferences.installation())


def _needs() -> Requirements:
    return this_machine().needs(preferences.get().use_nvidia)


def _start_downloading(action: str) -> Installer:
    needs = _needs()
    if not bpy.app.online_access:
        raise BodycastError(f"{_OFFLINE} Allow it in Preferences > System > Network.")
    session.stop_backend()
    return Installer(action, preferences.installation(), needs)


def _tick() -> float | None:
    global _task
    if _task is not None and not _task.alive:
        _findings[:] = _task.outcome()
        _task.stop()
        if isinstance(_task, Installer) and session.notice:  # that a photo found no backend
            panel = bpy.context.window_manager.bodycast
            panel.photo = panel.photo
        _task = None
    redraw_panels()
    return _POLL_SECONDS if _task else None


def _cancel() -> None:
    global _task
    if _task is not None:
        _task.stop()
        _task = None
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)


register, _unregister = bpy.utils.register_classes_factory(
    [
        BODYCAST_OT_set_up_backend,
        BODYCAST_OT_repair_backend,
        BODYCAST_OT_remove_backend,
        BODYCAST_OT_remove_old_backends,
        BODYCAST_OT_check_backend,
        BODYCAST_OT_cancel_set_up,
    ]
)


def unregister() -> None:
    _cancel()
    _unregister()
