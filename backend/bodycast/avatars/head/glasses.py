"""Glasses: frames that sit on the nose and the ears, with lenses if they are dark."""

from itertools import product

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import PosedBody
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import project, transform
from bodycast_core.records.parsing import Label

from ..registration.portrait import PIXEL_METRES, SIDE, Portrait
from ..template.lofts import Loft, ring, sweep
from .head_view import CELL_METRES, HeadView
from .skull import Skull, directions

# A rim's numbers: its half width past the pupil's distance from the bridge, its half height, its
# top above the eyes, and its superellipse's exponent. Each has a usual value, and a spread.
_USUAL = {"clear": (0.004, 0.018, 0.015, 0.7), "dark": (0.0055, 0.022, 0.016, 0.7)}
_SPREADS = np.array([0.0025, 0.004, 0.004, 0.2])
_TRIED = np.array(
    [*product((-1, 0, 1), np.arange(-1.5, 1.6, 0.5), (-1, -0.5, 0, 0.5, 1), (-1, 0, 1.3))]
)
_DOUBT = 0.03  # the share of the best rim's score that a squared spread costs
_SHIFTS = np.array([(0, 0), (-3, 0), (3, 0)])  # pixels by which the fitted head may be off
_RIM_METRES = {"clear": (0.0007, 0.0022), "dark": (0.0022, 0.0022)}  # its least and most radius
_THICK_SQUARE_METRES = 0.0018  # of the pixels of the thickest frames
_BRIDGE_METRES = 0.008  # half its width
_WRAP = 3.2  # metres back, for each square metre across
_AHEAD_METRES = 0.03  # of a usual rim, from the eyeball's middle
_LEAST_FACING = 0.6


def glasses_lofts(kind: str, skull: Skull, body: PosedBody, view: HeadView) -> list[Loft]:
    """Make both halves, as places. The rims' shape and thickness are taken from the photo."""
    eye = body.bind_joints[JOINT["left_eye_smplhf"]] - skull.centre
    x, y = _fit_rim(kind, eye, skull, view).T
    half_height, area = np.ptp(y) / 2, (view.classes == Label.GLASSES).sum() * CELL_METRES**2
    face = skull.places[(np.abs(skull.places[:, 1] - y.mean()) < half_height + 0.002)]
    face = face[(np.abs(face[:, 0]) > 0.014) | (face[:, 1] > 0)]
    front = (face[:, 2] + _WRAP * face[:, 0] ** 2).max() + 0.005
    rim = np.column_stack([x, y, front - _WRAP * x**2])
    radius = np.interp(area, (0, _THICK_SQUARE_METRES), _RIM_METRES[kind])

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
        # Not rings: round their pole, a mipmap would show the atlas's other islands.
        lens = np.linspace(rim[11:0:-1], rim[13:], 5, axis=1)
        lens[..., 2] += 0.003 * np.outer(*(np.sin(np.linspace(0, np.pi, n)) for n in (11, 5)))
        left.append(Loft("lens", lens, is_closed=False))
    return [
        Loft(f"{name}_{loft.name}", loft.points * (sign, 1, 1), loft.is_closed)
        for name, sign in (("left", 1), ("right", -1))
        for loft in left
    ]


def _rims(numbers: Array, eye: Array) -> Array:
    """(K, 24, 2) the left rim's x and y, for (K, 4) sets of its numbers."""
    wider, half_height, top, exponent = numbers.T[..., None]
    x, y = (np.sign(each) * np.abs(each) ** exponent for each in ring(24).T[::2])
    x = x * (1 - 0.1 * (y < 0) * y**2) + 0.08 * (y < 0) * y**2  # narrower below, beside the nose
    half_width = eye[0] - _BRIDGE_METRES + wider
    return np.dstack([_BRIDGE_METRES + half_width * (1 + x), top + half_height * (y - 1)])


def _fit_rim(kind: str, eye: Array, skull: Skull, view: HeadView) -> Array:
    """(24, 2) the left rim that, with its mirror image, lies best on the portrait's edges."""
    rims, portrait = _rims(_USUAL[kind] + _SPREADS * _TRIED, eye), view.stance.portrait
    scores = -_DOUBT * (_TRIED**2).sum(1)
    if kind == "clear":  # rims that are centred above the eyes are the brows and the lashes
        scores[rims[..., 1].mean(1) > 0.001] = -np.inf
    if portrait is not None and view.facing > _LEAST_FACING:
        both = np.hstack([rims, rims * (-1, 1)])
        places = np.dstack([both, eye[2] + _AHEAD_METRES - _WRAP * both[..., 0] ** 2])
        body, head = view.stance.body, JOINT["head"]
        posed = (places + skull.centre) @ body.bone_rotations[head].T + body.bone_offsets[head]
        seen = transform(portrait.camera.camera_from_world, posed)
        pixels = project(seen, portrait.camera.intrinsics) + _SHIFTS[:, None, None]
        columns, rows = np.moveaxis(pixels.astype(int).clip(0, SIDE - 1), -1, 0)
        found = _rim_edges(kind, portrait)[rows, columns].mean(2).max(0)
        scores += found / (found.max() + 1e-6)
    return rims[scores.argmax()]


def _rim_edges(kind: str, portrait: Portrait) -> Array:
    """(SIDE, SIDE) how much each pixel is like a rim: a thin line, or a dark lens's edge."""
    if kind == "dark":
        lenses = cv2.erode((portrait.classes == Label.GLASSES).view(np.uint8), np.ones((5, 5)))
        edges = cv2.morphologyEx(lenses, cv2.MORPH_GRADIENT, np.ones((3, 3)))
    else:
        width = round(0.009 / PIXEL_METRES)
        grey = cv2.cvtColor(portrait.rgb, cv2.COLOR_RGB2GRAY)
        edges = np.sqrt(cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((width, width))))
    return cv2.GaussianBlur(edges.astype(np.float32), (0, 0), 1.2)
