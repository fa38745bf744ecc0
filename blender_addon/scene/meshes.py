"""Objects, meshes and shape keys."""

from collections.abc import Container, Sequence

import bpy
import numpy as np
from bpy.types import ID, Collection, Mesh, Object, ShapeKey

from bodycast_core.arrays import Array

from .axes import from_blender, to_blender

SLIDER_LIMIT = 10.0  # Blender clamps a shape key's value to this, silently


def add_object(name: str, data: ID | None, collection: Collection) -> Object:
    """A new object for a mesh, armature, camera or light."""
    new = bpy.data.objects.new(name, data)
    collection.objects.link(new)
    return new


def build_mesh(
    name: str, vertices: Array, faces: Array, corner_uv: Array | None = None, smooth: bool = True
) -> Mesh:
    """A mesh of (V, 3) vertices and (F, K) faces, with (F, K, 2) UVs such as `uv[uv_faces]`."""
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(vertices))
    mesh.loops.add(faces.size)
    mesh.polygons.add(len(faces))
    mesh.loops.foreach_set("vertex_index", faces.astype(np.int32).ravel())
    starts = np.arange(0, faces.size, faces.shape[1], dtype=np.int32)
    mesh.polygons.foreach_set("loop_start", starts)
    mesh.attributes["position"].data.foreach_set("vector", to_blender(vertices).ravel())
    if corner_uv is not None:
        layer = mesh.uv_layers.new(name="UVMap", do_init=False)
        layer.uv.foreach_set("vector", corner_uv.astype(np.float32).ravel())
    mesh.update(calc_edges=True)
    if not smooth:
        mesh.shade_flat()
    return mesh


def set_vertices(mesh: Mesh, vertices: Array) -> None:
    """Move all (V, 3) vertices of a mesh that has no shape keys."""
    mesh.attributes["position"].data.foreach_set("vector", to_blender(vertices).ravel())
    mesh.update()


def evaluated_vertices(mesh_object: Object) -> Array:
    """The (V, 3) world positions that Blender shows, after shape keys and modifiers."""
    evaluated = mesh_object.evaluated_get(bpy.context.evaluated_depsgraph_get())
    matrix = np.array(evaluated.matrix_world)
    return from_blender(positions(evaluated.data) @ matrix[:3, :3].T + matrix[:3, 3])


def add_shape_keys(
    mesh_object: Object,
    names: Sequence[str],
    offsets: Array,
    values: Array,
    slider_range: tuple[float, float],
) -> list[ShapeKey]:
    """Add a key for each of K names, from (K, V, 3) offsets. Sliders widen to hold the values."""
    if mesh_object.data.shape_keys is None:
        mesh_object.shape_key_add(name="Basis", from_mix=False)
    basis = positions(mesh_object.data)
    keys = []
    for name, offset, value in zip(names, offsets, values, strict=True):
        key = mesh_object.shape_key_add(name=name, from_mix=False)
        key.points.foreach_set("co", (basis + to_blender(offset)).ravel())
        key.slider_min = min(slider_range[0], value)
        key.slider_max = max(slider_range[1], value)
        key.value = value
        keys.append(key)
    return keys


def shape_key_offsets(key: ShapeKey) -> Array:
    """(V, 3): what a key adds at a value of one."""
    return from_blender(key_points(key) - key_points(key.relative_key))


def mixed_vertices(mesh: Mesh, without: Container[str] = ()) -> Array:
    """The (V, 3) vertices with the shape keys as they are set, but for the named ones."""
    if mesh.shape_keys is None:
        return from_blender(positions(mesh))
    basis, *keys = mesh.shape_keys.key_blocks
    vertices = from_blender(key_points(basis))
    for key in keys:
        if key.value and not key.mute and key.name not in without:
            vertices += key.value * shape_key_offsets(key)
    return vertices


def key_points(key: ShapeKey) -> Array:
    """(V, 3), in Blender's axes."""
    points = np.empty((len(key.points), 3), np.float32)
    key.points.foreach_get("co", points.ravel())
    return points


def positions(mesh: Mesh) -> Array:
    """(V, 3), in Blender's axes."""
    points = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.attributes["position"].data.foreach_get("vector", points.ravel())
    return points
