"""A person's meshes and props, copied into the armature's rest pose as plain meshes and arrays."""

import re
from collections import ChainMap
from dataclasses import dataclass, replace
from itertools import compress

import bpy  # isort: skip (bmesh is there only after it)
import bmesh
import numpy as np
from bpy.types import Mesh, Object, ShapeKey

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT_COUNT, JOINT_NAMES
from bodycast_core.errors import BodycastError
from bodycast_core.export.presets import clean_name
from bodycast_core.export.skinning import BoundMesh

from ..person import outfit
from ..scene import meshes
from ..scene.axes import from_blender, to_blender
from ..scene.bodies import ROLE, expression_keys, skinned_meshes
from ..scene.correctives import corrective_keys
from ..scene.faces import free_keys
from .export_scene import ExportScene
from .members import carrying_joint, joints_of_groups

# These make a mesh's shape from that mesh alone. Subdivision is left to whoever opens the file.
_MODELLING = {"ARRAY", "BEVEL", "DISPLACE", "MASK", "MIRROR", "SCREW", "SKIN", "SOLIDIFY"}


@dataclass(frozen=True, eq=False)
class ExportMesh(BoundMesh):
    """A mesh to export, in the armature's Y-up frame."""

    source: Object
    mesh: Mesh  # a copy without shape keys, for its faces, UVs and materials
    keys: list[ShapeKey]  # the source's expressions, which are the morphs; none for a prop
    values: Array  # (E,) of those
    is_prop: bool

    def without_morphs(self) -> "ExportMesh":
        """Bake the expression in."""
        vertices = self.vertices + np.tensordot(self.values, self.morphs, 1)
        return replace(
            self, vertices=vertices, morphs=self.morphs[:0], keys=[], values=np.zeros(0)
        )

    def without_vertices(self, is_gone: Array) -> "ExportMesh":
        """Delete the (V,) marked vertices from the mesh, with their faces."""
        edited = bmesh.new()
        edited.from_mesh(self.mesh)
        bmesh.ops.delete(edited, geom=list(compress(edited.verts, is_gone)))
        edited.to_mesh(self.mesh)
        edited.free()
        vertices, morphs = self.vertices[~is_gone], self.morphs[:, ~is_gone]
        weights = None if self.weights is None else self.weights[~is_gone]
        return replace(self, vertices=vertices, morphs=morphs, weights=weights)

    def moved(self, matrix: Array) -> "ExportMesh":
        """Transform it by one of Blender's (4, 4) matrices. A mirror turns the mesh's faces."""
        linear = from_blender(to_blender(np.eye(3)) @ matrix[:3, :3].T)
        if np.linalg.det(linear) < 0:
            self.mesh.flip_normals()
        vertices = self.vertices @ linear + from_blender(matrix[:3, 3])
        return replace(self, vertices=vertices, morphs=self.morphs @ linear)


def own_part(source: Object) -> str:
    """Tell which part of the avatar an object came as: "body", "hair", "teeth". Else ""."""
    return source.get(ROLE, "").rpartition(" ")[2]


def name_of(source: Object) -> str:
    """Name an object for a file. A part goes by its own name alone, unless the user renamed it."""
    part = own_part(source)
    is_as_built = part and re.search(rf" {re.escape(part)}(\.\d+)?$", source.name)
    return clean_name(part if is_as_built else source.name)


def skinned_piece(
    temporary: ExportScene, source: Object, rig: Object, with_correctives: bool
) -> ExportMesh:
    """Copy a deformed mesh, with its build and its modelling modifiers applied."""
    keys = expression_keys(source)
    left_out = keys + ([] if with_correctives else corrective_keys(source))
    vertices = meshes.mixed_vertices(source.data, {key.name for key in left_out})
    morphs = np.reshape([*map(meshes.shape_key_offsets, keys)], (len(keys), *vertices.shape))
    copy = source.copy()
    copy.data = source.data.copy()
    copy.shape_key_clear()
    for mask in outfit.covers_of(copy).values():
        mask.threshold = 0  # no cloth swings here, to lay a covered leg bare
    copy.pop(outfit.COVERS, None)
    for modifier in list(copy.modifiers):
        modifier.show_viewport = True
        if modifier.type not in _MODELLING or not modifier.show_render:
            copy.modifiers.remove(modifier)
    mesh = copy.data
    if copy.modifiers:
        with temporary.showing([copy]):
            mesh, vertices, morphs = _modified(copy, vertices, morphs, source.name)
    for index, slot in enumerate(source.material_slots):  # a slot may be the object's own
        mesh.materials[index] = slot.material

    weights = meshes.summed_weights(mesh, joints_of_groups(source, rig), JOINT_COUNT)
    weights[~weights.any(1), 0] = 1
    weights /= weights.sum(1, keepdims=True)
    place = rig.matrix_world.inverted_safe() @ source.matrix_world
    label, values = source.get(outfit.WORN, {}).get("label", ""), _values(source, rig)
    bound = name_of(source), label, vertices, morphs, weights
    return ExportMesh(*bound, source, mesh, keys, values, False).moved(np.array(place))


def prop_pieces(
    temporary: ExportScene, sources: list[Object], rig: Object, at_rest: bool
) -> list[ExportMesh]:
    """Copy objects as they are drawn, with their instances.

    `at_rest` binds each to the joint that carries it, and takes it along into the rest pose.
    """
    if not sources:
        return []
    pieces = []
    with temporary.showing([rig, *sources]):
        graph = bpy.context.evaluated_depsgraph_get()
        posed = rig.evaluated_get(graph)
        for drawn in graph.object_instances:
            source = (drawn.parent if drawn.is_instance else drawn.object).original
            if source not in sources or drawn.object.type != "MESH":
                continue
            mesh = bpy.data.meshes.new_from_object(drawn.object)
            vertices, weights = meshes.mixed_vertices(mesh), None
            place = posed.matrix_world.inverted_safe() @ drawn.matrix_world
            if at_rest and (joint := carrying_joint(source, rig)) is not None:
                bone = posed.pose.bones[JOINT_NAMES[joint]]
                place = bone.bone.matrix_local @ bone.matrix.inverted_safe() @ place
                weights = np.eye(JOINT_COUNT, dtype=np.float32)[np.full(len(vertices), joint)]
            bound = name_of(source), "", vertices, np.zeros((0, *vertices.shape)), weights
            piece = ExportMesh(*bound, source, mesh, [], np.zeros(0), True)
            pieces.append(piece.moved(np.array(place)))
    return [each for each in pieces if len(each.mesh.polygons)]


def add_piece(temporary: ExportScene, piece: ExportMesh) -> Object:
    """Add it to the export's scene, as yet without weights or shape keys."""
    added = meshes.add_object(piece.source.name, piece.mesh, temporary.scene.collection)
    added.vertex_groups.clear()
    meshes.set_vertices(piece.mesh, piece.vertices)
    return added


def joined(objects: list[Object]) -> Object:
    """Join meshes of the export's scene into the first."""
    if len(objects) > 1:
        with bpy.context.temp_override(
            active_object=objects[0], selected_editable_objects=objects
        ):
            bpy.ops.object.join()
    return objects[0]


def _values(source: Object, rig: Object) -> Array:
    """(E,) the expressions' values. Driven ones are the body's: a hidden mesh's own are stale."""
    bodies = [free_keys(body) for body in skinned_meshes(rig)[:1]]
    setters = ChainMap(free_keys(source), *bodies)
    keys = (setters.get(key.name, key) for key in expression_keys(source))
    return np.array([0 if key.mute else key.value for key in keys], np.float32)


def _modified(
    copy: Object, vertices: Array, morphs: Array, name: str
) -> tuple[Mesh, Array, Array]:
    """What the object's modifiers make of these (V, 3) vertices and (E, V, 3) offsets."""

    def evaluated(points: Array) -> Object:
        meshes.set_vertices(copy.data, points)
        return copy.evaluated_get(bpy.context.evaluated_depsgraph_get())

    if all(each.type == "MASK" and not each.use_smooth for each in copy.modifiers):
        # These only drop vertices, so one evaluation of their numbers serves every shape key.
        numbers = np.repeat(np.arange(len(vertices), dtype=np.float32)[:, None], 3, 1)
        kept = meshes.mixed_vertices(evaluated(numbers).data)[:, 0].astype(int)
        mesh = bpy.data.meshes.new_from_object(evaluated(vertices))
        return mesh, vertices[kept], morphs[:, kept]
    shapes = [meshes.mixed_vertices(evaluated(vertices + each).data) for each in morphs]
    mesh = bpy.data.meshes.new_from_object(evaluated(vertices))
    basis = meshes.mixed_vertices(mesh)
    if any(each.shape != basis.shape for each in shapes):
        raise BodycastError(
            f"The modifiers of {name} give each of its shape keys other vertices. "
            "Switch them off for renders, or export Alembic."
        )
    return mesh, basis, np.reshape(shapes, (len(morphs), *basis.shape)) - basis
