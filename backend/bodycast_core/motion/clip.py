"""A motion of the 55-joint skeleton, whatever file it came from."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..arrays import Array
from ..body import BodyParams, PosedBody, pose_body
from ..errors import BodycastError
from ..open_body import open_body
from ..rotations import mirror_rotvecs
from ..skeleton import BODY_JOINT_COUNT, JOINT, MIRRORED, PARENTS

MAX_FRAMES = 100_000
MAX_FILE_BYTES = 256 * 10**6

_FLESH_METRES = 0.05  # between a joint and the floor that it rests on
_FOOT_JOINTS = [JOINT[name] for name in ("left_ankle", "right_ankle", "left_foot", "right_foot")]


@dataclass(frozen=True, eq=False)
class Motion:
    """N frames in a Y-up world, in metres, with the floor at y = 0."""

    pose_rotvecs: Array  # (N, 55, 3), as `BodyParams.pose_rotvecs`
    translation: Array  # (N, 3): where the pelvis joint of the mean open body is
    fps: float


def mirror(pose_rotvecs: Array) -> Array:
    """(..., 55, 3) poses with left and right exchanged."""
    return mirror_rotvecs(pose_rotvecs[..., MIRRORED, :])


def check_timing(name: str, frame_count: int, fps: float) -> None:
    if frame_count < 1:
        raise BodycastError(f"{name} has no frames.")
    if frame_count > MAX_FRAMES:
        raise BodycastError(f"{name} has {frame_count:,} frames; the limit is {MAX_FRAMES:,}.")
    if not 0 < fps < np.inf:
        raise BodycastError(f"{name} states an impossible frame rate.")


@cache
def t_posed_body() -> PosedBody:
    """The mean open body in the zero pose, which motion is retargeted onto."""
    return pose_body(open_body(), BodyParams.t_pose())


def on_floor(pelvis: Array, bone_rotations: Array) -> Array:
    """The (N, 3) path of the pelvis, lifted so that the body's lowest moments touch y = 0.

    `bone_rotations` are (≥ 22, N, 3, 3) whole turns from the T-pose.
    """
    body = t_posed_body()
    heights = np.empty((BODY_JOINT_COUNT, len(pelvis)))
    heights[0] = pelvis[:, 1]
    for joint in range(1, BODY_JOINT_COUNT):
        parent = PARENTS[joint]
        bone = body.joints[joint] - body.joints[parent]
        heights[joint] = heights[parent] + bone_rotations[parent, :, 1] @ bone
    clearances = np.full(BODY_JOINT_COUNT, _FLESH_METRES)
    clearances[_FOOT_JOINTS] = body.joints[_FOOT_JOINTS, 1] - body.vertices[:, 1].min()
    floor = np.quantile((heights - clearances[:, None]).min(0), 0.1)
    return pelvis - (0, floor, 0)
