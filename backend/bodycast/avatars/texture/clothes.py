"""Painting the unseen side of the trunk, the limbs and a skirt.

The back albedo says which colours are where, and patches of the front give them their weave, their
pattern and their crisp edges.
"""

import cv2
import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import colour_distance, likeness, local_mean, mix, push_pull_fill
from .extremities import main_colour, plain
from .hair import Hair, over_trunk, paint_hair
from .projections import Pictures
from .quilting import quilt
from .rings import ring_quantiles
from .sampling import Seen

_UNSEEN_TOP, _UNSEEN_TROUSERS = np.array([(90.0, 92, 100), (52, 58, 74)])
_PATCH_METRES = {"trunk": 0.06, "skirt": 0.08, "leg": 0.06, "arm": 0.04}
_TINT_METRES = 0.09  # the patches' colours approach the guess over no less than this
_TINT = 0.5
_COLLAR_METRES = 0.12  # down the trunk's chart


def paint_trunk(pictures: Pictures, hair: Hair) -> Array:
    """The (H, W, 3) painting of the trunk's chart, which takes in the neck."""
    chart = pictures.layout.charts["trunk"]
    seen, guessed = pictures.seen("trunk"), pictures.guessed("trunk")
    places = chart.points - pictures.layout.head_centre
    # The flanks show the outer garment; the middle shows necklines, prints and inner layers.
    flanks = 0.03 + 0.97 * smoothstep(0.3, 0.8, np.abs(chart.azimuths))
    below_neckline = smoothstep(0.31, 0.35, 0.7 * np.abs(places[..., 0]) - places[..., 1])
    cover, locks = over_trunk(hair, places, guessed, seen)
    seen = Seen(seen.colours, (seen.confidence * (1 - locks)).astype(np.float32))
    guessed = Seen(
        guessed.colours, (guessed.confidence * (1 - np.maximum(cover, locks))).astype(np.float32)
    )
    painting = _continue(pictures, "trunk", seen, _mirrored(seen), flanks, guessed, below_neckline)
    if painting is None:
        painting = plain(main_colour(pictures, "trunk"), _UNSEEN_TOP)
    else:
        painting = _with_jacket(pictures, painting, guessed)
        width = len(chart.azimuths) // 8  # patches would fray a collar's edge
        level = uniform_filter1d(painting, width, 1, mode="wrap")
        painting = mix(
            painting,
            level,
            smoothstep(_COLLAR_METRES + 0.05, _COLLAR_METRES, chart.levels - chart.levels[0])[
                :, None
            ],
        )
    neck = smoothstep(-0.165, -0.145, places[..., 1]) * smoothstep(
        0.085, 0.07, np.abs(places[..., 0])
    )
    throat = neck * (places[..., 1] > -0.135)
    if (
        seen.confidence * throat
    ).sum() < 0.01 * throat.sum() and not locks.any():  # out of the frame
        painting = mix(painting, 0.92 * pictures.skin, neck)
    return paint_hair(hair, painting, cover)


def paint_skirt(pictures: Pictures, trunk: Array) -> Array:
    painting = None
    if "skirt" in pictures.layout.charts:
        seen, azimuths = pictures.seen("skirt"), pictures.layout.charts["skirt"].azimuths
        flanks = 0.05 + 0.95 * smoothstep(
            0.3, 0.8, np.abs(azimuths)
        )  # an open coat shows legs between
        guessed = pictures.guessed("skirt")
        painting = _continue(pictures, "skirt", seen, _mirrored(seen), flanks, guessed)
    return plain(None, np.median(trunk[-1], 0)) if painting is None else painting


def paint_limb(name: str, pictures: Pictures, seen: Seen, twin: Seen, trunk: Array) -> Array:
    """An arm's or a leg's painting. A sleeve that nothing shows continues the trunk's."""
    chart, size = pictures.layout.charts[name], seen.confidence.shape[::-1]
    twin = Seen(*(cv2.resize(layer, size) for layer in twin))
    is_leg = name.endswith("leg")
    outer = 0.15 + 0.85 * smoothstep(-0.1, 0.6, np.sin(chart.azimuths))  # where an open coat hangs
    typical = outer if is_leg else np.ones_like(outer)
    guessed, below_hip = pictures.guessed(name), slice(size[1] // 3, None)
    if is_leg and "skirt" in pictures.layout.charts:
        known = seen.confidence + twin.confidence + guessed.confidence
        if known[below_hip].mean() < 0.01:  # the photo ends above the hem
            return plain(None, 0.92 * pictures.skin)
    painting = _continue(pictures, name, seen, twin, typical, guessed)
    if painting is not None:
        return painting
    usual = _UNSEEN_TROUSERS if is_leg else np.median(trunk[len(trunk) // 3], 0)
    return plain(main_colour(pictures, name), usual)


def _continue(
    pictures: Pictures,
    part: str,
    seen: Seen,
    twin: Seen,
    typical: Array,
    guessed: Seen,
    prints: Array | float = 1.0,
) -> Array | None:
    """A part's painting, or None if there is too little to go by."""
    pixel_metres = pictures.layout.chart_pixel_metres
    colours, confidence = (np.stack(both) for both in zip(seen, twin, strict=True))
    typical = np.broadcast_to(typical, confidence.shape).astype(np.float32)
    patch_pixels = _PATCH_METRES[part.rpartition("_")[2]] / pixel_metres
    # A photo of the back outranks a guess at it.
    guessed = Seen(guessed.colours, guessed.confidence * (1 - seen.confidence))
    guessed = _without_show_through(guessed, colours, confidence, typical)
    painting = quilt(Seen(colours, confidence), typical, guessed, patch_pixels, prints)
    if painting is None:
        return push_pull_fill(*guessed) if guessed.confidence.mean() > 0.05 else None
    known = guessed.confidence + seen.confidence + 0.02
    differences = (guessed.colours - painting) * (guessed.confidence / known)[..., None]
    cell = _TINT_METRES / pixel_metres
    # Three turns of the chart, so that the back's midline is no edge.
    tints = local_mean(np.tile(differences, (1, 3, 1)), np.tile(known, 3), cell)
    painting = painting + _TINT * np.split(tints, 3, 1)[1]
    # Rings that no photo shows may be of another garment, which only the guess knows of.
    is_new = smoothstep(0.5, 0.1, confidence.max((0, 2))) * smoothstep(
        0.1, 0.3, guessed.confidence.mean(1)
    )
    if not is_new.any():
        return painting
    guess = push_pull_fill(*guessed)
    is_new = is_new * (1 - likeness(painting.mean(1).clip(0), guess.mean(1)))
    return mix(painting, guess, is_new[:, None])


def _with_jacket(pictures: Pictures, trunk: Array, guessed: Seen) -> Array:
    """Give the back the sleeves' colour if the guess has it: arms can hide an open jacket."""
    chart, sleeve = pictures.layout.charts["trunk"], main_colour(pictures, "left_arm")
    if sleeve is None or likeness(sleeve, pictures.skin) > 0.3:
        return trunk
    guess = ring_quantiles(guessed.colours[None], guessed.confidence[None] + 1e-6, 0.5, 9)
    width = round(_PATCH_METRES["trunk"] / pictures.layout.chart_pixel_metres)
    behind = smoothstep(0.9, 1.2, np.abs(chart.azimuths))
    patches = cv2.blur(trunk, (width, width))[:, behind == 1]
    of_sleeve = colour_distance(sleeve - guess)
    shares = smoothstep(
        5, 25, np.quantile(colour_distance(patches - guess[:, None]), 0.8, 1) - of_sleeve
    )
    shares *= smoothstep(
        45, 65, np.median(colour_distance(patches - sleeve), 1)
    )  # they are another cloth
    shares *= smoothstep(75, 55, of_sleeve) * smoothstep(0.02, 0.1, guessed.confidence.mean(1))
    shares = np.maximum.accumulate(median_filter(shares, width)[::-1])[::-1]  # up to the collar
    shares *= smoothstep(_COLLAR_METRES - 0.02, _COLLAR_METRES, chart.levels - chart.levels[0])
    return mix(trunk, sleeve, np.outer(shares, behind))


def _without_show_through(
    guessed: Seen, colours: Array, confidence: Array, typical: Array
) -> Seen:
    """Remove from the back albedo the stain of what an open coat shows in front."""
    if not confidence.any():
        return guessed
    outer = ring_quantiles(colours, confidence * typical, 0.5, 9)[:, None]
    weights = (confidence[0] * (1 - typical[0]))[:, None]
    inner = weights @ (colours[0] - outer) / (weights.sum(2, keepdims=True) + 1)
    inner = uniform_filter1d(inner, 15, 0)
    levels = colour_distance(inner)[..., None]
    shares = (guessed.colours - outer) @ inner.swapaxes(1, 2) / (levels**2 + 1)
    stain = (shares.clip(0, 1.3) * smoothstep(25, 50, levels)) @ inner
    return Seen(guessed.colours - stain, guessed.confidence)


def _mirrored(seen: Seen) -> Seen:
    return Seen(seen.colours[:, ::-1], seen.confidence[:, ::-1])
