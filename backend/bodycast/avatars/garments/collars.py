"""The collar and lapels of a jacket or a coat: a second layer, turned back from its edge."""

import numpy as np
from scipy.spatial.distance import cdist

from bodycast_core.arrays import Array
from bodycast_core.geometry.clipping import clip_mesh
from bodycast_core.geometry.easing import smoothstep

from ..template.forms import WAIST, Form
from .cuts import Cut

_WIDTH_METRES, _NAPE_METRES = 0.06, 0.04  # of a lapel, and of the collar
_WIDENING = 0.3  # metres of a lapel's width, for each that it rises from its lower end
_LIFT_METRES, _ROLL_METRES = 0.005, 0.003  # off the chest, and more beside the neck


def turned_collar(form: Form, cut: Cut) -> tuple[Array, Array]:
    """(N,) metres beyond the collar's outer edge, and (N,) by which it lies over its garment."""
    fields, y = cut.edges(form.places), form.places[:, 1]
    opening = fields["neck"] if cut.gap is None else np.maximum(fields["neck"], fields["front"])
    _, _, ends, shares = clip_mesh(form.faces[(y[form.faces] > WAIST).all(1)], opening)
    is_edge = ends[:, 0] != ends[:, 1]
    inner, outer = form.places[ends[is_edge].T]
    edge = inner + shares[is_edge, None] * (outer - inner)
    lowest = max(edge[:, 1].min(), cut.hem + 0.1 if cut.gap is not None else 0)
    edge = edge[edge[:, 1] >= lowest]
    # A collar that buttons at the neck has no lapels to narrow.
    least = np.interp(lowest, (0.35, 0.48), (0.004, 0.04))
    most = np.interp(edge[:, 1], (0.45, 0.52), (_WIDTH_METRES, _NAPE_METRES))
    widths = np.minimum(least + _WIDENING * (edge[:, 1] - lowest), most)
    beyond, is_near = np.ones(len(y)), (y > lowest - 0.1) & (np.abs(form.places[:, 0]) < 0.3)
    beyond[is_near] = (cdist(form.places[is_near], edge) - widths).min(1)
    roll = smoothstep(0.44, 0.53, y) * smoothstep(-_NAPE_METRES, -0.015, beyond)
    return beyond, _LIFT_METRES + _ROLL_METRES * roll
