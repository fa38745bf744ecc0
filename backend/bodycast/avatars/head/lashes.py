"""The open body's lashes: curved needles that turn as their lids move.

A thin solid line joins the upper ones' roots, and still shows where each is under a pixel wide.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import JOINT, JOINT_COUNT, SIDES
from bodycast_core.geometry.easing import tent_weights
from bodycast_core.geometry.rotations import unit

from ..template.features import Feature, tubes_part
from ..template.lofts import Binding, ring, sweep
from .eyelids import margins


class _Row(NamedTuple):
    lashes: int
    metres: float  # the longest lash's length
    radius: float  # at the root, in metres
    pitches: tuple[float, float]  # radians upward, at the root and at the tip
    colour: tuple[int, int, int]


class _Needles(NamedTuple):
    """K lashes."""

    shares: Array  # (K, S) of the lids' edges, that give each root
    lengths: Array  # (K, 1)
    radii: Array  # (K, 1)
    yaws: Array  # (K, 1) radians to the left
    pitches: Array  # (K, R - 1) of each segment
    colours: Array  # (K, 3)


_UPPER = _Row(42, 0.0068, 0.00017, (-0.25, 0.7), (34, 27, 24))
_LOWER = _Row(16, 0.003, 0.00008, (-0.3, -0.8), (72, 54, 46))
_TURN_METRES = 0.0105  # of a lid's travel, for each radian that its lashes turn
_LINE_METRES = 0.00045  # the line's radius
_SUNK_METRES = 0.0003  # of a root in its lid
_RINGS, _CORNERS = 4, 3  # of a needle


def make_lashes(model: BodyModel, vertices: Array) -> Feature:
    """Make the lashes on the (V, 3) bind vertices of a person."""
    edges, needles = np.array([margins(side) for side in SIDES]), _needles()
    sources = edges.ravel()
    lid_moves = model.expression_basis[:, sources]

    rest, root_moves = _paths(0 * needles.yaws), needles.shares @ lid_moves
    moves = root_moves[:, :, None] + _paths(root_moves[..., 1:2] / _TURN_METRES) - rest
    along = unit(np.gradient(rest, axis=1))
    deep = unit(np.cross(along, (1, 0, 0)))
    sections = ring(_CORNERS)[:, ::2] @ np.stack([np.cross(deep, along), deep], 2)
    sections *= (needles.radii * np.linspace(1, 0.1, _RINGS) ** 0.7)[..., None, None]
    roots = needles.shares @ vertices[sources] - _SUNK_METRES * along[:, 0]

    radii = _LINE_METRES * np.sin(np.linspace(0.02, 3.1, edges.shape[2]))[:, None] * (1, 1)
    lines = [sweep(path, radii, np.array([0, 1, 0]), _CORNERS) for path in vertices[edges[:, 0]]]
    on_lines = np.eye(len(sources))[np.isin(sources, edges[:, 0])]

    shares = np.vstack([on_lines, needles.shares.repeat(_RINGS, 0)]).repeat(_CORNERS, 0)
    weights = np.eye(JOINT_COUNT, dtype=np.float32)[np.full(len(shares), JOINT["head"])]
    basis = np.hstack([on_lines @ lid_moves, moves.reshape(len(moves), -1, 3)])
    colours = [np.tile(_UPPER.colour, (len(on_lines), 1)), needles.colours.repeat(_RINGS, 0)]
    return tubes_part(
        "lashes",
        {"lash_lines": np.array(lines), "lashes": (roots[:, None] + rest)[:, :, None] + sections},
        Binding(weights, sources, shares),
        basis.repeat(_CORNERS, 1),
        np.vstack(colours, dtype=float).repeat(_CORNERS, 0),
    )


def _paths(turns: Array) -> Array:
    """(..., K, R, 3) each needle from its root, given (..., K, 1) radians of further pitch."""
    needles = _needles()
    level, rise = np.cos(needles.pitches + turns), np.sin(needles.pitches + turns)
    steps = np.stack([level * np.sin(needles.yaws), rise, level * np.cos(needles.yaws)], -1)
    steps = np.concatenate([0 * steps[..., :1, :], steps], -2)
    return steps.cumsum(-2) * needles.lengths[..., None] / (_RINGS - 1)


@cache
def _needles() -> _Needles:
    """Lashes fan outward, are longest beyond the lid's middle, and each strays a little."""
    draw, rows = np.random.default_rng(0), []
    for sign, side in zip((1, -1), SIDES, strict=True):
        for margin, row in zip(margins(side), (_UPPER, _LOWER), strict=True):
            steps = np.linalg.norm(np.diff(open_body().template[margin], axis=0), axis=1)
            edge, size = np.append(0, steps.cumsum()) / steps.sum(), (row.lashes, 1)
            places = np.linspace([0.17], [0.98], row.lashes)
            places += draw.uniform(-0.3, 0.3, size) / row.lashes
            needles = _Needles(
                shares=tent_weights(places, edge),
                lengths=row.metres * np.sin(0.2 + 2.2 * places) * draw.uniform(0.8, 1.1, size),
                radii=np.full(size, row.radius),
                yaws=sign * (1.15 * places - 0.4 + draw.normal(0, 0.08, size)),
                pitches=np.linspace(*row.pitches, _RINGS - 1) + draw.normal(0, 0.09, size),
                colours=np.tile(row.colour, size),
            )
            rows.append(needles)
    shares, *others = zip(*rows, strict=True)
    return _Needles(block_diag(*shares), *map(np.vstack, others))
