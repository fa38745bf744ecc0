"""Clean eyeballs, which can turn, with the iris that the photos show."""

from collections.abc import Sequence

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import mix
from ...perception.face_mesh import EYE_LOOPS, SKIN_POINTS
from ..head.eyeballs import IRIS_RADIUS, from_centre
from ..registration.portrait import SIDE, Portrait
from ..template.body_layout import BodyLayout
from .canvas import Canvas

_WHITE, _CORNERS, _PUPIL = np.array([(210.0, 202, 195), (186, 152, 144), (9, 8, 8)])
_USUAL_IRIS = np.array([78.0, 54, 40])  # brown, as most are
_DARKEST_IRIS = np.array([40.0, 27, 21])
_CAST_SHARE = 0.6  # of the white's tint: the rest is its own
_SOCKET_GAIN = 1.15  # an eye gets less light than a cheek
_PUPIL_RADIUS = 0.37  # of the iris's, as all radii here are
_RADII = np.array([0.48, 0.62, 0.76])  # at which its colours are read
_IRIS_METRES = 0.0059
_FIBRES = 60
_CHEEKS = [50, 101, 205, 280, 330, 425, 195, 151]  # of the face mesh, with the brow and the nose


def paint_eyeballs(
    canvas: Canvas, colours: Array, portraits: Sequence[Portrait], skin: Array
) -> None:
    """Paint the eyes' islands into the (H, W, 3) colours of the body's canvas."""
    part, iris = canvas.part, iris_colours(portraits, skin)
    for island, name in enumerate(part.island_names):
        if name.endswith("_eye"):
            ball, window = np.unique(part.faces[part.islands == island]), canvas.windows[island]
            arms = np.zeros(part.vertices.shape, np.float32)
            arms[ball] = from_centre(part.vertices[ball])
            arms /= IRIS_RADIUS * arms[ball, 0].max()
            arms[ball, :2] -= arms[ball[np.argsort(arms[ball, 2])[-8:]], :2].mean(0)  # the pupil
            colours[window] = _eyeball(canvas.cut(window).interpolate(arms), iris, skin)


def backs_of_eyes(layout: BodyLayout) -> Array:
    """(F,) the faces that close each eyeball behind, which lie face down over its island."""
    is_back = np.array([name.endswith("_eye") for name in layout.island_names])[layout.islands]
    corners = layout.uv[layout.uv_faces[is_back]]
    is_back[is_back] = np.linalg.det(corners[:, 1:] - corners[:, :1]) < 0
    return is_back


def iris_colours(portraits: Sequence[Portrait], skin: Array) -> Array:
    """(3, 3) the iris from the pupil outward, under the light that gives the skin its (3,) tone.

    It is the usual one as far as the eyes are shut, tiny, or behind dark glasses.
    """
    readings = [_reading(each, eye, skin) for each in portraits for eye in (0, 1)]
    colours, weights = zip((np.tile(_USUAL_IRIS, (len(_RADII), 1)), 0.1), *readings, strict=True)
    red, green, blue = np.maximum(np.average(colours, 0, weights), _DARKEST_IRIS).clip(max=175).T
    # Irises range from blue by grey and green to brown. None is red or purple.
    green = np.maximum(green, np.maximum(np.sqrt(red * blue), 0.66 * red))
    return np.column_stack([red, green, blue])


def _reading(portrait: Portrait, eye: int, skin: Array) -> tuple[Array, float]:
    """One eye's (3, 3) colours, and how far to trust them."""
    nothing = np.zeros((len(_RADII), 3)), 0.0
    if portrait.landmarks is None:
        return nothing
    points = (portrait.landmarks[:, :2] * len(portrait.sharp) / SIDE - 0.5).astype(np.float32)
    (centre, *rim), lids = points[SKIN_POINTS:].reshape(2, -1, 2)[eye], points[EYE_LOOPS[eye]]
    radius = np.linalg.norm(rim - centre, axis=1).mean()

    def sampled(places: Array) -> Array:
        x, y = cv2.split(places.astype(np.float32))
        return cv2.remap(portrait.sharp, x, y, cv2.INTER_LINEAR) + 1.0

    # The upper part lies in the lashes' shadow, and mirrors the sky.
    angles = np.linspace(-0.3, np.pi + 0.3, 17)
    radii = radius * np.append(_RADII, 1.4)[:, None, None]
    places = centre + radii * np.column_stack([np.cos(angles), np.sin(angles)])
    depths = [[cv2.pointPolygonTest(lids, p, True) for p in row] for row in places.tolist()]
    is_bare, seen = np.greater(depths, 0.1 * radius), sampled(places)
    if is_bare.sum(1).min() < 1:
        return nothing
    cheeks = np.median(sampled(points[None, _CHEEKS]).sum(2))
    rings = zip(seen[:-1], is_bare, strict=False)
    iris = np.array([np.quantile(ring[bare], 0.4, 0) for ring, bare in rings])
    whites = seen[-1, is_bare[-1]]
    white = whites[whites.sum(1).argmax()]
    trust = smoothstep(0.25, 0.45, white.sum() / cheeks) * is_bare[:-1].mean()
    trust *= smoothstep(1, 1.3, white.sum() / iris.sum(1).mean())
    trust *= smoothstep(1, 6, _IRIS_METRES * np.array(portrait.sharpness))
    # The white tells the light's colour, and how much of the skin's has blurred into the eye.
    cast = (white / white.mean() * _WHITE.mean() / _WHITE) ** _CAST_SHARE
    return iris / cast * np.clip(_SOCKET_GAIN * skin.sum() / cheeks, 0.7, 1.8), float(trust)


def _eyeball(places: Array, iris: Array, skin: Array) -> Array:
    """(H, W, 3) colours at places from the ball's centre, with the pupil along z."""
    x, y, z = cv2.split(places)
    radii, angles = np.where(z > 0, np.hypot(x, y), 1 / IRIS_RADIUS), np.arctan2(y, x)
    fibres = np.random.default_rng(0).uniform(0.8, 1.25, _FIBRES)
    shade = np.interp(angles, np.linspace(-np.pi, np.pi, _FIBRES), fibres)
    shade *= 1 - 0.55 * smoothstep(0.78, 0.98, radii)  # the limbal ring
    ring = np.dstack([np.interp(radii, _RADII, channel) * shade for channel in iris.T])
    white = mix(_WHITE, _CORNERS, smoothstep(1.3, 2.5, radii))
    white *= np.clip(skin.max() / 200, 0.85, 1.03)  # which suggests the photo's exposure
    ball = mix(white, ring, smoothstep(1.06, 0.95, radii))
    ball *= 1 - 0.4 * smoothstep(-0.1, 0.9, y[..., None])  # the lid's shadow, for game engines
    return mix(ball, _PUPIL, smoothstep(_PUPIL_RADIUS + 0.05, _PUPIL_RADIUS - 0.05, radii))
