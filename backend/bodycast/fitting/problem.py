"""A set of terms over only the points that they use: what both solvers minimize."""

from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, PosedBody, pose_body
from bodycast_core.body.skeleton import JOINT_COUNT

from .terms import Anchors, PointTerm, PriorTerm, Term, in_camera, merged
from .unknowns import POSITION, UnknownsLayout, camera_rotation


@dataclass(frozen=True, eq=False)
class Placement:
    """A model's points, joints first, at one value of the unknowns."""

    unknowns: Array
    body: PosedBody
    rotation: Array  # (3, 3) from the body frame to the camera's
    points_body: Array  # (N, 3)

    @staticmethod
    def of(
        model: BodyModel, layout: UnknownsLayout, unknowns: Array, xp: ModuleType = np
    ) -> "Placement":
        body = pose_body(model, layout.params(unknowns, model), xp)
        points = xp.concatenate([body.joints, body.vertices]) - body.joints[0]
        return Placement(unknowns, body, camera_rotation(unknowns, xp), points)

    @cached_property
    def points_camera(self) -> Array:
        return self.points_body @ self.rotation.T + self.unknowns[POSITION]

    def input_of(self, term: Term) -> Array:
        """What the term's residuals are a function of: its anchors' places, or the unknowns."""
        if isinstance(term, PriorTerm):
            return self.unknowns
        return term.anchors.locate(self.points_camera if in_camera(term) else self.points_body)


@dataclass(frozen=True, eq=False)
class Evaluation:
    placement: Placement
    inputs: list[Array]  # of each term
    residuals: list[Array]
    energy: Array  # a scalar


@dataclass(frozen=True, eq=False)
class Problem:
    model: BodyModel  # only the vertices in use
    layout: UnknownsLayout
    terms: list[Term]  # the priors last; anchors count within `model`

    @staticmethod
    def of(model: BodyModel, layout: UnknownsLayout, terms: list[Term]) -> "Problem":
        terms = merged([term for term in terms if term.penalty.weights.any()])
        anchored = [term for term in terms if isinstance(term, PointTerm)]
        model, anchors = restricted(model, [term.anchors for term in anchored])
        pairs = zip(anchored, anchors, strict=True)
        terms[: len(anchored)] = [replace(term, anchors=own) for term, own in pairs]
        return Problem(model, layout, terms)

    def evaluate(self, unknowns: Array, xp: ModuleType = np) -> Evaluation:
        placement = Placement.of(self.model, self.layout, unknowns, xp)
        inputs = [placement.input_of(term) for term in self.terms]
        residuals = [t.residuals(each) for t, each in zip(self.terms, inputs, strict=True)]
        energies = [t.penalty.energy(r, xp) for t, r in zip(self.terms, residuals, strict=True)]
        return Evaluation(placement, inputs, residuals, xp.stack(energies).sum())


def restricted(model: BodyModel, anchors: list[Anchors]) -> tuple[BodyModel, list[Anchors]]:
    """Cut a model down to the vertices that some anchors use, and renumber those anchors."""
    is_used = np.arange(JOINT_COUNT + len(model.template)) < JOINT_COUNT
    for each in anchors:
        is_used[each.points] = True
    numbers, vertices = is_used.cumsum() - 1, np.flatnonzero(is_used[JOINT_COUNT:])
    renumbered = [Anchors(numbers[each.points], each.shares) for each in anchors]
    return model.with_vertices(vertices), renumbered
