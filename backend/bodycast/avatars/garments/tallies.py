"""How much of each class a photo shows on each face of a posed mesh."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ...geometry.raster import rasterize_mesh
from ..registration.depth_maps import DepthMaps

_PIXEL_METRES = 0.004


def class_areas(scan: DepthMaps, vertices: Array, faces: Array) -> Array:
    """(F, classes) square metres of the parsing, for the faces that are nearest the camera."""
    step = max(int(_PIXEL_METRES / scan.pixel_metres), 1)
    classes = scan.classes[step // 2 :: step, step // 2 :: step]
    intrinsics = np.diag([1 / step, 1 / step, 1]) @ scan.intrinsics
    size = classes.shape[1], classes.shape[0]
    raster = rasterize_mesh(scan.to_camera(vertices), faces, intrinsics, size)
    drawn = raster.covered
    counts = np.bincount(
        raster.face[drawn] * len(Label) + classes[drawn], None, len(faces) * len(Label)
    )
    return counts.reshape(-1, len(Label)) * (step * scan.pixel_metres) ** 2
