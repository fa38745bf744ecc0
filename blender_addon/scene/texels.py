"""An image's texels as arrays, and those that lie under a mesh's triangles."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Image, Mesh

from bodycast_core.arrays import Array

from .materials import packed_image
from .meshes import triangle_corners
from .png import bands

_BLEED_SHARE, _LEAST_BLEED = 1 / 512, 1.5  # of the width, and in texels: what filters reach
_BATCH_TEXELS = 2**19


@dataclass(frozen=True, eq=False)
class Texels:
    """N texels, each under a triangle."""

    triangles: Array  # (N,)
    places: tuple[Array, Array]  # (N,) rows and columns
    shares: Array  # (N, 3) barycentric coordinates


def pixels_of(image: Image) -> Array:
    """(H, W, 4) floats, as Blender holds them: the bottom row first."""
    pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    return pixels


def read_texels(image: Image) -> Array:
    """(H, W, 4) uint8, bottom row first."""
    return to_texels(pixels_of(image))


def reading_texels(find_image: Callable[[], Image]) -> Generator[None, None, Array]:
    """Do as `read_texels` in short slices. The image is asked for in each that needs it."""
    size = find_image().size[:]
    pixels = np.empty((size[1], size[0], 4), np.float32)
    for band in bands(pixels.shape):
        yield
        pixels[band] = 0  # most of a read's time is the system's, for new memory
    if (image := find_image()).size[:] != size:
        return read_texels(image)
    image.pixels.foreach_get(pixels.ravel())
    texels = np.empty(pixels.shape, np.uint8)
    for band in bands(pixels.shape):
        yield
        texels[band] = to_texels(pixels[band])
    return texels


def to_texels(pixels: Array) -> Array:
    """Round floats from 0 to 1, which are overwritten, to uint8."""
    pixels *= 255
    return pixels.round(out=pixels).clip(0, 255, out=pixels).astype(np.uint8)


def decode_texels(png: bytes) -> Array:
    """Read a PNG file's bytes as `read_texels` reads an image."""
    image = packed_image("Decoded", png, ".png")
    try:
        return read_texels(image)
    finally:
        bpy.data.images.remove(image)


def write_texels(image: Image, texels: Array) -> None:
    """The inverse of `read_texels`. The image is then packed."""
    image.pixels.foreach_set(texels.ravel() / np.float32(255))
    image.pack()


def corner_uvs(mesh: Mesh) -> Array:
    """(N, 2) of the first UV map; zeros without one."""
    uvs = np.zeros((len(mesh.loops), 2), np.float32)
    if mesh.uv_layers:
        mesh.uv_layers[0].uv.foreach_get("vector", uvs.ravel())
    return uvs


def triangle_uvs(mesh: Mesh) -> Array:
    """(F, 3, 2) those of the triangles that Blender draws."""
    return corner_uvs(mesh)[triangle_corners(mesh)]


def texels_under(uv: Array, shape: tuple[int, ...]) -> Iterator[Texels]:
    """Rasterize (F, 3, 2) UV triangles in batches, with a margin, in an image of this shape."""
    triangles, rows, lefts, rights, to_shares = _spans(uv, shape)
    ends = (rights - lefts).cumsum()
    limits = np.arange(_BATCH_TEXELS, ends.max(initial=0), _BATCH_TEXELS)
    for batch in np.split(np.arange(len(rows)), np.searchsorted(ends, limits)):
        at, columns = _ranges(lefts[batch], rights[batch])
        at = batch[at]
        centres = np.column_stack([columns + 0.5, rows[at] + 0.5, np.ones(len(at))])
        shares = np.einsum("na,nab->nb", centres, to_shares[triangles[at]])
        yield Texels(triangles[at], (rows[at], columns), shares)


def covered_texels(uv: Array, shape: tuple[int, ...]) -> Array:
    """(H, W) whether each texel is among those that `texels_under` gives."""
    _, rows, lefts, rights, _ = _spans(uv, shape)
    steps = np.zeros((shape[0], shape[1] + 1), np.int32)
    np.add.at(steps, (rows, lefts), np.int32(1))
    np.add.at(steps, (rows, rights), np.int32(-1))
    return steps.cumsum(1, out=steps)[:, :-1] > 0


def _spans(uv: Array, shape: tuple[int, ...]) -> tuple[Array, Array, Array, Array, Array]:
    """Each scanline's triangle, row, first column and end; and (F, 3, 3) maps to the shares."""
    corners = np.dstack([uv * shape[1::-1], np.ones(uv.shape[:2])])
    has_area = np.linalg.det(corners) != 0
    to_shares = np.linalg.inv(np.where(has_area[:, None, None], corners, np.eye(3)))
    low, high = _boxes(uv, shape)
    triangles, rows = _ranges(low[:, 1], np.where(has_area, high[:, 1], low[:, 1]))
    lefts, rights = low[triangles, 0], high[triangles, 0]
    for edge in to_shares.T:
        x, y, offset = edge[:, triangles]
        room = 0.5 * x + (rows + 0.5) * y + offset + _bleed(shape) * np.hypot(x, y)
        crossing = (-room / np.where(x == 0, 1e-12, x)).clip(-1, shape[1])
        lefts = np.where(x >= 0, np.maximum(lefts, np.ceil(crossing)), lefts)
        rights = np.where(x < 0, np.minimum(rights, np.floor(crossing) + 1), rights)
    kept = rights > lefts
    lefts, rights = lefts[kept].astype(int), rights[kept].astype(int)
    return triangles[kept], rows[kept], lefts, rights, to_shares


def _ranges(starts: Array, ends: Array) -> tuple[Array, Array]:
    """Concatenate (N,) ranges. Gives the range that each number is of, and the numbers."""
    counts = ends - starts
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (ends - counts.cumsum())[owners]


def near_marks(uv: Array, is_marked: Array) -> Array:
    """(F,) whether a triangle's box holds a texel of an (H, W) mask."""
    sums = np.pad(is_marked, (1, 0)).cumsum(0, np.int32).cumsum(1, np.int32)
    (left, bottom), (right, top) = (each.T for each in _boxes(uv, is_marked.shape))
    return sums[top, right] - sums[top, left] - sums[bottom, right] + sums[bottom, left] > 0


def places_at(uv: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The rows and the columns of (N, 2) UVs."""
    size = np.array(shape[1::-1])
    columns, rows = (uv * size).astype(int).clip(0, size - 1).T
    return rows, columns


def _bleed(shape: tuple[int, ...]) -> float:
    return max(_BLEED_SHARE * shape[1], _LEAST_BLEED)


def _boxes(uv: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    size, bleed = np.array(shape[1::-1]), _bleed(shape)
    ends = np.array([uv.min(1) * size - bleed, uv.max(1) * size + bleed + 1])
    low, high = ends.clip(0, size).astype(int)
    return low, high
