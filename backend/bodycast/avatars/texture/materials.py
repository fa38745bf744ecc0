"""Each part's material, and the roughness map."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ...scanning.scanner import ScannedView
from ..template.hair_cards import STRANDLESS_KINDS
from ..template.part_mesh import PartMesh
from .canvas import Canvas
from .projection import Painting

_CLOTH_ROUGHNESS, _CLOTH_SHEEN = 0.82, 0.08
_ROUGHNESS = {Label.SKIN: 0.58, Label.HAIR: 0.45, Label.SHOES: 0.55, Label.GLASSES: 0.35}
_ISLAND_ROUGHNESS = {  # by the last word of the name
    "eye": 0.14,
    "lens": 0.1,
    "sole": 0.8,
    "inside": 0.4,
    "teeth": 0.25,
    "gums": 0.3,
    "tongue": 0.35,
}
_SPECULAR = {Label.SKIN: 0.3, Label.HAIR: 0.16, Label.SHOES: 0.4, Label.GLASSES: 0.5}
_CLOTH_SPECULAR, _LASH_SPECULAR = 0.25, 0.05
_SKIN_SUBSURFACE = 0.25
_USUAL_ESTIMATE = 0.7  # the parser's, of a whole person
_MOST_CHANGE = 0.35
_UNDERLAYER_ROUGHNESS, _STRANDLESS_ROUGHNESS = 0.85, 0.75


@dataclass(frozen=True)
class Material:
    """The fields are `Part`'s."""

    roughness: float
    sheen: float
    specular: float
    subsurface: float
    cards: int


def material_of(part: PartMesh, views: Sequence[ScannedView]) -> Material:
    """A class's usual material; for cloth and shoes, moved by the parser's estimate."""
    roughness = _ROUGHNESS.get(part.label, _CLOTH_ROUGHNESS)
    if part.label == Label.HAIR and part.kind in STRANDLESS_KINDS:
        roughness = _STRANDLESS_ROUGHNESS
    parsed = views[0].parsing and views[0].parsing.parsed
    if parsed and part.label not in (Label.SKIN, Label.HAIR, Label.GLASSES):
        chances = cv2.resize(parsed.front[..., part.label], parsed.roughness.shape[::-1])
        if (estimates := parsed.roughness[chances > 0.5]).size:
            change = np.clip(np.median(estimates) - _USUAL_ESTIMATE, -_MOST_CHANGE, _MOST_CHANGE)
            roughness = min(roughness + float(change), 0.95)
    # Sheen is the light on a nap of loose fibres, which leather and satin lack.
    nap = 0 if part.label in _ROUGHNESS else np.clip((roughness - 0.6) / 0.3, 0, 1)
    is_lashes = part.name == "lashes"
    return Material(
        roughness=round(roughness, 2),
        sheen=round(float(_CLOTH_SHEEN * nap), 2),
        specular=_LASH_SPECULAR if is_lashes else _SPECULAR.get(part.label, _CLOTH_SPECULAR),
        subsurface=_SKIN_SUBSURFACE if part.name == "body" else 0.0,
        cards=part.cards,
    )


def paint_roughness(
    canvas: Canvas, material: Material, painting: Painting, underlayer_depth: Array | None
) -> Array:
    """(H, W) uint8 for a part's canvas. The body has its underlayer's (V,) depth."""
    picture: Array = np.full(canvas.raster.face.shape, round(255 * material.roughness), np.uint8)
    if painting.roughness is not None:
        picture = cv2.convertScaleAbs(painting.roughness, alpha=255)
    if underlayer_depth is not None:
        picture[canvas.interpolate(underlayer_depth) > 0] = round(255 * _UNDERLAYER_ROUGHNESS)
    for name, window in zip(canvas.part.island_names, canvas.windows, strict=True):
        if own := _ISLAND_ROUGHNESS.get(name.rpartition("_")[2]):
            picture[window] = round(255 * own)
    return picture
