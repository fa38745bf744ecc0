"""Painting the head's unseen side: the face from its other half, skin, hair and eyeballs."""

import cv2
import numpy as np

from bodycast_core.arrays import Array

from .charts import EYES, PART, Chart
from .colours import likeness, local_mean, mix, ramp, spread, typical_colour
from .hair import Hair, paint_hair
from .layout import Layout
from .regions import metres_from
from .view import View

_PUPIL_RADIANS, _IRIS_RADIANS = 0.17, 0.46


def paint_head(
    layout: Layout, hair: Hair, skin: Array, colours: Array, confidence: Array
) -> Array:
    """The (H, W, 3) painting of the head's chart, given what the photo shows of it."""
    chart = layout.charts[PART["head"]]
    borrowed = (1 - confidence) * confidence[:, ::-1]
    # The other half is lit differently: where both show, that difference is known.
    mirrored = colours[:, ::-1]
    relighting = local_mean(
        colours - mirrored, confidence * confidence[:, ::-1], len(colours) / 16
    )
    mirrored = mirrored + relighting * ramp(np.abs(chart.azimuths), 1.5, 0.7)[:, None].astype(
        np.float32
    )
    colours = mix(colours, mirrored.clip(0, 255), borrowed / (confidence + borrowed + 1e-6))
    confidence = confidence + borrowed
    # The nose catches more light than the head's sides do.
    cheeks = confidence * likeness(colours, skin) * ramp(np.abs(chart.azimuths), 0.2, 0.7)
    shaded = typical_colour(colours, cheeks)
    bare = 0.92 * (skin if shaded is None else (skin + shaded) / 2)
    painting = paint_hair(hair, chart.points - layout.head_centre, bare)
    # What was seen fades into the guess over some centimetres.
    nearness = cv2.GaussianBlur(confidence, (0, 0), len(confidence) / 30)
    painting = mix(painting, spread(colours, confidence**2), ramp(nearness, 0.03, 0.6))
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
        iris = iris * min(0.55 * white.max() / max(iris.max(), 1), 1)  # also if the eyes are shut
    rings = mix(white, iris, ramp(chart.levels, _IRIS_RADIANS + 0.05, _IRIS_RADIANS - 0.05))
    rings = mix(rings, 0.35 * iris, ramp(chart.levels, _PUPIL_RADIANS + 0.05, _PUPIL_RADIANS))
    return np.broadcast_to(rings[:, None], chart.points.shape)
