"""A video that is dropped on a person in a 3D view."""

from typing import ClassVar

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Event, FileHandler, Object, Operator
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

from bodycast_core.formats.video_files import SUFFIXES

from ..person.importer import ScenePerson, rigs_in
from ..ui.properties import HIDDEN
from .operators import BODYCAST_OT_follow_video

# Blender first asks what the file is for, so the mouse is a menu's row or two from the drop.
_REACH_PIXELS = 60


def person_at(context: Context, mouse: tuple[int, int]) -> Object | None:
    """The armature of the visible person who is nearest to a place in the view, if any is near."""

    def distance(rig: Object) -> float:
        joints = [rig.matrix_world @ bone.head for bone in rig.pose.bones]
        pixels = (location_3d_to_region_2d(context.region, context.region_data, j) for j in joints)
        if not (shown := [each for each in pixels if each is not None]):  # behind the view
            return float("inf")
        # Joints lie far apart on someone who fills the view.
        reach = _REACH_PIXELS + max((each - shown[0]).length for each in shown) / 4
        nearest = min((each - Vector(mouse)).length for each in shown)
        return float(nearest) if nearest < reach else float("inf")

    rigs = (rig for rig in rigs_in(context) if any(each.visible_get() for each in _meshes(rig)))
    near = {rig: apart for rig in rigs if (apart := distance(rig)) < float("inf")}
    return min(near, key=near.__getitem__, default=None)


def _meshes(rig: Object) -> list[Object]:
    return [each for each in rig.children if each.type == "MESH"]


class BODYCAST_OT_drop_video(Operator):
    """Move the person under the mouse, or else the selected one, as someone moves in a video"""

    bl_idname = "bodycast.drop_video"
    bl_label = BODYCAST_OT_follow_video.bl_label
    bl_options: ClassVar = {"INTERNAL"}

    filepath: StringProperty(subtype="FILE_PATH", options=HIDDEN)

    def invoke(self, context: Context, event: Event) -> set[str]:
        region = context.region
        rig = person_at(context, (event.mouse_x - region.x, event.mouse_y - region.y))
        if rig is None and ScenePerson.of(context.active_object) is None:
            self.report({"ERROR"}, "Drop the video on a person, or select one first.")
            return {"CANCELLED"}
        with context.temp_override(active_object=rig or context.active_object):
            return set(bpy.ops.bodycast.follow_video("INVOKE_DEFAULT", filepath=self.filepath))


class BODYCAST_FH_video_on_person(FileHandler):
    bl_label = BODYCAST_OT_drop_video.bl_label
    bl_import_operator = BODYCAST_OT_drop_video.bl_idname
    bl_file_extensions = ";".join(sorted(SUFFIXES))

    @classmethod
    def poll_drop(cls, context: Context) -> bool:
        is_view = context.region_data is not None and context.area.type == "VIEW_3D"
        return is_view and context.mode in ("OBJECT", "POSE") and bool(rigs_in(context))
