"""Evenly spread patches of skin, each with two tangents, for the normals' term."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT, JOINT_COUNT, PARENTS
from bodycast_core.geometry.rotations import unit

from ..geometry.raster import vertex_normals
from .terms import Anchors

_SPACING_METRES, _REACH_METRES = 0.075, 0.025
_LEFT_OUT = ("head", *(f"{s}_{j}" for s in ("left", "right") for j in ("wrist", "ankle", "foot")))


@dataclass(frozen=True, eq=False)
class Patches:
    centres: Anchors  # P
    tangents: Anchors  # 2 P, about one unit long; the first crossed with the second points out
    bones: Array  # (P, 22) whether a cell of that bone can show the patch


@lru_cache(maxsize=4)
def patches_of(model: BodyModel) -> Patches:
    """Sample patches of skin, but not the small or covered forms of head, hands and feet."""
    points, bones = model.template, model.weights.argmax(1)
    kept = np.flatnonzero(
        (bones < BODY_JOINT_COUNT) & ~np.isin(bones, [JOINT[name] for name in _LEFT_OUT])
    )
    cubes = np.floor(points[kept] / _SPACING_METRES)
    central = np.linalg.norm(points[kept] - (cubes + 0.5) * _SPACING_METRES, axis=1).argsort()
    centres = kept[central[np.unique(cubes[central], axis=0, return_index=True)[1]]]
    normals = vertex_normals(points, model.faces)[centres]
    across = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(1)]))
    steps = _REACH_METRES * np.stack([across, np.cross(normals, across)], 1)
    tree = KDTree(points)
    ends, starts = (tree.query(points[centres, None] + s * steps)[1].ravel() for s in (1, -1))
    lengths = np.linalg.norm(points[ends] - points[starts], axis=1).clip(_REACH_METRES)
    tangents = Anchors(
        JOINT_COUNT + np.column_stack([ends, starts]), np.outer(1 / lengths, (1, -1))
    )
    near = np.eye(BODY_JOINT_COUNT, dtype=bool)
    near[range(1, BODY_JOINT_COUNT), PARENTS[1:BODY_JOINT_COUNT]] = True
    return Patches(Anchors.at(JOINT_COUNT + centres), tangents, (near | near.T)[bones[centres]])
