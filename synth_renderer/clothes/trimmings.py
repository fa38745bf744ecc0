"""Paints hems, belts, buttons, pockets, lapels and prints on a garment's texture."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ..body import anatomy
from ..common.pixels import noise, to_levels
from ..common.rng import Rng
from .atlas import ARM, ATLAS_METRES, LEG, TRUNK
from .garments import Garment
from .patterns import draw_colour, motif


def add_trimmings(rng: Rng, cloth: Array, garment: Garment, label: Label) -> bool:
    """Add what tells front from back, and a garment from a sheet, to a texture in the atlas.

    Returns whether the front got a print.
    """
    size, contrast = len(cloth), draw_colour(rng)
    uv = garment.atlas_uv[garment.classes == label, 0]
    is_legwear = label in (Label.TROUSERS, Label.SKIRT)

    def patch(
        chart: tuple[float, float], left: float, right: float, low: float, high: float
    ) -> Array:
        """A view of a rectangle, in metres from the chart's front and the pelvis's height."""
        across = (np.array([left, right]) / ATLAS_METRES + sum(chart) / 2).clip(*chart)
        columns = (across * size).astype(int)
        rows = ((0.5 - np.array([high, low]) / ATLAS_METRES).clip(0, 0.99) * size).astype(int)
        return cloth[
            rows[0] : max(rows[1], rows[0] + 1), columns[0] : max(columns[1], columns[0] + 1)
        ]

    def darken(view: Array, factor: float = 0.72) -> None:
        view[:] = view * factor

    def stamp(view: Array) -> None:
        colours, marked = motif(rng, view.shape[1], view.shape[0])
        view[marked] = colours[marked]

    if rng.chance(0.1):  # sleeves, or a yoke, of another colour
        (
            patch(ARM, -1, 1, -1, 1)
            if rng.chance(0.6)
            else patch(TRUNK, -1, 1, rng.uniform(0.1, 0.4), 1)
        )[:] = contrast
    banded, band = rng.chance(0.15), rng.uniform(0.012, 0.05)
    for chart in (TRUNK, LEG, ARM):
        heights = (uv[(uv[:, 0] >= chart[0]) & (uv[:, 0] < chart[1]), 1] - 0.5) * ATLAS_METRES
        if len(heights) and (chart != TRUNK or garment.skirted or not is_legwear):
            hem = patch(chart, -1, 1, heights.min() - 0.01, heights.min() + band)
            hem[:] = contrast if banded else hem * 0.88
    if is_legwear:
        waist = (uv[:, 1].max() - 0.5) * ATLAS_METRES
        if rng.chance(0.4):
            patch(TRUNK, -1, 1, waist - 0.05, waist - 0.02)[:] = draw_colour(rng, True) * 0.5
            patch(TRUNK, -0.025, 0.025, waist - 0.05, waist - 0.02)[:] = 170
        if not garment.skirted:
            darken(patch(TRUNK, 0, 0.004, anatomy.CROTCH, waist))
            seam = patch(LEG, 0.135, 0.135 + rng.uniform(0.004, 0.02), -1, 1)
            seam[:] = contrast if rng.chance(0.15) else seam * 0.8
            for side in (-0.43, 0.33):  # back pockets
                darken(patch(TRUNK, side, side + 0.1, -0.09, 0.02), 0.88)
        return False
    if label == Label.OUTERWEAR and rng.chance(0.6):  # lapels
        foot, spread = rng.uniform(0.1, 0.3), rng.uniform(0.11, 0.16)
        for height in np.arange(foot, 0.47, 0.006):
            across = 0.05 + (spread - 0.05) * (height - foot) / (0.47 - foot)
            for side in (across, -across - 0.008):
                darken(patch(TRUNK, side, side + 0.008, height, height + 0.006), 0.65)
    elif label == Label.OUTERWEAR and rng.chance(0.35):  # quilting
        for height in np.arange(-0.6, 0.5, rng.uniform(0.05, 0.1)):
            for chart in (TRUNK, ARM):
                darken(patch(chart, -1, 1, height, height + 0.008), 0.6)
    elif label != Label.OUTERWEAR and rng.chance(0.15):  # ribs, cables or pleats
        for across in np.arange(-0.5, 0.5, rng.uniform(0.015, 0.05)):
            for chart in (TRUNK, ARM):
                darken(patch(chart, across, across + 0.005, -1, 1), 0.85)
    front = rng.choice(
        ["plain", "print", "buttons"], [0.3, 0.1, 4] if label == Label.OUTERWEAR else [4, 3, 2]
    )
    if front == "print":
        width, top = rng.uniform(0.04, 0.14), rng.uniform(0.34, 0.42)
        stamp(patch(TRUNK, -width, width, top - rng.uniform(0.06, 0.26), top))
    elif front == "buttons":
        darken(patch(TRUNK, 0.012, 0.016, -1, 1))
        darken(patch(TRUNK, -0.016, -0.012, -1, 1), 0.85)
        for height in np.arange(-0.1, 0.45, rng.uniform(0.06, 0.12)):
            patch(TRUNK, -0.006, 0.006, height, height + 0.012)[:] = contrast
        for side in (-0.17, 0.07) * rng.chance(0.6):
            top = 0.04 if label == Label.OUTERWEAR else 0.37
            darken(patch(TRUNK, side, side + 0.1, top - 0.1, top), 0.9)
            darken(patch(TRUNK, side, side + 0.1, top - 0.006, top))
    if rng.chance(0.06):  # a print on the back, unrelated to the front's
        stamp(patch(TRUNK, 0.3, 0.46, 0.2, 0.4))
    if garment.skirted and rng.chance(0.25):
        patch(TRUNK, -1, 1, anatomy.WAIST, anatomy.WAIST + rng.uniform(0.02, 0.06))[:] = contrast
    if rng.chance(0.3):  # fading
        fade = 1 + rng.uniform(0.02, 0.08) * noise(rng, size, rng.integer(8, 30))
        for channel in range(3):
            cloth[..., channel] = to_levels(cloth[..., channel] * fade)
    return front == "print"
