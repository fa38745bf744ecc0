"""The parsing class of each face of a garment, and the kind of a shoe, a hat or a hairstyle."""

import re

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ..body import anatomy
from ..common.geometry import Refinement, components

_OF_SLOT = {
    "top": Label.TOP,
    "coat": Label.OUTERWEAR,
    "shoes": Label.SHOES,
    "hat": Label.HAT,
    "veil": Label.HAT,
    "hair": Label.HAIR,
    "pack": Label.BAG,
    "glasses": Label.GLASSES,
    "gloves": Label.GLOVES,
}
_DRESS_WORDS = r"dress|gown|sari|abaya"
_JACKET_WORDS = r"\bmale_(casualsuit05|elegantsuit01)|jacket|blazer|tuxedo"
# The first pattern in an asset's name or tags gives its kind.
_KIND_WORDS = {
    "shoes": {"heel": "heel|pump", "sandal": "sandal", "boot": "boot", "trainer": "sport|sneak"},
    "hat": {"cap": r"cap\b", "beanie": "beanie|beret", "brimmed": ""},
    "veil": {"wrap": ""},
    "coat": {"cape": r"poncho|cloak|cape\b"},
    "beard": {"moustache": "mo?ustache", "beard": ""},
    "hair": {
        "afro": "afro",
        "locs": r"dread|\blocs\b",
        "curly": "curl|ringlet",
        "ponytail": "tail|braid|cornrow",
        "bun": "bun",
    },
}


def kind_of(slot: str, words: str, rest: Array) -> str | None:
    """An asset's kind among `parsing.KINDS`, by its name and tags or else by its extent."""
    for kind, pattern in _KIND_WORDS.get(slot, {}).items():
        if re.search(pattern, words):
            return kind
    if slot == "hair":
        low = np.percentile(rest[:, 1], 1)
        return "short" if low > anatomy.CHIN + 0.01 else "bob" if low > 0.53 else "long"
    return "flat" if slot == "shoes" else None


def face_classes(
    slot: str, words: str, mesh: Refinement, rest: Array, arm: Array, skirted: bool
) -> Array:
    """(F,) uint8 labels. `words` are an asset's name and tags, and empty for a design.

    An asset may hold several garments in one mesh, each in UV islands of its own.
    """
    whole = _class_of(slot, words, skirted)
    classes = np.full(len(mesh.faces), whole, np.uint8)
    if not words or slot not in ("whole", "bottom", "shoes") or whole == Label.DRESS:
        return classes
    low, high = _island_extents(mesh, rest + np.outer(arm, (0, 1, 0)), skirted)
    if slot == "shoes" and "boot" not in words:
        classes[(low[:, 1] > anatomy.ANKLE - 0.05) & (high[:, 1] > anatomy.ANKLE + 0.1)] = (
            Label.SOCKS
        )
    elif slot == "bottom" and "boot" in words:
        classes[high[:, 1] < anatomy.KNEE - 0.2] = Label.SHOES
    elif slot == "whole":
        if re.search(_JACKET_WORDS, words):
            across = (low[:, 0] < 0) & (high[:, 0] > 0) & (np.maximum(-low, high)[:, 0] < 0.18)
            shirt = across & (low[:, 2] > -0.015) & (high[:, 1] > anatomy.SHOULDER)
            classes[~shirt] = Label.OUTERWEAR
        below = high[:, 1] < anatomy.WAIST + 0.08
        if skirted and not below.any():
            return np.full_like(classes, Label.DRESS)
        # Overalls and leotards are one island, which is cut at the waist.
        heights = (rest[:, 1] + arm)[mesh.faces].mean(1)
        below |= (low[:, 1] < anatomy.CROTCH - 0.05) & (heights < anatomy.WAIST)
        classes[below] = Label.SKIRT if skirted else Label.TROUSERS
    return classes


def _class_of(slot: str, words: str, skirted: bool) -> Label:
    if slot == "bottom":
        return Label.SKIRT if skirted or "skirt" in words else Label.TROUSERS
    if slot == "whole":
        is_dress = skirted and (not words or re.search(_DRESS_WORDS, words))
        return Label.DRESS if is_dress else Label.TOP
    if slot == "neckwear":
        return Label.SCARF if not words or "scarf" in words else Label.TOP
    return _OF_SLOT.get(slot, Label.SKIN)


def _island_extents(mesh: Refinement, points: Array, by_vertices: bool) -> tuple[Array, Array]:
    """(F, 3) each: the least and greatest of the (V, 3) points in each face's island."""
    islands = mesh.faces if by_vertices else _uv_faces(mesh)
    island = components(islands, islands.max() + 1)[islands[:, 0]]
    low, high = np.full((2, island.max() + 1, 3), [[[np.inf]], [[-np.inf]]])
    np.minimum.at(low, island, points[mesh.faces[:, 0]])
    np.maximum.at(high, island, points[mesh.faces[:, 0]])
    return low[island], high[island]


def _uv_faces(mesh: Refinement) -> Array:
    """(F, 3) faces that share a vertex only where they share its UV too."""
    u, v = np.moveaxis((mesh.corner_values * 4096).astype(np.int64) % 4096, -1, 0)
    keys = (mesh.faces.astype(np.int64) << 24) + (u << 12) + v
    return np.unique(keys.ravel(), return_inverse=True)[1].reshape(-1, 3)
