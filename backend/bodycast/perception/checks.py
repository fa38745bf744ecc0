"""Refusing keypoints and masks that would give a wrong body without a word."""

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import SEEN_CONFIDENCE
from bodycast_core.errors import BodycastError

from .dense import Dense
from .inference import Perception
from .keypoints import BODY, Keypoints

LEAST_PIXELS = 64  # across the person's keypoints
LEAST_KEYPOINTS = 5
WRONG_MASK = "The mask does not outline the person: they should be white, on black."
_LEAST_JOINTS, _LEAST_CELLS, _LEAST_CERTAINTY, _SURE_PRESENCE = 4, 30, 0.5, 0.99
_SAME_PLACE = 0.06  # of the person's extent
_LEAST_INSIDE, _MOST_FILLED = 0.6, 0.97
LEAST_HUMAN_SHARE = 0.02


def usable(keypoints: Keypoints, shrink: float) -> None:
    """Refuse keypoints that cannot carry a fit. `shrink` is their pixels' over the photo's."""
    if (keypoints.confidence[BODY] > SEEN_CONFIDENCE).sum() < LEAST_KEYPOINTS:
        raise BodycastError("Too little of the person shows to fit a body.")
    large_enough(keypoints, shrink)


def large_enough(keypoints: Keypoints, shrink: float) -> None:
    if keypoints.extent < LEAST_PIXELS:
        advice = "Crop it closer." if shrink < 1 else "Use a larger photo."
        raise BodycastError(
            f"The person is too small: {keypoints.extent / shrink:.0f} pixels, where this photo "
            f"needs {LEAST_PIXELS / shrink:.0f}. {advice}"
        )


def is_a_body(dense: Dense, presence: float) -> bool:
    """Whether the output is of a body: an animal or a thing has few joints and no parts."""
    joints = _LEAST_JOINTS if presence > _SURE_PRESENCE else 2 * _LEAST_JOINTS
    return bool(
        presence > 0.5
        and (dense.keypoints.confidence > SEEN_CONFIDENCE).sum() >= joints
        and len(dense.cells.bones) >= _LEAST_CELLS
        and dense.cells.certainty.mean() > _LEAST_CERTAINTY
    )


def shows_someone(look: Perception) -> bool:
    return is_a_body(look.dense, look.presence) and bool((look.mask > 127).any())


def is_a_person(look: Perception) -> bool:
    """Whether a look shows a body that is no animal's."""
    return shows_someone(look) and look.human_share > LEAST_HUMAN_SHARE


def disagreement(first: Keypoints, second: Keypoints) -> float:
    """The mean distance between the keypoints that both are sure of; infinite without three."""
    ours, theirs = _shared(first, second)
    return float(np.abs(ours - theirs).mean()) if len(ours) >= 3 else np.inf


def same_person(given: Keypoints, detected: Keypoints) -> bool:
    ours, theirs = _shared(given, detected)
    return len(ours) >= 3 and bool(np.median(np.abs(ours - theirs)) < _SAME_PLACE * given.extent)


def not_of_a_copy(given: Keypoints, detected: Keypoints) -> None:
    """Refuse keypoints that are the detected person's in a resized or a turned photo."""
    ours, theirs = _shared(given, detected)
    if len(ours) < LEAST_KEYPOINTS or same_person(given, detected):
        return

    def explained(ours: Array, theirs: Array, factor: complex) -> bool:
        return bool(np.median(np.abs(ours - factor * theirs)) < 0.5 * _SAME_PLACE * given.extent)

    scale = float(np.vdot(theirs, ours).real / np.vdot(theirs, theirs).real)
    if explained(ours, theirs, scale):
        raise BodycastError(
            f"The keypoints are of a copy of the photo at {scale:.0%} of its size."
        )
    ours, theirs = ours - ours.mean(), theirs - theirs.mean()
    turn = np.vdot(theirs, ours) / np.vdot(theirs, theirs)
    if abs(np.angle(turn, deg=True)) > 70 and explained(ours, theirs, turn):
        raise BodycastError(
            "The keypoints are of a turned copy of the photo, not the upright one."
        )


def outlines_someone(mask: Array) -> None:
    if not 0 < (mask > 127).mean() <= _MOST_FILLED:
        raise BodycastError(WRONG_MASK)


def covers(mask: Array, keypoints: Keypoints) -> None:
    """Refuse a user's mask that is not of this person."""
    person = (mask > 127).view(np.uint8)
    reach = 1 + 2 * round(0.01 * keypoints.extent)
    points = keypoints.pixels[BODY][keypoints.confidence[BODY] > SEEN_CONFIDENCE]
    columns, rows = points.astype(int).clip(0, np.array(mask.shape[::-1]) - 1).T
    inside = cv2.dilate(person, np.ones((reach, reach)))[rows, columns].mean()
    if inside < _LEAST_INSIDE:
        raise BodycastError(WRONG_MASK)


def _shared(given: Keypoints, detected: Keypoints) -> tuple[Array, Array]:
    """The body keypoints that both are sure of, as complex numbers."""
    both = np.minimum(given.confidence, detected.confidence)[BODY] > SEEN_CONFIDENCE
    return given.pixels[BODY][both] @ (1, 1j), detected.pixels[BODY][both] @ (1, 1j)
