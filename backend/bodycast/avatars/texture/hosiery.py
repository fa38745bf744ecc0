"""Socks, tights and gloves, which have no mesh: each is one colour, painted on the body."""

from collections.abc import Iterator, Sequence

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ...geometry.colours import likeness, typical_colour
from .shots import Shot

_LEAST_SQUARE_METRES = 0.003
_LEGS_SQUARE_METRES = 0.02  # more than a hem's shadow can cover
_SHEER = 0.68  # of the skin's red. In most light, bare legs are as bright as the face
_KNEE_METRES = 0.38  # from the start of the legs
_STEP_METRES = 0.01
_HIDDEN_STEPS = 8  # that one goes on under a hem or a cuff
# Axes of the T-pose that run out along the legs and the arms, and where those start on them.
_LIMBS = {Label.SOCKS: (1, 0.8), Label.GLOVES: (0, 0.25)}


def find_hosiery(shots: Sequence[Shot], tone: Array) -> Iterator[tuple[Array, Array]]:
    """The (3,) colour of each that the body's shots show, and (V,) metres inside its edge.

    The edge is level and alike on both sides: it is where it best parts its pixels from skin's.
    """
    for label, (axis, start) in _LIMBS.items():
        shot = max(shots, key=lambda each: (each.classes == label).sum() * each.pixel_metres**2)
        along = np.abs(shot.rest_points[..., axis]) - start
        is_own, is_bare = ((shot.classes == each) & (along > 0) for each in (label, Label.SKIN))
        if label == Label.SOCKS:  # boots go on above the knee, where their mesh ends
            is_own |= (shot.classes == Label.SHOES) & (along > 0) & (along < _KNEE_METRES)
        if label == Label.SOCKS and _is_sheer(shot, is_bare, is_own, tone):
            is_own, is_bare = is_own | is_bare, np.zeros_like(is_bare)
        steps = (along / _STEP_METRES).astype(int)
        own, bare = (np.bincount(steps[each], minlength=200) for each in (is_own, is_bare))
        gains = (own - bare)[::-1].cumsum()[::-1] * shot.pixel_metres**2
        if gains.max() > _LEAST_SQUARE_METRES:
            best = np.flatnonzero(gains == gains.max())
            edge = start + _STEP_METRES * max(best[0], best[-1] - _HIDDEN_STEPS)
            colour = typical_colour(shot.rgb[is_own] * shot.gains, np.ones(is_own.sum()))
            assert colour is not None
            yield colour, np.abs(shot.rest_vertices[:, axis]) - edge


def _is_sheer(shot: Shot, is_leg: Array, is_sock: Array, tone: Array) -> bool:
    """Whether legs that parse as skin are under tights: even their best lit part is too dark.

    A little of them may be in a hem's shadow, unless it has the colour of what parses as socks.
    """
    legs, socks = shot.rgb[is_leg], shot.rgb[is_sock]
    is_sure = len(legs) * shot.pixel_metres**2 > _LEGS_SQUARE_METRES or (
        min(len(legs), len(socks)) * shot.pixel_metres**2 > _LEAST_SQUARE_METRES
        and likeness(np.median(legs, 0)[None], np.median(socks, 0))[0] > 0.5
    )
    return bool(is_sure and shot.gains[0] * np.quantile(legs[:, 0], 0.75) < _SHEER * tone[0])
