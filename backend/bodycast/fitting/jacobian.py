"""Analytic derivatives of the residuals by the unknowns."""

import numpy as np
from scipy.sparse import coo_array

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT_COUNT, PARENTS
from bodycast_core.geometry.rotations import cross_matrices, rotvecs_to_matrices

from ..geometry.skinning_jacobian import SkinningJacobian
from .problem import Evaluation, Problem
from .terms import Anchors, PointTerm, PriorTerm, in_camera
from .unknowns import POSE, POSITION, TURN_AXES, turns

_PARENTS = np.array(PARENTS)


def rotvec_rates(rotvecs: Array) -> Array:
    """(J, 3, 3): each column is the angular velocity from one component of a rotation vector."""
    angle = np.sqrt((rotvecs**2).sum(1) + 1e-12)[:, None, None]
    cross = cross_matrices(rotvecs) / angle
    first, second = 2 * np.sin(angle / 2) ** 2 / angle, 1 - np.sin(angle) / angle
    return np.eye(3) + first * cross + second * cross @ cross


class Jacobian:
    """A problem's derivatives by some of the unknowns, with what no step changes kept."""

    def __init__(self, problem: Problem, columns: Array) -> None:
        self._model = model = problem.model
        self._global_columns = columns[columns < POSE.start]
        places = np.full(problem.layout.size, -1)
        places[columns] = np.arange(len(columns))
        self._pose_places = places[POSE]

        self._terms = [term for term in problem.terms if isinstance(term, PointTerm)]
        self._anchors = Anchors.joined([term.anchors for term in self._terms])
        counts = [len(term.targets) for term in self._terms]
        self._in_camera = np.repeat([in_camera(term) for term in self._terms], counts)[:, None]
        self._count = sum(counts)
        self._prior_rows = np.zeros((0, len(columns)))
        for prior in problem.terms[len(self._terms) :]:
            assert isinstance(prior, PriorTerm)
            rows = np.zeros((len(prior.targets), problem.layout.size))
            rows[:, prior.columns] = prior.matrix
            self._prior_rows = np.vstack([self._prior_rows, rows.take(columns, 1)])
        blends = columns[columns >= POSE.stop] - POSE.stop
        self._skinning = SkinningJacobian(model, self._pose_places, blends)

    def at(self, evaluation: Evaluation, weights: Array) -> Array:
        """Give a row for each residual whose weight is positive, times that weight."""
        placement, located = evaluation.placement, evaluation.inputs[: len(self._terms)]
        body, unknowns = placement.body, placement.unknowns
        own, priors = (np.flatnonzero(each > 0) for each in np.split(weights, [self._count]))
        matrix = np.zeros((len(own) + len(priors), self._prior_rows.shape[1]))
        matrix[len(own) :] = self._prior_rows[priors] * weights[self._count + priors, None]

        pairs = zip(self._terms, located, strict=True)
        gradients = np.vstack([term.gradients(each) for term, each in pairs]).take(own, 0)
        gradients *= weights[own, None]
        rows, anchors = matrix[: len(own)], self._anchors[own]
        in_camera_frame = gradients * self._in_camera[own]
        if len(self._global_columns):
            total = anchors.shares.sum(1, keepdims=True)
            arms = np.vstack(located).take(own, 0) - total * unknowns[POSITION]
            roll, pitch, _ = turns(unknowns)
            axes = np.array([TURN_AXES[0], roll @ TURN_AXES[1], roll @ pitch @ TURN_AXES[2]])
            whole = np.hstack([np.cross(arms, in_camera_frame) @ axes.T, total * in_camera_frame])
            rows[:, : len(self._global_columns)] = whole[:, self._global_columns]
        gradients += in_camera_frame @ placement.rotation - in_camera_frame

        rotvecs = unknowns[POSE].reshape(JOINT_COUNT, 3)
        rates = rotvec_rates(rotvecs)
        parents = (body.bone_rotations @ self._model.bind_rotations)[_PARENTS]
        parents[0] = np.eye(3)
        axes = parents @ rates
        self._skinning.add_rows(rows, body, anchors.points, anchors.shares, gradients, axes)
        if len(self._model.corrective_basis):
            bones = body.bone_rotations
            self._add_corrective_rows(rows, anchors, gradients, rotvecs, rates, bones)
        return matrix

    def _add_corrective_rows(
        self,
        rows: Array,
        anchors: Anchors,
        gradients: Array,
        rotvecs: Array,
        rates: Array,
        bones: Array,
    ) -> None:
        """Add how the pose moves vertices through the pose correctives."""
        model = self._model
        row, slot = np.nonzero((anchors.points >= JOINT_COUNT) & (anchors.shares != 0))
        vertices = anchors.points[row, slot] - JOINT_COUNT
        blended = (model.weights[vertices] @ bones.reshape(-1, 9)).reshape(-1, 3, 3)
        pulls = np.einsum("mi,mij->mj", gradients[row] * anchors.shares[row, slot, None], blended)
        coordinates = (row.repeat(3), (3 * vertices[:, None] + np.arange(3)).ravel())
        by_vertex = coo_array((pulls.ravel(), coordinates), (len(rows), model.template.size))

        by_rotvec = cross_matrices(rates.swapaxes(1, 2)) @ rotvecs_to_matrices(rotvecs)[:, None]
        features = by_rotvec[1:].reshape(-1, 3, 9).astype(np.float32)
        moves = features @ model.corrective_basis.reshape(len(features), 9, model.template.size)
        places = self._pose_places[3:]
        free_moves = moves.reshape(len(places), model.template.size)[places >= 0]
        rows[:, places[places >= 0]] += by_vertex @ free_moves.T
