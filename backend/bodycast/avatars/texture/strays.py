"""Finding what the parsing has wrongly given to plain cloth or skin: straps, hair, a lining."""

import cv2
import numpy as np

from bodycast_core.arrays import Array

from ...geometry.colours import colour_distance
from ...geometry.distance_transforms import metres_from

_EDGE_METRES = 0.015  # from the edge of what is seen
_LETTER_METRES = 0.025  # blots that are nearer are one print
_PIPING_METRES = 0.007  # half the width of a zip, which stays
_BUTTON_SQUARE_METRES = 5e-4
_SLIVER_SQUARE_METRES = 1.2e-3  # more may be a zip
_EDGE_SHARE, _BROAD_SQUARE_METRES = 0.2, 0.01  # the least of a blot; less of a broader one
_MOST_SQUARE_METRES = (0.02, 0.008)  # on cloth that has no print, and on cloth that may
_MOST_ON_SOBER_SQUARE_METRES = 0.06


def find_strays(
    colours: Array,
    usual: Array,
    is_seen: Array,
    flanks: Array,
    metres: float,
    may_print: bool,
    is_sober: Array,
) -> Array:
    """(H, W) blots of another colour than usual, which come in from the edge of the seen.

    A print lies within the cloth or is large. A button, a placket or a tie is at the midline,
    where the (H, W) flanks are 0. Where plain cloth is (H, W) sober, as a coat is, it has neither
    a tie nor a large print. Pixels are so many metres wide.
    """
    is_other = is_seen & (colour_distance(colours - usual) > 30 + 0.15 * colour_distance(usual))
    reach = np.ones((2 * round(_LETTER_METRES / metres / 2) + 1,) * 2, np.uint8)
    count, blots = cv2.connectedComponents(cv2.dilate(is_other.view(np.uint8), reach))
    own = blots[is_other]
    areas = np.bincount(own, minlength=count) * metres**2 + 1e-9

    def shares(values: Array) -> Array:
        return np.bincount(own, values[is_other], count) * metres**2 / areas

    on_sober = shares(is_sober) * (not may_print) > 0.5
    most = np.where(on_sober, _MOST_ON_SOBER_SQUARE_METRES, _MOST_SQUARE_METRES[may_print])
    is_stray = areas < most
    at_edge = shares(metres_from(~is_seen, metres) < _EDGE_METRES)
    is_stray &= at_edge > _EDGE_SHARE * np.sqrt(_BROAD_SQUARE_METRES / areas).clip(max=1)
    is_thick = shares(metres_from(~is_other, metres) > _PIPING_METRES) > 0.1
    is_aside = shares(flanks) > 0.4
    is_blot = is_thick & (areas > _BUTTON_SQUARE_METRES) & (is_aside | on_sober)
    is_sliver = (areas < _SLIVER_SQUARE_METRES) & (at_edge > np.where(is_aside, 0.5, 0.9))
    is_stray &= is_blot | is_sliver
    return cv2.dilate((is_stray[blots] & is_other).view(np.uint8), np.ones((5, 5), np.uint8)) > 0


def find_straps(is_unlike: Array, is_edge: Array) -> Array:
    """(H, W) blots on bare skin that reach the edge of what is seen. One within is a tattoo."""
    grown = cv2.dilate(is_unlike.view(np.uint8), np.ones((5, 5), np.uint8))
    count, blots = cv2.connectedComponents(grown)
    return (np.bincount(blots[is_unlike & is_edge], minlength=count) > 0)[blots]
