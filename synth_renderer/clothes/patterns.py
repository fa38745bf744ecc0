"""Colours, prints and repeating patterns, for cloth and for everything else that is painted."""

import colorsys

import numpy as np

from bodycast_core.arrays import Array

from ..assets.images import read_tile
from ..assets.library import Library
from ..common.pixels import resample
from ..common.rng import Rng

_TILE = 64
_BRIGHT_HUES = [(0.96, 1.02), (0.96, 1.02), (0.03, 0.16), (0.25, 0.55), (0.56, 0.66), (0.7, 0.96)]
_PATTERNS = {"stripes": 3, "plaid": 2.5, "dots": 1, "blotches": 2.5, "swatch": 2.5, "zigzag": 0.5}


def draw_colour(rng: Rng, sober: bool = False) -> Array:
    """(3,) sRGB levels, about as common as they are in the street."""
    kinds = ["black", "grey", "white", "denim", "earth", "muted", "pastel", "bright"]
    kind = rng.choice(
        kinds, [4, 2, 1, 4, 3, 1.5, 0.5, 1] if sober else [2.5, 1.5, 2.5, 1, 1.5, 2, 2, 3]
    )
    hue, saturation, value = {
        "black": ((0, 1), (0, 0.25), (0.07, 0.2)),
        "grey": ((0, 1), (0, 0.08), (0.25, 0.7)),
        "white": ((0.05, 0.2), (0, 0.1), (0.8, 0.94)),
        "denim": ((0.57, 0.64), (0.25, 0.6), (0.17, 0.65)),
        "earth": ((0.04, 0.18), (0.2, 0.6), (0.25, 0.8)),
        "muted": ((0, 1), (0.3, 0.75), (0.2, 0.55)),
        "pastel": ((0, 1), (0.12, 0.38), (0.7, 0.92)),
        "bright": (rng.choice(_BRIGHT_HUES), (0.6, 0.92), (0.55, 0.9)),
    }[kind]
    hsv = rng.uniform(*hue) % 1, rng.uniform(*saturation), rng.uniform(*value)
    return 255 * np.array(colorsys.hsv_to_rgb(*hsv), np.float32)


def motif(rng: Rng, width: int, height: int) -> tuple[Array, Array]:
    """A print or a sign: (H, W, 3) colours, and (H, W) where they are."""
    colours = np.array([draw_colour(rng) for _ in range(4)])
    if rng.chance(0.5):  # lines of something like lettering
        lines = rng.integer(1, 4)
        strokes = rng.numpy.random((7 * lines, 5 * rng.integer(3, 10))) < 0.62
        strokes[::7] = strokes[6::7] = strokes[:, ::5] = False
        return np.broadcast_to(colours[0], (height, width, 3)), resample(
            strokes, width, height
        ) > 0.5
    shapes = resample(
        rng.numpy.standard_normal((rng.integer(3, 9), rng.integer(3, 9))), width, height
    )
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    outline = x**2 + y**2 < rng.choice([0.95, 3.0])
    return colours[np.digitize(shapes, (-0.5, 0, 0.5))], outline & (shapes > rng.uniform(-2, 0))


def pattern_tile(rng: Rng, library: Library, colour: Array) -> tuple[Array, float]:
    """A repeating (H, W, 3) tile, and its side in metres."""
    kind, second, third = rng.pick(_PATTERNS), draw_colour(rng), draw_colour(rng)
    y, x = np.mgrid[:_TILE, :_TILE] / _TILE
    if kind == "swatch" and (tile := library.draw(rng, "fabrics", read_tile)) is not None:
        return tile, rng.log_uniform(0.15, 0.6)
    if kind == "stripes":
        across = rng.choice([y, x, (x + y) % 1], [6, 3, 1])
        ends = np.sort(rng.numpy.uniform(0.15, 0.85, rng.choice([1, 3])))
        tile = np.array([colour, second, colour, third])[np.digitize(across, ends)]
        return tile, rng.log_uniform(0.02, 0.2)
    if kind == "plaid":
        threads = np.array([colour, second, colour, third, second])
        threads = threads[np.digitize(x[0], np.sort(rng.numpy.random(4)))]
        return (threads[:, None] + threads) / 2, rng.log_uniform(0.035, 0.2)
    if kind in ("dots", "zigzag"):
        dots = np.hypot(np.abs(x + y - 1) - 0.5, np.abs(x - y) - 0.5) > rng.uniform(0.35, 0.55)
        marked = dots if kind == "dots" else (y + np.abs(x - 0.5)) % 1 < 0.4
        return np.where(marked[..., None], second, colour), rng.log_uniform(0.03, 0.12)
    spectrum = np.fft.rfft2(rng.numpy.standard_normal((2, _TILE, _TILE)))
    frequency = np.hypot(np.fft.fftfreq(_TILE)[:, None], np.fft.rfftfreq(_TILE))
    blobs = np.fft.irfft2(spectrum * np.exp(-((frequency / rng.uniform(0.06, 0.16)) ** 2)))
    marked = (blobs > rng.uniform(0, 1.1) * blobs.std())[..., None]
    tile = np.where(marked[0], second, np.where(marked[1], third, colour))
    return tile, rng.log_uniform(0.12, 0.45)
