"""Root motion: the part of a clip's travel and turning that an engine moves the character by."""

import numpy as np

from ..arrays import Array
from ..geometry.rotations import rotvecs_to_quaternions
from ..motion import Motion
from ..motion.editing import in_place, stride_average

_LEAST_TRAVEL_METRES = 0.15  # a clip that is played in place sways by less


def root_path(motion: Motion, size: float) -> tuple[Array, Array]:
    """Find the root's (N, 3) path on the floor, and its (N,) radians of turn since the start.

    The hips keep the sway of each step. In a clip that goes nowhere, the root stays at the origin.
    """
    if np.ptp(motion.translation[:, ::2], axis=0).max() < _LEAST_TRAVEL_METRES * size:
        return np.zeros((len(motion), 3)), np.zeros(len(motion))
    w, _, y, _ = rotvecs_to_quaternions(motion.pose_rotvecs[:, 0]).T
    headings = stride_average(np.unwrap(2 * np.arctan2(y, w))[:, None], motion.fps)[:, 0]
    return motion.translation - in_place(motion, size).translation, headings - headings[0]
