"""A video that is dropped on a person in a 3D view."""

import math
from typing import ClassVar

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Event, FileHandler, Object, Operator
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

from bodycast_core.formats.video_files import SUFFIXES

from ..person.importer import ScenePerson, rigs_in
from ..ui import viewport
from ..ui.properties import HIDDEN
from .operators import BODYCAST_OT_follow_video

_REACH = 0.3  # from a joint, as a share of the pelvis's distance to the farthest

_dropped_at = [0, 0]  # in the window


def person_at(context: Context, place: tuple[int, int]) -> Object | None:
    """The armature of the visible person at a place in the view, or close beside it."""

    def distance(rig: Object) -> float:
        joints = (rig.matrix_world @ bone.head for bone in rig.pose.bones)
        pixels = (location_3d_to_region_2d(context.region, context.region_data, j) for j in joints)
        if not (shown := [each for each in pixels if each is not None]):  # behind the view
            return math.inf
        reach = _REACH * max((each - shown[0]).length for each in shown)
        nearest = min((each - Vector(place)).length for each in shown)
        return float(nearest) if nearest < reach else math.inf

    def is_visible(rig: Object) -> bool:
        return any(each.type == "MESH" and each.visible_get() for each in rig.children)

    nearest = min(filter(is_visible, rigs_in(context)), key=distance, default=None)
    return nearest if nearest and distance(nearest) < math.inf else None


class BODYCAST_OT_note_drop(Operator):
    """Note where the mouse is, which only an operator can see"""

    bl_idname = "bodycast.note_drop"
    bl_label = "Note the Place of a Drop"
    bl_options: ClassVar = {"INTERNAL"}

    def invoke(self, _: Context, event: Event) -> set[str]:
        _dropped_at[:] = event.mouse_x, event.mouse_y
        return {"FINISHED"}


class BODYCAST_OT_drop_video(Operator):
    """Move the person that the video was dropped on, or else the selected one, as in the video"""

    bl_idname = "bodycast.drop_video"
    bl_label = BODYCAST_OT_follow_video.bl_label
    bl_options: ClassVar = {"INTERNAL"}

    filepath: StringProperty(subtype="FILE_PATH", options=HIDDEN)

    def invoke(self, context: Context, _: Event) -> set[str]:
        place = _dropped_at[0] - context.region.x, _dropped_at[1] - context.region.y
        member = person_at(context, place) or context.active_object
        if ScenePerson.of(member) is None:
            self.report({"ERROR"}, "Drop the video on a person, or select one first.")
            return {"CANCELLED"}
        with context.temp_override(active_object=member):
            return set(bpy.ops.bodycast.follow_video("INVOKE_DEFAULT", filepath=self.filepath))


class BODYCAST_FH_video_on_person(FileHandler):
    bl_label = BODYCAST_OT_drop_video.bl_label
    bl_import_operator = BODYCAST_OT_drop_video.bl_idname
    bl_file_extensions = ";".join(sorted(SUFFIXES))

    @classmethod
    def poll_drop(cls, context: Context) -> bool:
        if context.region_data is None or context.area.type != "VIEW_3D":
            return False
        # Blender next asks what the file is for, and the mouse leaves to answer. A poll may call
        # no operator itself.
        viewport.soon(context.area, lambda _: bool(bpy.ops.bodycast.note_drop("INVOKE_DEFAULT")))
        return context.mode in ("OBJECT", "POSE") and bool(rigs_in(context))
