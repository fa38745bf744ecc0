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
from .matching import clear_pose, control_channels

_AGREED = "_bodycast_agreed"  # a property of the control rig: both fingerprints


def hand_over(
    rig: Object, controls: Object, to_controls: bool, baked: actions.Channels | None = None
) -> None:
    """Call it while the one who gives is still in charge. It bakes, unless that has been done."""
    giver, taker = (rig, controls) if to_controls else (controls, rig)
    if needs_baking(rig, controls, to_controls):
        _key(giver, taker, baked or bake(rig, controls, to_controls), to_controls)
    elif _has_changed(giver, controls):
        actions.put_action_aside(taker)
    controls[_AGREED] = {"bones": fingerprint(rig), "controls": fingerprint(controls)}


def needs_baking(rig: Object, controls: Object, to_controls: bool) -> bool:
    giver, taker = (rig, controls) if to_controls else (controls, rig)
    return moves_bones(giver) and (_has_changed(giver, controls) or not moves_bones(taker))


def moves_bones(armature: Object) -> bool:
    return bool(fingerprint(armature))


def bake(rig: Object, controls: Object, to_controls: bool) -> actions.Channels:
    """Compute the taker's channels in each of the frames that the giver plays."""
    frames = actions.played_frames(rig if to_controls else controls)
    motion = actions.played_motion(rig, frames, actions.frame_rate(bpy.context.scene))
    if not to_controls:
        return actions.joint_channels(rig, motion)
    _mute_tracks(controls)
    return control_channels(rig, motion)


def _key(giver: Object, taker: Object, channels: actions.Channels, to_controls: bool) -> None:
    action, first = giver.animation_data.action, actions.played_frames(giver).start
    name = action.name if action else (giver if to_controls else taker).name
    if to_controls:
        _mute_tracks(taker)
        clear_pose(taker.pose.bones)
        actions.rekey_bones(taker, taker.pose.bones.keys(), channels, f"{name} controls", first)
    else:
        actions.rekey_bones(taker, JOINT_NAMES, channels, f"{name} baked", first)


def _mute_tracks(controls: Object) -> None:
    """Any control that a track moves, such as the root, would add to the baked clip."""
    for track in controls.animation_data_create().nla_tracks:
        track.mute = True


def _has_changed(giver: Object, controls: Object) -> bool:
    role = "controls" if giver == controls else "bones"
    return fingerprint(giver) != controls.get(_AGREED, {}).get(role, "")


def fingerprint(armature: Object) -> str:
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
