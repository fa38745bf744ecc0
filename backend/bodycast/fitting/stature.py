"""A known height, which fixes the metric scale that one photo leaves open."""

from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body import BodyModel, BodyParams, pose_body
from bodycast_core.skeleton import JOINT_COUNT

from .anatomy import Anatomy
from .terms import Penalty, PriorTerm, Term
from .unknowns import Layout


@dataclass(frozen=True, eq=False)
class Stature:
    """The shapes of one height: those for which slopes · shape = excess."""

    slopes: Array  # (S,) metres for each shape coefficient
    excess: float  # over the mean body's height

    @staticmethod
    def of(model: BodyModel, anatomy: Anatomy, height: float) -> "Stature":
        ends = model.with_vertices(anatomy.at("crown", "left_sole").points[:, 0] - JOINT_COUNT)
        count = len(model.shape_basis)
        bodies = [pose_body(ends, BodyParams.t_pose(s)) for s in np.eye(count + 1, count, -1)]
        mean, *others = (float(np.ptp(body.vertices[:, 1])) for body in bodies)
        return Stature(np.array(others) - mean, height - mean)

    def likeliest_shape(self) -> Array:
        return self.slopes * self.excess / (self.slopes @ self.slopes)

    def term(self, layout: Layout, weight: float) -> Term:
        columns, penalty = layout.columns(("shape",)), Penalty(np.array([weight]))
        return PriorTerm(columns, self.slopes[None], np.array([self.excess]), penalty)
