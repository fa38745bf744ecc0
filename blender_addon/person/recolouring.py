"""Giving a garment another main colour, in its own islands of the texture.

The texels themselves change, so every exporter sees the new colour. A garment remembers its
changes, so that a rebuild can repeat them and tell them from paint.
"""

from collections.abc import Sequence

import bpy
import numpy as np
from bpy.types import Image, Object

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError

from ..scene.bodies import ROLE
from ..scene.meshes import triangle_corners
from ..scene.texels import corner_uvs, covered_texels, places_at, read_texels, write_texels
from .outfit import WORN
from .parts import textures_of

# Distances in sRGB, from 0 to 1: a colour this near the main one is a shade of it, and one this
# far is a pattern's own.
_SHADE, _PATTERN = 0.15, 0.5
_SAMPLES = 500


def main_colour(garment: Object) -> Array:
    """(3,) sRGB: the colour that most of the garment has."""
    texels, uv = read_texels(_albedo(garment)), _triangles(garment)
    areas = np.abs(np.linalg.det(uv[:, 1:] - uv[:, :1])).cumsum()
    picked = np.searchsorted(areas, (np.arange(_SAMPLES) + 0.5) / _SAMPLES * areas[-1])
    colours = texels[places_at(uv[picked].mean(1), texels.shape)][:, :3] / 255
    is_near = np.linalg.norm(colours[:, None] - colours, axis=2) < _SHADE
    return np.median(colours[is_near[is_near.sum(1).argmax()]], axis=0)


def recolour(garment: Object, colour: Sequence[float]) -> None:
    """Make the main colour this sRGB one. Its shades follow, and a pattern's colours stay."""
    apply_changes(garment, np.array([[main_colour(garment), colour]]))


def changes_of(mesh: Object) -> Array:
    """(K, 2, 3): the main colour before and after each change so far."""
    return np.reshape(list(mesh.get(WORN, {}).get("colours", ())), (-1, 2, 3))


def apply_changes(garment: Object, changes: Array) -> None:
    old = _albedo(garment)
    texels = read_texels(old)
    places = np.flatnonzero(covered_texels(_triangles(garment), texels.shape))
    packed = texels.view(np.uint32).ravel()  # NumPy gathers single numbers much faster than rows
    changed = recoloured(packed[places, None].view(np.uint8), changes)
    packed[places] = changed.view(np.uint32)[:, 0]
    _replace(old, texels)
    garment[WORN]["colours"] = np.vstack([changes_of(garment), changes]).ravel().tolist()


def recoloured(texels: Array, changes: Array) -> Array:
    """(N, 4) uint8 texels after (K, 2, 3) changes."""
    texels = texels.copy()
    for old, new in changes:
        colours = texels[:, :3] / 255
        shares = np.interp(np.linalg.norm(colours - old, axis=1), (_SHADE, _PATTERN), (1, 0))
        texels[:, :3] = np.rint(255 * (colours + shares[:, None] * (new - old)).clip(0, 1))
    return texels


def _albedo(garment: Object) -> Image:
    image = textures_of(garment).get("albedo")
    if image is None or image.is_float or not image.size[0] or not garment.data.polygons:
        raise BodycastError(f"{garment.name} has no 8-bit texture of Bodycast's to recolour.")
    if not image.is_editable:
        raise BodycastError(f"The texture of {garment.name} is linked from another file.")
    return image


def _triangles(garment: Object) -> Array:
    return corner_uvs(garment.data)[triangle_corners(garment.data)]


def _replace(old: Image, texels: Array) -> None:
    """Put a new image in the old one's place: undo restores images, but not their texels."""
    has_alpha = bool((texels[..., 3] < 255).any())
    new, name = bpy.data.images.new("New", *old.size, alpha=has_alpha), old.name
    new.alpha_mode = old.alpha_mode
    write_texels(new, texels)
    new.filepath_raw, new[ROLE] = f"//textures/{bpy.path.clean_name(name)}.png", old[ROLE]
    old.user_remap(new)
    if old.is_dirty:  # no undo step holds that paint, so the image stays until the file closes
        old.pack()
        old.name = f"{name} (before)"
    else:
        bpy.data.images.remove(old)
    new.name = name
