"""How cloth hangs: level by level, on the convex hull of what it falls from."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter1d

from bodycast_core.arrays import Array
from bodycast_core.geometry.rotations import unit

_ROW_METRES = 0.015
_ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
_OUTWARD = np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)])


def hull_radii(
    spokes: Array, levels: Array, solid: Array, taper: float | Callable[[Array], Array]
) -> Array:
    """(N,) how far from an axis the cloth lies, in the directions of (N, 2) spokes.

    Levels are metres down the axis. The cloth goes round the (N,) solid points, and narrows by at
    most `taper` a metre, which may be a function of the level.
    """
    rows = (levels - levels[solid].min()) / _ROW_METRES
    heights = np.arange(int(rows.max()) + 2)
    order = np.flatnonzero(solid)[np.argsort(rows[solid])]
    filled, starts = np.unique(np.rint(rows[order]).astype(int), return_index=True)
    support = np.zeros((len(heights), len(_ANGLES)))
    support[filled] = np.maximum.reduceat(spokes[order] @ _OUTWARD.T, starts)
    support[:-1] = np.maximum(support[:-1], support[1:] - 0.004)  # a row may miss a side
    slopes = taper(levels[solid].min() + heights * _ROW_METRES) if callable(taper) else taper
    loss = np.cumsum(slopes * np.full(len(heights), _ROW_METRES))[:, None]
    support = np.maximum.accumulate(support + loss) - loss
    support = gaussian_filter1d(support, 1.3, 0, mode="nearest").clip(0.005)
    above, share = np.divmod(rows.clip(0), 1)
    upper, lower = support[above.astype(int)], support[above.astype(int) + 1]
    cosines = (unit(spokes) @ _OUTWARD.T).clip(1e-3)
    return ((upper + share[:, None] * (lower - upper)) / cosines).min(1)


def fall(
    points: Array,
    axis: Array,
    levels: Array,
    solid: Array,
    taper: float | Callable[[Array], Array],
) -> Array:
    """(N, 3) moves that take points level with an upright (N, 3) or (3,) axis onto their hull."""
    spokes = (points - axis) * (1, 0, 1)
    return unit(spokes) * hull_radii(spokes[:, ::2], levels, solid, taper)[:, None] - spokes
