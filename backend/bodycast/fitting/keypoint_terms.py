"""The terms that hold the body to a detector's 2D keypoints, and to its 3D ones."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import SIDES

from ..perception.keypoints import (
    BODY,
    FACE,
    HAND,
    HANDS,
    KEYPOINT,
    NAMES,
    Keypoints,
    Keypoints3D,
    indices,
)
from .config import KeypointConfig, Weights
from .terms import Anchors, ImageTerm, Penalty, SpaceTerm, Term

_COARSE_FACE = indices("nose", "left_eye", "right_eye", "left_ear", "right_ear")
_ON_PALM = np.array([name.endswith(("hand", "1")) for name in NAMES[HANDS]])
_LIMBS = (
    *(("shoulder", "hip"), ("elbow", "shoulder"), ("wrist", "elbow")),
    *(("knee", "hip"), ("ankle", "knee"), ("big_toe", "heel")),
)
LIMB_BONES = np.array(
    [
        *(indices(f"{side}_{end}", f"{side}_{start}") for side in SIDES for end, start in _LIMBS),
        *(indices(f"left_{name}", f"right_{name}") for name in ("shoulder", "hip", "ear")),
    ]
)


def keypoint_terms(
    keypoints: Keypoints,
    anchors: Anchors,
    intrinsics: Array,
    metres_per_pixel: float,
    weights: Weights,
    config: KeypointConfig,
) -> list[Term]:
    """E_rj + E_vj: Geman-McClure on each keypoint's error in x and in y."""
    strengths = np.where(keypoints.confidence >= config.least_confidence, keypoints.confidence, 0)
    strengths[BODY] *= weights.body_keypoints
    strengths[HANDS] *= np.where(_ON_PALM, weights.palm_keypoints, weights.finger_keypoints)
    strengths[FACE] *= weights.face_keypoints
    if strengths[FACE].any():
        strengths[_COARSE_FACE] *= 0.3

    def term(part: slice, scale: float) -> Term:
        penalty = Penalty(strengths[part], "geman-mcclure", scale)
        pixels = keypoints.pixels[part]
        return ImageTerm.at(anchors[part], pixels, intrinsics, metres_per_pixel, penalty)

    return [
        term(BODY, config.scale),
        term(HANDS, config.hand_scale),
        term(FACE, config.face_scale),
    ]


def keypoint_3d_terms(
    keypoints_3d: Keypoints3D, anchors: Anchors, located: Array, weights: Weights
) -> list[Term]:
    """Point the bones as the 3D keypoints' do, at the lengths of the `located` keypoints."""
    body_weights = np.array([weights.sketch_plane, weights.sketch_plane, weights.sketch_depth])
    pairs = [(LIMB_BONES, body_weights, 0.1)]
    for hand in HAND.values():
        ends = np.arange(hand.start + 1, hand.stop)
        starts = np.where((ends - hand.start) % 4 == 1, hand.start, ends - 1)
        pairs.append((np.column_stack([ends, starts]), np.eye(3)[2] * weights.hand_sketch, 0.02))
    across_face = [(16, 0), (45, 36), (54, 48), (27, 8), (24, 54), (19, 48)]
    face = KEYPOINT["face_0"] + np.array(across_face)
    pairs.append((face, np.eye(3)[2] * weights.face_sketch, 0.03))

    terms: list[Term] = []
    for bones, axis_weights, scale in pairs:
        ends, starts = bones.T
        vectors = keypoints_3d.points_camera[ends] - keypoints_3d.points_camera[starts]
        lengths = np.linalg.norm(located[ends] - located[starts], axis=1)
        vectors *= (lengths / np.linalg.norm(vectors, axis=1).clip(1e-9))[:, None]
        strengths = keypoints_3d.confidence[bones].min(1)[:, None] * axis_weights
        rows, axes = np.nonzero(strengths)
        differences = anchors[ends[rows]] - anchors[starts[rows]]
        penalty = Penalty(strengths[rows, axes], "l1", scale)
        terms.append(SpaceTerm(differences, np.eye(3)[axes], vectors[rows, axes], True, penalty))
    return terms
