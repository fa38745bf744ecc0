"""The light on a face: distant lamps that the head shadows, and whatever else is broad.

Colours are logarithms of levels, in which light is added.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import nnls

from bodycast_core.arrays import Array
from bodycast_core.geometry.rotations import best_rotation

from ..head.face_space import face_space, mean_head
from ..registration.portrait import PIXEL_METRES
from .face_zones import face_zones

LUMA = np.array([0.3, 0.55, 0.15], np.float32)
_GAMMA = 2.2
_BOUNCE, _AMBIENT = 0.35, 0.05  # the shares of light that reach a shadow by the skin, and by walls
_LAMP_RIDGE = 2e-3
_RIDGES = np.diag([0, 2e-3, 2e-3, *[0.02] * 3, 2e-4, *[2e-3] * 3])  # of `fit_lamps`'s terms
_OUTLYING = 0.12  # a sample that errs by so much counts half
_COARSE = 4  # pixels to one of a broad picture's
_LIGHT_METRES, _CAST_METRES = 0.022, 0.01  # broader changes of brightness, and of hue, are light


class Lighting(NamedTuple):
    light: Array  # (H, 3), with the skin's tone
    zones: Array  # (4, 3) how the lips and each part of the beard differ from the complexion
    zone_weights: Array  # (4,) their shares of the samples


def fit_lamps(points: Array, normals: Array, samples: Array, weights: Array) -> Lighting:
    """Explain a head's (H, 3) samples, less the usual complexion, as light and zones of colour.

    The lamps' strengths are found by non-negative least squares on brightness. Each channel is
    then a curve of that shading, as cameras bend it, and a slope along the normal, for lamps of
    different colours.
    """
    places, zones = mean_head().places, face_zones()
    usual, own = (each[places[:, 2] > 0.03] for each in (places, points))
    normals = normals @ best_rotation(usual - usual.mean(0), own - own.mean(0))
    transfer, marks = _transfer(normals), np.column_stack([zones.lips, zones.beard])
    used = np.flatnonzero(weights > 0)
    samples, weights = samples[used], weights[used] / weights.sum()
    offsets, robust = np.zeros((4, 3)), weights
    for turn in range(3):
        brightness = (samples - marks[used] @ offsets) @ LUMA
        brightness = np.exp(_GAMMA * (brightness - weights @ brightness))
        known = robust if turn else robust * (1 - zones.lips[used])
        shading = np.log(transfer @ _lamps(transfer[used] / brightness[:, None], known) + 1e-6)
        shading = shading.clip(*np.quantile(shading[used], (0.01, 1))) / _GAMMA
        shading -= weights @ shading[used]
        terms = np.column_stack([np.ones(len(shading)), shading, shading**2, normals, marks])
        weighted, unshaded = terms[used].T * robust, samples - shading[used, None]
        fitted = np.linalg.solve(weighted @ terms[used] + _RIDGES, weighted @ unshaded)
        errors = (unshaded - terms[used] @ fitted) / _OUTLYING
        offsets, robust = fitted[-4:], weights / (1 + (errors**2).mean(1))
    return Lighting(shading[:, None] + terms[:, :-4] @ fitted[:-4], offsets, weights @ marks[used])


def broad_light(residual: Array, plain: Array) -> Array:
    """The part of a portrait's (h, w, 3) residual that is light, by its (h, w) plain skin."""
    size, few = plain.shape[::-1], np.s_[_COARSE // 2 :: _COARSE, _COARSE // 2 :: _COARSE]
    residual, plain = residual[few].copy(), plain[few]
    broad, cell = np.zeros_like(residual), PIXEL_METRES * _COARSE
    for tolerance in (0.4, 0.15):  # marks and stray hair do not count
        weights = plain / (1 + (np.square(residual - broad) @ LUMA) / np.float32(tolerance**2))
        light, cast = (blurred(residual, weights, m / cell) for m in (_LIGHT_METRES, _CAST_METRES))
        broad = cast + ((light - cast) @ LUMA)[..., None]
    return cv2.resize(broad, size, interpolation=cv2.INTER_CUBIC)


def blurred(picture: Array, weights: Array, pixels: float) -> Array:
    """The Gaussian mean of an (h, w, 3) picture under (h, w) weights; 0 far from them."""
    weights = cv2.merge([weights.astype(np.float32)] * 3)
    sums = cv2.GaussianBlur(picture * weights, (0, 0), pixels)
    return sums / (cv2.GaussianBlur(weights, (0, 0), pixels) + np.float32(1e-3))


def _transfer(normals: Array) -> Array:
    """(H, L) the light that each lamp gives each vertex: precomputed radiance transfer."""
    space = face_space()
    cosines = (normals @ space.lights.T).astype(np.float32)
    direct = space.visibility * (cosines + np.sqrt(cosines**2 + 0.03))  # each lamp is broad
    return direct + _BOUNCE * direct.mean(1, keepdims=True) + _AMBIENT


def _lamps(ratios: Array, weights: Array) -> Array:
    """(L,) strengths that bring (N, L) ratios of transfer to brightness nearest to one."""
    factor = np.linalg.cholesky(
        (ratios.T * weights) @ ratios + _LAMP_RIDGE * np.eye(ratios.shape[1])
    )
    return nnls(factor.T, np.linalg.solve(factor, weights @ ratios))[0]
