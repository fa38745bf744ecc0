"""Making the hair's part: choosing its style, fitting it, laying its cards and binding it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.skeleton import JOINT, MOVES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import grid_faces, whole_quads
from bodycast_core.records.parsing import UNLABELLED, Label

from ....geometry.raster import rasterize
from ...template.hair_cards import STRAND_STRETCH, STRANDLESS_KINDS
from ...template.lofts import Binding, four_largest, lofted_part, nearest_shares, vertices_of
from ...template.part_mesh import PartMesh
from ..head_view import HeadView
from ..headwear import Hat
from ..skull import Skull
from .cards import Cards, lay_cards, with_cards
from .hanging import USUAL_LENGTHS, fall_tresses, tail_tress
from .kinds import hair_kind, is_balding
from .lengths import HangingHair, Shoulders
from .outline import fit_outline
from .picture import HairPicture
from .scalp import HairVolume, bun_tress, forehead_of, hair_outline, ring_tress, scalp_tress
from .styles import LEAST_METRES, STYLES, Tress

_SHORT_KINDS = {"buzzed", "short", "afro", "bun", "ponytail"}
_CARD_EDGE_METRES = 0.002  # by which a flat card stands off the round hair
_EAR_METRES = 0.004  # the cells in which hair is seen to cover an ear
_FREE_METRES = -0.03  # from the eyes: lower hair leaves the head
_LYING_METRES = 0.045  # below the shoulders' top, where it has come to follow the trunk
_Seen = TypeVar("_Seen", HeadView, HairPicture)


def make_hair(
    model: BodyModel,
    skull: Skull,
    views: Sequence[HeadView],
    said: str,
    clothes: Sequence[PartMesh],
    hat: Hat | None,
    *,
    is_chosen: bool,
    cards: bool,
) -> PartMesh | None:
    """Make hair of the kind said, or None if bald. The views may overrule one that is not chosen.

    The first view is the best.
    """
    shoulders = Shoulders.of(model, skull, clothes)
    whole = next((each for each in views if not each.stance.is_close_up), views[0])
    picture = HairPicture.of(whole.stance, skull, model, clothes)
    seen, outline = HangingHair.of(views, picture, skull, shoulders), hair_outline(skull, views[0])
    found = hair_kind(said, seen, outline[1], picture.curliness, hat is not None)
    if (kind := said if is_chosen else found) == "bald":
        return None
    if not _is_alike(kind, found):  # then the photo has nothing to say of its shape
        views, picture = [_blank(views[0])], _blank(picture)
        seen = HangingHair.of(views, picture, skull, shoulders)
        outline = hair_outline(skull, views[0])
    style = STYLES[kind]
    tresses = _tresses(kind, skull, HairVolume(style, *outline), seen, shoulders, hat)
    lies = any(each.side or each.name == "tail" for each in tresses)
    bind = partial(_binding, model, skull, lying=shoulders.level - _LYING_METRES if lies else None)
    binding = bind(vertices_of(tresses))
    inset = cards * (1.3 * style.cards.lift + _CARD_EDGE_METRES)
    tresses = fit_outline(tresses, binding.weights, skull, picture, style, inset)
    tresses = [shoulders.draped(_pressed(each, skull, hat)) for each in tresses]

    hides = whole_quads(model.faces, _covered_ears(tresses, skull)[model.faces].any(1))
    placed = [replace(each, points=each.points + skull.centre) for each in tresses]
    hair = lofted_part("hair", Label.HAIR, kind, placed, binding, hides)
    hair = replace(hair, uv=hair.uv * (1 if kind in STRANDLESS_KINDS else STRAND_STRETCH))
    if not cards:
        return hair
    laid = _settled(
        lay_cards(tresses, binding.weights, style.cards, picture), skull, shoulders, hat
    )
    return with_cards(hair, laid, skull.centre, bind(laid.points.reshape(-1, 3)))


def _is_alike(chosen: str, found: str) -> bool:
    """Whether hair of one kind can have the other's outline."""
    kinds = {chosen, found}
    is_curled = "curly" in kinds and kinds <= USUAL_LENGTHS.keys()
    return chosen == found or is_curled or kinds <= _SHORT_KINDS


def _blank(seen: _Seen) -> _Seen:
    return replace(seen, classes=np.full_like(seen.classes, UNLABELLED))


def _tresses(
    kind: str,
    skull: Skull,
    volume: HairVolume,
    seen: HangingHair,
    shoulders: Shoulders,
    hat: Hat | None,
) -> list[Tress]:
    if kind == "buzzed" and is_balding(seen.view):
        return [ring_tress(skull)]
    forehead, hangs = forehead_of(skull, seen.view), kind in USUAL_LENGTHS
    tresses = [scalp_tress(skull, forehead, volume, seen.bare_ears, hangs)]
    highest = hat.lowest_polar() if hat else 0
    if hangs:
        tresses += fall_tresses(kind, skull, forehead, volume, seen, shoulders)
    if kind == "bun":
        tresses.append(bun_tress(skull, volume, highest))
    if kind == "ponytail":
        tresses.append(tail_tress(skull, volume, seen, shoulders, highest))
    return [_pressed(each, skull, hat) for each in tresses]


def _pressed(tress: Tress, skull: Skull, hat: Hat | None) -> Tress:
    if hat is None or tress.name in ("bun", "tail"):  # those are below the band
        return tress
    return replace(tress, points=_under_hat(tress.points, skull, hat))


def _under_hat(places: Array, skull: Skull, hat: Hat) -> Array:
    """Press hair onto the skull inside a hat, and let it swell again below the band."""
    below = (-hat.rises(places) - 0.003).clip(0)
    room = 1.5 * LEAST_METRES + 0.6 * below + 8 * below**2
    heights = skull.heights(places)
    # Layers keep their order, as the pressure is soft.
    return skull.surface(places, np.minimum(heights, room * np.tanh(heights / room)))


def _settled(cards: Cards, skull: Skull, shoulders: Shoulders, hat: Hat | None) -> Cards:
    """Keep cards out of the skin, the clothes and a hat. Those that a hat hides are dropped."""
    points, sides = cards.points.copy(), cards.sides[:, None, None]
    for side in (1, -1):
        is_lying = (sides == side) & (points[..., 1] < 0.7 * shoulders.level)
        clear = shoulders.reach(side, points[is_lying]) - _CARD_EDGE_METRES
        points[is_lying, 2] = side * np.maximum(side * points[is_lying, 2], clear)
    heights, is_shown = skull.heights(points), np.ones(len(points), bool)
    is_sunk = (points[..., 1] > -0.07 * skull.size) & (heights < _CARD_EDGE_METRES)
    heights[is_sunk] = _CARD_EDGE_METRES + 0.05 * heights[is_sunk].clip(-0.01)
    if hat is not None:
        below = (-hat.rises(points)).clip(0)
        heights = np.minimum(heights, 2 * LEAST_METRES + 3 * below + 30 * below**2)
        is_shown = below.max((1, 2)) > 0.005
    points = skull.surface(points, heights)
    return Cards(points[is_shown], cards.islands[is_shown], cards.sides[is_shown])


def _covered_ears(tresses: list[Tress], skull: Skull) -> Array:
    """(V,) the rims of ears that a fall covers from the side. They might come through it."""
    is_hidden, corner = np.zeros_like(skull.ear_rims), np.array([-0.1, -0.1])
    for fall in (each for each in tresses if each.name == "fall"):
        outside = fall.points[fall.outside]
        places, faces = outside.reshape(-1, 3), grid_faces(*outside.shape[:2])
        for sign in (-1, 1):
            is_ear = skull.ear_rims & (sign * skull.places[:, 0] > 0)
            cells, ears = (
                (p[:, 1:] - corner) / _EAR_METRES for p in (places, skull.places[is_ear])
            )
            depth = rasterize(cells, 1 - sign * places[:, 0], faces, (50, 50)).depth
            columns, rows = ears.astype(int).clip(0, 49).T
            is_hidden |= is_ear & (depth[rows, columns] < 1).all()
    return is_hidden


def _binding(model: BodyModel, skull: Skull, places: Array, lying: float | None) -> Binding:
    """Bind hair to the head; and gradually to the trunk, if it is `lying` there below a level."""
    rigid = skull.binding(places)
    if lying is None:
        return rigid
    x, y, _ = skull.places.T
    is_trunk = model.weights[:, MOVES[JOINT["neck"]] > 0].sum(1) < 0.3
    trunk = np.flatnonzero(is_trunk & (np.abs(x) < 0.1) & (y > -0.7) & (y < -0.12))
    way = ((places[:, 1] - _FREE_METRES) / (lying - _FREE_METRES)).clip(0, 1)
    share = (way + smoothstep(0, 1, way))[:, None] / 2
    on_trunk = nearest_shares(places, skull.places[trunk])
    weights = (1 - share) * rigid.weights + share * (on_trunk @ model.weights[trunk])
    shares = sparse.hstack([rigid.shares * (1 - share), on_trunk * share], "csr")
    return Binding(four_largest(weights), np.append(rigid.sources, trunk), shares)
