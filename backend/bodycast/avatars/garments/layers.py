"""The garments that a person wears, each fitted over those under it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, pose_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import Label

from ...geometry.colours import mix
from ..registration.offsets import PosedScan
from ..registration.stance import Stance
from ..template.forms import (
    ANKLE,
    CROTCH,
    body_places,
    gown_form,
    legs_form,
)
from ..template.part_mesh import PartMesh
from ..template.worn import Worn
from .bow_ties import find_bow_tie
from .capes import cape_floor, dress_cape
from .collars import with_collar
from .cuts import Cut
from .cutting import find_cut, form_areas, recut
from .draping import draped
from .dress_form import DressForm, dress_gown, dress_legs
from .ease import fit_ease, stride_room
from .hiding import hidden_skin
from .outlines import meet_outlines
from .patterns import Pattern, patterns_of
from .sewing import Garment, sew
from .straps import with_straps

_LEAST_METRES = 0.003  # from the skin
_STIFFNESS = 0.55  # the least share of the body's hollows that outerwear bridges
_GAP_METRES = 0.005  # between layers
_TUCKED_HEIGHT = 0.09  # a top that ends above this, at the waistband, goes into it
_OVERLAP_METRES = 0.06
_NEAR_METRES = 0.04
_LAST_FREEDOM = 0.1  # once cloth is draped, little but the pose follows the outline
_ALIKE_METRES = 0.025  # hems are not found more exactly
_WAISTCOAT_METRES = 0.06  # outerwear with shorter sleeves has no lapels
_CHEST_AND_THIGHS = [JOINT[name] for name in ("spine3", "left_hip", "right_hip")]


@dataclass(frozen=True, eq=False)
class Dressed:
    """A body in its clothes, as `outlines.Outlined` is."""

    model: BodyModel
    stances: list[Stance]
    garments: list[PartMesh]  # from the innermost
    shoes: PartMesh | None


def dress_body(
    model: BodyModel, stances: Sequence[Stance], worn: Worn, shoes: PartMesh | None = None
) -> Dressed:
    """Make the legwear, the top, the outerwear and the scarf, and fit the body in them."""
    bare, whole = stances[0].view.model, [each for each in stances if not each.is_close_up]
    layers, eased = _cut_layers(model, whole, worn, shoes), list[Garment]()
    for at, (pattern, garment) in enumerate(layers, 1):
        if pattern.label != Label.SCARF:  # which only lies on what is under it
            dress, floor = garment.dress, _floor(garment, eased, model, whole[0], shoes)
            scans = [_posed_scan(each, bare, pattern.label, garment.cut) for each in whole]
            vertices = fit_ease(dress, garment.cut, floor, pattern.ease, scans)
            pressed = _pressed(dress, [each for _, each in layers[at:]])
            garment = replace(garment, vertices=mix(vertices, dress.moved(floor), pressed))
        eased.append(garment)

    outlined, hung = meet_outlines(model, stances, eased, shoes), list[Garment]()
    for garment in outlined.garments:
        floor = _floor(garment, hung, outlined.model, outlined.stances[0], outlined.shoes)
        hung.append(draped(garment, floor))
    outlined = meet_outlines(outlined.model, outlined.stances, hung, outlined.shoes, _LAST_FREEDOM)

    whole, jacket = [each for each in outlined.stances if not each.is_close_up], None
    sewn = list[PartMesh]()
    for (pattern, _), garment in reversed(list(zip(layers, outlined.garments, strict=True))):
        garment = recut(garment, pattern, whole)
        garment = replace(garment, cut=with_straps(garment.cut, garment.label, whole))
        if jacket is not None and garment.cut.turned == "shirt":
            garment = replace(garment, bow_tie=find_bow_tie(garment.label, whole))
        sewn.insert(0, sew(garment, hidden_skin(garment, body_places(bare), bare.faces), jacket))
        jacket = garment if garment.kind in ("open", "closed") else jacket
    return Dressed(outlined.model, outlined.stances, sewn, outlined.shoes)


def _cut_layers(
    model: BodyModel, stances: Sequence[Stance], worn: Worn, shoes: PartMesh | None
) -> list[tuple[Pattern, Garment]]:
    """Each garment on its form, from the innermost, with its cut but no ease."""
    bare, parsing = stances[0].view.model, stances[0].view.parsing
    places, body = body_places(bare), pose_body(model, BodyParams.t_pose(stances[0].params.shape))
    patterns = patterns_of(worn, parsing.outfit if parsing else {}, all(map(_is_seated, stances)))
    gown = dress_gown(gown_form(bare), body, places)
    forms = {each.label: gown for each in patterns}
    if Label.TROUSERS in forms:
        forms[Label.TROUSERS] = dress_legs(legs_form(bare), body, places)
    if worn.outerwear == "cape":
        forms[Label.OUTERWEAR] = dress_cape(bare, body)
    areas = {
        dress: form_areas(dress, dress.moved(0.008 + 0.5 * dress.hollows), bare, stances)
        for dress in set(forms.values())
    }
    cuts = {
        each.label: find_cut(each, forms[each.label], *areas[forms[each.label]])
        for each in patterns
    }
    if Label.TROUSERS in cuts and shoes is not None:
        cuts[Label.TROUSERS] = _down_to_shoes(forms[Label.TROUSERS], cuts[Label.TROUSERS], shoes)
    layers = []
    for each, cut in _layered(patterns, _collared(cuts, worn), worn.midriff):
        kind, dress = each.kind or cut.turned or "", forms[each.label]
        layers.append((each, Garment(each.label, kind, dress, cut, dress.vertices)))
    return layers


def _collared(cuts: dict[Label, Cut], worn: Worn) -> dict[Label, Cut]:
    """Give a jacket its lapels, and a shirt's collar or a hood to the garment that has one."""
    if worn.scarf:  # it covers them all
        bare = cuts.keys() - {Label.SCARF}
        return cuts | {k: replace(cuts[k], collar=cuts[k].collar and 0.0) for k in bare}
    jacket = cuts.get(Label.OUTERWEAR)
    if jacket and (jacket.sleeve or 0) > _WAISTCOAT_METRES:
        cuts[Label.OUTERWEAR] = replace(jacket, turned="lapels")
    inner = [each for each in (Label.TOP, Label.DRESS) if each in cuts]
    is_outer = worn.collar == "hood" and (worn.hooded_coat or not inner)
    for label in [Label.OUTERWEAR] if is_outer else inner:
        if worn.collar != "none" and label in cuts and worn.outerwear != "cape":
            cuts[label] = with_collar(cuts[label], worn.collar)
    return cuts


def _is_seated(stance: Stance) -> bool:
    """Whether both thighs are nearer square to the chest than in line with it."""
    chest, *thighs = stance.body.bone_rotations[_CHEST_AND_THIGHS, :, 1]
    return bool((np.dot(thighs, chest) < np.sqrt(0.5)).all())


def _layered(
    patterns: list[Pattern], cuts: dict[Label, Cut], midriff: bool
) -> list[tuple[Pattern, Cut]]:
    """Put a top into the waistband that it ends at, or over the one that it covers."""
    if Label.TOP in cuts and Label.OUTERWEAR in cuts:
        top, hem = cuts[Label.TOP], cuts[Label.OUTERWEAR].hem
        if abs(top.hem - hem) < _ALIKE_METRES:  # a sliver of it would show all round
            cuts[Label.TOP] = replace(top, hem=hem + _ALIKE_METRES)
    legwear = next((each for each in (Label.SKIRT, Label.TROUSERS) if each in cuts), None)
    if legwear is not None and Label.TOP in cuts:
        top, waistband = cuts[Label.TOP], cuts[legwear].top
        assert waistband is not None
        if top.hem < _TUCKED_HEIGHT:
            cuts[legwear] = replace(cuts[legwear], top=max(waistband, top.hem + _OVERLAP_METRES))
        elif top.hem < waistband + 0.03 or not midriff:
            cuts[Label.TOP] = replace(top, hem=waistband - _OVERLAP_METRES)
            patterns = sorted(patterns, key=lambda each: each.label != Label.TOP)
    return [(each, cuts[each.label]) for each in patterns]


def _pressed(dress: DressForm, over: Sequence[Garment]) -> Array:
    """(N,) from 0 to 1: how far the garments over one press it to the body, above the legs."""
    places, pressed = dress.form.places, np.zeros(len(dress.vertices))
    for each in over:
        if each.kind != "cape" and each.label != Label.SCARF:
            beyond = replace(each.cut, gap=None, vent=None, collar=None).beyond(places)
            pressed = np.maximum(pressed, smoothstep(0.1, -0.03, beyond))
    return 0.8 * pressed * smoothstep(CROTCH - 0.15, CROTCH, places[:, 1])


def _floor(
    garment: Garment,
    under: Sequence[Garment],
    model: BodyModel,
    stance: Stance,
    shoes: PartMesh | None,
) -> Array:
    """(N,) the least offsets of a garment that goes over others, and trousers over the shoes."""
    dress = garment.dress
    floor = _LEAST_METRES + _STIFFNESS * dress.hollows * (garment.label == Label.OUTERWEAR)
    floor = np.maximum(floor, stride_room(dress, garment.cut.hem))
    for each in under:
        there = each.cut.beyond(each.dress.form.places) < 0.02
        clearing = _clearing(dress, each.dress.vertices[there], each.vertices[there])
        floor = np.maximum(floor, clearing)
        if each.label == Label.TROUSERS and garment.kind != "cape":
            floor = np.maximum(floor, dress.round_legs(each.vertices[there], _GAP_METRES))
    if garment.kind == "cape":
        floor = np.maximum(floor, cape_floor(dress, under, model, stance.params.shape))
    if garment.label == Label.TROUSERS:
        feet = stance.body.bind_vertices[body_places(stance.view.model)[:, 1] < ANKLE + 0.02]
        feet = feet if shoes is None else np.vstack([feet, shoes.vertices])
        feet = feet[feet[:, 1] > _hem_height(dress, garment.cut) - 0.005]
        floor = np.maximum(floor, _clearing(dress, feet, feet))
    return floor


def _clearing(dress: DressForm, anchors: Array, points: Array) -> Array:
    """(N,) offsets that clear (M, 3) points, each by the vertices that lie over its anchor."""
    nearest = cKDTree(dress.vertices).query(anchors, 3)[1]
    starts, directions = dress.vertices[nearest], dress.directions[nearest]
    heights = ((points[:, None] - starts) * directions).sum(2)
    ways = anchors[:, None] - starts
    beneath = (ways * directions).sum(2, keepdims=True).clip(max=0) * directions
    is_under = np.linalg.norm(ways - beneath, axis=2) < _NEAR_METRES
    clearing = np.zeros(len(dress.vertices))
    np.maximum.at(clearing, nearest[is_under], heights[is_under] + _GAP_METRES)
    return clearing


def _down_to_shoes(dress: DressForm, cut: Cut, shoes: PartMesh) -> Cut:
    """Lengthen trousers that end about where the shoes begin, so that no skin shows between."""
    gap = _hem_height(dress, cut) - shoes.vertices[:, 1].max()
    return replace(cut, hem=max(cut.hem - gap - 0.02, ANKLE)) if -0.02 < gap < 0.035 else cut


def _hem_height(dress: DressForm, cut: Cut) -> float:
    nearest = np.argsort(np.abs(dress.form.places[:, 1] - cut.hem))[:40]
    return float(dress.vertices[nearest, 1].mean())


def _posed_scan(stance: Stance, model: BodyModel, label: Label, cut: Cut) -> PosedScan:
    """A scan in which only a garment's own pixels count, and the bare limbs have theirs."""
    places, body = body_places(model), stance.body
    bare = model.faces[(cut.beyond(places) > 0)[model.faces].all(1)]
    used, corners = np.unique(bare, return_inverse=True)
    others = [(body.vertices[used], corners.reshape(-1, 3))]
    return PosedScan(stance.scan, body, others, own=stance.scan.classes == label)
