"""The nearest points on a surface."""

from dataclasses import dataclass

import numpy as np
from mathutils.bvhtree import BVHTree

from bodycast_core.arrays import Array


@dataclass(frozen=True, eq=False)
class Nearest:
    """For each of N points, the nearest one on a triangle mesh."""

    triangles: Array  # (N,)
    corners: Array  # (N, 3) their vertices
    shares: Array  # (N, 3) barycentric coordinates
    distances: Array  # (N,)

    @staticmethod
    def on(vertices: Array, faces: Array, points: Array) -> "Nearest":
        tree = BVHTree.FromPolygons(vertices.tolist(), faces.tolist(), all_triangles=True)
        places, _, found, distances = zip(*map(tree.find_nearest, points.tolist()), strict=True)
        corners = faces[list(found)]
        shares = barycentric(vertices[corners], np.array(places)[:, None])[:, 0].clip(0)
        shares /= shares.sum(1, keepdims=True)
        return Nearest(np.array(found), corners, shares, np.array(distances))

    def sample(self, values: Array) -> Array:
        """Interpolate the surface's (V, C) values, as (N, C)."""
        return np.einsum("nk,nkc->nc", self.shares, values[self.corners])


def barycentric(triangles: Array, points: Array) -> Array:
    """(N, K, 3) coordinates of (N, K, 3) points, in the planes of (N, 3, 3) triangles."""
    first = triangles[:, :1].astype(float)
    along = (points - first) @ np.linalg.pinv(triangles[:, 1:] - first)
    return np.dstack([1 - along.sum(2), along])
