"""Inverse lighting: the sun and the ambient light that best explain a photo of a person.

The surface is Lambertian with a little gloss. For each candidate direction, the two strengths
follow by least squares. Cast shadows are not modelled: robust weights discount them.
The sun is white, since the albedo keeps most of a colour cast, and highlights would turn it blue.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .errors import BodycastError
from .geometry.rotations import unit
from .srgb import LUMA, srgb_to_linear

# The constants were chosen on training renders, which benchmarks/relighting.py scores.
SKY_GRADIENT = 0.3  # the ambient light on a surface is 1 + this × its normal's upward part
_GLOSS = 0.02  # the albedo that even black cloth seems to have
_DARK = 0.3  # darker albedos count for less
_RIDGE = 2e-3  # against a blinding sun that only grazes what the photo shows
_LEAST_AMBIENT = 0.15  # of the light that would explain the photo without a sun
_FAINT = 0.06  # a channel that is darker, as green is on red cloth, says little of the tint
_LOWEST_SUN = np.radians(5)
_CANDIDATES, _SAMPLES, _FEWEST_SAMPLES, _ROUNDS = 800, 3000, 50, 3


@dataclass(frozen=True, eq=False)
class Light:
    """Strengths are the linear radiance of a white surface that this light alone shines on."""

    direction: Array  # (3,) unit, toward the sun, in the world
    sun: float  # on a surface that faces it
    ambient: Array  # (3,) on an upright surface


def estimate_light(
    photo: Array, albedo: Array, normals: Array, mask: Array, camera_from_world: Array
) -> Light:
    """Estimate the light from (H, W, 3) uint8 pictures, as a scan has them, and an (H, W) mask."""
    pixels = np.flatnonzero(_eroded(mask))
    if len(pixels) < _FEWEST_SAMPLES:
        raise BodycastError("Too little of the person shows to tell the light.")
    pixels = np.random.default_rng(0).choice(pixels, min(_SAMPLES, len(pixels)), replace=False)
    seen, colours, encoded = (each.reshape(-1, 3)[pixels] for each in (photo, albedo, normals))
    seen, colours = srgb_to_linear(seen / 255), srgb_to_linear(colours / 255) + _GLOSS
    facing = (unit(encoded / 127.5 - 1) * (1, -1, -1)) @ camera_from_world[:3, :3]
    directions = _sky_directions()
    direct = (directions @ facing.T).clip(0)
    ambient = 1 + SKY_GRADIENT * facing[:, 1]

    scale = 1 / (colours @ LUMA + _DARK)
    grey, target, weights = scale * (colours @ LUMA), scale * (seen @ LUMA), np.ones_like(scale)
    for _ in range(_ROUNDS):
        strengths, errors, costs = _strengths(direct * grey, ambient * grey, target, weights)
        best = costs.argmin()
        spread = 2 * np.median(abs(errors[best])) + 1e-6
        weights = 1 / (1 + (errors[best] / spread) ** 2)
    sun, fill = strengths[best].tolist()
    lit, prior = colours * (sun * direct[best] + fill * ambient)[:, None], _FAINT**2
    tint = np.average(lit * seen + prior, 0, weights) / np.average(lit**2 + prior, 0, weights)
    return Light(directions[best], sun, fill * tint)


def _strengths(
    direct: Array, ambient: Array, target: Array, weights: Array
) -> tuple[Array, Array, Array]:
    """Fit (N,) values by each of (K, N) direct terms with the (N,) ambient one.

    Gives the (K, 2) strengths of sun and ambient light, the (K, N) errors and the (K,) costs.
    """
    ridge, weighted = _RIDGE * (target**2 @ weights), ambient * weights
    dd, da, aa = direct**2 @ weights + ridge + 1e-9, direct @ weighted, ambient @ weighted
    dt, at = direct @ (target * weights), target @ weighted
    fill = ((at * dd - dt * da) / (dd * aa - da**2 + 1e-9)).clip(_LEAST_AMBIENT * at / aa, at / aa)
    sun = ((dt - fill * da) / dd).clip(0)
    errors = sun[:, None] * direct + fill[:, None] * ambient - target
    return np.column_stack([sun, fill]), errors, errors**2 @ weights + ridge * sun**2


def _sky_directions() -> Array:
    """(K, 3) directions above the horizon, on a Fibonacci spiral."""
    heights = np.linspace(np.sin(_LOWEST_SUN), 1, _CANDIDATES)
    turns, radii = np.arange(_CANDIDATES) * np.pi * (3 - np.sqrt(5)), np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(turns), heights, radii * np.sin(turns)])


def _eroded(mask: Array) -> Array:
    """Leave out the outline, whose pixels are partly the background's."""
    padded = np.pad(mask, 1)
    return mask & padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
