"""The open body or the user's SMPL-X, made ready to wear what was made for MakeHuman's mesh."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bodycast_core import registration
from bodycast_core.arrays import Array
from bodycast_core.body.model import (
    BodyModel,
    BodyParams,
    PosedBody,
    blend,
    pose_body,
    pose_of,
    skin,
)
from bodycast_core.body.open_body import basemesh, open_body, population
from bodycast_core.geometry.meshes import vertex_normals

from .anatomy import SKIN_COUNT, smooth_chested

_SMPLX_SHAPES, _SMPLX_EXPRESSIONS = 16, 10  # the components that are sampled
_PROBE_CELL_METRES = 0.035
_SHAPE_TOLERANCE_METRES = 0.1  # as if a few hundred vertices were each a centimetre off


@dataclass(frozen=True, eq=False)
class PosedBaseBody:
    """A bare body in its pose, with the basemesh that garments are fitted to."""

    params: BodyParams
    body: PosedBody
    skin: Array  # (13380, 3): the basemesh's skin vertices, on the posed body
    basemesh: Array  # (19158, 3) with this body's shape and expression, in the A-pose
    basemesh_joints: Array  # (55, 3) in the A-pose
    bone_rotations: Array  # (55, 3, 3) and
    bone_offsets: Array  # (55, 3), from the A-pose to the pose


class BaseBody:
    def __init__(self, model: BodyModel) -> None:
        is_open = model.kind == "open"
        self.model = model if is_open else model.with_components(_SMPLX_SHAPES, _SMPLX_EXPRESSIONS)
        self.on_open = registration.on_open_body(self.model)
        uv, uv_faces = registration.open_uvs_on(self.model)
        self.skin_uv = uv[uv_faces].astype(np.float32)  # (F, 3, 2), where MakeHuman's skins fit
        self.landmarks = registration.landmark_vertices_of(self.model)
        corner = self.on_open.shares.argmax(1)[:, None]
        # (V,) each vertex's nearest on the open body
        self.open_vertices = np.take_along_axis(self.on_open.corners, corner, 1)[:, 0]
        self.eye_faces = (self.open_vertices >= SKIN_COUNT)[self.model.faces].all(1)

    def shape_like(self, open_shape: Array) -> Array:
        """This model's coefficients for a person of the open body's population."""
        if self.model.kind == "open":
            return open_shape
        people = population()
        alike = (
            slice(None)
            if self.model.gender == "neutral"
            else people.male == (self.model.gender == "male")
        )
        moved = _t_posed(open_shape) - _t_posed(people.shapes[alike].mean(0))
        moved = self.on_open.interpolate(moved)
        return (self._shape_solver @ (moved - moved.mean(0)).ravel()).clip(-4, 4)

    def probe(self, shape: Array) -> tuple[BodyModel, Array]:
        """A body of this shape with a few hundred vertices, quick to pose, and their normals."""
        model, normals = self._probe
        shaped = replace(
            model,
            template=model.template + blend(shape, model.shape_basis),
            joint_template=model.joint_template + blend(shape, model.joint_shape_basis),
        )
        return shaped.with_components(0, 0), normals

    def figure(self, params: BodyParams) -> PosedBaseBody:
        body = pose_body(self.model, params)
        if self.model.kind == "open":
            whole = basemesh()
            base = whole.template + blend(params.shape, whole.shape_basis)
            base += blend(params.expression, whole.expression_basis)
            base, posed_skin = smooth_chested(base), smooth_chested(body.vertices[:SKIN_COUNT])
            bones = body.bone_rotations, body.bone_offsets
            return PosedBaseBody(params, body, posed_skin, base, body.bind_joints, *bones)
        # MakeHuman's offsets are measured in its A-pose, so that is where garments are fitted.
        a_pose = pose_of(basemesh().bind_rotations)
        bare = self.model.with_vertices(np.arange(0))
        a_posed = pose_body(bare, replace(params, pose_rotvecs=a_pose))
        base, weights = registration.basemesh_on(self.model, body.bind_vertices)
        base = skin(base, weights, a_posed.bone_rotations, a_posed.bone_offsets)
        rotations = body.bone_rotations @ a_posed.bone_rotations.swapaxes(1, 2)
        offsets = body.joints - np.einsum("jab,jb->ja", rotations, a_posed.joints)
        posed_skin = registration.open_body_on(self.model).interpolate(body.vertices)[:SKIN_COUNT]
        base, posed_skin = smooth_chested(base.astype(np.float32)), smooth_chested(posed_skin)
        return PosedBaseBody(params, body, posed_skin, base, a_posed.joints, rotations, offsets)

    @cached_property
    def _probe(self) -> tuple[BodyModel, Array]:
        model = replace(self.model, corrective_basis=self.model.corrective_basis[:0])
        normals = vertex_normals(model.template, model.faces)
        _, spread = np.unique(model.template // _PROBE_CELL_METRES, axis=0, return_index=True)
        return model.with_vertices(spread), normals[spread]

    @cached_property
    def _shape_solver(self) -> Array:
        basis = self.model.shape_basis - self.model.shape_basis.mean(1, keepdims=True)
        basis = basis.reshape(len(basis), -1)
        prior = _SHAPE_TOLERANCE_METRES**2 * np.eye(len(basis))
        return np.linalg.solve(basis @ basis.T + prior, basis)


def _t_posed(open_shape: Array) -> Array:
    return pose_body(open_body(), BodyParams.t_pose(open_shape)).vertices
