"""Giving a person a motion, a pose, a gesture or an expression."""

import math
from collections.abc import Container, Mapping
from dataclasses import replace

import numpy as np
from bpy.types import Object, Scene

from bodycast_core.arrays import Array
from bodycast_core.body.expressions import VISEMES
from bodycast_core.body.hands import preset_hands
from bodycast_core.body.skeleton import HAND_JOINTS, JOINT_NAMES
from bodycast_core.motion import BodyProportions, Motion, place
from bodycast_core.motion.face import HEAD_SHARES, JAW_AND_EYES, FaceClip, with_faces
from bodycast_core.records.result import Result

from ..person import outfit, rigify
from ..scene import actions, faces, rigs
from ..scene.bodies import model_of
from ..scene.compat import action_curves
from .reading import Body


def play(scene: Scene, rig: Object, motion: Motion, name: str) -> None:
    """Key a motion that is fitted to the person already. One frame is a pose."""
    if len(motion) == 1:
        take_pose(rig, motion)
        return
    rigify.switch(rig, False)
    actions.key_motion(rig, motion, name, scene.frame_start)
    _end_at(scene, scene.frame_start + len(motion) - 1, (rig, rigify.controls_of(rig)))
    scene.frame_set(scene.frame_start)


def play_face(
    scene: Scene, rig: Object, clip: FaceClip, name: str, at_current_frame: bool
) -> None:
    """Key speech over what the face plays, or a performance in its place.

    At the current frame, it goes between what plays before and after.
    """
    first_frame = scene.frame_current if at_current_frame else scene.frame_start
    shapes = {shape for mesh in faces.face_meshes(rig) for shape in faces.free_keys(mesh)}
    pose = actions.present_pose(rig)
    motion = with_faces(pose, [clip], actions.frame_rate(scene), shapes)
    is_layered = clip.is_speech or at_current_frame
    silence = dict.fromkeys(VISEMES if is_layered else (), np.zeros(len(motion)))
    faces.key_face(rig, silence | motion.face, name, first_frame, is_layered, at_current_frame)
    if np.abs(motion.pose_rotvecs[0, JAW_AND_EYES] - pose.pose_rotvecs[0, JAW_AND_EYES]).any():
        pose.pose_rotvecs[0, JAW_AND_EYES] = motion.pose_rotvecs[0, JAW_AND_EYES]
        _hold(rig, pose)
    _end_at(scene, first_frame + len(motion) - 1, ())
    if clip.head_rotvecs is not None:
        played = actions.played_frames(rig) if at_current_frame else range(0)
        start = min([scene.frame_start, *played[:1]])
        kept = range(start, played.stop if played else start)
        _key_head(rig, motion, f"{name} head", first_frame, kept)
    scene.frame_set(first_frame)


def _key_head(rig: Object, motion: Motion, name: str, first_frame: int, kept: range) -> None:
    """Give the neck and the head a motion's turns. In the other `kept` frames they play on."""
    earlier, later = range(kept.start, first_frame), range(first_frame + len(motion), kept.stop)
    poses = motion.pose_rotvecs
    if earlier or later:
        played = actions.played_motion(rig, [*earlier, *later], motion.fps).pose_rotvecs
        poses = np.insert(played, [len(earlier)] * len(poses), poses, 0)
    turns = actions.joint_channels(rig, Motion(poses, np.zeros((len(poses), 3)), motion.fps))
    channels = {key: rows for key, rows in turns.items() if key[0] in HEAD_SHARES}
    actions.rekey_bones(rig, HEAD_SHARES, channels, name, first_frame - len(earlier))


def express(rig: Object, values: Mapping[str, float]) -> None:
    """Set those of these expressions that the person has."""
    for mesh in faces.face_meshes(rig):
        for name, key in faces.free_keys(mesh).items():
            key.value = values.get(name, key.value)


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
    names = result.model.expression_names
    values = dict(zip(names, result.params.expression, strict=False))
    express(rig, dict.fromkeys((*names, *VISEMES), 0.0) | values)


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


def _end_at(scene: Scene, last: int, replaced: Container[Object | None]) -> None:
    """End the scene at this frame, unless a face or another object plays on."""
    others = (each for each in scene.objects if each not in replaced)
    ends = [scene.frame_end for each in others if actions.is_animated(each)]
    for owner in (getattr(each.data, "shape_keys", None) for each in scene.objects):
        curves = (owner and action_curves(owner)) or ()
        ends += [min(math.ceil(curve.range()[1]), scene.frame_end) for curve in curves]
    scene.frame_end = max([last, *ends])


def _hold(rig: Object, pose: Motion) -> None:
    rigs.hold(rig, pose)
    if rigify.is_driven(rig):
        rigify.pose_controls(rig, pose)
