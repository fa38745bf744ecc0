"""The paper's raw scan: each depth map as an open sheet, cut wherever the depth jumps."""

import numpy as np

from bodycast_core.arrays import Array

from .grid import JUMP_SLOPE, Grid


def triangulate(grid: Grid) -> tuple[Array, Array, Array]:
    """(V, 3) float32 positions on the grid, (F, 3) int32 faces, and each vertex's side, 0 or 1."""
    numbers = np.arange(grid.depths.size, dtype=np.int32).reshape(grid.depths.shape)
    inside = grid.coverage > 0.5
    before, after = np.s_[:-1], np.s_[1:]
    triangles = []
    # Each cell has two triangles, each with a right angle and one side along each axis.
    for side, near, far in (
        (0, before, after),
        (0, after, before),
        (1, before, after),
        (1, after, before),
    ):
        corner, beside, above = (near, near), (near, far), (far, near)
        depth = grid.depths[side]
        step = np.maximum(abs(depth[beside] - depth[corner]), abs(depth[above] - depth[corner]))
        kept = inside[corner] & inside[beside] & inside[above]
        kept &= step < 2 * JUMP_SLOPE * grid.cell_metres
        order = (corner, beside, above) if side else (corner, above, beside)
        triangles.append(np.column_stack([numbers[side][each][kept] for each in order]))
    faces = np.vstack(triangles)
    is_used = np.zeros(grid.depths.shape, bool)
    is_used.put(faces, True)
    sides, rows, columns = np.nonzero(is_used)
    positions = np.column_stack([columns, rows, grid.depths[is_used]]).astype(np.float32)
    return positions, (is_used.cumsum(dtype=np.int32) - 1)[faces], sides
