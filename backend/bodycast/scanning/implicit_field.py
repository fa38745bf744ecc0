"""The person as an implicit field, negative inside, sampled evenly along the grid's rays."""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from bodycast_core.arrays import Array

from ..geometry.distance_transforms import nearest_inside
from .gaps import Gaps
from .grid import JUMP_SLOPE, Grid, blurred

_LEAST_LEVEL_METRES = 0.006  # between samples. Depth stays exact; only the sides are coarser
_MOST_LEVELS = 1000
_OUTLINE_SIGMAS = (1.3, 4.0)  # cells
_STEADYING_SIGMA = 1.8  # cells
_RIM_METRES = 0.05  # the most that the seam's rounding takes from each side's depth
_RIM_SHARPNESS = 3.0  # the rounding's depth over its width
_AIR_GAIN = 40.0


@dataclass(frozen=True, eq=False)
class ImplicitField:
    """Each ray has samples only where the surface may pass, from its first level to its last."""

    first_levels: Array  # (H, W) int32
    starts: Array  # (H * W + 1,) int64: where each ray's samples are in `values`
    values: Array  # (N,) float32. Near the surface, a parabola of the level with curvature 2
    first_depth: float  # metres, of level 0
    level_metres: float


def build_field(grid: Grid, gaps: Gaps) -> ImplicitField:
    """Build the field of what is between the maps and not in the gaps, with a rounded rim."""
    inward = _metres_inside_outline(grid)
    is_near = (inward > -1.5 * grid.cell_metres) & (grid.depths[0] > 0)
    middle, half = _middle_and_half(grid, inward)
    near, far = float((middle - half)[is_near].min()), float((middle + half)[is_near].max())
    level_metres = max(_LEAST_LEVEL_METRES, grid.cell_metres, (far - near) / _MOST_LEVELS)
    first_depth = near - 4 * level_metres
    middle = (middle - first_depth) / level_metres
    # Anything thinner could slip between samples, or part from the next ray's share of it.
    step = np.minimum(
        sum(map(np.abs, np.gradient(middle))), JUMP_SLOPE * grid.cell_metres / level_metres
    )
    half = np.maximum(half / level_metres, 0.75 + 0.6 * step)

    # A rim whose squared thickness grows in step with the distance from the outline is round.
    rim = np.minimum(half, _RIM_METRES / level_metres)
    across = np.clip(_RIM_SHARPNESS * inward / level_metres / rim, -1, 1)
    squares = rim**2 * across * (2 - np.abs(across))
    is_solid, around = is_near & (squares > 0), np.ones((3, 3), np.uint8)
    reach = half + np.float32(0.01)  # each ray starts and ends outside, however it is rounded
    first = cv2.erode(np.where(is_solid, middle - reach, np.float32(1e6)), around).astype(np.int32)
    last = cv2.dilate(np.where(is_solid, middle + reach, np.float32(0)), around).astype(np.int32)
    starts = np.append(0, np.maximum(last + 2 - first, 0).cumsum())
    values = _sample(
        first,
        starts,
        middle,
        half - rim,
        np.where(is_solid, squares, np.minimum(squares, np.float32(-1e-3))),
        gaps.air,
        gaps.cells,
        (first_depth - gaps.first_depth) / gaps.metres,
        level_metres / gaps.metres,
    )
    return ImplicitField(first, starts, values, first_depth, level_metres)


def _metres_inside_outline(grid: Grid) -> Array:
    """(H, W) signed distance from an outline that is free of the pixels' staircase."""
    close, wide = (_cells_inside(grid.coverage, sigma) for sigma in _OUTLINE_SIGMAS)
    # The wide blur knows better where it differs by no more than a step of the staircase.
    change = wide - close
    close += change * np.exp(-(np.square(change * np.float32(grid.cell_pixels.mean() / 0.8)) ** 2))
    distances, nearest = nearest_inside(close < 1)
    deep = blurred(distances + close.take(nearest), 1.5)
    share = np.clip(deep - 1, 0, 1)
    return (close + share * (deep - close)) * np.float32(grid.cell_metres)


def _cells_inside(coverage: Array, sigma: float) -> Array:
    """The signed distance from the blurred outline, exact to about `sigma` from a straight one."""
    smooth = blurred(coverage, sigma)
    # Twice the blur, less the blur of the blur, thins no finger and fills no gap between two.
    level = 2 * smooth - blurred(smooth, sigma) - 0.5
    return level * (1 + 1.2 * level**2) * np.float32(sigma / 0.516)


def _middle_and_half(grid: Grid, inward: Array) -> tuple[Array, Array]:
    """Mid-depth and half the thickness. Both are blurred at the outline and at jumps.

    Depth changes fastest there, so the pixels' staircase would show as ribs along the rays.
    """
    at_outline = np.clip(1.5 - inward / np.float32(2 * grid.cell_metres), 0, 1)
    weights = blurred(grid.coverage, _STEADYING_SIGMA)

    def steadied(depth: Array, is_surface: Array) -> Array:
        at_jump = 3 * blurred(((grid.coverage > 0.5) & ~is_surface).astype(np.float32), 1.2)
        share = np.minimum(at_outline + at_jump, 1) * (weights > 1e-4)
        steady = blurred(depth * grid.coverage, _STEADYING_SIGMA) / np.maximum(weights, 1e-4)
        return depth + share * (steady - depth)

    front, back = map(steadied, grid.depths, grid.is_surface)
    return (front + back) / 2, np.maximum(back - front, 0) / 2


@numba.njit(cache=True, nogil=True, fastmath=True)
def _sample(
    first_levels: Array,
    starts: Array,
    middle: Array,  # (H, W) in levels, as are the next two
    flat: Array,  # half the thickness of the part that is not rounded
    squares: Array,  # the square of the rest
    air: Array,
    voxel_cells: float,
    first_voxel: float,  # where level 0 is in `air`
    voxels_per_level: float,
) -> Array:
    values = np.empty(starts[-1], np.float32)
    height, width = first_levels.shape
    voxel_count = air.shape[2]
    ray_air = np.empty(voxel_count, np.float32)
    for row in range(height):
        for column in range(width):
            ray = values[starts[row * width + column] : starts[row * width + column + 1]]
            if len(ray) == 0:
                continue
            first = first_levels[row, column]
            centre = np.float32(middle[row, column] - first)
            ray_flat, square = flat[row, column], squares[row, column]
            for k in range(len(ray)):
                ray[k] = max(abs(np.float32(k) - centre) - ray_flat, np.float32(0)) ** 2 - square

            start = first_voxel + first * voxels_per_level
            low = min(max(int(start), 0), voxel_count - 2)
            high = min(max(int(start + len(ray) * voxels_per_level), low), voxel_count - 2)
            y, x = int(row / voxel_cells), int(column / voxel_cells)
            down, right = row / voxel_cells - y, column / voxel_cells - x
            for z in range(low, high + 2):
                upper = air[y, x, z] + right * (air[y, x + 1, z] - air[y, x, z])
                lower = air[y + 1, x, z] + right * (air[y + 1, x + 1, z] - air[y + 1, x, z])
                ray_air[z] = upper + down * (lower - upper)
            for k in range(len(ray)):
                place = min(max(start + k * voxels_per_level, low), high + 1)
                z = min(int(place), high)
                here = ray_air[z] + (place - z) * (ray_air[z + 1] - ray_air[z])
                # The cube makes the solid's own field the larger one well before a surface.
                ray[k] = max(ray[k], _AIR_GAIN * here * (1 + 8 * here * here))
    return values
