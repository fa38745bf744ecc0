"""Where hair meets other things: a hat, the skin, the clothes and the ears."""

from dataclasses import replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.meshes import grid_faces

from ....geometry.raster import rasterize
from ..headwear import Hat
from ..skull import Skull
from .cards import Cards
from .lengths import Shoulders
from .styles import LEAST_METRES, Tress

CARD_EDGE_METRES = 0.002  # by which a flat card stands off the round hair
_EAR_METRES = 0.004  # the cells in which hair is seen to cover an ear


def pressed(tress: Tress, skull: Skull, hat: Hat | None) -> Tress:
    """Press a tress under any hat."""
    if hat is None or tress.name in ("bun", "tail"):  # those are below the band
        return tress
    return replace(tress, points=_under_hat(tress.points, skull, hat))


def _under_hat(places: Array, skull: Skull, hat: Hat) -> Array:
    """Press hair onto the skull inside a hat, and let it swell again below the band."""
    below = (-hat.rises(places) - 0.003).clip(0)
    room = 1.5 * LEAST_METRES + 0.6 * below + 8 * below**2
    heights = skull.heights(places)
    # Layers keep their order, as the pressure is soft.
    return skull.surface(places, np.minimum(heights, room * np.tanh(heights / room)))


def settled(cards: Cards, skull: Skull, shoulders: Shoulders, hat: Hat | None) -> Cards:
    """Keep cards out of the skin, the clothes and a hat. Those that a hat hides are dropped."""
    points, sides = cards.points.copy(), cards.sides[:, None, None]
    for side in (1, -1):
        is_lying = (sides == side) & (points[..., 1] < 0.7 * shoulders.level)
        clear = shoulders.reach(side, points[is_lying]) - CARD_EDGE_METRES
        points[is_lying, 2] = side * np.maximum(side * points[is_lying, 2], clear)
    heights, is_shown = skull.heights(points), np.ones(len(points), bool)
    is_sunk = (points[..., 1] > -0.07 * skull.size) & (heights < CARD_EDGE_METRES)
    heights[is_sunk] = CARD_EDGE_METRES + 0.05 * heights[is_sunk].clip(-0.01)
    if hat is not None:
        below = (-hat.rises(points)).clip(0)
        heights = np.minimum(heights, 2 * LEAST_METRES + 3 * below + 30 * below**2)
        is_shown = below.max((1, 2)) > 0.005
    points = skull.surface(points, heights)
    return Cards(points[is_shown], cards.islands[is_shown], cards.sides[is_shown])


def covered_ears(tresses: list[Tress], skull: Skull) -> Array:
    """(V,) the rims of ears that a fall covers from the side. They might come through it."""
    is_hidden, corner = np.zeros_like(skull.ear_rims), np.array([-0.1, -0.1])
    for fall in (each for each in tresses if each.name == "fall"):
        outside = fall.points[fall.outside]
        places, faces = outside.reshape(-1, 3), grid_faces(len(outside), outside.shape[1])
        for sign in (-1, 1):
            is_ear = skull.ear_rims & (sign * skull.places[:, 0] > 0)
            cells, ears = (
                (p[:, 1:] - corner) / _EAR_METRES for p in (places, skull.places[is_ear])
            )
            depth = rasterize(cells, 1 - sign * places[:, 0], faces, (50, 50)).depth
            columns, rows = ears.astype(int).clip(0, 49).T
            is_hidden |= is_ear & (depth[rows, columns] < 1).all()
    return is_hidden
