"""The fit's data-driven start: where the body is, which way it faces, and its rough pose."""

import numpy as np
from scipy.ndimage import median_filter

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT_NAMES
from bodycast_core.geometry.rotations import (
    best_rotation,
    matrices_to_quaternions,
    matrices_to_rotvecs,
)

from ..perception.dense import BONE_AXES
from ..perception.keypoints import BODY, Keypoints, Keypoints3D, indices
from .dense_terms import BoneAxes
from .priors import pose_prior
from .unknowns import BODY_POSE, HEADING, POSE, POSITION, UnknownsLayout, camera_rotation

_NEAREST_METRES = 0.3
_MEDIAN_VIEWS = 5  # of a video, over which the depth is steadied
_TORSO = indices("left_shoulder", "right_shoulder", "left_hip", "right_hip")
_TRUNK_SHARES = np.array(
    [
        1 if name.startswith(("pelvis", "spine")) else 0.01
        for name in JOINT_NAMES[:BODY_JOINT_COUNT]
    ]
)


def likeliest_body(model: BodyModel, layout: UnknownsLayout) -> Array:
    """The unknowns of the mean body, in the pose prior's commonest pose."""
    unknowns = np.zeros(layout.size)
    unknowns[BODY_POSE] = pose_prior().commonest
    unknowns[layout.columns(("fingers",))] = model.relaxed_hands.ravel()
    return unknowns


def trunk_of_keypoints(keypoints_3d: Keypoints3D, keypoints_body: Array) -> Array:
    """The (3, 3) turn from the body's frame to the camera's, by the 3D keypoints' torso."""
    own, seen = keypoints_body[_TORSO], keypoints_3d.points_camera[_TORSO]
    return best_rotation(own - own.mean(0), seen - seen.mean(0))


def trunk_of_bones(bones: BoneAxes) -> Array:
    """That turn by the network's bones. The head and legs count only where no trunk shows."""
    shares = (bones.strengths * _TRUNK_SHARES)[:, None, None]
    return best_rotation((shares * BONE_AXES).reshape(-1, 3), bones.axes_camera.reshape(-1, 3))


def turned(unknowns: Array, trunk: Array) -> Array:
    """The unknowns with the heading and lean that turn the trunk so."""
    rotation = camera_rotation(unknowns).T @ trunk
    w, _, y, _ = matrices_to_quaternions(rotation)
    moved = unknowns.copy()
    moved[HEADING] += 2 * np.arctan2(y, w)
    moved[POSE][:3] = matrices_to_rotvecs(camera_rotation(moved).T @ trunk) * (1, 0, 1)
    return moved


def placed(
    unknowns: Array, keypoints_body: Array, keypoints: Keypoints, intrinsics: Array
) -> Array:
    """The unknowns with the position at which the body is as large as the keypoints, on them."""
    points, moved = keypoints_body[BODY] @ camera_rotation(unknowns).T, unknowns.copy()
    moved[POSITION] = weak_perspective_positions(
        points[None], keypoints.pixels[None, BODY], keypoints.confidence[None, BODY], intrinsics
    )[0]
    return moved


def weak_perspective_positions(
    points: Array, pixels: Array, confidence: Array, intrinsics: Array
) -> Array:
    """Give the (N, 3) moves that put (N, K, 3) points on their pixels, at those pixels' size.

    The N views follow each other in time, and the points are in the camera's axes.
    """
    shares = (confidence**2 + 1e-12)[..., None]
    shares /= shares.sum(1, keepdims=True)

    def mean(values: Array) -> Array:
        return (shares * values).sum(1)

    def std(values: Array) -> Array:
        return np.sqrt(mean((values - mean(values)[:, None]) ** 2).sum(1))

    rays = (pixels - intrinsics[:2, 2]) / np.diag(intrinsics)[:2]
    depths = median_filter(
        std(points[..., :2]) / (std(rays) + 1e-9), _MEDIAN_VIEWS, mode="nearest"
    )
    return np.insert(mean(rays), 2, 1, 1) * depths.clip(_NEAREST_METRES)[:, None] - mean(points)
