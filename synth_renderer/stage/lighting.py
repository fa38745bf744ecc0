"""The paper's three sources: an environment that is also the background, a point and an area."""

import colorsys
import math
from dataclasses import dataclass, replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.srgb import LUMA

from ..assets.images import read_panorama, read_photo, sphere_mean
from ..assets.library import Library
from ..common.geometry import turn
from ..common.pixels import decode, mirrored, resample
from ..common.rng import Rng
from ..settings import LightSettings, Settings
from .viewpoints import Viewpoint

SKY_WIDTH = 256  # of the small panorama that lights the scene
_PRIMARIES_METRES = np.array([610e-9, 550e-9, 465e-9])
_PLANCK_METRE_KELVIN = 1.4388e-2


@dataclass(frozen=True, eq=False)
class Lamp:
    kind: str  # "point" or "area"
    position: Array  # (3,) in the world
    target: Array  # (3,) that an area lamp faces
    roll: float  # radians about that direction
    size: tuple[float, float]  # an area's sides, or twice a point's radius, in metres
    kelvin: float
    strength: float  # 1 lights the person as a white sky of radiance 1 would
    watts: float  # the same for Blender
    gel: tuple[float, float, float] = (1, 1, 1)  # the share of each colour that a filter passes

    @property
    def colour(self) -> Array:
        """Linear RGB of a black body, white at 6500 K, through the gel, with a luminance of 1."""
        glow, white = (
            1 / np.expm1(_PLANCK_METRE_KELVIN / (_PRIMARIES_METRES * kelvin))
            for kelvin in (self.kelvin, 6500)
        )
        colour = glow / white * self.gel
        return colour / (colour @ LUMA)


@dataclass(frozen=True, eq=False)
class Lighting:
    panorama: Array  # (H, 2H, 3) radiance with a mean of 1; +x is in the middle, +z to its right
    strength: float
    turns: float  # how far the HDRI was turned about the vertical
    photo: Array | None  # (H, W, 3) linear: the background, where it is not the panorama
    lamps: list[Lamp]

    @property
    def colour(self) -> Array:
        """The (3,) overall cast of the light, with a luminance of 1."""
        total = self.strength * sphere_mean(self.panorama) + 1e-6
        total = total + sum(0.5 * lamp.strength * lamp.colour for lamp in self.lamps)
        return total / (total @ LUMA)


def draw_lighting(
    rng: Rng, library: Library, settings: Settings, view: Viewpoint, chest: Array
) -> Lighting:
    width, height = view.camera.image_size
    lamps = [
        _lamp(rng.fork(kind), settings.light, kind, view, chest) for kind in ("point", "area")
    ]
    strength, steps = rng.uniform(*settings.light.environment), rng.integer(0, SKY_WIDTH - 1)
    if rng.chance(settings.light.flash):
        dimming = rng.uniform(0.08, 0.4)
        lamps[0], strength = _flash(rng, view, chest), strength * dimming
        lamps[1] = replace(lamps[1], strength=0, watts=0)
    photo = None
    if rng.chance(settings.stage.photos):
        photo = library.draw(
            rng, "backgrounds", lambda path: read_photo(path, 2 * max(width, height))
        )
    if photo is None:
        panorama = library.draw(rng, "hdri", read_panorama)
        panorama = library.draw(rng, "bundled", read_panorama) if panorama is None else panorama
        if panorama is None:
            raise BodycastError("This Blender has no HDRIs of its own. Give some with --assets.")
    else:
        zoom = rng.uniform(0.6, 1) * min(photo.shape[1] / width, photo.shape[0] / height)
        columns, rows = max(1, int(zoom * width)), max(1, int(zoom * height))
        left, top = rng.integer(0, photo.shape[1] - columns), rng.integer(0, len(photo) - rows)
        photo = decode(photo[top : top + rows, left : left + columns]) + 1e-3
        panorama = mirrored(resample(photo, SKY_WIDTH // 2, SKY_WIDTH // 2))[: SKY_WIDTH // 2]
        brightness = sphere_mean(panorama).mean()
        panorama, photo = panorama / brightness, resample(photo, width, height)
    panorama = np.roll(panorama, steps * panorama.shape[1] // SKY_WIDTH, 1)
    return Lighting(panorama, strength, steps / SKY_WIDTH, photo, lamps)


def _lamp(rng: Rng, ranges: LightSettings, kind: str, view: Viewpoint, chest: Array) -> Lamp:
    azimuth = math.radians(rng.peaked(*ranges.azimuth_degrees, peak=50 * rng.sign()))
    elevation = math.radians(rng.uniform(*ranges.elevation_degrees))
    distance = rng.uniform(*ranges.distance_metres)
    position = chest + view.heading @ turn(1, azimuth) @ turn(0, -elevation) @ (0, 0, distance)
    strength = rng.peaked(*getattr(ranges, kind))
    if kind == "point":
        size = (2 * rng.log_uniform(*ranges.point_radius_metres),) * 2
    else:
        size = (rng.uniform(*ranges.area_size_metres), rng.uniform(*ranges.area_size_metres))
    kelvin = 1 / rng.peaked(1 / ranges.kelvin[1], 1 / ranges.kelvin[0], peak=1 / 6000)
    target = chest + rng.numpy.normal(0, 0.2 * distance, 3)
    saturation = rng.uniform(0.4, 0.9) * rng.chance(ranges.coloured)
    gel, watts = (
        colorsys.hsv_to_rgb(rng.uniform(), saturation, 1),
        _watts(kind, strength, distance),
    )
    return Lamp(
        kind, position, target, rng.uniform(0, math.pi), size, kelvin, strength, watts, gel
    )


def _flash(rng: Rng, view: Viewpoint, chest: Array) -> Lamp:
    """A small lamp beside the lens, which draws a hard shadow along the person's outline."""
    distance = float(np.linalg.norm(view.position - chest))
    aside = distance * rng.numpy.uniform((-0.06, 0.01, 0), (0.06, 0.08, 0))
    position, watts = view.position + view.heading @ aside, _watts("point", 1, distance)
    return Lamp("point", position, chest, 0, (0.03, 0.03), 5800, 1, watts)


def _watts(kind: str, strength: float, distance: float) -> float:
    """A sky of radiance 1 gives an irradiance of π. A point shines over 4π, an area over π."""
    return strength * math.pi * distance**2 * math.pi * (4 if kind == "point" else 1)
