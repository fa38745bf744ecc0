"""Where hair grows and ears lie. Places are (..., 3) from the head's centre, in the T-pose."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

# A short haircut's edge: degrees round from the nose, and metres above the eyes.
_HAIRLINE_DEGREES = (0, 35, 55, 68, 78, 86, 104, 116, 140, 180)
_HAIRLINE_METRES = (0.07, 0.067, 0.05, 0.016, -0.012, 0.016, 0.012, -0.026, -0.06, -0.066)
_OVER_EARS_METRES = (0.072, 0.068, 0.045, 0.005, -0.02, -0.035, -0.05, -0.057, -0.066, -0.07)


def hairline_levels(azimuths: Array, over_ears: Array | float = 0.0) -> Array:
    """(...) metres above the eyes, at radians from the nose. Thick hair covers the ears."""
    short, thick = (
        np.interp(np.degrees(np.abs(azimuths)), _HAIRLINE_DEGREES, metres)
        for metres in (_HAIRLINE_METRES, _OVER_EARS_METRES)
    )
    return short + over_ears * (thick - short)


def scalp(places: Array) -> Array:
    """(...) from 0 to 1: whether hair grows there."""
    x, y, z = np.moveaxis(places, -1, 0)
    return smoothstep(-0.012, 0.012, y - hairline_levels(np.arctan2(x, z)))


def ears(places: Array) -> Array:
    """(...) from 0 to 1, of places on the head."""
    x, y, z = np.moveaxis(places, -1, 0)
    return smoothstep(0.068, 0.076, np.abs(x)) * smoothstep(
        0.045, 0.033, np.hypot(y + 0.015, z + 0.005)
    )
