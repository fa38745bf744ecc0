"""The armature of SMPL-X's 55 joints: bones, skinning and poses.

Each bone's Y runs along it, and a positive turn about its X bends it the natural way: the spine
and elbows forward, the knees back, the fingers into the palm, the jaw open.
"""

import bpy
import numpy as np
from bpy.types import Collection, Object

from bodycast_core.arrays import Array
from bodycast_core.body import PosedBody
from bodycast_core.rotations import matrices_to_quaternions
from bodycast_core.skeleton import JOINT, JOINT_NAMES, PARENTS, SIDES

from .axes import from_blender, to_blender
from .meshes import add_object

_UP, _DOWN, _FORWARD, _BACK = (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)
_SHORTEST_BONE = 1e-3  # Blender deletes a bone without length

# The joint that each bone ends at: its only child, or the one that carries the chain on.
_NEXT_JOINT = {parent: joint for joint, parent in enumerate(PARENTS) if PARENTS.count(parent) == 1}
del _NEXT_JOINT[-1]
_NEXT_JOINT |= {JOINT["pelvis"]: JOINT["spine1"], JOINT["spine3"]: JOINT["neck"]}
_NEXT_JOINT |= {JOINT[f"{side}_wrist"]: JOINT[f"{side}_middle1"] for side in SIDES}

# Bones that end at no joint, as offsets in the T-pose, for a torso of this length from pelvis to
# neck. Fingertips carry on in a line instead.
_TORSO = 0.52
_FREE_TAILS = {
    "head": (0, 0.17, 0),
    "jaw": (0, -0.05, 0.07),
    **{f"{side}_eye_smplhf": (0, 0, 0.025) for side in SIDES},
    **{f"{side}_foot": (0, 0, 0.06) for side in SIDES},
}


def build_armature(
    name: str, bind_joints: Array, bind_rotations: Array, collection: Collection
) -> Object:
    """An armature at rest on (55, 3) joints, made active. Needs object mode and a visible
    collection, since only edit mode makes bones."""
    rig = add_object(name, bpy.data.armatures.new(name), collection)
    heads = to_blender(bind_joints)
    tails = to_blender(_tails(bind_joints, bind_rotations))
    groups = {group: rig.data.collections.new(group) for group in ("Body", "Face", "Fingers")}
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    bones = [rig.data.edit_bones.new(joint_name) for joint_name in JOINT_NAMES]
    for joint, (bone, parent) in enumerate(zip(bones, PARENTS, strict=True)):
        bone.head, bone.tail = heads[joint], tails[joint]
        bone.align_roll(to_blender(bind_rotations[joint] @ _bend_direction(bone.name)))
        if parent >= 0:
            bone.parent = bones[parent]
            bone.use_connect = bool((tails[parent] == heads[joint]).all())
        groups[_group(joint)].assign(bone)
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def skin_to(mesh_object: Object, rig: Object, weights: Array) -> None:
    """Let the rig deform the mesh, by (V, 55) weights."""
    for joint_name, column in zip(JOINT_NAMES, weights.T, strict=True):
        add = mesh_object.vertex_groups.new(name=joint_name).add
        vertices = np.flatnonzero(column)
        for vertex, weight in zip(vertices.tolist(), column[vertices].tolist(), strict=True):
            add((vertex,), weight, "REPLACE")
    mesh_object.parent = rig
    mesh_object.modifiers.new("Armature", "ARMATURE").object = rig


def rest_frames(rig: Object) -> Array:
    """(55, 3, 3): each bone's X, Y and Z at rest, as columns, in the Y-up frame."""
    matrices = np.array([rig.data.bones[name].matrix_local.to_3x3() for name in JOINT_NAMES])
    return from_blender(matrices.swapaxes(1, 2)).swapaxes(1, 2)


def set_pose(rig: Object, body: PosedBody) -> None:
    """Pose an armature that was built on this body's bind joints."""
    frames = rest_frames(rig)
    above = body.bone_rotations[list(PARENTS)]
    above[0] = np.eye(3)
    turns = (above @ frames).swapaxes(1, 2) @ body.bone_rotations @ frames
    for name, quaternion in zip(JOINT_NAMES, matrices_to_quaternions(turns), strict=True):
        rig.pose.bones[name].rotation_quaternion = quaternion
    rig.pose.bones["pelvis"].location = (body.joints[0] - body.bind_joints[0]) @ frames[0]


def _tails(joints: Array, bind_rotations: Array) -> Array:
    tails = np.empty_like(joints)
    size = np.linalg.norm(joints[JOINT["neck"]] - joints[JOINT["pelvis"]]) / _TORSO
    for joint, name in enumerate(JOINT_NAMES):
        if joint in _NEXT_JOINT:
            tails[joint] = joints[_NEXT_JOINT[joint]]
        elif name in _FREE_TAILS:
            tails[joint] = joints[joint] + size * bind_rotations[joint] @ _FREE_TAILS[name]
        else:
            tails[joint] = joints[joint] + 0.9 * (joints[joint] - joints[PARENTS[joint]])
    tails[np.linalg.norm(tails - joints, axis=1) < _SHORTEST_BONE, 1] += 2 * _SHORTEST_BONE
    return tails


def _bend_direction(name: str) -> tuple[float, float, float]:
    """Where the bone's Z points in the T-pose."""
    side, _, part = name.partition("_")
    if side not in SIDES:
        return _DOWN if name == "jaw" else _FORWARD
    if part.startswith("thumb"):
        return (0.5 if side == "left" else -0.5, -0.5, -0.7)
    if part in ("hip", "knee"):
        return _BACK
    if part == "collar":
        return _UP
    return _FORWARD if part in ("shoulder", "elbow") else _DOWN


def _group(joint: int) -> str:
    if joint < JOINT["jaw"]:
        return "Body"
    return "Face" if joint < JOINT["left_index1"] else "Fingers"
