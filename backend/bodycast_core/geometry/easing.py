"""Easing curves."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array


def smoothstep(start: float, end: float, values: Array) -> Array:
    """Ease from 0 at `start` to 1 at `end`, which may be the lower, as GLSL's function does."""
    share = np.clip((values - start) / (end - start), 0, 1)
    return (-2 * share + 3) * share * share  # in this order NumPy reuses one temporary


def tent_weights(values: Array, knots: Sequence[float] | Array) -> Array:
    """(V, K) weights that interpolate linearly between K rising knots, and sum to one."""
    return np.column_stack([np.interp(values, knots, row) for row in np.eye(len(knots))])
