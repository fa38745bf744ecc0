"""The garments that a person wears, each fitted over those under it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, pose_body, skin
from bodycast_core.records.parsing import Label

from ..registration.offsets import PosedScan
from ..registration.stance import Stance
from ..template.forms import body_places, gown_form, legs_form
from ..template.part_mesh import PartMesh
from ..template.worn import Worn
from .cuts import Cut, fit_cut
from .dress_form import DressForm, dress_gown, dress_legs
from .ease import fit_ease
from .hiding import hidden_skin
from .patterns import Pattern, patterns_of
from .sewing import Garment, sew
from .tallies import class_areas

_LEAST_METRES = 0.003  # from the skin
_GAP_METRES = 0.005  # between layers
_TUCKED_HEIGHT = 0.09  # a top that ends above this, at the waistband, goes into it
_OVERLAP_METRES = 0.06


def make_garments(
    model: BodyModel, stances: Sequence[Stance], worn: Worn, shoes: PartMesh | None = None
) -> list[PartMesh]:
    """Make the top, the legwear and the outerwear, from the innermost."""
    bare, parsing = stances[0].view.model, stances[0].view.parsing
    places, body = body_places(bare), pose_body(model, BodyParams.t_pose(stances[0].params.shape))
    stances = [each for each in stances if not each.is_close_up]
    patterns = patterns_of(worn, parsing.outfit if parsing else {})
    gown = dress_gown(gown_form(bare), body, places)
    forms = {each.label: gown for each in patterns}
    if Label.TROUSERS in forms:
        forms[Label.TROUSERS] = dress_legs(legs_form(bare), body, places)
    areas = {dress: _areas(dress, bare, stances) for dress in set(forms.values())}
    cuts = {
        each.label: _cut(each, forms[each.label], areas[forms[each.label]]) for each in patterns
    }
    garments: list[Garment] = []
    for pattern, cut in _layered(patterns, cuts):
        dress = forms[pattern.label]
        floor = _floor(dress, garments)
        if pattern.label == Label.TROUSERS and shoes is not None:
            over = shoes.vertices[shoes.vertices[:, 1] > _hem_height(dress, cut)]
            floor = np.maximum(floor, _clearing(dress, over, over))
        inside = cut.beyond(dress.form.places) < 0.01
        scans = [_posed_scan(each, bare, pattern.label, cut) for each in stances]
        vertices = fit_ease(dress, inside, floor, pattern.ease, scans)
        if pattern.label == Label.TROUSERS:
            vertices = _legs_apart(dress, vertices)
        garments.append(Garment(pattern.label, pattern.kind, dress, cut, vertices))
    return [sew(each, hidden_skin(each, places, bare.faces)) for each in garments]


def _areas(dress: DressForm, model: BodyModel, stances: Sequence[Stance]) -> Array:
    """(F, classes) what the photos show on a form's faces, where no hand or head is before it."""
    form, places = dress.form, body_places(model)
    above = model.faces[(places[model.faces, 1] > 0.2).all(1)] + len(form.places)
    vertices, areas = dress.moved(0.008 + 0.5 * dress.hollows), []
    for stance in stances:
        body = stance.body
        posed = skin(vertices, form.weights, body.bone_rotations, body.bone_offsets)
        mesh = np.vstack([posed, body.vertices]), np.vstack([form.faces, above])
        areas.append(class_areas(stance.scan, *mesh)[: len(form.faces)])
    return np.sum(areas, 0)


def _cut(pattern: Pattern, dress: DressForm, areas: Array) -> Cut:
    form = dress.form
    # Beside a limb the background only shows a poor fit, but nothing hangs where it shows.
    empty = 0.5 * areas[:, Label.BACKGROUND] * form.hanging[form.faces].all(1)
    votes = areas[:, pattern.label] - areas[:, list(pattern.under)].sum(1) - empty
    return fit_cut(pattern.usual, pattern.ranges, form.places[form.faces].mean(1), votes)


def _layered(patterns: list[Pattern], cuts: dict[Label, Cut]) -> list[tuple[Pattern, Cut]]:
    """Put a top into the waistband that it ends at, or over the one that it covers."""
    legwear = next((each for each in (Label.SKIRT, Label.TROUSERS) if each in cuts), None)
    if legwear is not None and Label.TOP in cuts:
        top, waistband = cuts[Label.TOP], cuts[legwear].top
        assert waistband is not None
        if top.hem < _TUCKED_HEIGHT:
            cuts[legwear] = replace(cuts[legwear], top=max(waistband, top.hem + _OVERLAP_METRES))
        elif top.hem < waistband + 0.03:
            cuts[Label.TOP] = replace(top, hem=waistband - _OVERLAP_METRES)
            patterns = sorted(patterns, key=lambda each: each.label != Label.TOP)
    return [(each, cuts[each.label]) for each in patterns]


def _floor(dress: DressForm, under: Sequence[Garment]) -> Array:
    """(N,) the least offsets of a garment that goes over others."""
    floor = np.full(len(dress.vertices), _LEAST_METRES)
    for each in under:
        there = each.cut.beyond(each.dress.form.places) < 0.02
        clearing = _clearing(dress, each.dress.vertices[there], each.vertices[there])
        floor = np.maximum(floor, clearing)
    return floor


def _clearing(dress: DressForm, anchors: Array, points: Array) -> Array:
    """(N,) offsets that clear (M, 3) points, each by the vertices nearest to its anchor."""
    nearest = cKDTree(dress.vertices).query(anchors, 3)[1]
    heights = ((points[:, None] - dress.vertices[nearest]) * dress.directions[nearest]).sum(2)
    clearing = np.zeros(len(dress.vertices))
    np.maximum.at(clearing, nearest, heights + _GAP_METRES)
    return clearing


def _hem_height(dress: DressForm, cut: Cut) -> float:
    return float(dress.vertices[np.abs(dress.form.places[:, 1] - cut.hem).argmin(), 1])


def _posed_scan(stance: Stance, model: BodyModel, label: Label, cut: Cut) -> PosedScan:
    """A scan in which only a garment's own pixels count, and the bare limbs have theirs."""
    places, body = body_places(model), stance.body
    bare = model.faces[(cut.beyond(places) > 0)[model.faces].all(1)]
    used, corners = np.unique(bare, return_inverse=True)
    others = [(body.vertices[used], corners.reshape(-1, 3))]
    return PosedScan(stance.scan, body, others, own=stance.scan.classes == label)


def _legs_apart(dress: DressForm, vertices: Array) -> Array:
    """Keep each trouser leg on its own side."""
    side, x = np.sign(dress.form.places[:, 0]), vertices[:, 0] - dress.axis[0]
    lacking = (0.004 * dress.form.limb - side * x).clip(0)
    return vertices + np.outer(side * lacking, (1, 0, 0))
