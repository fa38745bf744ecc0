"""An idle and a walk, computed from curves so that they need no capture. Both loop seamlessly.

The pelvis and the feet follow paths, and two-bone inverse kinematics joins them. The upper body
swings by sines of the same phase.
"""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..body.hands import relaxed_hands
from ..body.skeleton import HAND_JOINTS, JOINT, JOINT_COUNT, SIDES
from ..geometry.rotations import matrices_to_rotvecs, rotation_between, rotvecs_to_matrices
from .anatomy import rest_bone, side_joints
from .clip import Motion, mirror, t_posed_body
from .editing import repeat

_FPS = 60.0
_Y = np.eye(3)[1]
_IDLE_FRAMES, _STRIDE_FRAMES, _STRIDES = 360, 66, 4
_STRIDE_METRES = 1.16
_STANCE_SHARE = 0.62  # of a stride, from heel strike to toe-off
_HEEL_METRES = 0.05  # behind the ankle


def idle() -> Motion:
    """Stand for six seconds, breathing twice, shifting weight and glancing aside."""
    phase = np.linspace(0, 2 * np.pi, _IDLE_FRAMES + 1)
    shift, breath, glance = np.sin(phase), np.sin(2 * phase), np.sin(phase - 0.9) ** 3
    poses = _arms(1.5 * np.sin(phase - 0.6), 1.2 * breath)
    poses += mirror(_arms(-1.5 * np.sin(phase - 0.3), 1.2 * breath))
    _pose_trunk(
        poses,
        pelvis=(0, 2 * shift, 2.2 * shift),
        spine1=(0.4 * breath, -shift, -1.8 * shift),
        spine2=(-0.9 * breath, 0, -1.2 * shift),
        spine3=(-0.7 * breath, glance, 0),
        neck=(0.7 * breath, 4 * glance, 0.5 * shift),
        head=(1 + 0.5 * breath, 7 * glance, 0.5 * shift),
    )
    height = _ankle_height() - t_posed_body().joints[JOINT["left_ankle"], 1] - 0.004
    pelvis = _vectors(0.022 * shift, height - 0.004 * shift**2, 0.02 + 0.003 * breath)
    for side, sign in zip(SIDES, (1, -1), strict=True):
        ankle = np.array([0.115 * sign, _ankle_height(), 0.015 * sign])
        _pose_leg(poses, side, ankle - pelvis, _rotation(0, 7 * sign, 0))
    return Motion(poses, pelvis, _FPS)


def walk() -> Motion:
    """Take four strides along +Z, at about a metre a second."""
    time = np.linspace(0, 1, _STRIDE_FRAMES + 1)  # in strides, from the left heel's strike
    phase = 2 * np.pi * time
    ahead, weight, bob = np.cos(phase), np.sin(phase - 0.25), -np.cos(2 * phase - 0.5)
    swing = np.cos(phase - 0.2)
    poses = _arms(3 + 15 * swing, 0 * time) + mirror(_arms(3 - 15 * swing, 0 * time))
    _pose_trunk(
        poses,
        pelvis=(2, -5 * ahead, 2.5 * np.sin(phase + 0.4)),
        spine1=(1, 3 * ahead, -2 * np.sin(phase + 0.4)),
        spine2=(-0.5 * bob, 3 * ahead, -np.sin(phase + 0.4)),
        spine3=(0, 2.5 * ahead, 0),
        neck=(-1, -1.5 * ahead, 0),
        head=(0.5 * bob - 1, -1.5 * ahead, 0),
    )
    height = _ankle_height() - t_posed_body().joints[JOINT["left_ankle"], 1] - 0.021
    pelvis = _vectors(0.018 * weight, height + 0.014 * bob, _STRIDE_METRES * time)
    for side, sign, lag in zip(SIDES, (1, -1), (0, 0.5), strict=True):
        ankle, pitch, toes = _step((time - lag) % 1)
        ankle += _vectors(0.075 * sign, 0, _STRIDE_METRES * (np.floor(time - lag) + lag) + 0.27)
        _pose_leg(poses, side, ankle - pelvis, _rotation(0, 3 * sign, 0) @ _rotation(pitch, 0, 0))
        poses[:, JOINT[f"{side}_foot"], 0] = np.radians(toes)
    return repeat(Motion(poses, pelvis, _FPS), _STRIDES)


BUILT_IN_CLIPS: dict[str, Callable[[], Motion]] = {"idle": idle, "walk": walk}


def _step(time: Array) -> tuple[Array, Array, Array]:
    """Move a foot through a stride: its ankle's path, and its own and its toes' pitch in degrees.

    The foot rolls from its heel onto its sole and off over its ball, and then swings forward.
    """
    height = _ankle_height()
    heel = np.array([0, -height, -_HEEL_METRES])
    ball = rest_bone(JOINT["left_ankle"], JOINT["left_foot"]) * (0, 1, 1)

    def rolling(time: Array) -> Array:
        """Give the ankle's height and advance and the pitch, as (N, 3), while the foot is down."""
        landing, leaving = (
            (1 - time / 0.13).clip(0),
            ((time - 0.3) / (_STANCE_SHARE - 0.3)).clip(0),
        )
        pitch = 48 * leaving**2.4 - 17 * landing**2
        pivot = np.where(pitch[:, None] < 0, heel, ball)
        ankle = pivot - np.einsum("nij,nj->ni", _rotation(pitch, 0, 0), pivot) + height * _Y
        return np.column_stack([ankle[:, 1:], pitch])

    # A cubic Hermite spline carries it from toe-off, at that speed, to the next strike.
    before, leave, strike = rolling(np.array([_STANCE_SHARE - 1e-3, _STANCE_SHARE, 0]))
    speed = (leave - before) / 1e-3 * (1 - _STANCE_SHARE) * (1.7, 0.8, 0.3)
    s = ((time - _STANCE_SHARE) / (1 - _STANCE_SHARE)).clip(0)[:, None]
    swinging = leave + s**2 * (3 - 2 * s) * (strike + _STRIDE_METRES * _Y - leave)
    swinging += s * (1 - s) ** 2 * speed + s**2 * (1 - s) * (-0.02, -0.25, -30)
    up, forward, pitch = np.where(s > 0, swinging, rolling(time)).T
    toes = -pitch.clip(0) * (1 - s[:, 0] / 0.7).clip(0) ** 2
    return _vectors(0, up, forward), pitch, toes


def _pose_leg(poses: Array, side: str, reach: Array, foot: Array) -> None:
    """Put an ankle at (N, 3) from the pelvis, with the foot at a global rotation."""
    hip, knee, ankle = side_joints(side, "hip knee ankle")
    pelvis = rotvecs_to_matrices(poses[:, 0])
    goal: Array = reach - pelvis @ rest_bone(0, hip)
    thigh, shin = rest_bone(hip, knee), rest_bone(knee, ankle)
    cosine = ((goal**2).sum(1) - thigh @ thigh - shin @ shin) / 2
    cosine /= np.linalg.norm(thigh) * np.linalg.norm(shin)
    at_rest = np.arctan2(np.cross(thigh, shin)[0], thigh @ shin)
    # Eased, as a knee would snap straight over the last millimetres of its reach.
    bend = np.arccos(1 - 0.004 * np.logaddexp(0, (1 - cosine) / 0.004))
    poses[:, knee, 0] = bend - at_rest
    flexed = rotvecs_to_matrices(poses[:, knee])
    upper = rotation_between(thigh + flexed @ shin, goal)
    poses[:, hip] = matrices_to_rotvecs(pelvis.swapaxes(1, 2) @ upper)
    poses[:, ankle] = matrices_to_rotvecs((upper @ flexed).swapaxes(1, 2) @ foot)


def _arms(backward: Array, shrug: Array) -> Array:
    """Hang the left arm, swung back and lifted at the collar by so many degrees: (N, 55, 3)."""
    poses = np.zeros((len(backward), JOINT_COUNT, 3))
    collar, shoulder, elbow, wrist = side_joints("left", "collar shoulder elbow wrist")
    dropped = _rotation(0, 0.15 * backward, shrug - 14)
    hanging = _rotation(backward + 3, 0, 0) @ _rotation(0, 0, -79) @ _rotation(12, 0, 0)
    poses[:, collar] = matrices_to_rotvecs(dropped)
    poses[:, shoulder] = matrices_to_rotvecs(dropped.swapaxes(1, 2) @ hanging)
    poses[:, elbow, 1] = np.radians(0.5 * backward - 14 - 0.4 * np.ptp(backward) / 2)
    poses[:, wrist, 2] = np.radians(-4)
    poses[:, HAND_JOINTS["left"]] = relaxed_hands()[:15]
    return poses


def _pose_trunk(poses: Array, **degrees: tuple[Array | float, ...]) -> None:
    for joint, angles in degrees.items():
        poses[:, JOINT[joint]] = np.radians(_vectors(*angles))


def _ankle_height() -> float:
    body = t_posed_body()
    return float(body.joints[JOINT["left_ankle"], 1] - body.vertices[:, 1].min())


def _rotation(*degrees: Array | float) -> Array:
    return rotvecs_to_matrices(np.radians(_vectors(*degrees)))


def _vectors(*components: Array | float) -> Array:
    return np.stack(np.broadcast_arrays(*components), -1).astype(float)
