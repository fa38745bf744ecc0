"""A whole rigged body, from a model and one person's parameters."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Collection, Object

from bodycast_core.arrays import Array
from bodycast_core.body import BodyModel, BodyParams, blend, pose_body

from .correctives import add_correctives
from .meshes import SLIDER_LIMIT, add_object, add_shape_keys, build_mesh
from .rigs import build_armature, set_pose, skin_to

_SHAPE_RANGE = (-5.0, 5.0)  # standard deviations


@dataclass(frozen=True)
class RiggedBody:
    rig: Object
    mesh: Object


def build_body(
    name: str, model: BodyModel, params: BodyParams, collection: Collection
) -> RiggedBody:
    """The armature rests in the model's bind pose, and stands in the person's pose."""
    body = pose_body(model, params)
    rig = build_armature(name, body.bind_joints, model.bind_rotations, collection)
    set_pose(rig, body)

    shape, shape_excess = _sliders(params.shape, model.shape_basis)
    expression, expression_excess = _sliders(params.expression, model.expression_basis)
    template = model.template + shape_excess + expression_excess
    data = build_mesh(f"{name} body", template, model.faces, model.uv[model.uv_faces])
    mesh = add_object(data.name, data, collection)
    skin_to(mesh, rig, model.weights)
    shape_names = [f"Shape{index:03}" for index in range(len(shape))]
    add_shape_keys(mesh, shape_names, model.shape_basis, shape, _SHAPE_RANGE)
    add_shape_keys(
        mesh, model.expression_names, model.expression_basis, expression, model.expression_range
    )
    if len(model.corrective_basis):
        add_correctives(mesh, rig, model)
    return RiggedBody(rig, mesh)


def _sliders(coefficients: Array, basis: Array) -> tuple[Array, Array]:
    """A slider's value for each component, and the (V, 3) offsets that sliders cannot reach."""
    values = np.zeros(len(basis))
    values[: len(coefficients)] = coefficients.clip(-SLIDER_LIMIT, SLIDER_LIMIT)
    return values, blend(coefficients - values[: len(coefficients)], basis)
