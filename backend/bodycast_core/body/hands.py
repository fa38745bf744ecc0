"""Hand poses from a few controls. The fit's hand prior and the renderer both draw on them."""

import numpy as np

from ..arrays import Array
from ..geometry.rotations import mirror_rotvecs, unit
from .skeleton import FINGERS

# The left hand in the T-pose: fingers along +X, palm down, thumb forward.
# The fingers fan out, and their hinges with them, so they come together as they curl.
_FINGER_HINGES = {
    finger: unit(np.array([fan, 0.0, -1.0]))
    for finger, fan in {"index": 0.1, "middle": -0.02, "ring": -0.14, "pinky": -0.3}.items()
}
_THUMB_HINGE = unit(np.array([0.3, 0.85, -0.4]))
_THUMB_SWING = unit(np.array([0.9, 0.2, -0.3]))
_UP = np.array([0.0, 1.0, 0.0])
_FIST_RADIANS = np.array([1.4, 1.65, 1.0])
_THUMB_FIST_RADIANS = np.array([0.15, 0.6, 0.9])
_SPREAD_RADIANS = {"index": -0.25, "middle": -0.03, "ring": 0.17, "pinky": 0.4, "thumb": -0.4}

# The controls of `left_hand`: curls, spread and opposition.
HAND_PRESETS = {
    "relaxed": ((0.21, 0.27, 0.34, 0.31, 0.2), -0.5, 0.3),
    "flat": ((0, 0, 0, 0, 0), 0.0, 0.0),
    "spread": ((0, 0, 0, 0, 0), 1.0, 0.0),
    "grip": ((0.55, 0.58, 0.62, 0.6, 0.5), -0.4, 0.9),
    "fist": ((1, 1, 1, 1, 0.9), -0.2, 0.7),
    "point": ((0.03, 1, 1, 1, 0.9), -0.2, 0.7),
}


def left_hand(curls: Array, spread: float = 0.0, opposition: float = 0.0) -> Array:
    """(15, 3) rotation vectors, linear in the controls; `mirror_rotvecs` gives the right hand.

    Each control runs from 0 (a flat hand) to 1: five curls in `FINGERS` order, the fingers'
    spread, and the thumb's swing under the palm.
    """
    rotvecs = np.zeros((len(FINGERS), 3, 3))
    for rows, finger, curl in zip(rotvecs, FINGERS, curls, strict=True):
        if finger == "thumb":
            rows += curl * np.outer(_THUMB_FIST_RADIANS, _THUMB_HINGE)
            rows[0] += 0.8 * opposition * _THUMB_SWING
        else:
            rows += curl * np.outer(_FIST_RADIANS, _FINGER_HINGES[finger])
        rows[0] += spread * _SPREAD_RADIANS[finger] * _UP
    return rotvecs.reshape(15, 3)


def preset_hands(name: str) -> Array:
    """(30, 3): both hands in one of `HAND_PRESETS`."""
    curls, spread, opposition = HAND_PRESETS[name]
    left = left_hand(np.array(curls), spread, opposition)
    return np.concatenate([left, mirror_rotvecs(left)])


def relaxed_hands() -> Array:
    """(30, 3): both hands as they hang at rest."""
    return preset_hands("relaxed")


def left_hand_modes() -> Array:
    """(K, 15, 3): ways in which a hand varies, each one standard deviation long."""
    none, each = np.zeros(len(FINGERS)), np.eye(len(FINGERS))
    outer_fingers = np.array([0, 0.7, 1, 1, 0])
    knuckles = np.tile([[1.0], [-0.5], [-0.5]], (len(FINGERS), 1))
    return np.stack(
        [
            left_hand(none + 0.25, opposition=0.15),
            left_hand(0.15 * outer_fingers),
            left_hand(none + 0.12) * knuckles,
            left_hand(none, spread=0.35),
            left_hand(none, opposition=0.35),
            *(left_hand(0.12 * finger) for finger in each),
        ]
    )
