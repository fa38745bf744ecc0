"""Painting a garment from its own pixels: one even colour, its bands, pattern and folds."""

from collections.abc import Sequence

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import colour_distance, likeness, mix, push_pull_fill, typical_colour
from .bands import STEP_METRES, band_colours
from .canvas import Canvas
from .image_quilting import SAMPLES, patch_means, quilt
from .levelling import calming, levelled
from .projection import Painting, Seen, project_shots
from .shots import Shot

_ARM_JOINTS = [
    JOINT[f"{side}_{name}"] for side in SIDES for name in ("shoulder", "elbow", "wrist")
]
_OBLIQUE = 0.1  # less of a cosine than skin allows: a pattern shows any stretching
_PATCH_METRES = 0.075
_LIGHT_METRES = 0.06  # broader changes of a plain garment's colour are light
_MIDDLE_METRES = (0.03, 0.07)  # from the midline: ties, zips and necklines lie within
_PATTERN_SQUARE_METRES = (0.01, 0.03)  # that must be seen beside the midline to prove a pattern
_USUAL_SHARE = 0.3  # of the patches are calmer than the cloth: a print may cover the rest
_PLAIN_LEVELS = (14, 26)  # of contrast, between folds and a pattern
_FOLD_METRES = 0.004  # the depth of a crease that is darker by a factor of e
_LINING_SHADE = 0.85


def paint_cloth(canvas: Canvas, shots: Sequence[Shot], fallback: Array) -> Painting:
    """Paint a garment. It has the (3,) fallback colour if no photo shows enough of it."""
    seen = project_shots(canvas, shots, lambda shot: shot.facing - _OBLIQUE)
    x, y, _ = shots[0].rest_vertices.T
    on_arm = canvas.part.weights[:, _ARM_JOINTS].sum(1)
    table = canvas.interpolate(np.column_stack([y - y.min(), x, on_arm]))
    heights, across, on_arm = cv2.split(canvas.padded(table))
    across = np.abs(across)
    # The sleeves' levels follow the trunk's, from the shoulder on.
    levels = np.where(on_arm > 0.5, across + np.float32(np.ptp(y) + 1), heights)
    is_lining = canvas.part.lining[canvas.raster.face] & canvas.raster.covered
    painting = continue_cloth(
        seen,
        canvas.raster.covered & ~is_lining,
        levels,
        smoothstep(*_MIDDLE_METRES, across),
        canvas.texel_metres,
        fallback,
    )
    painting.colours[is_lining] *= _LINING_SHADE
    return painting


def continue_cloth(
    seen: Seen,
    is_outside: Array,
    levels: Array,
    flanks: Array,
    texel_metres: float,
    fallback: Array,
) -> Painting:
    """Even out what is seen of a garment, and carry it on over the (H, W) outside.

    `levels` are metres along the garment. `flanks`, from 0 to 1, is how well each texel stands for
    the unseen ones.
    """
    colours, slopes, confidence = seen
    stride = max(int(STEP_METRES / texel_metres), 1)
    few, votes = np.s_[::stride, :: 2 * stride], confidence * (0.1 + 0.9 * flanks)
    areas = votes[few] * (2 * (stride * texel_metres) ** 2)
    main = typical_colour(colours[few], areas / 1e-3)
    if main is None:
        return Painting(np.tile(fallback.astype(np.float32), (*confidence.shape, 1)))
    side = SAMPLES * max(round(_PATCH_METRES / texel_metres / SAMPLES), 1)
    busyness, soundness = _busyness(colours, confidence, side)
    weights = (soundness > 0.6) * np.roll(flanks, (-side // 2,) * 2, (0, 1))
    contrast = _quantile(busyness[few], weights[few], _USUAL_SHARE)
    proof = smoothstep(*_PATTERN_SQUARE_METRES, (areas * flanks[few]).sum())
    contrast = float(min(contrast, _PLAIN_LEVELS[0] + 255 * proof**2))
    plainness = np.float32(smoothstep(*_PLAIN_LEVELS[::-1], np.array(contrast)))
    if plainness:
        even = levelled(colours, confidence, main, _LIGHT_METRES / texel_metres)
        colours = colours + plainness * (even - colours)
        slopes = slopes + plainness * _creases(colours, confidence, main, texel_metres)

    steps, is_sample = (levels / STEP_METRES).astype(int), areas > 0
    samples = (each[is_sample] for each in (steps[few], colours[few], areas))
    expected = band_colours(*samples, main, steps.max() + 1).astype(np.float32).take(steps, 0)
    colours = push_pull_fill(colours, confidence)
    costs = 3 * (busyness - contrast) ** 2
    is_wanted = is_outside & (confidence < 0.99)
    patches = quilt(
        colours, confidence, is_wanted, expected, levels / texel_metres, costs, side, contrast
    )
    slopes = slopes * confidence[..., None]
    if patches is None:
        return Painting(mix(expected, colours, confidence), slopes)
    # Nothing that is made up stands out from its band much more than the pattern does.
    strays = (patches.apply(colours, 1 - float(plainness)) - expected) * is_wanted[..., None]
    calm = calming(strays, 4 + contrast * (6 - 4.5 * float(plainness)))
    slopes += patches.apply(slopes, 0) * (calm * is_wanted * (1 - confidence))[..., None]
    return Painting(mix(expected + strays * calm[..., None], colours, confidence), slopes)


def _busyness(colours: Array, confidence: Array, side: int) -> tuple[Array, Array]:
    """(H, W) by a patch's corner: its colours' standard deviation, and its mean confidence."""
    weighted, soundness = colours * confidence[..., None], patch_means(confidence, side)
    squares = patch_means(cv2.transform(weighted * colours, np.ones((1, 3))), side)
    sums, totals = colour_distance(patch_means(weighted, side)), soundness + np.float32(1e-3)
    return np.sqrt((squares / totals - (sums / totals) ** 2).clip(0)), soundness


def _quantile(values: Array, weights: Array, share: float) -> float:
    totals = np.bincount(values.astype(int).ravel(), weights.ravel()).cumsum()
    return float(np.searchsorted(totals, share * totals[-1]))


def _creases(colours: Array, confidence: Array, main: Array, texel_metres: float) -> Array:
    """(H, W, 2) slopes of a relief in which what is darker lies deeper, on plain cloth alone."""
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY).clip(0)
    heights = cv2.GaussianBlur(np.log(grey + 30), (0, 0), 0.003 / texel_metres)
    stride = max(round(0.006 / texel_metres), 1)
    few = np.s_[::stride, ::stride]
    is_cloth = cv2.erode(confidence[few] * likeness(colours[few], main), np.ones((5, 5), np.uint8))
    depths = cv2.resize(is_cloth, grey.shape[::-1]) * (_FOLD_METRES / texel_metres / 8)
    along_u, along_v = (cv2.Sobel(heights, -1, *order) * depths for order in ((1, 0), (0, 1)))
    return cv2.merge([-along_u, along_v])  # rows run against v
