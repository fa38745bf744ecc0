"""Taking the light out of a portrait.

Colours here are logarithms, in which light is added. A face is the usual complexion in the
person's tone, with their own lips and beard, under distant lamps that the head shadows. What
that does not explain is light too where it is broad, and the face's own detail where it is fine.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import Outfit

from ...geometry.colours import BLACK, composite
from ...geometry.distance_transforms import metres_from
from ...geometry.raster import Raster, rasterize, vertex_normals
from ..head.face_space import mean_head
from ..registration.portrait import PIXEL_METRES, SIDE, Portrait
from .face_lighting import LUMA, blurred, broad_light, fit_lamps
from .face_zones import face_zones
from .pictures import weighted
from .skin_pixels import (
    PAINT_HUE,
    clear_of_wisps,
    find_strays,
    metres_from_brows_and_eyes,
    parsed_beard,
    pixels_from_teeth,
    skin_trust,
)

_LOGS = np.log(np.arange(256, dtype=np.float32) + BLACK)
_MOST_LIGHTER = 0.14  # skin is seldom brighter than its tone, but light is
_MOST_HUE = 0.05  # by which plain skin's colour strays
_HARD_LIGHT = (0.15, 0.4)  # spreads of the light, from soft to so hard that detail is mostly shade
_DARKEST_FEATURE = 1.5
_VEIL = 0.2  # by which the skin's gloss lightens brows and lashes. A renderer adds its own
_FEATURE_METRES = (0.006, 0.002)  # how far past its landmarks a brow or a lash goes
_LEAST_SQUARE_METRES = 1e-3  # of skin, to tell the light by
_DARK_BEARD = (0.12, 0.2)  # 97% of beardless faces have less contrast than the first
_JAW_SHADE = 0.3  # by which a shaven jaw is usually darker than the lit cheeks
_STRAYED_SHARES = (0.13, 0.28)  # of the plain skin: a clear face has less than the first
_SHARPENING, _NOISE = 0.6, 0.025  # fainter fine detail in a small face is JPEG's
_NOISY_SHARPNESS = (1500, 700)
_LEGIBLE = (120, 240)  # pixels a metre: with fewer, the eyes and the mouth are smudges
_MARGINAL = 0.3  # the share of its detail that plain skin keeps on the margins
_SMILE_FOLDS = 0.8  # the share of them that a full smile's face loses at rest


class Delit(NamedTuple):
    """One portrait's evidence of the head's albedo."""

    picture: Array  # (N, N, 4) float32: the detail, and how far each pixel is trusted
    places: Array  # (H, 2) the vertices, as shares of its side
    seen: Array  # (H,) how well each shows, from 0 to 1
    priority: Array  # (H,) among portraits
    zones: Array  # (4, 3) and
    zone_weights: Array  # (4,), as in `Lighting`


class _Limits(NamedTuple):
    """Pictures of how much detail each pixel may have."""

    darkest: Array  # as in `FaceZones`
    features: Array  # brows, lashes, lips and whiskers, which may be anything
    whiskers: Array
    is_white: Array  # the eyes' and the teeth's white blurs so far
    kept: Array  # a share of it all
    marks: Array  # moles and face paint, which are kept whole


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
    columns, rows = pixels.astype(int).clip(0, SIDE - 1).T
    seen = smoothstep(0.008, 0.004, points[:, 2] - raster.depth[rows, columns]) * head.freedom
    trust, tufts = _trust(portrait, raster, outfit)
    weights = seen * trust[rows, columns] * facing.clip(0) * zones.areas * head.is_skin
    weights *= (1 - zones.ears) * (1 - 0.9 * zones.eyes)
    if weights.sum() < _LEAST_SQUARE_METRES:
        return None

    logs = _picture_logs(portrait.rgb)
    samples = cv2.blur(logs, (3, 3))[rows, columns] - complexion
    is_paint = _hue(samples - np.median(samples[weights > 0], 0)) > PAINT_HUE
    weights *= np.where(is_paint & (zones.lips < 0.1), 1e-3, 1)
    light, offsets, zone_weights = fit_lamps(points, normals, samples, weights)
    if outfit.get("beard") == "beard":
        darkening = _darkening(samples, seen * facing > 0.2, offsets[1:])
        offsets[1:] += darkening
        light -= zones.beard @ darkening
    hairiness = _hairiness(offsets[1:], outfit)
    offsets[1:] *= smoothstep(0.02, 0.08, hairiness)[:, None]
    expected = complexion + light + np.column_stack([zones.lips, zones.beard]) @ offsets
    expected = blurred(raster.interpolate(expected, head.faces), raster.covered, 1.5)

    hardness = smoothstep(*_HARD_LIGHT, np.sqrt(np.cov(light @ LUMA, aweights=weights)))
    lips, whiskers, darkest, eyes, creases, folds, eyeballs, squareness, margins = _drawn(
        raster,
        zones.lips,
        zones.beard @ smoothstep(0.05, 0.3, hairiness),
        zones.darkest * (1 - hardness / 2),
        zones.eyes,
        zones.creases,
        zones.smile_folds * _SMILE_FOLDS * portrait.smile,
        ~head.is_skin,
        smoothstep(0.1, 0.4, facing),
        zones.margins * (1 - zones.eyes),
    )
    whiskers, marks = np.maximum(whiskers, tufts), portrait.landmarks
    # Without a face mesh, a brow may be anywhere round the eye.
    from_eyes = 0.02 * (1 - eyes) if marks is None else metres_from_brows_and_eyes(marks)
    features = np.max([lips, whiskers, smoothstep(*_FEATURE_METRES, from_eyes)], 0)
    residual = logs - expected
    plain = trust * squareness * (1 - np.maximum(features, 0.9 * eyes))
    expected += broad_light(residual, plain * (_hue(residual) < PAINT_HUE))

    detail = cv2.blur(logs - expected, (3, 3))
    unlikeness = -(detail @ LUMA) - darkest, _hue(detail)
    is_stray, is_mole, is_paint = find_strays(*unlikeness, trust, features < 0.5, from_eyes > 0.01)
    # Where much has strayed, more lies too faint to be found.
    doubt = float(smoothstep(*_STRAYED_SHARES, plain[is_stray].sum() / (plain.sum() + 1)))
    is_sure = (1 - 0.7 * doubt) * clear_of_wisps(portrait)
    is_sure = np.minimum(is_sure, 1 - (1 - _MARGINAL) * margins)
    is_clear = smoothstep(0.001, 0.006, metres_from(is_stray, PIXEL_METRES))
    trust *= np.max([is_clear, lips, whiskers, 0.6 * smoothstep(0.003, 0, from_eyes)], 0)
    near = np.ones((3, 3), np.uint8)
    limits = _Limits(
        darkest=darkest + 0.01,
        features=features**2,
        whiskers=whiskers,
        is_white=np.maximum(
            cv2.dilate(eyeballs, near), smoothstep(4, 2, pixels_from_teeth(portrait))
        ),
        kept=(1 - folds * (1 - whiskers)) * np.maximum(is_sure, features),
        marks=cv2.dilate(
            np.maximum(is_mole * (1 - creases) * (1 - folds) * is_sure**2, is_paint), near
        ),
    )
    picture = _detail(portrait, density, expected, trust, limits)
    priority = facing.clip(0.2) ** 4 * (portrait.sharpness / 1e3) ** 3
    seen *= _squareness(points, facing) * smoothstep(*_LEGIBLE, np.array(portrait.sharpness))
    return Delit(picture, pixels / SIDE, seen, priority, offsets, zone_weights)


def _drawn(raster: Raster, *values: Array) -> Sequence[Array]:
    """A picture of each of some (H,) values."""
    return cv2.split(raster.interpolate(np.column_stack(values), mean_head().faces))


def _wears(outfit: Outfit, name: str) -> bool:
    return outfit.get(name, "none") != "none"


def _hue(logs: Array) -> Array:
    """(...) how far (..., 3) differences of colour are from grey: in warmth, or in green."""
    red, green, blue = np.moveaxis(logs, -1, 0)
    return np.maximum(np.abs(red - blue), np.abs(green - (red + blue) / 2))


def _trust(portrait: Portrait, raster: Raster, outfit: Outfit) -> tuple[Array, Array]:
    """Pictures from 0 to 1: what the parser leaves of the skin, and its tufts of beard."""
    zones = face_zones()
    beard, frames, eyeballs = _drawn(
        raster, zones.beard.sum(1), zones.glasses, ~mean_head().is_skin
    )
    is_tuft = parsed_beard(portrait, beard)
    trust = skin_trust(portrait, raster.covered, is_tuft | _wears(outfit, "beard") & (beard > 0.5))
    trust *= smoothstep(0.5, 1.5, pixels_from_teeth(portrait))
    if _wears(outfit, "glasses"):  # the parser knows of thin frames, but misses their pixels
        trust *= 1 - frames * smoothstep(0.002, 0.005, metres_from(eyeballs > 0.5, PIXEL_METRES))
    return trust, cv2.blur(is_tuft.astype(np.float32), (5, 5))


def _darkening(samples: Array, is_seen: Array, offsets: Array) -> Array:
    """(3, 3) to add to a full beard's offsets, from how much darker it is than the lit cheeks.

    It leaves so little bare skin that lamps would explain it as shade.
    """
    zones = face_zones()
    bare = samples[is_seen & (zones.beard.sum(1) + zones.lips + zones.eyes + zones.scalp < 0.1)]
    parts = [samples[is_seen & (each > 0.6)] for each in zones.beard.T]
    if not min(map(len, (bare, *parts))):
        return np.zeros(offsets.shape)
    lit = bare[bare @ LUMA >= np.quantile(bare @ LUMA, 0.7)].mean(0)
    more = np.array([np.median(each, 0) for each in parts]) - lit + _JAW_SHADE - offsets
    return more * (more @ LUMA < 0)[:, None]


def _hairiness(offsets: Array, outfit: Outfit) -> Array:
    """(3,) the contrast of the whiskers, given each part of the beard's (3, 3) offsets.

    Whiskers are darker than skin, or greyer. Shade is darker too, but redder. As the sun
    on a chin under a hat is greyer too, the colours decide only where the outfit does not.
    """
    darkness = -offsets @ LUMA
    hairiness = darkness + 2 * (offsets[:, 2] - offsets[:, 0])
    by_colour = smoothstep(*_DARK_BEARD, hairiness[:2].mean())
    is_bearded = _wears(outfit, "beard") if "beard" in outfit else by_colour
    return is_bearded * np.maximum(hairiness, darkness)


def _picture_logs(rgb: Array) -> Array:
    """Orange light leaves skin's blue nearly black, and so noisy. It gets a floor."""
    red = cv2.extractChannel(rgb, 0)
    return cv2.LUT(cv2.max(rgb, cv2.merge([red // 4] * 3)), _LOGS)


def _detail(
    portrait: Portrait, density: float, expected: Array, trust: Array, limits: _Limits
) -> Array:
    """(N, N, 4) the sharp picture beside what is expected, sharpened and limited; and trust."""
    side = int(np.clip(density * SIDE * PIXEL_METRES, SIDE, len(portrait.sharp)))
    logs = _picture_logs(cv2.resize(portrait.sharp, (side, side), interpolation=cv2.INTER_AREA))
    expected, trust, *own = (cv2.resize(each, (side, side)) for each in (expected, trust, *limits))
    detail, photo_pixel = logs - expected, side / SIDE / PIXEL_METRES / portrait.sharpness
    fine = detail - cv2.GaussianBlur(detail, (0, 0), 1.1 * max(photo_pixel, 0.8))
    noise = _NOISE * float(smoothstep(*_NOISY_SHARPNESS, np.array(portrait.sharpness))) + 1e-4
    gains = _SHARPENING - (_SHARPENING + 0.7) / (1 + np.square(fine) @ LUMA / np.float32(noise**2))
    return cv2.merge([*cv2.split(_limited(detail + weighted(fine, gains), _Limits(*own))), trust])


def _limited(detail: Array, limits: _Limits) -> Array:
    """Detail without glare, deep shade, patches of colour, or the eyes' and teeth's white."""
    darkest, features, whiskers, is_white, kept, marks = limits
    luma = detail @ LUMA
    is_lighter = luma > 0
    lightest = np.minimum(0.7 * darkest, _MOST_LIGHTER) + 0.2 * whiskers
    excess = np.square(
        luma / np.where(is_lighter, lightest, darkest + _DARKEST_FEATURE * features)
    )
    gains = kept * np.where(is_lighter, 1 - is_white, 1 + _VEIL * features)
    grey = gains * luma / np.sqrt(np.sqrt(1 + np.square(excess)))
    hues = [channel - luma for channel in cv2.split(detail)]
    most = _MOST_HUE + (features - 0.96 * whiskers**2)
    colourful = (
        kept * (1 - is_white) / np.sqrt(1 + excess / 4 + sum(map(np.square, hues)) / most**2)
    )
    return composite(cv2.merge([grey + colourful * each for each in hues]), detail, marks)


def _squareness(points: Array, facing: Array) -> Array:
    """(H,) from 0 to 1: whether a head shows each vertex squarely enough for its pixels."""
    head = mean_head()
    # A nose's or an eyelid's side is too small for its stretched pixels to show.
    from_nose = np.linalg.norm((head.places - (0, -0.03, 0.09)) * (1, 0.8, 1), axis=1)
    square = smoothstep(0.25, 0.6, facing + 0.7 * smoothstep(0.06, 0.04, from_nose))
    # A turned face's far half is thin, and the near half does better, mirrored.
    left, right = (points[ball].mean(0) for ball in head.eyeballs)
    turn = unit(left - right)[2]  # the sine of the angle by which the left is turned away
    is_far = smoothstep(0.003, 0.02, head.places[:, 0] * np.sign(turn))
    is_far *= smoothstep(0.35, 0.65, abs(turn))
    return square * (1 - is_far) * (1 - 0.7 * face_zones().ears)  # ears are seldom where fitted
