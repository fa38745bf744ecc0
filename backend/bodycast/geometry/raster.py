"""A compiled triangle rasterizer. Pixel (row, column) is sampled at (column + 0.5, row + 0.5)."""

from dataclasses import dataclass

import numba
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project

NEAR_METRES = 0.01


@dataclass(frozen=True, eq=False)
class Raster:
    """The nearest surface, or the farthest, under each pixel."""

    face: Array  # (H, W) int32, -1 where there is none
    depth: Array  # (H, W) float32, infinite, or minus that if farthest, where there is none
    barycentric: Array  # (H, W, 2) float32: the shares of the face's second and third corners

    @property
    def covered(self) -> Array:
        return self.face >= 0

    def interpolate(self, values: Array, faces: Array) -> Array:
        """(H, W, C) float32 image of (V, C) values at the vertices; 0 where nothing is."""
        return _interpolate(self.face, self.barycentric, values.astype(np.float32), faces)


def rasterize(
    pixels: Array, depths: Array, faces: Array, size: tuple[int, int], farthest: bool = False
) -> Raster:
    """Draw both sides of triangles, given (V, 2) pixels and (V,) depths, at (width, height).

    Interpolation is perspective-correct; equal depths make it affine, as a UV atlas needs.
    """
    corners = np.column_stack([pixels, depths]).astype(np.float64, copy=False)
    return Raster(*_rasterize(corners, faces, *size, -1.0 if farthest else 1.0))


def rasterize_mesh(
    vertices_camera: Array,
    faces: Array,
    intrinsics: Array,
    size: tuple[int, int],
    farthest: bool = False,
) -> Raster:
    pixels = project(vertices_camera, intrinsics)
    return rasterize(pixels, vertices_camera[:, 2], faces, size, farthest)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _rasterize(
    corners: Array, faces: Array, width: int, height: int, sign: float
) -> tuple[Array, ...]:
    nearest = np.full((height, width), -1, np.int32)
    depth = np.full((height, width), sign * np.inf, np.float32)
    barycentric = np.zeros((height, width, 2), np.float32)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, bx, cx = corners[a, 0], corners[b, 0], corners[c, 0]
        left = np.ceil(max(min(ax, bx, cx) - 0.5, 0.0))
        right = np.floor(min(max(ax, bx, cx) - 0.5, width - 1.0))
        if not left <= right:
            continue
        ay, by, cy = corners[a, 1], corners[b, 1], corners[c, 1]
        top = np.ceil(max(min(ay, by, cy) - 0.5, 0.0))
        bottom = np.floor(min(max(ay, by, cy) - 0.5, height - 1.0))
        az, bz, cz = corners[a, 2], corners[b, 2], corners[c, 2]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if not top <= bottom or area == 0 or min(az, bz, cz) < NEAR_METRES:
            continue
        for row in range(int(top), int(bottom) + 1):
            for column in range(int(left), int(right) + 1):
                x, y = column + 0.5 - ax, row + 0.5 - ay
                u = (x * (cy - ay) - (cx - ax) * y) / area
                v = ((bx - ax) * y - x * (by - ay)) / area
                if u >= -1e-9 and v >= -1e-9 and u + v <= 1 + 1e-9:
                    z = 1 / ((1 - u - v) / az + u / bz + v / cz)
                    if sign * z < sign * depth[row, column]:
                        depth[row, column] = z
                        nearest[row, column] = face
                        barycentric[row, column, 0] = u * z / bz
                        barycentric[row, column, 1] = v * z / cz
    return nearest, depth, barycentric


@numba.njit(cache=True, nogil=True)
def _interpolate(nearest: Array, barycentric: Array, values: Array, faces: Array) -> Array:
    height, width = nearest.shape
    image = np.zeros((height, width, values.shape[1]), np.float32)
    for row in range(height):
        for column in range(width):
            face = nearest[row, column]
            if face >= 0:
                a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
                u, v = barycentric[row, column, 0], barycentric[row, column, 1]
                for k in range(values.shape[1]):
                    image[row, column, k] = (
                        (1 - u - v) * values[a, k] + u * values[b, k] + v * values[c, k]
                    )
    return image


@numba.njit(cache=True, nogil=True)
def vertex_normals(vertices: Array, faces: Array) -> Array:
    """(V, 3) unit normals, weighted by area: the core's, compiled for the fit's every round."""
    normals = np.zeros((len(vertices), 3))
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            cross = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            cross -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            normals[a, axis] += cross
            normals[b, axis] += cross
            normals[c, axis] += cross
    for k in range(len(normals)):
        scale = 1 / (np.sqrt(normals[k, 0] ** 2 + normals[k, 1] ** 2 + normals[k, 2] ** 2) + 1e-30)
        for axis in range(3):
            normals[k, axis] *= scale
    return normals
