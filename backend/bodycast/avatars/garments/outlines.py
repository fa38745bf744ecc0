"""How freely a body and its clothes may move to meet the photos' outlines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, pose_body
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import Label

from ..registration.outline_icp import Surface, fit_outlines
from ..registration.stance import Stance
from ..template.forms import ANKLE, ARM, CROTCH, body_places, reach_of
from ..template.part_mesh import PartMesh
from ..template.regions import regions_of
from .sewing import Garment

_BARE = (Label.SKIN, Label.SOCKS, Label.GLOVES, Label.SHOES)
_GIRTH_METRES = 0.004  # the spread of a limb's radius about the fit's
_CLOTH_METRES, _CLOTH_SHARE = 0.008, 0.2  # that of a garment's, and the share of its room in it
_MOST_SPREADS = 3.0
_UNEVEN_METRES = 0.008


@dataclass(frozen=True, eq=False)
class Outlined:
    model: BodyModel  # whose limbs are as thick as the photos'. Its trunk keeps its measurements
    stances: list[Stance]
    shoes: PartMesh | None
    garments: list[Garment]


def meet_outlines(
    model: BodyModel,
    stances: Sequence[Stance],
    garments: Sequence[Garment],
    shoes: PartMesh | None,
    freedom: float = 1.0,
) -> Outlined:
    """Refine the poses, the limbs' girth and the garments' ease together.

    `freedom` scales how far the last two may change.
    """
    bare = stances[0].view.model
    places = body_places(bare)
    vertices = pose_body(model, BodyParams.t_pose(stances[0].params.shape)).bind_vertices
    directions = regions_of(bare).directions.copy()
    directions[:, 1] *= smoothstep(ANKLE, ANKLE + 0.1, places[:, 1])  # soles stay on the floor
    spreads = freedom * _girth_spreads(places)
    none, mesh = 0 * spreads, (vertices, model.faces, model.weights)
    body = Surface(*mesh, directions, places, _BARE, none, spreads, none)
    shod = [] if shoes is None else [_following(shoes, body)]
    surfaces = [body, *(_surface(each, freedom) for each in garments), *shod]
    stances, own = fit_outlines(model, surfaces, stances)

    def bounded(offsets: Array, spreads: Array) -> Array:
        most = _MOST_SPREADS * spreads + 1e-9
        return most * np.tanh(offsets / most)

    girths = bounded(own[0], spreads)
    moves = girths[:, None] * directions
    model = replace(model, template=(model.template + moves).astype(np.float32))
    if shoes is not None:
        shoes = replace(shoes, vertices=shoes.vertices + shoes.shares @ moves[shoes.sources])
    moved = []
    for garment, surface, offsets in zip(garments, surfaces[1:], own[1:], strict=False):
        dress = garment.dress
        form = dress.form
        room = form.spread(form.shares @ girths.clip(0))[:, None] * dress.directions
        along = np.where(form.hanging[:, None], room, form.shares @ moves)
        ease = bounded(offsets, surface.spreads)[:, None] * dress.directions
        dress = replace(dress, vertices=dress.vertices + along)
        moved.append(replace(garment, dress=dress, vertices=garment.vertices + along + ease))
    stances = [replace(each, body=pose_body(model, each.params)) for each in stances]
    return Outlined(model, stances, shoes, moved)


def _girth_spreads(places: Array) -> Array:
    reach = reach_of(places)
    on_arms = smoothstep(0, 0.1, reach) * smoothstep(ARM + 0.03, ARM - 0.05, reach)
    on_legs = np.interp(places[:, 1], (ANKLE, ANKLE + 0.1, CROTCH - 0.12, CROTCH), (0.6, 1, 1, 0))
    return _GIRTH_METRES * (on_arms + on_legs)


def _following(part: PartMesh, body: Surface) -> Surface:
    """A part that moves only as the body under it does."""
    directions, places, spreads = (
        part.shares @ each[part.sources]
        for each in (body.directions, body.places, body.body_spreads)
    )
    mesh = part.vertices, part.faces, part.weights
    return Surface(*mesh, directions, places, _BARE, 0 * spreads, spreads, 0 * spreads)


def _surface(garment: Garment, freedom: float) -> Surface:
    dress, form = garment.dress, garment.dress.form
    beyond = garment.cut.beyond(form.places)
    room = form.spread(dress.heights(garment.vertices).clip(0))
    return Surface(
        vertices=garment.vertices,
        faces=form.faces[beyond[form.faces].mean(1) < 0],
        weights=form.weights,
        directions=dress.directions,
        places=form.places,
        labels=(garment.label,),
        spreads=freedom * (_CLOTH_METRES + _CLOTH_SHARE * room) * smoothstep(0.2, 0.1, beyond),
        body_spreads=freedom * _girth_spreads(form.places) * ~form.hanging,
        unevenness=_UNEVEN_METRES + _CLOTH_SHARE * room * form.hanging,
    )
