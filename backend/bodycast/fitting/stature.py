"""A known height, which fixes the metric scale that one photo leaves open."""

from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body import BodyModel, BodyParams, pose_body
from bodycast_core.skeleton import JOINT_COUNT

from .anatomy import Anatomy
from .terms import Penalty, PriorTerm, Term
from .unknowns import Layout

_MOST_DEVIATIONS = 0.8


@dataclass(frozen=True, eq=False)
class Stature:
    """A height as a shape for which slopes · shape = excess, times a scale.

    In a shape space, short means female and tall means male. So the open body takes only a little
    of an unusual height in its shape. SMPL-X is never scaled: its parameters must reproduce it.
    """

    slopes: Array  # (S,) metres for each shape coefficient
    excess: float  # over the mean body's height
    scale: float

    @staticmethod
    def of(model: BodyModel, anatomy: Anatomy, height: float) -> "Stature":
        ends = model.with_vertices(anatomy.at("crown", "left_sole").points[:, 0] - JOINT_COUNT)
        count = len(model.shape_basis)
        bodies = [pose_body(ends, BodyParams.t_pose(s)) for s in np.eye(count + 1, count, -1)]
        mean, *others = (float(np.ptp(body.vertices[:, 1])) for body in bodies)
        slopes, excess = np.array(others) - mean, height - mean
        if model.kind != "open":
            return Stature(slopes, excess, 1.0)
        most = _MOST_DEVIATIONS * np.linalg.norm(slopes)
        excess = most * np.tanh(excess / (2 * most))
        return Stature(slopes, excess, height / (mean + excess))

    def likeliest_shape(self) -> Array:
        return self.slopes * self.excess / (self.slopes @ self.slopes)

    def term(self, layout: Layout, weight: float) -> Term:
        columns, penalty = layout.columns(("shape",)), Penalty(np.array([weight]))
        return PriorTerm(columns, self.slopes[None], np.array([self.excess]), penalty)
