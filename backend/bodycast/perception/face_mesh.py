"""MediaPipe's face mesh, from several close looks at a face whose place is roughly known."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from bodycast_core.arrays import Array

from .holistic import quiet_stderr
from .landmark_graphs import landmark_graph, run_graph

SKIN_POINTS = 468  # the irises' ten follow
# Closed loops, and lines. The person's right comes first.
EYE_LOOPS = (
    [33, 246, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 163, 7],
    [263, 466, 388, 387, 386, 385, 384, 398, 362, 382, 381, 380, 374, 373, 390, 249],
)
BROW_LOOPS = (
    [70, 63, 105, 66, 107, 55, 65, 52, 53, 46],
    [300, 293, 334, 296, 336, 285, 295, 282, 283, 276],
)
UPPER_LIP = [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308]  # its inner edge
LOWER_LIP = [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308]
_CHIN, _FOREHEAD = 152, 10

_SIDE = 192  # of the network's input
_ZOOM = 1.5  # MediaPipe's own: the side of a look, in the face's longer sides
_LOOKS = ((0.95, -0.04), (1.05, 0.04))  # zooms and radians of roll; each is also mirrored


def detect_face_mesh(rgb: Array, guess: Array, mirror: Array) -> Array | None:
    """(478, 3) pixels and depths in pixels, or None if there is no face near a guess of them.

    `mirror` is the point on the other side of each. The looks err differently, so their mean is
    better than each.
    """
    if (first := look_at_face(rgb, guess)) is None:
        return None
    found = []
    for zoom, roll in _LOOKS:
        for order, is_mirrored in ((np.s_[:], False), (mirror, True)):
            if (points := look_at_face(rgb, first, zoom, roll, is_mirrored)) is not None:
                found.append(points[order])
    return np.mean(found, 0) if len(found) > len(_LOOKS) else None


def look_at_face(
    rgb: Array, guess: Array, zoom: float = 1.0, roll: float = 0.0, is_mirrored: bool = False
) -> Array | None:
    """Run the network once, on the upright square round a guess of the (≥ 468, ≥ 2) points."""
    x, y = guess[_CHIN, :2] - guess[_FOREHEAD, :2]
    angle = np.arctan2(x, y) + roll
    axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    axes[0] *= -1 if is_mirrored else 1
    upright = guess[:, :2] @ axes.T
    step = zoom * _ZOOM * np.ptp(upright, axis=0).max() / _SIDE
    corner = ((upright.min(0) + upright.max(0)) / 2 - step * _SIDE / 2) @ axes
    # OpenCV's pixel centres are whole numbers.
    to_photo = np.column_stack([step * axes.T, corner + step * axes.sum(0) / 2 - 0.5])
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (_SIDE, _SIDE)
    square = cv2.warpAffine(rgb, to_photo, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    with quiet_stderr():
        found = run_graph(_load_graph(), square)
    if found is None:
        return None
    points = (
        step * _SIDE * np.array([(each.x, each.y, each.z) for each in found.landmarks.landmark])
    )
    return np.column_stack([corner + points[:, :2] @ axes, points[:, 2]])


@cache
def _load_graph() -> Any:
    """The graph without its face detector, which misses profiles."""
    return landmark_graph("FaceLandmarkCpu")
