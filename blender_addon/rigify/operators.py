"""The operators of the control rig."""

import bpy
from bpy.props import BoolProperty
from bpy.types import Context, Object, Operator

from ..person_operator import PersonOperator
from ..scene.rigs import meshes_paused
from .controls import add_controls, drive


class BODYCAST_OT_add_controls(PersonOperator, Operator):
    """Make a Rigify control rig that drives the person. This switches the Rigify add-on on"""

    bl_idname = "bodycast.add_controls"
    bl_label = "Add Control Rig"

    def act(self, _: Context, rig: Object) -> None:
        with meshes_paused(rig):
            add_controls(rig)


class BODYCAST_OT_use_controls(PersonOperator, Operator):
    """Let the control rig drive the person. When it is off, their own bones and motions do"""

    bl_idname = "bodycast.use_controls"
    bl_label = "Use Control Rig"

    enable: BoolProperty(
        name="Enable", description="Let the controls drive the person", default=True
    )

    def act(self, _: Context, rig: Object) -> None:
        drive(rig, self.enable)


register, unregister = bpy.utils.register_classes_factory(
    [BODYCAST_OT_add_controls, BODYCAST_OT_use_controls]
)
