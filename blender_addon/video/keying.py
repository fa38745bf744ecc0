"""From a track to a person's keys, and to a camera that sees them where the video does."""

import io
import json
import uuid
from dataclasses import asdict, replace
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Context, FCurve, Object

from bodycast_core.arrays import Array
from bodycast_core.formats import wire
from bodycast_core.motion import BodyProportions, Motion, play
from bodycast_core.motion.clip import leg_scale
from bodycast_core.motion.track import Track, interpolated
from bodycast_core.options import Playback

from ..animation import posing
from ..scene import actions, cameras
from ..scene.axes import metres_per_unit, to_blender
from ..scene.compat import action_curves, new_action
from ..scene.keyframes import add_keys
from .background import show_video
from .record import VIDEO, VideoRecord

_UNCHANGED = 1e-4  # of a quaternion, or in units of length


def play_track(
    context: Context,
    rig: Object,
    content: bytes,
    video: Path,
    request: wire.Request,
    playback: Playback,
) -> list[str]:
    """Key a motion.npz on a person, and add the video's camera. Gives any warnings."""
    scene, track = context.scene, Track.load(io.BytesIO(content), with_evidence=False)
    fps, identity = actions.frame_rate(scene), uuid.uuid4().hex
    motion, views = _fitted(rig, track, fps, playback)
    posing.play(scene, rig, motion, video.stem)
    if len(motion) == 1:  # it is a pose
        return list(track.warnings)
    rig.animation_data.action[VIDEO] = {
        "id": identity,
        "first_frame": scene.frame_start,
        "fps": fps,
        "playback": json.dumps(asdict(playback)),
        "options": json.dumps({"body": request.body, "gender": request.gender}),
    }
    record, unit = VideoRecord(rig), metres_per_unit(context)
    record.keep_track(content)
    camera = cameras.build_camera(f"{video.stem} video", track.camera, rig.users_collection[0])
    cameras.fit_to_units(camera, unit)
    camera[VIDEO], camera.parent = identity, rig
    camera.location = to_blender(np.median(views, 0))
    if _camera_follows(record):
        _key_camera(record, views)
    return [*track.warnings, *show_video(record, video)]


def replace_track(record: VideoRecord, content: bytes) -> None:
    """Take a track with other pins. Only the keys that they change are touched."""
    rig, how = record.rig, (record.fields["fps"], record.playback)
    track = Track.load(io.BytesIO(content), with_evidence=False)
    (old, old_views), (new, views) = (_fitted(rig, each, *how) for each in (record.track, track))
    if _camera_follows(record):
        _key_camera(record, views)
    else:  # a clip starts over the origin, so a pin near its start would move all of it
        shift = np.median(old_views - views, 0) * (1, 0, 1)
        new = replace(new, translation=new.translation + shift)
    before, curves = actions.joint_channels(rig, old), action_curves(rig)
    for (bone, channel), rows in actions.joint_channels(rig, new).items():
        was, is_place = before[bone, channel], channel == "location"
        if not is_place:  # a quaternion and its negative are one turn
            rows = np.where((rows * was).sum(1, keepdims=True) < 0, -rows, rows)
        changed = np.flatnonzero(np.abs(rows - was).max(1) > _UNCHANGED)
        path, frames = rig.pose.bones[bone].path_from_id(channel), _frames(record, len(rows))
        for index in range(rows.shape[1] if len(changed) else 0):
            curve, values = curves.find(path, index=index), rows[:, index].copy()
            if curve and is_place:  # the floor shifts a little all along: the user's path stays
                values[changed] += [*map(curve.evaluate, frames[changed])] - was[changed, index]
            _rekey(curve or curves.new(path, index=index), frames, values, changed)
    record.keep_track(content)
    rig.animation_data.action.update_tag()
    bpy.context.scene.frame_set(bpy.context.scene.frame_current)


def _fitted(rig: Object, track: Track, fps: float, playback: Playback) -> tuple[Motion, Array]:
    """The track's motion on this person, and the (N, 3) places from which the video sees it."""
    proportions = BodyProportions.of(*posing.body_of(rig))
    motion = play(track.motion, proportions, fps, playback)
    times = track.times[0] + np.arange(len(motion)) / fps
    from_pelvis = np.linalg.inv(track.camera.camera_from_world)[:3, 3] - track.pelvis
    from_pelvis *= proportions.scale / leg_scale(track.rest_joints)
    return motion, motion.translation + interpolated(times, track.times, from_pelvis)


def _camera_follows(record: VideoRecord) -> bool:
    """Whether the person stays on the spot, so that the camera has to make their moves."""
    return record.track.camera_moves or record.playback.in_place


def _key_camera(record: VideoRecord, places: Array) -> None:
    camera = record.camera
    assert camera is not None
    curves = action_curves(camera) or new_action(camera, camera.name)[0]
    for index, values in enumerate(to_blender(places).T):
        curve = curves.find("location", index=index) or curves.new("location", index=index)
        curve.keyframe_points.clear()
        add_keys(curve, _frames(record, len(values)), values)


def _frames(record: VideoRecord, count: int) -> Array:
    return record.fields["first_frame"] + np.arange(count, dtype=float)


def _rekey(curve: FCurve, frames: Array, values: Array, changed: Array) -> None:
    keys = curve.keyframe_points
    if len(keys) <= 1:  # it was still
        keys.clear()
        add_keys(curve, frames, values)
        return
    for frame, value in zip(frames[changed], values[changed], strict=True):
        keys.insert(frame, value, options={"FAST"})
    curve.update()
