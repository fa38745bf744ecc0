"""Painting what no photo shows well, in colours of its own: the mouth's inside."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import mix
from .canvas import Canvas
from .projection import Painting

_TEETH, _CAVITY = np.array([(224.0, 214, 198), (88, 34, 34)])


def paint_mouth(canvas: Canvas, skin: Array, hair: Array | None) -> Painting:
    """Paint teeth, with the mouth's shadow on those behind, which no game engine would cast."""
    forward = canvas.part.vertices[:, 2]
    shadow = 0.85 * smoothstep(0, 0.016, canvas.interpolate(forward.max() - forward))
    return Painting(mix(_exposed(_TEETH, skin), cavity_colour(skin), shadow))


def cavity_colour(skin: Array) -> Array:
    return _exposed(_CAVITY, skin)


def _exposed(colour: Array, skin: Array) -> Array:
    """A colour that no photo shows, at the exposure that the skin suggests."""
    return colour * np.clip(skin.max() / 200, 0.75, 1.05)
