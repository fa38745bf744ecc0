"""The cotangent Laplacian of a triangle mesh; Taubin and bi-Laplacian smoothing; harmonic fill."""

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


def taubin_smooth(vertices: Array, faces: Array, shares: Array, rounds: int) -> Array:
    """Smooth (V, 3) vertices by Taubin's method, as far as their (V,) shares say."""
    edges = edges_of(faces, len(vertices))
    means = sparse.diags(1 / edges.sum(1).clip(1)) @ edges
    for factor in (0.5, -0.53) * rounds:
        vertices = vertices + factor * shares[:, None] * (means @ vertices - vertices)
    return vertices


def bilaplacian_smooth(vertices: Array, laplacians: Laplacians, metres: Array) -> Array:
    """Smooth away the forms of (V, 3) vertices that are under about twice their (V,) metres."""
    loose, vertices = metres > 1e-3, vertices.copy()
    if loose.any():
        rows = laplacians.bending[loose]
        firmness = sparse.diags(laplacians.areas[loose] / metres[loose] ** 4)
        solve = solver(rows[:, loose] + firmness)
        lost = solve(rows @ vertices)
        vertices[loose] -= lost - solve(firmness @ lost)  # what is smooth of it is given back
    return vertices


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


def harmonic_fill(edges: sparse.sparray, loose: Array) -> Callable[[Array], Array]:
    """Make the harmonic fill of (V, C) values: each (V,) loose one is its neighbours' mean.

    A toe or an ear sinks into a sheet across its root, without any fold. Edges may have weights.
    """
    rows = sparse.csr_array(sparse.csgraph.laplacian(edges))[loose]
    solve = solver(rows[:, loose] + 1e-12 * sparse.identity(loose.sum()))

    def spanned(values: Array) -> Array:
        values = values.astype(float)
        values[loose] -= solve(rows @ values)
        return values

    return spanned
