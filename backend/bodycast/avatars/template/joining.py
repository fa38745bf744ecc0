"""The body and its parts joined into one skinned model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, blend

from .features import Feature
from .part_mesh import PartMesh


def joined_model(
    model: BodyModel, shape: Array, parts: Sequence[PartMesh], uv: Array, uv_faces: Array
) -> BodyModel:
    """The model with the parts' vertices and faces after its own, and the atlas's UVs.

    The parts were made at `shape`. Of them only the face's features have expressions.
    """

    def followed(basis: Array, part: PartMesh) -> Array:
        own = basis.take(part.sources, 1).swapaxes(0, 1).reshape(len(part.sources), -1)
        moves = part.shares.astype(np.float32) @ own
        return moves.reshape(len(part.vertices), len(basis), 3).swapaxes(0, 1)

    def extended(basis: Array) -> Array:
        added = (followed(basis, part) for part in parts)
        return np.concatenate([basis, *added], 1, dtype=np.float32)

    def expressions(part: PartMesh) -> Array:
        if isinstance(part, Feature):
            return part.expression_basis
        return np.zeros((len(model.expression_basis), *part.vertices.shape), np.float32)

    shape_basis, count = extended(model.shape_basis), len(model.template)
    vertices = np.vstack([part.vertices for part in parts]) - blend(shape, shape_basis[:, count:])
    starts = np.cumsum([count, *(len(part.vertices) for part in parts)])
    faces = (part.faces + start for part, start in zip(parts, starts, strict=False))
    return replace(
        model,
        template=np.vstack([model.template, vertices], dtype=np.float32),
        shape_basis=shape_basis,
        expression_basis=np.concatenate([model.expression_basis, *map(expressions, parts)], 1),
        corrective_basis=extended(model.corrective_basis),
        weights=np.vstack([model.weights, *(part.weights for part in parts)], dtype=np.float32),
        faces=np.vstack([model.faces, *faces], dtype=np.int32),
        uv=uv.astype(np.float32),
        uv_faces=uv_faces.astype(np.int32),
    )
