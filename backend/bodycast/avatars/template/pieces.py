"""Geometry that the body model lacks, and the model with it added."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, PosedBody, blend, skin
from bodycast_core.body.skeleton import JOINT, JOINT_COUNT

from ...perception.keypoints import FACE_NAMES
from .charts import head_centre
from .patterns import HEADPIECE_FACES, TEETH_FACES, teeth
from .uv_layout import AtlasLayout, lips_of


@dataclass(frozen=True, eq=False)
class Piece:
    """N vertices that follow S of the body's when its shape or expression changes."""

    vertices: Array  # (N, 3) in the bind pose, at the person's shape
    weights: Array  # (N, 55)
    sources: Array  # (S,)
    shares: Array  # (N, S)
    outside: Array  # (F, 3) the faces that a scan may show

    def posed(self, body: PosedBody) -> tuple[Array, Array]:
        """The outside's vertices and faces."""
        shown, bones = slice(self.outside.max() + 1), (body.bone_rotations, body.bone_offsets)
        return skin(self.vertices[shown], self.weights[shown], *bones), self.outside


def make_teeth(model: BodyModel, shape: Array, landmarks: dict[str, int]) -> Piece:
    """Make the teeth: the upper arch is skinned to the skull, and the lower to the chin."""
    face = np.array([landmarks[name] for name in FACE_NAMES])
    lips = lips_of(model.template[face] + blend(shape, model.shape_basis[:, face]))
    vertices = lips + teeth() @ model.bind_rotations[JOINT["head"]].T
    arches = np.eye(2, dtype=np.float32).repeat(len(vertices) // 2, 0)
    bones = np.eye(JOINT_COUNT, dtype=np.float32)[[JOINT["head"], JOINT["jaw"]]]
    return Piece(vertices, arches @ bones, face[[29, 8]], arches, TEETH_FACES)


def make_headpiece(places: Array, body: PosedBody, scalp_vertex: int) -> Piece:
    """A brim or a bun, at (N, 3) places from the middle of the skull."""
    weights = np.eye(JOINT_COUNT, dtype=np.float32)[np.full(len(places), JOINT["head"])]
    vertices, shares = head_centre(body.bind_joints) + places, weights.sum(1, keepdims=True)
    return Piece(vertices, weights, np.array([scalp_vertex]), shares, HEADPIECE_FACES)


def with_pieces(
    model: BodyModel, shape: Array, pieces: Sequence[Piece], layout: AtlasLayout
) -> BodyModel:
    """The model with the pieces' vertices after its own, and the layout's triangles and UVs."""

    def followed(basis: Array) -> Array:
        moves = [np.tensordot(p.shares, basis.take(p.sources, 1), (1, 1)) for p in pieces]
        return np.concatenate(moves, dtype=np.float32).swapaxes(0, 1)

    shape_basis = followed(model.shape_basis)
    vertices = np.vstack([piece.vertices for piece in pieces]) - blend(shape, shape_basis)
    no_correctives = np.zeros((len(model.corrective_basis), *vertices.shape), np.float32)
    return replace(
        model,
        template=np.vstack([model.template, vertices], dtype=np.float32),
        shape_basis=np.hstack([model.shape_basis, shape_basis]),
        expression_basis=np.hstack([model.expression_basis, followed(model.expression_basis)]),
        corrective_basis=np.hstack([model.corrective_basis, no_correctives]),
        weights=np.vstack([model.weights, *(piece.weights for piece in pieces)]),
        faces=layout.faces,
        uv=layout.uv,
        uv_faces=layout.uv_faces,
    )
