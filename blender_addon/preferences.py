"""What stays the same from file to file: where the backend and the SMPL-X model are."""

import os
from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy.types import AddonPreferences, Context

from bodycast_core.errors import BodycastError

from .backend import find_command
from .widgets import paragraph


class BodycastPreferences(AddonPreferences):
    bl_idname = __package__

    backend_path: StringProperty(
        name="Backend",
        description=(
            "The bodycast command, or the folder that Bodycast was installed in. "
            "If empty, BODYCAST_BACKEND and then PATH are tried"
        ),
        subtype="FILE_PATH",
    )
    smplx_path: StringProperty(
        name="SMPL-X",
        description="Your licensed SMPL-X .npz file, or the folder that holds one for each gender",
        subtype="FILE_PATH",
    )

    def draw(self, context: Context) -> None:
        self.layout.prop(self, "backend_path")
        try:
            paragraph(self.layout, context, f"Found: {backend_command()}", "CHECKMARK")
        except BodycastError as error:
            paragraph(self.layout, context, str(error), "ERROR")
        self.layout.prop(self, "smplx_path")
        self.layout.operator("bodycast.stop_backend")


def get() -> BodycastPreferences:
    return bpy.context.preferences.addons[__package__].preferences


def backend_command() -> Path:
    return find_command(str(typed_path(get().backend_path) or ""))


def typed_path(text: str) -> Path | None:
    """A path as a field holds it: perhaps relative to the .blend, or quoted by a file manager."""
    text = text.strip().strip('"')
    return Path(os.path.expanduser(bpy.path.abspath(text))).absolute() if text else None  # noqa: PTH111


register, unregister = bpy.utils.register_classes_factory([BodycastPreferences])
