"""Which way is up in a photo whose file does not say, and turning it upright."""

from dataclasses import replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import SEEN_CONFIDENCE

from ..networks.decoders import Decoders
from ..photo import Photo
from .given import Given
from .inference import Overview, detect_people, perceive_person
from .keypoints import KEYPOINT, indices
from .lens import CameraConfig
from .person_detection import people_boxes

_SURE_UPRIGHT = np.log(0.9)
_LEAST_ODDS = np.log(
    10
)  # for a turn over none, in the mean of four looks: most photos are upright


def quarter_turns(rgb: Array, overview: Overview, decoders: Decoders) -> int:
    """How many counter-clockwise quarter turns set an (H, W, 3) photo upright.

    If the orientation head doubts the photo as it is, it is asked of the three turned ones too.
    It has learned from people who lie in upright rooms, and so goes by the whole scene.
    """
    if overview.log_turns[0] > _SURE_UPRIGHT:
        return 0
    views = [overview, *(detect_people(_turned(rgb, each), decoders) for each in (1, 2, 3))]
    undergone = np.mean([np.roll(view.log_turns, -k) for k, view in enumerate(views)], 0)
    undergone[0] += _LEAST_ODDS
    turns = -int(undergone.argmax()) % 4
    # A handstand on a plain backdrop looks like a turned photo, but for the hands on the ground.
    return 0 if turns == 2 and _has_a_hand_up(_turned(rgb, 2), views[2], decoders) else turns


def turned_inputs(
    photo: Photo, given: Given, config: CameraConfig, turns: int
) -> tuple[Photo, Given, CameraConfig]:
    """The photo, and all that the user gave in its pixels, after counter-clockwise turns."""
    for _ in range(turns):
        if keypoints := given.keypoints:
            x, y = keypoints.pixels.T
            pixels = np.column_stack([y, photo.rgb.shape[1] - x])
            given = replace(given, keypoints=replace(keypoints, pixels=pixels))
        if given.mask is not None:
            given = replace(given, mask=_turned(given.mask, 1))
        if given.parsing is not None:
            given = replace(given, parsing=_turned(given.parsing, 1))
        if config.intrinsics:
            focal_x, focal_y, centre_x, centre_y = config.intrinsics
            intrinsics = [focal_y, focal_x, centre_y, photo.size[0] - centre_x]
            config = replace(config, intrinsics=intrinsics)
        alpha = None if photo.alpha is None else _turned(photo.alpha, 1)
        photo = replace(photo, rgb=_turned(photo.rgb, 1), size=photo.size[::-1], alpha=alpha)
    return photo, given, config


def _turned(image: Array, turns: int) -> Array:
    return np.ascontiguousarray(np.rot90(image, turns))


def _has_a_hand_up(rgb: Array, overview: Overview, decoders: Decoders) -> bool:
    """Whether a wrist of the most prominent person is seen above their nose."""
    boxes = people_boxes(overview.votes, rgb.shape[1])
    if not len(boxes):
        return False
    keypoints = perceive_person(rgb, boxes[0], decoders).dense.keypoints
    wrists = indices("left_wrist", "right_wrist")
    is_up = keypoints.pixels[wrists, 1] < keypoints.pixels[KEYPOINT["nose"], 1]
    return bool((is_up & (keypoints.confidence[wrists] > SEEN_CONFIDENCE)).any())
