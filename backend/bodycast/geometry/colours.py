"""Statistics of colours, and push-pull filling of pictures. Colours are sRGB, from 0 to 255."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

BLACK = 12.0  # added before colours are divided, as noise swamps the darkest
_BINS = 14  # of a histogram, for each channel
_MEDOID_SAMPLES = 200
_TYPICAL_SPREAD = 35.0


def mix(under: Array, over: Array, opacity: Array) -> Array:
    """(..., 3) colours with others over them, at a (...) opacity."""
    return under + (over - under) * opacity[..., None]


def composite(under: Array, over: Array, opacity: Array) -> Array:
    """Do as `mix` for two (H, W, 3) float32 pictures, several times as fast."""
    opacity = opacity.astype(np.float32, copy=False)
    return cv2.blendLinear(under, over, 1 - opacity, opacity)


def logs_of(colours: Array) -> Array:
    return np.log(np.asarray(colours, np.float32) + np.float32(BLACK))


def colour_distance(differences: Array) -> Array:
    """(...) the lengths of (..., 3) colour differences, faster than `np.linalg.norm`."""
    return np.sqrt(np.square(differences) @ np.ones(3, np.float32))


def typical_colour(colours: Array, weights: Array) -> Array | None:
    """The (3,) colour of the largest group of (..., 3) colours, or None if they weigh under 1.

    Unlike a mean or a median by channel, it is a colour that is really there.
    """
    total = np.cumsum(weights, dtype=float)
    if not total.size or total[-1] < 1:
        return None
    quantiles = (np.arange(_MEDOID_SAMPLES) + 0.5) / _MEDOID_SAMPLES
    drawn = colours.reshape(-1, 3)[np.searchsorted(total, quantiles * total[-1])].astype(float)
    distances = colour_distance(drawn[:, None] - drawn)
    from_medoid = distances[distances.sum(1).argmin()]
    return np.average(drawn, 0, np.exp(-((from_medoid / _TYPICAL_SPREAD) ** 2)))


def likeness(colours: Array, reference: Array, tolerance: float = 1.0) -> Array:
    """(...) from 0 to 1: whether (..., 3) colours could be one surface, in more or less light."""
    red, green, blue = (logs_of(colours[..., k]) - logs_of(reference[k]) for k in range(3))
    tint, light = np.sqrt((red - green) ** 2 + (green - blue) ** 2), np.abs(green)
    return smoothstep(0.24, 0.12, tint / tolerance) * smoothstep(0.85, 0.55, light / tolerance)


def colour_bins(photo: Array) -> Array:
    """(H, W) each pixel's bin in a histogram of uint8 colours, which is finer in the dark."""
    levels = (np.sqrt(np.arange(256) / 256) * _BINS).astype(np.uint8)
    red, green, blue = cv2.split(cv2.LUT(photo, levels))
    return (red.astype(np.intp) * _BINS + green) * _BINS + blue


def colour_chances(bins: Array, votes: Array | None = None, spread: float = 0.5) -> Array:
    """Each bin's share of (N,) pixels, smoothed over a `spread` of bins."""
    counts = np.bincount(bins, votes, _BINS**3).reshape((_BINS,) * 3)
    return gaussian_filter(counts / (counts.sum() + 1e-9), spread).astype(np.float32).ravel()


def push_pull_fill(colours: Array, weights: Array) -> Array:
    """Fill a picture by push-pull: (H, W, 3) float32, unchanged where the weights are 1."""
    height, width = weights.shape
    if max(height, width) == 1:
        return colours
    coarse = push_pull_fill(*_shrink(colours, weights, ((width + 1) // 2, (height + 1) // 2)))
    return mix(cv2.resize(coarse, (width, height)), colours, weights)


def local_mean(colours: Array, weights: Array, cell: float) -> Array:
    """(H, W, 3) float32: the weighted mean colour round each pixel, in cells of so many pixels."""
    size = weights.shape[::-1]
    cells = tuple(max(round(side / cell), 1) for side in size)
    coarse, coarse_weights = _shrink(colours, weights.astype(np.float32), cells)
    return cv2.resize(push_pull_fill(coarse, coarse_weights), size)


def _shrink(colours: Array, weights: Array, size: tuple[int, ...]) -> tuple[Array, Array]:
    coarse_weights = cv2.resize(weights, size, interpolation=cv2.INTER_AREA)
    coarse = cv2.resize(colours * weights[..., None], size, interpolation=cv2.INTER_AREA)
    return coarse / np.maximum(coarse_weights, 1e-12)[..., None], np.minimum(2 * coarse_weights, 1)
