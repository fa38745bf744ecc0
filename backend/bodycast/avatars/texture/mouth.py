"""Painting what no photo shows well, in colours of its own: teeth, tongue, lashes and mouth."""

import numpy as np

from bodycast_core.arrays import Array

from ..head.mouth import CAVITY
from ..template.features import Feature
from .canvas import Canvas
from .projection import Painting


def paint_feature(canvas: Canvas, feature: Feature, skin: Array) -> Painting:
    return Painting(canvas.interpolate(exposed(feature.colours, skin)))


def cavity_colour(skin: Array) -> Array:
    return exposed(CAVITY, skin)


def exposed(colour: Array, skin: Array) -> Array:
    """A colour that no photo shows, at the exposure that the skin suggests."""
    return colour * np.clip(skin.max() / 200, 0.82, 1.03)
