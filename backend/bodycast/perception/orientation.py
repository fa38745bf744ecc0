"""Which way is up in a photo whose file does not say, and turning it upright."""

from dataclasses import replace

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import SEEN_CONFIDENCE

from ..networks.decoders import Decoders
from ..photo import Photo
from . import checks
from .given import Given
from .inference import Perception, detect_people, perceive_person
from .keypoints import KEYPOINT, indices
from .lens import CameraConfig
from .person_detection import people_boxes

_SURE_AXES = 0.2  # the bones' axes' expected error: about 0.1 if upright, and 0.3 if not
_LEAST_GAIN = 1.8  # by which a turn must lessen that error
_BACKGROUND_PIXELS = 256  # the longer side, at which the person is painted out


def quarter_turns(rgb: Array, look: Perception | None, decoders: Decoders) -> int:
    """How many counter-clockwise quarter turns set an (H, W, 3) photo upright.

    `look` is at the person in the photo as it is, if one was found. The network knows upright
    people best, so a sure look ends the matter at no cost. Else a turn must make it much surer of
    the person, who must not be lying down or standing on their hands.
    """
    if (error := _axes_error(look)) < _SURE_AXES:
        return 0
    looks = {turns: _first_look(_turned(rgb, turns), decoders) for turns in (1, 2, 3)}
    turns = min(looks, key=lambda each: _axes_error(looks[each]))
    best = looks[turns]
    if best is None or _axes_error(best) > min(_SURE_AXES, error / _LEAST_GAIN):
        return 0
    if turns == 2:  # whoever really is upside down has their hands toward the ground
        return 0 if _has_a_hand_up(best) else 2
    # Whoever really lies does so in an upright room, where the network is surer of the camera.
    background = _painted_out(rgb, _turned(best.mask, -turns))
    as_is, turned = (detect_people(_turned(background, each), decoders)[1] for each in (0, turns))
    return turns if turned.spreads.prod() <= as_is.spreads.prod() else 0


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
        if config.intrinsics:
            focal_x, focal_y, centre_x, centre_y = config.intrinsics
            intrinsics = [focal_y, focal_x, centre_y, photo.size[0] - centre_x]
            config = replace(config, intrinsics=intrinsics)
        alpha = None if photo.alpha is None else _turned(photo.alpha, 1)
        photo = replace(photo, rgb=_turned(photo.rgb, 1), size=photo.size[::-1], alpha=alpha)
    return photo, given, config


def _turned(image: Array, turns: int) -> Array:
    return np.ascontiguousarray(np.rot90(image, turns))


def _first_look(rgb: Array, decoders: Decoders) -> Perception | None:
    boxes = people_boxes(detect_people(rgb, decoders)[0], rgb.shape[1])
    look = perceive_person(rgb, boxes[0], decoders) if len(boxes) else None
    return look if look and checks.is_a_person(look) else None


def _axes_error(look: Perception | None) -> float:
    return float(look.dense.cells.spreads[:, 1].mean()) if look else np.inf


def _has_a_hand_up(look: Perception) -> bool:
    """Whether a wrist is seen above the nose."""
    keypoints, wrists = look.dense.keypoints, indices("left_wrist", "right_wrist")
    is_up = keypoints.pixels[wrists, 1] < keypoints.pixels[KEYPOINT["nose"], 1]
    return bool((is_up & (keypoints.confidence[wrists] > SEEN_CONFIDENCE)).any())


def _painted_out(rgb: Array, mask: Array) -> Array:
    """The photo with the colours around a mask drawn over it."""
    size = np.array(mask.shape[::-1])
    small = np.maximum(size * _BACKGROUND_PIXELS // size.max(), 1).tolist()
    hole = cv2.dilate(
        (cv2.resize(mask, small, interpolation=cv2.INTER_AREA) > 64).view(np.uint8),
        np.ones((5, 5)),
    )
    shrunk = cv2.resize(rgb, small, interpolation=cv2.INTER_AREA)
    filled = cv2.resize(cv2.inpaint(shrunk, hole, 3, cv2.INPAINT_TELEA), size.tolist())
    return np.where(cv2.resize(hole, size.tolist())[..., None] > 0, filled, rgb)
