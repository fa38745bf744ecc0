"""A mesh to edit by hand: in quads where its triangles pair up, and with its UV seams marked."""

import numpy as np
from bpy.types import Mesh

from bodycast_core.arrays import Array
from bodycast_core.geometry.meshes import quad_starts

from .meshes import build_polygons


def build_quads(name: str, vertices: Array, faces: Array, uv: Array, uv_faces: Array) -> Mesh:
    """A mesh of (F, 3) faces, of which (a, b, c) and a next (a, c, d) become one quad."""
    is_second = np.zeros(len(faces), bool)
    for first in np.intersect1d(quad_starts(faces), quad_starts(uv_faces)).tolist():
        is_second[first + 1] = not is_second[first] and faces[first, 1] != faces[first + 1, 2]
    is_corner = ~is_second[:, None] | (np.arange(3) == 2)
    starts = (is_corner.sum(1).cumsum() - 3)[~is_second]
    mesh = build_polygons(name, vertices, faces[is_corner], starts, uv[uv_faces[is_corner]])
    _mark_seams(mesh, uv_faces[is_corner], starts)
    return mesh


def _mark_seams(mesh: Mesh, corner_uvs: Array, starts: Array) -> None:
    """Mark each edge whose faces differ in the (N,) indices of its ends' UVs."""
    edges = np.empty(len(corner_uvs), np.int32)
    mesh.loops.foreach_get("edge_index", edges)
    following = np.arange(1, len(edges) + 1)
    following[np.roll(starts, -1) - 1] = starts
    ends = np.sort([corner_uvs, corner_uvs[following]], axis=0).astype(np.int64)
    sides = ends[0] << 32 | ends[1]
    one_side = np.zeros(len(mesh.edges), np.int64)
    one_side[edges] = sides
    is_seam = np.zeros(len(mesh.edges), bool)
    is_seam[edges[one_side[edges] != sides]] = True
    mesh.edges.foreach_set("use_seam", is_seam)
