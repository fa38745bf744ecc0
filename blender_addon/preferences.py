"""The add-on's preferences, and reading the paths that users type."""

import os
from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty

ADDON_ID = __package__


class PreferenceFields:
    """The preferences' properties. `backend.set_up_panel` registers and draws them."""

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


def get() -> PreferenceFields:
    return bpy.context.preferences.addons[ADDON_ID].preferences


def user_folder() -> Path | None:
    """The extension's folder in this Blender's profile. An add-on run from a checkout has none."""
    is_extension = __package__.startswith("bl_ext.")
    return Path(bpy.utils.extension_path_user(__package__)) if is_extension else None


def path_for_backend(text: str) -> str | None:
    """Resolve a typed path, unless it is for a remote backend, whose paths mean nothing here."""
    if get().source == "REMOTE" and not text.startswith("//"):
        return text.strip().strip('"') or None
    return str(typed_path(text) or "") or None


def typed_path(text: str) -> Path | None:
    """A path as a field holds it: perhaps relative to the .blend, or quoted by a file manager."""
    text = text.strip().strip('"')
    return Path(os.path.expanduser(bpy.path.abspath(text))).absolute() if text else None  # noqa: PTH111
