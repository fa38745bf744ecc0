"""Swinging the arms out of the clothes, in the photo's pose.

A real arm presses cloth in, and a hidden one is only guessed, so either may end up under a skirt
or a coat that hangs free.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyParams
from bodycast_core.body.skeleton import JOINT, MOVES, SIDES
from bodycast_core.geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices, unit

from ...geometry.raster import vertex_normals
from ..registration.stance import Stance
from ..template.part_mesh import PartMesh

_POINTS = 24  # of a forearm and its hand
_SUNK_METRES = 0.008  # in the mean of those: less is a hand that presses on cloth
_SWINGS = np.radians([3, 6, 10, 15, 21])
_WAYS = 12
_BESIDE_METRES = 0.035  # a point that is farther from the cloth's normal is past its edge
_SWING_COST, _SHOWING_COST = 0.04, 0.12  # of a metre that the arm moves, and moves in the photo


def with_arms_clear(stance: Stance, garments: Sequence[PartMesh]) -> BodyParams:
    """The stance's pose, with each sunk arm swung out at the shoulder. Pinned poses stay."""
    body, weights, pose = stance.body, stance.view.model.weights, stance.params.pose_rotvecs.copy()
    if stance.view.pinned or not garments:
        return stance.params
    is_arm = MOVES[[JOINT[f"{side}_shoulder"] for side in SIDES]].any(0)
    surfaces = []
    for part in garments:
        is_trunk = (part.weights[:, is_arm].sum(1) < 0.2)[part.faces[:, 0]] & ~part.lining
        faces, vertices = part.faces[is_trunk], part.posed(body).astype(float)
        kept = np.flatnonzero(np.bincount(faces.ravel()))
        surfaces.append((vertices[kept], vertex_normals(vertices, faces)[kept]))
    for side in SIDES:
        joint = JOINT[f"{side}_shoulder"]
        own = np.flatnonzero(weights @ MOVES[JOINT[f"{side}_elbow"]] > 0.9)
        arm = _along(body.vertices[own], body.joints[JOINT[f"{side}_elbow"]])
        swing = clearing_swing(arm, body.joints[joint], surfaces, stance.scan.rotation[2])
        local = rotvecs_to_matrices(swing @ body.bone_rotations[joint])
        pose[joint] = matrices_to_rotvecs(rotvecs_to_matrices(pose[joint]) @ local)
    return replace(stance.params, pose_rotvecs=pose)


def clearing_swing(
    arm: Array, shoulder: Array, surfaces: Sequence[tuple[Array, Array]], sight: Array
) -> Array:
    """The (3,) rotation vector that takes (N, 3) points out of surfaces' points and normals.

    It is small, and moves them along the (3,) line of sight if it can, as the photo allows that.
    """
    trees = [
        (cKDTree(points, balanced_tree=False), normals)
        for points, normals in surfaces
        if len(points)
    ]
    if _depths(arm, trees).mean() < _SUNK_METRES:
        return np.zeros(3)
    across = np.linalg.svd((arm.mean(0) - shoulder)[None])[2][1:]
    turns = np.linspace(0, 2 * np.pi, _WAYS, endpoint=False)
    axes = np.column_stack([np.cos(turns), np.sin(turns)]) @ across
    swings = np.vstack([np.zeros(3), *np.multiply.outer(_SWINGS, axes)])
    swung = (arm - shoulder) @ rotvecs_to_matrices(swings).swapaxes(1, 2) + shoulder
    moves = (swung - arm).mean(1)
    costs = _depths(swung, trees).mean(1) + _SWING_COST * np.linalg.norm(moves, axis=1)
    costs += _SHOWING_COST * np.linalg.norm(np.cross(moves, unit(sight)), axis=1)
    return swings[costs.argmin()]


def _along(vertices: Array, elbow: Array) -> Array:
    """A few of an arm's vertices, evenly spaced from the elbow to the fingertips."""
    reaches = np.linalg.norm(vertices - elbow, axis=1)
    wanted = np.linspace(0.25, 1, _POINTS) * reaches.max()
    return vertices[np.abs(reaches - wanted[:, None]).argmin(1)]


def _depths(points: Array, trees: Sequence[tuple[cKDTree, Array]]) -> Array:
    """(...) the metres by which (..., 3) points are under the outermost cloth."""
    deepest = np.zeros(points.shape[:-1])
    for tree, normals in trees:
        distances, nearest = tree.query(points)
        depths = ((tree.data[nearest] - points) * normals[nearest]).sum(-1)
        deepest = np.maximum(deepest, depths * (distances**2 - depths**2 < _BESIDE_METRES**2))
    return deepest
