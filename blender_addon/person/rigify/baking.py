"""Handing an animation between a person's own bones and their control rig.

Each of the two keeps its action. One is baked from the other only if that has changed since they
last agreed, so switching back and forth never replaces hand-made keys.
"""

import zlib

import bpy
import numpy as np
from bpy.types import Object

from bodycast_core.body.skeleton import JOINT_NAMES

from ...scene import actions
from ...scene.compat import played_curves
from .matching import control_channels

_AGREED = "_bodycast_agreed"  # a property of the control rig: both fingerprints


def hand_over(rig: Object, controls: Object, to_controls: bool) -> None:
    """Call it while the one who gives is still in charge."""
    giver, taker = (rig, controls) if to_controls else (controls, rig)
    role, now = "bones" if to_controls else "controls", _fingerprint(giver)
    if now != controls.get(_AGREED, {}).get(role, "") or (now and not moves_bones(taker)):
        if now:
            _bake(rig, giver, taker)
        else:
            actions.put_action_aside(taker)
    controls[_AGREED] = {"bones": _fingerprint(rig), "controls": _fingerprint(controls)}


def moves_bones(armature: Object) -> bool:
    return bool(_fingerprint(armature))


def _bake(rig: Object, giver: Object, taker: Object) -> None:
    scene, action = bpy.context.scene, giver.animation_data.action
    frames = actions.played_frames(giver)
    motion = actions.played_motion(rig, frames, actions.frame_rate(scene))
    name = action.name if action else rig.name
    if taker == rig:
        channels = actions.joint_channels(rig, motion)
        actions.rekey_bones(rig, JOINT_NAMES, channels, f"{name} baked", frames.start)
        return
    for track in taker.animation_data_create().nla_tracks:
        track.mute = True  # any control that it moves, such as the root, would add to the clip
    channels, bones = control_channels(rig, motion), taker.pose.bones.keys()
    actions.rekey_bones(taker, bones, channels, f"{name} controls", frames.start)


def _fingerprint(armature: Object) -> str:
    """A hash of what moves its bones. Empty if nothing does."""
    if armature.animation_data is None:
        return ""
    sums = []
    for player in (armature.animation_data, *actions.played_strips(armature)):
        curves = [c for c in played_curves(player) or () if c.data_path.startswith("pose.bones")]
        if curves:
            timing = [getattr(player, name, 0) for name in ("frame_start", "frame_end", "mute")]
            sums.append(zlib.crc32(repr((player.action.name, timing)).encode()))
        for curve in curves:
            points = np.empty((3, 2 * len(curve.keyframe_points)), np.float32)
            for row, part in zip(points, ("co", "handle_left", "handle_right"), strict=True):
                curve.keyframe_points.foreach_get(part, row)
            state = repr((curve.data_path, curve.mute, len(curve.modifiers))).encode()
            sums[-1] = zlib.crc32(state + points.tobytes(), sums[-1])
    return " ".join(map(str, sums))
