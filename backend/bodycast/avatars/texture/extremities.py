"""Painting the parts that have no chart, in a colour or a few: hands and shoes."""

from collections.abc import Callable

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import other_side
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import likeness, mix, typical_colour
from ..template.charts import PART
from .projections import Pictures

SHOE_ROW_METRES = 0.002
_LEAST_SQUARE_METRES = 8e-4  # of a part, to judge its colour by
_UNSEEN_SHOES = np.array([40.0, 36, 36])
_SOLE_METRES, _UPPER_METRES = 0.012, 0.066  # the heights at which they end


def paint_hand(name: str, pictures: Pictures) -> Array:
    """Paint a hand with skin. One in a pocket lies on cloth, so the face's colour counts too."""
    colour = main_colour(pictures, name)
    return plain(None if colour is None else (colour + pictures.skin) / 2, 0.92 * pictures.skin)


def paint_shoe(name: str, pictures: Pictures) -> Array:
    """(H, 1, 3) from the ground up: a sole, the shoe, and whatever shows at the ankle."""
    layout = pictures.layout
    ground = layout.rest_vertices[:, 1].min()

    def low(colours: Array, levels: Array) -> Array:  # the instep may be bare, or under trousers
        is_skin = likeness(colours, pictures.skin, 1.5)
        return np.where(levels < ground + 0.04, 1, 0.3) * (1 - 0.9 * is_skin)

    shoe = main_colour(pictures, name, low)
    if shoe is None:
        drawn = pictures.drawn
        shoe = typical_colour(drawn[:, :3], drawn[:, 3] * layout.shares[:, PART[name]] / 100)
    shoe = _UNSEEN_SHOES if shoe is None else shoe
    ankle = main_colour(pictures, name, lambda _, levels: 2.0 * (levels > ground + 0.075))
    heights = np.arange(0, 0.08, SHOE_ROW_METRES)[:, None]
    painting = mix(0.6 * shoe + 22, shoe, smoothstep(_SOLE_METRES - 0.002, _SOLE_METRES, heights))
    above = smoothstep(_UPPER_METRES, _UPPER_METRES + 0.005, heights)
    return painting if ankle is None else mix(painting, ankle, above)


def main_colour(
    pictures: Pictures, name: str, emphasis: Callable[[Array, Array], Array] | None = None
) -> Array | None:
    """The colour of a part and its twin together, if enough shows.

    `emphasis` weighs pixels by their colours and their levels in the T-pose.
    """
    colours, weights = [], []
    for view in pictures.views:
        shown = (view.parts == PART[name]) | (view.parts == PART[other_side(name)])
        weight = view.trust[shown] * view.pixel_metres**2 / _LEAST_SQUARE_METRES
        colours.append(view.rgb[shown])
        weights.append(
            weight * (emphasis(colours[-1], view.rest_points[shown, 1]) if emphasis else 1)
        )
    return typical_colour(np.concatenate(colours), np.concatenate(weights))


def plain(colour: Array | None, otherwise: Array) -> Array:
    """A painting of one pixel."""
    return (otherwise if colour is None else colour).reshape(1, 1, 3)
