"""Taking the light out of a portrait.

Colours here are logarithms, in which light is added. A face is the usual complexion in the
person's tone, with their own lips and beard, under distant lamps that the head shadows. What
that does not explain is light too where it is broad, and the face's own detail where it is fine.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import nnls

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import best_rotation, unit
from bodycast_core.records.parsing import Outfit

from ...geometry.colours import composite
from ...geometry.distance_transforms import metres_from
from ...geometry.raster import rasterize, vertex_normals
from ..head.face_space import face_space, mean_head
from ..registration.portrait import PIXEL_METRES, SIDE, Portrait
from .face_zones import face_zones
from .levelling import BLACK
from .skin_pixels import (
    PAINT_HUE,
    find_strays,
    metres_from_brows_and_eyes,
    metres_from_teeth,
    parsed_beard,
    skin_trust,
)

LUMA = np.array([0.3, 0.55, 0.15], np.float32)
_GAMMA = 2.2
_LOGS = np.log(np.arange(256, dtype=np.float32) + BLACK)
_COARSE = 4  # pixels to one of a broad picture's
_LIGHT_METRES, _CAST_METRES = 0.022, 0.01  # broader changes of brightness, and of hue, are light
_MOST_LIGHTER = 0.14  # skin is seldom brighter than its tone, but light is
_MOST_HUE = 0.05  # by which plain skin's colour strays
_HARD_LIGHT = (0.15, 0.4)  # spreads of the light, from soft to so hard that detail is mostly shade
_DARKEST_FEATURE = 1.5
_VEIL = (
    0.2  # the skin's gloss lightens brows and lashes by this share, and a renderer adds its own
)
_FEATURE_METRES = (0.006, 0.002)  # how far past its landmarks a brow or a lash goes
_LEAST_SQUARE_METRES = 1e-3  # of skin, to tell the light by
_DARK_BEARD = (0.1, 0.2)  # of 174 beardless faces, 5 pass the first and none the second
_SHARPENING = 0.5
_SMILE_FOLDS = 0.8  # the share of them that a full smile's face loses at rest


class Delit(NamedTuple):
    """One portrait's evidence of the head's albedo."""

    picture: Array  # (N, N, 4) float32: the detail, and how far each pixel is trusted
    places: Array  # (H, 2) the vertices, as shares of its side
    seen: Array  # (H,) how well each shows, from 0 to 1
    priority: Array  # (H,) among portraits
    zones: Array  # (4, 3) how the lips and each part of the beard differ from the complexion
    zone_weights: Array  # (4,)


def logs_of(colours: Array) -> Array:
    return np.log(np.asarray(colours, np.float32) + np.float32(BLACK))


def delit(portrait: Portrait, complexion: Array, outfit: Outfit, density: float) -> Delit | None:
    """Split a portrait, given the (H, 3) usual complexion. None if it shows too little skin.

    The detail has no more pixels a metre than `density`.
    """
    head, zones, points = mean_head(), face_zones(), portrait.points
    assert points is not None
    pixels = project(points, portrait.camera.intrinsics)
    raster = rasterize(pixels, points[:, 2], head.faces, (SIDE, SIDE))
    normals = vertex_normals(points, head.faces)
    facing = -(normals * unit(points)).sum(1)
    layers = zones.lips, zones.beard.sum(1), zones.smile_folds, zones.eyes, zones.darkest
    lips, beard, folds, eyes, darkest, eyeballs, squareness = cv2.split(
        raster.interpolate(np.column_stack([*layers, ~head.is_skin, facing]), head.faces)
    )
    has_beard, has_glasses = (outfit.get(name, "none") != "none" for name in ("beard", "glasses"))
    from_teeth = metres_from_teeth(portrait) / max(1 / portrait.sharpness, PIXEL_METRES)  # pixels
    is_tuft = parsed_beard(portrait, beard)
    trust = skin_trust(portrait, raster.covered, is_tuft | has_beard & (beard > 0.5))
    trust *= smoothstep(0.5, 1.5, from_teeth)
    if has_glasses:  # the parser knows of thin frames, but does not find all their pixels
        frames = raster.interpolate(zones.glasses[:, None], head.faces)[..., 0]
        trust *= 1 - frames * smoothstep(0.002, 0.005, metres_from(eyeballs > 0.5, PIXEL_METRES))

    columns, rows = pixels.astype(int).clip(0, SIDE - 1).T
    seen = smoothstep(0.008, 0.004, points[:, 2] - raster.depth[rows, columns]) * head.freedom
    weights = seen * trust[rows, columns] * facing.clip(0) * zones.areas * head.is_skin
    weights *= (1 - zones.ears) * (1 - 0.9 * zones.eyes)
    if weights.sum() < _LEAST_SQUARE_METRES:
        return None
    logs = _picture_logs(portrait.rgb)
    samples = cv2.blur(logs, (3, 3))[rows, columns] - complexion
    light, offsets, zone_weights = _light(points, normals, samples, weights)
    hairiness = _hairiness(offsets[1:], has_beard)
    offsets[1:] *= smoothstep(0.02, 0.08, hairiness)[:, None]
    spread = np.sqrt(np.cov(light @ LUMA, aweights=weights))
    darkest *= 1 - 0.5 * float(smoothstep(*_HARD_LIGHT, spread))
    expected = complexion + light + np.column_stack([zones.lips, zones.beard]) @ offsets
    expected = _blurred(raster.interpolate(expected, head.faces), np.float32(raster.covered), 1.5)

    whiskers = zones.beard @ smoothstep(0.05, 0.3, hairiness)
    whiskers = raster.interpolate(whiskers[:, None], head.faces)[..., 0]
    whiskers = np.maximum(whiskers, cv2.blur(np.float32(is_tuft), (5, 5)))
    marks = portrait.landmarks  # without them, a brow may be anywhere round the eye
    from_eyes = 0.02 * (1 - eyes) if marks is None else metres_from_brows_and_eyes(marks)
    hairy = np.maximum(lips, whiskers)
    features = np.maximum(hairy, smoothstep(*_FEATURE_METRES, from_eyes))
    plain = trust * (1 - np.maximum(features, 0.9 * eyes)) * smoothstep(0.1, 0.4, squareness)
    expected += _broad(logs - expected, plain)
    detail = cv2.blur(logs - expected, (3, 3))
    unlikeness = -(detail @ LUMA) - darkest, detail[..., 0] - detail[..., 2]
    is_stray, is_mark = find_strays(*unlikeness, trust, features < 0.5, from_eyes > 0.01)
    clear = smoothstep(0.001, 0.006, metres_from(is_stray, PIXEL_METRES))
    trust *= np.maximum(clear, np.maximum(hairy, smoothstep(0.003, 0, from_eyes) * 0.6))
    is_white = np.maximum(cv2.dilate(eyeballs, np.ones((3, 3))), smoothstep(4, 2, from_teeth))
    kept = 1 - _SMILE_FOLDS * portrait.smile * folds * (1 - whiskers)
    limits = darkest + 0.01, features**2, whiskers, is_white, kept
    picture = _detail(portrait, density, expected, trust, np.float32(is_mark), limits)
    priority = facing.clip(0.2) ** 4 * (portrait.sharpness / 1e3) ** 3
    seen *= _squareness(points, facing)
    return Delit(picture, pixels / SIDE, seen, priority, offsets, zone_weights)


def _hairiness(offsets: Array, has_beard: bool) -> Array:
    """(3,) the contrast of the whiskers, given each part of the beard's (3, 3) offsets.

    Whiskers are darker than skin, or greyer. Shade is darker too, but redder.
    """
    darkness = -offsets @ LUMA
    hairiness = darkness + 2 * (offsets[:, 2] - offsets[:, 0])
    is_bearded = max(has_beard, smoothstep(*_DARK_BEARD, hairiness[:2].mean()))
    return is_bearded * np.maximum(hairiness, darkness)


def _picture_logs(rgb: Array) -> Array:
    """Orange light leaves skin's blue nearly black, and so noisy. It gets a floor."""
    red = cv2.extractChannel(rgb, 0)
    return cv2.LUT(cv2.max(rgb, cv2.merge([red // 4] * 3)), _LOGS)


def _detail(
    portrait: Portrait,
    density: float,
    expected: Array,
    trust: Array,
    marks: Array,
    limits: tuple[Array, ...],
) -> Array:
    """(N, N, 4) the sharp picture beside what is expected, sharpened and limited; and trust."""
    side = int(np.clip(density * SIDE * PIXEL_METRES, SIDE, len(portrait.sharp)))
    logs = _picture_logs(cv2.resize(portrait.sharp, (side, side), interpolation=cv2.INTER_AREA))
    expected, trust, marks, *own = (
        cv2.resize(each, (side, side)) for each in (expected, trust, marks, *limits)
    )
    detail, photo_pixel = logs - expected, side / SIDE / PIXEL_METRES / portrait.sharpness
    soft = cv2.GaussianBlur(detail, (0, 0), 0.9 * max(photo_pixel, 0.8))
    detail = cv2.addWeighted(detail, 1 + _SHARPENING, soft, -_SHARPENING, 0)
    detail = composite(cv2.merge(_limited(detail, *own)), detail, marks)
    return cv2.merge([*cv2.split(detail), trust])


def _light(points: Array, normals: Array, samples: Array, weights: Array) -> tuple[Array, ...]:
    """Fit (H, 3) samples as light and zones: the (H, 3) light, (4, 3) zones, and their weights.

    The lamps' strengths are found by non-negative least squares on brightness. Each channel is
    then a curve of that shading, as cameras bend it, and a slope along the normal, for lamps of
    different colours.
    """
    head, space, zones = mean_head(), face_space(), face_zones()
    on_face = head.places[:, 2] > 0.03
    normals = normals @ best_rotation(
        *(p[on_face] - p[on_face].mean(0) for p in (head.places, points))
    )
    cosines = (normals @ space.lights.T).astype(np.float32)
    transfer = space.visibility * (cosines + np.sqrt(cosines**2 + 0.03))  # each lamp is broad
    transfer += 0.35 * transfer.mean(1, keepdims=True) + 0.05  # and the skin bounces its light
    used = np.flatnonzero(weights > 0)
    marks = np.column_stack([zones.lips, zones.beard])
    samples, weights = samples[used], weights[used] / weights.sum()
    zone_weights, offsets, robust = (
        weights @ marks[used],
        np.zeros((4, 3)),
        weights * (1 - zones.lips[used]),
    )
    for _ in range(3):
        brightness = (samples - marks[used] @ offsets) @ LUMA
        ratios = transfer[used] / np.exp(_GAMMA * (brightness - weights @ brightness))[:, None]
        factor = np.linalg.cholesky(
            (ratios.T * robust) @ ratios + 2e-3 * np.eye(len(space.lights))
        )
        lamps = nnls(factor.T, np.linalg.solve(factor, robust @ ratios))[0]
        shading = np.log(transfer @ lamps + 1e-6) / _GAMMA
        shading = (shading - weights @ shading[used]).clip(
            *np.quantile(shading[used] - weights @ shading[used], (0.01, 1))
        )
        terms = np.column_stack([np.ones(len(shading)), shading, shading**2, normals, marks])
        robust = np.maximum(robust, weights * zones.lips[used])
        ridge = np.diag([0, 2e-3, 2e-3, 0.02, 0.02, 0.02, 2e-4, 2e-3, 2e-3, 2e-3])
        weighted = terms[used].T * robust
        fitted = np.linalg.solve(
            weighted @ terms[used] + ridge, weighted @ (samples - shading[used, None])
        )
        errors = samples - shading[used, None] - terms[used] @ fitted
        offsets, robust = fitted[-4:], weights / (1 + (errors**2).mean(1) / 0.12**2)
    return shading[:, None] + terms[:, :-4] @ fitted[:-4], offsets, zone_weights


def _blurred(picture: Array, weights: Array, pixels: float) -> Array:
    """The Gaussian mean of an (H, W, 3) picture under (H, W) weights; 0 far from them."""
    weights = cv2.merge([weights] * 3)
    sums, totals = (
        cv2.GaussianBlur(each, (0, 0), pixels) for each in (picture * weights, weights)
    )
    return sums / (totals + np.float32(1e-3))


def _broad(residual: Array, plain: Array) -> Array:
    """(SIDE, SIDE, 3) the part of a residual that is light, going by the plain skin."""
    residual, plain = (
        np.ascontiguousarray(each[2::_COARSE, 2::_COARSE]) for each in (residual, plain)
    )
    plain = plain * (np.abs(residual[..., 0] - residual[..., 2]) < PAINT_HUE)
    broad = np.zeros_like(residual)
    for tolerance in (0.4, 0.15):  # marks and stray hair do not count
        weights = plain / (1 + (np.square(residual - broad) @ LUMA) / np.float32(tolerance**2))
        light, cast = (
            _blurred(residual, weights, metres / PIXEL_METRES / _COARSE)
            for metres in (_LIGHT_METRES, _CAST_METRES)
        )
        broad = cast + ((light - cast) @ LUMA)[..., None]
    return cv2.resize(broad, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _limited(
    detail: Array, darkest: Array, free: Array, whiskers: Array, is_white: Array, kept: Array
) -> list[Array]:
    """The channels of detail without glare, deep shade, or the eyes' and teeth's white.

    Features are `free` of the limits, and `kept` scales it all.
    """
    luma = detail @ LUMA
    is_lighter = luma > 0
    lightest = np.minimum(0.7 * darkest, _MOST_LIGHTER) + 0.2 * whiskers
    limits = np.where(is_lighter, lightest, darkest + _DARKEST_FEATURE * free)
    gains = kept * np.where(is_lighter, 1 - is_white, 1 + _VEIL * free)
    grey = gains * luma / np.sqrt(np.sqrt(1 + np.square(np.square(luma / limits))))
    hues = [channel - luma for channel in cv2.split(detail)]
    most = _MOST_HUE + free * (1 - 0.95 * whiskers)
    excess = np.square(luma / (2 * limits)) + sum(np.square(each) for each in hues) / most**2
    colourful = kept * (1 - is_white) / np.sqrt(1 + excess)
    return [grey + colourful * each for each in hues]


def _squareness(points: Array, facing: Array) -> Array:
    """(H,) from 0 to 1: whether a head shows each vertex squarely enough for its pixels."""
    head = mean_head()
    # A nose's or an eyelid's side is too small for its stretched pixels to show.
    from_nose = np.linalg.norm((head.places - (0, -0.03, 0.09)) * (1, 0.8, 1), axis=1)
    square = smoothstep(0.25, 0.6, facing + 0.6 * smoothstep(0.06, 0.04, from_nose))
    # A turned face's far half is thin, and the near half does better, mirrored.
    left, right = (points[ball].mean(0) for ball in head.eyeballs)
    turn = unit(left - right)[2]  # the sine of the angle by which the left is turned away
    is_far = smoothstep(0.003, 0.02, head.places[:, 0] * np.sign(turn))
    is_far *= smoothstep(0.35, 0.65, abs(turn))
    return square * (1 - is_far) * (1 - 0.7 * face_zones().ears)  # ears are seldom where fitted
