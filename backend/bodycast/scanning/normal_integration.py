"""Normal integration: full-size normals give coarse depth its detail, by least squares."""

import numba
import numpy as np

from bodycast_core.arrays import Array

_ANCHOR = 0.012  # the pull toward the coarse depth; the normals rule below 1 / √this pixels
_STEP_PIXELS = 1.0  # a step this much larger than the normals explain counts half
_ROUNDS, _SWEEPS, _OVERRELAXATION = 4, 16, 1.75


def integrate_normals(depth: Array, normals: Array, mask: Array, intrinsics: Array) -> Array:
    """Integrate (H, W, 3) normals into (H, W) float32 depth that stays near the given one.

    Only pixels of the boolean mask change. Neighbours let go of each other across a step that the
    normals do not explain, such as from an arm to the chest.
    """
    (focal_x, _, centre_x), (_, focal_y, centre_y) = intrinsics[:2]
    y, x = np.ogrid[: depth.shape[0], : depth.shape[1]]
    right, up, toward = np.moveaxis(normals, 2, 0)
    # With the normal n and the ray r in the camera frame, (n · r) ∂ log z / ∂u = -n_x / f.
    facing = right * (x + 0.5 - centre_x) / focal_x - up * (y + 0.5 - centre_y) / focal_y - toward
    usual = depth[mask].mean()
    heights = focal_x * np.log(depth / usual)  # in pixels
    maps = np.stack([heights, facing, -right, up * focal_x / focal_y], dtype=np.float32)
    maps, mask = np.pad(maps, ((0, 0), (1, 1), (1, 1))), np.pad(mask, 1)
    solved = _solve(maps, mask, *np.array(np.nonzero(mask), np.uint32))
    return (usual * np.exp(solved[1:-1, 1:-1] / focal_x)).astype(np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _solve(maps: Array, mask: Array, rows: Array, columns: Array) -> Array:
    """Reweighted Gauss-Seidel. The arrays have an empty border, and the mask is listed too."""
    coarse, facing, slopes = maps[0], maps[1], maps[2:]
    heights = coarse.copy()
    steps = np.empty((len(rows), 5), np.float32)  # a sweep's constant, and neighbours' shares
    # Each pixel's edge to the right and down adds stiffness × step² - 2 × push × step.
    stiffness = np.zeros((2, *mask.shape), np.float32)
    push = np.zeros((2, *mask.shape), np.float32)
    anchor = np.zeros(mask.shape, np.float32)
    for _ in range(_ROUNDS):
        for k in range(len(rows)):
            y, x = rows[k], columns[k]
            anchor[y, x] = _ANCHOR / np.sqrt(1 + ((heights[y, x] - coarse[y, x]) / 4) ** 2)
            for axis in range(2):
                v, u = y + axis, x + 1 - axis
                if mask[v, u]:
                    face = (facing[y, x] + facing[v, u]) / 2
                    wanted = (slopes[axis, y, x] + slopes[axis, v, u]) / 2
                    unexplained = face * (heights[v, u] - heights[y, x]) - wanted
                    weight = 1 / (1 + (unexplained / _STEP_PIXELS) ** 2) ** 2
                    stiffness[axis, y, x] = weight * (face * face + 0.01)
                    push[axis, y, x] = weight * face * wanted
        for k in range(len(rows)):
            y, x = rows[k], columns[k]
            east, west = stiffness[0, y, x], stiffness[0, y, x - 1]
            south, north = stiffness[1, y, x], stiffness[1, y - 1, x]
            pull = anchor[y, x] * coarse[y, x]
            pull += push[0, y, x - 1] - push[0, y, x] + push[1, y - 1, x] - push[1, y, x]
            rate = _OVERRELAXATION / (anchor[y, x] + east + west + south + north)
            for at, value in enumerate((pull, east, west, south, north)):
                steps[k, at] = rate * value
        for _ in range(_SWEEPS):
            for k in range(len(rows)):
                y, x = rows[k], columns[k]
                height = steps[k, 0] + np.float32(1 - _OVERRELAXATION) * heights[y, x]
                height += steps[k, 1] * heights[y, x + 1] + steps[k, 3] * heights[y + 1, x]
                height += steps[k, 4] * heights[y - 1, x]
                heights[y, x] = height + steps[k, 2] * heights[y, x - 1]
    return heights
