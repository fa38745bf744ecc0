"""Fewer triangles, with the lost relief baked into the normal map.

The light mesh keeps the heavy one's UVs, so the two meet in the atlas and no rays are cast
between them: fingers and lips cannot print on each other.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import Image, Material, Mesh, Node, Object

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT, JOINT_COUNT, SIDES
from bodycast_core.export.presets import TEETH
from bodycast_core.geometry.meshes import face_normals
from bodycast_core.geometry.rotations import unit

from ..scene.bodies import CARDS
from ..scene.compat import node_tree
from ..scene.materials import add_normal_map, principled_node
from ..scene.meshes import add_object, mixed_vertices, set_weights, triangle_vertices
from .export_scene import picture_nodes
from .pieces import ExportMesh, joined, own_part

_CARRIER = "bodycast_carried_{}"
_FACE_GROUP = "bodycast_face"
_EYES = [JOINT[f"{side}_eye_smplhf"] for side in SIDES]
_NOSE, _FACE_RADIUS = np.array([0, -0.35, 0.25]), 0.7  # in spans across both eyes
_SIZES = 1024, 2048  # of the normal map: the heavy mesh's own, within these
_MARGIN_SHARE = 1 / 128
_OUTER_COSINE = 0.3  # of a tooth's face with the way out of the mouth
_TEETH_SHARE = 0.08


def triangle_count(mesh: Mesh) -> int:
    return len(mesh.loops) - 2 * len(mesh.polygons)


def without_fine_detail(piece: ExportMesh) -> ExportMesh:
    """Delete what cannot be thinned: the hair's alpha cards, and the inner side of the teeth.

    A closed tooth would collapse to a spike, while its outer side alone keeps its outline.
    """
    is_gone = np.zeros(len(piece.vertices), bool)
    if CARDS in piece.mesh.attributes:
        piece.mesh.attributes[CARDS].data.foreach_get("value", is_gone)
    elif own_part(piece.source) == TEETH and len(piece.mesh.polygons):
        faces = triangle_vertices(piece.mesh)
        throat = np.array([piece.vertices[:, 0].mean(), 0, piece.vertices[:, 2].min()])
        outward = unit((piece.vertices[faces].mean(1) - throat) * (1, 0, 1))
        facing = (unit(face_normals(piece.vertices, faces)) * outward).sum(1)
        is_gone = ~np.isin(np.arange(len(is_gone)), faces[facing > _OUTER_COSINE])
    return piece.without_vertices(is_gone) if is_gone.any() else piece


def shares_to_keep(pieces: list[ExportMesh], most: int | None) -> list[float]:
    """Share a budget of triangles among meshes. Small ones stay whole, within a quarter of it.

    The teeth have a share of their own, since a gap in them shows from afar.
    """
    counts = np.array([triangle_count(each.mesh) for each in pieces])
    if most is None or counts.sum() <= most:
        return [1.0] * len(pieces)
    is_teeth = np.array([own_part(each.source) == TEETH for each in pieces])
    is_set = is_teeth | (counts <= most / 4 / len(pieces))
    kept = np.where(
        is_teeth, counts.clip(max=_TEETH_SHARE * most / max(is_teeth.sum(), 1)), counts
    )
    share = (most - kept[is_set].sum()) / max(counts[~is_set].sum(), 1)
    return np.where(is_set, kept / counts, share).tolist()


def can_bake(mesh_object: Object) -> bool:
    mesh = mesh_object.data
    return bool(mesh.uv_layers and mesh.materials) and all(map(_is_principled, mesh.materials))


@contextmanager
def baking_normals(groups: list[list[Object]]) -> Iterator[None]:
    """Shade the meshes as before, after they are collapsed. Each group gets one normal map."""
    true_normals = []
    for group in groups:
        for mesh in (each.data for each in group):
            for index, material in enumerate(mesh.materials):
                mesh.materials[index] = material.copy()
        images = [node.image for node in picture_nodes(group)]
        widths = [image.size[0] for image in images if image.colorspace_settings.is_data]
        true_normals.append(_bake(group, int(np.clip(max(widths, default=0), *_SIZES)), "OBJECT"))
    yield
    for group, normals in zip(groups, true_normals, strict=True):
        materials = [material for each in group for material in each.data.materials]
        for material in materials:
            _replace_normal_map(material, normals).space = "OBJECT"
        normal_map = _bake(group, normals.size[0], "TANGENT")
        normal_map.pack()
        name = bpy.path.clean_name(group[0].data.name)
        normal_map.filepath_raw = f"//textures/{name}_normals.png"
        for material in materials:
            _replace_normal_map(material, normal_map)


def collapse(mesh_object: Object, piece: ExportMesh, share: float) -> ExportMesh:
    """Keep a share of the triangles of a piece's object, and give the piece that is left."""
    weights, morphs = piece.weights, piece.morphs
    values = piece.vertices if weights is None else np.hstack([weights, *morphs])
    carried = _decimate(mesh_object, share, values, *_face_of(piece))
    if weights is not None:
        weights = carried[:, :JOINT_COUNT] / carried[:, :JOINT_COUNT].sum(1, keepdims=True)
    morphs = carried[:, JOINT_COUNT:].reshape(len(carried), len(morphs), 3).swapaxes(0, 1)
    light = mesh_object.data
    return replace(
        piece, mesh=light, vertices=mixed_vertices(light), morphs=morphs, weights=weights
    )


def _face_of(piece: ExportMesh) -> tuple[Array, float]:
    """(V,) which vertices are the face's, found by the eyes, and the span across both of those."""
    if piece.weights is None or not (is_eye := piece.weights[:, _EYES].sum(1) > 0.5).any():
        return np.zeros(len(piece.vertices), bool), 0.0
    eyes = piece.vertices[is_eye]
    span = float(np.ptp(eyes[:, 0]))
    distances = np.linalg.norm(piece.vertices - eyes.mean(0) - span * _NOSE, axis=1)
    return distances < _FACE_RADIUS * span, span


def _decimate(
    mesh_object: Object, share: float, values: Array, is_face: Array, span: float
) -> Array:
    """Keep a share of the triangles. Gives the (V, C) values at the vertices that remain.

    The face keeps more: collapsing one of its edges also costs the span times the edge's length.
    """
    width = values.shape[1]
    vectors = np.pad(values, ((0, 0), (0, -width % 3))).reshape(len(values), -1, 3).swapaxes(0, 1)
    for index, vector in enumerate(vectors):
        carrier = mesh_object.data.attributes.new(_CARRIER.format(index), "FLOAT_VECTOR", "POINT")
        carrier.data.foreach_set("vector", vector.astype(np.float32).ravel())
    modifier = mesh_object.modifiers.new("Decimate", "DECIMATE")
    modifier.ratio, modifier.use_collapse_triangulate = share, True
    if span:
        set_weights(mesh_object, _FACE_GROUP, is_face / 2)  # at one, no edge would ever collapse
        modifier.vertex_group, modifier.invert_vertex_group = _FACE_GROUP, True
        modifier.vertex_group_factor = span
    graph = bpy.context.evaluated_depsgraph_get()
    light = bpy.data.meshes.new_from_object(
        mesh_object.evaluated_get(graph), preserve_all_data_layers=True, depsgraph=graph
    )
    mesh_object.modifiers.remove(modifier)
    mesh_object.data = light
    mesh_object.vertex_groups.clear()
    vectors = np.empty((len(vectors), len(light.vertices), 3), np.float32)
    for index, vector in enumerate(vectors):
        carrier = light.attributes[_CARRIER.format(index)]
        carrier.data.foreach_get("vector", vector.ravel())
        light.attributes.remove(carrier)
    light.validate()  # a collapse can leave two faces on the same vertices
    return np.hstack(list(vectors))[:, :width]


def _is_principled(material: Material | None) -> bool:
    nodes = node_tree(material).nodes if material else ()
    return any(node.type == "BSDF_PRINCIPLED" for node in nodes)


def _bake(objects: list[Object], size: int, space: str) -> Image:
    """Bake the normals that the objects are shaded with, in "OBJECT" or "TANGENT" space.

    They are joined for it, or each one's margin would overwrite the others' islands.
    """
    copies = [
        add_object("Bake", each.data.copy(), bpy.context.scene.collection) for each in objects
    ]
    mesh_object = joined(copies)
    image = bpy.data.images.new(
        "normals", size, size, float_buffer=space == "OBJECT", is_data=True
    )
    targets = []
    for material in mesh_object.data.materials:
        nodes = node_tree(material).nodes
        target = nodes.active = nodes.new("ShaderNodeTexImage")
        target.image = image
        targets.append((nodes, target))
    scene, layer = bpy.context.scene, bpy.context.view_layer
    scene.render.engine, scene.cycles.samples, scene.cycles.max_bounces = "CYCLES", 1, 0
    for each in bpy.context.selected_objects:
        each.select_set(False)
    mesh_object.select_set(True)
    layer.objects.active = mesh_object
    margin = int(size * _MARGIN_SHARE)
    bpy.ops.object.bake(type="NORMAL", normal_space=space, margin=margin, margin_type="EXTEND")
    for nodes, target in targets:
        nodes.remove(target)
    bpy.data.objects.remove(mesh_object)
    return image


def _replace_normal_map(material: Material, normals: Image) -> Node:
    """Replace the material's normal map, and give the new Normal Map node."""
    socket = principled_node(material).inputs["Normal"]
    for old in [link.from_node for link in socket.links]:
        pictures = [link.from_node for each in old.inputs for link in each.links]
        for node in (old, *(each for each in pictures if each.type == "TEX_IMAGE")):
            node_tree(material).nodes.remove(node)
    add_normal_map(material, normals)
    return socket.links[0].from_node
