"""An exported skeleton as an armature, with its pose or its keyframes."""

from collections.abc import Mapping

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from bodycast_core.export.presets import ARMATURE
from bodycast_core.export.skeleton import Skeleton
from bodycast_core.geometry.rotations import (
    quaternion_product,
    quaternions_to_rotvecs,
    rotvecs_to_matrices,
)
from bodycast_core.motion import Motion

from ..scene import actions, rigs
from ..scene.axes import to_blender
from ..scene.faces import face_meshes, free_keys, key_face
from ..scene.meshes import add_object
from .export_scene import ExportScene

_BONE_METRES = 0.05  # no format stores a bone's length


def build(temporary: ExportScene, skeleton: Skeleton) -> Object:
    armature = add_object(ARMATURE, bpy.data.armatures.new(ARMATURE), temporary.scene.collection)
    for block in (armature, armature.data):
        temporary.name(block, ARMATURE)
    with rigs.editing(armature) as edit_bones:
        for bone in skeleton.bones:
            added, matrix = edit_bones.new(bone.name), np.eye(4)
            matrix[:3] = to_blender(np.vstack([bone.axes.T, bone.head])).T
            added.tail = 0, _BONE_METRES * skeleton.rest.size, 0
            added.matrix, added.parent = Matrix(matrix.tolist()), edit_bones.get(bone.parent)
    return armature


def hold(armature: Object, skeleton: Skeleton, motion: Motion) -> None:
    """Give the bones a motion's first pose."""
    for (name, channel), rows in _channels(skeleton, motion.at(np.zeros(1, int))).items():
        setattr(armature.pose.bones[name], channel, rows[0])


def key_clips(
    temporary: ExportScene, armature: Object, skeleton: Skeleton, clips: Mapping[str, Motion]
) -> dict[str, range]:
    """Key the clips one after another, in the scene's frames, and give the frames of each.

    One more frame, past the scene's last, holds the rest pose and the face as it is now.
    """
    scene, frames = temporary.scene, {}
    motions = [m if len(m) > 1 else m.at(np.zeros(2, int)) for m in clips.values()]
    first = stop = scene.frame_start
    for name, motion in zip(clips, motions, strict=True):
        frames[name], stop = range(stop, stop + len(motion)), stop + len(motion)
    scene.frame_end = stop - 1

    played = [_channels(skeleton, motion) for motion in motions]
    resting = {"rotation_quaternion": (1, 0, 0, 0), "location": (0, 0, 0)}
    channels = {
        key: np.vstack([*(each[key] for each in played), resting[key[1]]]) for key in played[0]
    }
    actions.rekey_bones(armature, (), channels, "Clips", first)
    values = {n: k.value for mesh in face_meshes(armature) for n, k in free_keys(mesh).items()}
    face = {}
    for shape in dict.fromkeys(name for motion in motions for name in motion.face):
        value = values.get(shape, 0.0)
        face[shape] = np.hstack(
            [*(m.face.get(shape, np.full(len(m), value)) for m in motions), value]
        )
    key_face(armature, face, "Face", first)
    return frames


def _channels(skeleton: Skeleton, motion: Motion) -> actions.Channels:
    """A motion as Blender poses bones: against their rest, in their own axes."""
    (quaternions, places), (rest_turns, rest_places) = skeleton.play(motion), skeleton.at_rest()
    turns = quaternion_product(rest_turns * (1, -1, -1, -1), quaternions)
    channels = {
        (name, "rotation_quaternion"): turns[:, n] for n, name in enumerate(skeleton.names)
    }
    for bone in skeleton.travelling:
        axes = rotvecs_to_matrices(quaternions_to_rotvecs(rest_turns[bone]))
        channels[skeleton.names[bone], "location"] = (places[:, bone] - rest_places[bone]) @ axes
    return channels
