"""The nose, lips and eyes of the scan. The decoder sees too few pixels of a face to carve them."""

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.rotations import unit

from ..geometry.raster import rasterize_mesh, vertex_normals
from ..geometry.windows import window_around

_CENTRE, _RADII = (0, 0.655, 0.14), (0.062, 0.075, 0.07)  # of the face, on the open template
_FEATURE_METRES = 0.025  # what is larger stays the decoder's


def with_fitted_face(
    normals: Array, coordinates: Array, vertices_camera: Array, faces: Array, intrinsics: Array
) -> Array:
    """(H, W, 3) front normals, with the fitted body's small forms where a face shows.

    The (H, W, 3) body coordinates say where that is. A head that is turned wrongly adds nothing.
    """
    axes = zip(cv2.split(coordinates), _CENTRE, _RADII, strict=True)
    squares = sum(((each - centre) / radius) ** 2 for each, centre, radius in axes)
    share = (3 - 3 * np.sqrt(squares)).clip(0, 1)
    body = rasterize_mesh(vertices_camera, faces, intrinsics, (share.shape[1], share.shape[0]))
    if not (seen := (share > 0) & body.covered).any():
        return normals
    blur = min(_FEATURE_METRES * intrinsics[0, 0] / np.median(body.depth[seen]), 30)
    box = window_around(seen, round(4 * blur) + 1)
    covered, normals = body.covered[box][..., None].astype(np.float32), normals.copy()
    outward = vertex_normals(vertices_camera, faces) * (1, -1, -1)
    own, fitted = normals[box], unit(body.interpolate(outward, faces)[box])
    broad, fitted_broad = (
        unit(cv2.GaussianBlur(each * covered, (0, 0), float(blur))) for each in (own, fitted)
    )
    share = (share * seen)[box] * (5 * (broad * fitted_broad).sum(2) - 3.5).clip(0, 1)
    carved = unit(broad + fitted - fitted_broad)
    normals[box] = unit(own + share[..., None].astype(np.float32) * (carved - own))
    return normals
