"""Drawing the strands of an alpha card: straight, in ringlets, in tight coils or in cords."""

from functools import cache

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

_SIZE = (96, 224)  # a card's width and height
_FRACTION_BITS = 4
_POINTS = 28  # of a strand
_WAY = np.linspace(0, 1, _POINTS)


@cache
def draw_card(kind: str, is_wispy: bool, seed: int) -> Array:
    """(H, W, 2) float32 from the roots down: the shade, about 0, and the opacity, from 0 to 1."""
    rng = np.random.default_rng(seed)
    pattern = {"curly": _ringlets, "afro": _coils, "locs": _cords}.get(kind, _straight)
    strands, shades = pattern(rng, is_wispy)
    width = 2 if pattern in (_straight, _cords) and not is_wispy else 1
    picture = np.zeros((*_SIZE[::-1], 3), np.uint8)
    points = np.rint(strands * _SIZE * 2**_FRACTION_BITS).astype(np.int32)
    for strand, shade in zip(points, (128 + 40 * shades).clip(0, 255).tolist(), strict=True):
        cv2.polylines(
            picture, [strand], False, (shade, 255, 0), width, cv2.LINE_AA, _FRACTION_BITS
        )
    shade, opacity, _ = cv2.split(picture.astype(np.float32))
    shade = (shade - opacity * (128 / 255)) / (opacity + 8) * (255 / 40)
    return cv2.merge([shade, (opacity * ((1 if width == 2 else 1.3) / 255)).clip(0, 1)])


def _straight(rng: np.random.Generator, is_wispy: bool) -> tuple[Array, Array]:
    """(N, P, 2) strands in shares of the card, which gather into a few tips, and (N,) shades."""
    count, clumps = (15 if is_wispy else 90), 4  # through gaps, the solid shows in deep shadow
    roots = (np.arange(count) + rng.random(count)) / count
    clump = (roots * clumps).astype(int)
    tips = (np.arange(clumps) + rng.uniform(0.2, 0.8, clumps))[clump] / clumps
    tips += rng.normal(0, 0.09 if is_wispy else 0.035, count)
    starts = 0.3 * rng.random(count) ** 2 + 0.01
    ends = rng.uniform(0.8, 1, clumps)[clump] * rng.uniform(0.72, 1, count)
    down = starts[:, None] + (ends - starts)[:, None] * _WAY
    across = roots[:, None] + (tips - roots)[:, None] * 0.8 * down**2
    across += 0.02 * np.sin(rng.uniform(3, 9, (count, 1)) * down + rng.uniform(0, 7, (count, 1)))
    shades = 1.0 * rng.normal(size=count) + 0.4 * rng.normal(size=clumps)[clump]
    return np.dstack([0.04 + 0.92 * across.clip(0, 1), down]), shades


def _ringlets(rng: np.random.Generator, is_wispy: bool) -> tuple[Array, Array]:
    """As `_straight`, for a helix of strands, drawn a half turn at a time: the far ones darker."""
    count, halves = (6 if is_wispy else 20), 6 + 2 * rng.integers(2)
    offsets, lags = rng.normal(0, 0.5, (2, count, 1)).clip(-1, 1)
    strands, shades, own = [], [], 1.1 * rng.normal(size=count)
    for half in (*range(0, halves, 2), *range(1, halves, 2)):
        down = (half + _WAY) / halves
        swing = 0.2 * np.cos(np.pi * halves * down + 1.3 * lags) + 0.28 * offsets
        across = 0.5 + smoothstep(-0.3, 0.2, down) * (1 - 0.6 * down**3) * swing
        strands.append(np.dstack([across, 0.05 + 0.9 * down + 0.04 * lags]))
        shades.append(own + (0.7 if half % 2 else -0.9))
    return np.vstack(strands), np.concatenate(shades)


def _cords(rng: np.random.Generator, is_wispy: bool) -> tuple[Array, Array]:
    """As `_straight`, for two locs side by side: short, twisted fibres, dark toward the edges."""
    count = 60 if is_wispy else 900
    side, start = rng.integers(2, size=(count, 1)), rng.uniform(0.01, 0.96, (count, 1))
    first, twist = rng.uniform(-1, 1, (count, 1)), rng.uniform(0.3, 0.9, (count, 1))
    down = (start + 0.03 * _WAY) * rng.uniform(0.8, 1, 2)[side]
    within = (first + twist * (_WAY - 0.5)).clip(-1, 1)
    middle = 0.26 + 0.48 * side + 0.05 * np.sin(9 * down + rng.uniform(0, 7, 2)[side])
    radius = 0.17 * (1 + 0.12 * np.sin(70 * down + 2 * side))
    shades = 2.6 - 7 * first[:, 0] ** 2 + 0.8 * rng.normal(size=count)
    return np.dstack([middle + radius * within, down]), shades


def _coils(rng: np.random.Generator, is_wispy: bool) -> tuple[Array, Array]:
    """As `_straight`, for a round tuft of small arcs."""
    count = 40 if is_wispy else 130
    bearings, reaches = rng.uniform(0, 2 * np.pi, (count, 1)), 0.4 * rng.random((count, 1)) ** 0.6
    angles = rng.uniform(0, 7, (count, 1)) + rng.uniform(3, 6, (count, 1)) * _WAY
    arcs = reaches * np.exp(1j * bearings) + rng.uniform(0.03, 0.08, (count, 1)) * np.exp(
        1j * angles
    )
    return 0.5 + np.dstack([arcs.real, arcs.imag]), np.sort(rng.normal(size=count))
