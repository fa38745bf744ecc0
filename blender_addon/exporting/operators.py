"""The export operator and its sub-panel."""

from pathlib import Path
from typing import ClassVar

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Object, Operator, Panel, UILayout

from bodycast_core.errors import BodycastError
from bodycast_core.options import EXPORT_OPTIONS, EXPORT_SUFFIXES, RIGGED_SUFFIXES, ExportOptions

from ..jobs import runner
from ..person.operators import PersonFileOperator, selected_rig
from ..preferences import typed_path
from ..scene.bodies import model_of
from ..ui.properties import FORGET, option_property, option_values, with_properties
from ..ui.widgets import SidebarPanel
from .background import can_export_in_background, start_export
from .writers import export_person

_BUTTONS = {
    ".glb": ("glTF", "Export for the web and Godot, with skin, expressions and animation"),
    ".fbx": ("FBX", "Export with skin, expressions and animation"),
    ".usdz": ("USD", "Export with skin, expressions and animation; also .usd, .usda and .usdc"),
    ".abc": ("Alembic", "Export the deformed mesh of every frame, without a rig"),
    ".obj": ("OBJ", "Export the mesh as it is posed now, with its textures"),
    ".ply": ("PLY", "Export the mesh as it is posed now"),
}
_SMPLX_BUTTONS = {
    ".npz": ("Parameters", "Export SMPL-X parameters, for the smplx package or as an AMASS clip"),
    ".pkl": ("Pose", "Export this pose for the SMPL-X add-on's Load Pose"),
}


@with_properties({name: option_property(name) for name in EXPORT_OPTIONS})
class BODYCAST_OT_export(PersonFileOperator, Operator):
    """Export the person. The file's extension chooses the format"""

    bl_idname = "bodycast.export"
    bl_label = "Export Person"
    bl_options: ClassVar = set()

    filepath: StringProperty(
        name="File", description="Its suffix chooses the format", subtype="FILE_PATH"
    )
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    filter_glob: StringProperty(
        default=";".join(f"*{suffix}" for suffix in EXPORT_SUFFIXES), options={"HIDDEN"}
    )
    suffix: StringProperty(options={"HIDDEN", *FORGET})  # for a name that lacks one
    triangles: EnumProperty(
        name="Triangles",
        description="How much of the mesh to keep",
        items=[
            ("ALL", "All", "Keep the whole mesh"),
            ("15000", "15k", "At most 15,000; the rest is baked into the normal map"),
            ("5000", "5k", "At most 5,000; the rest is baked into the normal map"),
        ],
        options=FORGET,
    )

    @classmethod
    def description(cls, _: Context, properties: "BODYCAST_OT_export") -> str:
        if properties.game:
            return "Export an FBX that rests in a T-pose, with four weights a vertex"
        return (_BUTTONS | _SMPLX_BUTTONS).get(properties.suffix, ("", cls.__doc__ or ""))[1]

    def invoke(self, context: Context, event: Event) -> set[str]:
        name = bpy.path.display_name_to_filepath(selected_rig(context).name)
        self.suffix = self.suffix or ".glb"
        self.filepath = str(Path(self.filepath or bpy.data.filepath).parent / name) + self.suffix
        return super().invoke(context, event)

    def check(self, _: Context) -> bool:
        """Add the extension, so that the browser can warn of a file that exists."""
        path = Path(self.filepath)
        lacks_suffix = path.suffix.lower() not in EXPORT_SUFFIXES and not path.is_dir()
        if lacks_suffix:
            self.filepath += self.suffix
        return lacks_suffix

    def draw(self, _: Context) -> None:
        suffix = Path(self.filepath).suffix.lower()
        if suffix in RIGGED_SUFFIXES:
            self.layout.prop(self, "game")
            self.layout.prop(self, "mixamo_names")
            self.layout.label(text="Triangles")
            self.layout.row().prop(self, "triangles", expand=True)
        elif suffix == ".npz":
            self.layout.prop(self, "amass")

    def act(self, context: Context, rig: Object) -> None:
        path = typed_path(self.filepath)
        if path is None:
            raise BodycastError("Name the file to write.")
        values = option_values(self, EXPORT_OPTIONS)
        values["triangles"] = None if self.triangles == "ALL" else int(self.triangles)
        options = ExportOptions(**values)
        if self.options.is_invoke and can_export_in_background(rig):
            start_export(rig, path, options)
        else:
            export_person(context, rig, path, options)
            self.report({"INFO"}, f"Exported {path.name}")


class BODYCAST_PT_export(SidebarPanel, Panel):
    bl_label = "Export"
    bl_parent_id = "BODYCAST_PT_avatar"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        game = self.layout.operator("bodycast.export", text="Unity and Unreal", icon="EXPORT")
        game.suffix, game.game = ".fbx", True
        _draw_buttons(self.layout, _BUTTONS, 3)
        if model_of(selected_rig(context))[0] == "smplx":
            self.layout.label(text="SMPL-X")
            _draw_buttons(self.layout, _SMPLX_BUTTONS, 2)
        runner.draw(self.layout, context, "person/export")


def _draw_buttons(layout: UILayout, buttons: dict[str, tuple[str, str]], columns: int) -> None:
    grid = layout.grid_flow(row_major=True, columns=columns, even_columns=True, align=True)
    for suffix, (text, _) in buttons.items():
        grid.operator("bodycast.export", text=text).suffix = suffix
