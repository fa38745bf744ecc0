"""The person in plain clay, since their textured self cannot be told from the photo."""

import numpy as np
from bpy.types import Context, Object

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import transform
from bodycast_core.geometry.rotations import unit

from ..scene.bodies import skinned_meshes
from ..scene.meshes import positions, triangle_vertices
from . import drawing

_FACING, _EDGE_ON = np.array([0.9, 0.95, 1.0]), np.array([0.0, 0.04, 0.15])


def draw_clay(context: Context, rig: Object) -> None:
    """Draw the visible meshes from back to front, as an overlay has no depth to test."""
    meshes = [each for each in skinned_meshes(rig) if each.visible_get()]
    if not meshes:
        return
    evaluated = (each.evaluated_get(context.view_layer.depsgraph) for each in meshes)
    view = context.region_data
    parts = [_triangles(each, np.array(view.view_matrix)) for each in evaluated]
    points, facing = map(np.concatenate, zip(*parts, strict=True))
    order = points[:, 0, 2].argsort()
    window = np.array(view.window_matrix, np.float32)
    clip = points[order].reshape(-1, 3) @ window[:, :3].T + window[:, 3]
    pixels = (clip[:, :2] / clip[:, 3:] + 1) * (context.region.width, context.region.height) / 2
    drawing.triangles(pixels, _EDGE_ON + facing[order].reshape(-1, 1) ** 2 * (_FACING - _EDGE_ON))


def _triangles(mesh: Object, view_from_world: Array) -> tuple[Array, Array]:
    """The (F, 3, 3) triangles that face the view, in its frame, and (F, 3) how squarely."""
    matrix = (view_from_world @ np.array(mesh.matrix_world)).astype(np.float32)
    points = transform(matrix, positions(mesh.data))
    normals = np.empty_like(points)
    mesh.data.vertex_normals.foreach_get("vector", normals.ravel())
    facing = -(unit(normals @ matrix[:3, :3].T) * unit(points)).sum(1)
    faces = triangle_vertices(mesh.data)
    faces = faces[(facing > 0)[faces].any(1) & (points[:, 2] < 0)[faces].all(1)]
    return points[faces], facing[faces].clip(0)
