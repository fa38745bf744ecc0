"""A whole rigged body, from a model and one person's parameters."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Collection, Object, ShapeKey

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, blend, pose_body

from .correctives import add_correctives, corrective_keys
from .floor import UP, FloorOffset
from .meshes import SLIDER_LIMIT, add_object, add_shape_keys, build_mesh
from .quads import build_quads
from .rigs import build_armature, set_pose, skin_to

ROLE = "_bodycast_part"  # marks an object or an image that came with a person, and says as what
CARDS = "bodycast_card"  # an attribute that marks the vertices of a mesh's alpha cards

_MODEL = "model"  # a property of the armature's data
_SHAPE_PREFIX = "Shape"  # Shape000 and on, as in the SMPL-X add-on
_SHAPE_RANGE = (-5.0, 5.0)  # standard deviations


@dataclass(frozen=True)
class RiggedBody:
    rig: Object
    mesh: Object


def build_body(
    name: str, model: BodyModel, params: BodyParams, collection: Collection, on_floor: bool = True
) -> RiggedBody:
    """An armature, as `build_rig` makes it, and the model's mesh in triangles."""
    rig = build_rig(name, model, params, collection, on_floor)
    return RiggedBody(rig, add_skinned_mesh(f"{name} body", model, params, rig, collection))


def build_rig(
    name: str, model: BodyModel, params: BodyParams, collection: Collection, on_floor: bool = True
) -> Object:
    """The armature rests in the model's bind pose, and stands in the person's pose.

    The rest pose stands on the floor, or else lies in the model's own frame.
    """
    body = pose_body(model, params)
    lift = FloorOffset.onto_floor(model, params.shape) if on_floor else FloorOffset.none()
    joints = body.bind_joints + lift.height * UP
    rig = build_armature(name, joints, model.bind_rotations, collection)
    lift.store(rig)
    set_pose(rig, body)
    hands = model.relaxed_hands.ravel().tolist()
    rig.data[_MODEL] = {"kind": model.kind, "gender": model.gender, "relaxed_hands": hands}
    return rig


def add_skinned_mesh(
    name: str,
    model: BodyModel,
    params: BodyParams,
    rig: Object,
    collection: Collection,
    quads: bool = False,
) -> Object:
    """Add the mesh of the rig's model, or of a part of it. Its expressions are its first keys."""
    template, shape_basis = FloorOffset.of(rig).applied_to(model, params.shape)
    shape, shape_excess = _sliders(params.shape, shape_basis)
    expression, expression_excess = _sliders(params.expression, model.expression_basis)
    template = template + shape_excess + expression_excess
    if quads:
        data = build_quads(name, template, model.faces, model.uv, model.uv_faces)
    else:
        data = build_mesh(name, template, model.faces, model.uv[model.uv_faces])
    mesh = add_object(data.name, data, collection)
    skin_to(mesh, rig, model.weights)
    shape_names = [f"{_SHAPE_PREFIX}{index:03}" for index in range(len(shape))]
    add_shape_keys(
        mesh, model.expression_names, model.expression_basis, expression, model.expression_range
    )
    add_shape_keys(mesh, shape_names, shape_basis, shape, _SHAPE_RANGE)
    if len(model.corrective_basis):
        add_correctives(mesh, rig, model)
    return mesh


def model_of(rig: Object) -> tuple[str, str, Array]:
    """The kind, the gender and the (30, 3) relaxed hands of the model that a rig was built of."""
    record = rig.data[_MODEL]
    return record["kind"], record["gender"], np.reshape(record["relaxed_hands"], (-1, 3))


def skinned_meshes(rig: Object) -> list[Object]:
    """The rig's children that it deforms. The body is first: marked, or with most shape keys."""
    meshes = [
        child for child in rig.children if child.type == "MESH" and child.find_armature() == rig
    ]
    return sorted(meshes, key=lambda mesh: (mesh.get(ROLE) != "body", -len(_keys(mesh))))


def shape_keys(mesh: Object) -> list[ShapeKey]:
    """The keys of the body's build."""
    return [key for key in _keys(mesh) if key.name.removeprefix(_SHAPE_PREFIX).isdigit()]


def expression_keys(mesh: Object) -> list[ShapeKey]:
    """The model's expressions, and any keys that the user has added."""
    others = {key.name for key in shape_keys(mesh) + corrective_keys(mesh)}
    return [key for key in _keys(mesh) if key.name not in others]


def _keys(mesh: Object) -> list[ShapeKey]:
    return mesh.data.shape_keys.key_blocks[1:] if mesh.data.shape_keys else []


def _sliders(coefficients: Array, basis: Array) -> tuple[Array, Array]:
    """A slider's value for each component, and the (V, 3) offsets that sliders cannot reach."""
    values, coefficients = np.zeros(len(basis)), coefficients[: len(basis)]
    values[: len(coefficients)] = coefficients.clip(-SLIDER_LIMIT, SLIDER_LIMIT)
    return values, blend(coefficients - values[: len(coefficients)], basis)
