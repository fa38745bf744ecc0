"""The sRGB transfer function. Both encoded and linear values run from 0 to 1."""

import numpy as np

from .arrays import Array

LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)


def srgb_to_linear(values: Array) -> Array:
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(values: Array) -> Array:
    return np.where(values <= 0.0031308, values * 12.92, 1.055 * values ** (1 / 2.4) - 0.055)
