"""The fingers' motion, from MediaPipe's 3D hands."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.hands import left_hand_modes
from bodycast_core.body.skeleton import FINGERS, HAND_JOINTS, JOINT, SIDES
from bodycast_core.geometry.rotations import (
    matrices_to_rotvecs,
    mirror_rotvecs,
    rotation_between,
    unit,
)

from ..fitting.anatomy import anatomy_of
from ..fitting.priors import joint_limits
from ..perception.keypoints import HAND, indices
from .kinematics import Rig
from .observations import Samples
from .smoothing import smoothed

_ERROR_RADIANS = 0.15  # of each joint, as MediaPipe sees it
_SMOOTHING_SECONDS = 0.07


def finger_rotvecs(samples: Samples, rig: Rig) -> Array:
    """Give (T, 30, 3) rotation vectors. A hand relaxes where it is hidden or too small."""
    hands = []
    for side, rest in zip(SIDES, rig.plain.relaxed_hands.reshape(2, -1), strict=True):
        seen = samples.confidence[:, HAND[side].start] > 0
        modes = left_hand_modes() if side == "left" else mirror_rotvecs(left_hand_modes())
        modes = modes.reshape(len(modes), -1)
        gain = np.linalg.solve(modes @ modes.T + _ERROR_RADIANS**2 * np.eye(len(modes)), modes)
        bends = np.zeros((len(samples), len(modes)))
        bends[seen] = (_swings(samples.points[seen], rig, side).reshape(-1, 45) - rest) @ gain.T
        rotvecs = rest + smoothed(bends, seen, samples.times, _SMOOTHING_SECONDS) @ modes
        hands.append(rotvecs.reshape(-1, 15, 3).clip(*joint_limits()[:, HAND_JOINTS[side]]))
    return np.hstack(hands)


def _swings(points: Array, rig: Rig, side: str) -> Array:
    """Point each finger's bones as (N, 135, 3) keypoints do: (N, 5, 3, 3) rotation vectors."""
    knuckles = [f"{side}_{name}" for name in ("middle1", "index1", "pinky1")]
    own = _palm(rig.joints[[JOINT[name] for name in (f"{side}_wrist", *knuckles)]])
    palm = _palm(points[:, indices(f"{side}_hand", *knuckles)]) @ own.T
    rotvecs = np.zeros((len(points), len(FINGERS), 3, 3))
    for number, finger in enumerate(FINGERS):
        names = [f"{side}_{finger}{link}" for link in (1, 2, 3, "_tip")]
        joints, tip = [JOINT[name] for name in names[:3]], anatomy_of(rig.plain).points[names[3]]
        last = (rig.bind_points[tip] - rig.bind_points[joints[2]]) @ rig.model.bind_rotations[
            joints[2]
        ]
        rest, found = (
            [*np.diff(rig.joints[joints], axis=0), last],
            np.diff(points[:, indices(*names)], axis=1),
        )
        parent = palm
        for link in range(3):
            swing = rotation_between(rest[link], (found[:, link, None] @ parent)[:, 0])
            rotvecs[:, number, link], parent = matrices_to_rotvecs(swing), parent @ swing
    return rotvecs


def _palm(points: Array) -> Array:
    """Make (..., 3, 3) axes of (..., 4, 3): a wrist, and the middle, index and pinky knuckles."""
    wrist, middle, index, pinky = np.moveaxis(points, -2, 0)
    along = unit(middle - wrist)
    normal = unit(np.cross(along, index - pinky))
    return np.stack([along, normal, np.cross(along, normal)], -1)
