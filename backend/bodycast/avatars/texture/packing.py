"""Packing upright rectangles, by the skyline method."""

import numpy as np
from scipy.ndimage import maximum_filter1d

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
    skyline, corners = skyline.copy(), np.zeros_like(sizes)
    for index in np.argsort(-(sizes.prod(1) if by_area else sizes[:, 1]), kind="stable"):
        across, down = sizes[index]
        tops = maximum_filter1d(skyline, across)[across // 2 :][: len(skyline) - across + 1]
        left = tops.argmin()
        corners[index] = left, tops[left]
        skyline[left : left + across] = tops[left] + down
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
