"""Distances to a region of a picture, given as an (H, W) boolean array."""

import cv2
import numpy as np

from bodycast_core.arrays import Array


def metres_from(region: Array, pixel_metres: float) -> Array:
    """(H, W) float32 distance to a boolean region; at most a kilometre."""
    pixels = cv2.distanceTransform((~region).view(np.uint8), cv2.DIST_L2, 3)
    return np.minimum(pixels * np.float32(pixel_metres), 1000)


def nearest_inside(region: Array) -> tuple[Array, Array]:
    """(H, W) distances in pixels to the region, and (H, W) flat indices of its nearest pixels."""
    # The labels number the region's pixels, from 1, in reading order.
    distances, labels = cv2.distanceTransformWithLabels(
        (~region).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return distances, np.flatnonzero(region).take(np.asarray(labels, np.int32) - 1)
