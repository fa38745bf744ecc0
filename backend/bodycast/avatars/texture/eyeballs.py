"""Clean eyeballs, which can turn. Each has a disc of the atlas, with its pupil in the middle."""

from collections.abc import Sequence

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import mix
from ...geometry.distance_transforms import metres_from
from ..template.body_layout import EYE_DISC_METRES
from .canvas import Canvas
from .shots import Shot

_PUPIL_RADIANS, _IRIS_RADIANS = 0.17, 0.48
_FIBRES = 48


def paint_eyeball(canvas: Canvas, white: Array, iris: Array) -> Array:
    """(H, W, 3) for the canvas of one eye's island."""
    part = canvas.part
    x, y = cv2.split(canvas.raster.interpolate(part.uv / EYE_DISC_METRES, part.uv_faces))
    polar = 2 * np.arcsin(np.hypot(x, y).clip(max=1))
    fibres = np.random.default_rng(0).uniform(0.85, 1.2, _FIBRES + 1)
    shade = np.interp(np.arctan2(y, x), np.linspace(-np.pi, np.pi, _FIBRES + 1), fibres)
    shade *= 1 - 0.45 * smoothstep(0.7 * _IRIS_RADIANS, _IRIS_RADIANS, polar)
    ball = mix(white, white * (0.85, 0.72, 0.7), smoothstep(0.7, 1.5, polar))
    ball = mix(ball, iris * shade[..., None], _within(polar, _IRIS_RADIANS))
    return mix(ball, 0.2 * iris, _within(polar, _PUPIL_RADIANS))


def eye_colours(shots: Sequence[Shot], is_eye: Array, skin: Array) -> tuple[Array, Array]:
    """The white's and the iris's colours, drawn apart, as a small eye's pixels mix them.

    They are as bright as the photo's eyes, which are the body's (F,) marked faces.
    """
    eyes = [is_eye[shot.raster.face] & (shot.trust > 0) for shot in shots]
    shot, shown = max(zip(shots, eyes, strict=True), key=lambda each: each[1].sum())
    seen = (
        shot.rgb[(metres_from(shown, shot.pixel_metres) < 0.003) & (shot.trust > 0)] * shot.gains
    )
    if not len(seen):
        return np.full(3, max(skin.max(), 170)), 0.35 * skin
    seen = seen[np.argsort(seen.sum(1))]
    iris, brightest = seen[: len(seen) // 5 + 1].mean(0), seen[-len(seen) // 5 :].mean(0)
    is_bare = smoothstep(0.55, 0.8, brightest.max() / max(skin.max(), 1))
    white = mix((brightest + 2 * brightest.max()) / 3, np.array([205, 198, 192]), 0.5 * is_bare)
    return white, iris * min((1 - 0.65 * is_bare) * white.max() / max(iris.max(), 1), 1)


def _within(polar: Array, radians: float) -> Array:
    return smoothstep(radians + 0.04, radians - 0.04, polar)
