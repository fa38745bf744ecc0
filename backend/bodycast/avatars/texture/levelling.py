"""Taking the last of the light out of a surface that has one colour."""

import cv2
import numpy as np

from bodycast_core.arrays import Array

from ...geometry.colours import BLACK, colour_distance, likeness, local_mean

_SAMPLES = 6  # to a cell's side


def levelled(
    colours: Array, confidence: Array, colour: Array, cell: float, tolerance: float
) -> Array:
    """(H, W, 3) colours, relit so that those like `colour` average it over cells of some texels.

    A print or a beard is unlike it, and is relit as what lies round it is.
    """
    few = np.s_[:: max(int(cell / _SAMPLES), 1), :: max(int(cell / _SAMPLES), 1)]
    weights = confidence[few] * likeness(colours[few], colour, tolerance)
    if not weights.any():
        return colours
    means = local_mean(colours[few], weights, _SAMPLES)
    gains = cv2.blur((colour.astype(np.float32) + BLACK) / (means + BLACK), (_SAMPLES - 1,) * 2)
    relit = colours + np.float32(BLACK)
    relit *= cv2.resize(gains, confidence.shape[::-1])
    relit -= BLACK
    return relit


def calming(strays: Array, limit: float) -> Array:
    """(H, W) factors that keep (H, W, 3) differences of colour under a limit, softly."""
    excess = np.square(colour_distance(strays) / np.float32(limit))
    return 1 / np.sqrt(np.sqrt(1 + excess * excess))
