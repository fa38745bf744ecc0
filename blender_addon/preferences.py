"""What stays the same from file to file: which backend to use, and where the SMPL-X model is."""

import os
from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import AddonPreferences, Context

from bodycast_core.errors import BodycastError

from .backend.server import AnyBackend, LocalBackend, RemoteBackend, find_command
from .install.folder import Installation, installation_in
from .install.places import local_data_folder
from .ui.widgets import paragraph


class BodycastPreferences(AddonPreferences):
    bl_idname = __package__

    source: EnumProperty(
        name="Backend",
        description="Where the work is done",
        items=[
            ("LOCAL", "This Computer", "The add-on starts and ends the backend by itself"),
            ("REMOTE", "Started by Hand", "One that you run, here or through an SSH tunnel"),
        ],
    )
    backend_folder: StringProperty(
        name="Folder",
        description="Where set-up puts the backend. If empty, in the system's local data folder",
        subtype="DIR_PATH",
    )
    use_nvidia: BoolProperty(
        name="Use NVIDIA Card",
        description="Set up PyTorch's build for the card, a much larger download than the CPU's",
    )
    backend_path: StringProperty(
        name="Own Install",
        description=(
            "To use a Bodycast that you installed yourself: its command, or its folder. "
            "If empty, BODYCAST_BACKEND, the backend from set-up and then PATH are tried"
        ),
        subtype="FILE_PATH",
    )
    port: IntProperty(
        name="Port",
        description="On this computer: the backend's own port, or the tunnel's near end",
        default=7878,
        min=1,
        max=65535,
    )
    token: StringProperty(
        name="Token", description="The one that `bodycast serve` printed", subtype="PASSWORD"
    )
    smplx_path: StringProperty(
        name="SMPL-X",
        description="Your licensed SMPL-X .npz file, or the folder that holds one for each gender",
        subtype="FILE_PATH",
    )

    def draw(self, context: Context) -> None:
        from .backend.set_up import draw_local_backend  # which imports this module

        layout = self.layout
        layout.row().prop(self, "source", expand=True)
        if self.source == "LOCAL":
            draw_local_backend(layout, context)
        else:
            port = self.port
            paragraph(layout, context, f"Where the backend is, run: bodycast serve --port {port}")
            tunnel = f"ssh -N -L {port}:127.0.0.1:{port} COMPUTER"
            paragraph(layout, context, f"If that is another computer, run here: {tunnel}")
            layout.prop(self, "port")
            layout.prop(self, "token")
        layout.separator()
        layout.prop(self, "smplx_path", placeholder="Optional")


def get() -> BodycastPreferences:
    return bpy.context.preferences.addons[__package__].preferences


def installation() -> Installation:
    parent = typed_path(get().backend_folder) or local_data_folder()
    return installation_in(parent, former_parent=user_folder())


def user_folder() -> Path | None:
    """The extension's folder in this Blender's profile. An add-on run from a checkout has none."""
    is_extension = __package__.startswith("bl_ext.")
    return Path(bpy.utils.extension_path_user(__package__)) if is_extension else None


def backend_command() -> Path:
    return find_command(str(typed_path(get().backend_path) or ""), installation())


def backend_variables(command: Path) -> dict[str, str]:
    own = installation()
    offline = {} if bpy.app.online_access else {"HF_HUB_OFFLINE": "1"}
    return (own.variables if command == own.command else {}) | offline


def chosen_backend() -> Path | RemoteBackend:
    """Raises if the preferences lead to none."""
    settings = get()
    if settings.source == "LOCAL":
        return backend_command()
    if not settings.token.strip():
        raise BodycastError("Give the token that `bodycast serve` printed.")
    return RemoteBackend(settings.port, settings.token.strip())


def backend_for(current: AnyBackend | None) -> AnyBackend:
    """`current` if it is alive and still what the preferences ask for, else a new one."""
    chosen = chosen_backend()
    if isinstance(chosen, RemoteBackend):
        return current if current is not None and current == chosen else chosen
    wanted = chosen, backend_variables(chosen)
    same = isinstance(current, LocalBackend) and (current.command, current.variables) == wanted
    return current if current is not None and same and current.alive else LocalBackend(*wanted)


def path_for_backend(text: str) -> str | None:
    """A backend started by hand may be on another computer, whose paths mean nothing here."""
    if get().source == "REMOTE" and not text.startswith("//"):
        return text.strip().strip('"') or None
    return str(typed_path(text) or "") or None


def typed_path(text: str) -> Path | None:
    """A path as a field holds it: perhaps relative to the .blend, or quoted by a file manager."""
    text = text.strip().strip('"')
    return Path(os.path.expanduser(bpy.path.abspath(text))).absolute() if text else None  # noqa: PTH111


register, unregister = bpy.utils.register_classes_factory([BodycastPreferences])
