"""Moving the controls to where they give the person a certain pose."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

import bpy
import numpy as np
from bpy.types import Object, PoseBone, ViewLayer
from mathutils import Matrix

from bodycast_core.arrays import Array
from bodycast_core.body.model import chain_joints, global_rotations
from bodycast_core.body.skeleton import HAND_JOINTS, JOINT, JOINT_NAMES
from bodycast_core.geometry.rotations import rotvecs_to_matrices, without_flips
from bodycast_core.motion import Motion
from bodycast_core.motion.bone_names import both_sides

from ...jobs.edits import Work, find_object
from ...scene.actions import Channels, is_animated
from ...scene.axes import BLENDER_FROM_WORLD, to_blender
from ...scene.rigs import rest_joints, rest_rotations
from ...scene.sampling import scene_of
from .metarig import META_BONES

CONTROLS = "bodycast_controls"  # the property that marks a control rig
_Steps: TypeAlias = Sequence[dict[str, str]]


def _sides(controls: dict[str, str]) -> dict[str, str]:
    return both_sides(controls, ("L", "R"))


def _finger_links(link: str) -> dict[str, str]:
    fingers = JOINT_NAMES[HAND_JOINTS["left"].start :]
    return {name: META_BONES[name] for name in fingers if name.endswith(link)}


# The controls that move rigidly with each joint. Those of one step hang on earlier steps only.
# Tweaks come after IK, and take up the twist that a hinge cannot make.
_BODY_STEPS = (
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
)
_FINGER_STEPS = (
    {joint: f"{name[:-2]}_master{name[-2:]}" for joint, name in _finger_links("1").items()},
    *map(_finger_links, "123"),
)
_STEPS = _BODY_STEPS + _FINGER_STEPS
_STILL_RADIANS = 1e-4
_CONTINUOUS: dict[str, Callable[[Array], Array]] = {
    "rotation_quaternion": without_flips,
    "rotation_euler": lambda rows: np.unwrap(rows, axis=0),
    "location": lambda rows: rows,
}


def controls_of(rig: Object) -> Object | None:
    return next((child for child in rig.children if CONTROLS in child), None)


def finger_controls(side: str) -> list[str]:
    fingers = JOINT_NAMES[HAND_JOINTS[side]]
    return [name for step in _FINGER_STEPS for joint, name in step.items() if joint in fingers]


def pose_controls(rig: Object, pose: Motion) -> None:
    """Give both the IK and the FK controls the motion's first pose."""
    controls = controls_of(rig)
    assert controls is not None
    with _cleared_alone(controls) as layer:
        _move_controls(layer, controls, next(_joint_moves(rig, pose)), _STEPS)


def posing_controls(rig: Object, pose: Motion) -> Work[None]:
    """Do as `pose_controls`, a step in each slice. The steps would show if the controls did."""
    number, moves = rig.session_uid, next(_joint_moves(rig, pose))
    for step in _STEPS:
        if controls := controls_of(find_object(number)):
            if step is _STEPS[0]:
                clear_pose(controls.pose.bones)
            _move_controls(bpy.context.view_layer, controls, moves, [step])
        yield None


def control_channels(rig: Object, motion: Motion) -> Channels:
    """What the IK and the FK controls must be in each frame. They are left in the last."""
    controls, poses = controls_of(rig), motion.pose_rotvecs
    assert controls is not None
    bones = _bones_of(controls, _STEPS)
    turns = [
        "rotation_quaternion" if bone.rotation_mode == "QUATERNION" else "rotation_euler"
        for bone in bones
    ]
    keyed = [*zip(bones, turns, strict=True), *((bone, "location") for bone in bones)]
    fingers_move = np.ptp(poses[:, HAND_JOINTS["left"].start :], axis=0).max() > _STILL_RADIANS
    rows, window_manager = [], bpy.context.window_manager
    window_manager.progress_begin(0, len(motion))
    with _cleared_alone(controls) as layer:
        for frame, moves in enumerate(_joint_moves(rig, motion)):
            steps = _STEPS if fingers_move or not frame else _BODY_STEPS
            clear_pose(_bones_of(controls, steps))
            _move_controls(layer, controls, moves, steps)
            rows.append([getattr(bone, channel)[:] for bone, channel in keyed])
            window_manager.progress_update(frame)
    window_manager.progress_end()
    return {
        (bone.name, channel): _CONTINUOUS[channel](np.array(values))
        for (bone, channel), values in zip(keyed, zip(*rows, strict=True), strict=True)
    }


def _joint_moves(rig: Object, motion: Motion) -> Iterator[Array]:
    """For each frame, the joints' (55, 4, 4) moves from their rest."""
    joints, unbind = rest_joints(rig), rest_rotations(rig).swapaxes(1, 2)
    for pose, place in zip(motion.pose_rotvecs, motion.translation, strict=True):
        turns = global_rotations(rotvecs_to_matrices(pose)) @ unbind
        heads = chain_joints(turns, joints) + place
        moves = np.tile(np.eye(4), (len(turns), 1, 1))
        moves[:, :3, :3] = BLENDER_FROM_WORLD @ turns @ BLENDER_FROM_WORLD.T
        moves[:, :3, 3] = to_blender(heads - (turns @ joints[..., None])[..., 0])
        yield moves


def _bones_of(controls: Object, steps: _Steps) -> list[PoseBone]:
    names = (name for step in steps for names in step.values() for name in names.split())
    return [controls.pose.bones[name] for name in dict.fromkeys(names)]


def clear_pose(bones: Iterable[PoseBone]) -> None:
    for bone in bones:
        bone.matrix_basis = Matrix()


@contextmanager
def _cleared_alone(controls: Object) -> Iterator[ViewLayer]:
    """Clear the controls' pose, in a view layer whose updates deform no mesh."""
    with scene_of(controls) as scene:
        scene.frame_current = bpy.context.scene.frame_current
        layer = scene.view_layers[0]
        if is_animated(controls):
            layer.update()  # the first plays the keys
        clear_pose(controls.pose.bones)
        yield layer


def _move_controls(layer: ViewLayer, controls: Object, moves: Array, steps: _Steps) -> None:
    bones = controls.pose.bones
    for step in steps:
        layer.update()
        for joint, names in step.items():
            for bone in map(bones.__getitem__, names.split()):
                bone.matrix = Matrix(moves[JOINT[joint]].tolist()) @ bone.bone.matrix_local
                bone.scale = (1, 1, 1)
                if bone.name.startswith(("shin_tweak", "forearm_tweak")):
                    bone.location.yz = 0, 0  # an overstretched joint would upset IK once it bends
