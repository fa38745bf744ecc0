"""Which place in the texture each corner of the closed surface takes its colour from."""

from typing import NamedTuple

import numba
import numpy as np

from bodycast_core.arrays import Array

from .graph import Neighbours, nearest_seeds
from .grid import Grid

_SEEN_METRES = 0.01  # how far a vertex may be from a map's depth, and be on that map
_SEAM_METRES = 0.07  # the same along the outline, where the seam is
_STEP_METRES = 0.08  # a larger one is between two things, whose colours must not mix
_LONGEST_CELLS = 6  # of a triangle in the texture


class Located(NamedTuple):
    """Where the vertices are on the maps. Each field is (V,)."""

    sides: Array  # 0 if nearer the front, 1 if nearer the back
    is_seen: Array  # on that map
    is_projected: Array  # that, or on the seam or a step, which stretch the map's colours
    is_sure: Array  # seen, and clear of any jump


def locate_on_maps(grid: Grid, positions: Array) -> Located:
    return Located(*_locate(positions, grid.depths, grid.is_surface, grid.is_clear, grid.is_rim))


def borrow_colours(
    grid: Grid, positions: Array, faces: Array, neighbours: Neighbours, located: Located
) -> Array:
    """(F, 3) the vertex whose colour each corner has: a hidden one takes the nearest sure one's.

    So the chest behind an arm continues the chest, and does not show the arm.
    """
    nearest = nearest_seeds(positions, grid.cell_metres, neighbours, located.is_sure)
    own = np.arange(len(positions), dtype=np.int32)
    sources = np.where(located.is_projected, own, nearest)
    return _corner_sources(faces, sources, positions, located.sides)


@numba.njit(cache=True, nogil=True)
def _locate(
    positions: Array, depths: Array, is_surface: Array, is_clear: Array, is_rim: Array
) -> tuple[Array, Array, Array, Array]:
    sides = np.empty(len(positions), np.uint8)
    is_seen, is_projected, is_sure = np.empty((3, len(positions)), np.bool_)
    for vertex in range(len(positions)):
        column, row = int(positions[vertex, 0] + 0.5), int(positions[vertex, 1] + 0.5)
        depth = positions[vertex, 2]
        side = int(2 * depth > depths[0, row, column] + depths[1, row, column])
        sides[vertex] = side
        distance = abs(depth - depths[side, row, column])
        is_seen[vertex] = distance < _SEEN_METRES and is_surface[side, row, column]
        is_projected[vertex] = distance < (_SEAM_METRES if is_rim[row, column] else _SEEN_METRES)
        if not is_projected[vertex]:
            low = high = depths[side, row, column]
            for y in range(max(row - 1, 0), min(row + 2, depths.shape[1])):
                for x in range(max(column - 1, 0), min(column + 2, depths.shape[2])):
                    low, high = min(low, depths[side, y, x]), max(high, depths[side, y, x])
            is_projected[vertex] = low < depth < high < low + _STEP_METRES
        is_sure[vertex] = is_seen[vertex] and is_clear[side, row, column]
    return sides, is_seen, is_projected, is_sure


@numba.njit(cache=True, nogil=True)
def _corner_sources(faces: Array, sources: Array, positions: Array, sides: Array) -> Array:
    """A corner whose source is far from the first corner's in the texture takes that one."""
    uv_faces = np.empty_like(faces)
    for face in range(len(faces)):
        first = uv_faces[face, 0] = sources[faces[face, 0]]
        for corner in range(1, 3):
            other = sources[faces[face, corner]]
            across = abs(positions[other, 0] - positions[first, 0])
            down = abs(positions[other, 1] - positions[first, 1])
            is_far = sides[other] != sides[first] or max(across, down) > _LONGEST_CELLS
            uv_faces[face, corner] = first if is_far else other
    return uv_faces
