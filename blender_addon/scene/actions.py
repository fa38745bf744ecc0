"""Motions to keyframes, and the poses that Blender evaluates back to arrays."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import bpy
import numpy as np
from bpy.types import ID, Action, NlaStrip, Object, Scene

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT_NAMES
from bodycast_core.motion import Motion
from bodycast_core.motion.clip import DEFAULT_FPS, check_timing

from .compat import action_curves, copy_action, new_action
from .faces import key_face
from .keyframes import add_keys
from .rigs import bone_channels, hold, motion_of_bones
from .sampling import scene_of

Channels: TypeAlias = dict[tuple[str, str], Array]
"""The (N, K) values in each frame, by a bone's name and its property's."""

_STRIP_SETTINGS = (
    *("action_slot", "action_frame_start", "action_frame_end", "scale", "repeat"),
    *("frame_start", "frame_end", "blend_type", "extrapolation", "blend_in", "blend_out"),
    *("use_reverse", "mute"),
)
_STILL = 1e-6  # a channel that changes less gets one key


def frame_rate(scene: Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def set_frame_rate(scene: Scene, fps: float) -> None:
    scene.render.fps = max(round(fps), 1)
    scene.render.fps_base = scene.render.fps / fps


def key_motion(rig: Object, motion: Motion, name: str, first_frame: int) -> Action:
    """Give the rig a new action with a key in every frame. Its last one stays in the file.

    The motion's face, if it has one, goes to the shape keys of the rig's meshes.
    """
    put_action_aside(rig)
    key_face(rig, motion.face, f"{name} face", first_frame)
    hold(rig, motion)
    _key(rig, *new_action(rig, name), joint_channels(rig, motion), first_frame)
    return rig.animation_data.action


def joint_channels(rig: Object, motion: Motion) -> Channels:
    quaternions, locations = bone_channels(rig, motion)
    turns = zip(JOINT_NAMES, quaternions.swapaxes(0, 1), strict=True)
    channels = {(name, "rotation_quaternion"): rows for name, rows in turns}
    return channels | {("pelvis", "location"): locations}


def rekey_bones(
    armature: Object, bones: Iterable[str], channels: Channels, name: str, first_frame: int
) -> None:
    """Replace these bones' keys, in a copy of the action, so that its other curves play on."""
    if armature.animation_data and armature.animation_data.action:
        armature.animation_data.action.use_fake_user = True
    curves, groups = copy_action(armature, name)
    paths = tuple(armature.pose.bones[bone_name].path_from_id() for bone_name in bones)
    for curve in [each for each in curves if each.data_path.startswith(paths)]:
        curves.remove(curve)
    for bone_name, channel in channels:
        if channel == "rotation_quaternion":
            armature.pose.bones[bone_name].rotation_mode = "QUATERNION"
    _key(armature, curves, groups, channels, first_frame)


def copy_tracks(source: Object, owner: Object) -> None:
    """Give one object the NLA tracks of another, with their clips."""
    for track in source.animation_data.nla_tracks if source.animation_data else ():
        copy = owner.animation_data_create().nla_tracks.new()
        copy.name, copy.mute = track.name, track.mute
        for strip in (each for each in track.strips if each.action):
            new = copy.strips.new(strip.name, math.ceil(strip.frame_start), strip.action)
            for setting in (each for each in _STRIP_SETTINGS if hasattr(strip, each)):
                setattr(new, setting, getattr(strip, setting))


def put_action_aside(owner: ID) -> None:
    """Stop playing an action, and keep it from being dropped when the file is saved."""
    if owner.animation_data and owner.animation_data.action:
        owner.animation_data.action.use_fake_user = True
        owner.animation_data.action = None


def rekey_still_bones(rig: Object, names: Iterable[str]) -> None:
    """Where the action only holds these bones in one turn, let it hold their present turn."""
    if curves := action_curves(rig):
        for bone in map(rig.pose.bones.get, names):
            for channel in ("rotation_quaternion", "rotation_euler", "location"):
                for index, value in enumerate(getattr(bone, channel)):
                    curve = curves.find(bone.path_from_id(channel), index=index)
                    if curve and len(curve.keyframe_points) == 1:
                        curve.keyframe_points[0].co_ui.y = value


def is_animated(armature: Object) -> bool:
    playing = armature.animation_data
    return bool(playing and (action_curves(armature) or playing.nla_tracks))


def played_strips(armature: Object) -> list[NlaStrip]:
    """The NLA strips that are not muted."""
    tracks = armature.animation_data.nla_tracks
    return [strip for track in tracks if not track.mute for strip in track.strips]


def played_frames(armature: Object) -> range:
    """The frames of its actions and strips, and the scene's, through which a cycle goes on."""
    if not (playing := armature.animation_data):
        return range(0)
    ends, scene = [*playing.action.frame_range] if playing.action else [], bpy.context.scene
    for strip in played_strips(armature):
        ends += strip.frame_start, strip.frame_end
    curves = action_curves(armature) or ()
    if any(curve.modifiers or curve.extrapolation != "CONSTANT" for curve in curves):
        ends += scene.frame_start, scene.frame_end
    return range(math.floor(min(ends)), math.ceil(max(ends)) + 1) if ends else range(0)


def present_pose(rig: Object) -> Motion:
    """The pose that the rig shows, with its constraints."""
    evaluated = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return motion_of_bones(rig, _bone_matrices(evaluated)[None, _joint_bones(rig)], DEFAULT_FPS)


def played_motion(rig: Object, frames: Sequence[int], fps: float) -> Motion:
    matrices, _ = sample_bones(rig, frames, fps)
    return motion_of_bones(rig, matrices[:, _joint_bones(rig)], fps)


def sample_bones(armature: Object, frames: Sequence[int], fps: float) -> tuple[Array, Array]:
    """The (N, B, 4, 4) matrices of any armature's pose bones, and its own (N, 4, 4).

    It plays in a scene of its own, so that no mesh is deformed for it.
    """
    check_timing(f"The animation of {armature.name}", len(frames), fps)
    with scene_of(armature) as scene:
        bones, places = [], []
        for frame in frames:
            scene.frame_set(frame)
            evaluated = armature.evaluated_get(scene.view_layers[0].depsgraph)
            bones.append(_bone_matrices(evaluated))
            places.append(np.array(evaluated.matrix_world))
        return np.array(bones), np.array(places)


def _joint_bones(rig: Object) -> list[int]:
    return [rig.pose.bones.find(name) for name in JOINT_NAMES]


def _bone_matrices(armature: Object) -> Array:
    columns = np.empty((len(armature.pose.bones), 4, 4), np.float32)
    armature.pose.bones.foreach_get("matrix", columns.ravel())
    return columns.swapaxes(1, 2)


def _key(armature: Object, curves: Any, groups: Any, channels: Channels, first_frame: int) -> None:
    for (bone_name, channel), rows in channels.items():
        path = armature.pose.bones[bone_name].path_from_id(channel)
        group = groups.get(bone_name) or groups.new(bone_name)
        for index, values in enumerate(rows.T):
            curve = curves.new(path, index=index)
            curve.group = group
            count = len(values) if bone_name == "pelvis" or np.ptp(values) > _STILL else 1
            add_keys(curve, first_frame + np.arange(count), values[:count])
