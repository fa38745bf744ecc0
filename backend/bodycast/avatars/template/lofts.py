"""Lofted surfaces, each a grid of points with a UV island, and the part that they make."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.geometry.meshes import face_normals, grid_faces
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import Label

from .part_mesh import PartMesh

_SOURCES = 6  # of the body's vertices, that each of a part's follows


@dataclass(frozen=True, eq=False)
class Loft:
    """Rows run from the top down. The convex side is the outside."""

    name: str
    points: Array  # (R, C, 3)
    is_closed: bool = True  # the last column joins the first
    lining: Array | bool = False  # for each quad, as it broadcasts to their rows and columns


@dataclass(frozen=True, eq=False)
class Binding:
    """How N vertices move with the body. The fields are `PartMesh`'s."""

    weights: Array
    sources: Array
    shares: Array | sparse.csr_array


def ring(count: int) -> Array:
    """(count, 3) level directions from the back, round the right, the front and the left."""
    azimuths = np.linspace(-np.pi, np.pi, count, endpoint=False)
    return np.column_stack([np.sin(azimuths), np.zeros(count), np.cos(azimuths)])


def sweep(path: Array, radii: Array, across: Array, columns: int = 12) -> Array:
    """(K, columns, 3) ellipses along a (K, 3) path, with (K, 2) radii: `across` it, and deep."""
    along = unit(np.gradient(path, axis=0))
    deep = unit(np.cross(along, across))
    axes = np.stack([np.cross(deep, along), deep], 1) * radii[..., None]
    return path[:, None] + ring(columns)[:, ::2] @ axes


def vertices_of(lofts: Sequence[Loft]) -> Array:
    return np.concatenate([loft.points.reshape(-1, 3) for loft in lofts])


def nearest_shares(points: Array, sources: Array) -> sparse.csr_array:
    """(N, S) inverse-distance shares of the few sources that are nearest each point."""
    distances, nearest = cKDTree(sources).query(points, _SOURCES + 1)
    # The farthest has no share, so that the shares are continuous as the neighbours change.
    shares = 1 / (distances + 1e-3) - 1 / (distances[:, -1:] + 1e-3) + 1e-9
    shares /= shares.sum(1, keepdims=True)
    starts = np.arange(0, shares.size + 1, _SOURCES + 1)
    return sparse.csr_array((shares.ravel(), nearest.ravel(), starts), (len(points), len(sources)))


def four_largest(weights: Array) -> Array:
    """(N, 55) float32 weights with four a vertex. Taking off the fifth keeps them continuous."""
    weights = (weights - np.partition(weights, -5, 1)[:, -5:-4]).clip(0).astype(np.float32)
    return weights / weights.sum(1, keepdims=True)


def lofted_part(
    name: str, label: Label, kind: str, lofts: Sequence[Loft], binding: Binding, hides: Array
) -> PartMesh:
    """Join lofts, which are in the bind pose, into a part made of quads."""
    faces, uv, uv_faces, lining = [], [], [], []
    first = first_uv = 0
    for loft in lofts:
        rows, columns, _ = loft.points.shape
        unrolled = _unrolled(loft)
        own, own_uv = (
            grid_faces(rows, columns, loft.is_closed),
            grid_faces(rows, unrolled.shape[1]),
        )
        points = loft.points.reshape(-1, 3)
        if np.vdot(face_normals(points, own), points[own[:, 0]] - points.mean(0)) < 0:
            own, own_uv, unrolled = _turned_over(own), _turned_over(own_uv), unrolled * (-1, 1)
        faces.append(own + first)
        uv_faces.append(own_uv + first_uv)
        uv.append(unrolled.reshape(-1, 2) - unrolled.min((0, 1)))
        lining.append(np.broadcast_to(loft.lining, (rows - 1, unrolled.shape[1] - 1)).repeat(2))
        first, first_uv = first + len(points), first_uv + len(uv[-1])
    counts = [len(each) for each in faces]
    return PartMesh(
        name=name,
        label=label,
        kind=kind,
        vertices=vertices_of(lofts),
        faces=np.concatenate(faces),
        weights=binding.weights,
        sources=binding.sources,
        shares=binding.shares,
        uv=np.concatenate(uv),
        uv_faces=np.concatenate(uv_faces),
        islands=np.arange(len(lofts)).repeat(counts),
        island_names=tuple(loft.name for loft in lofts),
        lining=np.concatenate(lining),
        hides=hides,
    )


def _unrolled(loft: Loft) -> Array:
    """(R, C or C + 1, 2) a rectangle in metres, with the rows' and the columns' mean spacing."""
    points = np.hstack([loft.points, loft.points[:, :1]]) if loft.is_closed else loft.points
    down, across = (np.linalg.norm(np.diff(points, axis=axis), axis=2) + 1e-5 for axis in (0, 1))
    u = np.append(0, np.average(across, 0, across.sum(1)).cumsum())
    return np.stack(np.meshgrid(u, -np.append(0, down.mean(1).cumsum())), -1)


def _turned_over(faces: Array) -> Array:
    """Reverse each quad, (a, b, c) and (a, c, d), to (a, d, c) and (a, c, b)."""
    return faces.reshape(-1, 6)[:, [0, 5, 2, 0, 2, 1]].reshape(-1, 3)
