"""A scan's texture: the front albedo beside the back's, each projected along the camera's rays.

The few pixels along the outline are stretched over the person's whole side, so they get care.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.scan import ScanMaps

from ..geometry.colours import push_pull_fill
from .grid import Grid

_FRINGE_METRES = 0.004  # inside the outline, where the photo mixes in the background
_SPILL_METRES = 0.011  # how far the mask may reach over the background
_BLEND_METRES = 0.014  # over which the back's colours become the front's
_CELL_METRES = 0.008  # of the smooth colours that replace the fringe


@dataclass(frozen=True, eq=False)
class Atlas:
    rgb: Array  # (H, 2 W, 3) uint8
    corner: Array  # (2,) the pixel of the maps at which each half starts

    def uv(self, grid: Grid, positions: Array, sides: Array) -> Array:
        """(V, 2) float32, of (V, 3) positions on the front, 0, or the back, 1."""
        height, width = self.rgb.shape[:2]
        scales, offsets = grid.cell_pixels.tolist(), (grid.first_pixel - self.corner).tolist()
        column, row = (positions[:, axis] * scales[axis] + offsets[axis] for axis in range(2))
        uv = np.empty((len(positions), 2), np.float32)
        uv[:, 0] = np.clip(column, 0.5, width / 2 - 0.5) / width + sides.astype(np.float32) / 2
        uv[:, 1] = 1 - np.clip(row, 0.5, height - 0.5) / height
        return uv


def make_atlas(maps: ScanMaps, grid: Grid, photo: Array | None) -> Atlas:
    """The person's box of both albedos. The photo, if given, tells what the background is like."""
    last = grid.first_pixel + grid.cell_pixels * grid.coverage.shape[::-1]
    corner = np.maximum(grid.first_pixel, 0).astype(int)
    window = np.s_[corner[1] : int(last[1]), corner[0] : int(last[0])]
    pixel_metres = grid.cell_metres / grid.cell_pixels.mean()
    cell = max(2, round(_CELL_METRES / pixel_metres))
    person = maps.mask[window] > 127
    inward = cv2.distanceTransform(person.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)
    fringe = max(1.2, _FRINGE_METRES / pixel_metres)
    own = np.clip(inward - np.float32(fringe - 0.5), 0, 1)
    if photo is not None:
        own *= _unlike_background(photo[window], inward, _SPILL_METRES / pixel_metres, cell)
    # What is too thin to have an inside, such as a finger, keeps its middle line.
    own[person & (inward >= cv2.dilate(inward, np.ones((5, 5), np.uint8)))] = 1

    front = maps.albedo_front[window]
    front = cv2.blendLinear(front, _smooth_colours(front, own, cell), own, 1 - own)
    own = np.clip((inward - fringe) * np.float32(pixel_metres / _BLEND_METRES), 0, 1)
    back = cv2.blendLinear(maps.albedo_back[window], front, own, 1 - own)
    return Atlas(np.hstack([front, back]), corner)


def _unlike_background(photo: Array, inward: Array, reach: float, cell: int) -> Array:
    """(H, W) float32, 0 where a pixel near the outline has the colour outside, not that inside."""
    unlike = np.ones_like(inward)
    is_outside, is_deep = inward == 0, inward > reach
    if is_outside.any() and is_deep.any():
        band = np.flatnonzero(~(is_outside | is_deep))
        colours = photo.reshape(-1, 3).take(band, 0).astype(np.float32)
        to_outside, to_inside = (
            np.abs(_smooth_colours(photo, where, cell).reshape(-1, 3).take(band, 0) - colours).sum(
                1
            )
            for where in (is_outside, is_deep)
        )
        unlike.put(band, np.clip(5 * (to_outside + 8) / (to_outside + to_inside + 8) - 2, 0, 1))
    return cv2.blur(cv2.erode(unlike, np.ones((3, 3), np.uint8)), (3, 3))


def _smooth_colours(rgb: Array, weights: Array, cell: int) -> Array:
    """(H, W, 3) uint8: mean colours in cells of so many pixels, flowing on where none weighs."""
    shares = cv2.convertScaleAbs(weights.astype(np.float32), alpha=255)
    weighted = cv2.multiply(rgb, cv2.cvtColor(shares, cv2.COLOR_GRAY2RGB), scale=1 / 255)
    height, width = shares.shape
    room = 0, -height % cell, 0, -width % cell  # whole cells are the fastest to average
    size = -(-width // cell), -(-height // cell)
    sums, totals = (
        cv2.resize(
            cv2.copyMakeBorder(each, *room, cv2.BORDER_CONSTANT),
            size,
            interpolation=cv2.INTER_AREA,
        ).astype(np.float32)
        for each in (weighted, shares)
    )
    means = push_pull_fill(
        sums * (255 / np.maximum(totals, 1))[..., None], np.clip(totals / 48 - 0.2, 0, 1)
    )
    return cv2.resize(cv2.convertScaleAbs(means), None, fx=cell, fy=cell)[:height, :width]
