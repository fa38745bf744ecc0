"""Small statistics of colours. Colours are sRGB, from 0 to 255."""

import cv2
import numpy as np

from bodycast_core.arrays import Array

_MEDOID_SAMPLES = 200
_TYPICAL_SPREAD = 35.0


def ramp(values: Array, zero: float, one: float) -> Array:
    """A smooth step from 0 at `zero` to 1 at `one`, which may be the smaller."""
    share = np.clip((values - zero) / (one - zero), 0, 1)
    return share * share * (3 - 2 * share)


def mix(under: Array, over: Array, opacity: Array) -> Array:
    """(..., 3) colours with others over them, at a (...) opacity."""
    return under + (over - under) * opacity[..., None]


def typical_colour(colours: Array, weights: Array) -> Array | None:
    """The (3,) colour of the largest group of (..., 3) colours, or None if they weigh nothing.

    Unlike a mean or a median by channel, it is a colour that is really there.
    """
    total = np.cumsum(weights, dtype=float)
    if not total.size or total[-1] < 1:
        return None
    quantiles = (np.arange(_MEDOID_SAMPLES) + 0.5) / _MEDOID_SAMPLES
    drawn = colours.reshape(-1, 3)[np.searchsorted(total, quantiles * total[-1])].astype(float)
    distances = np.linalg.norm(drawn[:, None] - drawn, axis=2)
    from_medoid = distances[distances.sum(1).argmin()]
    return np.average(drawn, 0, np.exp(-((from_medoid / _TYPICAL_SPREAD) ** 2)))


def likeness(colours: Array, reference: Array) -> Array:
    """(...) from 0 to 1: whether (..., 3) colours could be one surface, in more or less light."""
    ratios = np.log((colours.astype(np.float32) + 12) / (reference.astype(np.float32) + 12))
    red, green, blue = np.moveaxis(ratios, -1, 0)
    return ramp(np.hypot(red - green, green - blue), 0.24, 0.12) * ramp(np.abs(green), 0.85, 0.55)


def local_mean(colours: Array, weights: Array, radius: float) -> Array:
    """(H, W, 3) float32: the weighted mean colour round each pixel, 0 where nothing weighs."""
    size = (2 * round(radius) + 1,) * 2
    weights = weights.astype(np.float32)
    return cv2.blur(colours * weights[..., None], size) / (
        cv2.blur(weights, size)[..., None] + 1e-5
    )


def spread(colours: Array, weights: Array) -> Array:
    """(H, W, 3) float32: the colours where they weigh 1, flowing smoothly into where they weigh 0."""
    height, width = weights.shape
    if max(height, width) == 1:
        return colours
    half = ((width + 1) // 2, (height + 1) // 2)
    coarse_weights = cv2.resize(weights, half, interpolation=cv2.INTER_AREA)
    coarse = cv2.resize(colours * weights[..., None], half, interpolation=cv2.INTER_AREA)
    coarse /= np.maximum(coarse_weights, 1e-12)[..., None]
    coarse = spread(coarse, np.minimum(2 * coarse_weights, 1))
    return mix(cv2.resize(coarse, (width, height)), colours, weights)
