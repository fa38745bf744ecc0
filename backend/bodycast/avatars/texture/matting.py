"""Checking a parsing's borders against the photo's colours, which are sharper than the parser.

As in GrabCut, each class has a histogram of colours. A pixel near a border is given up if its
colour is far likelier in the class across it.
"""

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import UNLABELLED, Label

from ...geometry.colours import colour_bins, colour_chances, colour_distance

_REACH_METRES = 0.045  # how far a border may be off
_MASK_REACH_METRES = 0.02  # the mask is better than the parsing
_ODDS = 2.0
_SAME_LEVELS, _RUNNING_SHARE = 40.0, 0.4  # from a blot's colour, and of what lies round it
_MARK_SQUARE_METRES = 1e-3


def confirmed_classes(classes: Array, photo: Array, pixel_metres: float) -> Array:
    """(H, W) classes, `UNLABELLED` where an (H, W, 3) uint8 photo gainsays them."""
    bins = colour_bins(photo)
    own, rival = np.zeros((2, *classes.shape), np.float32)
    for label in np.flatnonzero(np.bincount(classes.ravel())):
        inside = classes == label
        reach = _MASK_REACH_METRES if label == Label.BACKGROUND else _REACH_METRES
        width = 2 * int(reach / pixel_metres) + 1
        nearness = cv2.blur(inside.astype(np.float32), (width, width))
        near = nearness[inside]
        votes = near < 0.99 if label == Label.BACKGROUND else near**4
        odds = colour_chances(bins[inside], votes)[bins] * np.sqrt(nearness.clip(0))
        own[inside], odds[inside] = odds[inside], 0
        np.maximum(rival, odds, out=rival)
    count, blots = cv2.connectedComponents(cv2.medianBlur((rival > _ODDS * own).view(np.uint8), 3))
    # Only what touches a border has come across it: a black bow tie by a black lapel stays.
    is_border = cv2.morphologyEx(classes, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    is_doubted = np.bincount(blots[is_border], minlength=count) > 0
    is_doubted &= ~_runs_on(blots, count, classes, photo)
    return np.where(is_doubted[blots] & (blots > 0), np.uint8(UNLABELLED), classes)


def _runs_on(blots: Array, count: int, classes: Array, photo: Array) -> Array:
    """For each numbered blot of a top, whether the top goes on round it in the same colour.

    Then it is the end of something larger, such as a bib, which doubt would cut in two.
    """
    is_top = classes == Label.TOP
    around = cv2.dilate((blots * is_top).astype(np.uint16), np.ones((7, 7), np.uint8))
    inside, ring = is_top & (blots > 0), is_top & (around > 0) & (blots == 0)
    sums = np.column_stack([np.bincount(blots[inside], each, count) for each in photo[inside].T])
    means = sums / np.bincount(blots[inside], minlength=count).clip(1)[:, None]
    is_same = colour_distance(photo[ring] - means[around[ring]]) < _SAME_LEVELS
    return np.bincount(around[ring], is_same - _RUNNING_SHARE, count) > 0


def marks_on_skin(classes: Array, pixel_metres: float) -> Array:
    """(h, w) specks of cloth with skin all round: face paint or a tattoo, since no garment is."""
    count, blots = cv2.connectedComponents((classes != Label.SKIN).view(np.uint8))
    areas = np.bincount(blots.ravel(), minlength=count) * pixel_metres**2
    return (areas < _MARK_SQUARE_METRES)[blots] & (classes >= Label.TOP) & (classes <= Label.DRESS)
