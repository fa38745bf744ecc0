"""A rasterizer in plain numpy, since Blender's Python has no compiler.

Unlike a z-buffer it gives every surface point on every pixel's ray, so the farthest is as cheap as
the nearest and cut-out hair can be tested first. Pixels are sampled at their centres.
"""

from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project

NEAR_METRES = 0.02
_SEAM_PIXELS = 1e-6  # neighbouring triangles overlap by this, so no ray slips between them


@dataclass(frozen=True, eq=False)
class Fragments:
    """N points where pixel rays meet triangles."""

    pixel: Array  # (N,) row × width + column
    face: Array  # (N,)
    depth: Array  # (N,) camera z in metres
    barycentric: Array  # (N, 3) float32, perspective-correct

    def take(self, indices: Array) -> "Fragments":
        columns = (self.pixel, self.face, self.depth, self.barycentric)
        return Fragments(*(column.take(indices, 0) for column in columns))

    def at_corners(self, values: Array) -> Array:
        """(N, C) from (F, 3, C) values at the faces' corners."""
        return np.einsum("nk,nkc->nc", self.barycentric, values.take(self.face, 0))

    def at_vertices(self, values: Array, faces: Array) -> Array:
        """(N, C) from (V, C) values at the vertices."""
        return np.einsum("nk,nkc->nc", self.barycentric, values.take(faces.take(self.face, 0), 0))


def rasterize(
    vertices_camera: Array, faces: Array, intrinsics: Array, size: tuple[int, int]
) -> Fragments:
    """Rasterize both sides of every triangle that lies wholly in front of the camera."""
    width, height = size
    points = vertices_camera.astype(np.float64)
    in_front = points[:, 2] > NEAR_METRES
    points[~in_front, 2] = 1
    columns, rows = np.ascontiguousarray(project(points, intrinsics).T - 0.5)
    corners = np.ascontiguousarray(faces.T, np.intp)
    x, y = columns.take(corners), rows.take(corners)
    top = np.ceil(y.min(0) - _SEAM_PIXELS).clip(0)
    row_counts = np.floor(y.max(0) + _SEAM_PIXELS).clip(None, height - 1) - top + 1
    left = np.ceil(x.min(0) - _SEAM_PIXELS).clip(0)
    right = np.floor(x.max(0) + _SEAM_PIXELS).clip(None, width - 1)
    area = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])
    drawn = (row_counts > 0) & (left <= right) & (area != 0) & in_front.take(corners).all(0)
    face = np.flatnonzero(drawn)
    x, y, area = x.take(face, 1), y.take(face, 1), area[face]

    # Each corner's share is slope · column + offset along a row, and is positive inside.
    following, opposite = [1, 2, 0], [2, 0, 1]
    slope = (y[following] - y[opposite]) / area
    rise = (x[opposite] - x[following]) / area
    constant = -slope * x[following] - rise * y[following]
    owner, row = _runs(top[face], row_counts[face])
    slope, offset = slope.take(owner, 1), rise.take(owner, 1) * row + constant.take(owner, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        crossing = -offset / slope
    first = np.ceil(np.where(slope > 0, crossing, 0).max(0) - _SEAM_PIXELS).clip(0, width)
    last = np.floor(np.where(slope < 0, crossing, width).min(0) + _SEAM_PIXELS)
    span, column = _runs(first, (last.clip(-1, width - 1) - first + 1).clip(0))

    face = face[owner[span]]
    shares = (slope.take(span, 1) * column + offset.take(span, 1)).clip(1e-12)
    shares /= points[:, 2].take(corners.take(face, 1)) * shares.sum(0)
    depth = 1 / shares.sum(0)
    pixel = (row[span] * width + column).astype(np.intp)
    return Fragments(pixel, face, depth, (shares * depth).T.astype(np.float32, "C"))


def nearest(pixel: Array, depth: Array, pixel_count: int) -> Array:
    """For each pixel the index of its fragment of least depth, or -1."""
    least = np.full(pixel_count, np.inf)
    np.minimum.at(least, pixel, depth)
    winners = np.flatnonzero(depth == least[pixel])
    chosen = np.full(pixel_count, -1)
    chosen[pixel[winners]] = winners
    return chosen


def _runs(starts: Array, counts: Array) -> tuple[Array, Array]:
    """For runs of consecutive numbers: each member's run, and its number."""
    counts = counts.astype(np.intp)
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) + (starts - np.cumsum(counts) + counts)[run]
