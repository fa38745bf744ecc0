"""MediaPipe Holistic, mapped to the project's keypoints."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from tqdm import tqdm

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import SIDES

from .keypoints import FACE, HAND, KEYPOINT, NAMES

FACE_MESH_POINTS = [
    127, 234, 93, 132, 58, 172, 150, 176, 152, 400, 379, 397, 288, 361, 323, 454, 356,  # jaw
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300,  # brows
    168, 197, 5, 4, 75, 97, 2, 326, 305,  # nose
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,  # eyes
    61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87,  # lips
]  # fmt: skip
_PAIRED = {"shoulder": 11, "elbow": 13, "wrist": 15, "hip": 23, "knee": 25, "ankle": 27}
POSE_POINTS = {"nose": 0, "left_eye": 2, "right_eye": 5} | {
    f"{side}_{name}": left + offset
    for name, left in (_PAIRED | {"ear": 7, "heel": 29, "big_toe": 31}).items()
    for offset, side in enumerate(SIDES)
}
_OURS, _THEIRS = [KEYPOINT[name] for name in POSE_POINTS], list(POSE_POINTS.values())
_BLANK = np.zeros((64, 64, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Detection:
    """What one pass over one picture gives."""

    pixels: Array  # (135, 2)
    visibility: Array  # (135,), 0 where nothing was found
    points: Array  # (135, 3) in the picture's axes: metres for the body, else pixels


def detect_holistic(rgb: Array) -> Detection | None:
    """Run MediaPipe Holistic, which finds the most prominent person whose face shows."""
    with quiet_stderr():
        # Even for still pictures the graph follows hands from the last one, unless that is blank.
        load_detector().process(_BLANK)
        found = load_detector().process(np.ascontiguousarray(rgb))
    if found.pose_landmarks is None:
        return None
    height, width = rgb.shape[:2]
    points, visibility = np.zeros((len(NAMES), 3)), np.zeros(len(NAMES))
    points[_OURS] = _coordinates(found.pose_landmarks, _THEIRS)
    visibility[_OURS] = [found.pose_landmarks.landmark[k].visibility for k in _THEIRS]
    parts = [(HAND[side], getattr(found, f"{side}_hand_landmarks"), range(21)) for side in SIDES]
    for part, landmarks, numbers in [*parts, (FACE, found.face_landmarks, FACE_MESH_POINTS)]:
        if landmarks is not None:
            points[part], visibility[part] = _coordinates(landmarks, numbers), 1
    points *= (width, height, width)
    pixels = points[:, :2].copy()
    points[_OURS] = _coordinates(found.pose_world_landmarks, _THEIRS)
    return Detection(pixels, visibility, points)


def _coordinates(landmarks: Any, numbers: Iterable[int]) -> Array:
    return np.array([(p.x, p.y, p.z) for p in map(landmarks.landmark.__getitem__, numbers)])


@cache
def load_detector() -> Any:
    from mediapipe.python.solutions.holistic import Holistic  # a second, which --help must not pay

    with quiet_stderr():
        graph = Holistic(static_image_mode=True, refine_face_landmarks=True)
        graph.process(_BLANK)
    return graph


@contextmanager
def quiet_stderr() -> Iterator[None]:
    """Silence the warnings that MediaPipe's C++ logs of its own graph, with no setting against.

    One thread is in here at a time, as a graph needs too. Meanwhile `tqdm` waits to write.
    """
    with tqdm.get_lock():
        if sys.stderr is None:  # as under pythonw.exe
            yield
            return
        sys.stderr.flush()
        saved = os.dup(2)
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
