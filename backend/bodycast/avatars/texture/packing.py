"""Packing upright rectangles, by the skyline method."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from bodycast_core.arrays import Array

CELLS = 256  # along the atlas's side: rectangles start and end on this grid, whatever its texels
_MARGIN_CELLS = 1.5  # across each rectangle, half on each side of its island


def pack_strip(sizes: Array, width: int) -> Array:
    """(N, 2) top left corners for (N, 2) whole widths and heights, in as short a strip as may be.

    The tallest, the widest or the largest go first, whichever does best. None may be wider than
    the strip.
    """
    orders = (np.argsort(-key, kind="stable") for key in (*sizes.T, sizes.prod(1)))
    tried = (_skyline(sizes, width, order) for order in orders)
    return min(tried, key=lambda corners: (corners + sizes)[:, 1].max())


def _skyline(sizes: Array, width: int, order: Array) -> Array:
    """Put each rectangle in turn as high as it fits."""
    skyline, corners = np.zeros(width, int), np.zeros_like(sizes)
    for index in order:
        across, down = sizes[index]
        tops = maximum_filter1d(skyline, across)[across // 2 :][: width - across + 1]
        left = tops.argmin()
        corners[index] = left, tops[left]
        skyline[left : left + across] = tops[left] + down
    return corners


def pack_square(extents: Array) -> tuple[float, Array, Array]:
    """Fit islands of (N, 2) extents into the atlas, as large as they go.

    The answer is the cells for a unit of extent, and the rectangles' (N, 2) corners and sizes.
    """

    def packed(scale: float) -> tuple[float, Array, Array]:
        sizes = np.ceil(scale * extents + _MARGIN_CELLS).astype(int)
        return scale, pack_strip(sizes, CELLS), sizes

    fullest = min(CELLS / np.sqrt(extents.prod(1).sum()), (CELLS - 2) / extents.max())
    # A larger scale may fit where a smaller does not, so this is no bisection.
    tried = (packed(fullest * 0.985**step) for step in range(3, 300))
    return next(each for each in tried if (each[1] + each[2]).max() <= CELLS)
