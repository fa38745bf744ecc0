"""Turned and scaled patches of a frame, taken from its image pyramid so that they do not alias."""

from dataclasses import dataclass

import cv2
import numpy as np

from bodycast_core.arrays import Array


@dataclass(frozen=True, eq=False)
class Patch:
    """A region of interest: a rectangle of the frame, and the size at which it is seen."""

    centre: Array  # (2,) pixels of the frame
    axes: Array  # (2, 2): the columns are one pixel of the patch, across and down, in the frame's
    size: tuple[int, int]  # width, height

    @staticmethod
    def square(
        centre: Array, side: float, up: Array, size: int, mirrored: bool = False
    ) -> "Patch":
        """Make a square whose top lies in the (2,) direction `up`."""
        angle = np.arctan2(up[0], -up[1])
        cosine, sine = np.cos(angle), np.sin(angle)
        axes = np.array([[cosine, -sine], [sine, cosine]]) * (-1 if mirrored else 1, 1)
        return Patch(centre, axes * max(side, 1) / size, (size, size))

    @property
    def scale(self) -> float:
        """Pixels of the frame for each of the patch."""
        return float(np.linalg.norm(self.axes[:, 0]))

    def to_frame(self, pixels: Array) -> Array:
        return (pixels - np.divide(self.size, 2)) @ self.axes.T + self.centre

    def from_frame(self, pixels: Array) -> Array:
        return (pixels - self.centre) @ np.linalg.inv(self.axes).T + np.divide(self.size, 2)


class Pyramid:
    """A frame, and its halvings as they are needed."""

    def __init__(self, rgb: Array) -> None:
        self.rgb, self.size = rgb, (rgb.shape[1], rgb.shape[0])
        self._levels = {0: rgb}

    def take(self, patch: Patch) -> Array:
        """Give a patch's (h, w, 3) pixels. It is black beyond the frame."""
        level = int(np.log2(np.clip(1.2 * patch.scale, 1, min(self.size))))
        # OpenCV's first pixel is centred on 0, and the project's on 0.5.
        matrix = np.column_stack([patch.axes, patch.to_frame(np.full(2, 0.5))]) / 2**level
        matrix[:, 2] -= 0.5
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self._level(level), matrix, patch.size, flags=flags)

    def grey(self, patch: Patch) -> Array:
        return cv2.cvtColor(self.take(patch), cv2.COLOR_RGB2GRAY)

    def shows(self, pixels: Array) -> Array:
        """Whether (..., 2) pixels are in the frame."""
        return ((pixels >= 0) & (pixels < self.size)).all(-1)

    def _level(self, level: int) -> Array:
        if level not in self._levels:  # two threads may both make it, which does no harm
            last = self._level(level - 1)
            even = last[: last.shape[0] // 2 * 2, : last.shape[1] // 2 * 2]
            size = even.shape[1] // 2, even.shape[0] // 2
            self._levels[level] = cv2.resize(even, size, interpolation=cv2.INTER_AREA)
        return self._levels[level]


def box_round(pixels: Array, margin: float = 0.0) -> Array:
    """Box (N, 2) pixels as left, top, right and bottom, with a share of its longer side more."""
    room = margin * np.ptp(pixels, axis=0).max()
    return np.concatenate([pixels.min(0) - room, pixels.max(0) + room])


def longer_side(box: Array) -> float:
    return float((box[2:] - box[:2]).max())
