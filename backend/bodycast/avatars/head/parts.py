"""The head's parts: hair, a hat and glasses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bodycast_core.body.model import BodyModel, BodyParams, pose_body
from bodycast_core.records.parsing import Label

from ..registration.stance import Stance
from ..template.lofts import Loft, lofted_part, vertices_of
from ..template.part_mesh import PartMesh
from ..template.regions import regions_of
from ..template.worn import Worn
from .glasses import glasses_lofts
from .hair.building import make_hair
from .head_pose import with_head_on_portrait
from .head_view import HeadView
from .headwear import fit_hat
from .skull import Skull


def head_parts(
    model: BodyModel,
    stances: Sequence[Stance],
    worn: Worn,
    clothes: Sequence[PartMesh] = (),
    cards: bool = True,
    is_hair_chosen: bool = False,
) -> list[PartMesh]:
    """Make any hair, hat and glasses. Long hair lies over the `clothes`."""
    rest = pose_body(model, BodyParams.t_pose(stances[0].params.shape))
    regions = regions_of(stances[0].view.model)
    skull = Skull.of(regions, rest)
    stances = [replace(each, body=with_head_on_portrait(each, each.body)) for each in stances]
    views = [HeadView.of(stance, skull) for stance in stances]
    views.sort(key=lambda each: -each.facing - 3 * each.shown)
    view = views[0]

    def part(label: Label, kind: str, lofts: list[Loft]) -> PartMesh:
        binding, nothing = skull.binding(vertices_of(lofts)), np.zeros(len(model.faces), bool)
        lofts = [replace(loft, points=loft.points + skull.centre) for loft in lofts]
        return lofted_part(label.name.lower(), label, kind, lofts, binding, nothing)

    hat = None if worn.hat == "none" else fit_hat(worn.hat, skull, view)
    hair = make_hair(
        model, skull, views, worn.hair, clothes, hat, is_chosen=is_hair_chosen, cards=cards
    )
    parts = [] if hair is None else [hair]
    if hat is not None:
        parts.append(part(Label.HAT, worn.hat, hat.lofts()))
    if worn.glasses != "none":
        lofts = glasses_lofts(worn.glasses, skull, rest, view)
        parts.append(part(Label.GLASSES, worn.glasses, lofts))
    return parts
