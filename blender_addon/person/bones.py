"""A person's bones stay out of sight until they are asked for, or posed."""

from typing import ClassVar

import bpy
from bpy.types import Context, Object, Operator

from ..scene.rigs import show_bones
from .importer import ScenePerson
from .operators import PersonOperator

_revealed: set[int] = set()  # the armatures whose bones show only while they are being posed


class BODYCAST_OT_show_bones(PersonOperator, Operator):
    """Draw the bones through the body, or hide them. They show in Pose Mode by themselves"""

    bl_idname = "bodycast.show_bones"
    bl_label = "Bones"
    bl_options: ClassVar = {"UNDO", "INTERNAL"}

    def act(self, _: Context, rig: Object) -> None:
        show_bones(rig, not rig.show_in_front)
        _revealed.discard(rig.session_uid)


def follow_mode() -> None:
    """Show the bones of whoever has entered Pose Mode or Edit Mode, and hide them afterwards."""
    for rig in [each for each in bpy.data.objects if each.type == "ARMATURE" and each.is_editable]:
        person = ScenePerson.of(rig)
        if rig.mode == "OBJECT" and rig.session_uid in _revealed:
            _revealed.remove(rig.session_uid)
            show_bones(rig, False)
        elif rig.mode != "OBJECT" and person and person.rig == rig and not rig.show_in_front:
            _revealed.add(rig.session_uid)
            show_bones(rig, True)


@bpy.app.handlers.persistent
def _subscribe(*_: object) -> None:
    """Opening a file ends every subscription."""
    bpy.msgbus.subscribe_rna(key=(Object, "mode"), owner=_revealed, args=(), notify=follow_mode)


def register() -> None:
    _subscribe()
    bpy.app.handlers.load_post.append(_subscribe)


def unregister() -> None:
    bpy.app.handlers.load_post.remove(_subscribe)
    bpy.msgbus.clear_by_owner(_revealed)
