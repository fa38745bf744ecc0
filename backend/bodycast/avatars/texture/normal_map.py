"""The scan's folds and seams that are finer than the mesh, as a tangent-space normal map."""

from dataclasses import replace

import cv2
import numba
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.rotations import unit

from ..template.uv_layout import AtlasLayout, Sheet
from .projections import Pictures
from .sampling import gather
from .view import Shot

_MESH_METRES = 0.02  # broader forms are in the mesh
_PIXEL_METRES = 0.002


def bake_normal_map(pictures: Pictures, shot: Shot, sheet: Sheet, carved: Array) -> Array:
    """Bake the main scan's (N, N, 3) uint8 normal map. (V,) carved vertices stay flat."""
    layout = pictures.layout
    projections = [
        replace(each, picture=_detail(shot, side), openness=each.openness - 3 * carved)
        for side, each in enumerate((pictures.fronts[0], pictures.backs[0]))
    ]
    detail, confidence = gather(layout, projections, sheet.surface)
    _to_tangents(detail, confidence, sheet.surface.face, _tangents(layout, shot.vertices_camera))
    sheet.pad(detail)
    return detail


def _detail(shot: Shot, side: int) -> Array:
    """(H, W, 3) uint8: how the normals differ from those round them, with 128 for no change."""
    scale = min(1 / (shot.pixels_a_metre * _PIXEL_METRES), 1)
    fine = cv2.resize(shot.normals[side], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    width = 2 * int(1.7 * _MESH_METRES * shot.pixels_a_metre * scale) + 1
    return cv2.addWeighted(fine, 1, cv2.stackBlur(fine, (width, width)), -1, 128)


def _tangents(layout: AtlasLayout, vertices_camera: Array) -> Array:
    """(F, 2, 3) unit directions of u and, across it, of v, in the axes of normal pictures."""
    corners, uv = vertices_camera[layout.faces] * (1, -1, -1), layout.uv[layout.uv_faces]
    edges, steps = corners[:, 1:] - corners[:, :1], uv[:, 1:] - uv[:, :1]
    handedness = np.sign(steps[:, 0, :1] * steps[:, 1, 1:] - steps[:, 1, :1] * steps[:, 0, 1:])
    along_u = unit(handedness * (edges[:, 0] * steps[:, 1, 1:] - edges[:, 1] * steps[:, 0, 1:]))
    normals = unit(np.cross(edges[:, 0], edges[:, 1]))
    return np.stack([along_u, handedness * np.cross(normals, along_u)], 1)


@numba.njit(cache=True, nogil=True)
def _to_tangents(detail: Array, confidence: Array, face: Array, tangents: Array) -> None:
    for row in range(face.shape[0]):
        for column in range(face.shape[1]):
            x = y = 0.0
            for k in range(3):
                tilt = confidence[row, column] * (detail[row, column, k] - 128.0) / 127.5
                x += tilt * tangents[face[row, column], 0, k]
                y += tilt * tangents[face[row, column], 1, k]
            scale = 127.5 / np.sqrt(1 + x * x + y * y)
            detail[row, column, 0] = 128 + scale * x
            detail[row, column, 1] = 128 + scale * y
            detail[row, column, 2] = 127.9 + scale
