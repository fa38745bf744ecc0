"""Bags, phones and papers before the body, which would otherwise be printed on the clothes.

Clothes are much the same on the left as on the right. So a blot is something held if it touches a
hand or a forearm, and its colours are nowhere near that level on the body's other side.
"""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.distance_transforms import metres_from
from ..template.charts import CLOTHED, HANDS, PART

_ARMS = [PART["left_arm"], PART["right_arm"]]
_LEVEL_METRES, _LEVELS = 0.04, (-1.2, -0.32)  # the lowest and the highest, from the eyes
_PATTERN_METRES = 0.035  # over which colours are averaged
# From logarithms of RGB to bins: coarse in brightness, which shadows change, and fine in hue.
_BINS, _STEPS = 14, np.array([(0.8, 9, 4), (1.6, -9, 4), (0.8, 0, -8)])
_RARE = 0.12  # how much less of a colour the other side has
_ELSEWHERE = 0.03  # how much it counts at any other level
_SQUARE_METRES = (0.002, 0.1)  # of a blot
_ELBOW_METRES = 0.42  # from the body's middle, in the T-pose


def clear_of_held(
    rgb: Array, person: Array, parts: Array, from_head: Array, pixel_metres: float
) -> Array:
    """(H, W): 0 on what is held. The arrays are a `ViewEvidence`'s."""
    x, y, _ = np.moveaxis(from_head, -1, 0)
    clothes = person & np.isin(parts, CLOTHED)
    width = int(_PATTERN_METRES / pixel_metres) | 1
    sums = cv2.blur(cv2.merge([rgb, np.ones_like(x)]) * clothes[..., None], (width, width))
    is_judged = clothes & (y > _LEVELS[0]) & (y < _LEVELS[1])
    sums, sides = sums[is_judged], (x[is_judged] > 0).astype(int)
    logs = np.log((sums[:, :3] / sums[:, 3:] + 20) / 75)
    colours = (logs @ _STEPS + _BINS / 2).astype(int).clip(0, _BINS - 1).T
    levels = ((y[is_judged] - _LEVELS[0]) / _LEVEL_METRES).astype(int)
    counts = np.zeros((2, levels.max(initial=0) + 1, *[_BINS] * 3), np.float32)
    # What is held may reach a little over the middle.
    np.add.at(counts, (sides, levels, *colours), smoothstep(-0.01, 0.07, np.abs(x[is_judged])))
    totals = counts.sum((2, 3, 4))
    counts = gaussian_filter(counts, (0, 1.6, 0.8, 0.8, 0.8), truncate=2.5)
    counts += _ELSEWHERE * counts.sum(1, keepdims=True)
    is_odd = counts[1 - sides, levels, *colours] < _RARE * counts[sides, levels, *colours]
    odd = np.zeros(person.shape, np.uint8)
    odd[is_judged] = is_odd & (totals[1 - sides, levels] > 0.4 * totals[sides, levels])

    _, blots, stats, _ = cv2.connectedComponentsWithStats(cv2.medianBlur(odd, 5))
    holders = np.isin(parts, HANDS) | (np.isin(parts, _ARMS) & (np.abs(x) > _ELBOW_METRES))
    areas = stats[:, cv2.CC_STAT_AREA] * pixel_metres**2
    is_held = (
        np.bincount(blots[metres_from(holders, pixel_metres) < 0.03], minlength=len(areas)) > 0
    )
    is_held &= (areas > _SQUARE_METRES[0]) & (areas < _SQUARE_METRES[1])
    is_held[0] = False
    return smoothstep(0.012, 0.025, metres_from(is_held[blots], pixel_metres))
