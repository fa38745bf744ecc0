"""Gauss-Newton's equations for a whole sequence: a band of frames, bordered by what they share.

No residual spans more than three frames, so a step's time and memory are linear in their number.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numba
import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.linalg import solveh_banded

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import BODY_JOINT_COUNT

from ..fitting.jacobian import rotvec_rates
from .kinematics import BODY_PARENTS, Skeletons

# A frame's unknowns: the pelvis's move and its turn in the camera's frame, and the other joints'.
WIDTH = 3 + 3 * BODY_JOINT_COUNT
MOVE, TURN, ROTVECS = slice(0, 3), slice(3, 6), slice(6, WIDTH)
SPAN = 3
# The shared unknowns: the focal length's relative change, roll and pitch, height, and shape.
FOCAL, TILT, HEIGHT, SHAPE = 0, slice(1, 3), 3, slice(4, None)


@dataclass(frozen=True, eq=False)
class Residuals:
    """M groups of R residuals. A group depends on A points, each on one bone in one frame.

    The arrays need only broadcast to their shapes, and M may be several axes.
    """

    values: Array  # (M, R)
    weights: Array  # (M, R), after the robust kernel's reweighting
    frames: Array  # (M, A), increasing
    bones: Array  # (M, A)
    points: Array  # (M, R, A, 3) in the camera's frame
    gradients: Array  # (M, R, A, 3) of the values by those
    by_camera: Array | float = 0.0  # (M, R, 4) and by the first four shared unknowns


class NormalEquations:
    def __init__(self, skeletons: Skeletons, with_shared: bool) -> None:
        count, rotations = len(skeletons.poses), skeletons.rotations
        self._joints = skeletons.joints
        rates = rotvec_rates(skeletons.poses.rotvecs.reshape(-1, 3)).reshape(count, -1, 3, 3)
        self._axes = np.tile(np.eye(3), (count, BODY_JOINT_COUNT, 1, 1))
        self._axes[:, 1:] = rotations[:, BODY_PARENTS[1:]] @ rates
        shared = (SHAPE.start + len(skeletons.rig.shape)) * with_shared
        self._basis = skeletons.joint_basis if with_shared else np.zeros((*self._joints.shape, 0))
        # Each frame's rows from its own first column on, with room to be read as a band.
        self._rows = np.zeros((count, WIDTH, (SPAN + 1) * WIDTH))
        self._border = np.zeros((count, WIDTH, shared))
        self._corner = np.zeros((shared, shared))
        self.gradient, self._shared_gradient = np.zeros((count, WIDTH)), np.zeros(shared)

    def blocks(self, ahead: int = 0) -> Array:
        """View the (T, 69, 69) blocks between each frame and a later one."""
        return self._rows[:, :, ahead * WIDTH : (ahead + 1) * WIDTH]

    def add_diagonal(self, values: Array, columns: slice, ahead: int = 0) -> None:
        """Add (≤ T, C) values to the diagonals of `blocks`."""
        places = np.arange(WIDTH)[columns]
        self.blocks(ahead)[: len(values), places, places] += values

    def add_shared(self, matrix: Array, values: Array, columns: slice) -> None:
        """Add weighted residuals of the shared unknowns alone, with their derivatives."""
        self._corner[columns, columns] += matrix.T @ matrix
        self._shared_gradient[columns] += values @ matrix

    def add(self, residuals: Residuals) -> None:
        *groups, size = residuals.values.shape
        anchors = np.broadcast(residuals.frames, residuals.bones).shape[-1]

        def flat(array: Array | float, dtype: type, *shape: int) -> Array:
            whole: Array = np.array(np.broadcast_to(array, (*groups, *shape)), dtype, order="C")
            return whole.reshape(-1, *shape)

        _accumulate(
            flat(residuals.values, float, size),
            flat(residuals.weights, float, size),
            flat(residuals.frames, np.int64, anchors),
            flat(residuals.bones, np.int64, anchors),
            flat(residuals.points, float, size, anchors, 3),
            flat(residuals.gradients, float, size, anchors, 3),
            flat(residuals.by_camera, float, size, SHAPE.start),
            *(self._joints, self._axes, self._basis, BODY_PARENTS),
            *(self._rows, self._border, self._corner, self.gradient, self._shared_gradient),
        )

    def merge(self, other: "NormalEquations") -> None:
        """Add the terms that another thread gathered for the same skeletons."""
        self._rows += other._rows
        self._border += other._border
        self._corner += other._corner
        self.gradient += other.gradient
        self._shared_gradient += other._shared_gradient

    def add_all(self, terms: Iterable[Residuals]) -> None:
        for each in terms:
            self.add(each)

    def solve(self) -> tuple[Array, Array]:
        """Give the (T, 69) steps of the frames, and the shared one, by the Schur complement."""
        count, (frame, row, column) = len(self._rows), self._rows.strides
        band = as_strided(self._rows, (count, WIDTH, SPAN * WIDTH), (frame, row + column, column))
        border = self._border.reshape(count * WIDTH, -1)
        solved = solveh_banded(
            band.reshape(count * WIDTH, -1).T,
            np.column_stack([self.gradient.ravel(), border]),
            overwrite_ab=True,
            lower=True,
            check_finite=False,
        )
        reduced = self._corner - border.T @ solved[:, 1:]
        shared = np.linalg.solve(reduced, border.T @ solved[:, 0] - self._shared_gradient)
        return -(solved[:, 0] + solved[:, 1:] @ shared).reshape(count, WIDTH), shared


@numba.njit(cache=True, nogil=True, fastmath=True)
def _accumulate(
    values: Array,
    weights: Array,
    frames: Array,
    bones: Array,
    points: Array,
    gradients: Array,
    by_camera: Array,
    joints: Array,  # (T, 22, 3)
    axes: Array,  # (T, 22, 3, 3): the columns are what each joint's components turn about
    basis: Array,  # (T, 22, 3, S), where S is 0 without the shared unknowns
    parents: Array,
    rows: Array,
    border: Array,
    corner: Array,
    gradient: Array,
    shared_gradient: Array,
) -> None:
    """Add each group's products, over only the columns that it touches."""
    shared, most = len(corner), SPAN * WIDTH + len(corner)
    places, columns = np.empty(SPAN * WIDTH // 3, np.int64), np.empty(most, np.int64)
    row, products = np.empty(most + 1), np.empty((most, most + 1))
    for group in range(len(values)):
        if not weights[group].any():
            continue
        first = frames[group, 0]
        places[:] = -1  # of each three columns in the row
        for anchor in range(frames.shape[1]):
            start, joint = (frames[group, anchor] - first) * WIDTH // 3, bones[group, anchor]
            places[start] = 0
            while joint >= 0:
                places[start + 1 + joint], joint = 0, parents[joint]
        own = 0
        for triple in range(len(places)):
            if places[triple] == 0:
                places[triple] = own
                for i in range(3):
                    columns[own + i] = 3 * triple + i
                own += 3
        count = own + shared
        products[:count, : count + 1] = 0

        for member in range(values.shape[1]):
            weight = weights[group, member]
            if weight == 0:
                continue
            row[:count] = 0
            row[count] = weight * values[group, member]
            for k in range(min(shared, by_camera.shape[2])):
                row[own + k] = weight * by_camera[group, member, k]
            for anchor in range(frames.shape[1]):
                frame, joint = frames[group, anchor], bones[group, anchor]
                start, point = (frame - first) * WIDTH // 3, points[group, member, anchor]
                pull = gradients[group, member, anchor]
                for i in range(3):
                    row[places[start] + i] += weight * pull[i]
                    for k in range(basis.shape[3]):
                        row[count - basis.shape[3] + k] += (
                            weight * pull[i] * basis[frame, joint, i, k]
                        )
                while joint >= 0:
                    for i in range(3):
                        j, k = (i + 1) % 3, (i + 2) % 3
                        torque = (point[j] - joints[frame, joint, j]) * pull[k]
                        torque -= (point[k] - joints[frame, joint, k]) * pull[j]
                        for component in range(3):
                            turn = weight * torque * axes[frame, joint, i, component]
                            row[places[start + 1 + joint] + component] += turn
                    joint = parents[joint]
            for i in range(count):
                left, target, source = row[i], products[i, i : count + 1], row[i : count + 1]
                for j in range(len(target)):
                    target[j] += left * source[j]

        for i in range(own):
            ahead, column = divmod(columns[i], WIDTH)
            for j in range(i, own):
                rows[first + ahead, column, columns[j] - ahead * WIDTH] += products[i, j]
            for k in range(shared):
                border[first + ahead, column, k] += products[i, own + k]
            gradient[first + ahead, column] += products[i, count]
        for i in range(shared):
            shared_gradient[i] += products[own + i, count]
            for k in range(shared):
                corner[i, k] += products[own + min(i, k), own + max(i, k)]
