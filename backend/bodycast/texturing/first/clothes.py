"""Painting the unseen side of the trunk, the limbs, the hands and the feet."""

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.skeleton import other_side

from .charts import PART
from .colours import likeness, mix, ramp, typical_colour
from .hair import Hair, paint_hair, under_hair
from .layout import Layout
from .quilting import quilt
from .sampling import Seen
from .view import View

_LEAST_SQUARE_METRES = 8e-4  # of a part, to judge its colour by
_UNSEEN_CLOTHES = np.array([90.0, 92.0, 100.0])
_PATCH_METRES = {"trunk": 0.06, "leg": 0.06, "arm": 0.04}


def paint_trunk(layout: Layout, view: View, hair: Hair, seen: Seen) -> Array:
    """The (H, W, 3) painting of the trunk's chart, which takes in the neck."""
    chart = layout.charts[PART["trunk"]]
    places = chart.points - layout.head_centre
    # The flanks show the outer garment; the middle shows necklines, prints and inner layers.
    flanks = 0.03 + 0.97 * ramp(np.abs(chart.azimuths), 0.3, 0.8)
    typical = (flanks * (1 - 0.95 * under_hair(hair, places, seen.colours))).astype(np.float32)
    layers = [np.stack([layer, layer[:, ::-1]]) for layer in (*seen, typical)]
    painting = quilt(layers[0], layers[1], layers[2], _patch_pixels(layout, "trunk"))
    if painting is None:
        painting = _filled(_main_colour(view, "trunk"), _UNSEEN_CLOTHES)
    # A bare neck's edges often show the collar behind it, which must not speckle the nape.
    is_skin = seen.confidence * likeness(seen.colours, view.skin, 1.3)
    bare = ramp(is_skin.sum(1) / (seen.confidence.sum(1) + 1e-3), 0.2, 0.45)
    neck = ramp(places[..., 1], -0.165, -0.145) * ramp(np.abs(places[..., 0]), 0.075, 0.06)
    bare = np.maximum.accumulate((bare * neck.mean(1).round())[::-1])[::-1]  # and all above it
    nape = neck * bare[:, None] * ramp(np.abs(chart.azimuths), 0.8, 1.3)
    colour = typical_colour(seen.colours, is_skin * neck)
    painting = mix(
        painting, 0.9 * view.skin if colour is None else (colour + view.skin) / 2.1, nape
    )
    return paint_hair(hair, places, painting)


def paint_limb(
    name: str, layout: Layout, view: View, seen: Seen, twin: Seen, trunk: Array
) -> Array:
    """An arm's or a leg's painting. If neither it nor its twin shows, it continues the trunk's."""
    kind, size = name.rpartition("_")[2], seen.confidence.shape[::-1]
    colours, confidence = (
        np.stack([own, cv2.resize(other, size)]) for own, other in zip(seen, twin, strict=True)
    )
    typical = np.ones_like(confidence)
    if kind == "leg":  # an open coat hangs over the outer side
        typical *= 0.15 + 0.85 * ramp(np.sin(layout.charts[PART[name]].azimuths), -0.1, 0.6)
    painting = quilt(colours, confidence, typical, _patch_pixels(layout, kind))
    if painting is not None:
        return painting
    root = trunk[len(trunk) // 3 if kind == "arm" else -1]
    return _filled(_main_colour(view, name), np.median(root, 0))


def paint_hand(name: str, view: View) -> Array:
    """Skin. A hand in a pocket lies on cloth in the photo, so the face's colour counts too."""
    colour = _main_colour(view, name)
    return _filled(None if colour is None else (colour + view.skin) / 2, 0.92 * view.skin)


def paint_foot(name: str, layout: Layout, view: View, leg: Array) -> Array:
    """The colour near the sole: the instep may be bare, or under a trouser leg."""
    low = view.rest_points[..., 1] < layout.rest_vertices[:, 1].min() + 0.035
    colour = _main_colour(view, name, np.where(low, 1, 0.15))
    return _filled(colour, np.median(leg[-1], 0))


def _patch_pixels(layout: Layout, kind: str) -> float:
    return _PATCH_METRES[kind] / layout.chart_pixel_metres


def _main_colour(view: View, name: str, emphasis: Array | None = None) -> Array | None:
    """The colour of a part and its twin together, if enough of them shows."""
    shown = (view.parts == PART[name]) | (view.parts == PART[other_side(name)])
    area = view.trust[shown] * view.pixel_metres**2 * (1 if emphasis is None else emphasis[shown])
    return typical_colour(view.rgb[shown], area / _LEAST_SQUARE_METRES)


def _filled(colour: Array | None, otherwise: Array) -> Array:
    """A painting of one pixel."""
    return (otherwise if colour is None else colour).reshape(1, 1, 3)
