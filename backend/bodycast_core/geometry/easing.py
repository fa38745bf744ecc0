"""Easing curves."""

import numpy as np

from ..arrays import Array


def smoothstep(start: float, end: float, values: Array) -> Array:
    """Ease from 0 at `start` to 1 at `end`, which may be the lower, as GLSL's function does."""
    share = np.clip((values - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)
