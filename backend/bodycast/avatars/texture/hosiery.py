"""Socks, tights and gloves, which have no mesh: each is one colour, painted on the body."""

from collections.abc import Iterator, Sequence

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ...geometry.colours import typical_colour
from .shots import Shot

_LEAST_SQUARE_METRES = 0.003
_STEP_METRES = 0.01
_HIDDEN_STEPS = 8  # that one goes on under a hem or a cuff
# Axes of the T-pose that run out along the legs and the arms, and where those start on them.
_LIMBS = {Label.SOCKS: (1, 0.8), Label.GLOVES: (0, 0.25)}


def find_hosiery(shots: Sequence[Shot]) -> Iterator[tuple[Array, Array]]:
    """The (3,) colour of each that the body's shots show, and (V,) metres inside its edge.

    The edge is level and alike on both sides: it is where it best parts its pixels from skin's.
    """
    for label, (axis, start) in _LIMBS.items():
        shot = max(shots, key=lambda each: (each.classes == label).sum() * each.pixel_metres**2)
        along = np.abs(shot.rest_points[..., axis]) - start
        is_own, is_bare = ((shot.classes == each) & (along > 0) for each in (label, Label.SKIN))
        steps = (along / _STEP_METRES).astype(int)
        own, bare = (np.bincount(steps[each], minlength=200) for each in (is_own, is_bare))
        gains = (own - bare)[::-1].cumsum()[::-1] * shot.pixel_metres**2
        if gains.max() > _LEAST_SQUARE_METRES:
            best = np.flatnonzero(gains == gains.max())
            edge = start + _STEP_METRES * max(best[0], best[-1] - _HIDDEN_STEPS)
            colour = typical_colour(shot.rgb[is_own] * shot.gains, np.ones(is_own.sum()))
            assert colour is not None
            yield colour, np.abs(shot.rest_vertices[:, axis]) - edge
