"""Analytic derivatives of the residuals by the unknowns."""

import numba
import numpy as np
from scipy.sparse import coo_array

from bodycast_core.arrays import Array
from bodycast_core.body.model import chain_joints
from bodycast_core.body.skeleton import JOINT_COUNT, PARENTS
from bodycast_core.geometry.rotations import cross_matrices, rotvecs_to_matrices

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
        self._blank = np.zeros((sum(len(term.targets) for term in problem.terms), len(columns)))
        row = sum(counts)
        for prior in problem.terms[len(self._terms) :]:
            assert isinstance(prior, PriorTerm)
            free = places[prior.columns] >= 0
            rows = self._blank[row : (row := row + len(prior.targets))]
            rows[:, places[prior.columns[free]]] = prior.matrix[:, free]

        # A joint is a point that follows its own bone alone.
        self._weights = np.vstack([np.eye(JOINT_COUNT, dtype=np.float32), model.weights])
        blends = columns[columns >= POSE.stop] - POSE.stop
        joint_basis = np.concatenate([model.joint_shape_basis, model.joint_expression_basis])
        vertex_basis = np.concatenate([model.shape_basis, model.expression_basis])
        self._joint_basis = joint_basis[blends].astype(float)
        basis = np.concatenate([joint_basis[blends], vertex_basis[blends]], 1)
        self._basis = np.ascontiguousarray(basis.transpose(1, 2, 0))  # (N, 3, K)

    def at(self, evaluation: Evaluation) -> Array:
        """The (residuals, columns) matrix."""
        placement, anchors = evaluation.placement, self._anchors
        body, unknowns = placement.body, placement.unknowns
        pairs = zip(self._terms, evaluation.inputs, strict=False)
        gradients = np.vstack([term.gradients(located) for term, located in pairs])
        matrix = self._blank.copy()
        rows = matrix[: len(gradients)]

        in_camera_frame = gradients * self._in_camera
        if len(self._global_columns):
            total = anchors.shares.sum(1, keepdims=True)
            arms = np.vstack(evaluation.inputs[: len(self._terms)]) - total * unknowns[POSITION]
            roll, pitch, _ = turns(unknowns)
            axes = np.array([TURN_AXES[0], roll @ TURN_AXES[1], roll @ pitch @ TURN_AXES[2]])
            whole = np.hstack([np.cross(arms, in_camera_frame) @ axes.T, total * in_camera_frame])
            rows[:, : len(self._global_columns)] = whole[:, self._global_columns]
        gradients += in_camera_frame @ placement.rotation - in_camera_frame

        rotvecs = unknowns[POSE].reshape(JOINT_COUNT, 3)
        rates = rotvec_rates(rotvecs)
        parents = (body.bone_rotations @ self._model.bind_rotations)[_PARENTS]
        parents[0] = np.eye(3)
        # How each bone's offset moves with each coefficient, the pelvis staying put.
        offset_basis = chain_joints(body.bone_rotations, self._joint_basis).transpose(1, 2, 0)
        offset_basis = offset_basis - body.bone_rotations @ self._joint_basis.transpose(1, 2, 0)
        _add_skinning_rows(
            rows,
            anchors.points,
            anchors.shares,
            gradients,
            np.vstack([body.bind_joints, body.bind_vertices]).astype(float),
            self._weights,
            body.bone_rotations,
            body.bone_offsets,
            body.joints,
            parents @ rates,
            self._basis,
            np.ascontiguousarray(offset_basis),
            self._pose_places,
            _PARENTS,
        )
        if len(self._model.corrective_basis):
            self._add_corrective_rows(rows, gradients, rotvecs, rates, body.bone_rotations)
        return matrix

    def _add_corrective_rows(
        self, rows: Array, gradients: Array, rotvecs: Array, rates: Array, bones: Array
    ) -> None:
        """Add how the pose moves vertices through the pose correctives."""
        model, anchors = self._model, self._anchors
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


@numba.njit(cache=True, nogil=True, fastmath=True)
def _add_skinning_rows(
    rows: Array,  # (M, columns), the K blend coefficients last
    points: Array,  # (M, A)
    shares: Array,  # (M, A)
    gradients: Array,  # (M, 3) in the body frame
    bind_points: Array,  # (N, 3)
    weights: Array,  # (N, 55)
    rotations: Array,  # (55, 3, 3)
    offsets: Array,  # (55, 3)
    joints: Array,  # (55, 3)
    axes: Array,  # (55, 3, 3): columns are each joint's axes of turning
    basis: Array,  # (N, 3, K)
    offset_basis: Array,  # (55, 3, K)
    pose_place: Array,  # (165,) each pose component's column, or -1
    parents: Array,
) -> None:
    count = basis.shape[2]
    moved, pull = np.empty(3), np.empty(3)
    for row in range(len(rows)):
        blend_row = rows[row, rows.shape[1] - count :]
        for slot in range(points.shape[1]):
            point = points[row, slot]
            if shares[row, slot] == 0:
                continue
            for bone in range(weights.shape[1]):
                weight = weights[point, bone] * shares[row, slot]
                if weight == 0:
                    continue
                for i in range(3):
                    pull[i] = weight * gradients[row, i]
                    moved[i] = offsets[bone, i]
                    for j in range(3):
                        moved[i] += rotations[bone, i, j] * bind_points[point, j]
                for i in range(3):
                    bound = 0.0
                    for j in range(3):
                        bound += rotations[bone, j, i] * pull[j]
                    for k in range(count):
                        blend_row[k] += bound * basis[point, i, k]
                        blend_row[k] += pull[i] * offset_basis[bone, i, k]
                joint = bone
                while joint >= 0:
                    for i in range(3):
                        j, k = (i + 1) % 3, (i + 2) % 3
                        torque = (moved[j] - joints[joint, j]) * pull[k]
                        torque -= (moved[k] - joints[joint, k]) * pull[j]
                        for component in range(3):
                            place = pose_place[3 * joint + component]
                            if place >= 0:
                                rows[row, place] += torque * axes[joint, i, component]
                    joint = parents[joint]
