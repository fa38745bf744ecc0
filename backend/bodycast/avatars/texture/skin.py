"""Painting the body: one tone of skin, the face, the scalp and the underlayer."""

from collections.abc import Sequence

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import Outfit

from ...geometry.colours import likeness, mix
from ...geometry.windows import window_around
from ..head.mouth import CAVITY
from ..template.body_layout import BodyLayout
from ..template.body_parts import EYES, FEET, HANDS
from ..template.forms import SHOULDER_X
from . import underlayer
from .canvas import Canvas
from .complexion import SKIN_ROUGHNESS, paint_head
from .hosiery import find_hosiery
from .levelling import levelled
from .projection import Painting, project_shots
from .roots import Roots
from .shots import Shot
from .strays import find_straps

_BODY_CELL = 0.02  # in a garment's metres: broader changes are light
_CHAIN_METRES, _NECKLACE_X = 0.007, 0.1  # so fine a line, so near the chest's middle, is no tattoo
_BUST_METRES = -0.34  # in the layout's places, which start in the skull
_PALER_LEVELS = 3
_INLAND_METRES = 0.02  # from the edge of what is seen
_EDGE_METRES = 0.003  # the softness of what is painted on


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
    roots: Roots | None,
    underlayer_depth: Array,
    outfit: Outfit,
) -> Painting:
    """Paint the body in a (3,) tone, with its hair's roots unless it is bald."""
    portraits = [shot.portrait for shot in shots if shot.portrait]
    face = canvas.windows[layout.island_names.index("face")]
    head, at_vertices = paint_head(canvas.cut(face), portraits, layout, tone, roots, outfit)
    elsewhere = canvas.without(face)
    colours = elsewhere.interpolate(at_vertices)
    _paint_marks(elsewhere, colours, shots, layout, tone)
    roughness = np.full(colours.shape[:2], SKIN_ROUGHNESS, np.float32)
    colours[face], roughness[face] = head.colours, head.roughness
    layers = [*find_hosiery(shots, tone), (underlayer.COLOUR, underlayer_depth)]
    layers = [(colour, depth / _EDGE_METRES) for colour, depth in layers]
    texels = colours.reshape(-1, 3)
    for colour, opacity in (*layers, (CAVITY, layout.mouth)):
        shares = canvas.interpolate(opacity).ravel()
        painted = np.flatnonzero(shares > 0)
        texels[painted] = mix(texels.take(painted, 0), colour, shares[painted].clip(max=1))
    return Painting(colours, roughness=roughness)


def _paint_marks(
    canvas: Canvas, plain: Array, shots: Sequence[Shot], layout: BodyLayout, tone: Array
) -> None:
    """Add to (H, W, 3) plain skin, in place, the marks that the photos show on it."""
    # The model's fingers and toes are seldom where the photo's are.
    unseen = 1.5 * (layout.shares[:, [*EYES, *HANDS, *FEET]].sum(1) + layout.mouth)
    colours, _, confidence = project_shots(canvas, shots, lambda shot: shot.facing - unseen)
    if not (confidence > 0).any():
        return
    reach = round(_INLAND_METRES / canvas.texel_metres)
    window = window_around(confidence > 0, reach)
    colours, confidence, plain = colours[window], confidence[window], plain[window]
    is_seen, faces = confidence > 0, canvas.raster.face[window]
    x, y, _ = layout.places[canvas.part.faces[:, 0]].T
    is_chest = is_seen & ((np.abs(x) < _NECKLACE_X) & (y > _BUST_METRES)).take(faces)
    side = 2 * round(_CHAIN_METRES / canvas.texel_metres) + 1
    if is_chest.any():
        box = window_around(is_chest, side)
        closed = cv2.morphologyEx(colours[box], cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
        colours[box][is_chest[box]] = closed[is_chest[box]]
    seen = levelled(colours, confidence, tone, _BODY_CELL / canvas.texel_metres, 2)[is_seen]
    # What is unlike skin and near the edge of what was seen is a strap or a lock.
    inland = cv2.blur(confidence, (2 * reach + 1,) * 2)[is_seen]
    # Farther in it is a tattoo, and kept whole. What is like skin is half shadow.
    is_like = likeness(seen, tone, 1.3)
    is_skin = 0.6 * likeness(seen, tone, 0.7) + (1 - is_like) * smoothstep(0.9, 1, inland)
    shares = confidence[is_seen] * is_skin * smoothstep(0.3, 0.8, inland)
    # On the trunk, a strap goes whole.
    is_unlike, is_edge = np.zeros((2, *is_seen.shape), bool)
    across = np.abs(x).take(faces[is_seen])
    is_unlike[is_seen], is_edge[is_seen] = (is_like < 0.5) & (across < SHOULDER_X), inland < 0.85
    shares *= ~find_straps(is_unlike, is_edge)[is_seen]
    # What is paler than the skin is glare, or the scan's guess at what a strap or a chain hid.
    plain[is_seen] = mix(plain[is_seen], np.minimum(seen, plain[is_seen] + _PALER_LEVELS), shares)
