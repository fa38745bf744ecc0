"""The terms that hold the body to what the network says of each cell."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import JOINTS
from bodycast_core.body.model import BodyModel
from bodycast_core.body.open_body import SKIN_VERTICES, open_body
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT_COUNT
from bodycast_core.geometry.camera import cell_frames, project
from bodycast_core.geometry.rotations import unit
from bodycast_core.registration import open_body_on

from ..perception.dense import Cells, Dense
from .anatomy import Anatomy
from .config import Weights
from .markers import axis_anchors
from .patches import patches_of
from .terms import Anchors, ImageTerm, Penalty, SpaceTerm, Term

_REGION_METRES = 0.1
_HALF_SURE_REGION = 1.5  # cells, as for a bone
_HALF_SURE_CELLS = 3  # a bone with so many cells has half the weight of one with very many
USUAL_SPREADS = np.array([0.02, 0.15, 0.05])  # of coordinates, axes and relief, for the weights


@dataclass(frozen=True, eq=False)
class BoneAxes:
    """The mean of each bone's cells."""

    axes_camera: Array  # (22, 2, 3)
    strengths: Array  # (22,), 0 for a bone that does not show

    @staticmethod
    def of(dense: Dense, intrinsics: Array) -> "BoneAxes":
        cells = dense.cells
        axes = cells.axes @ cell_frames(cells.pixels, intrinsics).swapaxes(1, 2)
        votes = (cells.bones == np.arange(BODY_JOINT_COUNT)[:, None]) * cells.certainty
        shares = votes * (USUAL_SPREADS[1] / cells.spreads[:, 1]) ** 2
        strengths = np.sqrt(shares.sum(1) / (votes.sum(1) + _HALF_SURE_CELLS))
        return BoneAxes(unit(np.tensordot(shares, axes, 1)), strengths)


@dataclass(frozen=True, eq=False)
class PooledCells:
    """The cells' means over small regions of the template: fewer terms, each with less noise."""

    pixels: Array  # (N, 2)
    coordinates: Array  # (N, 3)
    relief: Array  # (N,)
    strengths: Array  # (N, 2) of the coordinates and of the relief

    @staticmethod
    def of(cells: Cells) -> "PooledCells":
        voxels = np.column_stack([cells.bones, cells.coordinates // _REGION_METRES])
        distinct, regions = np.unique(voxels, axis=0, return_inverse=True)
        return PooledCells.by(cells, regions == np.arange(len(distinct))[:, None])

    @staticmethod
    def by(cells: Cells, members: Array) -> "PooledCells":
        """Pool C cells by (..., C) memberships of groups. An empty group has no strength."""
        precisions = (cells.certainty[:, None] * USUAL_SPREADS / cells.spreads)[:, ::2] ** 2
        shares = members * precisions[:, 0]
        shares /= shares.sum(-1, keepdims=True).clip(1e-9)
        counts = members.sum(-1, keepdims=True)
        strengths = np.sqrt(members @ precisions / (counts + _HALF_SURE_REGION))
        return PooledCells(
            shares @ cells.pixels, shares @ cells.coordinates, shares @ cells.relief, strengths
        )


class DenseTerms:
    """All but the normals' term is the same in every round."""

    def __init__(
        self,
        dense: Dense,
        marked: BodyModel,
        plain: BodyModel,
        anatomy: Anatomy,
        intrinsics: Array,
    ) -> None:
        self._dense, self._intrinsics = dense, intrinsics
        self.bones = BoneAxes.of(dense, intrinsics)
        self._axes, self._joints = axis_anchors(marked), anatomy.at(*JOINTS)
        self._patches, self._tree = patches_of(plain), KDTree(dense.cells.pixels)
        self._pooled = PooledCells.of(dense.cells)
        self._surface = Anchors.at(JOINT_COUNT + surface_vertices(plain, self._pooled.coordinates))
        self._rays = cell_frames(self._pooled.pixels, intrinsics)[..., 2]

    def axes(self, weights: Weights, kernel: str = "cauchy") -> list[Term]:
        """Make the terms that point and twist each bone as its cells say."""
        strengths = np.outer(self.bones.strengths, (weights.bone_directions, weights.bone_twists))
        rows = np.flatnonzero(strengths)
        penalty = Penalty(strengths.ravel()[rows].repeat(3), kernel, 0.35)
        targets = self.bones.axes_camera.reshape(-1, 3)[rows].ravel()
        directions = np.tile(np.eye(3), (len(rows), 1))
        return [SpaceTerm(self._axes[rows.repeat(3)], directions, targets, True, penalty)]

    def places(self, weights: Weights, metres_per_pixel: float) -> list[Term]:
        """Make the terms that put joints and surface at their pixels and the relief's depth."""
        dense, cells = self._dense, self._pooled
        sure, rays = cells.strengths, self._rays
        from_pelvis = self._surface - Anchors.at(np.zeros(len(rays), int))
        relief = Penalty(weights.relief * sure[:, 1], "l1", 0.05)
        joints = dense.joint_confidence * (dense.joint_confidence > 0.1) * weights.joints
        camera = self._intrinsics, metres_per_pixel
        beyond = Penalty(weights.beyond * dense.beyond_weights / metres_per_pixel, "l1", 0.1)
        return [
            ImageTerm.at(self._joints, dense.beyond, *camera, beyond),
            ImageTerm.at(self._joints, dense.joints, *camera, Penalty(joints, "cauchy", 0.06)),
            ImageTerm.at(
                self._surface,
                cells.pixels,
                *camera,
                Penalty(weights.coordinates * sure[:, 0], "cauchy", 0.04),
            ),
            SpaceTerm(from_pelvis, rays, cells.relief, True, relief),
        ]

    def normals(self, weights: Weights, points_camera: Array) -> list[Term]:
        """Make the terms that hold each visible patch's tangents square to the normal there."""
        patches = self._patches
        cells, centres = self._dense.cells, patches.centres.locate(points_camera)
        tangents = patches.tangents.locate(points_camera).reshape(-1, 2, 3)
        facing = -(unit(np.cross(tangents[:, 0], tangents[:, 1])) * unit(centres)).sum(1)
        apart, near = self._tree.query(np.nan_to_num(project(centres, self._intrinsics)), 4)
        shares = (1 - apart / self._dense.spacing).clip(0)
        shares *= patches.bones[np.arange(len(near))[:, None], cells.bones[near]]
        seen = np.flatnonzero((facing > 0.35) & (shares.sum(1) > 0.7))
        normals = unit((shares[seen, None] @ cells.normals[near[seen]])[:, 0]).repeat(2, 0)
        rows = (2 * seen[:, None] + (0, 1)).ravel()
        penalty = Penalty(np.full(len(rows), weights.normals), "cauchy", 0.25)
        return [SpaceTerm(patches.tangents[rows], normals, 0.0 * rows, True, penalty)]


def surface_vertices(model: BodyModel, coordinates: Array) -> Array:
    """(N,) the model's vertices nearest to (N, 3) points on the open template."""
    vertices, surface = _template_tree().query(coordinates)[1], open_body_on(model)
    return surface.corners[vertices, surface.shares[vertices].argmax(1)]


@cache
def _template_tree() -> KDTree:
    return KDTree(open_body().template[SKIN_VERTICES])
