"""The export operator, its menu and its sub-panel."""

from pathlib import Path
from typing import ClassVar

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Menu, Object, Operator, Panel, UILayout

from bodycast_core.errors import BodycastError
from bodycast_core.options import (
    ENGINE_SUFFIXES,
    EXPORT_OPTIONS,
    EXPORT_SUFFIXES,
    GAME_SUFFIXES,
    RIGGED_SUFFIXES,
    ExportOptions,
)

from ..jobs import runner
from ..person.operators import PersonFileOperator, selected_rig
from ..preferences import typed_path
from ..scene.bodies import model_of
from ..ui.properties import FORGET, option_property, option_values, with_properties
from ..ui.widgets import SidebarPanel
from .background import can_export_in_background, start_export
from .clips import IN_PLACE_SUFFIXES, ClipChoice
from .writers import export_person

_ENGINES = EXPORT_OPTIONS["engine"].choices
_VRM = {
    ".vrm": ("VRM", "Export an avatar for VTubing and social VR, with swinging hair and skirts")
}
_FORMATS = {
    ".glb": ("glTF", "Export with skin, expressions and animation"),
    ".fbx": ("FBX", "Export with skin, expressions and animation"),
    ".usdz": ("USD", "Export with skin, expressions and animation; also .usd, .usda and .usdc"),
    ".abc": ("Alembic", "Export the deformed mesh of every frame, without a rig"),
    ".obj": ("OBJ", "Export the mesh as it is posed now, with its textures"),
    ".ply": ("PLY", "Export the mesh as it is posed now"),
    ".bvh": ("BVH", "Export the skeleton's motion alone"),
}
_SMPLX_FORMATS = {
    ".npz": ("SMPL-X Parameters", "Export for the smplx package, or as an AMASS clip"),
    ".pkl": ("SMPL-X Pose", "Export this pose for the SMPL-X add-on's Load Pose"),
}


@with_properties({name: option_property(name) for name in (*EXPORT_OPTIONS, "in_place")})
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
    all_clips: BoolProperty(
        name="All Clips",
        description="Export every action in the file that moves these bones, each as a clip",
        options=FORGET,
    )

    @classmethod
    def description(cls, _: Context, properties: "BODYCAST_OT_export") -> str:
        formats = _VRM | _FORMATS | _SMPLX_FORMATS
        _, text = formats.get(properties.suffix, ("", cls.__doc__ or ""))
        return _ENGINES.get(properties.engine.lower(), text)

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
        for name in self._offered():
            self.layout.prop(self, name)

    def _offered(self) -> list[str]:
        """The options that suit the file and the engine."""
        suffix, engine = Path(self.filepath).suffix.lower(), self.engine.lower()
        is_plain = suffix in RIGGED_SUFFIXES and suffix != ".vrm" and engine not in _ENGINES
        groups = {
            ("game", "mixamo_names"): is_plain,
            ("triangles", "morphs"): suffix in RIGGED_SUFFIXES and engine != "crowd",
            ("lods", "all_clips"): suffix in GAME_SUFFIXES,
            ("root_motion",): suffix in GAME_SUFFIXES and engine not in ("unreal", "godot"),
            ("in_place",): suffix in IN_PLACE_SUFFIXES,
            tuple(name for name in EXPORT_OPTIONS if name.startswith("vrm_")): suffix == ".vrm",
            ("amass",): suffix == ".npz",
        }
        return [name for names, suits in groups.items() if suits for name in names]

    def act(self, context: Context, rig: Object) -> None:
        path = typed_path(self.filepath)
        if path is None:
            raise BodycastError("Name the file to write.")
        values = option_values(self, EXPORT_OPTIONS)
        values["triangles"] = None if self.triangles == "ALL" else int(self.triangles)
        options, choice = ExportOptions(**values), ClipChoice(self.all_clips, self.in_place)
        if self.is_pressed and can_export_in_background(rig):
            start_export(rig, path, options, choice)
        else:
            export_person(context, rig, path, options, choice)
            self.report({"INFO"}, f"Exported {path.name}")


class BODYCAST_MT_export(Menu):
    """Export the person for an engine, or in a format of your choice"""

    bl_label = "Export For"

    def draw(self, context: Context) -> None:
        self.layout.operator_context = "INVOKE_DEFAULT"  # which asks for the file
        for engine in _ENGINES:
            entry = self.layout.operator("bodycast.export", text=engine.title())
            entry.engine, entry.suffix = engine.upper(), ENGINE_SUFFIXES[engine][0]
        _draw_formats(self.layout, _VRM)
        self.layout.separator()
        _draw_formats(self.layout, _FORMATS)
        if model_of(selected_rig(context))[0] == "smplx":
            _draw_formats(self.layout, _SMPLX_FORMATS)


class BODYCAST_PT_export(SidebarPanel, Panel):
    bl_label = "Export"
    bl_parent_id = "BODYCAST_PT_avatar"
    bl_order = 60

    def draw(self, context: Context) -> None:
        self.layout.menu("BODYCAST_MT_export", icon="EXPORT")
        runner.draw(self.layout, context, "person/export")


def _draw_formats(layout: UILayout, formats: dict[str, tuple[str, str]]) -> None:
    for suffix, (text, _) in formats.items():
        layout.operator("bodycast.export", text=text).suffix = suffix
