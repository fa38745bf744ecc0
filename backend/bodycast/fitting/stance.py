"""What holds for people who stand: an upright body, straight legs and feet on one floor.

One photo hardly shows these, because they lie along the line of sight. The penalties are robust,
so a stride or a bent knee that the photo does show wins.
"""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import SEEN_CONFIDENCE
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.rotations import unit

from ..perception.keypoints import KEYPOINT, Keypoints, indices
from .anatomy import Anatomy
from .config import Weights
from .terms import Anchors, Penalty, PriorTerm, SpaceTerm, Term
from .unknowns import pose_columns

_X, _Y, _Z = np.eye(3)
_MOST_LEAN = np.cos(np.radians(30))
_LEAST_STRAIGHTNESS = 0.92  # hip to ankle over the leg's length: a knee bent by 46°
_STANCE_METRES = np.array([0.16, 0.15])  # between the knees, and the ankles, of someone at ease
_HAND_AHEAD_METRES = 0.05  # of the shoulder, on a hanging arm


def is_standing(joints_camera: Array, keypoints: Keypoints) -> bool:
    """Whether the trunk is upright on a straight leg. Legs out of view are taken to stand."""
    at = {name: joints_camera[number] for name, number in JOINT.items()}
    trunk = unit(at["neck"] - at["pelvis"])

    def stands_on(side: str) -> bool:
        if keypoints.confidence[KEYPOINT[f"{side}_knee"]] < SEEN_CONFIDENCE:
            return True
        thigh, shin = (
            at[f"{side}_hip"] - at[f"{side}_knee"],
            at[f"{side}_knee"] - at[f"{side}_ankle"],
        )
        leg = (thigh + shin) / (np.linalg.norm(thigh) + np.linalg.norm(shin))
        return bool(np.linalg.norm(leg) > _LEAST_STRAIGHTNESS and unit(leg) @ trunk > _MOST_LEAN)

    return bool(abs(trunk[0]) < 0.45 and trunk[1] < -0.6 and any(map(stands_on, SIDES)))


def stance_terms(
    anatomy: Anatomy, points_body: Array, keypoints: Keypoints, weights: Weights
) -> list[Term]:
    def as_in_t_pose(anchors: Anchors, direction: Array, weight: float, scale: float) -> Term:
        directions = np.tile(direction, (len(anchors.points), 1))
        penalty = Penalty(np.full(len(directions), weight), "cauchy", scale)
        return SpaceTerm(
            anchors, directions, anchors.locate(anatomy.t_pose) @ direction, False, penalty
        )

    ankles = anatomy.between("left_ankle", "right_ankle")
    column = anatomy.at("neck", "head") - anatomy.at("pelvis", "pelvis")
    balance = anatomy.at("pelvis") - ankles
    feet = anatomy.at("left_big_toe", "left_heel", "right_heel") - anatomy.at(
        "right_big_toe", "left_big_toe", "right_big_toe"
    )
    knees = pose_columns(JOINT["left_knee"], JOINT["right_knee"])[::3]
    straight = Penalty(np.full(2, weights.straight_legs), "cauchy", 0.2)
    legs_unseen = (
        keypoints.confidence[indices("left_ankle", "right_ankle")].max() < SEEN_CONFIDENCE
    )
    stride = anatomy.at("left_knee", "left_ankle") - anatomy.at("right_knee", "right_ankle")
    at_ease = Penalty(np.full(2, 2 * weights.upright * legs_unseen), "cauchy", 0.15)
    wrists = anatomy.at("left_wrist", "right_wrist")
    reach = wrists - anatomy.at("left_shoulder", "right_shoulder")
    hanging = Penalty(
        weights.hanging_arms * (wrists.locate(points_body)[:, 1] < 0.05), "cauchy", 0.1
    )
    return [
        SpaceTerm(reach, np.array([_Z, _Z]), np.full(2, _HAND_AHEAD_METRES), False, hanging),
        # What a photo with legs in it does show, one without must take for granted.
        SpaceTerm(stride, np.array([_X, _X]), _STANCE_METRES, False, at_ease),
        as_in_t_pose(balance, _X, weights.upright * legs_unseen, 0.15),
        as_in_t_pose(stride, _Z, weights.upright * legs_unseen, 0.15),
        as_in_t_pose(column, _Z, weights.upright, 0.05),
        as_in_t_pose(balance, _Z, weights.upright, 0.05),
        as_in_t_pose(feet, _Y, weights.level_feet, 0.02),
        PriorTerm.near(knees, np.zeros(2), straight),
    ]
