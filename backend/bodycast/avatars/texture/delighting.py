"""Taking the light out of a portrait.

Colours here are logarithms, in which light is added. A face is the usual complexion in the
person's tone, with their own lips and beard, under distant lamps that the head shadows. What
that does not explain is light too where it is broad, and the face's own detail where it is fine.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import nnls

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import best_rotation, unit
from bodycast_core.records.parsing import Label

from ...geometry.distance_transforms import metres_from
from ...geometry.raster import Raster, rasterize, vertex_normals
from ...perception.face_mesh import BROW_LOOPS, EYE_LOOPS, LOWER_LIP, UPPER_LIP
from ..head.face_space import face_space, mean_head
from ..registration.portrait import PIXEL_METRES, SIDE, Portrait
from .face_zones import face_zones
from .levelling import BLACK
from .matting import marks_on_skin

LUMA = np.array([0.3, 0.55, 0.15], np.float32)
_GAMMA = 2.2
_LOGS = np.log(np.arange(256, dtype=np.float32) + BLACK)
_COARSE = 4  # pixels to one of a broad picture's
_LIGHT_METRES, _CAST_METRES = 0.014, 0.008  # broader changes of brightness, and of hue, are light
_MOST_LIGHTER = 0.11  # skin is seldom brighter than its tone, but light is
_STRAY_CONTRAST, _MOLE_SQUARE_METRES = 0.17, 1.5e-5  # what is darker and larger is not skin
_LEAST_GLASSES = 6e-4  # square metres: less is dark make-up
_DARK_BEARD = (-0.15, -0.3)  # it shows by its colour, whatever the parser says
_SHARPENING = 0.7
_SMILE_FOLDS = 0.75  # the share of them that a full smile's face loses at rest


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


def delit(portrait: Portrait, complexion: Array, has_beard: bool, density: float) -> Delit | None:
    """Split a portrait, given the (H, 3) usual complexion. None if it shows too little skin.

    The detail has no more pixels a metre than `density`.
    """
    head, zones, points = mean_head(), face_zones(), portrait.points
    assert points is not None
    pixels = project(points, portrait.camera.intrinsics)
    raster = rasterize(pixels, points[:, 2], head.faces, (SIDE, SIDE))
    normals = vertex_normals(points, head.faces)
    facing = -(normals * unit(points)).sum(1)
    layers = (
        np.maximum(zones.lips, zones.nostrils),
        zones.beard.sum(1),
        zones.smile_folds,
        zones.eyes,
        zones.darkest,
    )
    features, beard, folds, eyes, darkest, eyeballs, squareness = cv2.split(
        raster.interpolate(np.column_stack([*layers, ~head.is_skin, facing]), head.faces)
    )
    features = np.maximum(features, _brows_and_lashes(portrait, eyes))
    mouth = _metres_from_teeth(portrait)
    blur = max(1 / portrait.sharpness, PIXEL_METRES)
    trust = _skin_trust(portrait, raster, beard * has_beard) * smoothstep(
        0.5 * blur, 1.5 * blur, mouth
    )

    columns, rows = pixels.astype(int).clip(0, SIDE - 1).T
    seen = smoothstep(0.008, 0.004, points[:, 2] - raster.depth[rows, columns]) * head.freedom
    logs = cv2.LUT(portrait.rgb, _LOGS)
    weights = seen * trust[rows, columns] * facing.clip(0) * zones.areas * head.is_skin
    weights *= (1 - zones.ears) * (1 - 0.9 * zones.eyes)
    if weights.sum() < 1e-3:
        return None
    samples = cv2.blur(logs, (3, 3))[rows, columns] - complexion
    light, offsets, zone_weights = _light(points, normals, samples, weights)
    is_bearded = np.maximum(has_beard, smoothstep(*_DARK_BEARD, (offsets[1:] @ LUMA)[:2].max()))
    offsets[1:] *= is_bearded * smoothstep(0, -0.05, offsets[1:] @ LUMA)[:, None]
    expected = complexion + light + np.column_stack([zones.lips, zones.beard]) @ offsets
    covered = raster.covered.astype(np.float32)
    expected = _blurred(raster.interpolate(expected, head.faces), covered, 1.5)

    free = np.maximum(features, beard * np.float32(is_bearded))
    plain = trust * (1 - np.maximum(free, 0.9 * eyes)) * smoothstep(0.1, 0.4, squareness)
    expected += _broad(logs - expected, plain)
    is_stray, is_mole = _strays(logs - expected, trust, free, darkest)
    trust *= np.maximum(
        smoothstep(0.001, 0.006, metres_from(is_stray, PIXEL_METRES)), smoothstep(0.5, 1, free)
    )
    darkest += 3 * np.maximum(free, is_mole) ** 2 + 0.01

    side = int(np.clip(density * SIDE * PIXEL_METRES, SIDE, len(portrait.sharp)))
    if side > SIDE:
        logs = cv2.LUT(
            cv2.resize(portrait.sharp, (side, side), interpolation=cv2.INTER_AREA), _LOGS
        )
    is_white = np.maximum(
        cv2.dilate(eyeballs, np.ones((3, 3))), smoothstep(4 * blur, 2 * blur, mouth)
    )
    kept = 1 - _SMILE_FOLDS * portrait.smile * folds
    expected, trust, *limits = (
        cv2.resize(each, (side, side)) for each in (expected, trust, darkest, is_white, kept)
    )
    detail = logs - expected
    soft = cv2.GaussianBlur(
        detail, (0, 0), max(0.9 * side / SIDE / PIXEL_METRES / portrait.sharpness, 0.7)
    )
    detail = _limited(cv2.addWeighted(detail, 1 + _SHARPENING, soft, -_SHARPENING, 0), *limits)

    # A nose's or an eyelid's side is too small for its stretched pixels to show.
    near_nose = smoothstep(
        0.06, 0.04, np.linalg.norm((head.places - (0, -0.03, 0.09)) * (1, 0.8, 1), axis=1)
    )
    seen *= smoothstep(0.2, 0.5, facing + 0.6 * near_nose) * (1 - 0.7 * zones.ears)
    seen *= 1 - _far_side(points)
    priority = facing.clip(0.2) ** 4 * (portrait.sharpness / 1e3) ** 3
    return Delit(
        cv2.merge([*cv2.split(detail), trust]),
        pixels / SIDE,
        seen,
        priority,
        offsets,
        zone_weights,
    )


def _skin_trust(portrait: Portrait, raster: Raster, beard: Array) -> Array:
    """(SIDE, SIDE) from 0 to 1: the skin of the head, and not hair, glasses or a hand."""
    classes = portrait.classes
    is_skin = (classes == Label.SKIN) | (classes == Label.HAIR) & (beard > 0.5)
    is_skin |= marks_on_skin(classes, PIXEL_METRES)
    is_glasses = classes == Label.GLASSES
    if is_glasses.sum() * PIXEL_METRES**2 < _LEAST_GLASSES:
        is_skin |= is_glasses
    else:
        is_skin &= metres_from(is_glasses, PIXEL_METRES) > 0.003
    return smoothstep(0.001, 0.007, metres_from(~(is_skin & raster.covered), PIXEL_METRES))


def _metres_from_loops(loops: Sequence[Array]) -> Array:
    """(SIDE, SIDE) the distance to the insides of polygons of (N, ≥ 2) pixels."""
    inside = np.zeros((SIDE, SIDE), np.uint8)
    for loop in loops:
        cv2.fillPoly(inside, [np.rint(8 * (loop[:, :2] - 0.5)).astype(np.int32)], (1,), shift=3)
    return metres_from(inside > 0, PIXEL_METRES)


def _metres_from_teeth(portrait: Portrait) -> Array:
    """(SIDE, SIDE) the distance to the gap between the lips, if they are parted."""
    if (marks := portrait.landmarks) is None:
        return _metres_from_loops([])
    upper, lower = marks[UPPER_LIP, :2], marks[LOWER_LIP, :2]
    is_parted = np.linalg.norm(upper - lower, axis=1).max() * PIXEL_METRES > 0.002
    return _metres_from_loops([np.vstack([upper, lower[::-1]])] * int(is_parted))


def _brows_and_lashes(portrait: Portrait, eyes: Array) -> Array:
    """(SIDE, SIDE) from 0 to 1. Without a face mesh, they may be anywhere round the eyes."""
    if (marks := portrait.landmarks) is None:
        return eyes
    return smoothstep(
        0.0065, 0.002, _metres_from_loops([marks[each] for each in (*BROW_LOOPS, *EYE_LOOPS)])
    )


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
    broad = np.zeros_like(residual)
    for tolerance in (0.4, 0.15):  # marks and stray hair do not count
        weights = plain / (1 + (np.square(residual - broad) @ LUMA) / np.float32(tolerance**2))
        light, cast = (
            _blurred(residual, weights, metres / PIXEL_METRES / _COARSE)
            for metres in (_LIGHT_METRES, _CAST_METRES)
        )
        broad = cast + ((light - cast) @ LUMA)[..., None]
    return cv2.resize(broad, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _strays(detail: Array, trust: Array, free: Array, darkest: Array) -> tuple[Array, Array]:
    """(SIDE, SIDE) bool: locks of hair, frames, collars and hard shadows; and moles.

    What is far darker than skin strays, unless it is small. So does anything unlike skin that
    comes in from its edge. Colours within it are face paint, and stay.
    """
    detail = cv2.blur(detail, (3, 3))
    excess, is_plain = -(detail @ LUMA) - darkest, free < 0.3
    is_coloured = np.abs(detail[..., 0] - detail[..., 2]) > 0.2
    is_unlike, is_edge = ((excess > 0) | is_coloured) & is_plain & (trust > 0), trust < 0.5
    count, blots = cv2.connectedComponents(is_unlike.view(np.uint8))
    areas, dark, coloured, on_edge = (
        np.bincount(blots[is_unlike & each], minlength=count) * PIXEL_METRES**2
        for each in (True, excess > _STRAY_CONTRAST, is_coloured, is_edge)
    )
    is_large = areas > _MOLE_SQUARE_METRES
    is_paint = (coloured > 0.7 * areas) & (on_edge == 0)
    is_stray = (on_edge > 0) | is_large & (dark > 0.1 * areas) & ~is_paint
    is_mole = is_unlike & (~is_large | is_paint)[blots]
    return is_stray[blots], cv2.dilate(is_mole.view(np.uint8), np.ones((3, 3), np.uint8)).view(
        bool
    )


def _limited(detail: Array, darkest: Array, is_white: Array, kept: Array) -> Array:
    """Detail without glare, deep shade, or the eyes' and teeth's white. `kept` scales it."""
    luma = detail @ LUMA
    is_lighter = luma > 0
    limits = np.where(is_lighter, np.float32(_MOST_LIGHTER), darkest)
    limited = luma / np.sqrt(1 + np.square(luma / limits)) * (1 - is_white * is_lighter) * kept
    colourful = kept * (1 - is_white) / (1 + np.square(luma / (2 * limits)))
    grey = limited - colourful * luma
    return cv2.merge([colourful * channel + grey for channel in cv2.split(detail)])


def _far_side(points: Array) -> Array:
    """(H,) from 0 to 1: a turned face's far half is thin, and the near half mirrored does better."""
    x = mean_head().places[:, 0]
    left, right = (points[ball].mean(0) for ball in mean_head().eyeballs)
    turn = unit(left - right)[2]  # the sine of the angle by which the left is turned away
    return smoothstep(0.003, 0.02, x * np.sign(turn)) * smoothstep(0.35, 0.65, abs(turn))
