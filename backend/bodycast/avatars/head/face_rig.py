"""A person's face made ready to act: its teeth, tongue and lashes, and its blend shapes."""

import re
from dataclasses import replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.expressions import ARKIT_SHAPES, VISEMES, symmetric, weights_of
from bodycast_core.body.model import BodyModel, blend
from bodycast_core.body.skeleton import SIDES

from ..template.features import Feature
from .eyeballs import eyeball, looks, with_corneas
from .eyelids import blink
from .lashes import make_lashes
from .lips import lip_loops, sealing
from .mouth import make_mouth, tongue_move

# The tongue cannot come out of a shut mouth, so its shape parts the teeth and the lips.
_WITH_TONGUE_OUT = symmetric(jawOpen=0.27, mouthUpperUp=0.1)
_RAISED_TONGUE = {"viseme_DD": 0.8, "viseme_nn": 1.0, "viseme_RR": 0.4}  # which ARKit lacks
_LEAST_METRES = 1e-4
_KEEPS_LIPS_SHUT = re.compile(
    r"mouth(Close|Press|Roll|Dimple|Frown|Left|Right)|jaw(Forward|Left|Right)|cheekPuff|viseme_PP"
)


def rig_face(
    model: BodyModel, shape: Array, landmarks: dict[str, int]
) -> tuple[BodyModel, list[Feature]]:
    """Give the model blend shapes that fit it at this shape, and make the face's small parts.

    Only the open body has ARKit's shapes, and so visemes; and only its eyes' vertices are known.
    """
    vertices = model.template + blend(shape, model.shape_basis)
    names, mouth = model.expression_names, make_mouth(model, vertices, landmarks)
    if not {*ARKIT_SHAPES} <= {*names}:
        return model, mouth
    model, lips = with_corneas(model), lip_loops()
    template, basis = model.template.copy(), model.expression_basis.copy()
    template[lips, 1] += sealing(vertices[lips])
    vertices = template + blend(shape, model.shape_basis)
    for side in SIDES:
        basis[names.index(f"eyeBlink{side.title()}")] = blink(model, vertices, side)
        for name, moves in looks(vertices, side).items():
            basis[names.index(name), eyeball(side)] = moves
    model = replace(model, template=template, expression_basis=basis)
    teeth, tongue, lashes = (
        replace(part, expression_basis=_with_visemes(part.expression_basis, names))
        for part in (*mouth, make_lashes(model, vertices))
    )
    raised = weights_of(_RAISED_TONGUE, list(VISEMES))
    tongue.expression_basis[len(names) :] += raised[:, None, None] * tongue_move("raised")
    model = replace(
        model,
        expression_names=(*names, *VISEMES),
        expression_basis=_with_visemes(basis, names),
        joint_expression_basis=_with_visemes(model.joint_expression_basis, names),
    )
    shapes = dict(zip(model.expression_names, model.expression_basis, strict=True))
    for name in filter(_KEEPS_LIPS_SHUT.match, shapes):
        opened = shapes["jawOpen"][lips] * (name == "mouthClose")  # which it undoes
        shapes[name][lips, 1] += sealing(vertices[lips] + opened + shapes[name][lips])
    return model, [teeth, tongue, lashes]


def _with_visemes(basis: Array, names: tuple[str, ...]) -> Array:
    """(E + 15, N, 3) from ARKit's shapes, in which the tongue's gets its open mouth."""
    mixes = np.array([weights_of(mix, names) for mix in (*VISEMES.values(), _WITH_TONGUE_OUT)])
    used = mixes.any(0)
    mixed = np.tensordot(mixes[:, used], basis[used], 1)
    mixed *= np.abs(mixed).max(2, keepdims=True) > _LEAST_METRES  # exports store what is not zero
    basis = np.concatenate([basis, mixed[:-1]])
    basis[names.index("tongueOut")] += mixed[-1]
    return basis
