"""The Jacobian of linear blend skinning, by the joints' rotations and the blend shapes."""

import numba
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, PosedBody, chain_joints
from bodycast_core.body.skeleton import JOINT_COUNT, PARENTS

_PARENTS = np.array(PARENTS)


class SkinningJacobian:
    """Derivatives of a model's points: its 55 joints, then its vertices. The pelvis stays put.

    `pose_places` are the (165,) columns of the joints' components, or -1. The last columns are
    `blends`, which count the shape's coefficients and then the expression's.
    """

    def __init__(self, model: BodyModel, pose_places: Array, blends: Array) -> None:
        self._pose_places = pose_places
        # A joint is a point that follows its own bone alone.
        self._weights = np.vstack(
            [np.eye(JOINT_COUNT, dtype=np.float32), model.weights], dtype=np.float32
        )
        joint_basis = np.concatenate([model.joint_shape_basis, model.joint_expression_basis])
        vertex_basis = np.concatenate([model.shape_basis, model.expression_basis])
        self._joint_basis = joint_basis[blends].astype(float)
        basis = np.concatenate([joint_basis[blends], vertex_basis[blends]], 1)
        self._basis = np.ascontiguousarray(basis.transpose(1, 2, 0), np.float32)  # (N, 3, K)

    def add_rows(
        self,
        rows: Array,
        body: PosedBody,
        points: Array,
        shares: Array,
        gradients: Array,
        axes: Array,
    ) -> None:
        """Add how far blends of (M, A) points move along (M, 3) gradients, to (M, columns) rows.

        The columns of the (55, 3, 3) `axes` are what each joint's components turn about.
        """
        # How each bone's offset moves with each coefficient.
        offset_basis = chain_joints(body.bone_rotations, self._joint_basis).transpose(1, 2, 0)
        offset_basis = offset_basis - body.bone_rotations @ self._joint_basis.transpose(1, 2, 0)
        _add_skinning_rows(
            rows,
            points,
            shares,
            gradients,
            np.vstack([body.bind_joints, body.bind_vertices]).astype(float),
            self._weights,
            body.bone_rotations,
            body.bone_offsets,
            body.joints,
            axes,
            self._basis,
            np.ascontiguousarray(offset_basis),
            self._pose_places,
            _PARENTS,
        )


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
