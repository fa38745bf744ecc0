"""The person's own smile, as their two mouthSmile shapes (example-based facial rigging)."""

from dataclasses import replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, blend
from bodycast_core.body.open_body import open_body
from bodycast_core.geometry.easing import smoothstep

from .face_fitting import Sitting
from .face_space import face_space, mean_head, smile_corrections

_SHAPES = ("mouthSmileLeft", "mouthSmileRight")
_TELLING = (0.1, 0.35)  # weights, from one that says nothing of a smile to one that shows it
_BROAD = 0.45  # a slighter one is not scaled up all the way to a full one
_FULL = 0.68  # the broadest real smiles are fitted with this weight, which becomes one
_MOST_METRES = 0.011  # by which a smile differs from the open body's


def with_own_smile(model: BodyModel, sitting: Sitting, residual: Array) -> BodyModel:
    """Add to the open body's smile what real smiles add, and what this sitting's shows.

    `residual` is the (H, 3) moves that take the head, at the sitting's weights, onto the photo.
    """
    if not {*_SHAPES} <= {*model.expression_names}:
        return model
    head, space = mean_head(), face_space()
    usual = blend(smile_corrections()[0], space.identity)
    lopsided = blend(sitting.smile @ smile_corrections(), space.identity) + residual
    shown = (lopsided + lopsided[space.mirror] * (-1, 1, 1)) / 2
    weight = (sitting.expression - sitting.at_rest)[_is_smile()].mean()
    moves = usual + smoothstep(*_TELLING, weight) * (shown / max(weight, _BROAD) - usual)
    moves /= (1 + (np.linalg.norm(moves, axis=1, keepdims=True) / _MOST_METRES) ** 4) ** 0.25
    x, y, z = np.split(head.places, 3, 1)
    below_eyes = smoothstep(-0.008, -0.028, y) * smoothstep(-0.135, -0.105, y)
    moves *= below_eyes * smoothstep(0, 0.04, z) * head.is_skin[:, None]
    basis, on_left = model.expression_basis.copy(), smoothstep(-0.015, 0.015, x)
    for name, share in zip(_SHAPES, (on_left, 1 - on_left), strict=True):
        shape = basis[model.expression_names.index(name)]
        shape[head.vertices] += share * moves
        shape *= _FULL
    return replace(model, expression_basis=basis)


def for_own_smile(expression: Array) -> Array:
    """(52,) weights that give the same face on a model from `with_own_smile`."""
    return np.where(_is_smile(), expression / _FULL, expression).clip(0, 1)


def _is_smile() -> Array:
    return np.isin(open_body().expression_names, _SHAPES)
