"""Legs that something in the photo hides, such as a desk or a wall."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.skeleton import JOINT, MOVES, SIDES

from ..perception.keypoints import Keypoints, indices

_SURE = 0.5  # a detector's guesses at hidden ankles stay below this
_ANKLES = indices("left_ankle", "right_ankle")
_BELOW_KNEES = MOVES[[JOINT[f"{side}_knee"] for side in SIDES]].any(0)


def detected_ankles(keypoints: Keypoints) -> Array:
    """(2,) bool: whether the left and the right ankle were seen, and not just guessed."""
    return keypoints.confidence[_ANKLES] > _SURE


def occluded_vertices(model: BodyModel, keypoints: Keypoints, mask: Array) -> Array:
    """(V,) bool: the shins and feet, if no ankle shows though the frame does not cut the person.

    The mask's lower edge is then the occluder's. Pulled inside it, standing legs would fold up.
    """
    is_occluded = not (detected_ankles(keypoints).any() or (mask[-1] > 127).any())
    return is_occluded & (model.weights @ _BELOW_KNEES.astype(np.float32) > 0.5)
