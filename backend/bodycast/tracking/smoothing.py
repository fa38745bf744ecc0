"""Smoothing curves that have gaps, by normalized convolution."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from bodycast_core.arrays import Array

_BRIDGING_SECONDS = 0.3


def smoothed(values: Array, seen: Array, times: Array, seconds: float) -> Array:
    """Blur the seen rows of (T, K) values. Short gaps are bridged, and in long ones they fade."""
    step = np.median(np.diff(times))
    weighted = np.column_stack([values * seen[:, None], seen])
    near, far = (
        gaussian_filter1d(weighted, each / step, 0) for each in (seconds, _BRIDGING_SECONDS)
    )
    bridged = far[:, :-1] / np.maximum(far[:, -1:], 0.3)
    return (near[:, :-1] + 0.05 * bridged) / (near[:, -1:] + 0.05)
