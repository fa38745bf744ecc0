"""The uncut meshes from which garments are cut: a gown, and a pair of trouser legs.

Both are the body's own quads, and the gown goes on below the hips as a tube round both
legs. They depend on the body model alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, pose_body
from bodycast_core.body.skeleton import JOINT, MOVES
from bodycast_core.geometry.clipping import boundary_of
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import grid_faces, whole_quads

from ...geometry.colours import mix
from ...geometry.laplacians import Laplacians, edges_of, solver
from .cache import for_each_surface
from .lofts import nearest_shares

# Every body's places are stretched to these: metres above the hip joints, and out from the middle.
ANKLE, KNEE, CROTCH, WAIST, BUST, SHOULDER = -0.8, -0.375, -0.09, 0.135, 0.345, 0.465
SHOULDER_X, ARM = 0.177, 0.495
FLOOR = -0.86  # the lowest hem

_HIP_LINE = 0.05  # where the gown leaves the body
_ROW_METRES = 0.028
_FAIRING_METRES = 0.024  # cloth does not show forms smaller than about twice this
_SPREADING_METRES = 0.025


@dataclass(frozen=True, eq=False)
class Form:
    """N vertices, each of which follows a few of the body's V."""

    shares: sparse.csr_array  # (N, V)
    faces: Array  # (F, 3)
    places: Array  # (N, 3) in the T-pose, on a body of the standard size
    weights: Array  # (N, 55)
    hanging: Array  # (N,) bool: it hangs free of the body
    limb: Array  # (N,) from 0 to 1: it is on a sleeve or a trouser leg
    laplacians: Laplacians
    columns: int = 0  # of the hanging vertices, which are a grid of rows from the top down

    @cached_property
    def mirror(self) -> Array:
        """(N,) the vertex on the other side."""
        return cKDTree(self.places).query(self.places * (-1, 1, 1))[1]

    def faired(self, vertices: Array) -> Array:
        """Smooth away the small forms of (N, 3) vertices, without thinning a sleeve."""
        areas = self.laplacians.areas[:, None]
        smooth = self._fair(areas * vertices)
        return smooth + self._fair(areas * (vertices - smooth))

    def spread(self, values: Array) -> Array:
        """Blur (N,) or (N, C) values over a few centimetres."""
        return self._spread((self.laplacians.areas * values.T).T)

    def envelope(self, heights: Array) -> Array:
        """A smooth (N,) field that is nowhere under the heights, nor under zero."""
        field = np.zeros(len(heights))
        for _ in range(4):
            field += 1.6 * self.spread((heights - field).clip(0))
        return field

    @cached_property
    def _fair(self) -> Callable[[Array], Array]:
        areas, inner = self.laplacians.areas, np.ones(len(self.places))
        inner[boundary_of(self.faces)[0]] = 0  # an edge may end as it likes
        cotangent = self.laplacians.cotangent
        bending = cotangent @ sparse.diags(inner / areas) @ cotangent
        return solver(sparse.diags(areas) + _FAIRING_METRES**4 * bending)

    @cached_property
    def _spread(self) -> Callable[[Array], Array]:
        areas, cotangent = self.laplacians.areas, self.laplacians.cotangent
        return solver(sparse.diags(areas) + _SPREADING_METRES**2 * cotangent)


@for_each_surface
def body_places(model: BodyModel) -> Array:
    """(V, 3) the T-posed body, stretched to the standard size."""
    rest = pose_body(model, BodyParams.t_pose())
    x, y, z = rest.vertices.T
    ankle, hip, shoulder, wrist = (
        rest.joints[JOINT[f"left_{name}"]] for name in ("ankle", "hip", "shoulder", "wrist")
    )
    across = np.interp(
        np.abs(x),
        (0, shoulder[0], wrist[0], wrist[0] + 1),
        (0, SHOULDER_X, SHOULDER_X + ARM, SHOULDER_X + ARM + 1),
    )
    up = np.interp(
        y,
        (ankle[1] - 1, ankle[1], hip[1], shoulder[1], shoulder[1] + 1),
        (ANKLE - 1, ANKLE, 0, SHOULDER, SHOULDER + 1),
    )
    return np.column_stack([np.sign(x) * across, up, z - shoulder[2] + 0.01])


def reach_of(places: Array) -> Array:
    """(N,) metres along the arm from the shoulder joint. Its lines near zero are armholes."""
    x, y, _ = places.T
    return np.abs(x) - SHOULDER_X - 3.7 * (SHOULDER - 0.06 - y).clip(0, 0.4) ** 2


@for_each_surface
def legs_form(model: BodyModel) -> Form:
    """The body from the ribs to the ankles."""
    places = body_places(model)
    shares, faces = _piece(model, (places[:, 1] < 0.27) & (places[:, 1] > ANKLE - 0.035))
    places, hanging = shares @ places, np.zeros(shares.shape[0], bool)
    limb = smoothstep(CROTCH + 0.03, CROTCH - 0.08, places[:, 1])
    laplacians = Laplacians.of(shares @ model.template, faces)
    return Form(shares, faces, places, shares @ model.weights, hanging, limb, laplacians)


@for_each_surface
def gown_form(model: BodyModel) -> Form:
    """The trunk with its arms and neck, and a tube from its hips to the floor."""
    body = body_places(model)
    on_head = model.weights @ MOVES[JOINT["head"]].astype(np.float32)
    kept = (body[:, 1] > _HIP_LINE) & (reach_of(body) < ARM + 0.025) & (on_head < 0.6)
    shares, faces = _piece(model, kept)
    ring = _hip_ring(faces, shares @ body)
    evening = sparse.identity(shares.shape[0], format="lil")  # the ring climbs round some quads
    evening[ring, ring], evening[ring, np.roll(ring, 1)] = 0.5, 0.25
    evening[ring, np.roll(ring, -1)] = 0.25
    shares = sparse.csr_array(evening @ evening @ shares)
    places, count = shares @ body, shares.shape[0]
    tube = _tube(places[ring])
    numbers = np.concatenate([ring, count + np.arange(len(tube))])
    below = numbers[grid_faces(len(numbers) // len(ring), len(ring), closed=True)]
    flat = np.vstack(
        [shares @ model.template, tube + (shares @ model.template - places)[ring].mean(0)]
    )
    shares = sparse.vstack([shares, following_legs(tube, body)], format="csr")
    faces, places = np.vstack([faces, below]), np.vstack([places, tube])
    limb, hanging = smoothstep(-0.03, 0.07, reach_of(places)), np.arange(len(places)) >= count
    weights, laplacians = shares @ model.weights, Laplacians.of(flat, faces)
    return Form(shares, faces, places, weights, hanging, limb, laplacians, len(ring))


def shares_among(points: Array, body: Array, chosen: Array) -> sparse.csr_array:
    """(N, V) shares of points in the nearest of the body's chosen vertices."""
    return nearest_shares(points, body[chosen]) @ sparse.eye_array(len(body), format="csr")[chosen]


def _piece(model: BodyModel, kept: Array) -> tuple[sparse.csr_array, Array]:
    """The (N, V) shares and the faces of the largest patch of quads round the kept vertices."""
    faces = model.faces
    is_kept = whole_quads(faces, kept[faces].all(1))
    patches = connected_components(edges_of(faces[is_kept], len(kept)))[1]
    is_kept &= patches[faces[:, 0]] == np.bincount(patches).argmax()
    used, corners = np.unique(faces[is_kept], return_inverse=True)
    identity = sparse.csr_array(sparse.identity(len(kept)))
    return identity[used], corners.reshape(-1, 3)


def _hip_ring(faces: Array, places: Array) -> Array:
    """The vertices of the trunk's lower edge in order, left to right as seen from outside."""
    edges = boundary_of(faces)[0]
    following = dict(edges[places[edges[:, 0], 1] < WAIST].tolist())
    ring = [min(following)]
    while following[ring[-1]] != ring[0]:
        ring.append(following[ring[-1]])
    return np.array(ring)


def _tube(ring: Array) -> Array:
    """The (R × C, 3) places of rows below a ring, which become level, oval and evenly divided."""
    centre = (ring.min(0) + ring.max(0)) / 2
    radii = np.ptp(ring, axis=0)[[0, 2]] / 2 + 0.025
    angles = np.unwrap(np.arctan2(*((ring - centre)[:, [0, 2]] / radii).T))
    even = np.arange(len(ring)) * 2 * np.pi / len(ring)
    even += (angles - even).mean()
    rows = []
    for y in np.arange(ring[:, 1].mean() - _ROW_METRES, FLOOR - _ROW_METRES, -_ROW_METRES):
        lower = min((ring[:, 1].mean() - y) / 0.14, 1)
        turn = angles + lower * (even - angles)
        oval = np.c_[radii[0] * np.sin(turn), 0 * turn, centre[2] + radii[1] * np.cos(turn)]
        rows.append(
            mix(ring - (0, ring[:, 1].mean(), 0), oval, np.array(lower)) + np.array([0, y, 0])
        )
    return np.vstack(rows)


def following_legs(tube: Array, body: Array) -> sparse.csr_array:
    """Each side of a tube follows its leg and the middle both, so that a stride cannot tear it."""
    stretch = np.array([1, 2, 1])  # a row follows the legs at its own level
    points = np.column_stack([tube[:, 0], tube[:, 1].clip(ANKLE + 0.12), tube[:, 2]]) * stretch
    width = np.interp(tube[:, 1], (ANKLE, KNEE, CROTCH, _HIP_LINE), (0.14, 0.07, 0.05, 0.01))
    left = 0.5 + 0.5 * (tube[:, 0] / width).clip(-1, 1)
    return sum(
        sparse.diags(share) @ shares_among(points, body * stretch, sign * body[:, 0] > -1e-4)
        for share, sign in zip((left, 1 - left), (1, -1), strict=True)
    )
