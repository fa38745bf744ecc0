"""The open body's eyelids: their edges, and a blink that shuts this person's."""

from functools import cache

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel

from .eyeballs import eyeball
from .face_space import mirrored

# The front edges of the left eye's lids, from the nose outward.
_MARGINS = (
    (6850, 6847, 6886, 6844, 6841, 6838, 6785, 6784, 6790, 6793, 6796, 6799, 6802, 6805),
    (6853, 6856, 6837, 11695, 6834, 6831, 6828, 6825, 6820, 6817, 6814, 11693, 6811, 6808),
)
_OVERLAP_METRES = np.array([0, -0.0004, 0.0004])  # of the shut upper lid over the lower
_LID_METRES = 0.0012  # at least, over the eyeball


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
