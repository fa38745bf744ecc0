"""The armature of SMPL-X's 55 joints: bones, skinning and poses.

Each bone's Y runs along it, and a positive turn about its X bends it the natural way: the spine
and elbows forward, the knees back, the fingers into the palm, the jaw open.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
import numpy as np
from bpy.types import ArmatureEditBones, Bone, Collection, Object

from bodycast_core.arrays import Array
from bodycast_core.body.model import PosedBody, chain_joints, global_rotations
from bodycast_core.body.skeleton import JOINT, JOINT_COUNT, JOINT_NAMES, PARENTS, SIDES
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.rotations import (
    matrices_to_quaternions,
    matrices_to_rotvecs,
    quaternion_product,
    rotvecs_to_matrices,
    rotvecs_to_quaternions,
    unit,
    without_flips,
)
from bodycast_core.motion import Motion

from .axes import from_blender, to_blender
from .floor import UP, FloorOffset
from .meshes import add_object, group_weights, set_weights

_UP, _DOWN, _FORWARD, _BACK = (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)
_BIND_ROTATIONS, _PHOTO_POSE = "bind_rotations", "photo_pose"  # properties of the armature's data
DROP = "_bodycast_drop"  # and so is this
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
    rig.data[_BIND_ROTATIONS] = bind_rotations.ravel().tolist()
    heads = to_blender(bind_joints)
    tails = to_blender(_tails(bind_joints, bind_rotations))
    groups = {group: rig.data.collections.new(group) for group in ("Body", "Face", "Fingers")}
    bpy.context.view_layer.objects.active = rig
    with editing(rig) as edit_bones:
        bones = [edit_bones.new(joint_name) for joint_name in JOINT_NAMES]
        for joint, (bone, parent) in enumerate(zip(bones, PARENTS, strict=True)):
            bone.head, bone.tail = heads[joint], tails[joint]
            bone.align_roll(to_blender(bind_rotations[joint] @ _bend_direction(bone.name)))
            if parent >= 0:
                bone.parent = bones[parent]
                bone.use_connect = bool((tails[parent] == heads[joint]).all())
            groups[_group(joint)].assign(bone)
    return rig


def show_bones(rig: Object, is_shown: bool) -> None:
    """Draw the bones through the body, or leave them in it and hide those that poke out."""
    rig.show_in_front = is_shown
    for name in ("Face", "Fingers"):
        if group := rig.data.collections_all.get(name):
            group.is_visible = is_shown


@contextmanager
def meshes_paused(rig: Object) -> Iterator[None]:
    """Updates in between do not deform the rig's meshes, which is most of their time."""
    shown = (each for each in rig.children if each.visible_get())
    meshes = [each for each in shown if (each.type, each.mode) == ("MESH", "OBJECT")]
    selected = [each for each in meshes if each.select_get()]
    for mesh in meshes:
        mesh.hide_viewport = True
    try:
        yield
    finally:
        for mesh in meshes:
            mesh.hide_viewport = False
        for mesh in selected:
            mesh.select_set(True)


@contextmanager
def editing(rig: Object) -> Iterator[ArmatureEditBones]:
    """Edit mode on an armature, even a hidden one. The mode and the active object come back."""
    objects = bpy.context.view_layer.objects
    active, was_hidden = objects.active, rig.hide_get()
    mode = active.mode if active else "OBJECT"
    if mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    rig.hide_set(False)
    objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        yield rig.data.edit_bones
    finally:
        bpy.ops.object.mode_set(mode="OBJECT")
        rig.hide_set(was_hidden)
        objects.active = active
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)


def skin_to(mesh_object: Object, rig: Object, weights: Array) -> None:
    """Let the rig deform the mesh, by (V, 55) weights."""
    for joint_name, column in zip(JOINT_NAMES, weights.T, strict=True):
        set_weights(mesh_object, joint_name, column)
    mesh_object.parent = rig
    mesh_object.modifiers.new("Armature", "ARMATURE").object = rig


def skin_weights(mesh_object: Object) -> Array:
    """(V, 55) as they are in the joints' vertex groups."""
    return group_weights(mesh_object, JOINT_NAMES)


def drop_of(rig: Object) -> float:
    """How much lower the person stands than they were built, as they do without their soles."""
    return rig.data.get(DROP, 0.0)


def rest_frames(rig: Object) -> Array:
    """(55, 3, 3): each bone's X, Y and Z at rest, as columns, in the Y-up frame."""
    matrices = np.array([bone.matrix_local.to_3x3() for bone in _joint_bones(rig)])
    return from_blender(matrices.swapaxes(1, 2)).swapaxes(1, 2)


def rest_joints(rig: Object) -> Array:
    """(55, 3), in the armature's own Y-up frame."""
    return from_blender(np.array([bone.head_local for bone in _joint_bones(rig)]))


def model_joints(rig: Object) -> Array:
    """(55, 3): the rest joints in the body model's own frame, as its translation counts them."""
    return rest_joints(rig) - FloorOffset.of(rig).height * UP


def rest_rotations(rig: Object) -> Array:
    """(55, 3, 3): the bind rotations that the armature was built with."""
    return np.reshape(rig.data[_BIND_ROTATIONS], (JOINT_COUNT, 3, 3))


def bone_from_joint(rig: Object) -> tuple[Array, Array]:
    """(55, 3, 3) twice: a bone's own rotation is before · the joint's · after."""
    frames, bind = rest_frames(rig), rest_rotations(rig)
    return frames.swapaxes(1, 2) @ _of_parents(bind), bind.swapaxes(1, 2) @ frames


def bone_channels(rig: Object, motion: Motion) -> tuple[Array, Array]:
    """A motion as the bones' (N, 55, 4) quaternions and the pelvis bone's (N, 3) location."""
    before, after = map(matrices_to_quaternions, bone_from_joint(rig))
    # A product is linear in each factor, so one matrix for each joint makes both.
    matrices = quaternion_product(quaternion_product(before, np.eye(4)[:, None]), after)
    joints = rotvecs_to_quaternions(motion.pose_rotvecs.astype(np.float32))
    turns = joints.swapaxes(0, 1) @ matrices.swapaxes(0, 1).astype(np.float32)
    locations = (motion.translation - rest_joints(rig)[0]) @ rest_frames(rig)[0]
    return without_flips(turns.swapaxes(0, 1)), locations


def motion_of_bones(rig: Object, matrices: Array, fps: float) -> Motion:
    """The motion that gives the 55 bones these (N, 55, 4, 4) poses in the armature's space."""
    frames = unit(from_blender(matrices[..., :3, :3].swapaxes(2, 3))).swapaxes(2, 3)
    turns = frames @ rest_frames(rig).swapaxes(1, 2) @ rest_rotations(rig)
    poses = matrices_to_rotvecs(_of_parents(turns).swapaxes(2, 3) @ turns)
    return Motion(poses, from_blender(matrices[:, 0, :3, 3]), fps)


def hold(rig: Object, pose: Motion) -> None:
    """Give the bones a motion's first pose."""
    first = Motion.still(pose.pose_rotvecs[0], pose.translation[0])
    quaternions, locations = bone_channels(rig, first)
    for name, quaternion in zip(JOINT_NAMES, quaternions[0], strict=True):
        bone = rig.pose.bones[name]
        bone.rotation_mode, bone.rotation_quaternion = "QUATERNION", quaternion
        bone.location = locations[0] if name == "pelvis" else (0, 0, 0)


def set_pose(rig: Object, body: PosedBody) -> None:
    """Pose an armature that was built on this body's bind joints. It is then `photo_pose`."""
    turns = body.bone_rotations @ rest_rotations(rig)
    pose = matrices_to_rotvecs(_of_parents(turns).swapaxes(1, 2) @ turns)
    hold(rig, Motion.still(pose, body.joints[0] - drop_of(rig) * UP))
    x, _, z = body.joints[0].tolist()
    place = [x, float(body.joints[:, 1].min()), z]
    rig.data[_PHOTO_POSE] = {"rotvecs": pose.ravel().tolist(), "place": place}


def photo_pose(rig: Object) -> Motion:
    """The lowest joint keeps its level, so a body that was reshaped since still stands."""
    record = rig.data[_PHOTO_POSE]
    pose = np.reshape(record["rotvecs"], (JOINT_COUNT, 3))
    turns = global_rotations(rotvecs_to_matrices(pose)) @ rest_rotations(rig).swapaxes(1, 2)
    lowest = chain_joints(turns, rest_joints(rig))[:, 1].min()
    return Motion.still(pose, np.array(record["place"]) - (0, lowest + drop_of(rig), 0))


def _joint_bones(rig: Object) -> list[Bone]:
    if missing := [name for name in JOINT_NAMES if name not in rig.data.bones]:
        raise BodycastError(f"The bone {missing[0]} of {rig.name} was renamed or deleted.")
    return [rig.data.bones[name] for name in JOINT_NAMES]


def _of_parents(rotations: Array) -> Array:
    """(..., 55, 3, 3): each joint's parent's; the pelvis has the identity."""
    above = rotations[..., list(PARENTS), :, :]
    above[..., 0, :, :] = np.eye(3)
    return above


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
