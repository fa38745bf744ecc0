"""The fit's data-driven start: where the body is, which way it faces, and its rough pose."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body import BodyModel
from bodycast_core.rotations import best_rotation, matrices_to_quaternions, matrices_to_rotvecs

from ..perception.keypoints import BODY, Keypoints, Sketch, indices
from .priors import pose_prior
from .unknowns import BODY_POSE, HEADING, POSE, POSITION, Layout, camera_rotation

_TORSO = indices("left_shoulder", "right_shoulder", "left_hip", "right_hip")


def likeliest_body(model: BodyModel, layout: Layout) -> Array:
    """The unknowns of the mean body, in the pose prior's commonest pose."""
    unknowns, prior = np.zeros(layout.size), pose_prior()
    unknowns[BODY_POSE] = prior.means[prior.shares.argmax()]
    unknowns[layout.columns(("fingers",))] = model.relaxed_hands.ravel()
    return unknowns


def turned_as(sketch: Sketch, unknowns: Array, keypoints_body: Array) -> Array:
    """The unknowns with the heading and lean that lay the torso on the sketch's."""
    own, seen = keypoints_body[_TORSO], sketch.points_camera[_TORSO]
    level = camera_rotation(0 * unknowns)
    rotation = best_rotation(own - own.mean(0), (seen - seen.mean(0)) @ level)
    w, _, y, _ = matrices_to_quaternions(rotation)
    turned = unknowns.copy()
    turned[HEADING] = 2 * np.arctan2(y, w)
    lean = matrices_to_rotvecs(camera_rotation(turned).T @ level @ rotation)
    turned[POSE][:3] = lean * (1, 0, 1)
    return turned


def placed(
    unknowns: Array, keypoints_body: Array, keypoints: Keypoints, intrinsics: Array
) -> Array:
    """The unknowns with the position at which the body is as large as the keypoints, on them."""
    shares = keypoints.confidence[BODY] ** 2 / (keypoints.confidence[BODY] ** 2).sum()
    rays = (keypoints.pixels[BODY] - intrinsics[:2, 2]) / np.diag(intrinsics)[:2]
    points = keypoints_body[BODY] @ camera_rotation(unknowns).T

    def spread(values: Array) -> float:
        return float(np.sqrt(shares @ ((values - shares @ values) ** 2).sum(1)))

    depth = max(spread(points[:, :2]) / spread(rays), 0.3)
    moved = unknowns.copy()
    moved[POSITION] = np.append(shares @ rays, 1) * depth - shares @ points
    return moved
