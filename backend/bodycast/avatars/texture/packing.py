"""Packing upright rectangles, by the skyline method."""

import numba
import numpy as np

from bodycast_core.arrays import Array

CELLS = 256  # along the atlas's side: rectangles start and end on this grid, whatever its texels
_MARGIN_CELLS = 1.5  # across each rectangle, half on each side of its island
_MOST_GAIN = 1.1

Packed = tuple[float, Array, Array]  # the cells for a unit of extent, (N, 2) corners and sizes


def pack_strip(sizes: Array, skyline: Array, by_area: bool = False) -> Array:
    """(N, 2) top left corners for (N, 2) whole widths and heights, below a (W,) skyline.

    Each in turn goes as high as it fits, the tallest or the largest first. None may be wider
    than the strip.
    """
    order = np.argsort(-(sizes.prod(1) if by_area else sizes[:, 1]), kind="stable")
    return _stack(np.ascontiguousarray(sizes), order, skyline.copy())


@numba.njit(cache=True, nogil=True)
def _stack(sizes: Array, order: Array, skyline: Array) -> Array:
    corners = np.zeros_like(sizes)
    for index in order:
        across, left, top = sizes[index, 0], 0, np.inf
        for start in range(len(skyline) - across + 1):
            if start and skyline[start - 1] <= skyline[start]:
                continue  # it fits as high a cell to the left
            highest = 0
            for column in range(start, start + across):
                highest = max(highest, skyline[column])
            if highest < top:
                left, top = start, highest
        corners[index, 0], corners[index, 1] = left, top
        for column in range(left, left + across):
            skyline[column] = top + sizes[index, 1]
    return corners


def pack_square(extents: Array, share: float = 1.0, before: Packed | None = None) -> Packed:
    """Fit islands of (N, 2) extents into the atlas, below any that were packed before.

    They are as large as they go, up to a share of its area, and little larger than those.
    """
    skyline = np.zeros(CELLS, int)
    for left, top, across, down in np.hstack(before[1:]) if before else ():
        skyline[left : left + across] = skyline[left : left + across].clip(top + down)
    room = min(share * CELLS**2, 0.9 * (CELLS - skyline).sum())
    fullest = min(np.sqrt(room / extents.prod(1).sum()), (CELLS - 2) / extents.max())
    fullest = min(fullest, _MOST_GAIN * before[0]) if before else fullest

    def packed(step: int) -> Packed:
        scale = fullest * 0.99**step
        sizes = np.ceil(scale * extents + _MARGIN_CELLS).astype(int)
        return scale, pack_strip(sizes, skyline, by_area=step % 2 == 1), sizes

    # A larger scale may fit where a smaller does not, so this is no bisection.
    return next(each for each in map(packed, range(400)) if (each[1] + each[2]).max() <= CELLS)
