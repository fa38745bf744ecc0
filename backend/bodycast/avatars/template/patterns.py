"""The pieces that an avatar has beyond the body model: their triangles and their UVs.

Each has one topology, whatever its size, so that one layout serves every person.
"""

from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import PosedBody
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.meshes import grid_faces

SKIRT_RINGS, SKIRT_COLUMNS = 26, 56
SKIRT_TOP_METRES = 0.12  # above the hip joints, where it comes out of the body
SKIRT_AZIMUTHS = np.linspace(-np.pi, np.pi, SKIRT_COLUMNS, endpoint=False)  # 0 is the front
SKIRT_OUTWARD = np.column_stack(
    [np.sin(SKIRT_AZIMUTHS), np.zeros(SKIRT_COLUMNS), np.cos(SKIRT_AZIMUTHS)]
)
SKIRT_BAND = 0.24  # of the atlas's height, along its bottom
TEETH_COLUMNS = 11
BRIM_OUTWARD = SKIRT_OUTWARD[::2]

_LINING = ((0.97, 0.0), (0.8, 0.2), (0.05, 0.5))  # each further ring's radius and rise, as shares
_MARGIN = 0.004
# A brim's section, outward on top and back underneath: shares of its width, and metres up.
_BRIM = np.array(
    [
        (-0.4, 0.004),
        (0.1, 0.003),
        (0.55, 0.002),
        (0.94, 0.002),
        (1, 0),
        (0.94, -0.002),
        (-0.4, -0.003),
    ]
)


@dataclass(frozen=True, eq=False)
class Pattern:
    rest_vertices: Array  # (N, 3) of a typical one, in the T-pose
    faces: Array  # (F, 3)
    uv: Array  # (T, 2)
    uv_faces: Array  # (F, 3)


def skirt_pattern(rest: PosedBody) -> Pattern:
    """A flared tube, and the lining that closes it from below."""
    drops = np.linspace(-SKIRT_TOP_METRES, 0.45, SKIRT_RINGS)[:, None, None]
    centre = rest.joints[JOINT["left_hip"]] * (0, 1, 1) + (0, 0, 0.03)
    radii = np.array([0.18, 0, 0.135]) + 0.3 * drops
    rings = SKIRT_RINGS + len(_LINING)
    u, v = np.meshgrid(
        np.linspace(_MARGIN, 1 - _MARGIN, SKIRT_COLUMNS + 1),
        np.linspace(SKIRT_BAND - _MARGIN, _MARGIN, rings),
    )
    return Pattern(
        lined(centre + radii * SKIRT_OUTWARD - drops * (0, 1, 0)),
        grid_faces(rings, SKIRT_COLUMNS, closed=True),
        np.column_stack([u.ravel(), v.ravel()]),
        grid_faces(rings, SKIRT_COLUMNS + 1),
    )


def lined(tube: Array) -> Array:
    """(N, K) values at a skirt's vertices, from those on its (R, C, K) outside."""
    rings = [(radius, tube[round((1 - rise) * (len(tube) - 1))]) for radius, rise in _LINING]
    lining = [ring.mean(0) + radius * (ring - ring.mean(0)) for radius, ring in rings]
    return np.concatenate([tube, lining]).reshape(-1, tube.shape[2])


def teeth_pattern(lips: Array, disc: Array) -> Pattern:
    """Two arches behind (3,) lips, in a plain disc of the atlas, given by u, v and radius."""
    return Pattern(lips + teeth(), TEETH_FACES, _grid_in(disc, 4, TEETH_COLUMNS), TEETH_FACES)


def headpiece_pattern(head_centre: Array, disc: Array) -> Pattern:
    """A tube that is bent into a brim or a bun, in a plain disc of the atlas."""
    rings, columns = len(_BRIM), len(BRIM_OUTWARD)
    return Pattern(
        head_centre + np.array([0, 0.06, 0]) + brim(0.1 * BRIM_OUTWARD, 0.05, 0),
        HEADPIECE_FACES,
        _grid_in(disc, rings, columns + 1),
        grid_faces(rings, columns + 1),
    )


def brim(band: Array, width: float, droop: float) -> Array:
    """(N, 3) round the (C, 3) points of a level band, in metres."""
    outward, up = _BRIM.T[..., None, None]
    rings = band + outward * width * BRIM_OUTWARD + (up - droop * outward.clip(0)) * (0, 1, 0)
    return rings.reshape(-1, 3)


def knot(radius: float, height: float) -> Array:
    """(N, 3) an upright egg that stands on the origin, with as many vertices as a brim."""
    polar = np.array([0.02, 0.5, 0.95, 1.4, 1.85, 2.35, 3])[:, None, None]
    rings = radius * np.sin(polar) * BRIM_OUTWARD + height * (1 + np.cos(polar)) * (0, 0.5, 0)
    return rings.reshape(-1, 3)


def _grid_in(disc: Array, rows: int, columns: int) -> Array:
    u, v = np.meshgrid(np.linspace(-0.5, 0.5, columns), np.linspace(0.5, -0.5, rows))
    return disc[:2] + disc[2] * np.column_stack([u.ravel(), v.ravel()])


def teeth() -> Array:
    """(N, 3) from where the lips meet: the upper arch's two rows, then the lower's."""
    angles = np.linspace(-1.4, 1.4, TEETH_COLUMNS)
    arch = np.column_stack([0.025 * np.sin(angles), 0 * angles, 0.026 * (np.cos(angles) - 1)])
    rows = [(0, 0.008, -0.011), (0, -0.003, -0.01), (0, -0.002, -0.014), (0, -0.011, -0.015)]
    return (np.array(rows)[:, None] + arch).reshape(-1, 3)


TEETH_FACES = np.vstack([grid_faces(2, TEETH_COLUMNS) + row * TEETH_COLUMNS for row in (0, 2)])
HEADPIECE_FACES = grid_faces(len(_BRIM), len(BRIM_OUTWARD), closed=True)
