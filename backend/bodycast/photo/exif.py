"""What a photo's EXIF block says of its orientation, its lens and its colours."""

import math
import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

from bodycast_core.geometry.camera import FULL_FRAME_DIAGONAL_MM

Tags = Mapping[int, Any]

_UPRIGHTING = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_PLAUSIBLE_FOCAL_MM = (8.0, 2000.0)
_MM_PER_RESOLUTION_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}
_LARGE_SENSOR_WIDTHS_MM = (13.2, 17.3, 22.3, 23.6, 28.3, 36.0, 43.8, 53.4)
_COMPACT_SENSOR_WIDTHS_MM = (4.0, 10.0)
_COMPACT_PIXEL_PITCH_MM = 0.0036
_SENSOR_SHAPES = (4 / 3, 3 / 2)
_WIDE_MODE_SHAPES = (1.75, 2.35)  # from 16:9 to a phone's whole screen
_ROUND_SIDES = (40, 50, 128)  # people scale photos to multiples of these: 1080, 1500, 2048
_CROPPED_IN_XMP = re.compile(rb'crs:HasCrop(="|>)True')


def read_tags(image: Image.Image) -> Tags:
    """The main and the camera's tags together, with the interoperability tags under their IFD.

    A damaged block does not spoil the photo.
    """
    tags: dict[int, Any] = {}
    with suppress(SyntaxError, ValueError, TypeError, OSError, struct.error):
        exif = image.getexif()
        tags |= exif  # each directory counts, even if the next is damaged
        tags |= exif.get_ifd(IFD.Exif)
        if tags.pop(IFD.Interop, None):
            tags[IFD.Interop] = exif.get_ifd(IFD.Interop)
    return tags


def uprighting(tags: Tags) -> Image.Transpose | None:
    return _UPRIGHTING.get(tags.get(Base.Orientation, 1))


def focal_mm(tags: Tags, size: tuple[int, int], xmp: object = None) -> float | None:
    """The 35 mm equivalent focal length of a picture of this size, if the tags still give it."""
    if isinstance(xmp, bytes) and _CROPPED_IN_XMP.search(xmp):
        return None
    focal, stated = _number(tags, Base.FocalLengthIn35mmFilm), _stated_sides(tags)
    if focal and all(stated):
        focal *= _mode_crop_factor(*stated)
    elif not focal and (diagonal := _sensor_diagonal_mm(tags)):
        zoom = max(_number(tags, Base.DigitalZoomRatio), 1.0)
        focal = zoom * _number(tags, Base.FocalLength) * FULL_FRAME_DIAGONAL_MM / diagonal
    if all(stated):
        focal *= _later_crop_factor(stated, (min(size), max(size)))
    return focal if _PLAUSIBLE_FOCAL_MM[0] <= focal <= _PLAUSIBLE_FOCAL_MM[1] else None


def _mode_crop_factor(short: float, long: float) -> float:
    """The sensor's diagonal over that of a frame with these sides. 0 if no camera frames so.

    The tag is taken to describe the lens on the whole sensor, and a phone's square and wide
    modes to cut two sides off its 4:3.
    """
    if any(_has_shape(short, long, shape) for shape in _SENSOR_SHAPES):
        return 1.0
    if _has_shape(short, long, 1):
        return math.hypot(short, short * 4 / 3) / math.hypot(short, long)
    if _WIDE_MODE_SHAPES[0] <= long / short <= _WIDE_MODE_SHAPES[1]:
        return math.hypot(long * 3 / 4, long) / math.hypot(short, long)
    return 0.0


def _later_crop_factor(stated: tuple[float, float], sides: tuple[int, int]) -> float:
    """The diagonal of the frame in the tags over that of the picture's part. 0 if unknown."""
    (stated_short, stated_long), (short, long) = stated, sides
    if (
        short <= stated_short
        and long <= stated_long
        and (short == stated_short or long == stated_long)
    ):
        return math.hypot(*stated) / math.hypot(*sides)  # trimmed one way, and not scaled
    # A crop can keep the shape too, but seldom ends at a round size.
    is_round = any(side % step == 0 for side in sides for step in _ROUND_SIDES)
    is_scaled = is_round or stated_long % long == 0
    return float(is_scaled and _has_shape(short, long, stated_long / stated_short))


def _has_shape(short: float, long: float, ratio: float) -> bool:
    return math.isclose(short, long / ratio, rel_tol=0.015, abs_tol=1)


def _stated_sides(tags: Tags) -> tuple[float, float]:
    """The short and the long side in pixels, or 0. Programs turn photos and leave these."""
    sides = _number(tags, Base.ExifImageWidth), _number(tags, Base.ExifImageHeight)
    return min(sides), max(sides)


def _sensor_diagonal_mm(tags: Tags) -> float | None:
    """The sensor's diagonal, if the tags describe one that cameras really have.

    Editors that resize a photo often rewrite its pixel counts and leave the focal-plane
    resolution, which would make the sensor seem smaller than it is.
    """
    resolution = _number(tags, Base.FocalPlaneXResolution)
    unit_mm = _MM_PER_RESOLUTION_UNIT.get(tags.get(Base.FocalPlaneResolutionUnit, 2))
    short, long = _stated_sides(tags)
    if not (resolution and unit_mm and short):
        return None
    pitch = unit_mm / resolution
    is_large = any(math.isclose(long * pitch, mm, rel_tol=0.03) for mm in _LARGE_SENSOR_WIDTHS_MM)
    is_compact = (
        _COMPACT_SENSOR_WIDTHS_MM[0] <= long * pitch <= _COMPACT_SENSOR_WIDTHS_MM[1]
        and pitch <= _COMPACT_PIXEL_PITCH_MM
        and math.isclose(long / short, 4 / 3, rel_tol=0.01)
    )
    return math.hypot(short, long) * pitch if is_large or is_compact else None


def _number(tags: Tags, tag: int) -> float:
    """The tag's positive value, else 0, which is also EXIF's word for unknown."""
    try:
        value = float(tags.get(tag, 0))
    except (TypeError, ValueError, ZeroDivisionError):
        return 0.0
    return value if 0 < value < math.inf else 0.0
