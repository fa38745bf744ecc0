"""How the picture's background moves, from corners that Lucas-Kanade follows."""

import cv2
import numpy as np
from scipy.ndimage import median_filter

from bodycast_core.arrays import Array

from .patches import Patch, Pyramid, longer_side

_SIDE = 480  # of the picture in which corners are followed
_CORNERS, _LEAST_CORNERS = 120, 12
_LEAST_SPREAD = 0.12  # of the side: corners that lie closer together may all be a passer-by's
_LEAST_KEPT = 0.5  # of a reference frame's corners; with fewer, this frame becomes the reference
_MOST_SHAKE = 0.015  # of the diagonal; more is a moving camera


class Background:
    """Follows the background from a reference frame, so that a still camera never drifts."""

    def __init__(self, size: tuple[int, int]) -> None:
        scale = max(max(size) / _SIDE, 1)
        width, height = np.ceil(np.divide(size, scale)).astype(int).tolist()
        self._patch = Patch(
            scale * np.array([width, height]) / 2, scale * np.eye(2), (width, height)
        )
        self._reference, self._corners = np.empty(0), np.empty((0, 2), np.float32)
        self._first_from_reference = self._from_reference = np.eye(3)

    def to_first(self, frame: Pyramid, box: Array) -> Array:
        """Give the (2, 3) similarity to the first frame's pixels. `box` is round the person."""
        grey, kept = frame.grey(self._patch), 0
        if len(self._corners) >= _LEAST_CORNERS:
            kept = self._follow(grey)
        whole = self._first_from_reference @ np.linalg.inv(self._from_reference)
        if kept < max(_LEAST_KEPT * len(self._corners), _LEAST_CORNERS):
            self._first_from_reference, self._from_reference = whole, np.eye(3)
            self._reference, self._corners = grey, self._corners_beside(grey, box)
        return whole[:2] * (1, 1, self._patch.scale)

    def _follow(self, grey: Array) -> int:
        """Update the motion from the reference, and count the corners that agree with it."""
        guess = cv2.transform(self._corners[None], self._from_reference[:2])[0]
        found, status, _ = cv2.calcOpticalFlowPyrLK(
            *(self._reference, grey, self._corners, guess),
            winSize=(15, 15),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        corners, found = self._corners[status[:, 0] > 0], found[status[:, 0] > 0]
        if len(corners) < _LEAST_CORNERS:
            return 0
        matrix, agree = cv2.estimateAffinePartial2D(corners, found, ransacReprojThreshold=1.0)
        corners = corners[agree[:, 0] > 0]
        if len(corners) < _LEAST_CORNERS or corners.std(0).max() < _LEAST_SPREAD * _SIDE:
            return 0
        self._from_reference = np.vstack([matrix, (0, 0, 1)])
        return len(corners)

    def _corners_beside(self, grey: Array, box: Array) -> Array:
        mask, room = np.zeros_like(grey), 0.08 * longer_side(box) * np.array([-1, -1, 1, 1])
        left, top, right, bottom = ((box + room) / self._patch.scale).clip(0).astype(int)
        mask[4:-4, 4:-4] = 1
        mask[top:bottom, left:right] = 0
        corners = cv2.goodFeaturesToTrack(grey, _CORNERS, 0.01, _SIDE / 25, mask=mask)
        return np.empty((0, 2), np.float32) if corners is None else corners[:, 0]


def camera_moves(to_first: Array, size: tuple[int, int]) -> bool:
    """Whether (N, 2, 3) similarities are more than a shake that can be taken out."""
    corners = np.array([[0, 0, 1], [*size, 1]])
    drifts = np.linalg.norm(corners @ to_first.swapaxes(1, 2) - corners[:, :2], axis=2).max(1)
    return bool(median_filter(drifts, 5, mode="nearest").max() > _MOST_SHAKE * np.hypot(*size))
