"""Glasses: frames that sit on the nose and the ears, with lenses if they are dark."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import PosedBody
from bodycast_core.body.skeleton import JOINT
from bodycast_core.records.parsing import Label

from ..template.lofts import Loft, ring, sweep
from .head_view import HeadView
from .skull import Skull, directions

_HALF_HEIGHTS = {"clear": 0.018, "dark": 0.022}  # of a usual lens
_RIM_METRES = {"clear": 0.0015, "dark": 0.0022}  # its radius
_BRIDGE_METRES = 0.008  # half its width
_WRAP = 3.2  # metres back, for each square metre across
_LEAST_CELLS = 60


def glasses_lofts(kind: str, skull: Skull, body: PosedBody, view: HeadView) -> list[Loft]:
    """Make both halves, as places. Only the lenses' height is taken from the photo."""
    eye = body.bind_joints[JOINT["left_eye_smplhf"]] - skull.centre
    half_width, half_height = eye[0] - _BRIDGE_METRES + 0.0055, _half_height(kind, view)
    x, _, y = ring(24).T
    x, y = (np.sign(each) * np.abs(each) ** 0.65 for each in (x, y))
    x = x * (1 - 0.1 * (y < 0) * y**2) + 0.08 * (y < 0) * y**2  # narrower below, beside the nose
    x, y = _BRIDGE_METRES + half_width * (1 + x), 0.015 + half_height * (y - 1)
    face = skull.places[(np.abs(skull.places[:, 1] - y.mean()) < half_height + 0.002)]
    face = face[(np.abs(face[:, 0]) > 0.014) | (face[:, 1] > 0)]
    front = (face[:, 2] + _WRAP * face[:, 0] ** 2).max() + 0.005
    rim, radius = np.column_stack([x, y, front - _WRAP * x**2]), _RIM_METRES[kind]

    hinge, inner = rim[16], rim[8]
    side = skull.surface(directions(np.radians([82, 81, 84, 100]), np.radians([62, 85, 105, 116])))
    side[:, 0] = np.maximum(side[:, 0] + 0.003, hinge[0] * np.array([1, 1, 0, 0]))
    temple = np.vstack([hinge, (hinge[0] + 0.004, hinge[1], hinge[2] - 0.006), side])
    bridge = np.array(
        [(0, inner[1] + 0.002, front + 0.001), (0.005, inner[1] + 0.001, front), inner]
    )

    def tube(path: Array, across: tuple[int, int, int], flat: float = 1) -> Array:
        return sweep(path, np.full((len(path), 2), radius) * (flat, 1), np.array(across), 6)

    left = [
        Loft("frame", tube(np.vstack([rim[-1:], rim, rim[:2]]), (0, 0, 1))[1:-1]),
        Loft("temple", tube(temple, (0, 1, 0), 1.4)),
        Loft("bridge", tube(bridge, (0, 0, 1))),
    ]
    if kind == "dark":
        shares, middle = np.array([0.01, 0.5, 1])[:, None, None], rim.mean(0)
        left.append(
            Loft("lens", middle + shares * (rim - middle) + (1 - shares**2) * (0, 0, 0.003))
        )
    return [
        Loft(f"{name}_{loft.name}", loft.points * (sign, 1, 1))
        for name, sign in (("left", 1), ("right", -1))
        for loft in left
    ]


def _half_height(kind: str, view: HeadView) -> float:
    usual, seen = _HALF_HEIGHTS[kind], view.points(Label.GLASSES)
    if len(seen) < _LEAST_CELLS:
        return usual
    measured = np.ptp(np.quantile(seen[:, 1], [0.04, 0.96])) / 2
    return float(np.clip((usual + measured) / 2, usual - 0.003, usual + 0.005))
