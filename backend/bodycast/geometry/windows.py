"""Cutting pictures down to a region, so that the rest costs nothing."""

import cv2
import numpy as np

from bodycast_core.arrays import Array


def window_around(region: Array, margin: int = 0) -> tuple[slice, slice]:
    """Rows and columns of an (H, W) boolean region and a margin. They may end past the edge."""
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    return (
        slice(max(top - margin, 0), top + height + margin),
        slice(max(left - margin, 0), left + width + margin),
    )
