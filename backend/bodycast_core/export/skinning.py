"""Meshes bound to the 55 joints: their rest pose, and their weights on another skeleton."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ..arrays import Array
from ..body.model import chain_joints
from ..body.skeleton import JOINT, JOINT_COUNT
from ..geometry.easing import tent_weights
from .skeleton import RestPose, Skeleton

_GAME_INFLUENCES = 4
_CHEST, _COLLARS = JOINT["spine3"], [JOINT["left_collar"], JOINT["right_collar"]]


@dataclass(frozen=True, eq=False)
class BoundMesh:
    """The V vertices of one part or prop, Y-up."""

    name: str
    label: str  # its class in lower case, such as "hair"; "" if that is not known
    vertices: Array  # (V, 3)
    morphs: Array  # (E, V, 3) offsets
    weights: Array | None  # (V, 55), or None if it follows no joint


_Mesh = TypeVar("_Mesh", bound=BoundMesh)


def in_t_pose(
    rest: RestPose, meshes: Sequence[_Mesh], low_shoulders: bool
) -> tuple[RestPose, list[_Mesh]]:
    """Bind meshes anew in the T-pose, by skinning them backward.

    Unlike a mesh that is posed into the T-pose, each is exact again when the arms come down.
    SMPL-X's T-pose shrugs. With `low_shoulders` the collarbones stay as they were bound, for
    other people's clips, which lower the arms alone.
    """
    rotations = np.tile(np.eye(3), (JOINT_COUNT, 1, 1))
    if low_shoulders:
        rotations[_COLLARS] = rest.rotations[_CHEST].T @ rest.rotations[_COLLARS]
    turns = rest.rotations @ rotations.swapaxes(1, 2)  # from the new rest pose to the old
    joints = chain_joints(turns.swapaxes(1, 2), rest.joints) + rest.joints[0]
    offsets = rest.joints - (turns @ joints[..., None])[..., 0]

    def unposed(mesh: _Mesh) -> _Mesh:
        if mesh.weights is None:
            return mesh
        undo = np.linalg.inv(np.tensordot(mesh.weights, turns, 1)).astype(np.float32)
        vertices = (undo @ (mesh.vertices - mesh.weights @ offsets)[..., None])[..., 0]
        morphs = (undo @ mesh.morphs.astype(np.float32).transpose(1, 2, 0)).transpose(2, 0, 1)
        return replace(mesh, vertices=vertices, morphs=morphs)

    return RestPose(joints, rotations), [*map(unposed, meshes)]


def over_origin(
    rest: RestPose, meshes: Sequence[_Mesh], floor: float
) -> tuple[RestPose, list[_Mesh]]:
    """Move the joints and their meshes to stand on y = 0, with the pelvis over the origin."""
    origin = rest.joints[0] * (1, 0, 1) + (0, floor, 0)
    moved = [m if m.weights is None else replace(m, vertices=m.vertices - origin) for m in meshes]
    return replace(rest, joints=rest.joints - origin), moved


def bone_weights(skeleton: Skeleton, vertices: Array, weights: Array) -> Array:
    """Share each joint's weights among its bones, by the vertices' places along it: (V, B)."""
    stations: dict[int, list[tuple[float, int]]] = {}
    for index, bone in enumerate(skeleton.bones):
        if bone.joint is not None and bone.station is not None:
            stations.setdefault(bone.joint, []).append((bone.station, index))
    shared = weights.take([bone.joint or 0 for bone in skeleton.bones], 1)
    shared[:, np.flatnonzero([bone.station is None for bone in skeleton.bones])] = 0
    for joint, sharers in stations.items():
        if len(sharers) > 1:
            places, columns = zip(*sorted(sharers), strict=True)
            segment = skeleton.rest.segment(joint)
            along = (vertices - skeleton.rest.joints[joint]) @ segment / (segment @ segment)
            shared[:, columns] = weights[:, [joint]] * tent_weights(along, places)
    return shared


def strongest(skeleton: Skeleton, weights: Array) -> Array:
    """Keep four of each vertex's (V, B) weights.

    What a bone loses goes to the other bones of its joint, so the skin still bends as it did.
    """
    rows = np.flatnonzero(np.count_nonzero(weights, 1) > _GAME_INFLUENCES)
    kept = weights[rows]
    np.put_along_axis(kept, kept.argsort(1)[:, :-_GAME_INFLUENCES], 0, 1)
    joints = np.array([-1 if bone.joint is None else bone.joint for bone in skeleton.bones])
    are_kin = (joints[:, None] == joints).astype(np.float32)
    kept *= (weights[rows] @ are_kin) / (kept @ are_kin).clip(1e-12)
    limited = weights.copy()
    limited[rows] = kept
    return limited / limited.sum(1, keepdims=True)
