"""A tailor's measurements of any body, standing straight with the arms half lowered."""

from dataclasses import dataclass, fields, replace
from functools import lru_cache

import numpy as np

from .arrays import Array
from .body.model import BodyModel, BodyParams, blend, chain_joints, pose_body
from .body.skeleton import JOINT, JOINT_COUNT, MOVES

# Where each girth is looked for, from 0 at the crotch to 1 at the crown. Joints would
# be a worse guide: each model puts them elsewhere.
_HIP_LEVELS = np.linspace(0.01, 0.17, 9)
_WAIST_LEVELS = np.linspace(0.26, 0.355, 6)
_CHEST_LEVELS = np.linspace(0.44, 0.51, 6)
_TRUNK_LEVELS = (-0.15, 0.66)  # what lies here on the mean body can reach those in a person
_CROTCH_METRES = 0.015  # how far above its lowest point the midline still counts as the crotch
_END_METRES = 0.012  # and how far from the mean body's ends a vertex can be a person's

_COLLARS = [JOINT["left_collar"], JOINT["right_collar"]]
_SHOULDERS = [JOINT["left_shoulder"], JOINT["right_shoulder"]]
_POSE = np.zeros((JOINT_COUNT, 3))  # raised arms would widen the chest
_POSE[_COLLARS, 2], _POSE[_SHOULDERS, 2] = (-0.17, 0.17), (-0.65, 0.65)
_ARMS = MOVES[_SHOULDERS].any(0).astype(np.float32)
_LEG_SIDE = MOVES[JOINT["left_hip"]].astype(np.float32) - MOVES[JOINT["right_hip"]]
_ANGLES = np.linspace(0, 2 * np.pi, 90, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.zeros_like(_ANGLES), np.sin(_ANGLES)])
# By Cauchy's formula, a convex hull's perimeter is 2π times its mean reach over all directions.
_PULLS = 2 * np.pi / len(_ANGLES) * _DIRECTIONS.T


@dataclass(frozen=True)
class Measurements:
    """Metres. Girths are what a level tape gives: it bridges hollows."""

    height: float
    chest: float  # the largest girth below the armpits
    waist: float  # the smallest between the ribs and the hip bones
    hips: float  # the largest around the seat
    inseam: float  # from the crotch to the floor


ROW = {field.name: row for row, field in enumerate(fields(Measurements))}


@dataclass(frozen=True, eq=False)
class Dummy:
    """A tailor's dummy of a model: the N vertices that a tape can touch, as they stand for it."""

    template: Array  # (N, 3)
    shape_basis: Array  # (S, N, 3)
    edges: Array  # (2, E) of the trunk
    crotch_edges: Array  # (2, C) that cross the midline between the legs,
    crotch_shares: Array  # (C,) this far along
    sites: dict[str, Array]  # the model's own vertices at the chest, waist, hips and crotch

    def measure(self, shape: Array) -> Measurements:
        return Measurements(*self.linearized(shape)[0].tolist())

    def linearized(self, shape: Array) -> tuple[Array, Array]:
        """The (5,) measurements, and their (5, S) slopes while the tape stays on its vertices."""
        vertices = (self.template + blend(shape, self.shape_basis)).astype(float)
        heights = vertices[:, 1]
        crown, sole = heights.argmax(), heights.argmin()
        lowest = _along(heights, self.crotch_edges, self.crotch_shares).argmin()
        between_legs = self.crotch_edges[:, [lowest]], self.crotch_shares[[lowest]]
        crotch = _along(heights, *between_legs)[0]
        basis = self.shape_basis.transpose(1, 2, 0)
        rises = basis[:, 1]

        def girth(levels: Array, sign: int) -> tuple[float, Array]:
            tapes = _tapes(vertices, self.edges, crotch + levels * (heights[crown] - crotch))
            length, *path = max(tapes, key=lambda tape: sign * tape[0])
            return length, np.tensordot(_PULLS, _along(basis, *path), 2)

        values, slopes = zip(
            (heights[crown] - heights[sole], rises[crown] - rises[sole]),
            girth(_CHEST_LEVELS, 1),
            girth(_WAIST_LEVELS, -1),
            girth(_HIP_LEVELS, 1),
            (crotch - heights[sole], _along(rises, *between_legs)[0] - rises[sole]),
            strict=True,
        )
        return np.array(values), np.array(slopes)

    def sole_height(self, shape: Array) -> float:
        return float((self.template + blend(shape, self.shape_basis))[:, 1].min())


def measure(model: BodyModel, shape: Array) -> Measurements:
    """Measure the body with these (≤ S,) shape coefficients."""
    return dummy_of(model).measure(np.asarray(shape))


@lru_cache(maxsize=2)
def dummy_of(model: BodyModel) -> Dummy:
    rigid = replace(model, corrective_basis=model.corrective_basis[:0])
    body = pose_body(rigid, replace(BodyParams.t_pose(), pose_rotvecs=_POSE))
    heights, edges = body.vertices[:, 1], _trunk_edges(model)
    crotch_edges, crotch_shares = _crotch(model, edges)
    crotch = _along(heights, crotch_edges, crotch_shares).min()
    levels = (heights - crotch) / (heights.max() - crotch)
    edges = edges[:, ((levels > _TRUNK_LEVELS[0]) & (levels < _TRUNK_LEVELS[1]))[edges].all(0)]
    ends = (heights < heights.min() + _END_METRES) | (heights > heights.max() - _END_METRES)
    kept, trunk = np.union1d(edges, np.flatnonzero(ends)), np.unique(edges)
    girths = {"chest": _CHEST_LEVELS, "waist": _WAIST_LEVELS, "hips": _HIP_LEVELS}
    sites = {
        name: trunk[(levels[trunk] >= band[0]) & (levels[trunk] <= band[-1])]
        for name, band in girths.items()
    }

    turns, joints, weights = body.bone_rotations, model.joint_shape_basis, model.weights[kept]
    offsets = chain_joints(turns, joints) + joints[:, :1] - (turns @ joints[..., None])[..., 0]
    blended = (weights @ turns.reshape(-1, 9).astype(np.float32)).reshape(-1, 3, 3)
    turned = blended @ model.shape_basis.take(kept, 1).transpose(1, 2, 0)
    return Dummy(
        template=body.vertices[kept],
        shape_basis=weights @ offsets.astype(np.float32) + turned.transpose(2, 0, 1),
        edges=np.searchsorted(kept, edges).astype(np.int32),
        crotch_edges=np.searchsorted(kept, crotch_edges).astype(np.int32),
        crotch_shares=crotch_shares,
        sites=sites | {"crotch": np.unique(crotch_edges)},
    )


def tape_girths(vertices: Array, edges: Array, heights: Array) -> Array:
    """The perimeter of the convex hull of a mesh's section at each height. Edges are (2, E)."""
    return np.array([length for length, _, _ in _tapes(vertices, edges, heights)])


def _tapes(vertices: Array, edges: Array, heights: Array) -> list[tuple[float, Array, Array]]:
    """Each tape's length, and where it touches in each direction: edges, and shares along them."""
    ends = vertices[:, 1][edges]
    near = (ends.max(0) >= heights.min()) & (ends.min(0) <= heights.max())
    edges, ends = edges[:, near], ends[:, near]
    tapes = []
    for height in heights:
        cut, shares = _cut(edges, ends - height)
        points = _along(vertices, cut, shares)
        outermost = (points @ _DIRECTIONS).argmax(0)
        tapes.append(((points[outermost] * _PULLS).sum(), cut[:, outermost], shares[outermost]))
    return tapes


def _cut(edges: Array, distances: Array) -> tuple[Array, Array]:
    """The edges whose (2, E) signed distances pass zero, and how far along them."""
    crossing = (distances[0] > 0) != (distances[1] > 0)
    near, far = distances[:, crossing]
    return edges[:, crossing], near / (near - far)


def _along(values: Array, edges: Array, shares: Array) -> Array:
    """(V, ...) values at points on (2, E) edges."""
    start, end = values[edges]
    return start + (shares * (end - start).T).T


def _trunk_edges(model: BodyModel) -> Array:
    """(2, E): each edge once, without those of the arms."""
    starts, ends = model.faces.ravel(), model.faces[:, [1, 2, 0]].ravel()
    trunk = model.weights @ _ARMS < 0.5
    kept = (starts < ends) & trunk[starts] & trunk[ends]
    return np.stack([starts[kept], ends[kept]])


def _crotch(model: BodyModel, edges: Array) -> tuple[Array, Array]:
    """Find the crotch on the template: heavy thighs and bellies hang lower in a person."""
    sideways = model.template[:, 0] - model.joint_template[0, 0]
    midline, shares = _cut(edges, sideways[edges])
    heights = _along(model.template[:, 1], midline, shares)
    between_legs = np.abs(_along(model.weights @ _LEG_SIDE, midline, shares)) < 0.4  # no thigh
    lowest = between_legs & (heights < heights[between_legs].min() + _CROTCH_METRES)
    return midline[:, lowest], shares[lowest]
