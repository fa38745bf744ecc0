"""SMPL-X's pose correctives, as shape keys that follow the bones.

A corrective's weight is one entry of its joint's rotation matrix, less the identity's. That is a
quadratic form in the bone's quaternion, which Blender's drivers evaluate without Python: they
work with scripts switched off, and without the add-on.
"""

import itertools

import numpy as np
from bpy.types import Object, ShapeKey

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.skeleton import JOINT_NAMES
from bodycast_core.geometry.rotations import cross_matrices

from .meshes import add_shape_keys
from .rigs import bone_from_joint

_PREFIX = "Pose"  # Pose000 to Pose485, as in the SMPL-X add-on
_PRODUCTS = list(itertools.combinations_with_replacement("wxyz", 2))


def add_correctives(mesh_object: Object, rig: Object, model: BodyModel) -> None:
    count = len(model.corrective_basis)
    names = [f"{_PREFIX}{index:03}" for index in range(count)]
    keys = add_shape_keys(mesh_object, names, model.corrective_basis, np.zeros(count), (-2, 1))
    before, after = (turns[1:].swapaxes(1, 2) for turns in bone_from_joint(rig))
    forms = np.einsum("jab,pbc,jcd->jadp", before, _rotation_terms(), after)
    forms -= np.eye(3)[:, :, None] * [first == second for first, second in _PRODUCTS]  # |q|² = 1
    for index, (key, form) in enumerate(zip(keys, forms.reshape(count, -1).tolist(), strict=True)):
        _drive(key, rig, JOINT_NAMES[1 + index // 9], form)


def corrective_keys(mesh_object: Object) -> list[ShapeKey]:
    keys = mesh_object.data.shape_keys
    blocks = keys.key_blocks if keys else ()
    return [key for key in blocks if key.name.removeprefix(_PREFIX).isdigit()]


def _rotation_terms() -> Array:
    """(10, 3, 3): what each product of two quaternion components adds to the rotation matrix."""
    axes = dict(zip("xyz", np.eye(3), strict=True))

    def term(first: str, second: str) -> Array:
        if first == "w":
            return np.eye(3) if second == "w" else 2 * cross_matrices(axes[second])
        outer = np.outer(axes[first], axes[second])
        return 2 * outer - np.eye(3) if first == second else 2 * (outer + outer.T)

    return np.array([term(*product) for product in _PRODUCTS])


def _drive(key: ShapeKey, rig: Object, bone_name: str, form: list[float]) -> None:
    curve = key.driver_add("value")
    curve.keyframe_points.clear()  # without a curve, the expression is the value
    driver = curve.driver
    for component in "wxyz":
        variable = driver.variables.new()
        variable.name, variable.type = component, "TRANSFORMS"
        target = variable.targets[0]
        target.id, target.bone_target = rig, bone_name
        target.transform_space, target.rotation_mode = "LOCAL_SPACE", "QUATERNION"
        target.transform_type = f"ROT_{component.upper()}"
    terms = zip(form, _PRODUCTS, strict=True)
    driver.expression = "".join(f"{factor:+.6f}*{a}*{b}" for factor, (a, b) in terms)
