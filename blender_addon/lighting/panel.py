"""The Match the Photo sub-panel, and its operators."""

from typing import ClassVar

import bpy
from bpy.types import Context, Object, Operator, Panel, Scene, UILayout

from bodycast_core.errors import BodycastError

from ..jobs import edits, runner
from ..person.importer import ScenePerson
from ..person.operators import PersonOperator
from ..pins.record import FitRecord
from ..ui import viewport
from ..ui.widgets import SidebarPanel, paragraph
from . import matching, setting

_TOPIC = "person/light"


class BODYCAST_OT_match_photo(PersonOperator, Operator):
    """Light the scene as the photo was lit, with the photo behind and a floor for shadows. \
Your own world and lamps are put aside"""

    bl_idname = "bodycast.match_photo"
    bl_label = "Match the Photo"

    def act(self, context: Context, rig: Object) -> bool:
        record = FitRecord.of(rig)
        if obstacle := matching.obstacle(record):
            raise BodycastError(obstacle)
        assert record is not None
        view = viewport.own_view(context)
        if self.is_pressed:
            return self.do(_TOPIC, rig, _matching(rig, view.as_pointer() if view else 0))
        matching.match_photo(context, record)
        if view:
            viewport.enter_camera(view)
        return False


def _matching(rig: Object, view_address: int) -> edits.Work[None]:
    yield from matching.matching_in_child(rig)
    for area in bpy.context.window.screen.areas:
        if (area.as_pointer(), area.type) == (view_address, "VIEW_3D"):
            viewport.enter_camera(area)


class BODYCAST_OT_restore_lighting(Operator):
    """Delete the photo's light and floor, and bring back your world, lamps, camera and settings"""

    bl_idname = "bodycast.restore_lighting"
    bl_label = "Back to My Lighting"
    bl_options: ClassVar = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return context.mode in ("OBJECT", "POSE") and setting.is_matched(context.scene)

    def execute(self, context: Context) -> set[str]:
        setting.hand_back(context.scene)
        return {"FINISHED"}


class BODYCAST_PT_lighting(SidebarPanel, Panel):
    bl_label = "Match the Photo"
    bl_parent_id = "BODYCAST_PT_avatar"
    bl_order = 50
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, is_matched = self.layout, setting.is_matched(context.scene)
        if obstacle := matching.obstacle(FitRecord.of(context.active_object)):
            paragraph(layout, context, obstacle)
        else:
            text = "Match Again" if is_matched else "Match the Photo"
            layout.operator("bodycast.match_photo", text=text, icon="LIGHT_SUN")
        runner.draw(layout, context, _TOPIC)
        if is_matched:
            _draw_controls(layout, context.scene)


class BODYCAST_PT_lighting_alone(SidebarPanel, Panel):
    """The same controls while no person is selected, as when the sun is."""

    bl_label = "Match the Photo"
    bl_order = 1

    @classmethod
    def poll(cls, context: Context) -> bool:
        return setting.is_matched(context.scene) and not ScenePerson.of(context.active_object)

    def draw(self, context: Context) -> None:
        _draw_controls(self.layout, context.scene)


def _draw_controls(layout: UILayout, scene: Scene) -> None:
    column = layout.column(align=True)
    for lamp in (each.data for each in setting.added_objects(scene) if each.type == "LIGHT"):
        column.prop(lamp, "energy", text="Sun")
        if lamp.type == "SUN":
            column.prop(lamp, "angle", text="Softness")
    if scene.world and setting.MATCHED in scene.world:
        for sky in (each for each in scene.world.node_tree.nodes if each.type == "BACKGROUND"):
            layout.row().prop(sky.inputs["Color"], "default_value", text="Ambient")
    if backdrop := setting.backdrop_node(scene.world):
        layout.template_ID(backdrop, "image", open="image.open")
    layout.operator("render.render", text="Render", icon="RENDER_STILL")
    layout.operator("bodycast.restore_lighting", icon="LOOP_BACK")
