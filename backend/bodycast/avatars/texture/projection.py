"""Projecting the photos onto a part's canvas, blended by how squarely and finely each shows it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numba
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.rotations import unit

from .canvas import Canvas
from .shots import Shot

_SAME_SURFACE_METRES = 0.025  # a point is visible if its pixel shows a point this near on the part
_FACING_COSINES = (0.2, 0.45)  # from unusably oblique to good
_FACING_POWER = 6  # of the cosine, in a photo's share


class Painting(NamedTuple):
    """A part's canvas, as far as it is known."""

    colours: Array  # (H, W, 3) float32 sRGB
    slopes: Array | None = None  # (H, W, 2) float32: the normal's tilt along u and v; None if flat
    roughness: Array | None = None  # (H, W) float32, if it is not the material's everywhere


class Seen(NamedTuple):
    """What the photos show of a canvas."""

    colours: Array  # (H, W, 3) float32
    slopes: Array  # (H, W, 2) float32
    confidence: Array  # (H, W) float32, from 0 to 1


def project_shots(
    canvas: Canvas,
    shots: Sequence[Shot],
    facing: Callable[[Shot], Array] = lambda shot: shot.facing,
    vertices: Array | slice = np.s_[:],
) -> Seen:
    """Sample the photos at each texel.

    `facing` gives the (V,) cosines to judge by. With `vertices`, each takes another's place, as
    in a mirror.
    """
    part, raster, size = canvas.part, canvas.raster, canvas.raster.face.shape
    seen = Seen(*(np.zeros((*size, *depth), np.float32) for depth in ((3,), (2,), ())))
    weights, (oblique, good) = np.zeros(size, np.float32), _FACING_COSINES
    for shot in shots:
        depths = shot.vertices_camera[:, 2:]
        openness = np.minimum((facing(shot) - oblique) / (good - oblique), 3)
        priority = shot.facing.clip(0.1) ** _FACING_POWER * (shot.sharpness / 1e3) ** 3
        # Times depth, a picture's coordinates are linear on a triangle.
        table = [shot.places * depths, depths, openness, priority, shot.rest_vertices]
        _project(
            (*seen, weights),
            raster.face,
            raster.barycentric,
            part.faces.astype(np.int32),
            (openness[vertices][part.faces].max(1) > 0) & ~part.lining,
            np.column_stack(table).astype(float)[vertices],
            _tangents(shot.vertices_camera[part.faces], part.uv[part.uv_faces]),
            (shot.albedo, shot.folds),
            shot.gains,
            shot.trust[..., None],
            shot.rest_points,
        )
    return seen


def _tangents(corners_camera: Array, uv: Array) -> Array:
    """(F, 2, 3) unit directions of u and, across it, of v, in the axes of normal pictures."""
    edges = (corners_camera[:, 1:] - corners_camera[:, :1]) * (1.0, -1, -1)
    steps = uv[:, 1:] - uv[:, :1]
    handedness = np.sign(steps[:, 0, :1] * steps[:, 1, 1:] - steps[:, 1, :1] * steps[:, 0, 1:])
    along_u = unit(handedness * (edges[:, 0] * steps[:, 1, 1:] - edges[:, 1] * steps[:, 0, 1:]))
    normals = unit(np.cross(edges[:, 0], edges[:, 1]))
    return np.stack([along_u, handedness * np.cross(normals, along_u)], 1).astype(float)


@numba.njit(cache=True, nogil=True, inline="always")
def _bilinear(picture: Array, across: float, down: float, channel: int) -> float:
    x = min(max(across * picture.shape[1] - 0.5, 0.0), picture.shape[1] - 1.0)
    y = min(max(down * picture.shape[0] - 0.5, 0.0), picture.shape[0] - 1.0)
    left, top = int(x), int(y)
    right, bottom = min(left + 1, picture.shape[1] - 1), min(top + 1, picture.shape[0] - 1)
    x, y = x - left, y - top
    upper = (1 - x) * picture[top, left, channel] + x * picture[top, right, channel]
    lower = (1 - x) * picture[bottom, left, channel] + x * picture[bottom, right, channel]
    return (1 - y) * upper + y * lower


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _project(
    blend: tuple[Array, Array, Array, Array],
    face: Array,
    barycentric: Array,
    faces: Array,
    is_open: Array,
    vertices: Array,
    tangents: Array,
    pictures: tuple[Array, Array],
    gains: Array,
    trust: Array,
    rest_points: Array,
) -> None:
    colours, slopes, confidence, weights = blend
    albedo, folds = pictures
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
            x, y = int(across * trust.shape[1]), int(down * trust.shape[0])
            squared = 0.0
            for k in range(3):
                squared += (point[5 + k] - rest_points[y, x, k]) ** 2
            sure = openness * min(2 - squared / _SAME_SURFACE_METRES**2, 1.0)
            sure *= _bilinear(trust, across, down, 0)
            if sure <= 0:
                continue
            confidence[row, column] += sure * (1 - confidence[row, column])
            weight = sure * sure * point[4] + 1e-20
            weights[row, column] += weight
            share = weight / weights[row, column]
            along_u = along_v = 0.0
            for k in range(3):
                colour = min(gains[k] * _bilinear(albedo, across, down, k), 255.0)
                colours[row, column, k] += share * (colour - colours[row, column, k])
                tilt = (_bilinear(folds, across, down, k) - 128) / 127.5
                along_u += tilt * tangents[index, 0, k]
                along_v += tilt * tangents[index, 1, k]
            slopes[row, column, 0] += share * (along_u - slopes[row, column, 0])
            slopes[row, column, 1] += share * (along_v - slopes[row, column, 1])
