"""Between the solver's unknowns, in the camera's frame, and a `Track`'s rows, in the world."""

from typing import Any

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, PARENTS
from bodycast_core.geometry.camera import Camera, project, transform
from bodycast_core.geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices
from bodycast_core.motion.track import Track

from ..perception.keypoints import BODY
from .kinematics import Poses, Rig, Setting, Skeletons


def camera_from_world(setting: Setting, pelvis_camera: Array, scale: float) -> Array:
    """Make the (4, 4) matrix of the world whose origin is on the floor under a pelvis."""
    matrix = np.eye(4)
    matrix[:3, :3] = setting.camera_from_world
    matrix[:3, 3] = scale * (pelvis_camera - setting.heights(pelvis_camera) * setting.up)
    return matrix


def encode_poses(
    poses: Poses, pose_rotvecs: Array, rig: Rig, camera: Camera, scale: float
) -> dict[str, Any]:
    """Make a `Track`'s fields that follow the poses. The fingers are those of `pose_rotvecs`."""
    body, view = Skeletons.of(rig, poses), camera.camera_from_world
    rotvecs = pose_rotvecs.copy()
    rotvecs[:, 0] = matrices_to_rotvecs(view[:3, :3].T @ poses.root)
    rotvecs[:, 1:BODY_JOINT_COUNT] = poses.rotvecs
    joints, rotations = [*body.joints.swapaxes(0, 1)], [*body.rotations.swapaxes(0, 1)]
    for joint, parent in enumerate(PARENTS[BODY_JOINT_COUNT:], BODY_JOINT_COUNT):
        joints.append(
            joints[parent] + rotations[parent] @ (rig.joints[joint] - rig.joints[parent])
        )
        rotations.append(rotations[parent] @ rotvecs_to_matrices(rotvecs[:, joint]))
    return {
        "pose_rotvecs": rotvecs,
        "pelvis": transform(np.linalg.inv(view), scale * poses.pelvis),
        "joints_camera": scale * np.stack(joints, 1),
        "keypoint_pixels": project(body.locate(rig.keypoints[BODY]), camera.intrinsics),
    }


def decode_setting(track: Track) -> Setting:
    view = track.camera.camera_from_world
    up = view[:3, 1]
    tilt = np.array([np.arctan2(up[0], -up[1]), -np.arcsin(up[2].clip(-1, 1))])
    return Setting(
        track.shape, track.camera.intrinsics, tilt, -float(up @ view[:3, 3]) / track.scale
    )


def decode_poses(track: Track, frames: Array) -> Poses:
    view, rotvecs = track.camera.camera_from_world, track.pose_rotvecs[frames].astype(float)
    pelvis = transform(view, track.pelvis[frames]) / track.scale
    root = view[:3, :3] @ rotvecs_to_matrices(rotvecs[:, 0])
    return Poses(pelvis, root, rotvecs[:, 1:BODY_JOINT_COUNT])
