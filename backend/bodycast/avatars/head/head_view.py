"""The parsing round a head, resampled in metres on the plane through it that faces the camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import UNLABELLED

from ..registration.stance import Stance
from .skull import Skull

CELL_METRES = 0.003
ACROSS = np.arange(-90, 91) * CELL_METRES  # of each column, to the picture's right
LEVELS = np.arange(95, -200, -1) * CELL_METRES  # of each row, above the eyes
_NEAR = np.hypot(ACROSS, LEVELS[:, None]) < 0.15
_LEAST_SHARE = 0.15  # of the largest blob's area: a smaller one is speckle


@dataclass(frozen=True, eq=False)
class HeadView:
    """Below the jaw the plane bends to follow the trunk, as hair does."""

    stance: Stance
    classes: Array  # (levels, across) `Label`s, and `UNLABELLED` out of the frame
    axes: Array  # (3, 3) rows: the picture's right and up, and toward the camera, in the bind pose

    @staticmethod
    def of(stance: Stance, skull: Skull) -> "HeadView":
        body, scan, head = stance.body, stance.scan, JOINT["head"]
        turn, chest = body.bone_rotations[[head, JOINT["spine3"]]]
        centre = turn @ skull.centre + body.bone_offsets[head]
        ray = scan.rays_to(centre)
        across = unit(np.cross(ray, turn[:, 1]))
        axes = np.array([across, np.cross(across, ray), -ray])
        on_chest = (skull.centre + LEVELS[:, None] * (0, 1, 0)) @ chest.T
        on_chest += body.bone_offsets[JOINT["spine3"]]
        hanging = smoothstep(-0.04, -0.2, LEVELS)[:, None]
        middles = (1 - hanging) * (centre + LEVELS[:, None] * axes[1]) + hanging * on_chest
        rights = unit((1 - hanging) * across + hanging * unit(np.cross(ray, chest[:, 1])))
        rows, columns, in_frame = scan.under(middles[:, None] + ACROSS[:, None] * rights[:, None])
        classes = np.where(in_frame, scan.classes[rows, columns], UNLABELLED).astype(np.uint8)
        return HeadView(stance, classes, axes @ turn)

    @property
    def facing(self) -> float:
        """From 1, if the face looks at the camera, to -1."""
        return float(self.axes[2, 2])

    @property
    def shown(self) -> float:
        """The share of the head, and of the room for hair round it, that is in the frame."""
        return float((self.classes[_NEAR] != UNLABELLED).mean())

    def at(self, places: Array) -> Array:
        """(...) the classes in front of (..., 3) places on the head."""
        right, up = np.moveaxis(places @ self.axes[:2].T, -1, 0)
        rows = np.rint((LEVELS[0] - up) / CELL_METRES).astype(int).clip(0, len(LEVELS) - 1)
        columns = np.rint((right - ACROSS[0]) / CELL_METRES).astype(int).clip(0, len(ACROSS) - 1)
        return self.classes[rows, columns]

    def region(self, label: int) -> Array:
        """(levels, across) bool: a class's large blobs that reach the head."""
        return without_speckle(self.classes == label, _NEAR)

    def points(self, label: int) -> Array:
        """(N, 2) the cells of a class's region, to the right and up."""
        rows, columns = self.region(label).nonzero()
        return np.column_stack([ACROSS[columns], LEVELS[rows]])


def without_speckle(region: Array, near: Array, share: float = _LEAST_SHARE) -> Array:
    """(H, W) bool: a region's blobs that reach another, and have a share of the largest's area."""
    _, blobs = cv2.connectedComponents(region.view(np.uint8))
    areas = np.bincount(blobs.ravel())
    areas *= np.bincount(blobs[near], minlength=len(areas)) > 0
    areas[0] = 0
    return (areas > share * areas.max())[blobs]
