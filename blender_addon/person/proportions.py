"""Giving an armature other proportions, without spoiling its animation.

Bones are moved but never turned, so poses, rotation keys and the correctives' drivers stay right.
"""

from typing import Any

import numpy as np
from bpy.types import EditBone, Object
from mathutils import Vector

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT_NAMES

from ..scene import compat, rigs


def move_bones(rig: Object, growth: float, shifts: Array) -> None:
    """Scale about the origin, then shift the 55 joints. Other bones follow their parents."""
    of_joint = dict(zip(JOINT_NAMES, map(Vector, shifts), strict=True))

    def head(bone: EditBone) -> Vector:
        line = (each.name for each in (bone, *bone.parent_recursive))
        return growth * bone.head + next((of_joint[n] for n in line if n in of_joint), Vector())

    def length(bone: EditBone) -> float:
        for child in bone.children:
            if (child.head - bone.tail).length < 0.3 * bone.length:
                reach = (head(child) - head(bone)).dot(bone.vector) / bone.length
                return max(reach, 0.2 * bone.length)
        return growth * bone.length

    with rigs.meshes_paused(rig), rigs.editing(rig) as bones:
        places = [(bone, bone.matrix.copy(), head(bone), length(bone)) for bone in bones]
        for bone in bones:
            bone.use_connect = False  # or a child's head would turn its parent
        for bone, matrix, new_head, new_length in places:
            matrix.translation = new_head
            bone.matrix, bone.length = matrix, new_length


def scale_paths(rig: Object, factor: float, offsets: dict[str, Array]) -> None:
    """Set each bone's location to factor · location + its offset, in the pose and in keys."""
    of_path = {}
    for bone in rig.pose.bones:
        offset = of_path[bone.path_from_id("location")] = offsets.get(bone.name, (0, 0, 0))
        bone.location = factor * bone.location + Vector(offset)
    for player in _own_players(rig):
        for curve in compat.played_curves(player) or ():
            if curve.data_path not in of_path:
                continue
            shift = of_path[curve.data_path][curve.array_index]
            points = np.empty((len(curve.keyframe_points), 2), np.float32)
            for part in ("co", "handle_left", "handle_right"):
                curve.keyframe_points.foreach_get(part, points.ravel())
                points[:, 1] = factor * points[:, 1] + shift
                curve.keyframe_points.foreach_set(part, points.ravel())
            curve.update()
        player.action.update_tag()


def _own_players(rig: Object) -> list[Any]:
    """For each action of the rig, its animation data or a strip that plays it.

    An action that someone else plays too is copied first.
    """
    if (animation := rig.animation_data) is None:
        return []
    players = [animation, *(strip for track in animation.nla_tracks for strip in track.strips)]
    firsts = []
    for action in {player.action for player in players} - {None}:
        own = [player for player in players if player.action == action]
        if action.users - action.use_fake_user > len(own):
            copy = action.copy()
            for player in own:
                player.action = copy
        firsts.append(own[0])
    return firsts
