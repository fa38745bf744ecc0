"""Painting the head's island: the photo's face, then its other half, then plain features."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit

from ...geometry.colours import composite, likeness, local_mean, mix, push_pull_fill
from ..template.body_layout import BodyLayout
from ..template.body_parts import EYES, FEET, HANDS, PART
from ..template.hairline import ears, scalp
from .canvas import Canvas
from .levelling import BLACK, calming, levelled
from .pictures import flat
from .projection import project_shots
from .shots import Shot

_LIPS = np.array([0.88, 0.7, 0.72])  # times the skin
_CELL = 0.1  # in a garment's metres, about 4 cm of the face: broader changes are light
_LEVELLING = 0.6  # the rest is the face's own colouring
_CHEEK_CONTRAST = 0.13  # of the skin's brightness: the most, toward the face's edge
_REACH_METRES = 0.02  # of any plain feature
_FEW = np.s_[::4, ::4]


def paint_face(
    canvas: Canvas,
    shots: Sequence[Shot],
    layout: BodyLayout,
    plain: Array,
    tone: Array,
    hair: Array | None,
) -> Array:
    """(H, W, 3) over a plain painting of the island, given the skin's and any hair's colours."""
    cell, tone = _CELL / canvas.texel_metres, tone.astype(np.float32)
    colours, confidence = _both_halves(canvas, shots, layout, cell)
    x, y, z = layout.places.T
    face = smoothstep(0.0, 0.04, z - 0.2 * np.abs(x)) * smoothstep(-0.14, -0.11, y)
    cheeks = smoothstep(0.028, 0.042, np.abs(x)) * smoothstep(-0.008, -0.02, y)
    chin = (z > 0.06) & (np.abs(y + 0.098) < 0.01)
    regions = np.column_stack([face, scalp(layout.places), cheeks, chin])
    is_face, is_scalp, is_cheek, is_chin = cv2.split(canvas.interpolate(regions))
    shares = 1 - (1 - _LEVELLING) * is_face
    colours = composite(colours, levelled(colours, confidence, tone, cell, 1.2), shares)
    # Beside the face and on the neck, what is unlike skin is a collar, an earring or a shadow.
    is_like = likeness(colours, tone, 0.6)
    is_shaven = np.array(np.average(is_like, weights=is_chin * confidence + 1e-9))
    confidence *= np.maximum(np.maximum(is_face, is_scalp), is_like)
    # On a cheek it is a lock of hair, unless the chin has a beard.
    excess = 1 - calming(colours - tone, _CHEEK_CONTRAST * (tone.max() + BLACK))
    excess *= _is_hair_or_light(colours - tone, tone, hair)
    colours = composite(
        colours,
        flat(tone, excess.shape),
        excess * is_cheek * float(smoothstep(0.4, 0.7, is_shaven)),
    )
    # What was seen fades into the guess over some centimetres.
    width, size = 2 * round(cell / 16) + 1, confidence.shape[::-1]
    nearness = smoothstep(0.03, 0.6, cv2.stackBlur(confidence[_FEW].copy(), (width, width)))
    spread = push_pull_fill(colours[_FEW], confidence[_FEW] ** 2)
    guess = _with_features(canvas, layout, plain, tone, hair)
    guess = composite(guess, cv2.resize(spread, size), cv2.resize(nearness, size))
    return composite(guess, colours, confidence)


def _is_hair_or_light(departures: Array, tone: Array, hair: Array | None) -> Array:
    """(H, W) whether departures from the skin lie toward the hair, shade or glare: no marks."""
    directions = unit(np.array([tone, tone if hair is None else hair - tone], np.float32))
    along = np.abs(departures @ directions.T).max(2)
    return smoothstep(0.8, 0.92, along / (np.linalg.norm(departures, axis=2) + 1e-6))


def body_facing(layout: BodyLayout, shot: Shot) -> Array:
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


def _both_halves(
    canvas: Canvas, shots: Sequence[Shot], layout: BodyLayout, cell: float
) -> tuple[Array, Array]:
    """(H, W, 3) colours and their confidence, with each half's gaps filled from the other."""
    (colours, _, confidence), (mirrored, _, other) = (
        project_shots(canvas, shots, lambda shot: body_facing(layout, shot), vertices)
        for vertices in (np.s_[:], layout.mirror)
    )
    # The halves are lit differently: where both show, that ratio is known, and they meet halfway.
    colours, mirrored = colours + BLACK, mirrored + BLACK
    ratios = np.log(mirrored[_FEW] / colours[_FEW])
    ratios = cv2.blur(local_mean(ratios, (confidence * other)[_FEW], cell / 24), (5, 5))
    gains = cv2.resize(np.exp(ratios / 2), confidence.shape[::-1])
    borrowed = (1 - confidence) * other
    confidence = confidence + borrowed
    colours = composite(colours * gains, mirrored / gains, borrowed / (confidence + 1e-6))
    return (colours - BLACK).clip(0), confidence


def _with_features(
    canvas: Canvas, layout: BodyLayout, plain: Array, tone: Array, hair: Array | None
) -> Array:
    """Draw brows, lashes and lips, for a face that no photo shows or that glasses hide."""
    painting, landmarks = plain.copy(), layout.places[layout.face_vertices]
    brow = 0.45 * tone if hair is None else (tone + 2 * hair) / 3
    for lines, colour, metres in (
        ((np.r_[17:22], np.r_[22:27]), brow, 0.0045),
        ((np.r_[36:40], np.r_[42:46]), 0.45 * tone, 0.0025),
        ((np.r_[60:65], np.r_[60, 67, 66, 65, 64]), tone * _LIPS, 0.009),
    ):
        ends = [(landmarks[line[:-1]], landmarks[line[1:]]) for line in lines]
        points = np.vstack([np.linspace(*each, 5).reshape(-1, 3) for each in ends])
        distances = cKDTree(points).query(layout.places, distance_upper_bound=_REACH_METRES)[0]
        distances = _REACH_METRES - canvas.interpolate((_REACH_METRES - distances).clip(0))
        is_near = distances < metres
        shares = smoothstep(metres, metres / 3, distances[is_near])
        painting[is_near] = mix(painting[is_near], colour, shares)
    return painting
