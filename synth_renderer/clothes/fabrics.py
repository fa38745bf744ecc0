"""Paints garments in new colours and patterns."""

from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.meshes import face_normals
from bodycast_core.records.parsing import Label
from bodycast_core.srgb import LUMA

from ..assets.images import read_texture
from ..assets.library import Library
from ..common.geometry import lengths
from ..common.pixels import resample, sample, to_levels
from ..common.rng import Rng
from ..settings import ClothesSettings
from .atlas import ATLAS_METRES
from .garments import CLOTH_SLOTS, Garment
from .patterns import draw_colour, pattern_tile
from .trimmings import add_trimmings

_SOBER = (Label.OUTERWEAR, Label.TROUSERS, Label.SHOES, Label.BAG, Label.GLASSES, Label.HAT)
# Multiples of `ClothesSettings.patterned`.
_PATTERNED = dict.fromkeys(_SOBER, 0.4) | {Label.GLASSES: 0, Label.SHOES: 0.15}


@dataclass(frozen=True, eq=False)
class Painted:
    label: Label
    faces: Array  # (F,) the garment's faces that it is for
    corner_uv: Array  # (F, 3, 2), of all the garment's faces
    texture: Array
    pattern: str | None = None  # among `parsing.KINDS`; unknown for an asset's own texture


def paint_garment(
    rng: Rng, library: Library, settings: ClothesSettings, garment: Garment, theme: Array | None
) -> list[Painted]:
    """A texture for each class in a garment, and for its trim.

    `theme` is the (3,) colour of an outfit whose parts mostly match.
    """
    size, own_uv = library.texture_size, garment.fine.corner_values
    file = garment.material.texture_file if garment.material else None
    if garment.slot not in CLOTH_SLOTS:
        size //= 2
    own = read_texture(file, size) if file else None
    keeps_own = garment.slot == "glasses" or not rng.chance(settings.repaint)
    painted = []
    for label in map(Label, np.unique(garment.classes)):
        faces = (garment.classes == label) & ~garment.trim
        if own is not None and keeps_own:
            painted.append(Painted(label, faces, own_uv, own))
            continue
        sober = label in _SOBER
        patterned = rng.chance(settings.patterned * _PATTERNED.get(label, 1))
        colour = draw_colour(rng, sober)
        # A top and a skirt of one colour are, to the eye, a dress.
        if theme is not None and label != Label.SKIRT and rng.chance(0.75):
            colour, patterned = (theme * rng.uniform(0.9, 1.1)).clip(0, 245), False
        pattern = "all-over" if patterned else "plain"
        if own is not None and (
            own.shape[2] == 4 or garment.slot not in CLOTH_SLOTS or rng.chance(0.6)
        ):
            cloth = _cloth(rng, library, colour, patterned, size, _metres_across(garment))
            cloth = with_detail(cloth, own, own_uv[faces], rng.uniform(0.4, 1))
            painted.append(Painted(label, faces, own_uv, cloth, pattern if patterned else None))
            continue
        cloth = _cloth(rng, library, colour, patterned, size, ATLAS_METRES)
        if garment.slot in CLOTH_SLOTS and add_trimmings(rng, cloth, garment, label):
            pattern = pattern if patterned else "print"
        painted.append(Painted(label, faces, garment.atlas_uv, cloth, pattern))
    if garment.trim.any():
        first = painted[0]
        second = _trim_colour(rng, garment)
        texture = first.texture if second is None else to_levels(second[None, None])
        painted.append(Painted(first.label, garment.trim, first.corner_uv, texture))
    return painted


def _trim_colour(rng: Rng, garment: Garment) -> Array | None:
    """(3,) levels of lenses, a sole or a hat's band; None if it is like the rest."""
    if garment.slot == "glasses":
        return rng.uniform(8, 45) * rng.numpy.uniform((1, 0.8, 0.7), (1.3, 1, 1.1))
    if garment.slot == "shoes" and rng.chance(0.7):
        return np.full(3, rng.uniform(190, 240))
    return draw_colour(rng, True) if rng.chance(0.5) else None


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


def _cloth(
    rng: Rng, library: Library, colour: Array, patterned: bool, size: int, metres: float
) -> Array:
    """(size, size, 3) uint8 of a square of cloth, so many metres wide."""
    tile, period = pattern_tile(rng, library, colour) if patterned else (colour[None, None], 0.2)
    side = int(np.clip(period / metres * size, 4, size))
    repeats = max(1, 96 // side)  # the yarn's unevenness repeats less often than the pattern
    tile = np.tile(resample(tile, side, side), (repeats, repeats, 1))
    yarn = rng.numpy.standard_normal(tile.shape[:2], np.float32) * rng.peaked(0.005, 0.12)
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
