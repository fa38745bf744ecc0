"""What the network says of one person's body, as plain arrays."""

from dataclasses import dataclass, replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import JOINTS
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT_NAMES, MIRRORED, other_side

from .keypoints import KEYPOINT, NAMES, Keypoints, indices

MIRRORED_JOINTS = [JOINTS.index(other_side(name)) for name in JOINTS]
# The keypoints' neck and pelvis are not the rig's.
SHARED_JOINTS = [name for name in JOINTS if name in KEYPOINT and name not in ("neck", "pelvis")]
_HEAD_POINTS = 5
_TRUNK_Z_METRES = 0.02  # the plane between the open template's front and back


def _bone_axes(name: str) -> list[tuple[int, int, int]]:
    if name.endswith(("collar", "shoulder", "elbow", "wrist")):
        return [(1 if name.startswith("left") else -1, 0, 0), (0, 0, 1)]
    return [(0, -1 if name.startswith(("left", "right")) else 1, 0), (0, 0, 1)]


BONE_AXES = np.array([_bone_axes(name) for name in JOINT_NAMES[:BODY_JOINT_COUNT]], float)
"""(22, 2, 3) in the T-pose: each bone's direction away from the pelvis, and forward."""


def front_for_back(coordinates: Array, axes: Array) -> tuple[Array, Array]:
    """Mirror (..., 3) template coordinates in depth, and the forward one of (..., 2, 3) axes."""
    mirror = np.array([1, 1, -1])
    return coordinates * mirror + (0, 0, 2 * _TRUNK_Z_METRES), axes * [(1, 1, 1), mirror]


@dataclass(frozen=True, eq=False)
class Cells:
    """N places in the photo where the bare body is. `DensePoseOutput` defines the fields."""

    pixels: Array  # (N, 2)
    bones: Array  # (N,)
    certainty: Array  # (N,) that the body is there, with that bone
    coordinates: Array  # (N, 3)
    axes: Array  # (N, 2, 3)
    relief: Array  # (N,)
    spreads: Array  # (N, 3) the expected errors of the last three
    normals: Array  # (N, 3) of the clothed surface, in the camera frame


@dataclass(frozen=True, eq=False)
class Dense:
    cells: Cells
    spacing: float  # of the cells, in pixels
    joints: Array  # (27, 2) pixels, in the order of JOINTS
    joint_confidence: Array  # (27,), near 0 out of view
    beyond: Array  # (27, 2) pixels: where each joint would be if it is out of view
    beyond_weights: Array  # (27,) one over their expected error; 0 for a joint in view
    side_certainty: float  # from 0 to 1: how sure it is of left and right
    build: Array  # (16,) leading shape coefficients of the neutral open body
    build_spread: Array
    masculine: float  # the chance that the build is of the open body's male half

    @property
    def keypoints(self) -> Keypoints:
        pixels, confidence = np.zeros((len(NAMES), 2)), np.zeros(len(NAMES))
        ours, theirs = [JOINTS.index(name) for name in SHARED_JOINTS], indices(*SHARED_JOINTS)
        pixels[theirs], confidence[theirs] = self.joints[ours], self.joint_confidence[ours]
        return Keypoints("network", pixels, confidence)

    @property
    def shows_head(self) -> bool:
        return bool(self.joint_confidence[:_HEAD_POINTS].mean() > 0.2)

    def flipped(self) -> "Dense":
        """The other reading of the same outline: seen from behind, if this one is from before."""
        cells = self.cells
        coordinates, axes = front_for_back(cells.coordinates * (-1, 1, 1), cells.axes)
        return replace(
            self,
            cells=replace(
                cells, bones=np.take(MIRRORED, cells.bones), coordinates=coordinates, axes=axes
            ),
            joints=self.joints[MIRRORED_JOINTS],
            joint_confidence=self.joint_confidence[MIRRORED_JOINTS],
            beyond=self.beyond[MIRRORED_JOINTS],
            beyond_weights=self.beyond_weights[MIRRORED_JOINTS],
        )
