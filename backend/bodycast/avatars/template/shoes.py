"""The feet made into shoes: no toes, a rounded cap and a flat sole."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import mix
from ...geometry.laplacians import edges_of, harmonic_fill, onto_hull

# A last, from the heel to the tip. Its widths and heights are shares of the foot's.
_ALONG = (0, 0.02, 0.07, 0.16, 0.4, 0.66, 0.8, 0.9, 0.96, 0.99, 1)
_WIDTHS = (0.1, 0.36, 0.6, 0.75, 0.88, 1, 0.93, 0.74, 0.52, 0.28, 0.08)
_HEIGHTS = (0.16, 0.18, 0.2, 0.21, 0.22, 0.19, 0.155, 0.13, 0.11, 0.09, 0.075)  # of its length
_SECTION = np.array([(0.96, 0), (1, 0.08), (1, 0.4), (0.9, 0.66), (0.68, 0.87), (0.35, 0.98)])
_ROOM_METRES = (0.002, 0.005)  # behind the heel and before the toes
_TOES = 0.68  # of the way along, where they start
_EVENING_ROUNDS, _EDGE_METRES = 10, 0.005


@dataclass(frozen=True, eq=False)
class Shoe:
    """The N vertices of one foot."""

    vertices: Array  # (N,)
    from_foot: Array  # (4, N): takes the foot's points to the affine map from the mean body's
    points: Array  # (N, 4) on the mean body, homogeneous
    shares: Array  # (N,) from 0 at the ankle to 1

    @staticmethod
    def of(rest_vertices: Array, faces: Array, is_foot: Array) -> "Shoe":
        foot = rest_vertices[is_foot]
        faces = (is_foot.cumsum() - 1)[faces[is_foot[faces].all(1)]]
        low, size = foot.min(0), np.ptp(foot, axis=0)
        _, heights, along = ((foot - low) / size[2]).T
        heel, ball = (
            (foot[where, 0].min() + foot[where, 0].max()) / 2
            for where in (along < 0.2, np.abs(along - _TOES) < 0.08)
        )
        length = size[2] + sum(_ROOM_METRES)
        line = np.array([(heel, 0, 0), (ball, 0, _TOES * length)]) + low * (0, 1, 1)
        line[:, 2] -= _ROOM_METRES[0]
        starts = _between(line, along.clip(0.16, _TOES - 0.06)) + np.array([0, 0.07 * length, 0])
        last = ConvexHull(_last(line, size[0], length))
        # A sheet across the toes' roots is blown up from behind. Its long edges are then made
        # tauter, again and again, or each toe would shrink to a point.
        edges = edges_of(faces, len(foot)).tocoo()
        for _ in range(_EVENING_ROUNDS):
            sheet = harmonic_fill(edges, along > _TOES)(foot)
            points = onto_hull(sheet, starts, last)
            lengths = np.linalg.norm(points[edges.row] - points[edges.col], axis=1)
            edges.data *= (lengths / _EDGE_METRES).clip(0.3, 3)
        is_inside = np.linalg.norm(points - starts, axis=1) > np.linalg.norm(
            sheet - starts, axis=1
        )
        taken = np.maximum(smoothstep(0.5, _TOES, along), smoothstep(0.1, 0.05, heights))
        points = mix(sheet, points, np.maximum(taken, is_inside))
        bare, shod = (np.insert(each, 3, 1, 1) for each in (foot, points))
        shares = smoothstep(0.3, 0.22, heights)
        return Shoe(np.flatnonzero(is_foot), np.linalg.pinv(bare), shod, shares)

    def put_on(self, bare: Array, draped: Array) -> None:
        """Move the foot of (V, 3) draped vertices onto a shoe of the size of the bare one."""
        points = self.points @ (self.from_foot @ bare[self.vertices])
        draped[self.vertices] += self.shares[:, None] * (points - draped[self.vertices])


def _between(line: Array, along: Array) -> Array:
    """(N, 3) on the sole's middle, from the (2, 3) points under the heel's end and the ball."""
    return line[0] + (along / _TOES)[:, None] * (line[1] - line[0])


def _last(line: Array, width: float, length: float) -> Array:
    """(K, 3) points whose hull is the last."""
    section = np.vstack([_SECTION, _SECTION * (-1, 1)])
    sizes = np.column_stack([np.multiply(_WIDTHS, width / 2), np.multiply(_HEIGHTS, length)])
    rings = np.pad(sizes[:, None] * section, ((0, 0), (0, 0), (0, 1)))
    return (rings + _between(line, np.array(_ALONG))[:, None]).reshape(-1, 3)
