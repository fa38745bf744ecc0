"""A tailor's measurements of any body, standing straight with the arms half lowered."""

from dataclasses import dataclass, replace

import numpy as np

from .arrays import Array
from .body import BodyModel, BodyParams, pose_body
from .skeleton import JOINT, JOINT_COUNT, MOVES

# Where each girth is looked for, from 0 at the crotch to 1 at the crown. Joints would
# be a worse guide: each model puts them elsewhere.
_HIP_LEVELS = np.linspace(0.01, 0.17, 9)
_WAIST_LEVELS = np.linspace(0.26, 0.355, 6)
_CHEST_LEVELS = np.linspace(0.44, 0.51, 6)
_CROTCH_METRES = 0.015  # how far above its lowest point the midline still counts as the crotch

_COLLARS = [JOINT["left_collar"], JOINT["right_collar"]]
_SHOULDERS = [JOINT["left_shoulder"], JOINT["right_shoulder"]]
_POSE = np.zeros((JOINT_COUNT, 3))  # raised arms would widen the chest
_POSE[_COLLARS, 2], _POSE[_SHOULDERS, 2] = (-0.17, 0.17), (-0.65, 0.65)
_ARMS = MOVES[_SHOULDERS].any(0).astype(np.float32)
_LEG_SIDE = MOVES[JOINT["left_hip"]].astype(np.float32) - MOVES[JOINT["right_hip"]]
_ANGLES = np.linspace(0, 2 * np.pi, 90, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.zeros_like(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True)
class Measurements:
    """Metres. Girths are what a level tape gives: it bridges hollows."""

    height: float
    chest: float  # the largest girth below the armpits
    waist: float  # the smallest between the ribs and the hip bones
    hips: float  # the largest around the seat
    inseam: float  # from the crotch to the floor


def measure(model: BodyModel, shape: Array) -> Measurements:
    """Measure the body with these (≤ S,) shape coefficients."""
    rigid = replace(model, corrective_basis=model.corrective_basis[:0])
    params = replace(BodyParams.t_pose(np.asarray(shape)), pose_rotvecs=_POSE)
    vertices = pose_body(rigid, params).vertices
    heights = vertices[:, 1]
    edges = _trunk_edges(model)
    crotch = _crotch_height(model, edges, heights)

    def girths(levels: Array) -> Array:
        return tape_girths(vertices, edges, crotch + levels * (heights.max() - crotch))

    return Measurements(
        height=float(np.ptp(heights)),
        chest=float(girths(_CHEST_LEVELS).max()),
        waist=float(girths(_WAIST_LEVELS).min()),
        hips=float(girths(_HIP_LEVELS).max()),
        inseam=float(crotch - heights.min()),
    )


def tape_girths(vertices: Array, edges: Array, heights: Array) -> Array:
    """The perimeter of the convex hull of a mesh's section at each height. Edges are (2, E).

    By Cauchy's formula that is the section's mean reach over all directions, times 2π.
    """
    ends = vertices[:, 1][edges]
    near = (ends.max(0) >= heights.min()) & (ends.min(0) <= heights.max())
    edges, ends = edges[:, near], ends[:, near]
    sections = (_cut(vertices, edges, ends - height) for height in heights)
    return np.array([2 * np.pi * (points @ _DIRECTIONS).max(0).mean() for points in sections])


def _cut(values: Array, edges: Array, distances: Array) -> Array:
    """(V, C) values at the points where the edges' (2, E) signed distances pass zero."""
    crossing = (distances[0] > 0) != (distances[1] > 0)
    (start, end), (near, far) = values[edges[:, crossing]], distances[:, crossing]
    return start + (near / (near - far))[:, None] * (end - start)


def _trunk_edges(model: BodyModel) -> Array:
    """(2, E): each edge once, without those of the arms."""
    starts, ends = model.faces.ravel(), model.faces[:, [1, 2, 0]].ravel()
    trunk = model.weights @ _ARMS < 0.5
    kept = (starts < ends) & trunk[starts] & trunk[ends]
    return np.stack([starts[kept], ends[kept]])


def _crotch_height(model: BodyModel, edges: Array, heights: Array) -> float:
    """The crotch is found on the template: heavy thighs and bellies hang lower in a person."""
    columns = np.column_stack([model.template[:, 1], model.weights @ _LEG_SIDE, heights])
    sideways = model.template[:, 0] - model.joint_template[0, 0]
    template_height, leg_side, height = _cut(columns, edges, sideways[edges]).T
    between_legs = np.abs(leg_side) < 0.4  # not a thigh that touches the other
    lowest = template_height[between_legs].min()
    return height[between_legs & (template_height < lowest + _CROTCH_METRES)].min()
