"""Transferring the open body's UVs to another mesh, whose triangles cross the atlas's seams."""

import numpy as np

from ..arrays import Array
from ..body.open_body import open_body
from .surface import (
    LabelledMesh,
    SurfacePoints,
    closest_on_faces,
    closest_points,
    faces_around,
    nearest,
)

_MOST_STRETCH = 2.5  # a step in the atlas that is so much longer than on the skin crosses a seam
_METRES_PER_UV = 0.7


def carry_uvs(
    source: LabelledMesh, target: LabelledMesh, on_source: SurfacePoints
) -> tuple[Array, Array]:
    """(T, 2) UVs and (F, 3) indices into them, from where the target's vertices lie.

    A triangle belongs to the side of the seam that its centre is on. Its corners beyond the seam
    are drawn back onto it, so that no triangle spans the atlas or leaves its island.
    """
    uv, uv_faces = open_body().uv, open_body().uv_faces

    def uvs_at(points: SurfacePoints) -> Array:
        return np.einsum("nk,nkc->nc", points.shares, uv[uv_faces[points.faces]])

    vertex_uvs, vertex_points = uvs_at(on_source), on_source.interpolate(source.vertices)
    density = _uv_per_metre(source, uv, uv_faces)[on_source.faces]
    starts, ends = target.faces, np.roll(target.faces, 1, axis=1)
    in_atlas = np.linalg.norm(vertex_uvs[starts] - vertex_uvs[ends], axis=2)
    on_skin = np.linalg.norm(vertex_points[starts] - vertex_points[ends], axis=2)
    longest = _MOST_STRETCH * on_skin * np.maximum(density[starts], density[ends])
    crossing = np.flatnonzero((in_atlas > longest + 1e-4).any(1))

    corners = target.faces[crossing]
    centres = target.features(0.004)[corners].mean(1)
    centre_uvs = uvs_at(closest_points(centres, source, 0.004)).repeat(3, 0)
    # In the mesh as the atlas cuts it, the vertices near a corner in space and its centre in UV.
    cut = np.zeros((len(uv), 3))
    cut[uv_faces] = source.vertices[source.faces]
    points = vertex_points[corners.ravel()]
    queries = np.column_stack([points, _METRES_PER_UV * centre_uvs])
    near = nearest(queries, np.column_stack([cut, _METRES_PER_UV * uv]), 0.03)
    choices = faces_around(uv_faces, len(uv))[near].reshape(len(points), -1)
    drawn_back = closest_on_faces(points, cut, uv_faces, choices)
    corner_uvs = vertex_uvs[target.faces]
    corner_uvs[crossing] = drawn_back.interpolate(uv).reshape(-1, 3, 2)

    keys = np.column_stack([target.faces.ravel(), np.round(corner_uvs.reshape(-1, 2) * 4096)])
    _, first, indices = np.unique(keys @ (2**26, 2**13, 1), return_index=True, return_inverse=True)
    return corner_uvs.reshape(-1, 2)[first], indices.reshape(-1, 3).astype(np.int32)


def _uv_per_metre(source: LabelledMesh, uv: Array, uv_faces: Array) -> Array:
    """(F,) the scale of each triangle in the atlas."""

    def sides(corners: Array) -> Array:
        return np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2)

    return sides(uv[uv_faces]).sum(1) / (sides(source.vertices[source.faces]).sum(1) + 1e-9)
