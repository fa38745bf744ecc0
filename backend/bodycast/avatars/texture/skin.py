"""Painting the body: one tone of skin, the face, the scalp, the eyes and the underlayer."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import likeness, local_mean, mix, push_pull_fill
from ...geometry.raster import Raster
from ..template.body_layout import BodyLayout
from ..template.charts import EYES, FEET, HANDS, PART
from ..template.hairline import ears, scalp
from . import underlayer
from .accessories import cavity_colour
from .canvas import Canvas, Window
from .eyeballs import eye_colours, paint_eyeball
from .hosiery import find_hosiery
from .levelling import BLACK, levelled
from .projection import Painting, project_shots
from .shots import Shot

_DEFAULT_TONE = np.array([190.0, 150.0, 128.0])
_LIPS = np.array([0.88, 0.7, 0.72])  # times the skin
_BODY_CELL, _FACE_CELL = 0.02, 0.1  # in a garment's metres: broader changes are light
_FACE_LEVELLING = 0.6  # the rest is the face's own colouring
_DARKEST = 0.6  # of the cheeks' red: darker skin lies in shadow, or under tights
_EDGE_METRES = 0.003  # the softness of what is painted on
_SCALP_HAIR = 0.85


def skin_tone(shots: Sequence[Shot]) -> Array:
    """(3,) from pixels of skin alone: halfway between the cheeks' and the commonest.

    Without a face it is the best lit, as the little skin that shows may be in a collar's shadow.
    """
    for shot in shots:
        x, y, z = cv2.split(shot.rest_points)
        is_cheek = (z > 0.04) & (np.abs(x) < 0.05) & (np.abs(y + 0.035) < 0.017)
        if (cheeks := shot.colour(shot.trust * is_cheek / 3)) is not None:
            others = shot.colour(shot.rgb[..., 0] * shot.gains[0] > _DARKEST * cheeks[0])
            return cheeks if others is None else (cheeks + others) / 2
    for shot in shots:
        red = shot.rgb[..., 0]
        if shot.is_own.any():
            tone = shot.colour(red >= np.quantile(red[shot.is_own], 0.75))
            if tone is not None:
                return tone
    return _DEFAULT_TONE


def seen_bare(shots: Sequence[Shot]) -> Array:
    """(V,) whether a photo shows skin at each of the body's vertices."""
    is_bare = np.zeros(len(shots[0].places), bool)
    for shot in shots:
        size = np.array(shot.is_own.shape[::-1])
        columns, rows = (shot.places * size).astype(int).clip(0, size - 1).T
        apart = np.linalg.norm(shot.rest_points[rows, columns] - shot.rest_vertices, axis=1)
        is_bare |= shot.is_own[rows, columns] & (apart < 0.02)
    return is_bare


def paint_body(
    canvas: Canvas,
    shots: Sequence[Shot],
    layout: BodyLayout,
    tone: Array,
    hair: Array | None,
    underlayer_depth: Array,
) -> Painting:
    """Paint the body in a (3,) tone, with (3,) hair on its scalp unless it is bald."""
    colours, _, confidence = project_shots(canvas, shots, lambda shot: _facing(layout, shot))
    names = layout.island_names
    face = canvas.windows[names.index("face")]
    on_head = layout.shares[:, PART["head"]] * (1 - ears(layout.places))
    on_scalp = on_head * scalp(layout.places) * (0 if hair is None else _SCALP_HAIR)
    plain = canvas.interpolate(mix(tone, tone if hair is None else hair, on_scalp))
    painted_face = _paint_face(_cut(canvas, face), shots, layout, plain[face], tone, hair)
    # Off the face, what is unlike skin and near the edge of what was seen is a strap or a lock.
    colours = levelled(colours, confidence, tone, _BODY_CELL / canvas.texel_metres, 2)
    confidence[face] = 0
    is_seen, width = confidence > 0, 2 * round(0.02 / canvas.texel_metres) + 1
    inland = cv2.blur(confidence, (width, width))[is_seen]
    # Farther in it is a tattoo, and kept whole. What is like skin is half shadow.
    is_like = likeness(colours[is_seen], tone, 1.3)
    is_skin = 0.6 * likeness(colours[is_seen], tone, 0.7)
    is_skin += (1 - is_like) * smoothstep(0.9, 1, inland)
    shares = confidence[is_seen] * is_skin * smoothstep(0.3, 0.8, inland)
    plain[is_seen] = mix(plain[is_seen], colours[is_seen], shares)
    plain[face] = painted_face
    layers = [*find_hosiery(shots), (underlayer.COLOUR, underlayer_depth)]
    layers = [(colour, depth / _EDGE_METRES) for colour, depth in layers]
    for colour, opacity in (*layers, (cavity_colour(tone), layout.mouth)):
        shares = canvas.interpolate(opacity)
        is_painted = shares > 0
        plain[is_painted] = mix(plain[is_painted], colour, shares[is_painted].clip(max=1))
    is_eye = (layout.shares[:, EYES].sum(1) > 0.99)[canvas.part.faces[:, 0]]
    white, iris = eye_colours(shots, is_eye, tone)
    for name, window in zip(names, canvas.windows, strict=True):
        if name.endswith("_eye"):
            plain[window] = paint_eyeball(_cut(canvas, window), white, iris)
    return Painting(plain)


def _paint_face(
    canvas: Canvas,
    shots: Sequence[Shot],
    layout: BodyLayout,
    plain: Array,
    tone: Array,
    hair: Array | None,
) -> Array:
    """The head's island: the photo's face, then its other half, then plain brows and lips."""
    (colours, _, confidence), (mirrored, _, other) = (
        project_shots(canvas, shots, lambda shot: _facing(layout, shot), vertices)
        for vertices in (np.s_[:], layout.mirror)
    )
    cell = _FACE_CELL / canvas.texel_metres
    # The halves are lit differently: where both show, that ratio is known, and both meet halfway.
    few, size = np.s_[::4, ::4], confidence.shape[::-1]
    ratios = np.log((mirrored[few] + BLACK) / (colours[few] + BLACK))
    both = (confidence * other)[few]
    gains = np.exp(cv2.blur(local_mean(ratios, both, cell / 24), (5, 5)) / 2)
    gains = cv2.resize(gains, size)
    borrowed = (1 - confidence) * other
    confidence = confidence + borrowed
    colours = mix(
        (colours + BLACK) * gains, (mirrored + BLACK) / gains, borrowed / (confidence + 1e-6)
    )
    colours = (colours - BLACK).clip(0)
    x, y, z = layout.places.T
    is_face = smoothstep(0.0, 0.04, z - 0.2 * np.abs(x)) * smoothstep(-0.14, -0.11, y)
    regions = canvas.interpolate(np.column_stack([is_face, scalp(layout.places)]))
    is_face, is_scalp = cv2.split(regions)
    shares = 1 - (1 - _FACE_LEVELLING) * is_face
    colours = mix(colours, levelled(colours, confidence, tone, cell, 1.2), shares)
    # Beside the face and on the neck, what is unlike skin is a collar, an earring or a shadow.
    confidence *= np.maximum(np.maximum(is_face, is_scalp), likeness(colours, tone, 0.6))

    landmarks = layout.places[layout.face_vertices]
    brow = 0.45 * tone if hair is None else (tone + 2 * hair) / 3
    for lines, colour, metres in (
        ((np.r_[17:22], np.r_[22:27]), brow, 0.0045),
        ((np.r_[36:40], np.r_[42:46]), 0.45 * tone, 0.0025),
        ((np.r_[60:65], np.r_[60, 67, 66, 65, 64]), tone * _LIPS, 0.009),
    ):
        ends = [(landmarks[line[:-1]], landmarks[line[1:]]) for line in lines]
        points = np.vstack([np.linspace(*each, 5).reshape(-1, 3) for each in ends])
        distances = cKDTree(points).query(layout.places, distance_upper_bound=0.02)[0]
        near = canvas.interpolate(0.02 - np.minimum(distances, 0.02))
        is_near = near > 0.02 - metres
        shares = smoothstep(0.02 - metres, 0.02 - metres / 3, near[is_near])
        plain[is_near] = mix(plain[is_near], colour, shares)
    # What was seen fades into the guess over some centimetres.
    width = 2 * round(cell / 16) + 1
    nearness = smoothstep(0.03, 0.6, cv2.stackBlur(confidence[few].copy(), (width, width)))
    spread = push_pull_fill(colours[few], confidence[few] ** 2)
    guess = mix(plain, cv2.resize(spread, size), cv2.resize(nearness, size))
    return mix(guess, colours, confidence)


def _facing(layout: BodyLayout, shot: Shot) -> Array:
    """(V,) how squarely a photo shows the body, as far as its pixels may be used."""
    places, on_head = layout.places, layout.shares[:, PART["head"]]
    # A nose's or an eyelid's side is too small for its stretched pixels to show.
    features = smoothstep(0.075, 0.05, np.linalg.norm(places - (0, -0.03, 0.09), axis=1))
    features *= smoothstep(0.055, 0.03, np.abs(places[:, 0]))
    # The model's ears, fingers and toes are seldom where the photo's are.
    facing = shot.facing + on_head * (0.6 * features - 0.05 * scalp(places) - 0.5 * ears(places))
    facing -= 1.5 * (layout.shares[:, [*EYES, *HANDS, *FEET]].sum(1) + layout.mouth)
    # A turned face's far half is thin and borders on hair; the near half, mirrored, does better.
    cheeks = (on_head > 0.9) & (places[:, 2] > 0.04)
    left, right = (shot.facing[cheeks & (sign * places[:, 0] > 0.02)].mean() for sign in (1, -1))
    is_far = smoothstep(0.008, 0.03, places[:, 0] * np.sign(right - left))
    return facing - on_head * is_far * smoothstep(0.25, 0.5, abs(right - left))


def _cut(canvas: Canvas, window: Window) -> Canvas:
    """One island of a canvas, to project onto and to interpolate on."""
    layers = canvas.raster.face, canvas.raster.depth, canvas.raster.barycentric
    return replace(canvas, raster=Raster(*(each[window].copy() for each in layers)))
