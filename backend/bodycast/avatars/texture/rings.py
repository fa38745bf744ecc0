"""Statistics of a chart's rows, which are rings round a part of the body."""

import numpy as np
from scipy.ndimage import median_filter

from bodycast_core.arrays import Array


def nearest_rows(has_sources: Array) -> Array:
    """(H,) the nearest row to each for which the (H,) condition holds."""
    rows = np.flatnonzero(has_sources)
    return rows[np.abs(np.arange(len(has_sources))[:, None] - rows).argmin(1)]


def ring_quantiles(means: Array, votes: Array, share: float, smoothing: int) -> Array:
    """(H, C) each ring's value at a quantile of brightness, from (L, H, W, C) layers and votes.

    `smoothing` is an odd row count.
    """
    _, height, _, channels = means.shape
    means = means[:, :, ::4].swapaxes(0, 1).reshape(height, -1, channels)
    votes = votes[:, :, ::4].swapaxes(0, 1).reshape(height, -1)
    order = np.argsort(means @ np.ones(channels, np.float32), 1)
    running = np.take_along_axis(votes, order, 1).cumsum(1)
    rows = np.arange(height)
    chosen = means[rows, order[rows, (running >= share * running[:, -1:]).argmax(1)]]
    well_seen = running[:, -1] >= 0.15 * running[:, -1].max()
    return median_filter(chosen[nearest_rows(well_seen)], (smoothing, 1), mode="mirror")
