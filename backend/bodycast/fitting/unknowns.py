"""What the fit solves for, as one vector.

The body frame is level with the ground, with the pelvis at its origin, facing +Z. Keeping the
camera's tilt apart from the body's lean lets a person stand upright under a tilted camera.
"""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT, JOINT_COUNT
from bodycast_core.geometry.rotations import rotvecs_to_matrices

ROLL, PITCH, HEADING = 0, 1, 2  # radians; the camera looks down when the pitch is positive
POSITION = slice(3, 6)  # the pelvis in the camera frame
POSE = slice(6, 6 + 3 * JOINT_COUNT)
TURN_AXES = np.array([[0.0, 0, 1], [1, 0, 0], [0, -1, 0]])  # of roll, pitch and heading
_FACING_CAMERA = np.array([1.0, -1, -1])


def pose_columns(*joints: int) -> Array:
    return POSE.start + (3 * np.array(joints)[:, None] + np.arange(3)).ravel()


BODY_POSE = np.delete(pose_columns(*range(BODY_JOINT_COUNT)), 1)
"""The body's joints. The pelvis only leans: its turn about the vertical is the heading."""


@dataclass(frozen=True)
class UnknownsLayout:
    """Where a model's shape and expression coefficients follow the pose in the vector."""

    shape: slice
    expression: slice

    @staticmethod
    def of(model: BodyModel) -> "UnknownsLayout":
        shape_end = POSE.stop + len(model.shape_basis)
        expression_end = shape_end + len(model.expression_basis)
        return UnknownsLayout(slice(POSE.stop, shape_end), slice(shape_end, expression_end))

    @property
    def size(self) -> int:
        return self.expression.stop

    def columns(self, groups: tuple[str, ...]) -> Array:
        """The sorted places of the named `GROUPS`."""
        every = np.arange(self.size)
        places = {
            "tilt": every[:HEADING],
            "heading": every[[HEADING]],
            "position": every[POSITION],
            "body": BODY_POSE,
            "head": pose_columns(JOINT["neck"], JOINT["head"]),
            "wrists": pose_columns(JOINT["left_wrist"], JOINT["right_wrist"]),
            "fingers": pose_columns(*range(JOINT["left_index1"], JOINT_COUNT)),
            "jaw": pose_columns(JOINT["jaw"]),
            "shape": every[self.shape],
            "expression": every[self.expression],
        }
        return np.unique(np.concatenate([every[:0], *(places[group] for group in groups)]))

    def params(self, unknowns: Array, model: BodyModel) -> BodyParams:
        """The body's parameters. The model's own origin is left as it is."""
        return BodyParams(
            pose_rotvecs=unknowns[POSE].reshape(JOINT_COUNT, 3),
            shape=unknowns[self.shape],
            expression=unknowns[self.expression][: len(model.expression_basis)],
            translation=0 * unknowns[POSITION],
        )


GROUPS = (
    *("tilt", "heading", "position", "body", "head"),
    *("wrists", "fingers", "jaw", "shape", "expression"),
)


def turns(unknowns: Array, xp: ModuleType = np) -> Array:
    """The (3, 3, 3) rotations of roll, pitch and heading."""
    return rotvecs_to_matrices(unknowns[:3, None] * xp.asarray(TURN_AXES), xp)


def camera_rotation(unknowns: Array, xp: ModuleType = np) -> Array:
    """The (3, 3) rotation from the body frame to the camera's."""
    roll, pitch, heading = turns(unknowns, xp)
    return roll @ pitch @ heading * xp.asarray(_FACING_CAMERA)
