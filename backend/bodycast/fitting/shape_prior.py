"""The network's estimate of a person's shape (betas), as a prior on any model's shape."""

from functools import lru_cache

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import BUILD_COMPONENTS
from bodycast_core.body.model import BodyModel, BodyParams, pose_body
from bodycast_core.body.open_body import SKIN_VERTICES, open_body, population
from bodycast_core.registration import open_body_on

from .terms import Penalty, PriorTerm, Term
from .unknowns import UnknownsLayout

_LAPLACE_TO_NORMAL = 1.25  # a normal error's deviation over its mean size
_WITHIN_SEX = 0.015  # the variance of the population's builds between the two means
_SAMPLED_VERTICES = SKIN_VERTICES[::7]
_FOREIGN_METRES = 0.05  # over the sampled vertices: how unlike another model's shapes may be


def shape_prior_term(
    model: BodyModel,
    layout: UnknownsLayout,
    build: Array,
    spread: Array,
    masculine: float,
    weight: float,
) -> Term:
    """Make the prior of what the estimate knows beyond the standard normal prior's own term.

    Builds gather round a female and a male mean. That prior alone would put everyone between.
    """
    lean = 2 * masculine - 1
    variances = np.append((_LAPLACE_TO_NORMAL * spread) ** 2, _WITHIN_SEX + 1 - lean**2)
    gain = (1 / variances - 1).clip(0.1)
    matrix, offset = _as_open_shape(model)
    targets = np.append(build, lean) * (1 + 1 / gain.clip(1)) - offset
    gain[-1] *= model.gender == "neutral"
    return PriorTerm(layout.columns(("shape",)), matrix, targets, Penalty(weight * np.sqrt(gain)))


@lru_cache(maxsize=4)
def _as_open_shape(model: BodyModel) -> tuple[Array, Array]:
    """The (17, S) matrix and the offset that take the model's shape to the neutral open body's.

    The last row is -1 for the female mean, and 1 for the male.
    """
    surface = open_body_on(model)
    vertices = surface.corners[_SAMPLED_VERTICES, surface.shares[_SAMPLED_VERTICES].argmax(1)]
    (mean, basis), (open_mean, open_basis) = (
        _t_pose_shapes(each)
        for each in (model.with_vertices(vertices), open_body().with_vertices(_SAMPLED_VERTICES))
    )
    slack = 1e-9 if model.kind == "open" else _FOREIGN_METRES**2
    inverse = np.linalg.solve(
        open_basis @ open_basis.T + slack * np.eye(len(open_basis)), open_basis
    )
    people = population()
    sex = np.linalg.lstsq(people.shapes, 2.0 * people.male - 1, rcond=None)[0]
    inverse = np.vstack([inverse[:BUILD_COMPONENTS], sex @ inverse])
    return inverse @ basis.T, inverse @ (mean - open_mean)


def _t_pose_shapes(model: BodyModel) -> tuple[Array, Array]:
    """The centred mean body's coordinates, flattened, and each component's change to them."""
    count = len(model.shape_basis)
    model = model.with_components(count, 0)
    shapes = np.eye(count + 1, count, -1)
    bodies = np.array([pose_body(model, BodyParams.t_pose(s)).vertices for s in shapes], float)
    flat = (bodies - bodies.mean(1, keepdims=True)).reshape(count + 1, -1)
    return flat[0], flat[1:] - flat[0]
