"""Searching triangle meshes, with numpy alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..geometry.meshes import area_normals
from ..geometry.rotations import unit

_BLOCK = 128  # queries that are searched together


@dataclass(frozen=True, eq=False)
class SurfacePoints:
    """N points on a mesh, which follow it however it is shaped or posed."""

    faces: Array  # (N,) the triangle of each
    corners: Array  # (N, 3) its vertices
    shares: Array  # (N, 3) barycentric

    def interpolate(self, values: Array) -> Array:
        """(N, C) from (V, C) values at the mesh's vertices."""
        return np.einsum("nk,nkc->nc", self.shares, values[self.corners])


@dataclass(frozen=True, eq=False)
class LabelledMesh:
    """A mesh whose vertices carry labels that keep like with like in a search."""

    vertices: Array  # (V, 3)
    faces: Array  # (F, 3)
    labels: Array  # (V, L), in metres: a difference counts as that much distance

    @cached_property
    def area_normals(self) -> Array:
        """(V, 3) outward normals, each as long as the vertex's share of the area."""
        return area_normals(self.vertices, self.faces)

    @cached_property
    def normals(self) -> Array:
        return unit(self.area_normals)

    def features(self, normal_metres: float) -> Array:
        """(V, 6 + L) points to search among. Normals keep apart what is close but faces away."""
        return np.column_stack([self.vertices, normal_metres * self.normals, self.labels])


def sum_by_index(indices: Array, values: Array, count: int) -> Array:
    """(count, C) sums of the (N, C) rows that have each index."""
    return np.column_stack([np.bincount(indices, column, count) for column in values.T])


def faces_around(faces: Array, count: int, most: int = 8) -> Array:
    """(count, most) faces at each vertex; those with fewer repeat some."""
    order = np.argsort(faces.ravel(), kind="stable")
    valences = np.bincount(faces.ravel(), minlength=count)
    slots = np.arange(most) * valences[:, None] // most
    return order.take((valences.cumsum() - valences)[:, None] + slots, mode="clip") // 3


def nearest(queries: Array, points: Array, reach: float, count: int = 1) -> Array:
    """(N, count) indices of the nearest points, in no order. The first three columns are space.

    The answer is exact for points within `reach`, and near enough beyond.
    """
    queries, points = queries.astype(np.float32), points.astype(np.float32)
    found = np.empty((len(queries), count), int)
    for rows, columns in _blocks(queries[:, :3], points[:, :3].T.copy(), reach):
        columns = columns if len(columns) >= count else np.arange(len(points))
        centre = queries[rows[0]]  # small numbers keep float32 exact enough
        near = points[columns] - centre
        distances = (queries[rows] - centre) @ (-2 * near.T)
        distances += np.einsum("ij,ij->i", near, near)
        if count == 1:
            found[rows, 0] = columns[distances.argmin(1)]
        else:
            found[rows] = columns[distances.argpartition(count - 1, axis=1)[:, :count]]
    return found


def _blocks(queries: Array, axes: Array, reach: float) -> Iterator[tuple[Array, Array]]:
    """Compact groups of queries, each with the (3, P) points that lie within reach of its box."""
    pending = [(np.arange(len(queries)), np.arange(axes.shape[1]))] if len(queries) else []
    while pending:
        rows, columns = pending.pop()
        group = queries[rows].T.copy()
        low, high = group.min(1, keepdims=True), group.max(1, keepdims=True)
        near = axes.take(columns, 1)
        columns = columns[((near >= low - reach) & (near <= high + reach)).all(0)]
        if len(rows) <= _BLOCK:
            yield rows, columns
        else:
            halves = np.array_split(rows[group[(high - low).argmax()].argsort()], 2)
            pending += [(half, columns) for half in halves]


def closest_on_faces(
    points: Array, vertices: Array, faces: Array, choices: Array
) -> SurfacePoints:
    """For each of (N, 3) points, the closest one on its (N, K) choice of faces."""
    corners = vertices.astype(np.float32).T[:, faces.T[:, choices]]  # axis, corner, N, K
    corners -= points.T.astype(np.float32)[:, None, :, None]
    following = np.roll(corners, -1, axis=1)
    sides = following - corners
    # The closest point is the foot on the plane, or else lies on one of the three sides.
    spans = np.cross(corners, following, axis=0)
    inside = np.roll((spans * spans.sum(1, keepdims=True)).sum(0), -1, axis=0)
    is_inside = inside.min(0) > 0
    inside /= np.where(is_inside, inside.sum(0), 1)
    along = (-(corners * sides).sum(0) / ((sides**2).sum(0) + 1e-20)).clip(0, 1)
    side = ((corners + along * sides) ** 2).sum(0).argmin(0) == np.arange(3)[:, None, None]
    on_side = side * (1 - along) + np.roll(side * along, 1, axis=0)
    shares = np.where(is_inside, inside, on_side)
    best = ((corners * shares).sum(1) ** 2).sum(0).argmin(1)
    rows = np.arange(len(points))
    return SurfacePoints(choices[rows, best], faces[choices[rows, best]], shares[:, rows, best].T)


def closest_points(features: Array, surface: LabelledMesh, normal_metres: float) -> SurfacePoints:
    """Where on the surface points lie, given their `LabelledMesh.features`."""
    used = np.unique(surface.faces)
    around = used[nearest(features, surface.features(normal_metres)[used], 0.02, count=2)]
    choices = faces_around(surface.faces, len(surface.vertices))[around].reshape(len(features), -1)
    return closest_on_faces(features[:, :3], surface.vertices, surface.faces, choices)
