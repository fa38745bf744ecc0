"""A compiled triangle rasterizer. Pixel (row, column) is sampled at (column + 0.5, row + 0.5)."""

from dataclasses import dataclass

import numba
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project

NEAR_METRES = 0.01
_SLACK = 1e-9  # of a corner's share, so that no pixel falls between two triangles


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
        values = values.astype(np.float32, "C")
        image = np.zeros((*self.face.shape, values.shape[1]), np.float32)
        _interpolate(self.face, self.barycentric, values, _as_faces(faces), image)
        return image


def rasterize(
    pixels: Array, depths: Array, faces: Array, size: tuple[int, int], farthest: bool = False
) -> Raster:
    """Draw both sides of triangles, given (V, 2) pixels and (V,) depths, at (width, height).

    Interpolation is perspective-correct; equal depths make it affine, as a UV atlas needs.
    """
    corners = np.ascontiguousarray(np.column_stack([pixels, depths]), np.float64)
    shape, sign = size[::-1], -1.0 if farthest else 1.0
    face, depth = np.full(shape, -1, np.int32), np.full(shape, sign * np.inf, np.float32)
    barycentric = np.zeros((*shape, 2), np.float32)
    _rasterize(corners, _as_faces(faces), sign, face, depth, barycentric)
    return Raster(face, depth, barycentric)


def rasterize_mesh(
    vertices_camera: Array,
    faces: Array,
    intrinsics: Array,
    size: tuple[int, int],
    farthest: bool = False,
) -> Raster:
    pixels = project(vertices_camera, intrinsics)
    return rasterize(pixels, vertices_camera[:, 2], faces, size, farthest)


def _as_faces(faces: Array) -> Array:
    """The faces in the one type that the kernels are compiled for, as each takes a second."""
    return np.require(faces, np.int32, ("C", "W"))


@numba.njit(cache=True, nogil=True, inline="always")
def _narrowed(low: float, high: float, slope: float, zero: float) -> tuple[float, float]:
    """Cut an interval to where a linear function with this slope and zero is positive."""
    return max(low, zero if slope > 0 else -np.inf), min(high, zero if slope < 0 else np.inf)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _rasterize(
    corners: Array, faces: Array, sign: float, nearest: Array, depth: Array, barycentric: Array
) -> None:
    height, width = nearest.shape
    for face in range(len(faces)):
        a, b, c = np.uint32(faces[face, 0]), np.uint32(faces[face, 1]), np.uint32(faces[face, 2])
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
        # The corners' shares are linear in x and y from a, and each bounds a row on one side.
        u_x, u_y = (cy - ay) / area, (ax - cx) / area
        v_x, v_y = (ay - by) / area, (bx - ax) / area
        w_x, w_y = -u_x - v_x, -u_y - v_y
        u_run, v_run, w_run = -1 / u_x, -1 / v_x, -1 / w_x
        a_near, b_near, c_near = 1 / az, 1 / bz, 1 / cz
        for row in range(int(top), int(bottom) + 1):
            y = row + 0.5 - ay
            low, high = _narrowed(-np.inf, np.inf, u_x, (u_y * y + _SLACK) * u_run)
            low, high = _narrowed(low, high, v_x, (v_y * y + _SLACK) * v_run)
            low, high = _narrowed(low, high, w_x, (1 + w_y * y + _SLACK) * w_run)
            first = min(max(np.ceil(low + ax - 0.5), left), right + 1)
            last = max(min(np.floor(high + ax - 0.5), right), left - 1)
            for column in range(np.uint32(first), np.uint32(last + 1)):
                x = column + 0.5 - ax
                u, v = max(u_x * x + u_y * y, 0.0), max(v_x * x + v_y * y, 0.0)
                z = 1 / ((1 - u - v) * a_near + u * b_near + v * c_near)
                if sign * z < sign * depth[np.uint32(row), column]:
                    depth[row, column], nearest[row, column] = z, face
                    barycentric[row, column, 0] = u * z * b_near
                    barycentric[row, column, 1] = v * z * c_near


@numba.njit(cache=True, nogil=True)
def _interpolate(
    nearest: Array, barycentric: Array, values: Array, faces: Array, image: Array
) -> None:
    height, width = nearest.shape
    for row in range(height):
        for column in range(width):
            face = nearest[row, column]
            if face >= 0:
                corners = faces[np.uint32(face)]  # unsigned, so that none is checked for a sign
                a, b, c = np.uint32(corners[0]), np.uint32(corners[1]), np.uint32(corners[2])
                u, v = barycentric[row, column, 0], barycentric[row, column, 1]
                for k in range(np.uint32(values.shape[1])):
                    at_a = values[a, k]  # from which, so that equal values stay as they are
                    change = u * (values[b, k] - at_a) + v * (values[c, k] - at_a)
                    image[row, column, k] = at_a + change


def vertex_normals(vertices: Array, faces: Array) -> Array:
    """(V, 3) unit normals, weighted by area: the core's, compiled for the fit's every round."""
    normals = np.zeros((len(vertices), 3))
    _add_normals(np.require(vertices, float, ("C", "W")), _as_faces(faces), normals)
    return normals


@numba.njit(cache=True, nogil=True)
def _add_normals(vertices: Array, faces: Array, normals: Array) -> None:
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
