"""Carrying colour onto the body's surface: from the photo, and from the painted charts."""

from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np

from bodycast.raster import Raster
from bodycast_core.arrays import Array

from .charts import Chart
from .layout import Layout
from .view import View

_SAME_SURFACE_METRES = 0.025  # a point is visible if its pixel shows a point this near on the body


class Seen(NamedTuple):
    """What the photo shows of a chart."""

    colours: Array  # (H, W, 3) float32
    confidence: Array  # (H, W) float32, from 0 to 1


@dataclass(frozen=True, eq=False)
class Projection:
    """The photo, thrown onto the body from its camera."""

    layout: Layout
    view: View
    photo: Array  # (H, W, 3) uint8
    openness: Array  # (V,) how squarely the camera sees each vertex: 0 or less not, 1 or more well

    def onto_chart(self, chart: Chart) -> Seen:
        colours, confidence = self.onto(chart.raster)
        return Seen(colours.astype(np.float32), confidence)

    def onto(self, surface: Raster) -> tuple[Array, Array]:
        """(H, W, 3) uint8 colours and their (H, W) float32 confidence, for a chart or an atlas."""
        view, depths = self.view, self.view.depths[:, None]
        # Times depth, pixel coordinates are linear on a triangle.
        pixels = np.hstack([view.photo_pixels, view.pixels]) * depths
        vertices = np.column_stack([pixels, depths, self.openness, self.layout.rest_vertices])
        return _project(
            surface.face,
            surface.barycentric,
            self.layout.faces,
            vertices,
            self.photo,
            view.trust[..., None],
            view.rest_points,
        )


def paint_under(atlas: Array, confidence: Array, layout: Layout, paintings: list[Array]) -> None:
    """Make up what the atlas's confidence lacks from the parts' (H, W, 3) painted charts."""
    sizes = np.array([painting.shape[:2] for painting in paintings])
    stack = np.zeros((len(paintings), sizes[:, 0].max(), sizes[:, 1].max() + 2, 3), np.uint8)
    for layer, painting in zip(stack, paintings, strict=True):
        wrapped = np.hstack([painting[:, -1:], painting, painting[:, :1]])
        layer[: len(wrapped), : wrapped.shape[1]] = wrapped.clip(0, 255) + 0.5
    surface = layout.atlas
    _paint_under(
        atlas,
        confidence,
        surface.face,
        surface.barycentric,
        layout.faces,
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
    face: Array,
    barycentric: Array,
    faces: Array,
    vertices: Array,
    photo: Array,
    trust: Array,
    rest_points: Array,
) -> tuple[Array, Array]:
    height, width = face.shape
    colours = np.zeros((height, width, 3), np.uint8)
    confidence = np.zeros((height, width), np.float32)
    point = np.empty(9)
    for row in range(height):
        for column in range(width):
            index = face[row, column]
            if index < 0:
                continue
            a, b, c = faces[index, 0], faces[index, 1], faces[index, 2]
            u, v = barycentric[row, column, 0], barycentric[row, column, 1]
            for k in range(9):
                point[k] = (1 - u - v) * vertices[a, k] + u * vertices[b, k] + v * vertices[c, k]
            depth, openness = point[4], min(point[5], 1.0)
            if openness <= 0 or depth <= 0:
                continue
            x, y = point[2] / depth, point[3] / depth
            if not (0 <= x < trust.shape[1] and 0 <= y < trust.shape[0]):
                continue
            squared = 0.0
            for k in range(3):
                squared += (point[6 + k] - rest_points[int(y), int(x), k]) ** 2
            visible = min(2 - squared / _SAME_SURFACE_METRES**2, 1.0)
            if visible <= 0:
                continue
            confidence[row, column] = openness * visible * _bilinear(trust, x, y, 0)
            x, y = point[0] / depth, point[1] / depth
            for k in range(3):
                colours[row, column, k] = _bilinear(photo, x, y, k) + 0.5
    return colours, confidence


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _paint_under(
    atlas: Array,
    confidence: Array,
    face: Array,
    barycentric: Array,
    faces: Array,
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
            for part in range(len(sizes)):
                share = w * shares[a, part] + u * shares[b, part] + v * shares[c, part]
                if share <= 0:
                    continue
                at = corners[index, part]
                x = w * at[0, 0] + u * at[1, 0] + v * at[2, 0]
                x += 1 - sizes[part, 1] * np.floor(x / sizes[part, 1])
                y = min(w * at[0, 1] + u * at[1, 1] + v * at[2, 1], sizes[part, 0] - 0.5)
                painting = paintings[part]
                for k in range(3):
                    colour[k] += (1 - seen) * share * _bilinear(painting, x, y, k)
            for k in range(3):
                atlas[row, column, k] = min(colour[k] + 0.5, 255.0)
