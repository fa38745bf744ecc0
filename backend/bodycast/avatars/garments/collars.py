"""What is turned back from a garment's neck, as a second layer: lapels, a collar or a hood."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from bodycast_core.arrays import Array
from bodycast_core.geometry.clipping import clip_mesh
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit

from ..template.forms import WAIST, Form
from .cuts import Cut
from .dress_form import DressForm

_WIDTH_METRES, _NAPE_METRES = 0.06, 0.04  # of a lapel, and of the collar
_WIDENING = 0.3  # metres of a lapel's width, for each that it rises from its lower end
_LIFT_METRES, _ROLL_METRES = 0.005, 0.003  # off the chest, and more beside the neck
_STAND_METRES = 0.028  # of a shirt's collar, and of a hood's rim
_BUTTON_METRES = 0.045  # from the top of the stand down to the first button
_POINT_METRES, _POINT_LEVEL = 0.055, 0.485  # a point's length, and the lowest that it starts at
_SPREAD = 0.6  # the slope of a point's edge from the upright
_HOOD_METRES = (0.025, 0.075, 0.21)  # its reach from the neck: in front, beside and behind
_HOOD_THICKNESS = (0.012, 0.038, 0.055)


def with_collar(cut: Cut, collar: str) -> Cut:
    """Give a cut the neck that a "shirt" or a "hood" needs. A strapless one can have neither."""
    if cut.collar is None:
        return cut
    if cut.gap is not None or cut.vent is not None:
        return replace(cut, turned=collar)
    rise = _STAND_METRES - cut.collar
    depth = max(cut.neck_depth + rise, _BUTTON_METRES)
    return replace(
        cut,
        turned=collar,
        collar=_STAND_METRES,
        neck_depth=depth,
        neck_width=Cut.neck_width,
        neck_curve=min(cut.neck_curve, 1),
    )


def turned_layer(dress: DressForm, cut: Cut) -> tuple[dict[str, Array], Array]:
    """The layer's edges, as `Cut.edges` has them, and its (N, 3) moves off its garment."""
    assert cut.turned is not None
    return {"lapels": _lapels, "shirt": _shirt_collar, "hood": _hood}[cut.turned](dress, cut)


def _lapels(dress: DressForm, cut: Cut) -> tuple[dict[str, Array], Array]:
    form, edge = dress.form, _neck_edge(dress.form, cut)
    lowest = max(edge[:, 1].min(), cut.hem + 0.1 if cut.gap is not None else 0)
    edge = edge[edge[:, 1] >= lowest]
    # A collar that buttons at the neck has no lapels to narrow.
    least = np.interp(lowest, (0.35, 0.48), (0.004, 0.04))
    most = np.interp(edge[:, 1], (0.45, 0.52), (_WIDTH_METRES, _NAPE_METRES))
    beyond = _beyond(form, edge, np.minimum(least + _WIDENING * (edge[:, 1] - lowest), most))
    roll = smoothstep(0.44, 0.53, form.places[:, 1]) * smoothstep(-_NAPE_METRES, -0.015, beyond)
    return {"fold": beyond}, (_LIFT_METRES + _ROLL_METRES * roll)[:, None] * dress.directions


def _shirt_collar(dress: DressForm, cut: Cut) -> tuple[dict[str, Array], Array]:
    form, edge = dress.form, _neck_edge(dress.form, cut)
    edge = edge[edge[:, 1] >= _POINT_LEVEL]
    (x, y, z), (gap, lowest, _) = np.abs(form.places).T, np.abs(edge[edge[:, 1].argmin()])
    widths = np.interp(edge[:, 1] - lowest, (0, 0.07), (_POINT_METRES, _NAPE_METRES))
    beyond = _beyond(form, edge, widths)
    between = np.minimum(gap + _SPREAD * (lowest - y) - x, form.places[:, 2] - 0.02)
    flare = _LIFT_METRES * smoothstep(-_NAPE_METRES, 0, beyond) * smoothstep(0.1, 0.04, z)
    return {"fold": beyond, "points": between}, (_LIFT_METRES + flare)[:, None] * dress.directions


def _hood(dress: DressForm, cut: Cut) -> tuple[dict[str, Array], Array]:
    """A roll round the neck, which widens to a pouch between the shoulder blades."""
    form, edge = dress.form, _neck_edge(dress.form, cut)
    edge = edge[edge[:, 1] >= 0.45]
    spokes = (form.places - (0, 0, 0.02)) * (1, 0, 1)
    behind = -unit(spokes)[:, 2]
    reach, thickness = (
        np.interp(behind, (-1, 0.2, 1), each) for each in (_HOOD_METRES, _HOOD_THICKNESS)
    )
    metres = _beyond(form, edge, 0)
    is_on = smoothstep(0.01, -0.01, cut.edges(form.places)["neck"])
    along = (is_on * metres / reach).clip(0, 1)
    dome = np.sin(np.pi * along**0.6).clip(0) ** 0.7
    outward = unit(unit(spokes) + dress.directions + np.outer(1 - along, (0, 0.8, 0)))
    moves = _LIFT_METRES * dress.directions + (thickness * dome)[:, None] * outward
    return {"fold": metres - reach}, moves


def _neck_edge(form: Form, cut: Cut) -> Array:
    """(E, 3) the places where the neckline, and an open front above the waist, cross the form."""
    fields = cut.edges(form.places)
    opening = fields["neck"] if cut.gap is None else np.maximum(fields["neck"], fields["front"])
    _, _, ends, shares = clip_mesh(
        form.faces[(form.places[form.faces, 1] > WAIST).all(1)], opening
    )
    is_edge = ends[:, 0] != ends[:, 1]
    inner, outer = form.places[ends[is_edge].T]
    return inner + shares[is_edge, None] * (outer - inner)


def _beyond(form: Form, edge: Array, widths: Array | float) -> Array:
    """(N,) the metres by which places are farther from an edge than its points' widths."""
    x, y, _ = form.places.T
    beyond, is_near = np.ones(len(y)), (y > edge[:, 1].min() - 0.2) & (np.abs(x) < 0.3)
    beyond[is_near] = (cdist(form.places[is_near], edge) - widths).min(1)
    return beyond
