"""How much of each class a photo shows on each face of a posed mesh."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ...geometry.distance_transforms import nearest_inside
from ...geometry.raster import rasterize_mesh
from ..registration.depth_maps import DepthMaps

_PIXEL_METRES = 0.004
_BESIDE_METRES = 0.2


def class_areas(scan: DepthMaps, vertices: Array, faces: Array) -> Array:
    """(2, F, classes) square metres of the parsing: on each face, and off the mesh beside it."""
    step = max(round(_PIXEL_METRES / scan.pixel_metres), 1)
    classes = scan.classes[step // 2 :: step, step // 2 :: step]
    intrinsics = np.diag([1 / step, 1 / step, 1]) @ scan.intrinsics
    size = classes.shape[1], classes.shape[0]
    raster = rasterize_mesh(scan.to_camera(vertices), faces, intrinsics, size)
    if not raster.covered.any():
        return np.zeros((2, len(faces), len(Label)))
    distances, nearest = nearest_inside(raster.covered)
    near = distances * step * scan.pixel_metres < _BESIDE_METRES
    cells = (~raster.covered * len(faces) + raster.face.ravel()[nearest]) * len(Label) + classes
    counts = np.bincount(cells[near], minlength=2 * len(faces) * len(Label))
    return counts.reshape(2, -1, len(Label)) * (step * scan.pixel_metres) ** 2
