"""Procedural poses: standing, walking, sitting, balancing on one leg, and the paper's A-poses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, global_rotations, pose_body
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, HAND_JOINTS, JOINT, JOINT_COUNT, PARENTS
from bodycast_core.geometry.rotations import (
    matrices_to_rotvecs,
    mirror_rotvecs,
    rotvecs_to_matrices,
    unit,
)

from ..body.anatomy import limb_joints
from ..common.geometry import turn
from ..common.rng import Rng

_X, _Y, _Z = range(3)
_HIP_RANGE = (1.9, 1.1, 0.5)  # radians forward, sideways and backward
_SPINE = [JOINT[name] for name in ("spine1", "spine2", "spine3")]

# Where a standing person holds the left wrist, from the pelvis joint and in shoulder heights above
# it, and which way the elbow points.
_GESTURES = {
    "on hip": ((0.43, 0.22, 0.02), (1.0, 0.0, -0.35)),
    "at pocket": ((0.36, 0.04, 0.2), (0.7, 0.0, -1.0)),
    "clasped": ((0.15, 0.05, 0.42), (1.0, -0.2, -0.4)),
    "holding": ((0.2, 0.5, 0.62), (0.4, -1.0, -0.4)),
    "across": ((-0.05, 0.42, 0.48), (1.0, -0.8, 0.0)),
    "behind": ((0.14, 0.02, -0.42), (1.0, 0.0, -0.5)),
    "at face": ((0.25, 1.12, 0.36), (0.4, -1.0, 0.6)),
    "raised": ((0.85, 1.4, 0.25), (1.0, -0.8, 0.1)),
}
_GESTURE_WEIGHTS = (3, 3, 1.5, 2.5, 1.2, 0.8, 0.7, 0.5)


def _at_ease(rng: Rng, jitter: float) -> Array:
    pose = np.zeros((JOINT_COUNT, 3))
    pose[1:BODY_JOINT_COUNT] = rng.numpy.normal(0, jitter, (BODY_JOINT_COUNT - 1, 3))
    for name in ("knee", "elbow", "foot"):  # hinges
        pose[[JOINT[f"left_{name}"], JOINT[f"right_{name}"]]] = 0
    return pose


def _hang_arm(pose: Array, side: str, out: float, forward: float, bend: float) -> None:
    """Radians from hanging straight down."""
    shrug = 0.3 * np.cos(out) ** 2  # the shoulder drops with the arm
    shoulder = turn(_X, -forward) @ turn(_Z, out + shrug - np.pi / 2) @ turn(_X, 0.25)
    rotvecs = np.array([(0, 0, -shrug), matrices_to_rotvecs(shoulder), (0, -bend, 0)])
    joints = [JOINT[f"{side}_{name}"] for name in ("collar", "shoulder", "elbow")]
    pose[joints] += rotvecs if side == "left" else mirror_rotvecs(rotvecs)


def _place_leg(
    pose: Array, side: str, out: float, forward: float, bend: float, toes: float
) -> None:
    """Radians from standing straight. The foot stays level unless the knee is well bent."""
    hip = turn(_X, -forward) @ turn(_Z, out) @ turn(_Y, toes)
    ankle = (
        (hip @ turn(_X, bend)).T @ turn(_Y, toes) @ turn(_X, 0.6 * max(0, bend - forward - 0.25))
    )
    rotvecs = matrices_to_rotvecs(np.stack([hip, turn(_X, bend), ankle]))
    pose[limb_joints("leg", side)] = rotvecs if side == "left" else mirror_rotvecs(rotvecs)


def a_pose(rng: Rng, arms_out: float) -> Array:
    pose, apart = _at_ease(rng, 0.02), rng.uniform(0, 0.1)
    for side in HAND_JOINTS:
        _hang_arm(pose, side, arms_out + rng.uniform(-0.04, 0.04), 0, rng.uniform(0.05, 0.35))
        _place_leg(pose, side, apart, 0, rng.uniform(0, 0.05), rng.uniform(0, 0.25))
    return pose


def standing(rng: Rng, body: BodyModel) -> Array:
    """Standing with the weight on both legs or on the right one, or walking."""
    pose = _at_ease(rng, 0.035)
    pose[JOINT["head"]] = rng.numpy.normal((0.04, 0, 0), (0.08, 0.2, 0.05))
    pose[JOINT["neck"]] = 0.7 * pose[JOINT["head"]]
    stance = rng.choice(["square", "resting", "walking"], [3, 4, 3])
    stride = rng.uniform(0.05, 0.4) * (stance == "walking")
    apart, toes = rng.uniform(-0.04, 0.09), rng.uniform(0, 0.3)
    if stance == "square":
        for side in HAND_JOINTS:
            _place_leg(pose, side, apart, 0, rng.uniform(0, 0.06), toes)
    elif stance == "resting":
        bend, tilt = rng.uniform(0.1, 0.5), rng.uniform(0.02, 0.1)
        pose[0, _Z] = -tilt
        pose[[JOINT["spine1"], JOINT["spine2"]], _Z] += 0.65 * tilt
        _place_leg(
            pose, "left", apart + 1.6 * tilt, bend * rng.uniform(0.3, 0.7), bend, 1.6 * toes
        )
        _place_leg(pose, "right", -0.04 - tilt, 0, 0.02, toes)
    else:
        _place_leg(pose, "left", -0.03, stride + 0.05, rng.uniform(0.05, 0.2), 0.4 * toes)
        _place_leg(
            pose,
            "right",
            -0.03,
            0.1 - 0.8 * stride,
            rng.uniform(0.7, 1) - 1.4 * stride,
            0.4 * toes,
        )
    _gesture(rng, pose, body, stride)
    return pose


def sitting(rng: Rng, body: BodyModel) -> Array:
    """Draw a pose on a seat of any height, leaning back or forward."""
    pose, thighs = _at_ease(rng, 0.05), rng.uniform(1.1, 1.65)
    pose[0, _X] = lean = rng.uniform(-0.35, 0.05)
    pose[_SPINE, _X] += rng.uniform(0, 0.25)
    for side in HAND_JOINTS:
        forward, bend = thighs + lean + rng.uniform(-0.1, 0.1), thighs + rng.uniform(-0.8, 0.4)
        _place_leg(
            pose,
            side,
            rng.peaked(-0.12, 0.35, peak=-0.03),
            forward,
            bend,
            rng.uniform(-0.1, 0.3),
        )
        pose[JOINT[f"{side}_ankle"]] = rng.numpy.normal(0, (0.2, 0.1, 0.05))
    _gesture(rng, pose, body, 0, reaching=[1, 3, 8])
    return pose


def balancing(rng: Rng) -> Array:
    """The left leg lifted any way, the trunk leaning against it, and the arms anywhere."""
    pose, way, lift = _at_ease(rng, 0.07), rng.uniform(-0.3, np.pi + 0.2), rng.uniform(0.3, 1.7)
    lean = rng.peaked(0, 1.4) * (0.35 + 0.65 * way / np.pi) + 0.5 * max(lift - 1, 0) * way / np.pi
    toward = way + rng.uniform(-0.6, 0.6)  # the leg goes forward at 0, and backward at π
    pose[0] = lean * np.array([-np.cos(toward), 0, np.sin(toward)])
    pose[_SPINE] += rng.numpy.normal(0, (0.1, 0.1, 0.08))
    upright = rotvecs_to_matrices(pose[0]).T
    soft = rng.peaked(0, 1.2)
    _place_leg(pose, "right", rng.uniform(-0.1, 0.1), soft / 2, soft, rng.uniform(0, 0.4))
    hip = JOINT["right_hip"]
    pose[hip] = matrices_to_rotvecs(upright @ rotvecs_to_matrices(pose[hip]))
    lift = min(lift, float(np.interp(way, (0, np.pi / 2, np.pi), _HIP_RANGE)))
    swing = rotvecs_to_matrices(lift * np.array([-np.cos(way), 0, np.sin(way)]))
    pose[JOINT["left_hip"]] = matrices_to_rotvecs(swing @ turn(_Y, rng.uniform(-0.3, 0.7)))
    pose[JOINT["left_knee"], _X] = rng.choice([rng.uniform(0, 0.4), rng.uniform(0.4, 2.2)])
    pose[JOINT["left_ankle"], _X] = rng.uniform(-0.2, 0.7)
    for side in HAND_JOINTS:
        _hang_arm(pose, side, rng.uniform(0.1, 2.2), rng.uniform(-0.6, 1.6), rng.peaked(0, 2.2))
    return pose


def _gesture(
    rng: Rng, pose: Array, body: BodyModel, stride: float, reaching: Sequence[float] = (4, 3, 3)
) -> None:
    """Place the arms. `reaching` weighs how many of them do more than hang or swing."""
    gestures = [rng.choice(list(_GESTURES), _GESTURE_WEIGHTS) for _ in HAND_JOINTS]
    gesturing = rng.choice([0, 1, 2], reaching)
    gestures[1] = gestures[0] if rng.chance(0.7) and gestures[0] != "across" else gestures[1]
    for index, side in enumerate(rng.shuffled(list(HAND_JOINTS))):
        if index < gesturing:
            _reach(rng, pose, body, side, *_GESTURES[gestures[index]])
        else:
            swing = stride * (-0.9 if side == "left" else 0.7) + rng.uniform(-0.15, 0.05)
            _hang_arm(pose, side, rng.uniform(0.06, 0.2), swing, rng.uniform(0.12, 0.55))


def _reach(
    rng: Rng, pose: Array, body: BodyModel, side: str, wrist_at: tuple, elbow_toward: tuple
) -> None:
    """Two-bone inverse kinematics, for an arm that lies along x in the T-pose."""
    sign = 1 if side == "left" else -1
    shoulder, elbow, wrist = limb_joints("arm", side)
    pose[PARENTS[shoulder], _Z] -= np.interp(wrist_at[_Y], (0.4, 1.4), (0.27, 0.08)) * sign
    joints = pose_body(body, replace(BodyParams.t_pose(), pose_rotvecs=pose)).joints
    upper, lower = np.linalg.norm(joints[[elbow, wrist]] - joints[[shoulder, elbow]], axis=1)
    place = (wrist_at + rng.numpy.normal(0, 0.04, 3)) * (sign, 1, 1)
    line = joints[0] + place * (joints[shoulder, _Y] - joints[0, _Y]) - joints[shoulder]
    distance = np.clip(np.linalg.norm(line), 0.35 * (upper + lower), 0.98 * (upper + lower))
    line, pole = unit(line), np.multiply(elbow_toward, (sign, 1, 1))
    along = (upper**2 - lower**2 + distance**2) / (2 * distance)
    upper_arm = along * line + np.sqrt(max(upper**2 - along**2, 0)) * unit(
        pole - (pole @ line) * line
    )
    upper_arm, forearm = unit(upper_arm), unit(distance * line - upper_arm)
    inward = unit(forearm - (forearm @ upper_arm) * upper_arm)
    frame = np.column_stack([sign * upper_arm, np.cross(inward, sign * upper_arm), inward])
    above = global_rotations(rotvecs_to_matrices(pose))[PARENTS[shoulder]]
    pose[shoulder] = matrices_to_rotvecs(above.T @ frame)
    pose[elbow] = (0, -sign * np.arccos((forearm @ upper_arm).clip(-1, 1)), 0)
    pose[wrist] = rng.numpy.normal(0, (0.3, 0.12, 0.2))
