"""A bun or a bobble on top of the head, which an offset of the scalp would make into a cone."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.rotations import unit

from ..template.patterns import knot
from .outline import ANGLES, HeadOutline, hollows

_SEARCH_RADIANS, _NOTCH_RADIANS = 0.9, 1.05  # from the top to a tip, and from there to a notch
_LEAST_TIP_METRES = 0.15  # from the skull's middle
_LEAST_NOTCH_METRES = (0.002, 0.008)  # on either side, and on the deeper
_LEAST_METRES, _WIDEST_METRES = 0.03, 0.13  # of its height, and its width
_SUNK_METRES = 0.025  # into the hair
_BEHIND_METRES = 0.02  # the skull's middle


def find_bun(outline: HeadOutline) -> Array | None:
    """(N, 3) places from the middle of the skull: an egg that fills a lobe of the outline."""
    points = outline.points
    radii = np.linalg.norm(points, axis=1)
    tip = int((radii * (np.abs(ANGLES) < _SEARCH_RADIANS)).argmax())
    reach = round(_NOTCH_RADIANS / (ANGLES[1] - ANGLES[0]))
    before, after = hollows(points[tip - reach : tip + 1]), hollows(points[tip : tip + reach + 1])
    lobe = slice(tip - reach + before.argmax(), tip + after.argmax() + 1)
    notches = np.sort([before.max(), after.max()])
    if radii[tip] < _LEAST_TIP_METRES or (notches < _LEAST_NOTCH_METRES).any():
        return None
    root = points[lobe][[0, -1]].mean(0)
    up = unit(points[lobe].mean(0))
    axes = np.array([(up[1], -up[0]), up])
    across, rises = ((points[lobe] - root) @ axes.T).T
    if rises.max() < _LEAST_METRES or np.ptp(across) > _WIDEST_METRES:
        return None
    root = root + (across.min() + across.max()) / 2 * axes[0] - _SUNK_METRES * up
    frame = np.vstack([axes @ outline.plane, np.cross(*outline.plane)])
    egg = root @ outline.plane + knot(np.ptp(across) / 2, rises.max() + _SUNK_METRES) @ frame
    return egg - (egg[:, 2].mean() + _BEHIND_METRES) * frame[2, 2] * frame[2]  # along the ray
