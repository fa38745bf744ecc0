"""Finding a belt, which sags, is knotted or is studded, and so is no level band of one colour."""

from typing import NamedTuple

import cv2
import numpy as np

from bodycast_core.arrays import Array

from ...geometry.colours import colour_distance, typical_colour
from ...geometry.windows import window_around
from .bands import STEP_METRES
from .pictures import weighted

BELT_LEVELS = 60.0  # between its colour and the cloth's
_PATTERN_METRES = 0.04  # along a belt, over which a pattern is averaged out
_WINDOW_STEPS = 12  # within which a belt wanders up and down
_APART_STEPS = 20  # above and below it, where the cloth shows
_LEAST_METRES = 0.18  # of its length
_ON_SHARE, _BESIDE_SHARE = 0.8, 0.45  # of the columns: the least at its level, the most by it
_MOST_WIDTH_METRES = 0.045  # a wider one is a band


class Belt(NamedTuple):
    level: float  # metres
    width: float
    colour: Array  # (3,)


def find_belt(
    colours: Array, levels: Array, is_waist: Array, metres: float, may_be_topmost: bool = False
) -> Belt | None:
    """A strip across what is seen of a waist, which is unlike the cloth above it and below it.

    Pictures are (H, W), with upright islands and pixels so many metres wide. On a waistband it
    `may_be_topmost`, with no cloth above it.
    """
    if not is_waist.any():
        return None
    window = window_around(is_waist)
    colours, levels, is_waist = colours[window], levels[window], is_waist[window]
    is_other = _ridges(colours, is_waist, metres, may_be_topmost)[is_waist] > BELT_LEVELS
    columns, colours, levels = np.nonzero(is_waist)[1], colours[is_waist], levels[is_waist]
    steps = ((levels - levels.min()) / STEP_METRES).astype(int) + 2 * _WINDOW_STEPS
    shape = steps.max() + 2 * _WINDOW_STEPS, columns.max() + 1
    cells = steps * shape[1] + columns
    totals = (np.bincount(cells, each, np.prod(shape)) for each in (None, is_other))
    seen, other = (
        metres * (each[_WINDOW_STEPS:] - each[:-_WINDOW_STEPS])
        for each in (total.reshape(shape).cumsum(0) for total in totals)
    )  # the metres of each column in the window after each step
    is_seen = seen > _WINDOW_STEPS * STEP_METRES / 2
    lengths = is_seen.sum(1) * metres
    shares = (is_seen & (other > 1.5 * STEP_METRES)).sum(1) * metres / (lengths + 1e-9)
    is_long = lengths > _LEAST_METRES
    is_belt, is_bare = is_long & (shares > _ON_SHARE), is_long & (shares < _BESIDE_SHARE)
    is_belt &= np.roll(is_bare | may_be_topmost & ~is_long, _APART_STEPS)
    is_belt &= np.roll(is_bare, -_APART_STEPS)
    if not is_belt.any():
        return None
    first = np.argmax(is_belt * (other * is_seen).sum(1))
    is_own = is_other & (steps > first) & (steps <= first + _WINDOW_STEPS)
    breadth = float(np.median(other[first][other[first] > 0]))
    colour = typical_colour(colours[is_own], np.ones(is_own.sum()))
    if colour is None or breadth > _MOST_WIDTH_METRES:
        return None
    return Belt(float(np.median(levels[is_own])), breadth, colour)


def _ridges(colours: Array, is_seen: Array, metres: float, may_be_topmost: bool) -> Array:
    """(H, W) the least of each pixel's distances from the colours a belt's width up and down."""
    seen, size = is_seen.astype(np.float32), (round(_PATTERN_METRES / metres) | 1, 1)
    smooth = weighted(cv2.blur(weighted(colours, seen), size), 1 / (cv2.blur(seen, size) + 1e-6))
    rows = round(_MOST_WIDTH_METRES / metres)
    above, below = (colour_distance(smooth - np.roll(smooth, way, 0)) for way in (rows, -rows))
    if may_be_topmost:
        above[:rows] = above[~np.roll(is_seen, rows, 0)] = np.inf
    return np.minimum(above, below)
