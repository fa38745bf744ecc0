"""The open body's eyelids: a blink that shuts this person's, and their lashes."""

from functools import cache

import numpy as np
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import JOINT, JOINT_COUNT, SIDES
from bodycast_core.geometry.rotations import unit

from ..template.features import Feature, tubes_part
from ..template.lofts import Binding, ring
from .eyeballs import eyeball
from .face_space import mirrored

# The front edges of the left eye's lids, from the nose outward.
_MARGINS = (
    (6850, 6847, 6886, 6844, 6841, 6838, 6785, 6784, 6790, 6793, 6796, 6799, 6802, 6805),
    (6853, 6856, 6837, 11695, 6834, 6831, 6828, 6825, 6820, 6817, 6814, 11693, 6811, 6808),
)
_OVERLAP_METRES = np.array([0, -0.0004, 0.0004])  # of the shut upper lid over the lower
_LID_METRES = 0.0012  # at least, over the eyeball
_LASH_COLOUR = (34.0, 27, 24)
# For the upper lid and the lower: how many, their length and their radius in metres, and their
# pitch in radians at the root and the tip.
_LASHES = ((42, 0.0072, 0.00019, (-0.25, 0.75)), (18, 0.0036, 0.00011, (-0.3, -0.8)))
_LASH_TURN_METRES = 0.0105  # of a lid's travel, for each radian that its lashes turn
_LASH_ROWS = 4


@cache
def margins(side: str) -> Array:
    """(2, 14) the vertices along the upper lid's edge and the lower's, from the nose outward."""
    return np.array(_MARGINS) if side == "left" else mirrored(np.array(_MARGINS))


def blink(model: BodyModel, vertices: Array, side: str) -> Array:
    """(V, 3) moves that lay the upper lid of these bind vertices on the lower, over the eyeball.

    The model's own blink says how much each vertex takes part. Its length suits no one's eyes.
    """
    fall = -model.expression_basis[model.expression_names.index(f"eyeBlink{side.title()}"), :, 1]
    (upper, lower), lid = margins(side), np.flatnonzero(fall > 0)
    outward = np.abs(vertices[:, 0])

    def along(margin: Array, values: Array, at: Array) -> Array:
        places = np.maximum.accumulate(outward[margin])
        return np.column_stack([np.interp(outward[at], places, each) for each in values.T])

    travel = along(lower, vertices[lower], upper) + _OVERLAP_METRES - vertices[upper]
    travel[:, 0] = travel[[0, -1]] = 0
    shares = (fall[lid, None] / along(upper, fall[upper, None], lid).clip(0.001)).clip(max=1)
    shut = vertices[lid] + shares * along(upper, travel, lid)

    ball = vertices[eyeball(side)]
    centre = (ball.min(0) + ball.max(0)) / 2
    clear = np.linalg.norm(ball - centre, axis=1).max() + _LID_METRES
    least = np.linalg.norm(vertices[lid] - centre, axis=1).clip(max=clear)
    x, y, z = (shut - centre).T
    over = np.sqrt((least**2 - x**2 - y**2).clip(0))
    shut[:, 2] += np.where(z > 0, (over - z).clip(0), 0)
    moves = np.zeros(vertices.shape, np.float32)
    moves[lid] = shut - vertices[lid]
    return moves


def make_lashes(model: BodyModel, vertices: Array) -> Feature:
    """Make lashes, each a curved needle that turns as its lid moves."""
    sources = np.ravel([margins(side) for side in SIDES])
    draw, shares, lashes = np.random.default_rng(0), [], []
    for sign, side in zip((1, -1), SIDES, strict=True):
        for margin, (count, metres, radius, pitches) in zip(margins(side), _LASHES, strict=True):
            steps = np.linalg.norm(np.diff(open_body().template[margin], axis=0), axis=1)
            places = np.linspace(0.17, 0.98, count) + draw.uniform(-0.3, 0.3, count) / count
            edge = np.append(0, steps.cumsum()) / steps.sum()
            shares.append(np.transpose([np.interp(places, edge, v) for v in np.eye(len(edge))]))
            lengths = metres * np.sin(0.2 + 2.2 * places) * draw.uniform(0.8, 1.1, count)
            yaws = sign * (1.15 * places - 0.4 + draw.normal(0, 0.08, count))
            pitch = draw.normal(0, 0.09, (count, 1)) + np.linspace(*pitches, _LASH_ROWS - 1)
            lashes.append(np.column_stack([lengths, np.full(count, radius), yaws, pitch]))
    on_lids = sparse.block_diag(shares).toarray()
    lengths, radii, yaws, pitches = np.split(np.vstack(lashes), [1, 2, 3], axis=1)

    def paths(turns: Array) -> Array:
        """(..., K, R, 3) from each root, given (..., K, 1) radians of further pitch."""
        level = np.cos(pitches + turns)
        steps = np.stack([level * np.sin(yaws), np.sin(pitches + turns), level * np.cos(yaws)], -1)
        steps = np.concatenate([0 * steps[..., :1, :], steps], -2)
        return steps.cumsum(-2) * lengths[..., None] / (_LASH_ROWS - 1)

    rest, moves = paths(0 * yaws), on_lids @ model.expression_basis[:, sources]
    basis = moves[:, :, None] + paths(moves[..., 1:2] / _LASH_TURN_METRES) - rest
    along = unit(np.gradient(rest, axis=1))
    deep = unit(np.cross(along, (1, 0, 0)))
    section = ring(3)[:, ::2] @ np.stack([np.cross(deep, along), deep], 2)
    section *= (radii * np.linspace(1, 0.1, _LASH_ROWS) ** 0.7)[..., None, None]
    roots = on_lids @ vertices[sources] - 0.0003 * along[:, 0]  # sunk into the lid
    points = (roots[:, None] + rest)[:, :, None] + section
    weights = np.eye(JOINT_COUNT, dtype=np.float32)[np.full(points.size // 3, JOINT["head"])]
    binding = Binding(weights, sources, on_lids.repeat(3 * _LASH_ROWS, 0))
    basis = basis.reshape(len(basis), -1, 3).repeat(3, 1)
    colours = np.tile(_LASH_COLOUR, (len(weights), 1))
    return tubes_part("lashes", {"lashes": points}, binding, basis, colours)
