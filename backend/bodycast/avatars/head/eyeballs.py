"""The open body's eyeballs, reshaped to catch the light, and the shapes that turn them."""

from dataclasses import replace
from functools import cache

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.open_body import EYE_VERTICES, SKIN_VERTICES, open_body
from bodycast_core.body.skeleton import SIDES
from bodycast_core.geometry.rotations import rotvecs_to_matrices, unit

IRIS_RADIUS = 0.41  # of the eyeball's half width
# A ball is eight meridians of nine rings. Each ring's new radius and place along the gaze, beside
# the ball's radius: a cornea that is twice as curved, the white, and the back that never shows.
_RINGS = np.array(
    [
        (0.08, 0.2, 0.31, 0.4, 0.6, 0.82, 1, 0.85, 0.35),
        (0.99, 0.956, 0.895, 0.845, 0.765, 0.59, 0.17, -0.53, -0.93),
    ]
).T
# The left eye's turn at a weight of one.
_LOOKS = {"Up": (-0.26, 0, 0), "Down": (0.38, 0, 0), "In": (0, -0.48, 0), "Out": (0, 0.48, 0)}


def eyeball(side: str) -> Array:
    """(72,) the open body's vertices."""
    return len(SKIN_VERTICES) + np.arange(len(EYE_VERTICES)).reshape(2, -1)[SIDES.index(side)]


def with_corneas(model: BodyModel) -> BodyModel:
    """Gather each eyeball's rings into a cornea, whose highlight then lies on the iris."""
    template, basis = model.template.copy(), model.shape_basis.copy()
    for side in SIDES:
        ball = eyeball(side)
        template[ball] = _regathering(side) @ template[ball]
        basis[:, ball] = _regathering(side) @ basis[:, ball]
    return replace(model, template=template, shape_basis=basis)


def looks(vertices: Array, side: str) -> dict[str, Array]:
    """(72, 3) moves of an eyeball in these bind vertices, for each of its eyeLook shapes."""
    arms, sign = from_centre(vertices[eyeball(side)]), 1 if side == "left" else -1
    turns = rotvecs_to_matrices(np.array([*_LOOKS.values()]) * (1, sign, 1))
    names = (f"eyeLook{way}{side.title()}" for way in _LOOKS)
    return dict(zip(names, arms @ turns.swapaxes(1, 2) - arms, strict=True))


def from_centre(ball: Array) -> Array:
    """(N, 3) an eyeball's vertices from the middle of its box."""
    return ball - (ball.min(0) + ball.max(0)) / 2


@cache
def _regathering(side: str) -> Array:
    """(72, 72) new vertices as affine combinations of the old, so as to follow any shape."""
    old = open_body().template[eyeball(side)].astype(float)
    old -= old.mean(0)
    rings = np.arange(len(old)) % len(_RINGS)
    pole = unit(old[rings == 0].mean(0))  # a little down and out, in the middle of the lids
    across = unit(old - np.outer(old @ pole, pole))
    new = across * _RINGS[rings, :1] + pole * _RINGS[rings, 1:]
    new *= np.linalg.norm(old, axis=1).mean()
    return new @ np.linalg.pinv(old) + 1 / len(old)
