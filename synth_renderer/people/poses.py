"""Poses: frames of captured motion, procedural stances, hands and faces."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.hands import left_hand
from bodycast_core.body.model import BodyModel, BodyParams, global_rotations, pose_body
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, HAND_JOINTS, JOINT, JOINT_COUNT, PARENTS
from bodycast_core.geometry.rotations import (
    matrices_to_rotvecs,
    mirror_rotvecs,
    rotvecs_to_matrices,
    unit,
)
from bodycast_core.motion import read_motion
from bodycast_core.motion.clip import mirror

from ..assets.library import Library
from ..body.anatomy import limb_joints
from ..common.geometry import turn
from ..common.rng import Rng
from ..settings import PoseSettings
from . import stances

_FRAMES_KEPT = 300  # of each clip, evenly spaced
_X, _Y, _Z = range(3)
_TRUNK = [
    JOINT[name]
    for name in ("pelvis", "left_hip", "right_hip", "spine1", "spine2", "spine3", "head")
]


def draw_pose(
    rng: Rng, library: Library, settings: PoseSettings, body: BodyModel
) -> tuple[str, Array]:
    """Draw a pose's kind and (55, 3) rotation vectors, facing +z, for a `body` of that shape."""
    kind = rng.pick(settings.kinds)
    pose = None
    if kind in ("motion", "lying", "inverted"):
        pose = _captured(rng, library, rng.chance(settings.upright))
    elif kind == "a_pose":
        pose = stances.a_pose(rng, np.radians(rng.uniform(*settings.a_pose_arm_degrees)))
    elif kind == "sitting":
        pose = stances.sitting(rng, body)
    elif kind == "balancing":
        pose = stances.balancing(rng)
    if pose is None:
        kind, pose = kind.replace("motion", "standing"), stances.standing(rng, body)
    if kind == "inverted":
        _onto_hands(rng, pose)
    elif kind == "lying":  # across the view, on the back, a side or the front
        roll = rng.choice([0, 1, 2, 3], [4, 1.5, 1.5, 1.5]) * np.pi / 2 + rng.uniform(-0.3, 0.3)
        pose[0] = matrices_to_rotvecs(turn(_Z, np.pi / 2) @ turn(_Y, np.pi / 2 + roll))
    pose[HAND_JOINTS["left"]] = _hand(rng, calm=kind == "a_pose")
    pose[HAND_JOINTS["right"]] = mirror_rotvecs(_hand(rng, calm=kind == "a_pose"))
    pose[[JOINT["left_eye_smplhf"], JOINT["right_eye_smplhf"]]] = rng.numpy.normal(
        0, (0.06, 0.14, 0)
    )
    pose[JOINT["jaw"], _X] = rng.uniform(0, 0.08) * rng.chance(0.25)
    return kind, mirror(pose) if rng.chance(0.5) else pose


def draw_expression(rng: Rng, model: BodyModel, strength: float) -> Array:
    names = model.expression_names
    if model.kind != "open":  # SMPL-X's components are standard normal over faces
        return strength * rng.numpy.standard_normal(len(names)) * (np.arange(len(names)) < 10)
    smile = {"mouthSmile": 0.9, "cheekSquint": 0.5, "eyeSquint": 0.3, "mouthUpperUp": 0.1}
    frown = {"browDown": 0.7, "mouthFrown": 0.5, "eyeSquint": 0.4, "mouthPress": 0.3}
    surprise = {"browInnerUp": 0.8, "browOuterUp": 0.7, "eyeWide": 0.6, "jawOpen": 0.2}
    speech = {"jawOpen": 0.2, "mouthFunnel": 0.4, "mouthPucker": 0.3}
    mood = rng.choice(
        [smile, frown, surprise, speech, {"eyeBlink": 1.0}, {}], [5, 1, 1, 1, 0.5, 3]
    )
    values = [mood.get(name.removesuffix("Left").removesuffix("Right"), 0) for name in names]
    return strength * np.array(values) * rng.numpy.uniform(0.75, 1, len(names))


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


def _captured(rng: Rng, library: Library, upright: bool) -> Array | None:
    def frames(path: Path) -> Array | None:
        poses, is_upright = _read_clip(path)
        return poses if not upright else poses[is_upright] if is_upright.any() else None

    poses = library.draw(rng, "motion", frames)
    if poses is None:
        return None
    pose = np.zeros((JOINT_COUNT, 3))
    pose[:BODY_JOINT_COUNT] = poses[rng.integer(0, len(poses) - 1)]
    return pose


def _onto_hands(rng: Rng, pose: Array) -> None:
    """Turn a pose into a handstand, or a moment of a cartwheel."""
    pose[0] = matrices_to_rotvecs(turn(_Z, np.pi + rng.peaked(-0.7, 0.7)))
    for side, sign in (("left", 1), ("right", -1)):
        shoulder, elbow, _ = limb_joints("arm", side)
        pose[[PARENTS[shoulder], shoulder, elbow]] = np.outer((0.35, 1, 0), (0, 0, sign))


def in_heels(pose_rotvecs: Array, radians: float) -> Array:
    """The pose with both feet pointed down by an angle, and the toes still level."""
    pose = pose_rotvecs.copy()
    for name, angle in (("ankle", radians), ("foot", -radians)):
        joints = [JOINT[f"left_{name}"], JOINT[f"right_{name}"]]
        pose[joints] = matrices_to_rotvecs(rotvecs_to_matrices(pose[joints]) @ turn(_X, angle))
    return pose


def _hand(rng: Rng, calm: bool) -> Array:
    relaxed, flat, grip, fist = ([level] * 5 for level in (0.24, 0.04, 0.55, 0.9))
    pointing, victory = [0.05, 0.85, 0.9, 0.9, 0.6], [0.03, 0.03, 0.9, 0.9, 0.7]
    weights = [3, 1, 0, 0, 0, 0] if calm else [10, 2, 3, 2, 0.6, 0.3]
    curls = np.array(rng.choice([relaxed, flat, grip, fist, pointing, victory], weights))
    curls = (curls + rng.uniform(-0.08, 0.08) + rng.numpy.normal(0, 0.04, 5)).clip(0, 1)
    spread = rng.uniform(0, 0.7) * (1 - curls.mean())
    return left_hand(curls, spread, min(1, curls[-1] + rng.uniform(0, 0.25)))
