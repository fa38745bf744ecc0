"""A floor, walls and furniture behind the people, all made of flat, matt panels."""

import math
from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.srgb import linear_to_srgb

from ..assets.images import TILE_SIZE, read_tile
from ..assets.library import Library
from ..clothes.patterns import draw_colour, motif, pattern_tile
from ..common.geometry import turn
from ..common.pixels import mirrored, noise, resample, to_levels
from ..common.rng import Rng
from ..settings import StageSettings
from .lighting import Lighting
from .viewpoints import Viewpoint

_X, _Y, _Z = np.eye(3)
_MARGIN_METRES = 0.15  # between the people and anything behind them

_Look = tuple[Array, float | None]  # a tile, and its side in metres; None to fill the panel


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
    rng: Rng,
    library: Library,
    ranges: StageSettings,
    view: Viewpoint,
    lighting: Lighting,
    foreground: Array,
) -> list[Panel]:
    """Panels that never come between the camera and the (N, 3) foreground points."""
    if lighting.photo is not None or not rng.chance(ranges.floor) or view.position[1] <= 0:
        return []
    room = _Room(rng, library, view, lighting, foreground)
    panels = [room.floor]
    if rng.chance(ranges.walls):
        panels += room.walls()
    for _ in range(rng.integer(*ranges.clutter)):
        panels += room.box()
    return panels


class _Room:
    """Places panels in its own level axes: right, up, and roughly toward the camera."""

    def __init__(
        self, rng: Rng, library: Library, view: Viewpoint, lighting: Lighting, foreground: Array
    ) -> None:
        self._rng, self._library, self._lighting = rng, library, lighting
        self._axes = view.heading @ turn(1, rng.peaked(-0.9, 0.9))
        self._camera = view.position @ self._axes
        everyone = np.vstack([foreground @ self._axes, self._camera])
        self._low, self._high = everyone.min(0) - _MARGIN_METRES, everyone.max(0) + _MARGIN_METRES
        half = float(np.linalg.norm(self._camera)) + rng.log_uniform(3, 40)
        self.floor = self._panel(half * (_Z - _X), 2 * half * _X, -2 * half * _Z, self._look())
        self._back = self._low[2] - rng.log_uniform(0.1, 7)

    def walls(self) -> list[Panel]:
        """A back wall with doors, windows and posters on it, and perhaps one at a side."""
        rng, back = self._rng, self._back
        height = rng.choice([rng.uniform(2.3, 4.5), rng.uniform(0.6, 1.6)], [5, 1])
        look = self._look()
        left = self._low[0] - rng.log_uniform(0.3, 8)
        right = self._high[0] + rng.log_uniform(0.3, 8)
        walls = [(left * _X + back * _Z, (right - left) * _X)]
        depth = rng.uniform(0.5, 1) * (2 - back)
        if rng.chance(0.3):
            walls.append((left * _X + (back + depth) * _Z, -depth * _Z))
        elif rng.chance(0.4):
            walls.append((right * _X + back * _Z, depth * _Z))
        panels = [self._panel(corner, across, height * _Y, look) for corner, across in walls]
        for layer in range(rng.integer(0, 5)):
            width, tall = rng.uniform(0.4, 2.4), rng.uniform(0.2, 0.95) * height
            x = np.clip(self._in_view(back, 1.5) - width / 2, left, max(left, right - width))
            y = rng.uniform(0, height - tall) * rng.chance(0.7)
            look = self._picture() if rng.chance(0.7) else self._look()
            corner = np.array([x, y, back + 0.004 * (layer + 1)])
            panels.append(self._panel(corner, width * _X, tall * _Y, look))
        return panels

    def box(self) -> list[Panel]:
        """A pillar or a piece of furniture, without its back and its underside."""
        rng = self._rng
        pillar = rng.numpy.uniform((0.05, 1.5, 0.05), (0.5, 4, 0.4))
        furniture = rng.numpy.uniform((0.3, 0.3, 0.3), (1.8, 1.9, 0.8))
        width, tall, depth = rng.choice([pillar, furniture], [1, 2])
        z = rng.uniform(self._back, self._low[2])
        corner, look = np.array([self._in_view(z, 1.8) - width / 2, 0, z]), self._look()
        across, up, deep = width * _X, tall * _Y, -depth * _Z
        return [
            self._panel(corner, across, up, self._picture() if rng.chance(0.35) else look),
            self._panel(corner + deep, -deep, up, look),
            self._panel(corner + across, deep, up, look),
            self._panel(corner + up, across, deep, look),
        ]

    def _in_view(self, z: float, spread: float) -> float:
        """An x near the line from the camera through the person."""
        return z * self._camera[0] / max(self._camera[2], 0.1) + self._rng.numpy.normal(0, spread)

    def _look(self) -> _Look:
        return _covering(self._rng, self._library)

    def _picture(self) -> _Look:
        return _poster(self._rng, self._lighting), None

    def _panel(self, corner: Array, across: Array, up: Array, look: _Look) -> Panel:
        tile, metres = look
        width, height = np.linalg.norm([across, up], axis=1) / metres if metres else (1.0, 1.0)
        axes = self._axes
        return Panel(axes @ corner, axes @ across, axes @ up, tile, (width, height))


def _covering(rng: Rng, library: Library) -> tuple[Array, float]:
    """A tile for a floor or a wall, and its side in metres."""
    tile = library.draw(rng, "surfaces", read_tile) if rng.chance(0.72) else None
    if tile is not None:
        return tile, rng.log_uniform(1.2, 4)
    tint = rng.peaked(0.15, 0.9)
    colour = tint * draw_colour(rng) + (1 - tint) * rng.uniform(50, 215)
    if rng.chance(0.25):
        pattern, metres = pattern_tile(rng, library, colour)
        return to_levels(resample(pattern, TILE_SIZE, TILE_SIZE)), metres * rng.uniform(2, 10)
    stains = 1 + rng.uniform(0, 0.06) * noise(rng, TILE_SIZE // 2, rng.integer(4, 60))
    if rng.chance(0.4):  # joints between slabs or boards
        stains[:: rng.choice([16, 32, 64])] *= 0.6
        stains[:, :: rng.choice([32, 64, 128])] *= 0.6
    return mirrored(to_levels(stains[..., None] * colour)), rng.log_uniform(1, 4)


def _poster(rng: Rng, lighting: Lighting) -> Array:
    """A sharp, busy picture, which a small HDRI behind a long lens never is."""
    if rng.chance(0.25):
        colours, marked = motif(rng, TILE_SIZE, TILE_SIZE)
        return to_levels(np.where(marked[..., None], colours, draw_colour(rng)))
    height, width, _ = lighting.panorama.shape
    side = math.ceil(height * rng.uniform(0.3, 0.5))
    top, left = (height - side) // 2, rng.integer(0, width - side)
    view = lighting.panorama[top : top + side, left : left + side].astype(np.float32)
    view = linear_to_srgb((view * (0.22 / (np.median(view[::4, ::4]) + 1e-4))).clip(0, 0.85))
    return to_levels(255 * resample(view, TILE_SIZE, TILE_SIZE))
