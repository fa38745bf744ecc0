"""What a real body does and a capture's skeleton does not say.

`turns` are (≥ 22, N, 3, 3) whole rotations from the T-pose, and are changed in place.
"""

import numpy as np

from ..arrays import Array
from ..body.skeleton import JOINT, PARENTS
from ..geometry.rotations import matrices_to_quaternions, rotvecs_to_matrices, unit
from .clip import t_posed_body

_Y, _Z = np.eye(3)[1:]
# The collarbone's elevation by the upper arm's, in degrees from the T-pose.
_ARM_DEGREES, _COLLAR_DEGREES = (-90, -48, 0, 90), (-17, -10, 0, 24)
_COLLAR_REACH_RADIANS = 0.2  # forward, with the arm straight ahead
_NEARLY_STRAIGHT = 0.1  # the squared sine of a bend too slight to show its axis


def collar_turns(upper_arms: Array, sign: int) -> Array:
    """(..., 3, 3) turns of the left (+1) or right (-1) collar, by arms in the chest's frame."""
    elevation = np.degrees(np.arcsin(upper_arms[..., 1:2].clip(-1, 1)))
    lift = np.radians(np.interp(elevation, _ARM_DEGREES, _COLLAR_DEGREES))
    return rotvecs_to_matrices(
        sign * (lift * _Z - _COLLAR_REACH_RADIANS * upper_arms[..., 2:] * _Y)
    )


def bone_from(joint: int) -> Array:
    """The direction of a limb's bone in the T-pose."""
    joints = t_posed_body().joints
    return unit(joints[PARENTS.index(joint)] - joints[joint])


def hinge_limb(turns: Array, upper: int, lower: int) -> None:
    """Twist a limb's bones about themselves until its knee or elbow bends on its own axis."""
    along = bone_from(upper)
    across = unit(_Z - along * along[2])  # elbows and knees bend toward +Z and -Z
    hinge = np.cross(along, across)
    bend = np.einsum("nji,nj->ni", turns[upper], turns[lower] @ bone_from(lower))
    # Squared, a bend is the same as its opposite, so that overstretching does not flip the limb.
    planes = (bend @ across + 1j * (bend @ hinge)) ** 2
    usual = planes.sum() + _NEARLY_STRAIGHT  # the skeleton's own axis, for frames without a bend
    twist = (
        np.angle(usual) / 2
        + np.angle(planes * np.exp(-1j * np.angle(usual)) + _NEARLY_STRAIGHT) / 2
    )
    turns[upper] = turns[upper] @ rotvecs_to_matrices(twist[:, None] * along)
    _twist_toward(turns, lower, turns[upper], 1.0)


def share_forearm_twist(turns: Array, elbow: int, wrist: int) -> None:
    """Give the forearm half the hand's twist, as there is no twist bone to keep its volume."""
    _twist_toward(turns, elbow, turns[wrist], 0.5)


def clear_hips(turns: Array, arm: list[int], sign: int, radians: float) -> None:
    """Swing a hanging arm away from the body, by so much if it hangs straight down."""
    chest = turns[JOINT["spine3"]]
    hanging = (-sign * turns[arm[0], :, :, 0] * chest[:, :, 1]).sum(1, keepdims=True).clip(0) ** 2
    swing = rotvecs_to_matrices(sign * radians * hanging * (chest @ _Z))
    turns[arm] = swing @ turns[arm]


def _twist_toward(turns: Array, joint: int, goal: Array, share: float) -> None:
    along = bone_from(joint)
    quaternions = matrices_to_quaternions(turns[joint].swapaxes(1, 2) @ goal)
    twist = 2 * np.arctan2(quaternions[:, 1:] @ along, quaternions[:, 0])
    turns[joint] = turns[joint] @ rotvecs_to_matrices(share * twist[:, None] * along)
