"""Laying out the atlas, and each part's islands on a canvas of its own to be painted on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ...geometry.distance_transforms import nearest_inside
from ...geometry.raster import Raster, rasterize
from ..template.part_mesh import PartMesh
from .packing import CELLS, pack_square, pack_strip
from .shots import CLOTH

# Texels a metre, beside a garment's. Skin is smooth, and most of it is under the clothes.
FACE_DENSITY = 3.8  # at the nose
_BODY_DENSITIES = {
    "face": FACE_DENSITY,
    "left_eye": 2.0,
    "right_eye": 2.0,
    "inside": 0.4,
    "skin": 0.52,
}
_HAIR_DENSITY, _LINING_DENSITY = 0.9, 0.15
_BODY_SHARE = 0.37  # of the atlas
_GAP_METRES = 0.03  # between a canvas's islands, so that no filter mixes them

Window = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class Islands:
    """One part's place in the atlas. Lengths are shares of the atlas's side."""

    uv: Array  # (T, 2)
    corners: Array  # (I, 2) each island's rectangle, from the top left
    sizes: Array  # (I, 2)
    metre: float  # of a garment's cloth


@dataclass(frozen=True, eq=False)
class Canvas:
    """A part's islands at the atlas's resolution, with gaps between them."""

    part: PartMesh
    raster: Raster
    nearest: Array  # (H, W) the flat index of the nearest texel that is on the part
    windows: list[Window]  # each island's rectangle here
    atlas_windows: list[Window]  # and in the atlas
    texel_metres: float  # at a garment's density

    @cached_property
    def is_lining(self) -> Array:
        """(H, W) whether a texel is on the part's inside."""
        return np.append(self.part.lining, False).take(self.raster.face)

    def interpolate(self, values: Array) -> Array:
        """(H, W, C) float32 from (V, C) values, or (H, W) from (V,); 0 off the islands."""
        picture = self.raster.interpolate(values.reshape(len(values), -1), self.part.faces)
        return picture.reshape(*picture.shape[:2], *values.shape[1:])

    def cut(self, window: Window) -> "Canvas":
        """Some of the texels alone, to project onto and to interpolate on."""
        layers = self.raster.face, self.raster.depth, self.raster.barycentric
        return replace(self, raster=Raster(*(each[window].copy() for each in layers)))

    def without(self, window: Window) -> "Canvas":
        """The canvas with nothing in a window."""
        face = self.raster.face.copy()
        face[window] = -1
        return replace(self, raster=replace(self.raster, face=face))

    def padded(self, picture: Array) -> Array:
        """Continue the islands of an (H, W, ...) picture into the gaps."""
        return picture.reshape(-1, *picture.shape[2:]).take(self.nearest, 0)

    def copy_to(self, atlas: Array, picture: Array) -> None:
        """Put the islands of a uint8 picture into the atlas, padded to their rectangles."""
        picture = self.padded(picture)
        for here, there in zip(self.windows, self.atlas_windows, strict=True):
            atlas[there] = picture[here]


def lay_out(parts: Sequence[PartMesh]) -> list[Islands]:
    """Pack the islands of the body, which is the first, and of all that it wears, upright.

    The body's keep their places whatever it wears, and so does any paint on them.
    """
    centred, extents = [], []
    for index, part in enumerate(parts):
        uv = np.zeros(part.uv.shape)
        for island, name in enumerate(part.island_names):
            is_own = part.islands == island
            own = np.unique(part.uv_faces[is_own])
            density = _HAIR_DENSITY if part.label == Label.HAIR else 1
            is_lining = part.label in CLOTH and part.lining[is_own].all()
            density = _LINING_DENSITY if is_lining else density
            points = part.uv[own] * (density if index else _BODY_DENSITIES[name])
            low, high = (points.min(0), points.max(0)) if len(own) else np.zeros((2, 2))
            uv[own] = points - (low + high) / 2
            extents.append(high - low)
        centred.append(uv)
    count = len(parts[0].island_names)
    body = pack_square(np.array(extents[:count]), _BODY_SHARE)
    packed = [body]
    if len(parts) > 1:
        scale, *rectangles = pack_square(np.array(extents[count:]), before=body)
        ends = np.cumsum([len(part.island_names) for part in parts[1:]])[:-1]
        corners, sizes = (np.split(each, ends) for each in rectangles)
        packed += [(scale, *each) for each in zip(corners, sizes, strict=True)]
    laid = []
    for part, uv, (scale, corner, size) in zip(parts, centred, packed, strict=True):
        middles = (corner + size / 2) * (1, -1) + (0, CELLS)
        uv = scale * uv + middles[_islands_of_uv(part)]
        laid.append(Islands(uv / CELLS, corner / CELLS, size / CELLS, scale / CELLS))
    return laid


def canvas_of(part: PartMesh, islands: Islands, side: int) -> Canvas:
    """Rasterize a part's islands as they are in an atlas of `side` texels."""
    corners, sizes = (np.rint(side * a).astype(int) for a in (islands.corners, islands.sizes))
    gap = round(_GAP_METRES * islands.metre * side)
    spaced = sizes + gap
    widths = np.cumsum(np.sort(spaced[:, 0])[::-1])[:4]
    tried = [pack_strip(spaced, np.zeros(width, int)) + gap for width in widths]
    here = min(tried, key=lambda each: (each + spaced).max(0).prod())
    texels = side * (islands.uv * (1, -1) + (0, 1)) + (here - corners)[_islands_of_uv(part)]
    order = np.argsort(part.lining, kind="stable")  # a lining may lie on the outside's texels
    size = tuple((here + spaced).max(0).tolist())
    drawn = rasterize(texels, np.ones(len(texels)), part.uv_faces[order], size)
    face = np.append(order, -1).astype(np.int32).take(drawn.face)
    is_source = drawn.covered
    is_source[0, 0] = not is_source.any()  # a part may be thinner than a texel
    windows, atlas_windows = (
        [np.s_[y : y + h, x : x + w] for x, y, w, h in np.hstack([each, sizes]).tolist()]
        for each in (here, corners)
    )
    raster, nearest = Raster(face, drawn.depth, drawn.barycentric), nearest_inside(is_source)[1]
    return Canvas(part, raster, nearest, windows, atlas_windows, 1 / (islands.metre * side))


def _islands_of_uv(part: PartMesh) -> Array:
    islands = np.zeros(len(part.uv), int)
    islands[part.uv_faces] = part.islands[:, None]
    return islands
