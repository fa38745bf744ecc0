"""A hat with a brim, which no offset of the scalp could make.

A crown and a brim are fitted to the outline of the head. The scalp becomes the crown, and the brim
is a piece of its own. Places are from the middle of the skull, in the bind pose.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial import ConvexHull

from bodycast_core.arrays import Array
from bodycast_core.body.model import PosedBody
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import rotvecs_to_matrices

from ...geometry.laplacians import onto_hull
from ..template.charts import head_centre
from ..template.patterns import BRIM_OUTWARD, brim
from .outline import ANGLES, NORMALS, HeadOutline, hollows

_TIP_RADIANS = (0.9, 2.1)  # where a brim's end may lie
_LEAST_TIP_METRES = 0.105  # from the skull's middle, so an ear is none
_NOTCH_ABOVE_METRES, _NOTCH_BELOW_METRES = 0.003, 0.011  # at least, beside a tip
_MISFIT_METRES, _MISFIT_SHARE = 0.002, 0.025  # at most; a wide brim is the less regular
_LEAST_BRIM_METRES = 0.02
_SKULL_METRES = 0.105  # from the eyes to its top
_CROWN = np.array([(1, 0), (0.96, 0.45), (0.86, 0.75), (0.62, 0.93), (0.25, 1)])  # radius, rise
_OVAL = np.array([1, 1, 1.2])  # a head is longer than wide
# The usual value of each of a hat's numbers, and its spread.
_USUAL, _SPREAD = np.array(
    [
        (0.0, 0.01),  # the band's middle: x,
        (0.045, 0.012),  # y
        (-0.008, 0.005),  # and z
        (-0.3, 0.2),  # its turn about x
        (0.0, 0.15),  # and about z
        (0.086, 0.008),  # the crown's half width
        (0.1, 0.03),  # and height
        (0.045, 0.05),  # the brim's width
        (0.005, 0.012),  # and how far it droops
    ]
).T
_NOISE_METRES = 0.006


@dataclass(frozen=True, eq=False)
class Hat:
    middle: Array  # (3,) of the band
    axes: Array  # (3, 3) rows: its left, up and front
    radius: float
    height: float
    brim_metres: float
    droop_metres: float

    @staticmethod
    def of(numbers: Array) -> "Hat":
        turn = rotvecs_to_matrices(np.array([numbers[3], 0, numbers[4]]))
        return Hat(numbers[:3], turn.T, *numbers[5:])

    @property
    def crown(self) -> Array:
        """(K, 3) places whose hull it is."""
        rings = _CROWN[:, None, :1] * self._band + _CROWN[:, None, 1:] * (0, self.height, 0)
        return self.middle + rings.reshape(-1, 3) @ self.axes

    @property
    def brim(self) -> Array:
        """(N, 3) places."""
        return self.middle + brim(self._band, self.brim_metres, self.droop_metres) @ self.axes

    @property
    def _band(self) -> Array:
        return self.radius * _OVAL * BRIM_OUTWARD

    def rises(self, places: Array) -> Array:
        """(N,) metres above the band."""
        return (places - self.middle) @ self.axes[1]


def find_hat(outline: HeadOutline) -> Hat | None:
    """Detect a hat in the head's outline, by a brim on both sides and a crown that fits it."""
    top = len(ANGLES) // 2
    left, right = _brim_end(outline.points[top::-1]), _brim_end(outline.points[top:])
    if left is None or right is None:
        return None
    is_used = outline.in_frame[top - left : top + right + 1]
    if is_used.mean() < 0.7:
        return None
    reaches = outline.points[top - left : top + right + 1][is_used] @ NORMALS.T
    supports = (NORMALS @ outline.plane).T

    def misfits(numbers: Array) -> Array:
        hat = Hat.of(numbers)
        return np.min([(reaches - (p @ supports).max(0)).max(1) for p in (hat.crown, hat.brim)], 0)

    spreads = least_squares(
        lambda x: np.append(misfits(_USUAL + _SPREAD * x) / _NOISE_METRES, x),
        np.zeros(len(_USUAL)),
        method="lm",
        ftol=1e-3,
        max_nfev=150,
    ).x
    numbers = _USUAL + _SPREAD * spreads
    misfit = np.sqrt(np.mean(misfits(numbers) ** 2))
    hat = Hat.of(numbers)
    holds_skull = hat.middle[1] + hat.height > _SKULL_METRES
    is_hat = holds_skull and hat.brim_metres > _LEAST_BRIM_METRES
    is_hat = is_hat and misfit < _MISFIT_METRES + _MISFIT_SHARE * hat.brim_metres
    return hat if is_hat else None


def crowned(hat: Hat, body: PosedBody, vertices: Array, is_head: Array) -> tuple[Array, Array]:
    """(V, 3) bind vertices with the scalp on the crown, and (V,) how far each is part of it."""
    centre = head_centre(body.bind_joints)
    places, droop = vertices - centre, max(hat.droop_metres, 0)
    shares = is_head * smoothstep(-0.02 - droop, -0.004, hat.rises(places))
    moved, vertices = shares > 0, vertices.copy()
    walls = ConvexHull(np.vstack([hat.crown, hat.crown - 0.08 * hat.axes[1]]))
    moves = onto_hull(places[moved], hat.middle, walls) - places[moved]
    vertices[moved] += shares[moved, None] * moves
    return vertices, is_head * smoothstep(-0.012, 0, hat.rises(vertices - centre) + droop)


def _brim_end(outline: Array) -> int | None:
    """How many of a side's (K, 2) points, from the top down, are a hat's, if it has a brim."""
    angles, radii = ANGLES[-len(outline) :], np.linalg.norm(outline, axis=1)
    for tip in np.flatnonzero((angles > _TIP_RADIANS[0]) & (angles < _TIP_RADIANS[1])):
        onward = radii[tip:] - radii[tip]
        if (
            radii[tip] >= max(radii[tip - 1], _LEAST_TIP_METRES)
            and onward[np.maximum.accumulate(onward) <= 0].min() < -_NOTCH_BELOW_METRES
            and hollows(outline[: tip + 1]).max() > _NOTCH_ABOVE_METRES
        ):
            return int(tip) + 2
    return None
