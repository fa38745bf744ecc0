"""The proportions that adapting a motion to a body needs, measured on its mesh and joints."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..body.model import chain_joints
from ..body.skeleton import JOINT
from .anatomy import ANKLES, TOES
from .clip import leg_scale, t_posed_body

_FOOT_BOX = (-0.09, -0.25, -0.13), (0.09, 0.0, 0.3)  # metres from the ankle, with room for a shoe
_HIP_BOX = (-0.34, -0.1, -0.1), (0.34, 0.1, 0.1)  # from the pelvis; bound arms lie outside it
_MOST_SPREAD = 0.3


@dataclass(frozen=True, eq=False)
class BodyProportions:
    """A body's T-pose, at the mean open body's leg length."""

    scale: float  # the body's own size, in its own unit, over this one
    joints: Array  # (55, 3) from the pelvis
    soles: Array  # (2, 2, K, 3): of each foot, its outermost points from the ankle and the toes
    arm_spread: float  # radians more than the mean body needs, to hang its arms past its hips

    @staticmethod
    def of(bind_vertices: Array, bind_joints: Array, bind_rotations: Array) -> "BodyProportions":
        scale = leg_scale(bind_joints)
        joints = chain_joints(bind_rotations.swapaxes(1, 2), bind_joints) / scale
        soles = []
        for ankle, toes in zip(ANKLES, TOES, strict=True):
            points = (bind_vertices - bind_joints[ankle]) @ bind_rotations[ankle] / scale
            points = _within(points, _FOOT_BOX)
            ball = joints[toes] - joints[ankle]
            ahead = points[:, 2] > ball[2]
            soles.append([_outermost(points[~ahead]), _outermost(points[ahead] - ball)])
        mean = t_posed_body()
        spread = _hanging_angle((bind_vertices - bind_joints[0]) / scale, joints)
        spread -= _hanging_angle(mean.vertices - mean.joints[0], mean.joints - mean.joints[0])
        return BodyProportions(
            scale, joints, np.array(soles), float(np.clip(spread, 0, _MOST_SPREAD))
        )


def _outermost(points: Array, count: int = 96) -> Array:
    """Pick the points that reach farthest in directions all round, the first straight down."""
    levels = np.linspace(-1, 1, count)
    rings = np.sqrt(1 - levels**2) * np.exp(1j * np.pi * (3 - 5**0.5) * np.arange(count))
    points = np.vstack([points, np.zeros(3)])
    return points[(points @ np.stack([rings.real, levels, rings.imag])).argmax(0)]


def _hanging_angle(vertices: Array, joints: Array) -> float:
    """Find how far from the vertical a line from the shoulder must lean to pass the hips."""
    x, y, _ = joints[JOINT["left_shoulder"]]
    hips = _within(vertices, _HIP_BOX)
    return float(np.arctan2(np.abs(hips[:, 0]) - x, y - hips[:, 1]).max(initial=-1))


def _within(points: Array, box: tuple[tuple[float, ...], ...]) -> Array:
    return points[((points > box[0]) & (points < box[1])).all(1)]
