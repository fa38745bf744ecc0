"""The poses that need no file."""

import numpy as np

from ..arrays import Array
from ..body.hands import relaxed_hands
from ..body.skeleton import HAND_JOINTS, JOINT, JOINT_COUNT
from .clip import mirror

_A_POSE_LEFT_DEGREES = {
    "left_collar": (0, 0, -10),
    "left_shoulder": (0, 0, -38),
    "left_elbow": (0, -12, 0),
    "left_hip": (0, 0, 3),
    "left_ankle": (0, 0, -3),
}


def t_pose() -> Array:
    """Give the zero pose's (55, 3) rotation vectors."""
    return np.zeros((JOINT_COUNT, 3))


def a_pose() -> Array:
    """Give the (55, 3) pose with arms half lowered, feet a little apart and hands relaxed."""
    pose = t_pose()
    for name, degrees in _A_POSE_LEFT_DEGREES.items():
        pose[JOINT[name]] = np.radians(degrees)
    pose += mirror(pose)
    pose[HAND_JOINTS["left"].start :] = relaxed_hands()
    return pose
