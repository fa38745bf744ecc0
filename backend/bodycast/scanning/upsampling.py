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
    front, back = (_enlarged_depth(each, crop) for each in cv2.split(depth.astype(np.float32)))
    overlap = np.maximum(front + _THINNEST_METRES - back, 0) / 2
    front, back = (_over_photo(each, crop) * person for each in (front - overlap, back + overlap))
    inside = person[crop.in_photo]
    # The outermost pixels have some of the background's colour.
    core = cv2.erode(inside.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    core = core if core.any() else inside
    normals, albedo = looks(core)
    source = _over_photo(_nearest_numbers(core), crop)

    def picture(maps: Array) -> Array:
        levels = [(255 * each + 0.5).clip(0, 255).astype(np.uint8) for each in maps.T]
        # NumPy gathers whole words several times as fast as rows of three bytes.
        words = np.column_stack([*levels, levels[0]]).view(np.uint32).take(source)
        return cv2.cvtColor(words[..., None].view(np.uint8), cv2.COLOR_RGBA2RGB)

    return ScanMaps(
        mask=person * np.uint8(255),
        depth_front=front,
        depth_back=back,
        normal_front=picture(normals[..., :3] / 2 + 0.5),
        normal_back=picture(normals[..., 3:] / 2 + 0.5),
        albedo_front=picture(albedo[..., :3]),
        albedo_back=picture(albedo[..., 3:]),
    )


def _enlarged_depth(depth: Array, crop: Crop) -> Array:
    """Upsample (h, w) depth, without blending across a jump."""
    blended, nearest = crop.restore(depth), crop.restore(depth, cv2.INTER_NEAREST_EXACT)
    return np.where(np.abs(blended - nearest) < _JUMP_METRES, blended, nearest)


def _nearest_numbers(region: Array) -> Array:
    """Give each pixel the number, in reading order, of the nearest one of a boolean region."""
    numbers = np.empty(region.size, np.intp)
    numbers[region.ravel()] = np.arange(np.count_nonzero(region))
    return numbers.take(nearest_inside(region)[1])


def _over_photo(image: Array, crop: Crop) -> Array:
    (rows, columns), (width, height) = crop.in_photo, crop.photo_size
    margins = (rows.start, height - rows.stop), (columns.start, width - columns.stop)
    return np.pad(image, margins, "edge")
