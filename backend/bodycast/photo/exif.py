"""What a photo's EXIF block says of its orientation and its lens."""

import math
import struct
from collections.abc import Mapping
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

from bodycast_core.camera import FULL_FRAME_DIAGONAL_MM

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


def read_tags(image: Image.Image) -> Tags:
    """The main and the camera's tags together. A damaged block does not spoil the photo."""
    try:
        exif = image.getexif()
        return {**exif, **exif.get_ifd(IFD.Exif)}
    except (SyntaxError, ValueError, TypeError, OSError, struct.error):
        return {}


def uprighting(tags: Tags) -> Image.Transpose | None:
    return _UPRIGHTING.get(tags.get(Base.Orientation, 1))


def focal_mm(tags: Tags) -> float | None:
    """The 35 mm equivalent focal length, as stated or from the sensor's size."""
    focal = _number(tags, Base.FocalLengthIn35mmFilm)
    if not focal and (diagonal := _sensor_diagonal_mm(tags)):
        zoom = max(_number(tags, Base.DigitalZoomRatio), 1.0)
        focal = zoom * _number(tags, Base.FocalLength) * FULL_FRAME_DIAGONAL_MM / diagonal
    return focal if _PLAUSIBLE_FOCAL_MM[0] <= focal <= _PLAUSIBLE_FOCAL_MM[1] else None


def _sensor_diagonal_mm(tags: Tags) -> float | None:
    """The sensor's diagonal, if the tags describe one that cameras really have.

    Editors that resize a photo often rewrite its pixel counts and leave the focal-plane
    resolution, which would make the sensor seem smaller than it is.
    """
    resolution = _number(tags, Base.FocalPlaneXResolution)
    unit_mm = _MM_PER_RESOLUTION_UNIT.get(tags.get(Base.FocalPlaneResolutionUnit, 2))
    short, long = sorted(_number(tags, tag) for tag in (Base.ExifImageWidth, Base.ExifImageHeight))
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
