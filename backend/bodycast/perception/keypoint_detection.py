"""MediaPipe's keypoints, from close looks at a person and at their mirror image.

The looks err differently. So their mean is better than each, their spread says how sure it is,
and what only one of them takes for a person, such as a flower, is none.
"""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.rotations import rotation_between, unit

from .holistic import Detection, detect_holistic
from .keypoints import BODY, FACE, HAND, KEYPOINT, MIRRORED, Keypoints, Keypoints3D
from .person_detection import tiles

_MOST_SIDE = 1024  # of a picture given to the detector
_CLOSE_MARGIN = 0.16
_AGREEMENT = 0.04  # of the person's extent
_LEAST_FACE_AGREEMENT = 0.6  # the cosine between two guesses at the head's turn
_SURE_HAND_PIXELS, _SURE_FACE_PIXELS = 45, 50


@dataclass(frozen=True, eq=False)
class MergedDetection:
    keypoints: Keypoints
    keypoints_3d: Keypoints3D


def detect(rgb: Array, intrinsics: Array, around: Array) -> MergedDetection | None:
    """Detect the keypoints of the person around some (N, 2) pixels."""
    detections = _agreeing(_close_looks(rgb, around))
    return _merged(detections, intrinsics, rgb) if detections else None


def search(rgb: Array, intrinsics: Array) -> MergedDetection | None:
    """Search for the most prominent person whose face shows, however small."""
    for number, box in enumerate(_search_boxes(*rgb.shape[1::-1])):
        if (first := _look(rgb, box)) is not None:
            detections = _agreeing([*_close_looks(rgb, first.pixels[first.visibility > 0]), first])
            # Searching many boxes gives many chances to be wrong, so it takes more proof.
            if len(detections) >= (3 if number else 2):
                return _merged(detections, intrinsics, rgb)
    return None


def _close_looks(rgb: Array, around: Array) -> list[Detection]:
    size = rgb.shape[1::-1]
    around = around.clip(0, size)
    margin = _CLOSE_MARGIN * np.ptp(around, axis=0).max() + 8
    box = np.clip([around.min(0) - margin, around.max(0) + margin], 0, size).round().astype(int)
    return list(filter(None, (_look(rgb, box.ravel(), mirrored) for mirrored in (False, True))))


def _agreeing(detections: list[Detection]) -> list[Detection]:
    """Those near the most central one: not of someone else, nor with left and right exchanged."""
    if not detections:
        return []
    places = np.array([each.pixels[BODY] for each in detections])
    shares = np.min([each.visibility[BODY] for each in detections], 0) + 1e-6
    apart = np.linalg.norm(places[:, None] - places, axis=3) @ shares / shares.sum()
    centre = apart.sum(1).argmin()
    near = apart[centre] < _AGREEMENT * _extent(detections[centre])
    return list(itertools.compress(detections, near))


def _extent(detection: Detection) -> float:
    return float(np.linalg.norm(np.ptp(detection.pixels[detection.visibility > 0], axis=0)))


def _search_boxes(width: int, height: int) -> list[Array]:
    """The whole photo, then overlapping squares, since the detector misses small people."""
    size = width, height
    return [np.array([0, 0, *size]), *tiles(size, 0.55, 0.6), *tiles(size, 0.3, 0.6)]


def _look(rgb: Array, box: Array, mirrored: bool = False) -> Detection | None:
    """Detect within (left, top, right, bottom), giving the whole photo's pixels."""
    left, top, right, bottom = box
    crop, size = rgb[top:bottom, left:right], box[2:] - box[:2]
    if size.min() < 16:
        return None
    small = np.maximum(size * min(1, _MOST_SIDE / size.max()), 1).astype(int)
    crop = cv2.resize(crop, small.tolist(), interpolation=cv2.INTER_AREA)
    if (seen := detect_holistic(cv2.flip(crop, 1) if mirrored else crop)) is None:
        return None
    if mirrored:
        seen = Detection(
            (seen.pixels * (-1, 1) + (small[0], 0))[MIRRORED],
            seen.visibility[MIRRORED],
            (seen.points * (-1, 1, 1))[MIRRORED],
        )
    return Detection(seen.pixels * size / small + box[:2], seen.visibility, seen.points)


def _merged(detections: list[Detection], intrinsics: Array, rgb: Array) -> MergedDetection:
    body = np.flatnonzero(detections[0].visibility[BODY])
    extent = _extent(detections[0])
    visibility = np.array([each.visibility for each in detections])
    shares = (visibility / visibility.sum(0).clip(1e-9))[..., None]
    all_pixels = np.array([each.pixels for each in detections])
    pixels = (shares * all_pixels).sum(0)
    points = (shares * [each.points for each in detections]).sum(0)
    spread = np.sqrt((shares * (all_pixels - pixels) ** 2).sum((0, 2))) / extent
    confidence = np.sqrt(visibility.mean(0)) / np.sqrt(1 + (spread / 0.012) ** 2)
    sketch_confidence = confidence.copy()

    for part, sure in (
        (FACE, _SURE_FACE_PIXELS),
        *((h, _SURE_HAND_PIXELS) for h in HAND.values()),
    ):
        size = np.linalg.norm(np.ptp(pixels[part], axis=0))
        confidence[part] *= min(1, size / sure)
        sketch_confidence[part] = confidence[part]
    for side, hand in HAND.items():
        if np.linalg.norm(pixels[hand.start] - pixels[KEYPOINT[f"{side}_wrist"]]) > 0.06 * extent:
            confidence[hand] = sketch_confidence[hand] = 0
    # The face mesh also finds faces on the backs of heads.
    ears, cheeks = (
        points[KEYPOINT[left]] - points[KEYPOINT[right]]
        for left, right in (("left_ear", "right_ear"), ("face_16", "face_0"))
    )
    if unit(ears) @ unit(cheeks) < _LEAST_FACE_AGREEMENT:
        confidence[FACE] = sketch_confidence[FACE] = 0
    height, width = rgb.shape[:2]
    outside = ((pixels < 0) | (pixels > (width, height))).any(1)
    confidence[outside] = sketch_confidence[outside] = 0

    # The detector's 3D axes are those of a camera aimed at the person.
    ray = np.linalg.solve(intrinsics, np.append(pixels[body].mean(0).clip(0, (width, height)), 1))
    points_camera = points @ rotation_between(np.array([0.0, 0, 1]), ray).T
    return MergedDetection(
        Keypoints("mediapipe", pixels, confidence), Keypoints3D(points_camera, sketch_confidence)
    )
