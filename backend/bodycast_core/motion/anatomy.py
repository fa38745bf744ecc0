"""Anatomical constraints that a capture's skeleton lacks: hinges, twists and collarbones.

`rotations` are (≥ 22, N, 3, 3) global rotations from the T-pose, and are changed in place.
"""

import numpy as np

from ..arrays import Array
from ..body.skeleton import JOINT, PARENTS, SIDES
from ..geometry.rotations import (
    matrices_to_quaternions,
    rotation_between,
    rotvecs_to_matrices,
    unit,
)
from .clip import t_posed_body

HIPS, KNEES, ANKLES, TOES, SHOULDERS = (
    [JOINT[f"{side}_{name}"] for side in SIDES]
    for name in ("hip", "knee", "ankle", "foot", "shoulder")
)

_Y, _Z = np.eye(3)[1:]
# The collarbone's elevation by the upper arm's, in degrees from the T-pose.
_ARM_DEGREES, _COLLAR_DEGREES = (-90, -48, 0, 90), (-17, -10, 0, 24)
_COLLAR_REACH_RADIANS = 0.2  # forward, with the arm straight ahead
_NEARLY_STRAIGHT = 0.1  # the squared sine of a bend too slight to show its axis
_CLEARLY_BENT = 0.5  # the sine of a bend that no overstretching reaches


def side_joints(side: str, names: str) -> list[int]:
    """Look up one side's joints by names such as "hip knee"."""
    return [JOINT[f"{side}_{name}"] for name in names.split()]


LIMB_BONES = {
    JOINT[f"{side}_{joint}"]: PARENTS.index(JOINT[f"{side}_{joint}"])
    for side in SIDES
    for joint in ("hip", "knee", "shoulder", "elbow")
}
"""The joint at which each bone of a limb ends, by the one at which it starts."""


def collar_rotations(upper_arms: Array, sign: int) -> Array:
    """Rotate the left (+1) or right (-1) collar with (..., 3) arms in the chest's frame."""
    elevation = np.degrees(np.arcsin(upper_arms[..., 1:2].clip(-1, 1)))
    lift = np.radians(np.interp(elevation, _ARM_DEGREES, _COLLAR_DEGREES))
    return rotvecs_to_matrices(
        sign * (lift * _Z - _COLLAR_REACH_RADIANS * upper_arms[..., 2:] * _Y)
    )


def rest_bone(joint: int, child: int) -> Array:
    """Give the (3,) vector between two joints in the T-pose."""
    joints = t_posed_body().joints
    return joints[child] - joints[joint]


def bone_from(joint: int) -> Array:
    """Give the direction from a joint to its first child in the T-pose."""
    return unit(rest_bone(joint, PARENTS.index(joint)))


def aimed(rotations: Array, bone: Array, directions: Array) -> Array:
    """Swing (N, 3, 3) rotations so that a (3,) T-pose bone points in the (N, 3) directions."""
    return rotation_between(rotations @ bone, directions) @ rotations


def hinge_limb(rotations: Array, upper: int, lower: int) -> None:
    """Twist a limb's bones about themselves until its knee or elbow bends on its own axis."""
    along = bone_from(upper)
    across = unit(_Z - along * along[2]) * (-1 if upper in HIPS else 1)  # the way it bends
    hinge = np.cross(along, across)
    bend = np.einsum("nji,nj->ni", rotations[upper], rotations[lower] @ bone_from(lower))
    bends = bend @ across + 1j * (bend @ hinge)
    # Squared, a bend is the same as its opposite, so that overstretching does not flip the limb.
    usual = np.angle((bends**2).sum() + _NEARLY_STRAIGHT) / 2  # the skeleton's own axis
    bends = bends * np.exp(-1j * usual)
    backward = bends[abs(bends) > _CLEARLY_BENT].real.sum() < 0
    twist = usual + np.pi * backward + np.angle(bends**2 + _NEARLY_STRAIGHT) / 2
    rotations[upper] = rotations[upper] @ rotvecs_to_matrices(twist[:, None] * along)
    _twist_toward(rotations, lower, rotations[upper], 1.0)


def share_forearm_twist(rotations: Array, elbow: int, wrist: int) -> None:
    """Give the forearm half the hand's twist, as there is no twist bone to keep its volume."""
    _twist_toward(rotations, elbow, rotations[wrist], 0.5)


def clear_hips(rotations: Array, arm: list[int], sign: int, radians: float) -> None:
    """Swing a hanging arm away from the body, by so much if it hangs straight down."""
    chest = rotations[JOINT["spine3"]]
    downward = (-sign * rotations[arm[0], :, :, 0] * chest[:, :, 1]).sum(1, keepdims=True)
    hanging = downward.clip(0) ** 2
    swing = rotvecs_to_matrices(sign * radians * hanging * (chest @ _Z))
    rotations[arm] = swing @ rotations[arm]


def _twist_toward(rotations: Array, joint: int, goal: Array, share: float) -> None:
    along = bone_from(joint)
    quaternions = matrices_to_quaternions(rotations[joint].swapaxes(1, 2) @ goal)
    twist = 2 * np.arctan2(quaternions[:, 1:] @ along, quaternions[:, 0])
    rotations[joint] = rotations[joint] @ rotvecs_to_matrices(share * twist[:, None] * along)
