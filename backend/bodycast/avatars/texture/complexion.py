"""Painting the head: the usual complexion in the person's tone, and their portraits' detail."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.body.open_body import open_body
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import Outfit

from ...geometry.colours import BLACK, composite, logs_of, mix
from ...perception.face_mesh import BROW_LOOPS
from ..head.face_space import YAW_KNOTS, face_mesh_model, face_space, mean_head
from ..registration.portrait import PIXEL_METRES, SIDE, Portrait
from ..template.body_layout import BodyLayout
from .canvas import FACE_DENSITY, Canvas
from .delighting import Delit, delit
from .face_lighting import LUMA
from .face_zones import face_zones
from .pictures import flat, weighted
from .projection import Painting
from .roots import Roots

SKIN_ROUGHNESS = 0.58
_OILY_ROUGHNESS, _LIP_ROUGHNESS, _HAIR_ROUGHNESS = 0.48, 0.4, 0.75
_DARK_TO_LIGHT = (85, 150)  # levels of the tone, from one complexion to the other
_PALEST = logs_of(np.array(248))
_SCALP_HAIR = 0.85
_PORES, _STUBBLE = 0.01, 0.16  # the grain of skin; and of hair, as a share of its contrast
_TEXELS_A_PIXEL = 1.6  # at the nose, that keep all of a portrait's detail
_BROW_REACH_METRES = 0.02
_COPIED = 0.3  # of plain skin's detail, to the other side
_SPARSE = 0.5  # the grain of a hairline
_EVEN_METRES, _MOST_UNEVEN = 0.0025, 0.25  # broader differences between the halves are light


class _Sampled(NamedTuple):
    detail: Array  # (H, W, 3)
    sure: Array  # (H, W)
    priority: Array  # (H, W)


def paint_head(
    canvas: Canvas,
    portraits: Sequence[Portrait],
    layout: BodyLayout,
    tone: Array,
    roots: Roots | None,
    outfit: Outfit,
) -> tuple[Painting, Array]:
    """Paint the head's island in a (3,) tone, with its hair's roots unless it is bald.

    Also gives the (V, 3) colours with which the rest of the body goes on from it.
    """
    zones, (light, dark) = face_zones(), face_space().complexions
    complexion = dark + (light - dark) * smoothstep(*_DARK_TO_LIGHT, tone @ LUMA)
    density = FACE_DENSITY / canvas.texel_metres
    found = (delit(each, complexion, outfit, density) for each in portraits)
    evidence, from_head = [each for each in found if each], _from_head(layout)

    def painted(*values: Array, on: Canvas = canvas) -> Array:
        return on.interpolate(from_head @ np.column_stack(values))

    # A small photo's face has far fewer pixels than the atlas has texels for it.
    pixels = max((len(each.picture) for each in evidence), default=1) / (SIDE * PIXEL_METRES)
    step = int(np.clip(density / pixels / _TEXELS_A_PIXEL, 1, 4))
    coarse, size = canvas.cut(np.s_[::step, ::step]), canvas.raster.face.shape[::-1]
    offsets = _zone_offsets(evidence, tone)
    whiskers = zones.beard @ offsets[1:]
    hairiness, on_scalp = (
        np.linalg.norm(whiskers, axis=1) / 3**0.5,
        0 * zones.scalp if roots is None else roots.density,
    )
    paired = np.max([zones.creases, zones.eyes, smoothstep(0.05, 0.2, hairiness)], 0)
    detail, confidence = _blended(evidence, partial(painted, on=coarse), density / step, paired)
    detail = cv2.resize(detail, size, interpolation=cv2.INTER_CUBIC)
    confidence = cv2.resize(confidence, size)
    roughness = _roughness(np.maximum(smoothstep(0.05, 0.5, hairiness), on_scalp))
    plain = from_head @ (complexion + np.outer(zones.lips, offsets[0]) + whiskers) + logs_of(tone)
    maps = painted(on_scalp, _brow_nearness(), hairiness, roughness - SKIN_ROUGHNESS)
    is_scalp, near_brow, stubble, rougher = cv2.split(maps)
    grain = np.random.default_rng(0).standard_normal(confidence.shape, np.float32)
    logs: Array = canvas.interpolate(plain) + weighted(
        detail, confidence * smoothstep(0.3, 0, is_scalp)
    )
    logs += cv2.merge(
        [grain * (_PORES + _STUBBLE * stubble.clip(max=0.6) * (1 - 0.7 * confidence))] * 3
    )
    logs -= cv2.merge([(logs[..., 0] - _PALEST).clip(0)] * 3)  # clipped, red turns yellow
    colours, plain = cv2.exp(logs) - np.float32(BLACK), np.exp(plain) - BLACK

    # Where no photo shows skin, there are brows, and hair on the scalp.
    brow = 0.45 * tone if roots is None else np.minimum((tone + 3 * roots.colour) / 4, 0.75 * tone)
    shares = smoothstep(-0.002, 0.002, near_brow - _BROW_REACH_METRES) * (1 - confidence)
    colours = composite(colours, flat(brow, grain.shape), shares * (0.8 + 0.1 * grain).clip(0, 1))
    if roots is not None:  # sparse ones are single hairs
        shares = _SCALP_HAIR * (is_scalp + _SPARSE * grain * is_scalp * (1 - is_scalp)).clip(0, 1)
        colours = composite(colours, flat(roots.colour, grain.shape), shares)
        plain = mix(plain, roots.colour, _SCALP_HAIR * (from_head @ on_scalp))
    return Painting(colours, roughness=SKIN_ROUGHNESS + rougher), plain


def _blended(
    evidence: Sequence[Delit], painted: Callable[..., Array], density: float, paired: Array
) -> tuple[Array, Array]:
    """The portraits' (H, W, 3) detail on the canvas, and its (H, W) confidence.

    Features come in pairs, at vertices that are `paired`. A mole or a stray lock does not.
    """
    copied = painted(paired.clip(_COPIED))
    detail = painted(np.zeros(mean_head().places.shape))
    confidence, totals = np.zeros((2, *detail.shape[:2]), np.float32)
    for each in evidence:
        own, mirrored = (_sampled(each, painted, at) for at in (np.s_[:], face_space().mirror))
        _even_out(own, mirrored, density)
        borrowed = (1 - own.sure) * mirrored.sure  # each half fills the other's gaps
        for colours, weight in (
            (own.detail, own.sure * own.priority),
            (weighted(mirrored.detail, copied), borrowed * mirrored.priority),
        ):
            totals += weight
            detail = composite(detail, colours, weight / (totals + 1e-12))
        confidence += (1 - confidence) * (own.sure + borrowed)
    return detail, confidence


def _sampled(evidence: Delit, painted: Callable[..., Array], order: Array | slice) -> _Sampled:
    """Project a portrait onto the canvas. With an `order`, each vertex takes another's place."""
    places = painted(evidence.places[order] * len(evidence.picture) - 0.5)
    seen, priority = cv2.split(painted(evidence.seen[order], evidence.priority[order]))
    picture = cv2.remap(evidence.picture, places, np.empty(0), cv2.INTER_LINEAR)
    return _Sampled(cv2.cvtColor(picture, cv2.COLOR_RGBA2RGB), seen * picture[..., 3], priority)


def _even_out(own: _Sampled, mirrored: _Sampled, density: float) -> None:
    """Keep in each half's detail only the broad marks that both have, where both show.

    A face is nearly alike on its two sides. Its light and its stray hair are not.
    """
    both = own.sure * mirrored.sure
    first, second = (
        cv2.GaussianBlur(
            (each.detail @ LUMA).clip(-_MOST_UNEVEN, _MOST_UNEVEN) * both,
            (0, 0),
            _EVEN_METRES * density,
        )
        for each in (own, mirrored)
    )
    shared = np.clip(
        (first + second) / 2,
        1.3 * np.maximum(first, second).clip(max=0),
        1.3 * np.minimum(first, second).clip(0),
    )
    for half, broad in ((own, first), (mirrored, second)):
        half.detail[:] += cv2.merge([shared - broad] * 3)


def _zone_offsets(evidence: Sequence[Delit], tone: Array) -> Array:
    """(4, 3) of the lips and the beard, from the portraits that show each best."""
    sums, totals = np.zeros((4, 3)), np.full((4, 1), 1e-6)
    for each in evidence:
        weights = each.zone_weights[:, None] * each.priority.max()
        sums, totals = sums + weights * each.zones, totals + weights
    (red, green, blue), *beard = sums / totals
    # Teeth and gloss blur into lips, which are neither paler nor bluer than usual. Nor is a beard.
    lips = np.array([max(red, green), green, min(blue, green + 0.4 * max(red - green, 0))])
    colours = np.minimum.accumulate(logs_of(tone) + beard, 1)
    # Beside skin, a beard that is more yellow than red looks olive.
    hairy = smoothstep(0.05, 0.2, np.linalg.norm(beard, axis=1))
    colours[:, 1] -= hairy * (colours[:, 1] - colours[:, ::2].mean(1)).clip(0)
    # Sun on the lip or the chin hides whiskers, which grow there before they do on the jaws.
    colours[colours @ LUMA > colours[-1] @ LUMA] = colours[-1]
    return np.vstack([lips - max(lips @ LUMA, 0), colours - logs_of(tone)])


def _roughness(hairiness: Array) -> Array:
    """(H,) skin shines on the forehead and the nose, and lips more. Hair does not."""
    zones = face_zones()
    roughness = SKIN_ROUGHNESS + (_OILY_ROUGHNESS - SKIN_ROUGHNESS) * zones.oily
    roughness += (_LIP_ROUGHNESS - roughness) * zones.lips
    return roughness + (_HAIR_ROUGHNESS - roughness) * hairiness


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
