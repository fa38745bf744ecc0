"""Painting the unseen side of the trunk, the limbs, a skirt, the hands and the feet.

The back albedo says which colours are where, and patches of the front give them their weave, their
pattern and their crisp edges.
"""

import cv2
import numpy as np
from scipy.ndimage import uniform_filter1d

from bodycast_core.arrays import Array
from bodycast_core.skeleton import other_side

from .charts import PART
from .colours import likeness, local_mean, mix, ramp, spread, typical_colour
from .hair import Hair, over_trunk, paint_hair
from .projections import Pictures
from .quilting import quilt
from .sampling import Seen

_LEAST_SQUARE_METRES = 8e-4  # of a part, to judge its colour by
_UNSEEN_TOP, _UNSEEN_TROUSERS, _UNSEEN_SHOES = np.array(
    [(90.0, 92, 100), (52, 58, 74), (40, 36, 36)]
)
_PATCH_METRES = {"trunk": 0.06, "skirt": 0.08, "leg": 0.06, "arm": 0.04}
_TINT_METRES = 0.09  # the patches' colours approach the guess over no less than this
_TINT = 0.5


def paint_trunk(pictures: Pictures, hair: Hair) -> Array:
    """The (H, W, 3) painting of the trunk's chart, which takes in the neck."""
    chart = pictures.layout.charts["trunk"]
    seen, guessed = pictures.seen("trunk"), pictures.guessed("trunk")
    places = chart.points - pictures.layout.head_centre
    # The flanks show the outer garment; the middle shows necklines, prints and inner layers.
    flanks = 0.03 + 0.97 * ramp(np.abs(chart.azimuths), 0.3, 0.8)
    cover = over_trunk(hair, places, guessed)
    typical = flanks * (1 - 0.95 * over_trunk(hair, places, seen))
    guessed = Seen(guessed.colours, (guessed.confidence * (1 - cover)).astype(np.float32))
    painting = _continue(pictures, "trunk", seen, _mirrored(seen), typical, guessed)
    if painting is None:
        painting = _filled(_main_colour(pictures, "trunk"), _UNSEEN_TOP)
    else:  # patches would fray a collar's edge
        width = len(chart.azimuths) // 8
        level = uniform_filter1d(painting, width, 1, mode="wrap")
        painting = mix(painting, level, ramp(chart.levels - chart.levels[0], 0.17, 0.12)[:, None])
    neck = ramp(places[..., 1], -0.165, -0.145) * ramp(np.abs(places[..., 0]), 0.085, 0.07)
    if (seen.confidence * neck).sum() < 0.01 * neck.sum():  # the photo ends below it
        painting = mix(painting, 0.92 * pictures.skin, neck)
    return paint_hair(hair, painting, cover)


def paint_skirt(pictures: Pictures, trunk: Array) -> Array:
    painting = None
    if "skirt" in pictures.layout.charts:
        seen, azimuths = pictures.seen("skirt"), pictures.layout.charts["skirt"].azimuths
        flanks = 0.05 + 0.95 * ramp(np.abs(azimuths), 0.3, 0.8)  # an open coat shows legs between
        guessed = pictures.guessed("skirt")
        painting = _continue(pictures, "skirt", seen, _mirrored(seen), flanks, guessed)
    return _filled(None, np.median(trunk[-1], 0)) if painting is None else painting


def paint_limb(name: str, pictures: Pictures, seen: Seen, twin: Seen, trunk: Array) -> Array:
    """An arm's or a leg's painting. A sleeve that nothing shows continues the trunk's."""
    chart, size = pictures.layout.charts[name], seen.confidence.shape[::-1]
    twin = Seen(*(cv2.resize(layer, size) for layer in twin))
    is_leg = name.endswith("leg")
    outer = 0.15 + 0.85 * ramp(np.sin(chart.azimuths), -0.1, 0.6)  # where an open coat hangs
    typical = outer if is_leg else np.ones_like(outer)
    guessed, below_hip = pictures.guessed(name), slice(size[1] // 3, None)
    if is_leg and "skirt" in pictures.layout.charts:
        known = seen.confidence + twin.confidence + guessed.confidence
        if known[below_hip].mean() < 0.01:  # the photo ends above the hem
            return _filled(None, 0.92 * pictures.skin)
    painting = _continue(pictures, name, seen, twin, typical, guessed)
    if painting is not None:
        return painting
    usual = _UNSEEN_TROUSERS if is_leg else np.median(trunk[len(trunk) // 3], 0)
    return _filled(_main_colour(pictures, name), usual)


def paint_hand(name: str, pictures: Pictures) -> Array:
    """Skin. A hand in a pocket lies on cloth in the photo, so the face's colour counts too."""
    colour = _main_colour(pictures, name)
    return _filled(None if colour is None else (colour + pictures.skin) / 2, 0.92 * pictures.skin)


def paint_foot(name: str, pictures: Pictures) -> Array:
    """The colour near the sole: the instep may be bare, or under a trouser leg."""
    layout = pictures.layout
    colour = _main_colour(pictures, name, layout.rest_vertices[:, 1].min())
    if colour is None:
        drawn = pictures.drawn
        colour = typical_colour(drawn[:, :3], drawn[:, 3] * layout.shares[:, PART[name]] / 100)
    return _filled(colour, _UNSEEN_SHOES)


def _continue(
    pictures: Pictures, part: str, seen: Seen, twin: Seen, typical: Array, guessed: Seen
) -> Array | None:
    """A part's painting, or None if there is too little to go by."""
    pixel_metres = pictures.layout.chart_pixel_metres
    colours, confidence = (np.stack(both) for both in zip(seen, twin, strict=True))
    typical = np.broadcast_to(typical, confidence.shape).astype(np.float32)
    patch_pixels = _PATCH_METRES[part.rpartition("_")[2]] / pixel_metres
    # A photo of the back outranks a guess at it.
    guessed = Seen(guessed.colours, guessed.confidence * (1 - seen.confidence))
    painting = quilt(colours, confidence, typical, guessed, patch_pixels)
    if painting is None:
        return spread(*guessed) if guessed.confidence.mean() > 0.05 else None
    known = guessed.confidence + seen.confidence + 0.02
    differences = (guessed.colours - painting) * (guessed.confidence / known)[..., None]
    cell = _TINT_METRES / pixel_metres
    # Three turns of the chart, so that the back's midline is no edge.
    tints = local_mean(np.tile(differences, (1, 3, 1)), np.tile(known, 3), cell)
    painting = painting + _TINT * np.split(tints, 3, 1)[1]
    # Rings that no photo shows may be of another garment, which only the guess knows of.
    is_new = ramp(confidence.max((0, 2)), 0.5, 0.1) * ramp(guessed.confidence.mean(1), 0.1, 0.3)
    if not is_new.any():
        return painting
    guess = spread(*guessed)
    is_new = is_new * (1 - likeness(painting.mean(1).clip(0), guess.mean(1)))
    return mix(painting, guess, is_new[:, None])


def _mirrored(seen: Seen) -> Seen:
    return Seen(seen.colours[:, ::-1], seen.confidence[:, ::-1])


def _main_colour(pictures: Pictures, name: str, sole: float | None = None) -> Array | None:
    """The colour of a part and its twin together, if enough shows. A shoe's is by its sole."""
    colours, weights = [], []
    for view in pictures.views:
        shown = (view.parts == PART[name]) | (view.parts == PART[other_side(name)])
        emphasis = np.ones(shown.sum())
        if sole is not None:
            emphasis = np.where(view.rest_points[shown, 1] < sole + 0.04, 1, 0.3)
            emphasis *= 1 - 0.9 * likeness(view.rgb[shown], pictures.skin, 1.5)
        colours.append(view.rgb[shown])
        weights.append(view.trust[shown] * emphasis * view.pixel_metres**2 / _LEAST_SQUARE_METRES)
    return typical_colour(np.concatenate(colours), np.concatenate(weights))


def _filled(colour: Array | None, otherwise: Array) -> Array:
    """A painting of one pixel."""
    return (otherwise if colour is None else colour).reshape(1, 1, 3)
