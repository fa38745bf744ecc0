"""Where a picture may show one stretch of the body in place of another that lies behind it."""

import numba
import numpy as np

from bodycast_core.arrays import Array

_UNRELATED_METRES = 0.12  # points farther apart on the body do not share their colour


@numba.njit(cache=True, nogil=True)
def clear_of_occluders(depth: Array, rest_points: Array, margin: float) -> Array:
    """(H, W): 0 within some pixels of the outline of a nearer, unrelated stretch of surface."""
    height, width = depth.shape
    clear = np.ones((height, width), np.float32)
    for row in range(1, height - 1):
        for column in range(1, width - 1):
            here = depth[row, column]
            is_outline = False
            for y, x in (
                (row - 1, column),
                (row + 1, column),
                (row, column - 1),
                (row, column + 1),
            ):
                if depth[y, x] > here and _are_unrelated(rest_points, row, column, y, x):
                    is_outline = True
            if not is_outline:
                continue
            reach = int(margin) + 1
            for y in range(max(row - reach, 0), min(row + reach + 1, height)):
                for x in range(max(column - reach, 0), min(column + reach + 1, width)):
                    if depth[y, x] > here - 0.02 and _are_unrelated(
                        rest_points, row, column, y, x
                    ):
                        distance = np.sqrt((y - row) ** 2 + (x - column) ** 2) / margin
                        clear[y, x] = min(clear[y, x], max(3 * distance - 2, 0.0))
    return clear


@numba.njit(cache=True, nogil=True, inline="always")
def _are_unrelated(points: Array, row: int, column: int, y: int, x: int) -> bool:
    squared = 0.0
    for axis in range(3):
        squared += (points[row, column, axis] - points[y, x, axis]) ** 2
    return squared > _UNRELATED_METRES**2
