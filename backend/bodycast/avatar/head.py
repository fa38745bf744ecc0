"""Painting the head's unseen side: the face from its other half, then skin, hair and eyeballs."""

import cv2
import numpy as np

from bodycast_core.arrays import Array

from .charts import EYES, PART, Chart
from .colours import likeness, mix, ramp, spread, typical_colour
from .layout import Layout
from .view import View, metres_from

# A short haircut's edge: degrees round from the nose, and metres above the eyes.
_HAIRLINE_DEGREES = (0, 35, 55, 68, 78, 86, 104, 116, 140, 180)
_HAIRLINE_METRES = (0.072, 0.068, 0.045, 0.005, 0.0, 0.022, 0.018, -0.03, -0.062, -0.07)
_DEFAULT_HAIR = np.array([58.0, 46.0, 40.0])
_PUPIL_RADIANS, _IRIS_RADIANS = 0.17, 0.46


def scalp(from_centre: Array) -> Array:
    """(...) from 0 to 1: whether hair grows at (..., 3) offsets from the head's centre."""
    x, y, z = np.moveaxis(from_centre, -1, 0)
    hairline = np.interp(np.degrees(np.abs(np.arctan2(x, z))), _HAIRLINE_DEGREES, _HAIRLINE_METRES)
    return ramp(y - hairline, -0.008, 0.008)


def paint_head(layout: Layout, view: View, colours: Array, confidence: Array) -> Array:
    """The (H, W, 3) painting of the head's chart, given what the photo shows of it."""
    chart = layout.charts[PART["head"]]
    from_centre = chart.points - layout.head_centre
    heights, round_from_nose = from_centre[..., 1], np.degrees(np.abs(chart.azimuths))
    borrowed = (1 - confidence) * confidence[:, ::-1]
    colours = mix(colours, colours[:, ::-1], borrowed / (confidence + borrowed + 1e-6))
    confidence = confidence + borrowed
    hair, hanging = _hair_colours(layout, view)
    neck = typical_colour(colours, confidence * (heights < -0.125))
    painting = mix(
        0.92 * view.skin, view.skin if neck is None else neck, ramp(heights, -0.09, -0.13)
    )
    strands = _strands(*confidence.shape)[..., None]
    painting = mix(painting, hair * strands, scalp(from_centre))
    if hanging is not None:
        long_hair = mix(hair, hanging, ramp(heights, 0.05, -0.03)) * strands
        painting = mix(painting, long_hair, ramp(round_from_nose, 68, 84) + 0 * heights)
    # What was seen fades into the guess over some centimetres.
    nearness = cv2.GaussianBlur(confidence, (0, 0), len(confidence) / 40)
    painting = mix(painting, spread(colours, confidence**2), ramp(nearness, 0.1, 0.7))
    return mix(painting, colours, confidence)


def paint_eye(chart: Chart, view: View) -> Array:
    """A clean (H, W, 3) eyeball, as bright as the photo's eyes: dark behind sunglasses."""
    around = metres_from(np.isin(view.parts, EYES), view.pixel_metres) < 0.004
    seen = view.rgb[around & (view.person > 0.5)]
    white, iris = np.full(3, view.skin.max()), 0.35 * view.skin
    if len(seen):
        seen = seen[np.argsort(seen.sum(1))]
        iris, brightest = seen[: len(seen) // 5 + 1].mean(0), seen[-len(seen) // 5 :].mean(0)
        white = (brightest + 2 * brightest.max()) / 3
    rings = mix(white, iris, ramp(chart.levels, _IRIS_RADIANS + 0.05, _IRIS_RADIANS - 0.05))
    rings = mix(rings, 0.35 * iris, ramp(chart.levels, _PUPIL_RADIANS + 0.05, _PUPIL_RADIANS))
    return np.broadcast_to(rings[:, None], chart.points.shape)


def _hair_colours(layout: Layout, view: View) -> tuple[Array, Array | None]:
    """The colour on top of the head, and that of what hangs beside the jaw, if anything does."""
    is_head = view.parts == PART["head"]
    if not is_head.any():
        return _DEFAULT_HAIR, None
    # Hair stands off the skull, so a pixel beside the body counts with the nearest on it.
    distances, labels = cv2.distanceTransformWithLabels(
        (view.parts < 0).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    distances *= view.pixel_metres
    nearest = np.flatnonzero(view.parts >= 0)[labels - 1]
    near = is_head.ravel()[nearest] & (distances < 0.04)
    from_centre = view.rest_points.reshape(-1, 3)[nearest[near]] - layout.head_centre
    colours, person, heights = view.rgb[near], view.person[near], from_centre[:, 1]
    unlike_skin = 1 - 0.85 * likeness(colours, view.skin)
    hair = typical_colour(colours, person * unlike_skin * scalp(from_centre))
    beside_jaw = (distances[near] > 0.004) & (distances[near] < 0.025)
    beside_jaw &= (heights < -0.035) & (heights > -0.11)
    covered = person * unlike_skin * beside_jaw
    is_long = covered.sum() > 0.3 * beside_jaw.sum()
    return _DEFAULT_HAIR if hair is None else hair, typical_colour(colours, covered * is_long)


def _strands(height: int, width: int) -> Array:
    """(H, W) brightness about 1, in streaks that run down from the crown."""
    rng = np.random.default_rng(0)
    streaks = sum(
        strength * cv2.resize(rng.standard_normal(shape), (width, height))
        for shape, strength in (((7, 48), 0.07), ((12, 220), 0.11))
    )
    return 0.94 + streaks * ramp(np.linspace(0, 1, height), 0, 0.2)[:, None]
