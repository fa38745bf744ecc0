"""Triangle meshes in numpy: neighbours, cutting and refining."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.clipping import clip_mesh
from bodycast_core.geometry.meshes import grid_faces
from bodycast_core.geometry.rotations import rotvecs_to_matrices

_NEXT = [1, 2, 0]


def dot(first: Array, second: Array) -> Array:
    """(N,) products of (N, C) rows."""
    return np.einsum("ij,ij->i", first, second)


def lengths(vectors: Array) -> Array:
    return np.sqrt(dot(vectors, vectors))


def normalized(vectors: Array) -> Array:
    return vectors / np.maximum(lengths(vectors), 1e-20)[:, None]


def turn(axis: int, radians: float) -> Array:
    """The (3, 3) rotation about x, y or z."""
    return rotvecs_to_matrices(np.eye(3)[axis] * radians)


def neighbour_table(faces: Array, count: int, width: int = 8) -> Array:
    """(width, V): each vertex's neighbours, filled up with the vertex itself."""
    edges, _ = _edges(faces, count)
    pairs = np.concatenate([edges, edges[:, ::-1]])
    pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]
    rank = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], np.arange(count))[pairs[:, 0]]
    table = np.tile(np.arange(count, dtype=np.int32), (width, 1))
    table[rank[rank < width], pairs[rank < width, 0]] = pairs[rank < width, 1]
    return table


def diffuse(values: Array, neighbours: Array, steps: int = 1) -> Array:
    """(V, ...) values averaged with their neighbours."""
    for _ in range(steps):
        values = values.take(neighbours, 0).mean(0)
    return values


def dilate(values: Array, neighbours: Array, steps: int = 1) -> Array:
    """(V,) values raised to their highest neighbour's."""
    for _ in range(steps):
        values = np.maximum(values, values.take(neighbours).max(0))
    return values


def components(faces: Array, count: int) -> Array:
    """(V,) labels, equal within each connected piece."""
    labels = np.arange(count)
    while True:
        corners = labels[faces]
        lowest = corners.min(1)
        if (corners == lowest[:, None]).all():
            return labels
        np.minimum.at(labels, corners.ravel(), np.repeat(lowest, 3))
        for _ in range(4):
            labels = labels[labels]


def compact(faces: Array, count: int) -> tuple[Array, Array]:
    """The vertices that the faces use, and the faces in their numbering."""
    used = np.zeros(count, bool)
    used[faces] = True
    return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[faces]


def clip(values: Array, faces: Array, field: Array) -> tuple[Array, Array]:
    """The part of a mesh where a (V,) field is negative, with its (V, C) values interpolated."""
    faces, _, ends, shares = clip_mesh(faces, field)
    start, end = values[ends.T]
    return start + shares[:, None] * (end - start), faces


@dataclass(frozen=True, eq=False)
class Refinement:
    """A finer mesh whose first vertices are the coarse one's."""

    levels: tuple[Array, ...]  # each (M, 2): the ends of the edges that new vertices halve
    faces: Array  # (F, 3)
    corner_values: Array  # (F, 3, C), interpolated from the coarse faces' corners

    def linear(self, values: Array) -> Array:
        """(V, ...) values of the coarse vertices, at all vertices."""
        for parents in self.levels:
            values = np.concatenate([values, values.take(parents.T, 0).mean(0)])
        return values

    def curved(self, vertices: Array, normals: Array) -> Array:
        """All vertices, on cubic curves through the coarse ones (PN triangles)."""
        normals = self.linear(normals)
        for a, b in (parents.T for parents in self.levels):
            start, end = vertices.take(a, 0), vertices.take(b, 0)
            edge, at_start, at_end = end - start, normals.take(a, 0), normals.take(b, 0)
            bulge = dot(edge, at_end)[:, None] * at_end - dot(edge, at_start)[:, None] * at_start
            vertices = np.concatenate([vertices, (start + end) / 2 + bulge / 8])
        return vertices


def refine(vertices: Array, faces: Array, corner_values: Array, longest: float) -> Refinement:
    """Halve edges, at most four times, until none is longer than `longest`."""
    levels = []
    for _ in range(4):

        def too_long(a: Array, b: Array, points: Array = vertices) -> Array:
            return lengths(points[a] - points[b]) > longest

        faces, corner_values, parents = _split(faces, corner_values, len(vertices), too_long)
        if not len(parents):
            break
        levels.append(parents)
        vertices = np.concatenate([vertices, vertices[parents].mean(1)])
    return Refinement(tuple(levels), faces.astype(np.int32), corner_values)


def tube(
    path: Array, radius: float | Array, aside: tuple[float, ...] = (1, 0, 0)
) -> tuple[Array, Array]:
    """Vertices and faces of a cord along an (N, 3) path that never runs along `aside`."""
    tangents = normalized(np.gradient(path, axis=0))
    normals = normalized(np.cross(tangents, aside))
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)[:, None, None]
    spokes = np.cos(angles) * normals - np.sin(angles) * np.cross(tangents, normals)
    rings = path + np.reshape(radius, (-1, 1)) * spokes
    return rings.swapaxes(0, 1).reshape(-1, 3), grid_faces(len(path), 8, closed=True)


def rounded_hull(points: Array, rounding: float, rings: int = 24) -> tuple[Array, Array]:
    """Vertices and faces of a smooth surface around (N, 3) points' convex hull."""
    polar, around = np.meshgrid(
        np.linspace(1e-3, np.pi - 1e-3, rings),
        np.linspace(0, 2 * np.pi, 2 * rings, endpoint=False),
        indexing="ij",
    )
    sine = np.sin(polar)
    directions = np.stack([sine * np.sin(around), np.cos(polar), sine * np.cos(around)], -1)
    directions = directions.reshape(-1, 3)
    reach = directions @ points.T
    farthest = reach.max(1, keepdims=True)
    weights = np.exp((reach - farthest) / rounding)
    inner = weights @ points / weights.sum(1, keepdims=True)
    vertices = inner + directions * (farthest - dot(inner, directions)[:, None] + rounding / 2)
    return vertices, grid_faces(rings, 2 * rings, closed=True)


def _edges(faces: Array, count: int) -> tuple[Array, Array]:
    """(E, 2) edges, and for each corner (F, 3) the edge that leads to the next corner."""
    start, end = faces.astype(np.int64), faces[:, _NEXT]
    keys = np.minimum(start, end) * count + np.maximum(start, end)
    keys, edge_of = np.unique(keys.ravel(), return_inverse=True)
    return np.stack(np.divmod(keys, count), 1).astype(np.int32), edge_of.reshape(-1, 3)


def _split(
    faces: Array, values: Array, count: int, wanted: Callable[[Array, Array], Array]
) -> tuple[Array, Array, Array]:
    """Faces and corner values with a new vertex on each wanted edge, and those (M, 2) edges."""
    edges, edge_of = _edges(faces, count)
    chosen = wanted(edges[:, 0], edges[:, 1])
    middles = np.where(chosen, count - 1 + np.cumsum(chosen), -1)[edge_of]
    case = (middles >= 0) @ np.array([1, 2, 4])
    points = np.concatenate([faces, middles], 1)
    values = np.concatenate([values, (values + values[:, _NEXT]) / 2], 1)
    pieces = [(6 * np.flatnonzero(case == key)[:, None], each) for key, each in _CHILDREN.items()]
    corners = np.concatenate([starts + child for starts, each in pieces for child in each])
    values = values.reshape(points.size, values.shape[2])
    return points.take(corners), values.take(corners, 0), edges[chosen]


# For each set of split edges, as bits: triangles of the corners 0 to 2 and edge middles 3 to 5.
_CHILDREN = {
    0: [[0, 1, 2]],
    1: [[0, 3, 2], [3, 1, 2]],
    2: [[1, 4, 0], [4, 2, 0]],
    4: [[2, 5, 1], [5, 0, 1]],
    3: [[3, 1, 4], [0, 3, 4], [0, 4, 2]],
    6: [[4, 2, 5], [1, 4, 5], [1, 5, 0]],
    5: [[5, 0, 3], [2, 5, 3], [2, 3, 1]],
    7: [[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]],
}
