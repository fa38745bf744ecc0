"""Making the hair's part: choosing its style, fitting it, laying its cards and binding it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import whole_quads
from bodycast_core.records.parsing import Label

from ...template.hair_cards import STRAND_STRETCH
from ...template.lofts import Binding, four_largest, lofted_part, nearest_shares, vertices_of
from ...template.part_mesh import PartMesh
from ..head_view import HeadView
from ..headwear import Hat
from ..skull import Skull, head_shares
from .cards import Cards, lay_cards, with_cards
from .hanging import USUAL_LENGTHS, fall_tresses, tail_tress
from .kinds import hair_kind
from .lengths import HangingHair, Shoulders
from .outline import fit_outline
from .picture import HairPicture
from .scalp import HairVolume, bun_tress, forehead_of, hair_outline, scalp_tress
from .styles import LEAST_METRES, STYLES, Tress


def make_hair(
    model: BodyModel,
    skull: Skull,
    views: Sequence[HeadView],
    said: str,
    clothes: Sequence[PartMesh],
    hat: Hat | None,
    cards: bool,
) -> PartMesh | None:
    """Make hair of the kind that the best view shows, or else the parser said; None if bald."""
    shoulders = Shoulders.of(model, skull, clothes)
    whole = next((each for each in views if not each.stance.is_close_up), views[0])
    picture = HairPicture.of(whole.stance, skull, model, clothes)
    seen = HangingHair.of(views, picture, skull, shoulders)
    rays, thickness = hair_outline(skull, views[0])
    if (kind := hair_kind(said, seen, thickness, hat is not None)) == "bald":
        return None
    style = STYLES[kind]
    tresses = _tresses(kind, skull, HairVolume(style, rays, thickness), seen, shoulders, hat)
    binding = _hanging(model, skull, vertices_of(tresses))
    inset = style.cards.lift if cards else 0
    tresses = fit_outline(tresses, binding.weights, skull, picture, style.play, inset)
    tresses = [shoulders.draped(_pressed(each, skull, hat)) for each in tresses]

    # Ears would come through hanging hair that a hat presses.
    covers = ~seen.tucked & (kind in USUAL_LENGTHS)
    is_hidden = skull.ear_rims & covers[(skull.places[:, 0] > 0).astype(int)]
    hides = whole_quads(model.faces, is_hidden[model.faces].any(1))
    placed = [replace(each, points=each.points + skull.centre) for each in tresses]
    hair = lofted_part("hair", Label.HAIR, kind, placed, binding, hides)
    hair = replace(hair, uv=hair.uv * (1 if style.curls else STRAND_STRETCH))
    if not cards:
        return hair
    laid = _settled(lay_cards(tresses, binding.weights, style.cards, picture), skull, hat)
    places = np.vstack([vertices_of(tresses), laid.points.reshape(-1, 3)])
    return with_cards(hair, laid, skull.centre, _hanging(model, skull, places))


def _tresses(
    kind: str,
    skull: Skull,
    volume: HairVolume,
    seen: HangingHair,
    shoulders: Shoulders,
    hat: Hat | None,
) -> list[Tress]:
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


def _settled(cards: Cards, skull: Skull, hat: Hat | None) -> Cards:
    """Lay the cards that overhang the hairline on the skin, and keep all out of a hat."""
    points, islands = cards.points, cards.islands
    heights = skull.heights(points)
    is_on_head = (points[..., 1] > -0.07 * skull.size) & (heights < 0.001)
    heights[is_on_head] = 0.001 + 0.05 * heights[is_on_head].clip(-0.01)
    if hat is None:
        return Cards(skull.surface(points, heights), islands)
    rises = hat.rises(points)
    heights = np.minimum(
        heights, 2 * LEAST_METRES + 3 * (-rises).clip(0) + 30 * (-rises).clip(0) ** 2
    )
    is_shown = rises.min((1, 2)) < -0.005
    return Cards(skull.surface(points, heights)[is_shown], islands[is_shown])


def _hanging(model: BodyModel, skull: Skull, places: Array) -> Binding:
    """Bind hair to the head, and gradually, on its way down, to the neck and the trunk."""
    rigid = skull.binding(places)
    x, y, _ = skull.places.T
    is_head = head_shares(model) > 0.3
    trunk = np.flatnonzero(~is_head & (np.abs(x) < 0.1) & (y > -0.7) & (y < -0.12))
    lying = smoothstep(-0.05 * skull.size, -0.24 * skull.size, places[:, 1])[:, None]
    on_trunk = nearest_shares(places, skull.places[trunk])
    weights = (1 - lying) * rigid.weights + lying * (on_trunk @ model.weights[trunk])
    shares = sparse.hstack([rigid.shares * (1 - lying), on_trunk * lying], "csr")
    return Binding(four_largest(weights), np.append(rigid.sources, trunk), shares)
