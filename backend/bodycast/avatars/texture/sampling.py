"""Carrying colour onto the mesh: from the scans' pictures, and from the painted charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np

from bodycast.geometry.raster import Raster
from bodycast_core.arrays import Array

from ..template.uv_layout import AtlasLayout
from .view import ViewEvidence

_SAME_SURFACE_METRES = 0.025  # a point is visible if its pixel shows a point this near on the body


class Seen(NamedTuple):
    """What pictures show of a chart or an atlas."""

    colours: Array  # (H, W, 3)
    confidence: Array  # (H, W) float32, from 0 to 1


@dataclass(frozen=True, eq=False)
class Projection:
    """A picture, thrown onto the mesh from its camera."""

    view: ViewEvidence
    picture: Array  # (H, W, 3) uint8, at any size
    openness: Array  # (V,) how squarely the camera sees each vertex: 0 or less not, 1 or more well
    priority: Array  # (V,) its share where several pictures show a vertex


def gather(layout: AtlasLayout, projections: Sequence[Projection], surface: Raster) -> Seen:
    """The pictures blended on a chart or an atlas, as uint8."""
    colours = np.zeros((*surface.face.shape, 3), np.uint8)
    confidence, weights = np.zeros((2, *surface.face.shape), np.float32)
    for each in projections:
        view, depths = each.view, each.view.depths[:, None]
        # Times depth, a picture's coordinates are linear on a triangle.
        vertices = np.column_stack(
            [view.places * depths, depths, each.openness, each.priority, layout.rest_vertices]
        )
        _project(
            (colours, confidence, weights),
            surface.face,
            surface.barycentric,
            layout.faces,
            each.openness[layout.faces].max(1) > 0,
            vertices,
            np.ascontiguousarray(each.picture),
            view.trust[..., None],
            view.rest_points,
        )
    return Seen(colours, confidence)


def paint_under(atlas: Seen, surface: Raster, layout: AtlasLayout, paintings: list[Array]) -> None:
    """Make up what the atlas's confidence lacks from the parts' (H, W, 3) painted charts."""
    sizes = np.array([painting.shape[:2] for painting in paintings])
    stack = np.zeros((len(paintings), sizes[:, 0].max(), sizes[:, 1].max() + 2, 3), np.uint8)
    for layer, painting in zip(stack, paintings, strict=True):
        wrapped = np.hstack([painting[:, -1:], painting, painting[:, :1]])
        layer[: len(wrapped), : wrapped.shape[1]] = wrapped.clip(0, 255) + 0.5
    is_used = layout.shares[layout.faces].any(1)
    _paint_under(
        *atlas,
        surface.face,
        surface.barycentric,
        layout.faces,
        np.argsort(~is_used, 1, kind="stable"),
        is_used.sum(1),
        layout.shares,
        layout.chart_corners,
        stack,
        sizes,
    )


@numba.njit(cache=True, nogil=True, inline="always")
def _bilinear(picture: Array, x: float, y: float, channel: int) -> float:
    x = min(max(x - 0.5, 0.0), picture.shape[1] - 1.0)
    y = min(max(y - 0.5, 0.0), picture.shape[0] - 1.0)
    left, top = int(x), int(y)
    right, bottom = min(left + 1, picture.shape[1] - 1), min(top + 1, picture.shape[0] - 1)
    x, y = x - left, y - top
    upper = (1 - x) * picture[top, left, channel] + x * picture[top, right, channel]
    lower = (1 - x) * picture[bottom, left, channel] + x * picture[bottom, right, channel]
    return (1 - y) * upper + y * lower


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _project(
    blend: tuple[Array, Array, Array],
    face: Array,
    barycentric: Array,
    faces: Array,
    is_open: Array,
    vertices: Array,
    picture: Array,
    trust: Array,
    rest_points: Array,
) -> None:
    colours, confidence, weights = blend
    point = np.empty(8)
    for row in range(face.shape[0]):
        for column in range(face.shape[1]):
            index = face[row, column]
            if index < 0 or not is_open[index]:
                continue
            a, b, c = faces[index, 0], faces[index, 1], faces[index, 2]
            u, v = barycentric[row, column, 0], barycentric[row, column, 1]
            for k in range(8):
                point[k] = (1 - u - v) * vertices[a, k] + u * vertices[b, k] + v * vertices[c, k]
            depth, openness = point[2], min(point[3], 1.0)
            across, down = point[0] / depth, point[1] / depth
            if not (openness > 0 and depth > 0 and 0 <= across < 1 and 0 <= down < 1):
                continue
            x, y = across * trust.shape[1], down * trust.shape[0]
            squared = 0.0
            for k in range(3):
                squared += (point[5 + k] - rest_points[int(y), int(x), k]) ** 2
            sure = openness * min(2 - squared / _SAME_SURFACE_METRES**2, 1.0)
            sure *= _bilinear(trust, x, y, 0)
            if sure <= 0:
                continue
            confidence[row, column] += sure * (1 - confidence[row, column])
            weight = sure * sure * point[4] + 1e-20
            weights[row, column] += weight
            share = weight / weights[row, column]
            x, y = across * picture.shape[1], down * picture.shape[0]
            for k in range(3):
                old = colours[row, column, k]
                colours[row, column, k] = old + share * (_bilinear(picture, x, y, k) - old) + 0.5


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _paint_under(
    atlas: Array,
    confidence: Array,
    face: Array,
    barycentric: Array,
    faces: Array,
    parts: Array,
    part_counts: Array,
    shares: Array,
    corners: Array,
    paintings: Array,
    sizes: Array,
) -> None:
    colour = np.empty(3)
    for row in range(face.shape[0]):
        for column in range(face.shape[1]):
            index, seen = face[row, column], confidence[row, column]
            if index < 0 or seen > 0.998:
                continue
            a, b, c = faces[index, 0], faces[index, 1], faces[index, 2]
            u, v = barycentric[row, column, 0], barycentric[row, column, 1]
            w = 1 - u - v
            for k in range(3):
                colour[k] = seen * atlas[row, column, k]
            for number in range(part_counts[index]):
                part = parts[index, number]
                share = w * shares[a, part] + u * shares[b, part] + v * shares[c, part]
                x = w * corners[index, part, 0, 0] + u * corners[index, part, 1, 0]
                y = w * corners[index, part, 0, 1] + u * corners[index, part, 1, 1]
                x, y = x + v * corners[index, part, 2, 0], y + v * corners[index, part, 2, 1]
                x += 1 - sizes[part, 1] * np.floor(x / sizes[part, 1])
                y = min(max(y - 0.5, 0.0), sizes[part, 0] - 1.0)
                left, top = int(x - 0.5), int(y)
                bottom, x, y = min(top + 1, sizes[part, 0] - 1), x - 0.5 - left, y - top
                for k in range(3):
                    upper = (1 - x) * paintings[part, top, left, k]
                    upper += x * paintings[part, top, left + 1, k]
                    lower = (1 - x) * paintings[part, bottom, left, k]
                    lower += x * paintings[part, bottom, left + 1, k]
                    colour[k] += (1 - seen) * share * ((1 - y) * upper + y * lower)
            for k in range(3):
                atlas[row, column, k] = min(colour[k] + 0.5, 255.0)
