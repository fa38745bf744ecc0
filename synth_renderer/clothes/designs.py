"""The procedural designs, which need no assets, and binding them to the body.

A design is a kind and a number. It is made on the mean body; `draping` lets cloth hang.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.open_body import basemesh
from bodycast_core.geometry.easing import smoothstep

from ..assets.catalogue import dealt
from ..assets.library import Library
from ..assets.makehuman import Binding
from ..body.anatomy import SKIRT_HELPER, Nearest, mean_skin, smooth_chested
from ..common.geometry import diffuse, neighbour_table
from ..common.rng import Rng
from . import collars, footwear, hairstyles, headwear, tailoring
from .garments import Garment, prepare
from .shapes import Design, joined

# Each kind of design, with its slot, how many there are, and what makes one.
DESIGNS: dict[str, tuple[str, int, Callable[[Rng], Design]]] = {
    "tee": ("top", 36, tailoring.tee),
    "sweater": ("top", 14, tailoring.sweater),
    "shirt": ("top", 20, collars.shirt),
    "hoodie": ("top", 14, collars.hoodie),
    "trousers": ("bottom", 22, tailoring.trousers),
    "skirt": ("bottom", 16, tailoring.skirt),
    "pencil skirt": ("bottom", 8, tailoring.pencil_skirt),
    "dress": ("whole", 28, tailoring.dress),
    "loose dress": ("whole", 12, tailoring.loose_dress),
    "gown": ("whole", 8, tailoring.gown),
    "coat": ("coat", 40, tailoring.coat),
    "parka": ("coat", 12, collars.parka),
    "cape": ("coat", 6, tailoring.cape),
    "trainer": ("shoes", 5, footwear.trainer),
    "flat": ("shoes", 6, footwear.flat),
    "boot": ("shoes", 8, footwear.boot),
    "heel": ("shoes", 12, footwear.heel),
    "sandal": ("shoes", 6, footwear.sandal),
    "brimmed": ("hat", 12, headwear.brimmed),
    "cap": ("hat", 8, headwear.cap),
    "beanie": ("hat", 9, headwear.beanie),
    "wrap": ("veil", 6, headwear.wrap),
    "glasses": ("glasses", 14, headwear.glasses),
    "scarf": ("neckwear", 7, headwear.scarf),
    "buzzed": ("hair", 5, hairstyles.buzzed),
    "short": ("hair", 7, hairstyles.short),
    "quiff": ("hair", 8, hairstyles.quiff),
    "bob": ("hair", 7, hairstyles.bob),
    "long": ("hair", 18, hairstyles.long),
    "curly": ("hair", 7, hairstyles.curly),
    "locs": ("hair", 10, hairstyles.locs),
    "afro": ("hair", 6, hairstyles.afro),
    "bun": ("hair", 6, hairstyles.bun),
    "ponytail": ("hair", 7, hairstyles.ponytail),
}


def draw_design(rng: Rng, library: Library, kind: str) -> Garment:
    names = [f"procedural/{kind}/{number}" for number in range(DESIGNS[kind][1])]
    name = rng.choice(dealt(names, library.split))
    library.used.add(name)
    return design(kind, names.index(name))


@lru_cache(maxsize=sum(count for _, count, _ in DESIGNS.values()))
def design(kind: str, number: int) -> Garment:
    slot, _, make = DESIGNS[kind]
    return _sew(slot, make(Rng("design", kind, number)))


@cache
def underwear(slot: str) -> Garment:
    """The vest or shorts that go under an outfit which leaves too much bare."""
    return _sew(slot, tailoring.vest() if slot == "top" else tailoring.shorts())


def _sew(slot: str, made: Design) -> Garment:
    vertices, faces = joined(made.mesh, made.trim) if made.trim else made.mesh
    corner_uv = _all_round(vertices, faces) if made.corner_uv is None else made.corner_uv
    garment = prepare(
        slot,
        _binding(vertices, faces, made.follows),
        faces,
        corner_uv.astype(np.float32),
        kind=made.kind,
        trim=np.arange(len(faces)) >= len(made.mesh[1]),
    )
    return replace(garment, collar=made.collar)


def _binding(vertices: Array, faces: Array, follows: str) -> Binding:
    """Bind to the nearest skin, and what hangs below the hips to the skirt helper."""
    template = smooth_chested(basemesh().template)
    candidates, nearest = _anchors(follows if follows in ("head", "trunk") else "skin")
    indices, shares = nearest.blend(vertices, 8)
    indices = candidates[indices]
    if follows == "skirt":
        helpers, helper_shares = _anchors("skirt")[1].blend(vertices, 8)
        line = tailoring.HIP_LINE
        off_skin = smoothstep(line + 0.03, line - 0.07, vertices[:, 1:2])
        off_skin = diffuse(off_skin, neighbour_table(faces, len(vertices)))
        indices = np.concatenate([indices, SKIRT_HELPER[helpers]], 1)
        shares = np.concatenate([shares * (1 - off_skin), helper_shares * off_skin], 1)
    shares = shares.astype(np.float32)
    offsets = vertices - np.einsum("nk,nkc->nc", shares, template[indices])
    return Binding(indices, shares, offsets.astype(np.float32))


@cache
def _anchors(part: str) -> tuple[Array, Nearest]:
    """The basemesh's vertices of a part, and a search among them."""
    skin = mean_skin()
    y = skin.vertices[:, 1]
    vertices = {
        "skin": np.arange(len(y)),
        "head": np.flatnonzero((skin.head > 0.95) & (y > 0.67)),
        "trunk": np.flatnonzero((skin.arm < 0.4) & (skin.head < 0.2) & (y > 0.05)),
        "skirt": SKIRT_HELPER,
    }[part]
    return vertices, Nearest(basemesh().template[vertices])


def _all_round(vertices: Array, faces: Array) -> Array:
    x, y, z = vertices[faces].transpose(2, 0, 1)
    around = np.arctan2(x, z - 0.02) / (2 * np.pi)
    return np.stack([around - np.round(around - around[:, :1]), 2 * y], -1)
