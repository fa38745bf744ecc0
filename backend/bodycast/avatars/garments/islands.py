"""Giving up the pieces of a garment that lie apart from it, lower down, and are something else.

Its cut reaches its lowest piece, so a shin that parses as trousers would lengthen shorts.
"""

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ...geometry.colours import colour_bins, colour_chances

_BELOW = {  # what may show below each
    Label.TOP: (Label.TROUSERS, Label.SKIRT),
    Label.DRESS: (Label.TROUSERS,),
    Label.SKIRT: (Label.TROUSERS,),
    Label.TROUSERS: (Label.SKIN,),
}
_BRIDGE_METRES = 0.05  # pieces that are joined by less are apart
_LEAST_SQUARE_METRES = 0.004  # of a piece, to know its colours
_RAREST = 1e-5  # the chance of a colour that a class lacks
_MOST_SHARE = 0.9  # of a border: jeans go on below a rip that has skin all round
_NEAR = np.ones((3, 3), np.uint8)


def without_islands(classes: Array, photo: Array, pixel_metres: float) -> Array:
    """(H, W) classes, in which each such piece has gone to the neighbour that it is more like."""
    bins, moved = colour_bins(photo), classes.copy()
    bridge = np.ones((2 * round(_BRIDGE_METRES / pixel_metres / 2) + 1,) * 2, np.uint8)
    for label, neighbours in _BELOW.items():
        is_own = classes == label
        cores = cv2.morphologyEx(is_own.view(np.uint8), cv2.MORPH_OPEN, bridge)
        _, pieces, stats, middles = cv2.connectedComponentsWithStats(cores)
        large = 1 + np.flatnonzero(stats[1:, -1] * pixel_metres**2 > _LEAST_SQUARE_METRES)
        if len(large) < 2:
            continue
        highest = large[stats[large, cv2.CC_STAT_TOP].argmin()]
        own_chances = colour_chances(bins[pieces == highest])
        for piece in large[stats[large, cv2.CC_STAT_TOP] > middles[highest, 1]]:
            island = is_own & (cv2.dilate((pieces == piece).view(np.uint8), bridge) > 0)
            island &= (pieces == 0) | (pieces == piece)
            around = classes[(cv2.dilate(island.view(np.uint8), _NEAR) > 0) & ~island]
            around = around[around != Label.BACKGROUND]
            for other in (each for each in neighbours if each in around):
                ours, theirs = (
                    each[bins[island]] + _RAREST
                    for each in (own_chances, colour_chances(bins[classes == other]))
                )
                # The odds are those of its colours, times those of its border.
                share = min((around == other).mean(), _MOST_SHARE)
                if np.median(theirs / ours) * share > 1 - share:
                    moved[island] = other
    return moved
