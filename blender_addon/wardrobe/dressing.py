"""Skinning a mesh of the user's to a person, and moving a garment to another person.

Both transfer values from the nearest point of the body, smoothed where the mesh hangs free.
"""

from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT_NAMES
from bodycast_core.errors import BodycastError

from ..person import cloth, outfit, parts
from ..person.outfit import WORN, rest_vertices
from ..person.shape import PersonShape
from ..pins import fingerprints
from ..scene import meshes, rigs
from ..scene.axes import from_blender, to_blender
from ..scene.bodies import ROLE, model_of, shape_keys
from ..scene.nearest import Nearest

_INFLUENCES = 4
_SMOOTHING_STEPS = 16
_SNUG, _FREE = 0.005, 0.03  # distances from the skin, as shares of the person's height
# What a garment of each class takes the place of, besides its own class.
_REPLACES = {"dress": ("top", "trousers", "skirt"), "top": ("dress",)}
_REPLACES |= {"trousers": ("skirt", "dress"), "skirt": ("trousers", "dress")}


@dataclass(frozen=True, eq=False)
class _Binding:
    """Where each of a mesh's N vertices takes the body's values from."""

    nearest: Nearest
    edges: Array  # (E, 2), in both directions
    looseness: Array  # (N,) from 0 on the skin to 1

    @staticmethod
    def of(mesh: Object, points: Array, body: Object, body_points: Array) -> "_Binding":
        faces = meshes.triangle_vertices(body.data)
        nearest, edges = Nearest.on(body_points, faces, points), meshes.edge_vertices(mesh.data)
        height = np.ptp(rest_vertices(body)[:, 1])
        looseness = np.interp(nearest.distances / height, (_SNUG, _FREE), (0, 1))
        return _Binding(nearest, np.vstack([edges, edges[:, ::-1]]), looseness)

    def transfer(self, values: Array) -> Array:
        """The body's (V, C) values as the mesh's (N, C)."""
        sampled, (ends, others) = self.nearest.sample(values), self.edges.T
        counts = 1 + np.bincount(ends, minlength=len(sampled))
        for column in np.flatnonzero(sampled.any(0)):
            own = sampled[:, column]
            for _ in range(_SMOOTHING_STEPS):
                means = (own + np.bincount(ends, own[others], len(own))) / counts
                own += self.looseness * (means - own)
        return sampled


def check_wearable(mesh: Object, rig: Object) -> None:
    """Refuse what `dress` cannot put on this person."""
    _body_of(rig)
    if not (mesh.is_editable and mesh.data.is_editable):
        raise BodycastError(f"{mesh.name} is linked from another file. Make it local first.")
    if not mesh.data.vertices or not mesh.matrix_world.determinant():
        raise BodycastError(f"{mesh.name} is empty, or scaled to nothing.")
    if former := _wearer(mesh):
        faces = meshes.edge_vertices(_body_of(former).data)
        if model_of(former)[0] != model_of(rig)[0] or not _are_alike(former, rig, faces):
            raise BodycastError(
                f"{former.name} and {rig.name} have different body meshes, so {mesh.name} cannot "
                "move between them."
            )
    elif mesh.find_armature() not in (None, rig):
        raise BodycastError(f"Another armature deforms {mesh.name}. Apply that modifier first.")


def dress(mesh: Object, rig: Object) -> None:
    """Put a mesh on a person, who then poses, reshapes and exports it with the rest."""
    PersonShape(rig).follow_sliders()
    if mesh.data.users > 1:
        mesh.data = mesh.data.copy()
    if former := _wearer(mesh):
        _move(mesh, former, rig)
    else:
        _skin(mesh, rig)
    outfit.outfit_changed(rig)


def _skin(mesh: Object, rig: Object) -> None:
    """Skin a mesh where it is now, in the pose that the person has."""
    body, place = _body_of(rig), mesh.matrix_world.copy()
    skin, bones = rigs.skin_weights(body), _bone_matrices(rig)
    if was_skinned := mesh.find_armature() == rig:  # so it lies in the rest pose already
        bones[:] = np.eye(3, 4)
    mesh.parent, mesh.parent_type = rig, "OBJECT"
    mesh.matrix_parent_inverse.identity()
    mesh.matrix_basis = rig.matrix_world.inverted_safe() @ place
    # A shear does not fit in an object's own transform, so the vertices take it.
    _transform(mesh, np.array((rig.matrix_world @ mesh.matrix_basis).inverted_safe() @ place)[:3])
    posed = _apply(np.tensordot(skin, bones, 1), to_blender(rest_vertices(body)))
    binding = _Binding.of(mesh, rest_vertices(mesh), body, from_blender(posed))

    weights = binding.transfer(skin)
    np.put_along_axis(weights, weights.argsort(1)[:, :-_INFLUENCES], 0, 1)
    weights[~weights.any(1), 0] = 1
    weights /= weights.sum(1, keepdims=True)
    moves = np.tile(np.eye(4), (len(weights), 1, 1))
    moves[:, :3] = np.tensordot(weights, bones, 1)
    own = np.array(mesh.matrix_basis)
    _transform(mesh, (np.linalg.inv(moves @ own) @ own)[:, :3])
    for name, column in zip(JOINT_NAMES, weights.T, strict=True):
        meshes.set_weights(mesh, name, column)
    if not was_skinned:
        mesh.modifiers.new("Armature", "ARMATURE").object = rig
    _follow_shape(mesh, body, binding)
    outfit.mark_worn(mesh, _free_name(mesh.name, rig))


def _move(garment: Object, former: Object, rig: Object) -> None:
    """Refit a garment to another body, at its own distance from the skin and with its weights."""
    old_body, body, worn = _body_of(former), _body_of(rig), garment[WORN]
    if was_cloth := bool(cloth.cloth_of(garment)):
        with fingerprints.unedited(former.children):
            cloth.remove_cloth(garment)
    before, after = rest_vertices(old_body), rest_vertices(body)
    binding = _Binding.of(garment, rest_vertices(garment), old_body, before)
    count = min(len(before), len(after))  # only an avatar has teeth
    moves = np.zeros_like(before)
    moves[:count] = after[:count] - before[:count]
    moves[count:] = moves[before[:count, 1].argmax()]
    _shift(garment, _in_own_frame(garment, binding.transfer(moves)))
    _follow_shape(garment, body, binding)

    replaced = (worn["label"], *_REPLACES.get(worn["label"], ())) if worn["label"] else ()
    for each in outfit.worn_by(rig):
        if each[WORN]["label"] in replaced:
            outfit.set_worn(each, False)
    old_name, worn["name"] = worn["name"], _free_name(worn["name"], rig)
    garment.pop(ROLE, None)  # no rebuild of the new wearer makes it
    for name in outfit.covers_of(garment):
        outfit.remove_cover(garment, name)
    _rebind(garment, former, rig)
    with fingerprints.unedited(rig.children):
        outfit.copy_cover(old_body, old_name, body, garment)
        if was_cloth:
            cloth.make_cloth(garment, bpy.context.scene)
    outfit.outfit_changed(former)


def _rebind(garment: Object, former: Object, rig: Object) -> None:
    """Hand the garment, its modifiers and its correctives' drivers to another armature."""
    garment.parent = rig
    garment.name = (
        garment.name.replace(former.name, rig.name, 1)
        if garment.name.startswith(f"{former.name} ")
        else garment.name
    )
    for modifier in garment.modifiers:
        if modifier.type == "ARMATURE":
            modifier.object = rig
    played = garment.data.shape_keys and garment.data.shape_keys.animation_data
    for variable in (
        (each for curve in played.drivers for each in curve.driver.variables) if played else ()
    ):
        if variable.targets[0].id == former:
            variable.targets[0].id = rig
    for home in set(garment.users_collection) - set(rig.users_collection):
        home.objects.unlink(garment)
    for home in set(rig.users_collection) - set(garment.users_collection):
        home.objects.link(garment)


def _follow_shape(mesh: Object, body: Object, binding: _Binding) -> None:
    """Give the mesh the body's Shape keys in place of any of its own. It stays as it looks."""
    for key in shape_keys(mesh):
        offsets = key.value * meshes.shape_key_offsets(key)
        mesh.shape_key_remove(key)
        _shift(mesh, offsets)
    if not (keys := shape_keys(body)):
        return
    room = (0, max(binding.nearest.corners.max() + 1 - len(body.data.vertices), 0)), (0, 0)
    moves = [binding.transfer(np.pad(meshes.shape_key_offsets(key), room)) for key in keys]
    offsets, values = _in_own_frame(mesh, np.array(moves)), np.array([key.value for key in keys])
    _shift(mesh, -np.tensordot(values, offsets, 1))
    span = keys[0].slider_min, keys[0].slider_max
    meshes.add_shape_keys(mesh, [key.name for key in keys], offsets, values, span)
    PersonShape(body.parent).adopt(mesh.data)


def _transform(mesh: Object, matrices: Array) -> None:
    """Apply a (3, 4) matrix in Blender's axes, or one a vertex, to the mesh and its shape keys."""
    data = mesh.data
    for key in data.shape_keys.key_blocks if data.shape_keys else ():
        points = _apply(matrices, meshes.key_points(key))
        key.points.foreach_set("co", points.astype(np.float32).ravel())
    meshes.set_vertices(data, from_blender(_apply(matrices, meshes.positions(data))))


def _shift(mesh: Object, offsets: Array) -> None:
    matrices = np.tile(np.eye(3, 4), (len(offsets), 1, 1))
    matrices[:, :, 3] = to_blender(offsets)
    _transform(mesh, matrices)


def _apply(matrices: Array, points: Array) -> Array:
    return (matrices[..., :3] @ points[..., None])[..., 0] + matrices[..., 3]


def _in_own_frame(mesh: Object, offsets: Array) -> Array:
    """(..., 3) offsets in the armature's Y-up frame, in the mesh's."""
    place: Matrix = mesh.matrix_parent_inverse @ mesh.matrix_basis
    return from_blender(to_blender(offsets) @ np.array(place.to_3x3().inverted_safe()).T)


def _bone_matrices(rig: Object) -> Array:
    """(55, 3, 4): how each bone moves the rest pose now, in the armature's own axes."""
    bones = rig.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones
    posed = (bones[name] for name in JOINT_NAMES)
    return np.array([each.matrix @ each.bone.matrix_local.inverted() for each in posed])[:, :3]


def _body_of(rig: Object) -> Object:
    rigs.rest_joints(rig)  # which refuses a skeleton that lacks a bone
    body = parts.parts_of(rig).get("body")
    if body is None or not body.data.polygons:
        raise BodycastError(f"The body of {rig.name} was deleted, and clothes are fitted to it.")
    return body


def _wearer(mesh: Object) -> Object | None:
    return mesh.parent if WORN in mesh and mesh.parent and parts.PERSON in mesh.parent else None


def _are_alike(first: Object, second: Object, edges: Array) -> bool:
    """Whether two bodies number their vertices alike, so that one's edges are short on both."""
    bodies = [rest_vertices(_body_of(rig)) for rig in (first, second)]
    shared = edges[edges.max(1) < len(bodies[1])]
    lengths = (np.linalg.norm(v[shared[:, 0]] - v[shared[:, 1]], axis=1) for v in bodies)
    one, other = (
        each.max(initial=0) / np.ptp(v[:, 1]) for each, v in zip(lengths, bodies, strict=True)
    )
    return len(shared) > 0.9 * len(edges) and other < 3 * one


def _free_name(name: str, rig: Object) -> str:
    """A name that neither a garment of the person's has, nor one that covered them."""
    taken = {each[WORN]["name"] for each in outfit.worn_by(rig)}
    taken |= {name for each in rig.children for name in outfit.covers_of(each)}
    stem = name.encode()[:48].decode(errors="ignore")  # a modifier's name has 63 bytes
    names = (stem, *(f"{stem} {number}" for number in range(2, len(taken) + 2)))
    return next(each for each in names if each not in taken)
