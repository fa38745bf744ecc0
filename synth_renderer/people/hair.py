"""Chooses and paints hair, brows, lashes and beards."""

from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ..assets.images import read_texture
from ..assets.library import Library
from ..clothes.designs import draw_design
from ..clothes.fabrics import with_detail
from ..clothes.garments import Garment, read_garment, read_tag
from ..common.pixels import noise, to_levels
from ..common.rng import Rng
from .complexion import Traits

_HAIR_COLOURS = {
    "black": (26, 22, 21),
    "dark brown": (56, 40, 31),
    "brown": (100, 70, 46),
    "blond": (192, 160, 110),
    "red": (140, 68, 36),
    "grey": (165, 162, 158),
    "dyed": (120, 50, 100),
}
# How often women and men wear each procedural style.
_STYLES = {
    "buzzed": (0.2, 4),
    "short": (0.4, 2),
    "quiff": (0.2, 2),
    "bob": (2, 0.2),
    "long": (8, 0.4),
    "curly": (2, 0.3),
    "locs": (1.2, 1.2),
    "afro": (0.8, 1),
    "bun": (1.5, 0.3),
    "ponytail": (1.5, 0.2),
}
_TEXTURE_SIZE = 256


def draw_hair_colour(rng: Rng, traits: Traits) -> Array:
    fair = max(0.04, 1 - 2 * traits.skin_tone)
    weights = [4.5 - 3 * fair, 3, 3 * fair, 3 * fair, 0.7 * fair, 14 * traits.age**3, 0.15]
    colour = np.array(rng.choice(list(_HAIR_COLOURS.values()), weights), np.float32)
    return colour * rng.uniform(0.8, 1.2) * (1 + rng.numpy.normal(0, 0.025, 3))


def draw_hair(
    rng: Rng, library: Library, traits: Traits, procedural: float, hatted: bool
) -> Garment:
    """A style that suits the person, and fits under a hat if they wear one."""
    long_allowed = rng.chance(0.12 if traits.male else 1)
    short_allowed = traits.male or rng.chance(0.3)

    solid_allowed = rng.chance(0.4)  # hair without loose strands looks like a helmet

    def load(path: Path) -> Garment | None:
        hair = read_garment(path, "hair")
        is_long = np.percentile(hair.rest[:, 1], 2) < 0.615
        x, y, z = hair.rest.T
        if ((np.abs(x) < 0.02) & (np.abs(y - 0.65) < 0.025) & (z > 0.12)).any():
            return None  # it hangs over the face
        file = hair.material.texture_file if hair.material else None
        if not (file and read_texture(file, 512).shape[2] == 4) and not solid_allowed:
            return None
        return hair if (long_allowed if is_long else short_allowed) else None

    styles = {kind: weights[traits.male] for kind, weights in _STYLES.items()}
    styles |= {"afro": 0, "bun": 0, "quiff": 0} if hatted else {}
    asset = None if rng.chance(procedural) else library.draw(rng, "hair", load)
    return asset or draw_design(rng, library, rng.pick(styles))


def draw_facial_hair(rng: Rng, library: Library, traits: Traits) -> list[Garment]:
    def beard(path: Path) -> Garment | None:
        return read_garment(path, "beard") if read_tag(path).slot == "beard" else None

    found = [
        library.draw(rng, kind, lambda path: read_garment(path, "lashes"))
        for kind in ("eyebrows", "eyelashes")
    ]
    if traits.male and rng.chance(0.12):
        found.append(library.draw(rng, "clothes", beard))
    return [each for each in found if each]


def paint_hair(rng: Rng, library: Library, hair: Garment, colour: Array, skin: Array) -> Array:
    """A texture of this (3,) colour. The (3,) colour of the skin shows through a buzz cut."""
    file, size = hair.material.texture_file if hair.material else None, _TEXTURE_SIZE
    if file is not None:
        tint = colour if hair.slot == "hair" else 0.65 * colour
        own = read_texture(file, library.texture_size if hair.slot == "hair" else 128)
        return with_detail(tint, own, hair.fine.corner_values, 0.8)
    if hair.kind in ("buzzed", "afro", "locs"):
        colour = colour + (hair.kind == "buzzed") * rng.uniform(0, 0.4) * (skin - colour)
        return to_levels(colour * (1 + 0.16 * noise(rng, size, 110))[..., None])
    rows = 30 if hair.kind == "curly" else 5
    strands = 1 + 0.14 * noise(rng, size, 120, rows) + 0.12 * noise(rng, size, 24, rows)
    if hair.material or hair.kind not in ("bob", "long", "curly"):
        return to_levels(colour * strands[..., None])
    down = np.linspace(0, 1, size)[:, None]
    strands *= 1 + rng.peaked(0, 0.9) * smoothstep(0.4, 1, down)  # lighter ends
    alpha = 255 * (noise(rng, size, 70, 2) > 7 * down - 6.2)
    return to_levels(np.dstack([colour * strands[..., None], alpha]))
