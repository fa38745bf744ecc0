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


def joint_paths(pelvis: Array, turns: Array) -> Array:
    """(22, N, 3) joints, from the pelvis's path and (≥ 22, N, 3, 3) turns from the T-pose."""
    joints, paths = t_posed_body().joints, [pelvis]
    for joint in range(1, BODY_JOINT_COUNT):
        parent = PARENTS[joint]
        paths.append(paths[parent] + turns[parent] @ (joints[joint] - joints[parent]))
    return np.stack(paths)


def on_floor(pelvis: Array, turns: Array) -> Array:
    """The (N, 3) path of the pelvis, lifted so that the body's low moments touch y = 0."""
    body = t_posed_body()
    clearances = np.full(BODY_JOINT_COUNT, _FLESH_METRES)
    clearances[_FOOT_JOINTS] = body.joints[_FOOT_JOINTS, 1] - body.vertices[:, 1].min()
    heights = joint_paths(pelvis, turns)[..., 1] - clearances[:, None]
    return pelvis - (0, np.quantile(heights.min(0), 0.1), 0)
