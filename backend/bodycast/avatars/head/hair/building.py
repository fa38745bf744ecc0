"""Making the hair's part: choosing its style, fitting it, laying its cards and binding it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from bodycast_core.body.model import BodyModel
from bodycast_core.geometry.meshes import whole_quads
from bodycast_core.records.parsing import UNLABELLED, Label

from ...template.hair_cards import STRAND_STRETCH
from ...template.lofts import lofted_part, vertices_of
from ...template.part_mesh import PartMesh
from ..head_view import HeadView
from ..headwear import Hat
from ..skull import Skull
from .binding import hair_binding
from .cards import lay_cards, with_cards
from .contacts import CARD_EDGE_METRES, covered_ears, pressed, settled
from .hanging import USUAL_LENGTHS, fall_tresses, tail_tress
from .kinds import hair_kind, is_balding
from .lengths import HangingHair, Shoulders
from .outline import fit_outline
from .picture import HairPicture
from .scalp import HairVolume, bun_tress, forehead_of, hair_outline, ring_tress, scalp_tress
from .styles import STYLES, Tress

_SHORT_KINDS = {"buzzed", "short", "afro", "bun", "ponytail"}
_WAVE_DEPTH_METRES = 0.008  # of the waviest hair that has no ringlets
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
    found = hair_kind(said, seen, outline, picture.curliness, hat is not None)
    if (kind := said if is_chosen else found) == "bald":
        return None
    if not _is_alike(kind, found):  # then the photo has nothing to say of its shape
        views, picture = [_blank(views[0])], _blank(picture)
        seen = HangingHair.of(views, picture, skull, shoulders)
        outline = hair_outline(skull, views[0])
    style = STYLES[kind]
    if kind in ("bob", "long"):
        waviness = max(picture.curliness or 0, said == "curly")
        style = replace(style, waves=_WAVE_DEPTH_METRES * waviness)
    tresses = _tresses(kind, skull, HairVolume(style, *outline), seen, shoulders, hat)
    lies = any(each.side or each.name == "tail" for each in tresses)
    bind = partial(hair_binding, model, skull, shoulders=shoulders.level if lies else None)
    binding = bind(vertices_of(tresses))
    inset = cards * (1.3 * style.cards.lift + CARD_EDGE_METRES)
    tresses = fit_outline(tresses, binding.weights, skull, picture, style, inset)
    tresses = [shoulders.draped(pressed(each, skull, hat)) for each in tresses]

    hides = whole_quads(model.faces, covered_ears(tresses, skull)[model.faces].any(1))
    placed = [replace(each, points=each.points + skull.centre) for each in tresses]
    hair = lofted_part("hair", Label.HAIR, kind, placed, binding, hides)
    hair = replace(hair, uv=hair.uv * (1 if kind in ("afro", "buzzed") else STRAND_STRETCH))
    if not cards:
        return hair
    laid = lay_cards(tresses, binding.weights, style.cards, picture)
    laid = settled(laid, skull, shoulders, hat)
    return with_cards(hair, laid, skull.centre, bind(laid.points.reshape(-1, 3)))


def _is_alike(chosen: str, found: str) -> bool:
    """Whether hair of one kind can have the other's outline."""
    kinds = {chosen, found}
    is_curled = bool(kinds & {"curly", "locs"}) and kinds <= USUAL_LENGTHS.keys()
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
    return [pressed(each, skull, hat) for each in tresses]
