"""Clean eyeballs, which can turn. Each has a disc of the atlas, with its pupil in the middle."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import mix
from ...geometry.distance_transforms import metres_from
from ..template.charts import EYES
from .projections import Pictures

_PUPIL_RADIANS, _IRIS_RADIANS = 0.17, 0.48
_FIBRES = 48


def paint_eyes(atlas: Array, pictures: Pictures) -> None:
    """Draw the eyeballs, as bright as the photo's eyes, and so dark behind sunglasses."""
    white, iris = _colours(pictures)
    for u, v, radius in pictures.layout.eye_discs:
        column, row, reach = np.array([u, 1 - v, radius]) * len(atlas)
        rows, columns = (slice(int(at - reach), int(at + reach) + 1) for at in (row, column))
        y, x = (np.mgrid[rows, columns] + 0.5 - np.array([[[row]], [[column]]])) / reach
        polar = 2 * np.arcsin(np.hypot(x, y).clip(max=1))
        fibres = np.random.default_rng(0).uniform(0.85, 1.2, _FIBRES + 1)
        shade = np.interp(np.arctan2(y, x), np.linspace(-np.pi, np.pi, _FIBRES + 1), fibres)
        shade *= 1 - 0.45 * smoothstep(0.7 * _IRIS_RADIANS, _IRIS_RADIANS, polar)
        ball = mix(white, white * (0.85, 0.72, 0.7), smoothstep(0.7, 1.5, polar))
        ball = mix(ball, iris * shade[..., None], _within(polar, _IRIS_RADIANS))
        ball = mix(ball, 0.2 * iris, _within(polar, _PUPIL_RADIANS))
        is_inside = np.hypot(x, y) < 1
        atlas[rows, columns][is_inside] = ball[is_inside].clip(0, 255)


def _within(polar: Array, radians: float) -> Array:
    return smoothstep(radians + 0.04, radians - 0.04, polar)


def _colours(pictures: Pictures) -> tuple[Array, Array]:
    """Estimate the white's and the iris's colours, drawn apart: a small eye's pixels mix them."""
    view = max(pictures.views, key=lambda each: np.isin(each.parts, EYES).sum())
    around = metres_from(np.isin(view.parts, EYES), view.pixel_metres) < 0.003
    seen = view.rgb[around & (view.person > 0.5)]
    if not len(seen):
        return np.full(3, max(pictures.skin.max(), 170)), 0.35 * pictures.skin
    seen = seen[np.argsort(seen.sum(1))]
    iris, brightest = seen[: len(seen) // 5 + 1].mean(0), seen[-len(seen) // 5 :].mean(0)
    is_bare = smoothstep(0.55, 0.8, brightest.max() / pictures.skin.max())
    white = mix((brightest + 2 * brightest.max()) / 3, np.array([205, 198, 192]), 0.5 * is_bare)
    return white, iris * min((1 - 0.65 * is_bare) * white.max() / max(iris.max(), 1), 1)
