"""The cotangent Laplacian of a triangle mesh, its sparse solver, and a mesh's edges."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial import ConvexHull

from bodycast_core.arrays import Array


@dataclass(frozen=True, eq=False)
class Laplacians:
    """Of a function f on the vertices: f @ stretching @ f is the integral of its squared slope."""

    areas: Array  # (V,) square metres
    cotangent: sparse.csr_array  # the cotangent Laplacian
    bending: sparse.csr_array  # the same for its squared Laplacian

    @staticmethod
    def of(vertices: Array, faces: Array) -> "Laplacians":
        corners, count = vertices[faces].astype(float), len(vertices)
        ahead, behind = (np.roll(corners, turn, 1) - corners for turn in (-1, 1))
        doubled = np.linalg.norm(np.cross(ahead[:, 0], behind[:, 0]), axis=1) + 1e-12
        cotangents = ((ahead * behind).sum(2) / doubled[:, None]).clip(-20, 20)
        ends = np.roll(faces, -1, 1).ravel(), np.roll(faces, 1, 1).ravel()
        halves = sparse.csr_array((cotangents.ravel() / 2, ends), (count, count))
        edges = halves + halves.T
        cotangent = sparse.csr_array(sparse.diags(edges.sum(1)) - edges)
        areas = np.bincount(faces.ravel(), doubled.repeat(3) / 6, count) + 1e-9
        bending = sparse.csr_array(cotangent @ sparse.diags(1 / areas) @ cotangent)
        return Laplacians(areas, cotangent, bending)


def solver(system: sparse.sparray) -> Callable[[Array], Array]:
    """Solves a symmetric, positive definite system for any right side."""
    options = {"SymmetricMode": True}
    return splu(
        sparse.csc_matrix(system), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options
    ).solve


def onto_hull(points: Array, starts: Array, hull: ConvexHull) -> Array:
    """(N, 3): where rays leave a hull, from starts inside it through (N, 3) points."""
    normals, offsets = np.split(hull.equations.T, [3])
    rays = points - starts
    return starts + rays / (rays @ normals / -(starts @ normals + offsets)).max(1, keepdims=True)


def edges_of(faces: Array, count: int) -> sparse.csr_array:
    """(V, V) with a 1 for each pair of neighbours."""
    ends = faces.ravel(), np.roll(faces, 1, 1).ravel()
    edges = sparse.csr_array((np.ones(faces.size), ends), (count, count))
    return edges.maximum(edges.T)
