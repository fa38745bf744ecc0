"""An outfit's truth: its attributes, and which skin each class of garment lies over."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import GARMENTS, Label, Outfit

from ..body import anatomy
from ..body.anatomy import SKIN_COUNT, mean_skin
from ..common.geometry import dilate
from .garments import Garment

ROLES = {
    Label.TOP: ("top",),
    Label.OUTERWEAR: ("outerwear",),
    Label.TROUSERS: ("legwear",),
    Label.SKIRT: ("legwear",),
    Label.DRESS: ("top", "legwear"),
}
"""The words that start the names of each class's attributes."""

_ROUND_NECK = ("top", "whole", "coat")
_ATTRIBUTE_OF_SLOT = {"veil": "hat"} | {
    slot: slot for slot in ("shoes", "hat", "glasses", "hair", "beard")
}


def outfit_attributes(garments: list[Garment]) -> Outfit:
    """The kinds and lengths of garments listed from the innermost. The unknown are left out."""
    attributes: Outfit = dict.fromkeys(("outerwear", "shoes", "hat", "glasses", "beard"), "none")
    attributes["hair"] = "bald"
    for garment in garments:
        if name := _ATTRIBUTE_OF_SLOT.get(garment.slot):
            attributes.pop(name, None)
            attributes |= {name: garment.kind} if garment.kind else {}
        if garment.slot == "veil":
            attributes.pop("hair", None)
        if garment.slot == "bottom" and (garment.classes == Label.SHOES).any():
            attributes["shoes"] = "boot"
        for label in (each for each in ROLES if (garment.classes == each).any()):
            attributes |= _lengths(garment, label)
            if label == Label.OUTERWEAR:
                is_open = _covered(garment, label)[_front_line()].mean() < 0.5
                attributes["outerwear"] = garment.kind or ("open" if is_open else "closed")
            elif label != Label.TOP:
                attributes["legwear"] = label.name.lower()
    return attributes | _collar(garments)


def _collar(garments: list[Garment]) -> Outfit:
    """A hood hides a shirt's collar, and a scarf may hide either."""
    collars = {each.collar for each in garments if each.slot in _ROUND_NECK}
    collar = next((each for each in ("hood", "shirt") if each in collars), "none")
    is_hidden = collar != "none" and any(each.slot in ("neckwear", "veil") for each in garments)
    return {} if None in collars or is_hidden else {"collar": collar}


def garment_cover(garments: list[Garment]) -> Array:
    """(13380,) uint16, with bit `1 << label` set where that class lies over the skin."""
    cover = np.zeros(SKIN_COUNT, np.uint16)
    for garment in garments:
        for label in (each for each in GARMENTS if (garment.classes == each).any()):
            cover[_covered(garment, label)] |= 1 << label
    return cover


def _vertices(garment: Garment, label: Label) -> Array:
    return np.unique(garment.fine.faces[garment.classes == label])


def _covered(garment: Garment, label: Label) -> Array:
    if (garment.classes == label).all():
        return garment.covered
    anchored = np.zeros(SKIN_COUNT, bool)
    anchored[garment.anchors[_vertices(garment, label)]] = True
    return garment.covered & dilate(anchored, mean_skin().neighbours)


def _lengths(garment: Garment, label: Label) -> Outfit:
    vertices = _vertices(garment, label)
    points, on_arm = garment.rest[vertices], garment.arm[vertices] > 0.7
    sleeve = anatomy.arm_reach(points[on_arm]).max(initial=0) / anatomy.WRIST_REACH
    hem = points[~on_arm, 1].min(initial=anatomy.SHOULDER) / anatomy.ANKLE
    lengths = {f"{role}_hem": hem for role in ROLES[label]}
    lengths |= {f"{role}_sleeve": sleeve for role in ROLES[label] if role != "legwear"}
    return {name: round(float(length), 3) for name, length in lengths.items()}


def _front_line() -> Array:
    x, y, z = mean_skin().vertices.T
    return (np.abs(x) < 0.015) & (y > anatomy.WAIST) & (y < anatomy.BUST - 0.08) & (z > 0.05)
