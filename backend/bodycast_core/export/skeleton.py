"""An exported skeleton: any bones that the body's 55 joints can move, and their keyframes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..body.model import global_rotations
from ..body.skeleton import JOINT_NAMES, PARENTS
from ..geometry.rotations import (
    matrices_to_quaternions,
    rotvecs_to_matrices,
    unit,
    without_flips,
)
from ..motion import Motion
from ..motion.clip import leg_scale
from .root_motion import root_path

_CHUNK_FRAMES = 512  # bounds the memory that a long clip takes


@dataclass(frozen=True, eq=False)
class RestPose:
    """The pose in which a mesh is bound."""

    joints: Array  # (55, 3)
    rotations: Array  # (55, 3, 3): each joint's whole turn from the T-pose

    @cached_property
    def size(self) -> float:
        """The mean body's metre, in this body's size and unit."""
        return leg_scale(self.joints)

    def segment(self, joint: int) -> Array:
        """(3,) from a joint to its first child, or on from its parent if it has none."""
        end = PARENTS.index(joint) if joint in PARENTS else joint
        return self.joints[end] - self.joints[PARENTS[end]]

    def direction(self, joint: int) -> Array:
        """(3,) where the joint's segment points in the T-pose."""
        return unit(self.segment(joint) @ self.rotations[joint])


@dataclass(frozen=True, eq=False)
class Bone:
    name: str
    parent: str  # or "" at the top
    joint: int | None  # that carries it; None for the root and the bones that only follow that
    head: Array  # (3,) at rest
    axes: Array  # (3, 3): its X, Y and Z at rest, as columns
    # Where along its joint's segment, from 0 to 1, it takes that joint's weights. None for none.
    station: float | None = None
    # It rolls about the segment by these shares of its joint's own twist and of the next one's.
    twist: tuple[float, float] = (0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Skeleton:
    """B bones, each after its parent."""

    rest: RestPose
    bones: tuple[Bone, ...]
    joint_names: tuple[str, ...]  # of the bone that is each of the 55 joints

    @staticmethod
    def of_joints(rest: RestPose, axes: Array, names: Sequence[str] = JOINT_NAMES) -> "Skeleton":
        """Make a bone of each joint, with (55, 3, 3) axes at rest."""
        bones = (
            Bone(names[joint], names[parent] if joint else "", joint, head, axes[joint], 0.0)
            for joint, (parent, head) in enumerate(zip(PARENTS, rest.joints, strict=True))
        )
        return Skeleton(rest, tuple(bones), tuple(names))

    @cached_property
    def names(self) -> list[str]:
        return [bone.name for bone in self.bones]

    @cached_property
    def parents(self) -> Array:
        """(B,) indices, -1 at the top."""
        return np.array([["", *self.names].index(bone.parent) - 1 for bone in self.bones])

    @cached_property
    def travelling(self) -> list[int]:
        """The bones that a motion moves from their place on their parent."""
        carriers = [bone.joint for bone in self.bones]
        return [
            index
            for index, (joint, parent) in enumerate(zip(carriers, self.parents, strict=True))
            if parent < 0
            or (joint is not None and carriers[parent] not in (joint, PARENTS[joint]))
        ]

    def bone_of(self, joint: int) -> Bone:
        return self.bones[self.names.index(self.joint_names[joint])]

    def with_bones(self, *bones: Bone) -> "Skeleton":
        """Add bones, or replace those of the same names, and put each after its parent."""
        by_name = {bone.name: bone for bone in (*self.bones, *bones)}

        def below(name: str) -> list[Bone]:
            children = (bone for bone in by_name.values() if bone.parent == name)
            return [each for child in children for each in (child, *below(child.name))]

        return replace(self, bones=tuple(below("")))

    def at_rest(self) -> tuple[Array, Array]:
        """Give each bone's (B, 4) quaternion, w first, and (B, 3) place on its parent."""
        axes, heads = (np.array([getattr(b, k) for b in self.bones]) for k in ("axes", "head"))
        quaternions, places = self._on_parents(axes[:, None], heads[:, None])
        return quaternions[0], places[0]

    def play(self, motion: Motion) -> tuple[Array, Array]:
        """Give the same for each frame of a motion: (N, B, 4) and (N, B, 3), as float32."""
        has_root = any(bone.joint is None for bone in self.bones)
        path, headings = root_path(motion, self.rest.size) if has_root else _standing(len(motion))
        chunks = []
        for start in range(0, len(motion), _CHUNK_FRAMES):
            frames = slice(start, start + _CHUNK_FRAMES)
            inputs = (motion.pose_rotvecs, motion.translation, path, headings)
            posed = self._in_world(*(each[frames] for each in inputs))
            chunks.append([each.astype(np.float32) for each in self._on_parents(*posed)])
        quaternions, places = map(np.concatenate, zip(*chunks, strict=True))
        return without_flips(quaternions).astype(np.float32), places

    def _in_world(
        self, poses: Array, pelvis: Array, root: Array, headings: Array
    ) -> tuple[Array, Array]:
        """The bones' (B, N, 3, 3) axes and (B, N, 3) heads."""
        rest, local = self.rest, rotvecs_to_matrices(poses.swapaxes(0, 1).astype(float))
        turns = global_rotations(local) @ rest.rotations.swapaxes(1, 2)[:, None]
        joints = [pelvis]
        for joint, parent in enumerate(PARENTS[1:], 1):
            joints.append(
                joints[parent] + turns[parent] @ (rest.joints[joint] - rest.joints[parent])
            )
        root_turns = rotvecs_to_matrices(np.outer(headings, (0, 1, 0)))
        axes, heads = [], []
        for bone in self.bones:
            if bone.joint is None:
                turn, head = root_turns, root + root_turns @ bone.head
            else:
                turn = turns[bone.joint]
                head = joints[bone.joint] + turn @ (bone.head - rest.joints[bone.joint])
                if any(bone.twist):
                    angles = np.dot(bone.twist, self._twists(local, bone.joint))
                    axis = unit(rest.segment(bone.joint))
                    turn = turn @ rotvecs_to_matrices(np.outer(angles, axis))
            axes.append(turn @ bone.axes)
            heads.append(head)
        return np.array(axes), np.array(heads)

    def _twists(self, local_rotations: Array, joint: int) -> Array:
        """(2, N) radians by which a joint and its child roll about its segment, beyond their rest.

        This is the twist of the swing-twist decomposition.
        """
        rest, pair = self.rest, [joint, PARENTS.index(joint)]
        resting = rest.rotations[[PARENTS[joint], joint]].swapaxes(1, 2) @ rest.rotations[pair]
        turns = matrices_to_quaternions(np.hstack([resting[:, None], local_rotations[pair]]))
        angles = 2 * np.arctan2(turns[..., 1:] @ rest.direction(joint), turns[..., 0])
        return angles[:, 1:] - angles[:, :1]

    def _on_parents(self, axes: Array, heads: Array) -> tuple[Array, Array]:
        """Turn the world's (B, N, 3, 3) axes and (B, N, 3) heads into local (N, B, ...) values."""
        inverses, origins = axes[self.parents].swapaxes(2, 3), heads[self.parents]
        inverses[self.parents < 0], origins[self.parents < 0] = np.eye(3), 0
        places = (inverses @ (heads - origins)[..., None])[..., 0]
        return matrices_to_quaternions(inverses @ axes).swapaxes(0, 1), places.swapaxes(0, 1)


def _standing(count: int) -> tuple[Array, Array]:
    return np.zeros((count, 3)), np.zeros(count)
