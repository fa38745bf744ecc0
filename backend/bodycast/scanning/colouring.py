"""A scan's texture: the front albedo beside the back's, each projected along the camera's rays."""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.scan import ScanMaps

from .graph import Neighbours, nearest_seeds
from .grid import Grid, nearest_pixels

_SEEN_METRES = 0.01  # how far a vertex may be from a map's depth, and be on that map
_FRINGE_METRES = 0.004  # of the outline, where the photo mixes in the background
_BLEND_METRES = 0.014  # of the outline, over which the back's colours become the front's
_DOUBT_METRES = 0.009  # of a jump, where the colours may be the other surface's
_LONGEST_CELLS = 6  # of a triangle in the texture


@dataclass(frozen=True, eq=False)
class Atlas:
    rgb: Array  # (H, 2 W, 3) uint8
    corner: Array  # (2,) the pixel of the maps at which each half starts

    def uv(self, grid: Grid, positions: Array, sides: Array) -> Array:
        """(V, 2) float32, of (V, 3) positions on the front, 0, or the back, 1."""
        height, width = self.rgb.shape[:2]
        column, row = grid.to_pixels(positions)
        u = np.clip((column - self.corner[0]) / width, 0.5 / width, 0.5 - 0.5 / width)
        v = np.clip(1 - (row - self.corner[1]) / height, 0, 1)
        return np.column_stack([u + np.float32(0.5) * sides, v]).astype(np.float32, copy=False)


def make_atlas(maps: ScanMaps, grid: Grid) -> Atlas:
    """The person's box of both albedos, with no background or step at the outline."""
    last = grid.first_pixel + grid.cell_pixels * grid.coverage.shape[::-1]
    corner = np.maximum(grid.first_pixel, 0).astype(int)
    window = np.s_[corner[1] : int(last[1]), corner[0] : int(last[0])]
    front, back = maps.albedo_front[window], maps.albedo_back[window]
    pixel_metres = grid.cell_metres / grid.cell_pixels.mean()
    person = (maps.mask[window] > 127).view(np.uint8)
    inward = cv2.distanceTransform(person, cv2.DIST_L2, cv2.DIST_MASK_3)
    fringe = max(1.2, _FRINGE_METRES / pixel_metres)
    # What is too thin to have an inside, such as a finger, keeps its middle line.
    is_ridge = (inward > 0) & (inward >= cv2.dilate(inward, np.ones((3, 3), np.uint8)))
    is_doubtful = (inward <= fringe) & ~is_ridge
    sources = nearest_pixels(~is_doubtful)[1]
    front = front.reshape(-1, 3).take(sources, 0)
    own = np.clip((inward - fringe) * np.float32(pixel_metres / _BLEND_METRES), 0, 1)
    return Atlas(np.hstack([front, cv2.blendLinear(back, front, own, 1 - own)]), corner)


def locate_on_maps(grid: Grid, positions: Array) -> tuple[Array, Array, Array]:
    """For each vertex: the nearer side, whether that map shows it, and whether beyond doubt."""
    size = 2 * round(_DOUBT_METRES / grid.cell_metres) + 1
    is_outside = grid.coverage <= 0.5
    # The outline is no jump, however steep the surface is beside it.
    is_rim = cv2.dilate(is_outside.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    is_jump = ~(grid.is_surface | is_rim)
    is_doubtful = np.stack(
        [cv2.dilate(each.view(np.uint8), np.ones((size, size), np.uint8)) > 0 for each in is_jump]
    )
    return _locate(positions, grid.depths, grid.is_surface, is_doubtful)


def borrow_colours(
    grid: Grid, positions: Array, faces: Array, neighbours: Neighbours, located: tuple[Array, ...]
) -> Array:
    """(F, 3) the vertex whose colour each corner has: a hidden one takes the nearest sure one's.

    So the chest behind an arm continues the chest, and does not show the arm.
    """
    sides, is_seen, is_sure = located
    sources = np.where(
        is_seen, np.arange(len(sides), dtype=np.int32), nearest_seeds(neighbours, is_sure)
    )
    return _without_leaps(sources[faces], positions, sides)


@numba.njit(cache=True, nogil=True)
def _locate(
    positions: Array, depths: Array, is_surface: Array, is_doubtful: Array
) -> tuple[Array, Array, Array]:
    sides = np.empty(len(positions), np.uint8)
    is_seen, is_sure = np.empty(len(positions), np.bool_), np.empty(len(positions), np.bool_)
    for vertex in range(len(positions)):
        column, row = int(positions[vertex, 0] + 0.5), int(positions[vertex, 1] + 0.5)
        depth = positions[vertex, 2]
        side = int(2 * depth > depths[0, row, column] + depths[1, row, column])
        sides[vertex] = side
        is_on_map = abs(depth - depths[side, row, column]) < _SEEN_METRES
        is_seen[vertex] = is_on_map and is_surface[side, row, column]
        is_sure[vertex] = is_seen[vertex] and not is_doubtful[side, row, column]
    return sides, is_seen, is_sure


@numba.njit(cache=True, nogil=True)
def _without_leaps(uv_faces: Array, positions: Array, sides: Array) -> Array:
    """A triangle whose corners are far apart in the texture gets the first one's colour alone."""
    for face in range(len(uv_faces)):
        first = uv_faces[face, 0]
        for corner in (1, 2):
            other = uv_faces[face, corner]
            across = abs(positions[other, 0] - positions[first, 0])
            down = abs(positions[other, 1] - positions[first, 1])
            if sides[other] != sides[first] or max(across, down) > _LONGEST_CELLS:
                uv_faces[face, corner] = first
    return uv_faces
