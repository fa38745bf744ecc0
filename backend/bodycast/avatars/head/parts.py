"""The head's parts: teeth, hair, a hat and glasses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, pose_body
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import whole_quads
from bodycast_core.records.parsing import Label

from ..registration.stance import Stance
from ..template.lofts import Binding, Loft, four_largest, lofted_part, nearest_shares, vertices_of
from ..template.part_mesh import PartMesh
from ..template.regions import regions_of
from ..template.worn import Worn
from .glasses import glasses_lofts
from .hair import LEAST_METRES, STYLES, HairVolume, bun_loft, hair_outline, scalp_loft
from .hair_kinds import hair_kind
from .head_view import HeadView
from .headwear import Hat, fit_hat
from .long_hair import USUAL_LENGTHS, HangingHair, Shoulders, fall_loft, lock_lofts, tail_loft
from .skull import Skull, head_shares
from .teeth import make_teeth


def head_parts(
    model: BodyModel,
    stances: Sequence[Stance],
    worn: Worn,
    clothes: Sequence[PartMesh] = (),
    cards: bool = True,
) -> list[PartMesh]:
    """Make the teeth, and any hair, hat and glasses. Long hair lies over the `clothes`."""
    rest = pose_body(model, BodyParams.t_pose(stances[0].params.shape))
    regions = regions_of(stances[0].view.model)
    skull = Skull.of(regions, rest)
    views = [HeadView.of(stance, skull) for stance in stances]
    views.sort(key=lambda each: -each.facing - 3 * each.shown)
    view = views[0]

    def part(
        label: Label, kind: str, lofts: list[Loft], binding: Binding | None = None
    ) -> PartMesh:
        binding = binding or skull.binding(vertices_of(lofts))
        lofts = [replace(loft, points=loft.points + skull.centre) for loft in lofts]
        nothing = np.zeros(len(model.faces), bool)
        return lofted_part(label.name.lower(), label, kind, lofts, binding, nothing)

    parts = [make_teeth(model, rest, regions.landmarks)]
    hat = None if worn.hat == "none" else fit_hat(worn.hat, skull, view)
    seen, (rays, thickness) = HangingHair.of(views), hair_outline(skull, view)
    if (kind := hair_kind(worn.hair, seen, thickness, hat is not None)) != "bald":
        volume = HairVolume(STYLES[kind], rays, thickness)
        shoulders = Shoulders.of(model, skull, clothes)
        lofts = _hair_lofts(kind, skull, volume, seen, shoulders, hat)
        hair = part(Label.HAIR, kind, lofts, _hanging(model, skull, vertices_of(lofts)))
        # Ears would come through hanging hair that a hat presses.
        covers = ~seen.tucked(skull, shoulders) & (kind in USUAL_LENGTHS)
        is_hidden = skull.ear_rims & covers[(skull.places[:, 0] > 0).astype(int)]
        parts.append(replace(hair, hides=whole_quads(model.faces, is_hidden[model.faces].any(1))))
    if hat is not None:
        parts.append(part(Label.HAT, worn.hat, hat.lofts()))
    if worn.glasses != "none":
        lofts = glasses_lofts(worn.glasses, skull, rest, view)
        parts.append(part(Label.GLASSES, worn.glasses, lofts))
    return parts


def _hair_lofts(
    kind: str,
    skull: Skull,
    volume: HairVolume,
    seen: HangingHair,
    shoulders: Shoulders,
    hat: Hat | None,
) -> list[Loft]:
    lofts = [scalp_loft(skull, seen.view, volume, seen.bare_ears(skull))]
    if kind in USUAL_LENGTHS:
        lofts.append(fall_loft(kind, skull, volume, seen, shoulders))
        lofts += lock_lofts(skull, volume, seen, shoulders)
    if hat is not None:
        lofts = [replace(loft, points=_under_hat(loft.points, skull, hat)) for loft in lofts]
    highest = hat.lowest_polar() if hat else 0
    if kind == "bun":
        lofts.append(bun_loft(skull, volume, highest))
    if kind == "ponytail":
        lofts.append(tail_loft(skull, volume, seen, shoulders, highest))
    return lofts


def _under_hat(places: Array, skull: Skull, hat: Hat) -> Array:
    """Press hair onto the skull inside a hat, and let it swell again below the band."""
    below = (-hat.rises(places) - 0.003).clip(0)
    room = 1.5 * LEAST_METRES + 0.6 * below + 8 * below**2
    heights = skull.heights(places)
    # Layers keep their order, as the pressure is soft.
    return skull.surface(places, np.minimum(heights, room * np.tanh(heights / room)))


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
