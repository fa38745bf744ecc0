"""Where the hair's roots darken the skin: under its cap, and fading out just past its rim."""

from typing import NamedTuple

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ..head.face_space import mean_head
from ..template.hairline import scalp
from ..template.part_mesh import PartMesh
from .face_zones import face_zones

_FADE_RADIANS = (-0.12, 0.1)  # into the cap, round the head's centre
_LOWEST_METRES = 0.015  # below the usual hairline: lower hair is a fringe, over bare skin


class Roots(NamedTuple):
    colour: Array  # (3,)
    density: Array  # (H,) from 0 to 1, on the face space's head


def roots_of(hair: PartMesh, colour: Array, head: Array) -> Roots | None:
    """Find them on an (H, 3) head in the bind pose. None if the hair has no cap."""
    if "scalp" not in hair.island_names:
        return None
    is_cap = hair.islands == hair.island_names.index("scalp")
    rows = hair.uv[hair.uv_faces[is_cap], 1]
    rim = hair.vertices[np.unique(hair.faces[is_cap][rows == rows.min()])]
    (azimuths, polars), edge = (
        _angles(each - mean_head().centre_of(head)) for each in (head, rim)
    )
    inside = np.interp(azimuths, *edge, period=2 * np.pi) - polars
    grows = scalp(mean_head().places + np.array([0, _LOWEST_METRES, 0])) * (1 - face_zones().ears)
    return Roots(colour, np.minimum(smoothstep(*_FADE_RADIANS, inside), grows))


def _angles(places: Array) -> tuple[Array, Array]:
    x, y, z = places.T
    return np.arctan2(x, z), np.arctan2(np.hypot(x, z), y)
