"""An avatar's atlas as the photo's camera sees it, to compare with the true albedo."""

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.avatar import Avatar

from ..geometry.raster import rasterize_mesh
from ..photo import decode


def rendered_albedo(
    avatar: Avatar, vertices_camera: Array, intrinsics: Array, shape: tuple[int, ...]
) -> tuple[Array, Array]:
    """The (2, H, W, 3) colours of the nearest and farthest surface, and (H, W) where any is."""
    model, atlas = avatar.without_cards().shown, decode(avatar.albedo_png)
    size = shape[1], shape[0]
    texels = (model.uv * (1, -1) + (0, 1)) * len(atlas) - 0.5
    sides = []
    for farthest in (False, True):
        raster = rasterize_mesh(vertices_camera, model.faces, intrinsics, size, farthest)
        lookup = raster.interpolate(texels, model.uv_faces)
        sides.append(cv2.remap(atlas, lookup, np.empty(0), cv2.INTER_LINEAR))
    return np.stack(sides), raster.covered
