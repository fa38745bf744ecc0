"""Paints garments: new colours, patterns, prints and trimmings."""

import colorsys
from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array

from ..assets.images import read_texture, read_tile
from ..assets.library import Library
from ..dice import Dice
from ..geometry import face_normals, lengths
from ..people import anatomy
from ..pixels import LUMA, noise, resample, sample, to_levels
from ..settings import Clothes
from .atlas import ARM, ATLAS_METRES, LEG, TRUNK
from .garments import CLOTH_SLOTS, Garment

_TILE = 64
_BRIGHT_HUES = [(0.96, 1.02), (0.96, 1.02), (0.03, 0.16), (0.25, 0.55), (0.56, 0.66), (0.7, 0.96)]
_PATTERNS = {"stripes": 3, "plaid": 2.5, "dots": 1, "blotches": 2.5, "swatch": 2.5, "zigzag": 0.5}


@dataclass(frozen=True, eq=False)
class Painted:
    faces: Array  # (F,) the garment's faces that it is for
    corner_uv: Array  # (F, 3, 2), of all the garment's faces
    texture: Array


def paint_garment(
    dice: Dice, library: Library, settings: Clothes, garment: Garment
) -> list[Painted]:
    """One texture, or one each for a suit's upper and lower part."""
    size, own_uv = library.texture_size, garment.fine.corner_values
    everywhere = np.ones(len(own_uv), bool)
    file = garment.material.texture_file if garment.material else None
    if garment.slot not in CLOTH_SLOTS:
        size //= 2
    own = read_texture(file, size) if file else None
    if own is not None and (garment.slot == "glasses" or not dice.chance(settings.repaint)):
        return [Painted(everywhere, own_uv, own)]
    painted = []
    for lower in np.unique(garment.lower):
        faces = garment.lower == lower
        sober = garment.slot in ("coat", "shoes", "pack", "glasses") or (
            lower and not garment.skirted
        )
        patterned = dice.chance(settings.patterned * (0.35 if sober else 1))
        colour = draw_colour(dice, bool(sober))
        if own is not None and (
            own.shape[2] == 4 or garment.slot not in CLOTH_SLOTS or dice.chance(0.6)
        ):
            cloth = _cloth(dice, library, colour, patterned, size, _metres_across(garment))
            painted.append(
                Painted(
                    faces, own_uv, with_detail(cloth, own, own_uv[faces], dice.uniform(0.4, 1))
                )
            )
            continue
        cloth = _cloth(dice, library, colour, patterned, size, ATLAS_METRES)
        if garment.slot in CLOTH_SLOTS:
            _trim(dice, cloth, garment, faces)
        painted.append(Painted(faces, garment.atlas_uv, cloth))
    return painted


def draw_colour(dice: Dice, sober: bool = False) -> Array:
    """(3,) sRGB levels, about as common as they are in the street."""
    kinds = ["black", "grey", "white", "denim", "earth", "muted", "pastel", "bright"]
    kind = dice.choice(
        kinds, [4, 2, 1, 4, 3, 1.5, 0.5, 1] if sober else [2.5, 1.5, 2.5, 1, 1.5, 2, 2, 3]
    )
    hue, saturation, value = {
        "black": ((0, 1), (0, 0.25), (0.07, 0.2)),
        "grey": ((0, 1), (0, 0.08), (0.25, 0.7)),
        "white": ((0.05, 0.2), (0, 0.1), (0.8, 0.94)),
        "denim": ((0.57, 0.64), (0.25, 0.6), (0.17, 0.65)),
        "earth": ((0.04, 0.18), (0.2, 0.6), (0.25, 0.8)),
        "muted": ((0, 1), (0.3, 0.75), (0.2, 0.55)),
        "pastel": ((0, 1), (0.12, 0.38), (0.7, 0.92)),
        "bright": (dice.choice(_BRIGHT_HUES), (0.6, 0.92), (0.55, 0.9)),
    }[kind]
    hsv = dice.uniform(*hue) % 1, dice.uniform(*saturation), dice.uniform(*value)
    return 255 * np.array(colorsys.hsv_to_rgb(*hsv), np.float32)


def with_detail(base: Array, source: Array, corner_uv: Array, contrast: float) -> Array:
    """A colour or an image, with the seams, strands and holes of another texture."""
    brightness = source[..., :3] @ LUMA + 12
    u, v = corner_uv[:: 1 + len(corner_uv) // 500].mean(1).T
    typical = sample(brightness[..., None], u, v)[:, 0]
    if source.shape[2] == 4 and (solid := sample(source, u, v)[:, 3] > 127).any():
        typical = typical[solid]
    detail = 1 + contrast * (brightness / np.median(typical) - 1).clip(-0.7, 0.6)
    texture = source.copy()
    for channel in range(3):
        texture[..., channel] = to_levels(base[..., channel] * detail)
    return texture


def motif(dice: Dice, width: int, height: int) -> tuple[Array, Array]:
    """A print or a sign: (H, W, 3) colours, and (H, W) where they are."""
    colours = np.array([draw_colour(dice) for _ in range(4)])
    if dice.chance(0.5):  # lines of something like lettering
        lines = dice.integer(1, 4)
        strokes = dice.rng.random((7 * lines, 5 * dice.integer(3, 10))) < 0.62
        strokes[::7] = strokes[6::7] = strokes[:, ::5] = False
        return np.broadcast_to(colours[0], (height, width, 3)), resample(
            strokes, width, height
        ) > 0.5
    shapes = resample(
        dice.rng.standard_normal((dice.integer(3, 9), dice.integer(3, 9))), width, height
    )
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    outline = x**2 + y**2 < dice.choice([0.95, 3.0])
    return colours[np.digitize(shapes, (-0.5, 0, 0.5))], outline & (shapes > dice.uniform(-2, 0))


def pattern_tile(dice: Dice, library: Library, colour: Array) -> tuple[Array, float]:
    """A repeating (H, W, 3) tile, and its side in metres."""
    kind, second, third = dice.pick(_PATTERNS), draw_colour(dice), draw_colour(dice)
    y, x = np.mgrid[:_TILE, :_TILE] / _TILE
    if kind == "swatch" and (tile := library.draw(dice, "fabrics", read_tile)) is not None:
        return tile, dice.log_uniform(0.15, 0.6)
    if kind == "stripes":
        across = dice.choice([y, x, (x + y) % 1], [6, 3, 1])
        ends = np.sort(dice.rng.uniform(0.15, 0.85, dice.choice([1, 3])))
        tile = np.array([colour, second, colour, third])[np.digitize(across, ends)]
        return tile, dice.log_uniform(0.02, 0.2)
    if kind == "plaid":
        threads = np.array([colour, second, colour, third, second])
        threads = threads[np.digitize(x[0], np.sort(dice.rng.random(4)))]
        return (threads[:, None] + threads) / 2, dice.log_uniform(0.035, 0.2)
    if kind in ("dots", "zigzag"):
        dots = np.hypot(np.abs(x + y - 1) - 0.5, np.abs(x - y) - 0.5) > dice.uniform(0.35, 0.55)
        marked = dots if kind == "dots" else (y + np.abs(x - 0.5)) % 1 < 0.4
        return np.where(marked[..., None], second, colour), dice.log_uniform(0.03, 0.12)
    spectrum = np.fft.rfft2(dice.rng.standard_normal((2, _TILE, _TILE)))
    frequency = np.hypot(np.fft.fftfreq(_TILE)[:, None], np.fft.rfftfreq(_TILE))
    blobs = np.fft.irfft2(spectrum * np.exp(-((frequency / dice.uniform(0.06, 0.16)) ** 2)))
    marked = (blobs > dice.uniform(0, 1.1) * blobs.std())[..., None]
    tile = np.where(marked[0], second, np.where(marked[1], third, colour))
    return tile, dice.log_uniform(0.12, 0.45)


def _cloth(
    dice: Dice, library: Library, colour: Array, patterned: bool, size: int, metres: float
) -> Array:
    """(size, size, 3) uint8 of a square of cloth, so many metres wide."""
    tile, period = pattern_tile(dice, library, colour) if patterned else (colour[None, None], 0.2)
    side = int(np.clip(period / metres * size, 4, size))
    repeats = max(1, 96 // side)  # the yarn's unevenness repeats less often than the pattern
    tile = np.tile(resample(tile, side, side), (repeats, repeats, 1))
    yarn = dice.rng.standard_normal(tile.shape[:2], np.float32) * dice.peaked(0.005, 0.12)
    tile = to_levels(tile * (1 + yarn[..., None]))
    repeats = -(-size // len(tile))
    return np.ascontiguousarray(np.tile(tile, (repeats, repeats, 1))[:size, :size])


def _metres_across(garment: Garment) -> float:
    """How much cloth the width of a garment's own texture stands for."""
    every = slice(None, None, 1 + len(garment.fine.faces) // 500)
    area = lengths(face_normals(garment.rest, garment.fine.faces[every])).sum()
    uv = garment.fine.corner_values[every]
    texels = np.abs(np.linalg.det(uv[:, 1:] - uv[:, :1])).sum()
    return float(np.sqrt(area / max(texels, 1e-6)).clip(0.2, 4))


def _trim(dice: Dice, cloth: Array, garment: Garment, faces: Array) -> None:
    """Add what tells front from back, and a garment from a sheet, to a texture in the atlas."""
    size, contrast = len(cloth), draw_colour(dice)
    uv = garment.atlas_uv[faces, 0]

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
        colours, marked = motif(dice, view.shape[1], view.shape[0])
        view[marked] = colours[marked]

    if dice.chance(0.1):  # sleeves, or a yoke, of another colour
        (
            patch(ARM, -1, 1, -1, 1)
            if dice.chance(0.6)
            else patch(TRUNK, -1, 1, dice.uniform(0.1, 0.4), 1)
        )[:] = contrast
    banded, band = dice.chance(0.15), dice.uniform(0.012, 0.05)
    for chart in (TRUNK, LEG, ARM):
        heights = (uv[(uv[:, 0] >= chart[0]) & (uv[:, 0] < chart[1]), 1] - 0.5) * ATLAS_METRES
        if len(heights) and (chart != TRUNK or garment.skirted or not garment.lower[faces].any()):
            hem = patch(chart, -1, 1, heights.min() - 0.01, heights.min() + band)
            hem[:] = contrast if banded else hem * 0.88
    if garment.lower[faces].any():
        waist = (uv[:, 1].max() - 0.5) * ATLAS_METRES
        if dice.chance(0.4):
            patch(TRUNK, -1, 1, waist - 0.05, waist - 0.02)[:] = draw_colour(dice, True) * 0.5
            patch(TRUNK, -0.025, 0.025, waist - 0.05, waist - 0.02)[:] = 170
        if not garment.skirted:
            darken(patch(TRUNK, 0, 0.004, anatomy.CROTCH, waist))
            seam = patch(LEG, 0.135, 0.135 + dice.uniform(0.004, 0.02), -1, 1)
            seam[:] = contrast if dice.chance(0.15) else seam * 0.8
            for side in (-0.43, 0.33):  # back pockets
                darken(patch(TRUNK, side, side + 0.1, -0.09, 0.02), 0.88)
        return
    front = dice.choice(
        ["plain", "print", "buttons"], [1, 0.15, 4] if garment.slot == "coat" else [4, 3, 2]
    )
    if front == "print":
        width, top = dice.uniform(0.04, 0.14), dice.uniform(0.34, 0.42)
        stamp(patch(TRUNK, -width, width, top - dice.uniform(0.06, 0.26), top))
    elif front == "buttons":
        darken(patch(TRUNK, 0.012, 0.016, -1, 1))
        darken(patch(TRUNK, -0.016, -0.012, -1, 1), 0.85)
        for height in np.arange(-0.1, 0.45, dice.uniform(0.06, 0.12)):
            patch(TRUNK, -0.006, 0.006, height, height + 0.012)[:] = contrast
        for side in (-0.17, 0.07) * dice.chance(0.6):
            top = 0.04 if garment.slot == "coat" else 0.37
            darken(patch(TRUNK, side, side + 0.1, top - 0.1, top), 0.9)
            darken(patch(TRUNK, side, side + 0.1, top - 0.006, top))
    if dice.chance(0.06):  # a print on the back, unrelated to the front's
        stamp(patch(TRUNK, 0.3, 0.46, 0.2, 0.4))
    if garment.skirted and dice.chance(0.25):
        patch(TRUNK, -1, 1, anatomy.WAIST, anatomy.WAIST + dice.uniform(0.02, 0.06))[:] = contrast
    if dice.chance(0.3):  # fading
        fade = 1 + dice.uniform(0.02, 0.08) * noise(dice, size, dice.integer(8, 30))
        for channel in range(3):
            cloth[..., channel] = to_levels(cloth[..., channel] * fade)
