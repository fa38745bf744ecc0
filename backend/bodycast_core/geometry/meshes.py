"""Triangle meshes: their normals, and the faces of a grid."""

import numpy as np

from ..arrays import Array


def face_normals(vertices: Array, faces: Array) -> Array:
    """(F, 3) normals, each as long as twice its face's area."""
    first = vertices.take(faces[:, 0], 0)
    return np.cross(vertices.take(faces[:, 1], 0) - first, vertices.take(faces[:, 2], 0) - first)


def area_normals(vertices: Array, faces: Array) -> Array:
    """(V, 3) outward vertex normals, each as long as the vertex's share of the area."""
    corners, normals = faces.T.ravel().astype(np.intp), face_normals(vertices, faces)
    sums = [np.bincount(corners, np.tile(axis, 3), len(vertices)) for axis in normals.T]
    return np.stack(sums, 1) / 6


def vertex_normals(vertices: Array, faces: Array) -> Array:
    """(V, 3) float32 unit normals, weighted by area. A vertex without faces gets zero."""
    sums = area_normals(vertices, faces)
    return (sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-30)).astype(np.float32)


def grid_faces(rows: int, columns: int, closed: bool = False) -> Array:
    """(F, 3) int32 triangles of a grid, seen with its first row on top. If closed, a tube."""
    numbers = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    numbers = np.hstack([numbers, numbers[:, :1]]) if closed else numbers
    a, b, c, d = numbers[:-1, :-1], numbers[1:, :-1], numbers[1:, 1:], numbers[:-1, 1:]
    return np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)


def quad_starts(faces: Array) -> Array:
    """The faces (a, b, c) that make a quad with the next, (a, c, d)."""
    return np.flatnonzero((faces[:-1, [0, 2]] == faces[1:, :2]).all(1))


def whole_quads(faces: Array, chosen: Array) -> Array:
    """(F,) the chosen faces, without those that are only half of a quad."""
    starts, whole = quad_starts(faces), chosen.copy()
    whole[starts[~chosen[starts + 1]]] = whole[starts[~chosen[starts]] + 1] = False
    return whole
