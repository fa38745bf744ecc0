"""Analytic derivatives of the residuals by the unknowns."""

import numba
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body import chain_joints
from bodycast_core.rotations import cross_matrices, rotvecs_to_matrices
from bodycast_core.skeleton import JOINT_COUNT, PARENTS

from .problem import Placement, Problem
from .terms import PointTerm, PriorTerm, in_camera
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
        self._problem, self._columns = problem, columns
        model = problem.model
        # A joint is a point that follows its own bone alone.
        self._weights = np.vstack([np.eye(JOINT_COUNT, dtype=np.float32), model.weights])
        self._blends = columns[columns >= POSE.stop] - POSE.stop
        joint_basis = np.concatenate([model.joint_shape_basis, model.joint_expression_basis])
        self._joint_basis = joint_basis[self._blends].astype(float)
        vertex_basis = np.concatenate([model.shape_basis, model.expression_basis])[self._blends]
        basis = np.concatenate([self._joint_basis, vertex_basis], 1)
        self._basis = np.ascontiguousarray(basis.transpose(1, 2, 0))  # (N, 3, K)
        self._pose_place = np.full(POSE.stop, -1)
        turning = np.flatnonzero((columns >= POSE.start) & (columns < POSE.stop))
        self._pose_place[columns[turning]] = turning
        self._global_columns = columns[columns < POSE.start]

    def at(self, placement: Placement) -> list[Array]:
        """Each term's (M, columns) matrix."""
        body, model = placement.body, self._problem.model
        rotvecs = placement.unknowns[POSE].reshape(JOINT_COUNT, 3)
        rates = rotvec_rates(rotvecs)
        parents = (body.bone_rotations @ model.bind_rotations)[_PARENTS]
        parents[0] = np.eye(3)
        # How each bone's offset moves with each coefficient, the pelvis staying put.
        moved = chain_joints(body.bone_rotations, self._joint_basis)
        offset_basis = moved - (body.bone_rotations @ self._joint_basis[..., None])[..., 0]
        skinning = (
            np.vstack([body.bind_joints, body.bind_vertices]).astype(float),
            self._weights,
            body.bone_rotations,
            body.bone_offsets,
            body.joints,
            parents @ rates,
            self._basis,
            np.ascontiguousarray(offset_basis.transpose(1, 2, 0)),
            self._pose_place[POSE],
            _PARENTS,
        )
        correctives = self._corrective_rates(rotvecs, rates, body.bone_rotations)
        return [
            self._prior_rows(term)
            if isinstance(term, PriorTerm)
            else self._point_rows(term, placement, skinning, correctives)
            for term in self._problem.terms
        ]

    def _prior_rows(self, term: PriorTerm) -> Array:
        rows = np.zeros((len(term.matrix), self._problem.layout.size))
        rows[:, term.columns] = term.matrix
        return rows[:, self._columns]

    def _point_rows(
        self,
        term: PointTerm,
        placement: Placement,
        skinning: tuple[Array, ...],
        correctives: Array | None,
    ) -> Array:
        located, anchors = placement.locate(term), term.anchors
        gradients = term.gradients(located)
        rows = np.zeros((len(located), len(self._columns)))
        if in_camera(term):
            total = anchors.shares.sum(1, keepdims=True)
            roll, pitch, _ = turns(placement.unknowns)
            axes = np.column_stack(
                [TURN_AXES[0], roll @ TURN_AXES[1], roll @ pitch @ TURN_AXES[2]]
            )
            torques = np.cross(located - total * placement.unknowns[POSITION], gradients)
            whole = np.hstack([torques @ axes, total * gradients])
            rows[:, : len(self._global_columns)] = whole[:, self._global_columns]
            gradients = gradients @ placement.rotation
        gradients = np.ascontiguousarray(gradients)
        _add_skinning_rows(rows, anchors.points, anchors.shares, gradients, *skinning)
        if correctives is not None:
            pulls = anchors.shares[:, :, None] * gradients[:, None]
            by_pose = np.einsum("mac,macp->mp", pulls, correctives[anchors.points])
            places = self._pose_place[POSE]
            rows[:, places[places >= 0]] += by_pose[:, places >= 0]
        return rows

    def _corrective_rates(self, rotvecs: Array, rates: Array, bones: Array) -> Array | None:
        """(N, 3, 165): how the pose correctives move each point."""
        model = self._problem.model
        if not len(model.corrective_basis):
            return None
        count = len(model.template)
        by_rotvec = cross_matrices(rates.swapaxes(1, 2)) @ rotvecs_to_matrices(rotvecs)[:, None]
        features = by_rotvec[1:].reshape(-1, 3, 9).astype(np.float32)
        bound = features @ model.corrective_basis.reshape(JOINT_COUNT - 1, 9, 3 * count)
        blended = (model.weights @ bones.reshape(-1, 9)).reshape(count, 3, 3).astype(np.float32)
        moved = np.zeros((JOINT_COUNT + count, 3, 3 * JOINT_COUNT), np.float32)
        by_vertex = bound.reshape(3 * (JOINT_COUNT - 1), count, 3).transpose(1, 2, 0)
        moved[JOINT_COUNT:, :, 3:] = blended @ by_vertex
        return moved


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
