"""What is likely before the photo is seen: poses, hands, shapes, expressions and joint limits."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy.special import softmax

from bodycast_core.arrays import Array
from bodycast_core.body.hands import left_hand_modes
from bodycast_core.body.model import BodyModel
from bodycast_core.body.skeleton import FINGERS, JOINT, JOINT_COUNT, MIRRORED
from bodycast_core.geometry.rotations import mirror_rotvecs

from ..perception.lens import Tilt
from .config import DATA, Weights
from .terms import Penalty, PriorTerm, Term
from .unknowns import BODY_POSE, PITCH, POSE, ROLL, UnknownsLayout, pose_columns

POSE_PRIOR_FILE = DATA / "pose_prior.npz"
_CHOOSING_SLACK = 0.15  # radians: a pose that is still moving should not be held to one component
_TEMPERATURE = 3.0  # among 65 numbers, one component would else take all
_FINGER_SLACK = 0.05

# Radians about X, Y and Z, on the left side and the middle.
_SPINE_LIMITS = ((-0.5, 0.9), (-0.5, 0.5), (-0.5, 0.5))
_LIMITS = {
    "left_hip": ((-2.4, 0.7), (-1.0, 1.2), (-0.7, 1.5)),
    "left_knee": ((-0.1, 2.7), (-0.45, 0.45), (-0.25, 0.25)),
    "left_ankle": ((-0.7, 1.0), (-0.6, 0.6), (-0.5, 0.5)),
    "left_foot": ((-0.9, 0.3), (-0.1, 0.1), (-0.1, 0.1)),
    **dict.fromkeys(("spine1", "spine2", "spine3"), _SPINE_LIMITS),
    **dict.fromkeys(("neck", "head"), ((-0.7, 0.7), (-0.8, 0.8), (-0.5, 0.5))),
    "left_collar": ((-0.4, 0.4), (-0.6, 0.4), (-0.45, 0.7)),
    "left_elbow": ((-1.5, 1.5), (-2.7, 0.05), (-1.3, 1.3)),
    "left_wrist": ((-1.6, 1.6), (-0.6, 0.6), (-1.2, 1.2)),
    "jaw": ((0.0, 0.45), (-0.1, 0.1), (-0.05, 0.05)),
    **{
        f"left_{finger}{link}": ((-0.6, 0.6), (-0.5, 0.5), (-1.8, 0.4 if link == 1 else 0.1))
        for finger in FINGERS[:4]
        for link in (1, 2, 3)
    },
}


@dataclass(frozen=True, eq=False)
class PosePrior:
    """A mixture of K Gaussians over the 65 numbers of `BODY_POSE`, each in its principal axes."""

    shares: Array  # (K,)
    means: Array  # (K, 65)
    axes: Array  # (K, 65, 65), one in each row
    variances: Array  # (K, 65)

    @property
    def commonest(self) -> Array:
        """(65,) the mean of the largest component."""
        return self.means[self.shares.argmax()]

    def responsibilities(self, pose: Array) -> Array:
        """(K,) how well each component explains a pose, summing to one."""
        variances = self.variances + _CHOOSING_SLACK**2
        along = (self.axes @ (pose - self.means)[..., None])[..., 0]
        costs = (along**2 / variances + np.log(variances)).sum(1) - 2 * np.log(self.shares)
        return softmax(-costs / (2 * _TEMPERATURE))

    def term(self, pose: Array, weight: float, slack: float) -> Term:
        """The components' Mahalanobis distances, mixed by their responsibilities, as in EM.

        The likeliest one alone would make a limb jump when another takes the lead.
        """
        shares, precisions = self.responsibilities(pose), precisions_of(self, slack)
        precision = np.tensordot(shares, precisions, 1)
        mean = np.linalg.solve(precision, shares @ (precisions @ self.means[..., None])[..., 0])
        matrix = np.linalg.cholesky(precision).T
        return PriorTerm(BODY_POSE, matrix, matrix @ mean, Penalty(np.full(len(mean), weight)))


@lru_cache(maxsize=4)
def precisions_of(prior: PosePrior, slack: float) -> Array:
    """Give the (K, 65, 65) precisions of the components, each widened by `slack` radians."""
    return prior.axes.swapaxes(1, 2) @ (prior.axes / (prior.variances + slack**2)[..., None])


@cache
def pose_prior() -> PosePrior:
    with np.load(POSE_PRIOR_FILE) as stored:
        variances, axes = np.linalg.eigh(stored["covariances"].astype(float))
        shares, means = stored["shares"].astype(float), stored["means"].astype(float)
    return PosePrior(shares, means, axes.swapaxes(1, 2).copy(), variances.clip(1e-6))


@cache
def joint_limits() -> Array:
    """(2, 55, 3): the least and the most of each rotation vector's components."""
    limits = np.full((2, JOINT_COUNT, 3), np.pi) * np.array([-1, 1])[:, None, None]
    for name, ranges in _LIMITS.items():
        limits[:, MIRRORED[JOINT[name]]] = np.sort(mirror_rotvecs(np.transpose(ranges)), 0)
        limits[:, JOINT[name]] = np.transpose(ranges)
    return limits


@cache
def _hand_whitening() -> Array:
    """(90, 90) matrix that takes both hands' departures from rest to standard deviations."""
    left = left_hand_modes()
    modes = np.zeros((2, len(left), 2, 45))
    modes[0, :, 0], modes[1, :, 1] = left.reshape(-1, 45), mirror_rotvecs(left).reshape(-1, 45)
    modes = modes.reshape(-1, 90)
    return np.linalg.inv(np.linalg.cholesky(modes.T @ modes + _FINGER_SLACK**2 * np.eye(90)))


def tilt_term(tilt: Tilt, weight: float) -> Term:
    penalty = Penalty(weight / tilt.spreads)
    return PriorTerm.near(np.array([ROLL, PITCH]), tilt.radians, penalty)


def plain_priors(
    model: BodyModel, layout: UnknownsLayout, free: Array, weights: Weights
) -> list[Term]:
    """The priors that do not depend on the current pose, for the unknowns that are free."""
    strengths = np.zeros(layout.size)
    strengths[[ROLL, PITCH]] = weights.roll, weights.pitch
    strengths[layout.shape] = weights.shape
    strengths[layout.expression] = weights.expression / np.ptp(model.expression_range) ** 0.75
    strengths[pose_columns(JOINT["jaw"])] = weights.jaw * np.array([1, 5, 5])
    centred = free[strengths[free] > 0]
    terms: list[Term] = [PriorTerm.near(centred, 0.0 * centred, Penalty(strengths[centred]))]

    limits = np.full((2, layout.size), np.nan)
    limits[:, POSE] = joint_limits().reshape(2, -1)
    limits[:, layout.expression] = np.array(model.expression_range)[:, None]
    limited = free[np.isfinite(limits[0, free])]
    for bounds, side in zip(limits[:, limited], (-1, 1), strict=True):
        penalty = Penalty(np.full(len(limited), weights.limits), side=side)
        terms.append(PriorTerm.near(limited, bounds, penalty))

    fingers = layout.columns(("fingers",))
    if fingers[0] in free:
        matrix, penalty = _hand_whitening(), Penalty(np.full(len(fingers), weights.hands))
        terms.append(PriorTerm(fingers, matrix, matrix @ model.relaxed_hands.ravel(), penalty))
    return terms
