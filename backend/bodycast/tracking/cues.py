"""The dense-pose network's findings in several frames, and their other readings."""

from dataclasses import dataclass, replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import BUILD_COMPONENTS, JOINTS
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT_NAMES, other_side

from ..perception.dense import front_for_back
from .rows import Rows

BONES = JOINT_NAMES[:BODY_JOINT_COUNT]
CELLS_A_BONE = 5
PARTS = ("trunk", "arms", "legs")  # whose left and right can be exchanged
_ARM = ("elbow", "wrist", "hand", "thumb", "index", "middle", "ring", "pinky")
_LEG = ("knee", "ankle", "foot", "heel", "big_toe", "small_toe")


def parts_of(names: tuple[str, ...], are_bones: bool = False) -> Array:
    """Number each point's part. A bone is named for the joint above it, and goes with its limb."""
    arm, leg = (("shoulder", *_ARM), ("hip", *_LEG)) if are_bones else (_ARM, _LEG)
    ends = [name.partition("_")[2] for name in names]
    return np.array([end.startswith(arm) + 2 * end.startswith(leg) for end in ends])


def twins_of(names: tuple[str, ...]) -> Array:
    return np.array([names.index(other_side(name)) for name in names])


def exchanged(values: Array, twins: Array, swaps: Array) -> Array:
    """Give (N, P, ...) values, each from its twin where the (N, P) `swaps` say so."""
    return values[np.arange(len(values))[:, None], np.where(swaps, twins, np.arange(len(twins)))]


@dataclass(frozen=True, eq=False)
class Cues(Rows):
    """What `Dense` holds, for L looks, with 5 cells of each bone."""

    joints: Array  # (L, 27, 2) pixels; a guess for those out of view
    joint_confidence: Array  # (L, 27)
    axes: Array  # (L, 22, 2, 3) of each bone, as a camera aimed at it sees them
    axis_strengths: Array  # (L, 22)
    cell_pixels: Array  # (L, 22, 5, 2)
    coordinates: Array  # (L, 22, 5, 3)
    relief: Array  # (L, 22, 5)
    cell_strengths: Array  # (L, 22, 5, 2) of the pixel and the relief; 0 where there is no cell
    side_certainty: Array  # (L,)
    build: Array  # (L, 2, 16) and its spread
    masculine: Array  # (L,)
    camera: Array  # (L, 7) a `CameraGuess`: its values, spreads and row

    @staticmethod
    def blank(count: int) -> "Cues":
        joints, bones, cells = len(JOINTS), len(BONES), (len(BONES), CELLS_A_BONE)
        shapes = (
            *((joints, 2), (joints,), (bones, 2, 3), (bones,)),
            *((*cells, 2), (*cells, 3), cells, (*cells, 2)),
            *((), (2, BUILD_COMPONENTS), (), (7,)),
        )
        return Cues(*(np.zeros((count, *shape), np.float32) for shape in shapes))

    def swapped(self, parts: Array) -> "Cues":
        """Exchange left and right in the `PARTS` that (L, 3) flags choose."""
        bones, joints = parts[:, parts_of(BONES, True)], parts[:, parts_of(JOINTS)]
        changes = {
            name: exchanged(getattr(self, name), twins_of(JOINTS), joints)
            for name in ("joints", "joint_confidence")
        } | {
            name: exchanged(getattr(self, name), twins_of(BONES), bones)
            for name in (
                *("axes", "axis_strengths", "cell_pixels"),
                *("coordinates", "relief", "cell_strengths"),
            )
        }
        changes["coordinates"][bones, :, 0] *= -1
        return replace(self, **changes)

    def trusted(self, joints: Array, bones: Array) -> "Cues":
        """Multiply the strengths of the (L, 27) joints and the (L, 22) bones."""
        return replace(
            self,
            joint_confidence=self.joint_confidence * joints,
            axis_strengths=self.axis_strengths * bones,
            # A cell that has any strength still carries the flow.
            cell_strengths=self.cell_strengths * (bones[..., None, None] + 1e-6),
        )

    def flipped(self, looks: Array) -> "Cues":
        """Read the looks that (L,) flags choose as from the other side, like `Dense.flipped`."""
        cues = self.swapped(np.tile(looks[:, None], len(PARTS)))
        own = cues[looks]
        cues.coordinates[looks], cues.axes[looks] = front_for_back(own.coordinates, own.axes)
        return cues
