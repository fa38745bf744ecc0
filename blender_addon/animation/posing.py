"""Giving a person a motion, a pose or a gesture."""

from dataclasses import replace

import numpy as np
from bpy.types import Object, Scene

from bodycast_core.arrays import Array
from bodycast_core.body.hands import preset_hands
from bodycast_core.body.skeleton import HAND_JOINTS, JOINT_NAMES
from bodycast_core.motion import BodyProportions, Motion, place
from bodycast_core.records.result import Result

from ..person import outfit, rigify
from ..scene import actions, rigs
from ..scene.bodies import expression_keys, model_of, skinned_meshes
from .reading import Body


def play(scene: Scene, rig: Object, motion: Motion, name: str) -> None:
    """Key a motion that is fitted to the person already. One frame is a pose."""
    if len(motion) == 1:
        take_pose(rig, motion)
        return
    rigify.switch(rig, False)
    actions.key_motion(rig, motion, name, scene.frame_start)
    last = scene.frame_start + len(motion) - 1
    own = rig, rigify.controls_of(rig)
    others = [each for each in scene.objects if each not in own and actions.is_animated(each)]
    scene.frame_end = max(last, scene.frame_end) if others else last
    scene.frame_set(scene.frame_start)


def stand(rig: Object, pose_rotvecs: Array) -> None:
    """Take a (55, 3) pose, on the floor over the armature's origin."""
    take_pose(rig, place(Motion.still(pose_rotvecs), BodyProportions.of(*body_of(rig))))


def take_pose(rig: Object, pose: Motion) -> None:
    """Pose the person, and put aside any action, which would undo that in the next frame."""
    actions.put_action_aside(rig)
    if rigify.is_driven(rig):
        actions.put_action_aside(rigify.controls_of(rig))
    _hold(rig, pose)


def imitate(rig: Object, result: Result) -> None:
    """Take the pose of another result, and those of its expressions that this body has."""
    stand(rig, result.params.pose_rotvecs)
    values = dict(zip(result.model.expression_names, result.params.expression, strict=False))
    for mesh in skinned_meshes(rig):
        for key in expression_keys(mesh):
            if key.name in result.model.expression_names:
                key.value = values.get(key.name, 0)


def shape_hands(rig: Object, preset: str, sides: tuple[str, ...]) -> None:
    """Give the hands a gesture, which lasts through a clip whose fingers do not move."""
    pose = actions.present_pose(rig)
    gesture = np.zeros_like(pose.pose_rotvecs[0])
    hands = model_of(rig)[2] if preset == "relaxed" else preset_hands(preset)
    gesture[-len(hands) :] = hands
    rotvecs = pose.pose_rotvecs.copy()
    for side in sides:
        rotvecs[0, HAND_JOINTS[side]] = gesture[HAND_JOINTS[side]]
    _hold(rig, replace(pose, pose_rotvecs=rotvecs))
    for side in sides:
        actions.rekey_still_bones(rig, JOINT_NAMES[HAND_JOINTS[side]])
        if rigify.is_driven(rig):
            actions.rekey_still_bones(rigify.controls_of(rig), rigify.finger_controls(side))


def body_of(rig: Object) -> Body:
    """Read the person's body as it is now, after any reshaping and with what they wear."""
    vertices = np.vstack([np.zeros((0, 3)), *map(outfit.rest_vertices, outfit.wearing(rig))])
    return vertices, rigs.rest_joints(rig), rigs.rest_rotations(rig)


def _hold(rig: Object, pose: Motion) -> None:
    rigs.hold(rig, pose)
    if rigify.is_driven(rig):
        rigify.pose_controls(rig, pose)
