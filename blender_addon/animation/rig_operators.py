"""The operators of the control rig."""

from bpy.props import BoolProperty
from bpy.types import Context, Object, Operator

from ..person.operators import PersonOperator, selected_rig
from ..person.rigify.controls import add_controls, controls_of, drive, remove_controls
from ..person.shape import PersonShape
from ..scene.rigs import meshes_paused
from . import bake_job


def _drive(operator: Operator, rig: Object, enable: bool) -> None:
    """Hand the person over: in the background if a user asked and there is a clip to bake."""
    if operator.options.is_invoke and bake_job.is_worthwhile(rig, enable):
        bake_job.start(rig, enable)
    else:
        drive(rig, enable)


class BODYCAST_OT_add_controls(PersonOperator, Operator):
    """Make a Rigify control rig that drives the person. This switches the Rigify add-on on"""

    bl_idname = "bodycast.add_controls"
    bl_label = "Add Control Rig"

    def act(self, _: Context, rig: Object) -> None:
        with meshes_paused(rig):
            add_controls(rig)
            _drive(self, rig, True)
        PersonShape(rig).controls_fit()


class BODYCAST_OT_use_controls(PersonOperator, Operator):
    """Let the control rig drive the person. Off, their own bones do. Animation goes along"""

    bl_idname = "bodycast.use_controls"
    bl_label = "Use Control Rig"

    enable: BoolProperty(
        name="Enable", description="Let the controls drive the person", default=True
    )

    def act(self, _: Context, rig: Object) -> None:
        if self.enable:
            PersonShape(rig).refit_controls()
        _drive(self, rig, self.enable)


class BODYCAST_OT_remove_controls(PersonOperator, Operator):
    """Delete the control rig. The person keeps its pose and animation"""

    bl_idname = "bodycast.remove_controls"
    bl_label = "Remove Control Rig"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and controls_of(selected_rig(context)) is not None

    def act(self, _: Context, rig: Object) -> None:
        remove_controls(rig)
