"""The one body representation: a linear skinned model in SMPL-X's layout, and its forward pass.

Bodies are in metres, Y-up and face +Z. The zero pose is SMPL-X's T-pose. The mesh may be bound in
another pose, which `bind_rotations` relates to the T-pose.
"""

from dataclasses import dataclass, field, fields, replace
from itertools import compress
from types import ModuleType

import numpy as np

from ..arrays import Array
from ..geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices
from .skeleton import JOINT_COUNT, MOVES, PARENTS

_PARENTS = np.array(PARENTS[1:])
_BONES_ABOVE = MOVES.T[:, 1:].astype(float)
# Joints of one depth in the skeleton turn in one step. _PLACES is their order by depth.
_DEPTHS = MOVES.sum(0)
_PLACES = np.argsort(np.argsort(_DEPTHS, kind="stable"))
_GENERATIONS = [
    (np.flatnonzero(depth == _DEPTHS), _PLACES[np.array(PARENTS)[depth == _DEPTHS]])
    for depth in np.unique(_DEPTHS)[1:]
]


@dataclass(frozen=True, eq=False)
class BodyModel:
    """V vertices, F triangles, S shape and E expression components. Floats are float32."""

    kind: str  # "open" or "smplx"
    gender: str
    digest: str  # SHA-256 of the file that the model came from
    template: Array  # (V, 3), in the bind pose
    faces: Array  # (F, 3) int32, counter-clockwise seen from outside
    shape_basis: Array  # (S, V, 3); coefficients are standard normal over people
    expression_basis: Array  # (E, V, 3)
    expression_names: tuple[str, ...]
    expression_range: tuple[float, float]  # the coefficients that make sense
    corrective_basis: Array  # (486, V, 3), or (0, V, 3) without pose correctives
    joint_template: Array  # (55, 3): the joint regressor applied to the template,
    joint_shape_basis: Array  # (S, 55, 3): to the shape basis
    joint_expression_basis: Array  # (E, 55, 3): and to the expression basis
    weights: Array  # (V, 55) skinning weights
    bind_rotations: Array  # (55, 3, 3): each bone's whole turn from the T-pose to the bind pose
    uv: Array  # (T, 2), v upward
    uv_faces: Array  # (F, 3) int32, into uv
    relaxed_hands: Array  # (30, 3) rotation vectors of joints 25 to 54
    # (51, 3) inner face landmarks on the template, or (0, 3). Only the registration reads them.
    face_landmarks: Array = field(default_factory=lambda: np.zeros((0, 3), np.float32))

    def with_vertices(self, indices: Array) -> "BodyModel":
        """The model of some vertices only, without faces."""
        return replace(
            self,
            template=self.template[indices],
            shape_basis=self.shape_basis.take(indices, 1),
            expression_basis=self.expression_basis.take(indices, 1),
            corrective_basis=self.corrective_basis.take(indices, 1),
            weights=self.weights[indices],
            faces=self.faces[:0],
            uv_faces=self.uv_faces[:0],
        )

    def with_faces(self, indices: Array) -> "BodyModel":
        """The model of some faces only. The vertices and UVs that they use keep their order."""
        vertices, faces = np.unique(self.faces[indices], return_inverse=True)
        places, uv_faces = np.unique(self.uv_faces[indices], return_inverse=True)
        return replace(
            self.with_vertices(vertices),
            faces=faces.reshape(-1, 3).astype(np.int32),
            uv=self.uv[places],
            uv_faces=uv_faces.reshape(-1, 3).astype(np.int32),
        )

    def scaled(self, factor: float) -> "BodyModel":
        lengths = (f.name for f in fields(self) if f.name.endswith(("template", "basis")))
        return replace(
            self, **{name: getattr(self, name) * np.float32(factor) for name in lengths}
        )

    def with_components(self, shape_count: int, expression_count: int) -> "BodyModel":
        """The model with its leading components only."""
        return replace(
            self,
            shape_basis=self.shape_basis[:shape_count],
            joint_shape_basis=self.joint_shape_basis[:shape_count],
            expression_basis=self.expression_basis[:expression_count],
            joint_expression_basis=self.joint_expression_basis[:expression_count],
            expression_names=self.expression_names[:expression_count],
        )

    def with_expressions(self, is_kept: Array) -> "BodyModel":
        """The model with the (E,) marked expressions only."""
        return replace(
            self,
            expression_basis=self.expression_basis[is_kept],
            joint_expression_basis=self.joint_expression_basis[is_kept],
            expression_names=tuple(compress(self.expression_names, is_kept)),
        )


@dataclass(frozen=True, eq=False)
class BodyParams:
    """One person in one pose. Shape and expression may be shorter than the model's bases."""

    pose_rotvecs: Array  # (55, 3), each relative to its parent; hands are absolute
    shape: Array  # (≤ S,)
    expression: Array  # (≤ E,)
    translation: Array  # (3,), added after posing; the root turns about the pelvis joint

    @staticmethod
    def t_pose(shape: Array | None = None) -> "BodyParams":
        shape = np.zeros(0) if shape is None else shape
        return BodyParams(np.zeros((JOINT_COUNT, 3)), shape, np.zeros(0), np.zeros(3))


@dataclass(frozen=True, eq=False)
class PosedBody:
    """What the forward pass gives. A bone takes a bind point x to rotation · x + offset."""

    vertices: Array  # (V, 3)
    joints: Array  # (55, 3)
    bind_vertices: Array  # (V, 3), with shape, expression and correctives
    bind_joints: Array  # (55, 3)
    bone_rotations: Array  # (55, 3, 3)
    bone_offsets: Array  # (55, 3)


def blend(coefficients: Array, basis: Array, xp: ModuleType = np) -> Array:
    """The (N, 3) sum of a (≥ K, N, 3) basis weighted by K coefficients."""
    count, points = len(coefficients), basis.shape[1]
    if xp is np:  # float64 coefficients would make numpy convert the whole basis
        coefficients = coefficients.astype(basis.dtype)
    return (coefficients @ basis[:count].reshape(count, 3 * points)).reshape(points, 3)


def corrective_coefficients(local_rotations: Array, xp: ModuleType = np) -> Array:
    """SMPL-X's 486 pose features from (55, 3, 3) rotations relative to the parents."""
    return (local_rotations[1:] - xp.eye(3, dtype=local_rotations.dtype)).reshape(-1)


def global_rotations(local_rotations: Array, xp: ModuleType = np) -> Array:
    """(55, ..., 3, 3) rotations relative to the parents, composed down the skeleton."""
    rotations = local_rotations[:1]
    for joints, parent_places in _GENERATIONS:
        rotations = xp.concatenate([rotations, rotations[parent_places] @ local_rotations[joints]])
    return rotations[_PLACES]


def pose_of(rotations: Array) -> Array:
    """Find the (55, 3) rotation vectors whose `global_rotations` are these (55, 3, 3)."""
    on_parents = rotations[_PARENTS].swapaxes(1, 2) @ rotations[1:]
    return matrices_to_rotvecs(np.concatenate([rotations[:1], on_parents]))


def skin(
    points: Array, weights: Array, rotations: Array, offsets: Array, xp: ModuleType = np
) -> Array:
    """Linear blend skinning of (N, 3) bind points with (N, 55) weights."""
    bones = xp.concatenate([rotations, offsets[:, :, None]], 2).reshape(JOINT_COUNT, 12)
    if xp is np:
        bones = bones.astype(weights.dtype)
    blended = (weights @ bones).reshape(-1, 3, 4)
    return xp.einsum("nij,nj->ni", blended[:, :, :3], points) + blended[:, :, 3]


def pose_body(model: BodyModel, params: BodyParams, xp: ModuleType = np) -> PosedBody:
    """The forward pass. With `xp=torch` and tensors in both records, autograd runs through it."""
    local_rotations = rotvecs_to_matrices(params.pose_rotvecs, xp)
    bind_vertices = (
        model.template
        + blend(params.shape, model.shape_basis, xp)
        + blend(params.expression, model.expression_basis, xp)
    )
    if len(model.corrective_basis):
        features = corrective_coefficients(local_rotations, xp)
        bind_vertices = bind_vertices + blend(features, model.corrective_basis, xp)
    bind_joints = (
        model.joint_template
        + blend(params.shape, model.joint_shape_basis, xp)
        + blend(params.expression, model.joint_expression_basis, xp)
    )
    rotations = global_rotations(local_rotations, xp) @ model.bind_rotations.swapaxes(1, 2)
    joints = chain_joints(rotations, bind_joints, xp) + bind_joints[0] + params.translation
    offsets = joints - (rotations @ bind_joints[:, :, None])[:, :, 0]
    vertices = skin(bind_vertices, model.weights, rotations, offsets, xp)
    return PosedBody(vertices, joints, bind_vertices, bind_joints, rotations, offsets)


def chain_joints(bone_rotations: Array, bind_joints: Array, xp: ModuleType = np) -> Array:
    """(..., 55, 3) posed joints relative to the pelvis. Linear in the bind joints."""
    bones = bind_joints[..., 1:, :] - bind_joints[..., _PARENTS, :]
    turned = (bone_rotations[_PARENTS] @ bones[..., None])[..., 0]
    return xp.asarray(_BONES_ABOVE, dtype=turned.dtype) @ turned
