"""Finding a garment's cut from what the photos show on its form."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, skin
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import Label

from ...geometry.raster import vertex_normals
from ..registration.stance import Stance
from ..template.forms import (
    ARM,
    BUST,
    CROTCH,
    FLOOR,
    body_places,
    reach_of,
)
from .cuts import Cut, fit_cut
from .dress_form import DressForm
from .patterns import Pattern
from .sewing import Garment
from .tallies import class_areas

_LEAST_AREA = 0.015  # square metres
_SLIT_AREA, _SLIT_METRES = 1e-4, (0.035, 0.02)  # the spread of a broad neckline, and a narrow one
_LOWEST_STRAPLESS = BUST + 0.02  # an edge may seem lower, where the fit's bust is too high
_SLEEVE_AREA = 0.004
_HAND_METRES = 0.02
_LEAST_VENT_METRES = 0.03


def form_areas(
    dress: DressForm, vertices: Array, model: BodyModel, stances: Sequence[Stance]
) -> tuple[Array, Array]:
    """(F, classes) each: what the photos show on a form's faces, and what they show beside them.

    The head and the hands hide it, and the hands are swollen, as their fit is less sure.
    """
    form, places = dress.form, body_places(model)
    above = model.faces[(places[model.faces, 1] > 0.2).all(1)]
    swelling = _HAND_METRES * (reach_of(places) > ARM + 0.05)[:, None]
    faces, areas = np.vstack([form.faces, above + len(vertices)]), []
    for stance in stances:
        body = stance.body
        posed = skin(vertices, form.weights, body.bone_rotations, body.bone_offsets)
        hiding = body.vertices + swelling * vertex_normals(body.vertices, model.faces)
        areas.append(class_areas(stance.scan, np.vstack([posed, hiding]), faces))
    on, beside = np.sum(areas, 0)[:, : len(form.faces)]
    return on, beside


def find_cut(pattern: Pattern, dress: DressForm, on: Array, beside: Array) -> Cut:
    """Fit a garment's cut to the areas of `form_areas`."""
    form, own = dress.form, (on + beside)[:, pattern.label]
    if pattern.label == Label.OUTERWEAR and own.sum() < _LEAST_AREA:
        return pattern.usual  # the user has added it
    places = form.places[form.faces].mean(1)
    # Beside a limb the background only shows a poor fit, but nothing hangs where it shows.
    against = 0.5 * on[:, Label.BACKGROUND] * form.hanging[form.faces].all(1)
    against += on[:, list(pattern.under)].sum(1)
    if pattern.label in (Label.TROUSERS, Label.SKIRT):  # a top tells of the waistband alone
        against += on[:, Label.TOP] * (places[:, 1] > 0.05)
    if "neck_curve" in pattern.ranges:
        places = _centred_on_neckline(places, on[:, Label.SKIN])
    cut = fit_cut(pattern.usual, pattern.ranges, places, own - against, pattern.starts)
    if cut.vent is not None and cut.hem_gap < _LEAST_VENT_METRES:
        cut = replace(cut, vent=None)
    if (top := cut.strapless_top) is None:
        return cut
    # Sleeves are usual, but not below bare shoulders: there the photo must show them.
    on_sleeves = (own - against) * ((cut.beyond(places) < 0) & (reach_of(places) > 0.05))
    is_sleeved = cut.is_off_shoulder and on_sleeves.sum() > _SLEEVE_AREA
    sleeve = cut.sleeve if is_sleeved else 0.0
    return replace(cut, top=max(top, _LOWEST_STRAPLESS), sleeve=sleeve, collar=None)


def _centred_on_neckline(places: Array, skin_areas: Array) -> Array:
    """Slide the chest's (F, 3) places sideways, so that a narrow strip of skin is in the middle.

    The fit's middle is a few centimetres off the garment's, and a symmetric cut would miss it.
    """
    x, y, z = places.T
    on_chest = smoothstep(0.14, 0.06, np.abs(x)) * (z > 0.04) * (y > BUST - 0.12) * (y < 0.49)
    weights = skin_areas * on_chest
    middle = weights @ x / (weights.sum() + _SLIT_AREA)
    spread = np.sqrt(weights @ (x - middle) ** 2 / (weights.sum() + 1e-9))
    return places - np.outer(on_chest * middle * smoothstep(*_SLIT_METRES, spread), (1, 0, 0))


def recut(garment: Garment, pattern: Pattern, stances: Sequence[Stance]) -> Garment:
    """Find a hanging hem and an opening again on the fitted cloth: it is wider than its form."""
    cut, highest = garment.cut, CROTCH - 0.05
    ranges = {name: each for name, each in pattern.ranges.items() if "gap" in name}
    if cut.gap is None and cut.vent is None:
        ranges = {}
    if garment.label not in (Label.TROUSERS, Label.SCARF) and cut.hem < highest:
        ranges["hem"] = max(cut.hem - 0.04, FLOOR), min(cut.hem + 0.08, highest)
    if not ranges:
        return garment
    areas = form_areas(garment.dress, garment.vertices, stances[0].view.model, stances)
    pattern = replace(pattern, usual=cut, ranges=ranges, starts=())
    return replace(garment, cut=find_cut(pattern, garment.dress, *areas))
