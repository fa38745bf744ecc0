"""FACSIMILE's measure (§4.4): the distance between the aligned mesh and the true bare body.

The mesh is unposed, made as tall as the truth and put in the true pose. Then its translation and
scale are optimized for the mean distance from each mesh's vertices to the other's surface.
"""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, pose_body
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.result import Result
from bodycast_core.registration.surface import SurfacePoints, closest_on_faces, faces_around

from ..avatars.alignment import align_bare
from ..avatars.registration.icp import POSE_COLUMNS, model_rows, turned
from ..results import decode_view
from .figures import Figures, Truth

_STEPS = 8
_STRIDE = 11  # the search uses one vertex in so many; the figure uses all
_DAMPING = 1.0  # metres a squared radian


def is_of_model(truth: Truth, model: BodyModel) -> bool:
    """Whether the truth holds a body, and one of this model."""
    return "body_digest" in truth and truth["body_digest"].item() == model.digest


def mesh_distances(
    result: Result, model: BodyModel, truth_model: BodyModel, truth: Truth
) -> Figures:
    """The four columns of the paper's Table 2. `model` is the result's, with all components."""
    true = BodyParams(*(truth[field.name] for field in fields(BodyParams)))
    view = decode_view(result)
    figures: Figures = {}
    for name, scale_back in (("mesh", False), ("mesh_opt_back", True)):
        aligned = align_bare(view, model, scale_back)
        plain, posed = distances_to_truth(aligned, truth_model, true)
        figures |= {f"{name}_mm": 1000 * plain, f"{name}_opt_pose_mm": 1000 * posed}
    return figures


def distances_to_truth(
    aligned: BodyModel, truth_model: BodyModel, true: BodyParams
) -> tuple[float, float]:
    """Measure the distance in metres: in the true pose, and with the pose optimized too."""
    target = pose_body(truth_model, true).vertices
    true_height, height = (
        np.ptp(pose_body(model, BodyParams.t_pose(shape)).vertices[:, 1])
        for model, shape in ((truth_model, true.shape), (aligned, None))
    )
    search = _Search(aligned, target - target.mean(0), faces_around(aligned.faces, len(target)))
    state = _State(replace(true, shape=np.zeros(0)), float(true_height / height), np.zeros(3))
    distances = []
    for is_pose_free in (False, True):
        for _ in range(_STEPS):
            state = search.step(state, is_pose_free)
        distances.append(search.distance(state))
    return distances[0], distances[1]


@dataclass(frozen=True, eq=False)
class _State:
    params: BodyParams
    scale: float  # about the mean of the vertices
    centre: Array  # (3,) where that is


@dataclass(frozen=True, eq=False)
class _Search:
    """Reweighted Gauss-Newton steps on the mean distance between two meshes of one topology."""

    model: BodyModel
    target: Array  # (V, 3)
    around: Array  # (V, K) the faces at each vertex

    def distance(self, state: _State) -> float:
        vertices = self._placed(state, pose_body(self.model, state.params).vertices)
        return float(np.linalg.norm(self._pairs(vertices, 1)[1], axis=1).mean())

    def step(self, state: _State, is_pose_free: bool) -> _State:
        body = pose_body(self.model, state.params)
        vertices = self._placed(state, body.vertices)
        moving, gaps = self._pairs(vertices, _STRIDE)
        lengths, directions = np.linalg.norm(gaps, axis=1), unit(gaps)
        growth = np.einsum("ij,ij->i", vertices[moving] - state.centre, directions)
        rows = np.column_stack([directions, growth])
        if is_pose_free:
            rows = np.hstack(
                [rows, state.scale * model_rows(self.model, body, moving, directions)]
            )
        weighted = rows.T / np.maximum(lengths, 5e-4)
        step = np.linalg.solve(
            weighted @ rows + _DAMPING * np.eye(rows.shape[1]), weighted @ lengths
        )
        params, centre = state.params, state.centre + step[:3]
        if is_pose_free:
            params = turned(self.model, params, body, step[-POSE_COLUMNS:])
            moved = pose_body(self.model, params).vertices.mean(0) - body.vertices.mean(0)
            centre = centre + state.scale * moved
        return _State(params, state.scale * (1 + step[3]), centre)

    def _placed(self, state: _State, vertices: Array) -> Array:
        return (vertices - vertices.mean(0)) * state.scale + state.centre

    def _pairs(self, vertices: Array, stride: int) -> tuple[Array, Array]:
        """Match closest points both ways: each pair's mesh vertex, and its way to the target."""
        own, theirs = vertices[::stride], self.target[::stride]
        on_target, on_mesh = self._closest(own, self.target), self._closest(theirs, vertices)
        nearest_corners = on_mesh.corners[np.arange(len(theirs)), on_mesh.shares.argmax(1)]
        return (
            np.append(np.arange(0, len(vertices), stride), nearest_corners),
            np.vstack(
                [on_target.interpolate(self.target) - own, theirs - on_mesh.interpolate(vertices)]
            ),
        )

    def _closest(self, points: Array, vertices: Array) -> SurfacePoints:
        _, nearest = cKDTree(vertices, balanced_tree=False).query(points, 2)
        choices = self.around[nearest].reshape(len(points), -1)
        return closest_on_faces(points, vertices, self.model.faces, choices)
