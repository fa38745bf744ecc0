"""Checking a parsing's borders against the photo's colours, which are sharper than the parser.

As in GrabCut, each class has a histogram of colours. A pixel near a border is given up if its
colour is far likelier in the class across it.
"""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import UNLABELLED, Label

_BINS = 14  # for each channel
_REACH_METRES = 0.045  # how far a border may be off
_MASK_REACH_METRES = 0.02  # the mask is better than the parsing
_ODDS = 2.0
_MARK_SQUARE_METRES = 1e-3


def confirmed_classes(classes: Array, photo: Array, pixel_metres: float) -> Array:
    """(H, W) classes, `UNLABELLED` where an (H, W, 3) uint8 photo gainsays them."""
    levels = (np.sqrt(np.arange(256) / 256) * _BINS).astype(np.int32)  # finer in the dark
    bins = levels[photo] @ np.array([_BINS**2, _BINS, 1], np.int32)
    own, rival = np.zeros((2, *classes.shape), np.float32)
    for label in np.flatnonzero(np.bincount(classes.ravel())):
        inside = classes == label
        reach = _MASK_REACH_METRES if label == Label.BACKGROUND else _REACH_METRES
        width = 2 * int(reach / pixel_metres) + 1
        nearness = cv2.blur(inside.astype(np.float32), (width, width))
        near = nearness[inside]
        votes = near < 0.99 if label == Label.BACKGROUND else near**4
        counts = np.bincount(bins[inside], votes, _BINS**3).reshape((_BINS,) * 3)
        chances = gaussian_filter(counts / (counts.sum() + 1e-9), 0.5).astype(np.float32)
        odds = chances.ravel()[bins] * np.sqrt(nearness.clip(0))
        own[inside], odds[inside] = odds[inside], 0
        np.maximum(rival, odds, out=rival)
    count, blots = cv2.connectedComponents(cv2.medianBlur((rival > _ODDS * own).view(np.uint8), 3))
    # Only what touches a border has come across it: a black bow tie by a black lapel stays.
    is_border = cv2.morphologyEx(classes, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    is_doubted = np.bincount(blots[is_border], minlength=count) > 0
    return np.where(is_doubted[blots] & (blots > 0), np.uint8(UNLABELLED), classes)


def marks_on_skin(classes: Array, pixel_metres: float) -> Array:
    """(h, w) specks of cloth with skin all round: face paint or a tattoo, since no garment is."""
    count, blots = cv2.connectedComponents((classes != Label.SKIN).view(np.uint8))
    areas = np.bincount(blots.ravel(), minlength=count) * pixel_metres**2
    return (areas < _MARK_SQUARE_METRES)[blots] & (classes >= Label.TOP) & (classes <= Label.DRESS)
