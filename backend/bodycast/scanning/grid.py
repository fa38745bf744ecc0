"""The two depth maps on a grid of rays, as far apart as the mesh's vertices will be."""

from dataclasses import dataclass

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.records.scan import ScanMaps

from ..geometry.windows import window_around

MARGIN = 4  # empty cells round the person
MOST_CELLS = 500_000  # on the person; more get a coarser grid
JUMP_SLOPE = 3.5  # depth per unit across. Anything steeper is a jump between two surfaces
_RAMP_METRES, _RAMP_SLOPE = 0.012, 2.5  # so is a slope that lasts this far to both sides
_CLEARANCE_METRES = 0.012


@dataclass(frozen=True, eq=False)
class Grid:
    """H by W rays. A position on it is (column, row, depth), with rays at whole numbers."""

    coverage: Array  # (H, W) float32: the share of each cell that the person covers
    depths: Array  # (2, H, W) float32 metres, front and back, continued a little past the outline
    is_surface: Array  # (2, H, W) bool: on the person, and on no jump
    is_clear: Array  # (2, H, W) bool: that, and not near one either
    is_rim: Array  # (H, W) bool: outside the outline or just within it
    cell_metres: float  # at the person's distance
    cell_pixels: Array  # (2,) a cell's width and height
    first_pixel: Array  # (2,) where in the maps the first ray is
    intrinsics: Array  # (3, 3), of the maps

    def to_camera(self, positions: Array) -> Array:
        """(N, 3) float32 points, from (N, 3) positions."""
        focal, centre = self.intrinsics.diagonal()[:2], self.intrinsics[:2, 2]
        scales, offsets = self.cell_pixels / focal, (self.first_pixel - centre) / focal
        points = positions.astype(np.float32)
        for axis in range(2):
            points[:, axis] *= scales[axis]
            points[:, axis] += offsets[axis]
            points[:, axis] *= points[:, 2]
        return points

    def from_camera(self, points_camera: Array) -> Array:
        """(..., 3) positions, from points."""
        depths = points_camera[..., 2:]
        pixels = points_camera @ self.intrinsics[:2].T / depths
        return np.concatenate([(pixels - self.first_pixel) / self.cell_pixels, depths], -1)


def sample_grid(maps: ScanMaps, intrinsics: Array, detail_metres: float) -> Grid:
    """Average the maps over cells of `detail_metres`, or of one pixel if that is larger."""
    person = (maps.mask > 127) & (maps.depth_front > 0)
    person &= np.isfinite(maps.depth_front + maps.depth_back)
    if not person.any():
        raise BodycastError("The scan is empty: no pixel was taken for the person.")
    window = rows, columns = window_around(person)
    person = person[window]
    height, width = person.shape
    pixel_metres = float(maps.depth_front[window][person].mean()) / intrinsics[0, 0]
    pixels = max(1, detail_metres / pixel_metres, np.sqrt(person.sum() / MOST_CELLS))
    size = max(1, round(width / pixels)), max(1, round(height / pixels))

    def cells(picture: Array) -> Array:
        # Averaging over areas would shift each cell a little, and so put ripples on every slope.
        values: Array = picture.astype(np.float32)
        if pixels > 1:
            values = cv2.GaussianBlur(values, (0, 0), 0.35 * np.sqrt(pixels**2 - 1) + 0.01)
        return np.pad(cv2.resize(values, size), MARGIN)

    coverage = cells(person)
    sums = [cells(np.where(person, d[window], 0)) for d in (maps.depth_front, maps.depth_back)]
    depths = np.stack([_continued(each, coverage) for each in sums])
    np.maximum(depths[0], depths[1], out=depths[1])  # the compiled code's indices rely on it
    cell_pixels = np.divide((width, height), size)
    cell_metres = float(pixels * pixel_metres)
    inside = coverage > 0.5
    is_surface = inside & [~_on_jump(each, inside, cell_metres) for each in depths]
    is_rim = _grown(~inside, 2)  # the outline is no jump, however steep the surface beside it
    clearance = round(_CLEARANCE_METRES / cell_metres)
    return Grid(
        coverage=coverage,
        depths=depths,
        is_surface=is_surface,
        is_clear=is_surface & [~_grown(~(each | is_rim), clearance) for each in is_surface],
        is_rim=is_rim,
        cell_metres=cell_metres,
        cell_pixels=cell_pixels,
        first_pixel=np.array([columns.start, rows.start]) + (0.5 - MARGIN) * cell_pixels,
        intrinsics=intrinsics,
    )


def blurred(picture: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(picture, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT)


def _grown(region: Array, cells: int) -> Array:
    return cv2.dilate(region.view(np.uint8), np.ones((2 * cells + 1,) * 2, np.uint8)) > 0


def _continued(sums: Array, coverage: Array) -> Array:
    """Mean depths. A cell that is hardly covered takes its neighbours'."""
    nearby = 1e-3
    weights = coverage + nearby * blurred(coverage, 1.2)
    return (sums + nearby * blurred(sums, 1.2)) / np.maximum(weights, 1e-30)


def _on_jump(depth: Array, inside: Array, cell_metres: float) -> Array:
    """(H, W): steep, or partway up a jump that a network has blurred into terraces."""
    size = 2 * max(1, round(_RAMP_METRES / cell_metres)) + 1
    around = np.ones((size, size), np.uint8)
    nearest = cv2.erode(np.where(inside, depth, np.float32(1e6)), around)
    farthest = cv2.dilate(np.where(inside, depth, np.float32(0)), around)
    is_partway = (
        np.minimum(depth - nearest, farthest - depth) > _RAMP_SLOPE * size / 2 * cell_metres
    )
    return is_partway | (_steepest_step(depth, inside) > JUMP_SLOPE * cell_metres)


def _steepest_step(depth: Array, inside: Array) -> Array:
    """(H, W): the largest difference from a neighbour on the person."""
    steepest = np.zeros_like(depth)
    for before, after in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        step = np.abs(depth[after] - depth[before]) * (inside[after] & inside[before])
        for side in (before, after):
            np.maximum(steepest[side], step, out=steepest[side])
    return steepest
