"""Moving the controls to where they give the person a certain pose."""

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from bodycast_core.arrays import Array
from bodycast_core.body import chain_joints, global_rotations
from bodycast_core.motion import Motion
from bodycast_core.motion.rigs import both_sides
from bodycast_core.rotations import rotvecs_to_matrices
from bodycast_core.skeleton import HAND_JOINTS, JOINT, JOINT_NAMES

from ..scene.axes import BLENDER_FROM_WORLD, to_blender
from ..scene.rigs import meshes_paused, rest_joints, rest_rotations
from .metarig import META_BONES

CONTROLS = "bodycast_controls"  # the property that marks a control rig


def _sides(controls: dict[str, str]) -> dict[str, str]:
    return both_sides(controls, ("L", "R"))


def _finger_links(link: str) -> dict[str, str]:
    fingers = JOINT_NAMES[HAND_JOINTS["left"].start :]
    return {name: META_BONES[name] for name in fingers if name.endswith(link)}


# The controls that move rigidly with each joint. Those of one step hang on earlier steps only.
# Tweaks come after IK, and take up the twist that a hinge cannot make.
_STEPS = (
    {"pelvis": "torso"},
    {"spine1": "spine_fk.001", "spine2": "spine_fk.002"},
    {"pelvis": "spine_fk", "spine3": "spine_fk.003"},
    {"pelvis": "tweak_spine", "spine1": "tweak_spine.001", "spine2": "tweak_spine.002"}
    | {"spine3": "tweak_spine.003"},
    {"neck": "neck"} | _sides({"collar": "shoulder.{}"}),
    {"head": "head"}
    | _sides({"hip": "thigh_fk.{0} thigh_ik_target.{0}", "ankle": "foot_ik.{}"})
    | _sides({"shoulder": "upper_arm_fk.{0} upper_arm_ik_target.{0}", "wrist": "hand_ik.{}"}),
    {"jaw": "jaw"}
    | _sides({"knee": "shin_fk.{}", "elbow": "forearm_fk.{}", "eye_smplhf": "eye.{}"}),
    _sides({"ankle": "foot_fk.{}", "wrist": "hand_fk.{}", "foot": "toe_ik.{}"}),
    _sides({"hip": "thigh_tweak.{}", "knee": "shin_tweak.{}", "ankle": "foot_tweak.{}"})
    | _sides({"shoulder": "upper_arm_tweak.{}", "elbow": "forearm_tweak.{}"})
    | _sides({"wrist": "hand_tweak.{}", "foot": "toe_fk.{}"}),
    {joint: f"{name[:-2]}_master{name[-2:]}" for joint, name in _finger_links("1").items()},
    *map(_finger_links, "123"),
)


def controls_of(rig: Object) -> Object | None:
    return next((child for child in rig.children if CONTROLS in child), None)


def pose_controls(rig: Object, pose: Motion) -> None:
    """Both the IK and the FK controls take the motion's first pose."""
    controls = controls_of(rig)
    assert controls is not None
    joints = rest_joints(rig)
    turns = global_rotations(rotvecs_to_matrices(pose.pose_rotvecs[0]))
    turns = turns @ rest_rotations(rig).swapaxes(1, 2)
    heads = chain_joints(turns, joints) + pose.translation[0]
    moves = np.tile(np.eye(4), (len(turns), 1, 1))
    moves[:, :3, :3] = BLENDER_FROM_WORLD @ turns @ BLENDER_FROM_WORLD.T
    moves[:, :3, 3] = to_blender(heads - (turns @ joints[..., None])[..., 0])

    with meshes_paused(rig):
        _move_controls(controls, moves)
    bpy.context.view_layer.update()


def _move_controls(controls: Object, moves: Array) -> None:
    """By each joint's (4, 4) move from its rest."""
    bones = controls.pose.bones
    for bone in bones:
        bone.matrix_basis = Matrix()
    for step in _STEPS:
        bpy.context.view_layer.update()
        for joint, names in step.items():
            for bone in map(bones.__getitem__, names.split()):
                bone.matrix = Matrix(moves[JOINT[joint]].tolist()) @ bone.bone.matrix_local
                bone.scale = (1, 1, 1)
                if bone.name.startswith(("shin_tweak", "forearm_tweak")):
                    bone.location.yz = 0, 0  # an overstretched joint would upset IK once it bends
