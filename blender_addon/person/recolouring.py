"""Giving a garment another main colour, in its own islands of the texture.

The texels themselves change, so every exporter sees the new colour. A garment remembers its
changes, so that a rebuild can repeat them and tell them from paint.
"""

import zlib
from collections.abc import Sequence
from functools import partial

import bpy
import numpy as np
from bpy.types import Image, Object

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError

from ..jobs import edits
from ..scene.bodies import ROLE
from ..scene.materials import packed_image
from ..scene.png import bands, png_pieces
from ..scene.texels import (
    covered_texels,
    pixels_of,
    places_at,
    read_texels,
    reading_texels,
    to_texels,
    triangle_uvs,
)
from .outfit import WORN
from .parts import textures_of

# Distances in sRGB, from 0 to 1: a colour this near the main one is a shade of it, and one this
# far is a pattern's own.
_SHADE, _PATTERN = 0.15, 0.5
_SAMPLES = 500


def main_colour(garment: Object) -> Array:
    """(3,) sRGB: the colour that most of the garment has."""
    pixels = pixels_of(_albedo(garment))
    return _commonest(to_texels(pixels[_samples(triangle_uvs(garment.data), pixels.shape)]))


def recolouring(garment: Object, colour: Sequence[float]) -> edits.Work[None]:
    """Make the main colour this sRGB one. Its shades follow, and a pattern's colours stay.

    It starts over if the texture changes meanwhile, as by another garment's new colour.
    """
    find = partial(edits.find_part, garment.session_uid)
    while True:
        before, uv = _version(_albedo(find())), triangle_uvs(find().data)
        texels = yield from reading_texels(lambda: _albedo(find()))
        yield None
        changes = np.array([[_commonest(texels[_samples(uv, texels.shape)]), colour]])
        png = yield from _recoloured_png(texels, uv, changes)
        yield edits.WHEN_FREE
        if _version(_albedo(find())) == before:
            return _keep(find(), png, changes)


def changes_of(mesh: Object) -> Array:
    """(K, 2, 3): the main colour before and after each change so far."""
    return np.reshape(list(mesh.get(WORN, {}).get("colours", ())), (-1, 2, 3))


def apply_changes(garment: Object, changes: Array) -> None:
    """Repeat (K, 2, 3) changes of colour on a garment, at once."""
    texels, uv = read_texels(_albedo(garment)), triangle_uvs(garment.data)
    _keep(garment, edits.complete(_recoloured_png(texels, uv, changes)), changes)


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


def _version(image: Image) -> tuple[int, int]:
    """What changes when an image is replaced, packed anew or painted on."""
    packed = image.packed_file.data if image.packed_file else b""
    return image.session_uid, zlib.crc32(pixels_of(image).data if image.is_dirty else packed)


def _samples(uv: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The rows and columns of texels that are spread evenly over (F, 3, 2) triangles."""
    areas = np.abs(np.linalg.det(uv[:, 1:] - uv[:, :1])).cumsum()
    picked = np.searchsorted(areas, (np.arange(_SAMPLES) + 0.5) / _SAMPLES * areas[-1])
    return places_at(uv[picked].mean(1), shape)


def _commonest(texels: Array) -> Array:
    """(3,) the median of the largest cluster of colours among (N, 4) texels."""
    colours = texels[:, :3] / 255
    is_near = np.linalg.norm(colours[:, None] - colours, axis=2) < _SHADE
    return np.median(colours[is_near[is_near.sum(1).argmax()]], axis=0)


def _recoloured_png(texels: Array, uv: Array, changes: Array) -> edits.Work[bytes]:
    """Change the (H, W, 4) texels under (F, 3, 2) triangles in place, and encode all."""
    yield None
    is_covered, has_alpha = covered_texels(uv, texels.shape), False
    for band in bands(texels.shape):
        yield None
        packed = texels[band].view(np.uint32).ravel()  # NumPy gathers numbers faster than rows
        places = np.flatnonzero(is_covered[band])
        changed = recoloured(packed[places, None].view(np.uint8), changes)
        packed[places] = changed.view(np.uint32)[:, 0]
        has_alpha |= bool(texels[band, :, 3].min() < 255)
    pieces = []
    for piece in png_pieces(texels if has_alpha else texels[..., :3]):
        pieces.append(piece)
        yield None
    return b"".join(pieces)


def _keep(garment: Object, png: bytes, changes: Array) -> None:
    """Put a new image in the old one's place: undo restores images, but not their texels."""
    old = _albedo(garment)
    name, old.name = old.name, f"{old.name} (before)"
    new = packed_image(name, png, ".png")
    new.alpha_mode, new[ROLE] = old.alpha_mode, old[ROLE]
    old.user_remap(new)
    if old.is_dirty:  # no undo step holds that paint, so the image stays until the file closes
        old.pack()
    else:
        bpy.data.images.remove(old)
    garment[WORN]["colours"] = np.vstack([changes_of(garment), changes]).ravel().tolist()
