"""Arithmetic on whole float32 canvases, on which NumPy's broadcasting is slow."""

import cv2
import numpy as np

from bodycast_core.arrays import Array

from ...geometry.colours import composite, push_pull_fill


def flat(colour: Array, shape: tuple[int, ...]) -> Array:
    """An (H, W, 3) picture of one colour."""
    return np.tile(colour.astype(np.float32), (shape[1], 1))[None].repeat(shape[0], 0)


def weighted(picture: Array, weights: Array) -> Array:
    """An (H, W, C) picture times (H, W) weights."""
    return picture * cv2.merge([weights] * picture.shape[2])


def filled(colours: Array, confidence: Array, stride: int) -> Array:
    """Fill the holes of (H, W, 3) colours by push-pull, from the texels at each stride."""
    few = np.s_[::stride, ::stride]
    spread = cv2.resize(push_pull_fill(colours[few], confidence[few]), confidence.shape[::-1])
    return composite(spread, colours, confidence)
