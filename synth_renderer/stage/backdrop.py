"""A floor, walls and furniture behind the people, all made of flat, matt panels."""

import math
from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array

from ..assets.images import TILE_SIZE, read_tile
from ..assets.library import Library
from ..clothes.fabrics import draw_colour, motif, pattern_tile
from ..dice import Dice
from ..geometry import turn
from ..pixels import linear_to_srgb, mirrored, noise, resample, to_levels
from ..settings import Stage
from .lighting import Lighting
from .viewpoints import Viewpoint

_X, _Y, _Z = np.eye(3)
_MARGIN_METRES = 0.15  # between the people and anything behind them


@dataclass(frozen=True, eq=False)
class Panel:
    """A rectangle that is seen from the side where `across` runs right and `up` runs up."""

    corner: Array  # (3,)
    across: Array  # (3,)
    up: Array  # (3,)
    tile: Array  # (256, 256, 3) uint8
    repeats: tuple[float, float]  # of the tile, across and up

    @property
    def corners(self) -> Array:
        """(4, 3), counter-clockwise."""
        return self.corner + np.array([0 * self.up, self.across, self.across + self.up, self.up])


def draw_backdrop(
    dice: Dice,
    library: Library,
    ranges: Stage,
    view: Viewpoint,
    lighting: Lighting,
    foreground: Array,
) -> list[Panel]:
    """Panels that never come between the camera and the (N, 3) foreground points."""
    if lighting.photo is not None or not dice.chance(ranges.floor) or view.position[1] <= 0:
        return []
    axes = view.heading @ turn(1, dice.peaked(-0.9, 0.9))  # the room's: right, up and forward
    everyone = np.concatenate([foreground, view.position[None]]) @ axes
    low, high = everyone.min(0) - _MARGIN_METRES, everyone.max(0) + _MARGIN_METRES
    distance = float(np.linalg.norm(view.position))
    sight = everyone[-1, 0] / max(everyone[-1, 2], 0.1)  # x for each z, on the line to the person

    def covering() -> tuple[Array, float]:
        return _covering(dice, library)

    def panel(corner: Array, across: Array, up: Array, tile: Array, metres: float | None) -> Panel:
        across_repeats, up_repeats = np.linalg.norm([across, up], axis=1) / (metres or 1)
        repeats = (across_repeats, up_repeats) if metres else (1.0, 1.0)
        return Panel(axes @ corner, axes @ across, axes @ up, tile, repeats)

    half = distance + dice.log_uniform(3, 40)
    panels = [panel(half * (_Z - _X), 2 * half * _X, -2 * half * _Z, *covering())]
    back = low[2] - dice.log_uniform(0.1, 7)
    if dice.chance(ranges.walls):
        height, walling = (
            dice.choice([dice.uniform(2.3, 4.5), dice.uniform(0.6, 1.6)], [5, 1]),
            covering(),
        )
        left, right = low[0] - dice.log_uniform(0.3, 8), high[0] + dice.log_uniform(0.3, 8)
        walls = [(left * _X + back * _Z, (right - left) * _X)]
        depth = dice.uniform(0.5, 1) * (2 - back)
        if dice.chance(0.3):
            walls.append((left * _X + (back + depth) * _Z, -depth * _Z))
        elif dice.chance(0.4):
            walls.append((right * _X + back * _Z, depth * _Z))
        for corner, across in walls:
            panels.append(panel(corner, across, height * _Y, *walling))
        for layer in range(dice.integer(0, 5)):  # doors, windows, posters and signs
            width, tall = dice.uniform(0.4, 2.4), dice.uniform(0.2, 0.95) * height
            x = np.clip(
                back * sight + dice.rng.normal(0, 1.5) - width / 2, left, max(left, right - width)
            )
            y = dice.uniform(0, height - tall) * dice.chance(0.7)
            tile, metres = (_poster(dice, lighting), None) if dice.chance(0.7) else covering()
            corner = np.array([x, y, back + 0.004 * (layer + 1)])
            panels.append(panel(corner, width * _X, tall * _Y, tile, metres))
    for _ in range(dice.integer(*ranges.clutter)):
        pillar = dice.rng.uniform((0.05, 1.5, 0.05), (0.5, 4, 0.4))
        width, tall, depth = dice.choice(
            [pillar, dice.rng.uniform((0.3, 0.3, 0.3), (1.8, 1.9, 0.8))], [1, 2]
        )
        z = dice.uniform(back, low[2])
        x = z * sight + dice.rng.normal(0, 1.8)
        corner, look = np.array([x - width / 2, 0, z]), covering()
        across, up, deep = width * _X, tall * _Y, -depth * _Z
        front = (_poster(dice, lighting), None) if dice.chance(0.35) else look
        panels.append(panel(corner, across, up, *front))
        panels.append(panel(corner + deep, -deep, up, *look))
        panels.append(panel(corner + across, deep, up, *look))
        panels.append(panel(corner + up, across, deep, *look))
    return panels


def _covering(dice: Dice, library: Library) -> tuple[Array, float]:
    """A tile for a floor or a wall, and its side in metres."""
    tile = library.draw(dice, "surfaces", read_tile) if dice.chance(0.72) else None
    if tile is not None:
        return tile, dice.log_uniform(1.2, 4)
    tint = dice.peaked(0.15, 0.9)
    colour = tint * draw_colour(dice) + (1 - tint) * dice.uniform(50, 215)
    if dice.chance(0.25):
        pattern, metres = pattern_tile(dice, library, colour)
        return to_levels(resample(pattern, TILE_SIZE, TILE_SIZE)), metres * dice.uniform(2, 10)
    stains = 1 + dice.uniform(0, 0.06) * noise(dice, TILE_SIZE // 2, dice.integer(4, 60))
    if dice.chance(0.4):  # joints between slabs or boards
        stains[:: dice.choice([16, 32, 64])] *= 0.6
        stains[:, :: dice.choice([32, 64, 128])] *= 0.6
    return mirrored(to_levels(stains[..., None] * colour)), dice.log_uniform(1, 4)


def _poster(dice: Dice, lighting: Lighting) -> Array:
    """A sharp, busy picture, which a small HDRI behind a long lens never is."""
    if dice.chance(0.25):
        colours, marked = motif(dice, TILE_SIZE, TILE_SIZE)
        return to_levels(np.where(marked[..., None], colours, draw_colour(dice)))
    height, width, _ = lighting.panorama.shape
    side = math.ceil(height * dice.uniform(0.3, 0.5))
    top, left = (height - side) // 2, dice.integer(0, width - side)
    view = lighting.panorama[top : top + side, left : left + side].astype(np.float32)
    view = linear_to_srgb((view * (0.22 / (np.median(view[::4, ::4]) + 1e-4))).clip(0, 0.85))
    return to_levels(255 * resample(view, TILE_SIZE, TILE_SIZE))
