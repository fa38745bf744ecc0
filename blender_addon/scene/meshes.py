"""Objects, meshes and shape keys."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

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
    starts = np.arange(0, faces.size, faces.shape[1])
    mesh = build_polygons(name, vertices, faces.ravel(), starts, corner_uv)
    if not smooth:
        mesh.shade_flat()
    return mesh


def build_polygons(
    name: str, vertices: Array, corners: Array, starts: Array, corner_uv: Array | None
) -> Mesh:
    """A mesh whose F faces start at (F,) places among the vertices of its (N,) corners."""
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(vertices))
    mesh.loops.add(len(corners))
    mesh.polygons.add(len(starts))
    mesh.loops.foreach_set("vertex_index", corners.astype(np.int32))
    mesh.polygons.foreach_set("loop_start", starts.astype(np.int32))
    mesh.attributes["position"].data.foreach_set("vector", to_blender(vertices).ravel())
    if corner_uv is not None:
        layer = mesh.uv_layers.new(name="UVMap", do_init=False)
        layer.uv.foreach_set("vector", corner_uv.astype(np.float32).ravel())
    mesh.update(calc_edges=True)
    return mesh


def set_vertices(mesh: Mesh, vertices: Array) -> None:
    """Move all (V, 3) vertices of a mesh. Any shape keys stay as they are."""
    if len(vertices):
        mesh.attributes["position"].data.foreach_set("vector", to_blender(vertices).ravel())
    mesh.update()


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


def set_slider(key: ShapeKey, value: float) -> None:
    """Set a key's value, and widen its slider if that is too short."""
    key.slider_min, key.slider_max = min(key.slider_min, value), max(key.slider_max, value)
    key.value = value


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
    if len(points):  # an empty mesh has no attributes
        mesh.attributes["position"].data.foreach_get("vector", points.ravel())
    return points


def in_parents_frame(mesh_object: Object, vertices: Array) -> Array:
    """An object's own (V, 3) Y-up points in its parent's Y-up frame."""
    matrix = np.array(mesh_object.matrix_parent_inverse @ mesh_object.matrix_basis)
    return from_blender(to_blender(vertices) @ matrix[:3, :3].T + matrix[:3, 3])


def corner_vertices(mesh: Mesh) -> Array:
    """(N,) the vertex at each corner of each face."""
    return _indices(mesh.loops, "vertex_index", 1).ravel()


def triangle_corners(mesh: Mesh) -> Array:
    """(F, 3) the corners of the triangles that Blender draws."""
    return _indices(mesh.loop_triangles, "loops", 3)


def triangle_vertices(mesh: Mesh) -> Array:
    """(F, 3) the vertices of those triangles."""
    return _indices(mesh.loop_triangles, "vertices", 3)


def edge_vertices(mesh: Mesh) -> Array:
    """(E, 2)."""
    return _indices(mesh.edges, "vertices", 2)


def _indices(elements: Any, name: str, count: int) -> Array:
    indices = np.empty((len(elements), count), np.int32)
    elements.foreach_get(name, indices.ravel())
    return indices


def set_weights(mesh_object: Object, name: str, weights: Array) -> None:
    """Give a vertex group, which may be new, these (V,) weights and no others."""
    if group := mesh_object.vertex_groups.get(name):
        group.remove(range(len(weights)))
    add, vertices = (group or mesh_object.vertex_groups.new(name=name)).add, weights.nonzero()[0]
    for vertex, weight in zip(vertices.tolist(), weights[vertices].tolist(), strict=True):
        add((vertex,), weight, "REPLACE")


def group_weights(mesh_object: Object, names: Sequence[str]) -> Array:
    """(V, K) the weights in K vertex groups. One that is missing has zeros."""
    columns = {g.index: names.index(g.name) for g in mesh_object.vertex_groups if g.name in names}
    return summed_weights(mesh_object.data, columns, len(names))


def summed_weights(mesh: Mesh, columns: Mapping[int, int], count: int) -> Array:
    """(V, count) weights, given the column that each vertex group's index adds to."""
    vertices, groups, values = group_members(mesh)
    lookup = np.array([columns.get(each, count) for each in range(groups.max(initial=0) + 1)])
    weights = np.zeros((len(mesh.vertices), count + 1), np.float32)
    np.add.at(weights, (vertices, lookup[groups]), values.astype(np.float32))
    return weights[:, :count]


def group_members(mesh: Mesh) -> tuple[Array, Array, Array]:
    """(N,) the vertex, the group and the weight of each membership. Blender has no bulk access."""
    members = (
        (number, each.group, each.weight)
        for number, vertex in enumerate(mesh.vertices)
        for each in vertex.groups
    )
    table = np.fromiter(members, [("vertex", int), ("group", int), ("weight", float)])
    return table["vertex"], table["group"], table["weight"]
