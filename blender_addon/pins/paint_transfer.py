"""Carrying what the user painted on a person's textures over to their rebuilt ones.

Paint is whatever differs from the texture as it was built. That original is kept on the camera's
data, beside the photo, so what was painted out leaves the file when the photo does.
"""

from typing import Any

import bpy
import numpy as np
from bpy.types import Image, Object

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project
from bodycast_core.records.result import Result

from ..person.parts import data_of
from ..scene.bodies import ROLE
from ..scene.materials import packed_image
from .fingerprints import corner_uvs

ORIGINALS = "_bodycast_originals"
_QUAD = np.array([[(0, 0), (1, 0), (1, 1)], [(0, 0), (1, 1), (0, 1)]], float)
_BLEED_TEXELS = 1.5  # round a triangle, which texture filters reach


def originals_of(result: Result) -> dict[str, Any]:
    """The PNG file of each texture by its role, and where the surface lies in them."""
    if avatar := result.avatar:
        model = avatar.model
        return {
            "albedo": avatar.albedo_png,
            "normals": avatar.normal_png or b"",
            "faces": model.faces.astype(np.int32).ravel(),
            "uvs": model.uv[model.uv_faces].astype(np.float32).ravel(),
        }
    if scan := result.scan:
        return {"albedo": scan.mesh.texture_png, "window": _photo_window(result)}
    return {}


def textures_of(part: Object) -> dict[str, Image]:
    """The textures that Bodycast made, by their role."""
    images = (each for each in data_of([part]) if isinstance(each, Image))
    return {each[ROLE]: each for each in images if ROLE in each}


def carry_paint(old: Object, before: Any, new: Object | None, after: Any) -> bool:
    """Paint the new part as the old was, given their originals. False if any is left behind."""
    is_whole = True
    for role, image in textures_of(old).items():
        if not before.get(role):
            is_whole = False
        elif found := _paint_on(image, before[role]):
            target = new and textures_of(new).get(role)
            if target and _keeps_its_uvs(old, before):
                sources, targets, is_all = _matching_triangles(before, after)
                _paint(target, targets, *found, sources)
                is_whole &= is_all and target.size[0] > 0.9 * image.size[0]
            else:
                is_whole = False
    return is_whole


def _photo_window(result: Result) -> list[float]:
    """The left, bottom, right and top of what each half of a scan's texture shows, in pixels."""
    assert result.scan is not None
    mesh = result.scan.mesh
    some = np.s_[:: len(mesh.uv) // 2000 + 1]
    pixels = project(mesh.vertices_camera[some], result.camera.intrinsics) * (1, -1)
    shares = mesh.uv[some] * (2, 1) % 1
    (width, left), (height, bottom) = (np.polyfit(shares[:, k], pixels[:, k], 1) for k in (0, 1))
    return [float(each) for each in (left, bottom, left + width, bottom + height)]


def _matching_triangles(before: Any, after: Any) -> tuple[Array, Array, bool]:
    """(N, 3, 2) UVs of the same places, old and new, and whether the new has all of the old's."""
    if "window" in before:
        windows = np.reshape([list(before["window"]), list(after["window"])], (2, 2, 2))
        low, high = windows[:, 0].max(0), windows[:, 1].min(0)
        fronts = [(low + _QUAD * (high - low) - a) / (b - a) * (0.5, 1) for a, b in windows]
        old, new = (np.vstack([each, each + np.array([0.5, 0])]) for each in fronts)
        return old, new, True
    old, new = (np.reshape(each["uvs"], (-1, 3, 2)) for each in (before, after))
    if np.array_equal(old, new):
        return _QUAD, _QUAD, True
    count = min(len(old), len(new))  # a skirt or a hat comes after the body
    old_faces, new_faces = (np.reshape(each["faces"], (-1, 3))[:count] for each in (before, after))
    same = np.flatnonzero((old_faces == new_faces).all(1))
    return old[same], new[same], len(same) == len(old)


def _keeps_its_uvs(part: Object, originals: Any) -> bool:
    """Paint on a mesh that was unwrapped anew lies where no new mesh would look for it."""
    if "uvs" not in originals:
        return True
    built = np.array(originals["uvs"], np.float32).view(np.int64)
    now = corner_uvs(part).view(np.int64)
    return 2 * np.isin(now, built).sum() > len(now)


def _paint_on(image: Image, original_png: bytes) -> tuple[Array, Array] | None:
    """An image's (H, W, 4) texels, and (H, W) which of them were painted; None if none were."""
    if not image.is_dirty and image.packed_file and image.packed_file.data == original_png:
        return None
    texels, original = _texels(image), packed_image("Original", original_png, ".png")
    try:
        built = _texels(original)
    finally:
        bpy.data.images.remove(original)
    if texels.shape != built.shape:
        return (texels, np.ones(texels.shape[:2], bool)) if texels.size else None
    is_painted = (texels != built).any(2)
    return (texels, is_painted) if is_painted.any() else None


def _paint(image: Image, targets: Array, paint: Array, is_painted: Array, sources: Array) -> None:
    """Draw the painted texels of (N, 3, 2) source triangles into the image's target triangles."""
    texels = _texels(image)
    size, paint_size = np.array(texels.shape[1::-1]), np.array(paint.shape[1::-1])
    for source, target in zip(sources * paint_size, targets * size, strict=True):
        low, high = _box(source, paint_size)
        corners = np.column_stack([target, np.ones(3)])
        if not is_painted[low[1] : high[1], low[0] : high[0]].any() or not np.linalg.det(corners):
            continue
        to_shares = np.linalg.inv(corners)
        least = -_BLEED_TEXELS * np.linalg.norm(to_shares[:2], axis=0)
        low, high = _box(target, size)
        columns = np.arange(low[0], high[0])
        for row in range(low[1], high[1]):
            shares = (columns[:, None] + 0.5) * to_shares[0] + (row + 0.5, 1) @ to_shares[1:]
            x, y = (shares @ source).astype(int).clip(0, paint_size - 1).T
            drawn = (shares >= least).all(1) & is_painted[y, x]
            texels[row, columns[drawn]] = paint[y[drawn], x[drawn]]
    image.pixels.foreach_set(texels.ravel() / np.float32(255))
    image.pack()


def _box(triangle: Array, size: Array) -> tuple[Array, Array]:
    ends = np.array([triangle.min(0) - _BLEED_TEXELS, triangle.max(0) + _BLEED_TEXELS + 1])
    low, high = ends.clip(0, size).astype(int)
    return low, high


def _texels(image: Image) -> Array:
    """(H, W, 4) uint8, bottom row first."""
    levels = np.empty((image.size[1], image.size[0], 4), np.float32)
    image.pixels.foreach_get(levels.ravel())
    levels *= 255
    return levels.round(out=levels).clip(0, 255, out=levels).astype(np.uint8)
