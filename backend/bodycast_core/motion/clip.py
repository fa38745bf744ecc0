"""A motion of the 55-joint skeleton, whatever file it came from."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..body.model import BodyParams, PosedBody, pose_body
from ..body.open_body import open_body
from ..body.skeleton import BODY_JOINT_COUNT, JOINT, MIRRORED, PARENTS
from ..errors import BodycastError
from ..geometry.rotations import (
    mirror_rotvecs,
    quaternions_to_rotvecs,
    rotvecs_to_quaternions,
    without_flips,
)

DEFAULT_FPS = 30.0
MAX_FRAMES = 100_000
MAX_FILE_BYTES = 256 * 10**6

FLESH_METRES = 0.05  # between a joint and the floor that it rests on
_LEG_JOINTS = [JOINT[name] for name in ("left_knee", "right_knee", "left_ankle", "right_ankle")]
_FOOT_JOINTS = [JOINT[name] for name in ("left_ankle", "right_ankle", "left_foot", "right_foot")]


@dataclass(frozen=True, eq=False)
class Motion:
    """N frames in a Y-up world, in metres, with the floor at y = 0."""

    pose_rotvecs: Array  # (N, 55, 3), as `BodyParams.pose_rotvecs`
    translation: Array  # (N, 3): the pelvis joint; as read from a file, the mean open body's
    fps: float
    face: dict[str, Array] = field(default_factory=dict)  # (N,) weights by blend shape

    @staticmethod
    def still(pose_rotvecs: Array, pelvis: Array | None = None) -> "Motion":
        """Hold one (55, 3) pose. Without a (3,) pelvis, it has yet to be stood on the floor."""
        path = np.zeros((1, 3)) if pelvis is None else pelvis[None]
        return Motion(pose_rotvecs[None], path, DEFAULT_FPS)

    def __len__(self) -> int:
        return len(self.translation)

    def at(self, frames: Array) -> "Motion":
        """Copy the frames with these indices."""
        face = {name: curve[frames] for name, curve in self.face.items()}
        return Motion(self.pose_rotvecs[frames], self.translation[frames], self.fps, face)

    def save(self, path: Path) -> None:
        """Write the arrays as they are, for another process to `load`."""
        face = {"face": np.array([*self.face.values()]), "face_names": np.array([*self.face])}
        np.savez(path, **vars(self) | face)

    @staticmethod
    def load(path: Path) -> "Motion":
        with np.load(path) as file:
            face = dict(zip(file["face_names"].tolist(), file["face"], strict=True))
            return Motion(file["pose_rotvecs"], file["translation"], float(file["fps"]), face)


def resample(motion: Motion, fps: float) -> Motion:
    """Interpolate a motion to another frame rate, at the same speed."""
    count = int((len(motion) - 1) * fps / motion.fps + 1e-6) + 1
    check_timing(f"At {fps:g} frames a second, the motion", count, fps)
    places = np.arange(count) * (motion.fps / fps)
    before = np.minimum(places.astype(int), len(motion) - 1)
    pairs = np.stack([before, np.minimum(before + 1, len(motion) - 1)])
    share = (places - before)[:, None]
    start, end = without_flips(rotvecs_to_quaternions(motion.pose_rotvecs[pairs]))
    poses = quaternions_to_rotvecs(start + share[:, None] * (end - start))
    start, end = motion.translation[pairs]
    face = {name: np.interp(places, np.arange(len(motion)), v) for name, v in motion.face.items()}
    return Motion(poses, start + share * (end - start), fps, face)


def mirror(pose_rotvecs: Array) -> Array:
    """Exchange left and right in (..., 55, 3) poses."""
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
    """Give the mean open body in the zero pose, which motion is retargeted onto."""
    return pose_body(open_body(), BodyParams.t_pose())


def leg_length(joints: Array | dict[int, Array]) -> float:
    """Measure a leg from hip to ankle, on joints that are each (3,) or (N, 3)."""
    bones = (joints[joint] - joints[PARENTS[joint]] for joint in _LEG_JOINTS)
    return float(sum(np.median(np.linalg.norm(bone, axis=-1)) for bone in bones) / 2)


def leg_scale(joints: Array | dict[int, Array]) -> float:
    """Divide a skeleton's leg length by the mean open body's."""
    return leg_length(joints) / leg_length(t_posed_body().joints)


def joint_paths(pelvis: Array, rotations: Array, joints: Array | None = None) -> Array:
    """Find the (22, N, 3) joints by forward kinematics, from (≥ 22, N, 3, 3) global rotations.

    The T-pose's (55, 3) joints are the mean open body's, unless they are given.
    """
    joints, paths = t_posed_body().joints if joints is None else joints, [pelvis]
    for joint in range(1, BODY_JOINT_COUNT):
        parent = PARENTS[joint]
        paths.append(paths[parent] + rotations[parent] @ (joints[joint] - joints[parent]))
    return np.stack(paths)


def on_floor(pelvis: Array, rotations: Array) -> Array:
    """Lift the (N, 3) path of the pelvis so that the body's low moments touch y = 0."""
    return pelvis - (0, floor_level(lowest_levels(pelvis, rotations)[None]), 0)


def lowest_levels(pelvis: Array, rotations: Array) -> Array:
    """Find the (N,) heights of the mean open body's lowest point, along a path of its pelvis."""
    body = t_posed_body()
    clearances = np.full(BODY_JOINT_COUNT, FLESH_METRES)
    clearances[_FOOT_JOINTS] = body.joints[_FOOT_JOINTS, 1] - body.vertices[:, 1].min()
    return (joint_paths(pelvis, rotations)[..., 1] - clearances[:, None]).min(0)


def floor_level(heights: Array) -> float:
    """Estimate the floor from the (K, N) heights of a body's parts in each frame."""
    return float(np.quantile(heights.min(0), 0.1))
