"""Poses: frames of captured motion, ways of standing, and the paper's A-poses."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body import BodyModel, BodyParams, global_rotations, pose_body
from bodycast_core.hands import left_hand
from bodycast_core.motion import read_motion
from bodycast_core.motion.clip import mirror
from bodycast_core.rotations import (
    matrices_to_rotvecs,
    mirror_rotvecs,
    rotvecs_to_matrices,
    unit,
)
from bodycast_core.skeleton import BODY_JOINT_COUNT, HAND_JOINTS, JOINT, JOINT_COUNT, PARENTS

from ..assets.library import Library
from ..dice import Dice
from ..geometry import turn
from ..settings import Pose
from .anatomy import limb_joints

_FRAMES_KEPT = 300  # of each clip, evenly spaced
_X, _Y, _Z = range(3)
_TRUNK = [
    JOINT[name]
    for name in ("pelvis", "left_hip", "right_hip", "spine1", "spine2", "spine3", "head")
]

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


def draw_pose(dice: Dice, library: Library, settings: Pose, body: BodyModel) -> tuple[str, Array]:
    """Its kind and (55, 3) rotation vectors, facing +z. `body` has the person's shape."""
    kind = dice.pick(settings.kinds)
    pose = _captured(dice, library, dice.chance(settings.upright)) if kind == "motion" else None
    if kind == "a_pose":
        pose = _a_pose(dice, np.radians(dice.uniform(*settings.a_pose_arm_degrees)))
    elif pose is None:
        kind, pose = "standing", _standing(dice, body)
    pose[HAND_JOINTS["left"]] = _hand(dice, calm=kind == "a_pose")
    pose[HAND_JOINTS["right"]] = mirror_rotvecs(_hand(dice, calm=kind == "a_pose"))
    pose[[JOINT["left_eye_smplhf"], JOINT["right_eye_smplhf"]]] = dice.rng.normal(
        0, (0.06, 0.14, 0)
    )
    pose[JOINT["jaw"], _X] = dice.uniform(0, 0.08) * dice.chance(0.25)
    return kind, mirror(pose) if dice.chance(0.5) else pose


def draw_expression(dice: Dice, model: BodyModel, strength: float) -> Array:
    names = model.expression_names
    if model.kind != "open":  # SMPL-X's components are standard normal over faces
        return strength * dice.rng.standard_normal(len(names)) * (np.arange(len(names)) < 10)
    smile = {"mouthSmile": 0.9, "cheekSquint": 0.5, "eyeSquint": 0.3, "mouthUpperUp": 0.1}
    frown = {"browDown": 0.7, "mouthFrown": 0.5, "eyeSquint": 0.4, "mouthPress": 0.3}
    surprise = {"browInnerUp": 0.8, "browOuterUp": 0.7, "eyeWide": 0.6, "jawOpen": 0.2}
    speech = {"jawOpen": 0.2, "mouthFunnel": 0.4, "mouthPucker": 0.3}
    mood = dice.choice(
        [smile, frown, surprise, speech, {"eyeBlink": 1.0}, {}], [5, 1, 1, 1, 0.5, 3]
    )
    values = [mood.get(name.removesuffix("Left").removesuffix("Right"), 0) for name in names]
    return strength * np.array(values) * dice.rng.uniform(0.75, 1, len(names))


def hip_flexion(pose_rotvecs: Array) -> float:
    """The larger angle of the two thighs from the trunk's line, in radians."""
    hips = rotvecs_to_matrices(pose_rotvecs[[JOINT["left_hip"], JOINT["right_hip"]]])
    return float(np.arccos(hips[:, _Y, _Y].min().clip(-1, 1)))


def with_limbs_clear(body: BodyModel, normals: Array, params: BodyParams) -> BodyParams:
    """Swing the arms out of the trunk, and the legs out of each other.

    Motion captured from slim people needs this on heavy ones. `body` is a few hundred evenly
    spread vertices, and `normals` are theirs in the bind pose.
    """
    bone = body.weights.argmax(1)
    pose = params.pose_rotvecs.copy()
    # A hand deep inside a thigh must not leave by its inner side.
    trunk = np.isin(bone, _TRUNK) & (normals[:, _X] * np.sign(body.template[:, _X]) > -0.2)
    limbs = []
    for side, other in (("left", "right"), ("right", "left")):
        shoulder, elbow, wrist = limb_joints("arm", side)
        hip, knee, ankle = limb_joints("leg", side)
        fingers = np.arange(JOINT_COUNT)[HAND_JOINTS[side]]
        limbs.append((shoulder, np.isin(bone, [elbow, wrist, *fingers]), trunk))
        limbs.append((hip, np.isin(bone, [knee, ankle]), np.isin(bone, limb_joints("leg", other))))
    for _ in range(10):
        posed = pose_body(body, replace(params, pose_rotvecs=pose))
        outward = np.einsum("nij,nj->ni", posed.bone_rotations[bone], normals)
        above = global_rotations(rotvecs_to_matrices(pose))
        clear = True
        for joint, limb, obstacle in limbs:
            points, walls = posed.vertices[limb], posed.vertices[obstacle]
            wall = ((walls * walls).sum(1) - 2 * points @ walls.T).argmin(1)
            offset, normal = points - walls[wall], outward[obstacle][wall]
            depth = -(offset * normal).sum(1)
            inside = (depth > 0.002) & (np.linalg.norm(offset, axis=1) < 1.5 * depth + 0.02)
            if inside.sum() > 1:
                clear = False
                axis = np.cross(points[inside] - posed.joints[joint], normal[inside]).sum(0)
                swing = unit(axis @ above[PARENTS[joint]]) * (0.02 + 2 * depth[inside].mean())
                swung = rotvecs_to_matrices(swing) @ rotvecs_to_matrices(pose[joint])
                pose[joint] = matrices_to_rotvecs(swung)
        if clear:
            break
    return replace(params, pose_rotvecs=pose)


@lru_cache(maxsize=1024)
def _read_clip(path: Path) -> tuple[Array, Array]:
    """(N, 22, 3) poses that face +z, and which of them are upright."""
    poses = read_motion(path).pose_rotvecs[:, :BODY_JOINT_COUNT]
    poses = poses[min(1, len(poses) - 1) :: -(-len(poses) // _FRAMES_KEPT)].copy()  # 0 is a T-pose
    root = rotvecs_to_matrices(poses[:, 0])
    heading = np.arctan2(root[:, _Z, _X], root[:, _X, _X])
    poses[:, 0] = matrices_to_rotvecs(rotvecs_to_matrices(np.outer(heading, (0, 1, 0))) @ root)
    whole = np.zeros((JOINT_COUNT, len(poses), 3))
    whole[:BODY_JOINT_COUNT] = poses.swapaxes(0, 1)
    level = global_rotations(rotvecs_to_matrices(whole))[..., _Y, _Y]
    trunk = level[[JOINT["pelvis"], JOINT["spine3"]]].min(0) > np.cos(np.radians(22))
    thighs = level[[JOINT["left_hip"], JOINT["right_hip"]]].min(0) > np.cos(np.radians(35))
    shins = level[[JOINT["left_knee"], JOINT["right_knee"]]].min(0) > np.cos(np.radians(55))
    return poses.astype(np.float32), trunk & thighs & shins


def _captured(dice: Dice, library: Library, upright: bool) -> Array | None:
    def frames(path: Path) -> Array | None:
        poses, is_upright = _read_clip(path)
        return poses if not upright else poses[is_upright] if is_upright.any() else None

    poses = library.draw(dice, "motion", frames)
    if poses is None:
        return None
    pose = np.zeros((JOINT_COUNT, 3))
    pose[:BODY_JOINT_COUNT] = poses[dice.integer(0, len(poses) - 1)]
    return pose


def _at_ease(dice: Dice, jitter: float) -> Array:
    pose = np.zeros((JOINT_COUNT, 3))
    pose[1:BODY_JOINT_COUNT] = dice.rng.normal(0, jitter, (BODY_JOINT_COUNT - 1, 3))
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


def _a_pose(dice: Dice, arms_out: float) -> Array:
    pose, apart = _at_ease(dice, 0.02), dice.uniform(0, 0.1)
    for side in HAND_JOINTS:
        _hang_arm(pose, side, arms_out + dice.uniform(-0.04, 0.04), 0, dice.uniform(0.05, 0.35))
        _place_leg(pose, side, apart, 0, dice.uniform(0, 0.05), dice.uniform(0, 0.25))
    return pose


def _standing(dice: Dice, body: BodyModel) -> Array:
    """Standing with the weight on both legs or on the right one, or walking."""
    pose = _at_ease(dice, 0.035)
    pose[JOINT["head"]] = dice.rng.normal((0.04, 0, 0), (0.08, 0.2, 0.05))
    pose[JOINT["neck"]] = 0.7 * pose[JOINT["head"]]
    stance = dice.choice(["square", "resting", "walking"], [3, 4, 3])
    stride = dice.uniform(0.05, 0.4) * (stance == "walking")
    apart, toes = dice.uniform(-0.04, 0.09), dice.uniform(0, 0.3)
    if stance == "square":
        for side in HAND_JOINTS:
            _place_leg(pose, side, apart, 0, dice.uniform(0, 0.06), toes)
    elif stance == "resting":
        bend, tilt = dice.uniform(0.1, 0.5), dice.uniform(0.02, 0.1)
        pose[0, _Z] = -tilt
        pose[[JOINT["spine1"], JOINT["spine2"]], _Z] += 0.65 * tilt
        _place_leg(
            pose, "left", apart + 1.6 * tilt, bend * dice.uniform(0.3, 0.7), bend, 1.6 * toes
        )
        _place_leg(pose, "right", -0.04 - tilt, 0, 0.02, toes)
    else:
        _place_leg(pose, "left", -0.03, stride + 0.05, dice.uniform(0.05, 0.2), 0.4 * toes)
        _place_leg(
            pose,
            "right",
            -0.03,
            0.1 - 0.8 * stride,
            dice.uniform(0.7, 1) - 1.4 * stride,
            0.4 * toes,
        )
    gestures = [dice.choice(list(_GESTURES), _GESTURE_WEIGHTS) for _ in HAND_JOINTS]
    gesturing = dice.choice([0, 1, 2], [4, 3, 3])
    gestures[1] = gestures[0] if dice.chance(0.7) and gestures[0] != "across" else gestures[1]
    for index, side in enumerate(dice.shuffled(list(HAND_JOINTS))):
        if index < gesturing:
            _reach(dice, pose, body, side, *_GESTURES[gestures[index]])
        else:
            swing = stride * (-0.9 if side == "left" else 0.7) + dice.uniform(-0.15, 0.05)
            _hang_arm(pose, side, dice.uniform(0.06, 0.2), swing, dice.uniform(0.12, 0.55))
    return pose


def _reach(
    dice: Dice, pose: Array, body: BodyModel, side: str, wrist_at: tuple, elbow_toward: tuple
) -> None:
    """Two-bone inverse kinematics, for an arm that lies along x in the T-pose."""
    sign = 1 if side == "left" else -1
    shoulder, elbow, wrist = limb_joints("arm", side)
    pose[PARENTS[shoulder], _Z] -= np.interp(wrist_at[_Y], (0.4, 1.4), (0.27, 0.08)) * sign
    joints = pose_body(body, replace(BodyParams.t_pose(), pose_rotvecs=pose)).joints
    upper, lower = np.linalg.norm(joints[[elbow, wrist]] - joints[[shoulder, elbow]], axis=1)
    place = (wrist_at + dice.rng.normal(0, 0.04, 3)) * (sign, 1, 1)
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
    pose[wrist] = dice.rng.normal(0, (0.3, 0.12, 0.2))


def _hand(dice: Dice, calm: bool) -> Array:
    relaxed, flat, grip, fist = ([level] * 5 for level in (0.24, 0.04, 0.55, 0.9))
    pointing, victory = [0.05, 0.85, 0.9, 0.9, 0.6], [0.03, 0.03, 0.9, 0.9, 0.7]
    weights = [3, 1, 0, 0, 0, 0] if calm else [10, 2, 3, 2, 0.6, 0.3]
    curls = np.array(dice.choice([relaxed, flat, grip, fist, pointing, victory], weights))
    curls = (curls + dice.uniform(-0.08, 0.08) + dice.rng.normal(0, 0.04, 5)).clip(0, 1)
    spread = dice.uniform(0, 0.7) * (1 - curls.mean())
    return left_hand(curls, spread, min(1, curls[-1] + dice.uniform(0, 0.25)))
