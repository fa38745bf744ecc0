"""From what a network made of a crop to maps over the whole photo."""

from collections.abc import Callable

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.scan import ScanMaps

from ..geometry.distance_transforms import nearest_inside
from ..networks.crops import Crop

_JUMP_METRES = 0.02  # enlarging does not blend depths that are farther apart
_THINNEST_METRES = 0.002

Looks = Callable[[Array], tuple[Array, Array]]
"""(N, 6) normals and albedo in 0..1, at the N pixels of a boolean region of `crop.in_photo`."""


def nearest_fill(maps: Array, region: Array) -> Array:
    """(H, W, C) maps in which each pixel outside the region has its nearest one's values."""
    return maps.reshape(region.size, -1).take(nearest_inside(region)[1], 0)


def restore_maps(crop: Crop, person: Array, depth: Array, looks: Looks) -> ScanMaps:
    """Upsample a crop's maps to the photo. `person` is boolean, and `depth` is filled past it."""
    blended, nearest = crop.restore(depth), crop.restore(depth, cv2.INTER_NEAREST_EXACT)
    depth = np.where(np.abs(blended - nearest) < _JUMP_METRES, blended, nearest)
    overlap = np.maximum(depth[..., 0] + _THINNEST_METRES - depth[..., 1], 0) / 2
    front, back = (
        _over_photo(each.astype(np.float32), crop) * person
        for each in (depth[..., 0] - overlap, depth[..., 1] + overlap)
    )
    inside = person[crop.in_photo]
    # The outermost pixels have some of the background's colour.
    core = cv2.erode(inside.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    core = core if core.any() else inside
    normals, albedo = looks(core)
    source = _over_photo((core.cumsum() - 1)[nearest_inside(core)[1]], crop)

    def picture(maps: Array) -> Array:
        return (255 * maps + 0.5).clip(0, 255).astype(np.uint8, "C").take(source, 0)

    return ScanMaps(
        mask=person * np.uint8(255),
        depth_front=front,
        depth_back=back,
        normal_front=picture(normals[..., :3] / 2 + 0.5),
        normal_back=picture(normals[..., 3:] / 2 + 0.5),
        albedo_front=picture(albedo[..., :3]),
        albedo_back=picture(albedo[..., 3:]),
    )


def _over_photo(image: Array, crop: Crop) -> Array:
    (rows, columns), (width, height) = crop.in_photo, crop.photo_size
    margins = (rows.start, height - rows.stop), (columns.start, width - columns.stop)
    return np.pad(image, margins, "edge")
