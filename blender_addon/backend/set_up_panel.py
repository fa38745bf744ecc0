"""The preferences' page, and the sidebar's offer to set the backend up."""

import bpy
from bpy.types import AddonPreferences, Context, UILayout

from bodycast_core.errors import BodycastError

from .. import preferences
from ..install.folder import InstallState
from ..install.machine import this_machine
from ..install.steps import size_text
from ..jobs import runner
from ..ui.widgets import paragraph
from . import choice
from .server import NotSetUpError
from .set_up import INSTALL, JOB, OFFLINE, backend_needs, find_old_backends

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
    if (job := runner.running(JOB)) and job.topic == INSTALL:
        runner.draw(layout, context, INSTALL)
        return False
    try:
        choice.chosen_backend()
        if choice.installation().former:
            paragraph(layout, context, "An old backend takes up gigabytes: see the preferences.")
        return True
    except NotSetUpError:
        _draw_offer(layout, context)
        runner.draw(layout, context, INSTALL)
    except BodycastError as error:
        paragraph(layout, context, str(error), "ERROR")
        for name in ("port", "token") if settings.source == "REMOTE" else ("backend_path",):
            layout.prop(settings, name)
    return False


def _draw_local_backend(layout: UILayout, context: Context) -> None:
    """Draw the backend that is in use, and all that can be done about it."""
    if runner.running(JOB):
        runner.draw(layout, context, JOB)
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
    if old := find_old_backends():
        folders = "\n".join(map(str, old))
        paragraph(layout, context, f"Old backends, of up to several GB each:\n{folders}")
        layout.operator("bodycast.remove_old_backends")
    if command == installation.command and this_machine().has_nvidia:
        layout.prop(preferences.get(), "use_nvidia", text="Use NVIDIA Card (at the next repair)")
    runner.draw(layout, context, JOB)
    layout.prop(preferences.get(), "backend_path", placeholder="Optional")


def _draw_offer(layout: UILayout, context: Context) -> None:
    settings, installation = preferences.get(), choice.installation()
    try:
        needs = backend_needs()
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
        paragraph(layout, context, OFFLINE, "INTERNET_OFFLINE")
        layout.operator("extensions.userpref_allow_online", text="Allow Online Access")
    row = layout.row()
    row.scale_y, row.enabled = 1.5, bpy.app.online_access
    row.operator("bodycast.set_up_backend", text=button, icon="IMPORT")
