"""The air that two depth maps hide, such as that between an arm and the chest behind it.

Between front and back a ray may leave the person and enter them again. Space counts as solid if a
ball covers it that fits between the maps and rests on a surface that they show. So an arm gets
a round back and the chest goes on behind it, while the sheet that joins them touches no ball.
"""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from bodycast_core.arrays import Array

from .grid import Grid

_VOXEL_METRES = 0.012
_MOST_VOXELS = 4_000_000  # more get larger voxels
_LARGEST_RADIUS = 14  # of a ball, in voxels
_LEAST_SQUARE = 2  # of a radius
_BONE_RADIUS = 2
_FAR = _LARGEST_RADIUS**2


@dataclass(frozen=True, eq=False)
class Gaps:
    """Coarse voxels. The first one's centre is on the grid's first ray, at `first_depth`."""

    air: Array  # (H, W, D) float32, from -1 in the solid to 1 outside it
    cells: float  # a voxel's size in the grid's cells
    metres: float  # and in depth
    first_depth: float


def find_gaps(grid: Grid, bones_camera: Array) -> Gaps:
    """(B, 2, 3) bones are solid too: they keep a hand joined whose arm is hidden behind it."""
    inside = grid.coverage > 0.5
    near, far = float(grid.depths[0][inside].min()), float(grid.depths[1][inside].max())
    volume = inside.size * grid.cell_metres**2 * (far - near)
    metres = max(_VOXEL_METRES, grid.cell_metres, (volume / _MOST_VOXELS) ** (1 / 3))
    cells, first_depth = metres / grid.cell_metres, near - 3 * metres
    height, width = (int(side / cells) + 3 for side in inside.shape)
    shape = height, width, int((far - first_depth) / metres) + 5
    levels = (grid.depths - first_depth) / metres
    to_outside = _lower_envelope(_between(levels, inside, cells, shape))
    to_surface = _lower_envelope(_marked(levels, grid.is_clear, cells, shape))

    # The largest ball round a voxel rests on a seen surface if nothing else is nearer. At a jump
    # it would only touch the surface's edge, so there the surface carries the smallest balls.
    balls = _marked(levels, grid.is_surface, cells, shape) - np.int16(_LEAST_SQUARE)
    np.minimum(balls, -to_surface, out=balls, where=to_surface <= to_outside)
    shares = np.linspace(0, 1, 64)[:, None, None]
    along = (shares * bones_camera[:, 0] + (1 - shares) * bones_camera[:, 1]).reshape(-1, 3)
    column, row, depth = grid.from_camera(along[along[:, 2] > 0]).T
    voxels = np.rint([row / cells, column / cells, (depth - first_depth) / metres]).astype(int)
    voxels = voxels[:, ((voxels.T >= 0) & (shape > voxels.T)).all(1)]
    balls[*voxels] = np.minimum(balls[*voxels], -(_BONE_RADIUS**2))
    return Gaps(_softened(_lower_envelope(balls)), cells, metres, first_depth)


@numba.njit(cache=True, nogil=True)
def _marked(levels: Array, is_marked: Array, cells: float, shape: tuple[int, int, int]) -> Array:
    """A volume that is 0 at some of the (2, H, W) front and back points, and far elsewhere."""
    volume = np.full(shape, _FAR, np.int16)
    for side, row, column in np.ndindex(is_marked.shape):
        if is_marked[side, row, column]:
            volume[round(row / cells), round(column / cells), round(levels[side, row, column])] = 0
    return volume


@numba.njit(cache=True, nogil=True)
def _between(levels: Array, inside: Array, cells: float, shape: tuple[int, int, int]) -> Array:
    """A volume that is far between front and back, and 0 elsewhere."""
    volume = np.zeros(shape, np.int16)
    for y, x in np.ndindex(shape[:2]):
        row, column = round(y * cells), round(x * cells)
        if row < inside.shape[0] and column < inside.shape[1] and inside[row, column]:
            volume[y, x, int(levels[0, row, column]) + 1 : int(levels[1, row, column]) + 1] = _FAR
    return volume


def _lower_envelope(values: Array) -> Array:
    """At each voxel, the least of another's value plus the squared distance to that one."""
    shape = values.shape
    for length in shape:  # each transposition brings the next axis first
        values = cv2.transpose(_envelope_of_rows(values.reshape(length, -1)))
    return values.reshape(shape)


@numba.njit(cache=True, nogil=True)
def _envelope_of_rows(rows: Array) -> Array:
    least = rows.copy()
    reach = _LARGEST_RADIUS + 2
    for row in range(len(rows)):
        target = least[row]
        for other in range(max(0, row - reach), min(len(rows), row + reach + 1)):
            source, square = rows[other], np.int16((row - other) ** 2)
            for k in range(len(target)):
                target[k] = min(target[k], np.int16(source[k] + square))
    return least


def _softened(powers: Array) -> Array:
    """A smooth field, from each voxel's squared distance to a ball's centre less its radius's."""
    air = np.clip(powers * np.float32(0.25), -1, 1)
    shape = air.shape
    weights = np.array([1, 4, 6, 4, 1], np.float32) / 16
    for length in shape:
        rows = air.reshape(length, -1)
        air = cv2.transpose(cv2.filter2D(rows, -1, weights, borderType=cv2.BORDER_REPLICATE))
    return air.reshape(shape)
