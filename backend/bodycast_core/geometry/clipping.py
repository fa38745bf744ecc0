"""Clipping a triangle mesh along the zero line of a field, and finding its boundary."""

import numpy as np

from ..arrays import Array

_LEAST_SHARE = 0.03  # of an edge: a cut nearer to its end would leave a triangle without area


def clip_mesh(faces: Array, field: Array) -> tuple[Array, Array, Array, Array]:
    """Keep the part of a mesh where a (V,) field is negative.

    Gives the (G, 3) faces and each one's (G,) parent face, in the parents' order. Each of the M
    vertices lies between (M, 2) old ones, at the (M,) share of the way to the second.
    """
    inside = field[faces] < 0
    counts = inside.sum(1)
    whole, tips, stumps = (np.flatnonzero(counts == count) for count in (3, 1, 2))

    def from_corner(chosen: Array, corners: Array) -> Array:
        return faces[chosen[:, None], (corners[:, None] + np.arange(3)) % 3].T

    a, b, c = from_corner(tips, inside[tips].argmax(1))
    out, d, e = from_corner(stumps, inside[stumps].argmin(1))
    # A corner is named by the ends of its edge, the inner first.
    inner = [faces[whole], np.c_[a, a, a], np.c_[d, d, e], np.c_[d, e, e]]
    outer = [faces[whole], np.c_[a, b, c], np.c_[out, d, e], np.c_[out, e, out]]
    parents = np.concatenate([whole, tips, stumps, stumps])
    order = np.argsort(parents, kind="stable")
    names = (np.vstack(inner).astype(np.int64) * len(field) + np.vstack(outer))[order]
    names, corners = np.unique(names, return_inverse=True)
    ends = np.column_stack(np.divmod(names, len(field)))
    start, end = field[ends].T
    shares = (start / np.minimum(start - end, -1e-12)).clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
    return corners.reshape(-1, 3), parents[order], ends, shares


def boundary_of(faces: Array) -> tuple[Array, Array]:
    """The (E, 2) edges that only one face has, as that face runs along them, and the (E,) face."""
    starts, ends = faces.ravel().astype(np.int64), np.roll(faces, -1, 1).ravel().astype(np.int64)
    lone = np.flatnonzero(~np.isin(starts << 32 | ends, ends << 32 | starts))
    return np.column_stack([starts[lone], ends[lone]]), lone // 3
