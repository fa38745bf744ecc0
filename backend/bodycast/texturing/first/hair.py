"""The hair's colour and length as the photo shows them, and hair painted where it does not.

Places are (..., 3) offsets from the head's centre, in the T-pose.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from bodycast_core.arrays import Array

from .charts import PART
from .colours import likeness, mix, ramp, typical_colour
from .layout import Layout
from .regions import nearest_inside
from .view import View

# A short haircut's edge: degrees round from the nose, and metres above the eyes.
_HAIRLINE_DEGREES = (0, 35, 55, 68, 78, 86, 104, 116, 140, 180)
_HAIRLINE_METRES = (0.072, 0.068, 0.045, 0.0, -0.012, 0.016, 0.012, -0.03, -0.062, -0.07)
_DEFAULT_COLOUR = np.array([58.0, 46.0, 40.0])
_LENGTHS_METRES = np.arange(0.12, 0.37, 0.03)
_TOLERANCE = 1.8  # hair has deep shadows and highlights


@dataclass(frozen=True, eq=False)
class Hair:
    crown: Array  # (3,) the colour on top of the head, be it hair, a hat or skin
    hanging: Array  # (3,) the colour of long hair
    length: float = 0.0  # metres below the eyes to which it hangs; 0 for short hair


def scalp(places: Array) -> Array:
    """(...) from 0 to 1: whether hair grows there."""
    x, y, z = np.moveaxis(places, -1, 0)
    hairline = np.interp(np.degrees(np.abs(np.arctan2(x, z))), _HAIRLINE_DEGREES, _HAIRLINE_METRES)
    return ramp(y - hairline, -0.012, 0.012)


def find_hair(layout: Layout, view: View) -> Hair:
    if not (view.parts == PART["head"]).any():
        return Hair(_DEFAULT_COLOUR, _DEFAULT_COLOUR)
    # Hair stands off the skull, so a pixel beside the body counts with the nearest on it.
    distances, nearest = nearest_inside(view.parts >= 0)
    distances *= view.pixel_metres
    near = np.isin(view.parts, (PART["head"], PART["trunk"])).ravel()[nearest] & (distances < 0.04)
    near &= (
        view.rest_points[..., 1].ravel()[nearest]
        > layout.head_centre[1] - _LENGTHS_METRES[-1] - 0.03
    )
    places = view.rest_points.reshape(-1, 3)[nearest[near]] - layout.head_centre
    colours, drops, off_body = view.rgb[near], -places[:, 1], distances[near]
    weights = view.person[near] * (1 - 0.85 * likeness(colours, view.skin))
    crown = typical_colour(colours, weights * scalp(places))
    crown = _DEFAULT_COLOUR if crown is None else crown
    beside_head = (off_body > 0.002) & (off_body < 0.02) & (drops > 0) & (drops < 0.12)
    is_lit = np.minimum(20 + colours[:, 1], 100) / 100
    like_crown = 0.3 + likeness(colours, crown, _TOLERANCE)
    hanging = typical_colour(colours, weights * beside_head * is_lit * like_crown)
    if hanging is None:
        return Hair(crown, crown)
    both_dark = ramp(np.maximum(colours.max(1), hanging.max()), 90, 60)
    is_hair = weights * np.maximum(likeness(colours, hanging, _TOLERANCE), both_dark)
    # A raised collar is beside the jaw too, but not beside the ears.
    for band in (beside_head & (drops < 0.05), beside_head & (drops >= 0.05)):
        if is_hair[band].sum() <= 0.2 * band.sum():
            return Hair(crown, crown)
    # Behind a bowed head there are shoulders, in the colour of the chest.
    chest = drops > _LENGTHS_METRES[-3]
    is_lighter = hanging.min() > crown.max() + 40
    if is_lighter and is_hair[chest].sum() > 0.4 * chest.sum():
        return Hair(crown, crown)
    length = _LENGTHS_METRES[0]
    for longer in _LENGTHS_METRES[1:]:
        band = (drops > length) & (drops <= longer) & (np.abs(places[:, 0]) < 0.14)
        if is_hair[band].sum() <= 0.12 * band.sum():
            break
        length = longer
    return Hair(crown, hanging, float(length))


def under_hair(hair: Hair, places: Array, colours: Array) -> Array:
    """(...) from 0 to 1: whether these colours on the trunk may be hair that lies over it."""
    reached = -places[..., 1] < hair.length + 0.03
    return reached * likeness(colours, hair.hanging, _TOLERANCE)


def paint_hair(hair: Hair, places: Array, painting: Array) -> Array:
    """The (H, W, 3) painting of the head or the trunk, with hair over it."""
    x, y, z = np.moveaxis(places, -1, 0)
    strands = _strands(*y.shape)
    cover = scalp(places + np.multiply.outer(strands, (0, -0.035, 0)))
    if hair.length:
        ends = ramp(y - 3 * x**2 + 0.15 * strands, -hair.length - 0.03, -hair.length + 0.01)
        behind = ramp(z - 0.45 * np.clip(y + 0.05, -0.15, 0), 0.06, 0.035)
        cover = np.maximum(cover, ends * behind)
    colour = mix(hair.crown, hair.hanging, ramp(y, 0.05, -0.03))
    return mix(painting, 0.95 * colour + (colour + 15) * strands[..., None], cover)


def _strands(height: int, width: int) -> Array:
    """(H, W) changes of brightness, in streaks that run down a chart."""
    rng = np.random.default_rng(0)
    broad, fine = (
        cv2.resize(rng.standard_normal(shape, np.float32), (width, height))
        for shape in ((7, 48), (12, 220))
    )
    return (0.08 * broad + 0.11 * fine) * ramp(np.linspace(0, 1, height), -0.05, 0.15)[:, None]
