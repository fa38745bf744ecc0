"""Painting the head: the usual complexion in the person's tone, and their portraits' detail."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.body.open_body import open_body
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import composite, mix
from ...perception.face_mesh import BROW_LOOPS
from ..head.face_space import YAW_KNOTS, face_mesh_model, face_space, mean_head
from ..registration.portrait import Portrait
from ..template.body_layout import BodyLayout
from .canvas import FACE_DENSITY, Canvas
from .delighting import LUMA, delit, logs_of
from .face_zones import face_zones
from .levelling import BLACK
from .pictures import weighted
from .projection import Painting

SKIN_ROUGHNESS = 0.58
_OILY_ROUGHNESS, _LIP_ROUGHNESS, _HAIR_ROUGHNESS = 0.48, 0.4, 0.75
_DARK_TO_LIGHT = (85, 150)  # levels of the tone, from one complexion to the other
_SCALP_HAIR = 0.85
_PORES, _STUBBLE = 0.01, 0.16  # the grain of skin; and of hair, as a share of its contrast
_BROW_REACH_METRES = 0.02


def paint_head(
    canvas: Canvas,
    portraits: Sequence[Portrait],
    layout: BodyLayout,
    tone: Array,
    hair: Array | None,
    has_beard: bool,
) -> tuple[Painting, Array]:
    """Paint the head's island in a (3,) tone, with (3,) hair on its scalp unless it is bald.

    Also gives the (V, 3) colours with which the rest of the body goes on from it.
    """
    zones, (light, dark) = face_zones(), face_space().complexions
    complexion = dark + (light - dark) * smoothstep(*_DARK_TO_LIGHT, tone @ LUMA)
    density = FACE_DENSITY / canvas.texel_metres
    evidence = [
        found for each in portraits if (found := delit(each, complexion, has_beard, density))
    ]
    weights = np.array([each.zone_weights * each.priority.max() for each in evidence]).reshape(
        -1, 4, 1
    )
    offsets = (weights * np.reshape([each.zones for each in evidence], (-1, 4, 3))).sum(0) / (
        weights.sum(0) + 1e-6
    )
    from_head = _from_head(layout)

    def painted(*values: Array) -> Array:
        return canvas.interpolate(from_head @ np.column_stack(values))

    detail, confidence = (
        np.zeros((*canvas.raster.face.shape, 3), np.float32),
        np.zeros(canvas.raster.face.shape, np.float32),
    )
    totals = confidence.copy()
    for each in evidence:
        for order, is_mirrored in ((np.s_[:], False), (face_space().mirror, True)):
            places = painted(each.places[order] * len(each.picture) - 0.5)
            seen, priority = cv2.split(painted(each.seen[order], each.priority[order]))
            *channels, trust = cv2.split(
                cv2.remap(each.picture, places, np.empty(0), cv2.INTER_LINEAR)
            )
            sure = seen * trust
            if not is_mirrored:
                own = sure
            else:  # the other half fills this one's gaps
                sure *= 1 - own
            weight = sure * priority
            totals += weight
            detail = composite(detail, cv2.merge(channels), weight / (totals + 1e-12))
            confidence += (1 - confidence) * sure / (1 - is_mirrored * own).clip(1e-3)

    whiskers = zones.beard @ offsets[1:]
    hairiness = (-whiskers @ LUMA).clip(0)
    plain = from_head @ (complexion + np.outer(zones.lips, offsets[0]) + whiskers) + logs_of(tone)
    logs = canvas.interpolate(plain) + weighted(detail, confidence)
    roughness = (_OILY_ROUGHNESS - SKIN_ROUGHNESS) * zones.oily + (
        _LIP_ROUGHNESS - SKIN_ROUGHNESS
    ) * zones.lips
    roughness += (_HAIR_ROUGHNESS - SKIN_ROUGHNESS) * np.maximum(
        smoothstep(0.1, 0.6, hairiness), zones.scalp * (hair is not None)
    )
    on_scalp, near_brow, stubble, roughness = cv2.split(
        painted(zones.scalp, _brow_nearness(), hairiness, roughness)
    )
    grain = np.random.default_rng(0).standard_normal(confidence.shape, np.float32)
    logs += cv2.merge([grain * (_PORES + _STUBBLE * stubble * (1 - 0.7 * confidence))] * 3)
    colours = cv2.exp(logs) - np.float32(BLACK)

    # Where no photo shows skin, there are brows, and hair on the scalp.
    unseen = 1 - smoothstep(0.1, 0.8, confidence)
    is_brow = near_brow > _BROW_REACH_METRES - 0.002
    brow = 0.45 * tone if hair is None else np.minimum((tone + 3 * hair) / 4, 0.75 * tone)
    shares = smoothstep(-0.002, 0.002, near_brow[is_brow] - _BROW_REACH_METRES)
    colours[is_brow] = mix(
        colours[is_brow],
        brow,
        (shares * (1 - confidence[is_brow]) * (0.8 + 0.1 * grain[is_brow])).clip(0, 1),
    )
    plain = np.exp(plain) - BLACK
    if hair is not None:
        plain = mix(plain, hair, _SCALP_HAIR * (from_head @ zones.scalp))
        roots = cv2.merge([np.float32(level) * (1 + 0.05 * grain) for level in hair])
        colours = composite(colours, roots, _SCALP_HAIR * on_scalp * unseen)
    return Painting(colours, roughness=SKIN_ROUGHNESS + roughness), plain


@lru_cache(maxsize=3)
def _from_head(layout: BodyLayout) -> sparse.csr_array:
    """(V, H) to carry values from the face space's head to a model."""
    corners, shares = layout.on_open.corners, layout.on_open.shares
    size = len(corners), len(open_body().template)
    matrix = sparse.csr_array(
        (shares.ravel(), corners.ravel(), np.arange(0, corners.size + 1, 3)), size
    )
    return matrix[:, mean_head().vertices]


@lru_cache(maxsize=1)
def _brow_nearness() -> Array:
    """(H,) `_BROW_REACH_METRES` less the signed distance to a usual brow's edge; 0 far from it."""
    model, places = face_mesh_model(), mean_head().places
    marks = places[model.vertices] + model.offsets[len(YAW_KNOTS) // 2] * (1, -1, 0)
    loops = marks[np.array(BROW_LOOPS)].reshape(2, 2, 5, 3)
    middles = (loops[:, 0] + loops[:, 1, ::-1]) / 2  # from the tails to the heads
    points = np.linspace(middles[:, :-1], middles[:, 1:], 6, axis=2).reshape(-1, 3)
    radii = np.tile(np.interp(range(24), (0, 8, 20, 23), (0.0005, 0.0025, 0.0035, 0.002)), 2)
    distances, nearest = cKDTree(points * (1, 1, 0.3)).query(places * (1, 1, 0.3))
    return (_BROW_REACH_METRES + radii[nearest] - distances).clip(0)
