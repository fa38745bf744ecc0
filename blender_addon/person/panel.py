"""The Selected Person panel, under which the features put their sub-panels.

Their `bl_order` follows the work: correct, dress, animate, light, export. Only the last starts
open, so that all are in view.
"""

from typing import ClassVar

from bpy.props import BoolProperty
from bpy.types import Context, Operator, Panel

from ..scene import cameras
from ..ui import viewport
from ..ui.widgets import SidebarPanel
from .importer import ScenePerson


class BODYCAST_OT_view_photo(Operator):
    """Look through the photo's camera. It becomes the scene's, and its size the render's"""

    bl_idname = "bodycast.view_photo"
    bl_label = "View over Photo"
    bl_options: ClassVar = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        person = ScenePerson.of(context.active_object)
        return person is not None and person.camera is not None

    def execute(self, context: Context) -> set[str]:
        person = ScenePerson.of(context.active_object)
        assert person is not None
        cameras.look_through(context.scene, person.camera)
        if view := viewport.own_view(context):
            viewport.enter_camera(view)
        return {"FINISHED"}


class BODYCAST_OT_use_correctives(Operator):
    """SMPL-X's pose correctives improve bent joints, but slow playback down"""

    bl_idname = "bodycast.use_correctives"
    bl_label = "Pose Correctives"
    bl_options: ClassVar = {"UNDO", "INTERNAL"}

    enable: BoolProperty(name="Enable", description="Use them, or mute them", default=True)

    @classmethod
    def poll(cls, context: Context) -> bool:
        return ScenePerson.of(context.active_object) is not None

    def execute(self, context: Context) -> set[str]:
        person = ScenePerson.of(context.active_object)
        assert person is not None
        for key in person.correctives():
            key.mute = not self.enable
        return {"FINISHED"}


class BODYCAST_PT_avatar(SidebarPanel, Panel):
    bl_label = "Selected Person"
    bl_order = 1

    @classmethod
    def poll(cls, context: Context) -> bool:
        return ScenePerson.of(context.active_object) is not None

    def draw(self, context: Context) -> None:
        person, layout = ScenePerson.of(context.active_object), self.layout
        assert person is not None
        row = layout.row()
        row.label(text=person.rig.name, icon="OUTLINER_OB_ARMATURE", translate=False)
        row.operator("bodycast.show_bones", icon="BONE_DATA", depress=person.rig.show_in_front)
        row = layout.row(align=True)
        row.operator("bodycast.view_photo")
        row.operator("bodycast.forget_photo")
        if correctives := person.correctives():
            muted = correctives[0].mute
            icon = "CHECKBOX_DEHLT" if muted else "CHECKBOX_HLT"
            layout.operator("bodycast.use_correctives", icon=icon).enable = muted
