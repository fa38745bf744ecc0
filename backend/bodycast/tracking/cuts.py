"""Finding a video's cuts: the picture changes far more at one frame than at those round it."""

import cv2
import numpy as np
from scipy.ndimage import maximum_filter

from bodycast_core.arrays import Array

_GRID = 32  # cells along each side, so that noise averages out
_LEAST_CHANGE = 0.01  # of the picture's variance: a jump cut moves the person alone
_SUDDEN = 3.0  # times the greatest change near by
_NEAR = np.arange(-6, 7) != 0  # frames; a slow video may be stored with each one repeated


class Cuts:
    """Takes a video's frames in order."""

    def __init__(self) -> None:
        self._changes: list[float] = []
        self._last: Array | None = None

    def add(self, rgb: Array) -> None:
        step = max(min(rgb.shape[:2]) // (4 * _GRID), 1)
        cells = cv2.resize(rgb[::step, ::step], (_GRID, _GRID), interpolation=cv2.INTER_AREA)
        cells = (cells - cells.mean()) / (cells.std() + 10)  # a change of exposure is no cut
        self._changes.append(0 if self._last is None else np.square(cells - self._last).mean())
        self._last = cells

    def among(self, times: Array) -> Array:
        """Choose the frames' times at which a new shot starts."""
        steps = np.diff(times, prepend=times[0])
        # More changes across the frames that a phone dropped.
        changes = np.array(self._changes) / (steps / np.median(steps[1:])).clip(1) ** 2
        near = maximum_filter(changes, footprint=_NEAR, mode="constant")
        is_sudden = (changes > _LEAST_CHANGE) & (changes > _SUDDEN * near)
        return times[is_sudden & (len(times) > 2)]
