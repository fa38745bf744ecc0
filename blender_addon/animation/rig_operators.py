"""The operators of the control rig."""

from bpy.props import BoolProperty
from bpy.types import Context, Object, Operator

from ..person.operators import PersonOperator, selected_rig
from ..person.rigify.controls import add_controls, controls_of, drive, remove_controls
from ..person.shape import PersonShape
from ..scene.rigs import meshes_paused
from . import rig_jobs


class BODYCAST_OT_add_controls(PersonOperator, Operator):
    """Make a Rigify control rig that drives the person. You can keep working meanwhile"""

    bl_idname = "bodycast.add_controls"
    bl_label = "Add Control Rig"

    def act(self, _: Context, rig: Object) -> bool:
        if self.is_pressed:
            rig_jobs.start_adding(rig)
            return True
        with meshes_paused(rig):
            add_controls(rig)
            drive(rig, True)
        PersonShape(rig).controls_fit()
        return False


class BODYCAST_OT_use_controls(PersonOperator, Operator):
    """Let the control rig drive the person. Off, their own bones do. Animation goes along"""

    bl_idname = "bodycast.use_controls"
    bl_label = "Use Control Rig"

    enable: BoolProperty(
        name="Enable", description="Let the controls drive the person", default=True
    )

    def act(self, _: Context, rig: Object) -> bool:
        if self.is_pressed:
            rig_jobs.start_using(rig, self.enable)
            return True
        if self.enable:
            PersonShape(rig).refit_controls()
        drive(rig, self.enable)
        return False


class BODYCAST_OT_remove_controls(PersonOperator, Operator):
    """Delete the control rig. The person keeps its pose and animation"""

    bl_idname = "bodycast.remove_controls"
    bl_label = "Remove Control Rig"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and controls_of(selected_rig(context)) is not None

    def act(self, _: Context, rig: Object) -> bool:
        if self.is_pressed:
            rig_jobs.start_removing(rig)
            return True
        remove_controls(rig)
        return False
