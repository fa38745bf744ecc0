"""OpenPose's JSON files, in the BODY_25 and the older COCO layout."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.formats.textfile import read_text

from .keypoints import BODY, FACE, HAND, JAW_LINE, NAMES, Keypoints

MAX_BYTES = 10**7
_COCO_18 = [*range(8), *range(9, 19)]  # BODY_25 adds the pelvis and the feet


def read_openpose(path: Path, photo_size: tuple[int, int]) -> Keypoints:
    """The most prominent person, in the pixels of the upright photo at its own size."""
    try:
        people = [_person(each) for each in json.loads(read_text(path, MAX_BYTES))["people"]]
    except (ValueError, RecursionError, OverflowError) as error:
        raise BodycastError(f"{path.name} is not valid OpenPose JSON: {error}.") from error
    except (KeyError, TypeError, AttributeError) as error:
        message = f"{path.name} is not OpenPose JSON: it needs 'people' with 'pose_keypoints_2d'."
        raise BodycastError(message) from error
    if not people:
        raise BodycastError(f"{path.name} lists no person.")
    person = max(people, key=lambda each: each.extent * each.confidence[BODY].sum())
    seen = person.pixels[person.confidence > 0]
    if len(seen) and np.abs(seen).max() <= 1.5:
        raise BodycastError(f"{path.name} is not in pixels: run OpenPose with --keypoint_scale 0.")
    if (np.abs(seen / photo_size - 0.5) > 0.55).any(1).sum() > 0.25 * len(seen):
        width, height = photo_size
        raise BodycastError(
            f"The keypoints in {path.name} lie outside the photo ({width}×{height}): "
            "they are of another photo, or of this one at another size."
        )
    return person


def _person(record: Any) -> Keypoints:
    table = np.zeros((len(NAMES), 3))
    body = _triples(record["pose_keypoints_2d"], "pose_keypoints_2d", (25, 18))
    table[_COCO_18 if len(body) == 18 else BODY] = body
    parts = {f"hand_{side}_keypoints_2d": (part, (21,)) for side, part in HAND.items()}
    for key, (part, counts) in (parts | {"face_keypoints_2d": (FACE, (70, 68))}).items():
        if record.get(key):
            table[part] = _triples(record[key], key, counts)[: part.stop - part.start]
    table[JAW_LINE, 2] = 0  # it slides over the face as the head turns
    # OpenPose's pixel centres are whole numbers. Its confidence in a clear point is about 0.8.
    return Keypoints("openpose", table[:, :2] + 0.5, (table[:, 2] / 0.8).clip(0, 1))


def _triples(numbers: Any, key: str, counts: tuple[int, ...]) -> Array:
    values = np.array(numbers, float)
    if values.size not in [3 * count for count in counts] or not (np.abs(values) < 1e7).all():
        raise ValueError(f"{key} must hold x, y and confidence for {counts[0]} points")
    return values.reshape(-1, 3)
