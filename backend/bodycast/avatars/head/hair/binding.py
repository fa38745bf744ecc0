"""Skinning hair, so that it turns with the head and stays on the shoulders."""

import numpy as np
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.skeleton import JOINT, MOVES
from bodycast_core.geometry.easing import smoothstep

from ...template.lofts import Binding, four_largest, nearest_shares
from ..skull import Skull

_FREE_METRES = -0.03  # from the eyes: lower hair leaves the head
_LYING_METRES = 0.045  # below the shoulders' top, where it has come to follow the trunk


def hair_binding(
    model: BodyModel, skull: Skull, places: Array, shoulders: float | None
) -> Binding:
    """Bind (N, 3) places to the head, and to the trunk as they near any shoulders' level."""
    rigid = skull.binding(places)
    if shoulders is None:
        return rigid
    x, y, _ = skull.places.T
    is_trunk = model.weights[:, MOVES[JOINT["neck"]] > 0].sum(1) < 0.3
    trunk = np.flatnonzero(is_trunk & (np.abs(x) < 0.1) & (y > -0.7) & (y < -0.12))
    way = ((places[:, 1] - _FREE_METRES) / (shoulders - _LYING_METRES - _FREE_METRES)).clip(0, 1)
    share = (way + smoothstep(0, 1, way))[:, None] / 2
    on_trunk = nearest_shares(places, skull.places[trunk])
    weights = (1 - share) * rigid.weights + share * (on_trunk @ model.weights[trunk])
    shares = sparse.hstack([rigid.shares * (1 - share), on_trunk * share], "csr")
    return Binding(four_largest(weights), np.append(rigid.sources, trunk), shares)
