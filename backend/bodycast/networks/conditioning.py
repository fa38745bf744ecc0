"""The fitted body as the scan's decoder sees it."""

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project

from ..geometry.raster import NEAR_METRES, rasterize, vertex_normals
from .crops import Size

RELIEF_METRES = 0.1  # the unit of depth in the decoder's input and output
BODY_CHANNELS = 11
_BLURS = ((1.5, 1.0), (5.0, 0.02), (14.0, 4e-4))  # pixels, and weight


def body_maps(
    vertices_camera: Array, faces: Array, intrinsics: Array, size: Size
) -> tuple[Array, float]:
    """(11, H, W) float32 maps of the body, and the distance in metres that they are relative to.

    Channels 0-1 are the base: the front's and back's depth, smoothed and spread past the outline,
    so that a limb that is a little off leaves no step in the scan. 2-3 are the body's depth over
    the base, 4 where it is, and 5-10 its front and back normals.
    """
    depths = np.maximum(vertices_camera[:, 2], NEAR_METRES)
    pixels = project(np.column_stack([vertices_camera[:, :2], depths]), intrinsics)
    values = np.column_stack([depths, vertex_normals(vertices_camera, faces) * (1, -1, -1)])
    rasters = [rasterize(pixels, depths, faces, size, farthest) for farthest in (False, True)]
    front, back = (raster.interpolate(values, faces) for raster in rasters)
    covered = rasters[0].covered[..., None].astype(np.float32)
    depth = np.dstack([front[..., 0], back[..., 0]])
    distance = float(depth.sum() / (2 * covered.sum()) if covered.any() else np.median(depths))
    relief = (depth - distance) * covered / RELIEF_METRES
    weighted = np.dstack([relief, covered])
    blurred = [weight * cv2.GaussianBlur(weighted, (0, 0), blur) for blur, weight in _BLURS]
    spread = np.sum(blurred, 0)
    base = spread[..., :2] / (spread[..., 2:] + 1e-6)
    maps = np.dstack([base, (relief - base) * covered, covered, front[..., 1:], back[..., 1:]])
    return np.ascontiguousarray(maps.transpose(2, 0, 1), np.float32), distance
