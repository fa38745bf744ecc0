"""Finding what the parsing has wrongly given to plain cloth: straps, hair, a lining."""

import cv2
import numpy as np

from bodycast_core.arrays import Array

from ...geometry.colours import colour_distance
from ...geometry.distance_transforms import metres_from

_EDGE_METRES = 0.015  # from the edge of what is seen
_LETTER_METRES = 0.025  # blots that are nearer are one print
_PIPING_METRES = 0.007  # half the width of a zip, which stays
_BUTTON_SQUARE_METRES = 5e-4
_MOST_SQUARE_METRES = (0.02, 0.008)  # on cloth that has no print, and on cloth that may


def find_strays(
    colours: Array, usual: Array, is_seen: Array, flanks: Array, metres: float, may_print: bool
) -> Array:
    """(H, W) small blots of another colour than usual, which come in from the edge of the seen.

    A print lies within the cloth or is large. A placket or a tie is at the midline, where the
    (H, W) flanks are 0. Pixels are so many metres wide.
    """
    is_other = is_seen & (colour_distance(colours - usual) > 30 + 0.15 * colour_distance(usual))
    reach = np.ones((2 * round(_LETTER_METRES / metres / 2) + 1,) * 2, np.uint8)
    count, blots = cv2.connectedComponents(cv2.dilate(is_other.view(np.uint8), reach))
    blots *= is_other
    areas = np.bincount(blots.ravel(), minlength=count) * metres**2

    def shares(values: Array) -> Array:
        return np.bincount(blots.ravel(), values.ravel(), count) * metres**2 / (areas + 1e-9)

    is_stray = (areas > _BUTTON_SQUARE_METRES) & (areas < _MOST_SQUARE_METRES[may_print])
    is_stray &= shares(metres_from(~is_seen, metres) < _EDGE_METRES) > 0.2
    is_stray &= shares(flanks) > 0.4
    is_stray &= shares(metres_from(~is_other, metres) > _PIPING_METRES) > 0.1
    is_stray[0] = False
    return cv2.dilate(is_stray[blots].view(np.uint8), np.ones((3, 3), np.uint8)) > 0
