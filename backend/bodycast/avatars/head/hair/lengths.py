"""What a photo shows of hair below the eyes, and the shoulders that it lies on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d, map_coordinates, maximum_filter

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.skeleton import JOINT, JOINT_COUNT
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import Label

from ....geometry.raster import rasterize
from ...template.part_mesh import PartMesh
from ..head_view import ACROSS, CELL_METRES, LEVELS, HeadView
from ..skull import Skull, head_shares
from .picture import HairPicture
from .styles import Tress

_LEAST_WIDTH_METRES = 0.012  # of a row of hair that counts
_GRID_METRES, _GRID_CORNER, _GRID_SIZE = 0.01, np.array([-0.3, -0.7]), (60, 70)
_CLEARANCE_METRES = 0.006
_CHEST_STEP_METRES = 0.006
_CHEST_ACROSS = np.arange(0.012, 0.2, _CHEST_STEP_METRES)
_CHEST_DROPS = np.arange(0.0, 0.4, _CHEST_STEP_METRES)  # below the shoulders' top
_LEAST_LOCK_METRES = 0.03  # of its length on the chest
_THINNEST_LOCK_METRES = 0.03
_BY_NECK_METRES, _SPREADING = np.array([0.07, 0.13]), 0.2  # its edges' most; more for each metre
_SLOPE_METRES = 0.04  # by which the photo's shoulder may be lower than at rest
_LEAST_FACING = 0.15  # of the chest, for a photo to show what lies on it


@dataclass(frozen=True, eq=False)
class Shoulders:
    """The neck and the clothed trunk as two height fields over places' x and y."""

    reaches: Array  # (2, rows, columns) metres ahead and behind; very low where nothing is
    level: float  # of the shoulders' top, beside the neck

    @staticmethod
    def of(model: BodyModel, skull: Skull, clothes: Sequence[PartMesh]) -> "Shoulders":
        is_head = head_shares(model) > 0.5
        meshes = [(skull.places, model.faces[~is_head[model.faces].any(1)])]
        meshes += [(part.vertices - skull.centre, part.faces) for part in clothes]
        reaches = np.full((2, *_GRID_SIZE[::-1]), -1.0)
        for places, faces in meshes:
            cells = (places[:, :2] - _GRID_CORNER) / _GRID_METRES
            for side, sign in enumerate((1, -1)):
                depth = rasterize(cells, 10 - sign * places[:, 2], faces, _GRID_SIZE).depth
                reaches[side] = np.maximum(reaches[side], 10 - depth)
        beside = round((0.11 * skull.size - _GRID_CORNER[0]) / _GRID_METRES)
        top = np.flatnonzero(reaches[0, :, beside] > -1).max() + 1
        # Hair starts to bend well above what it comes to lie on.
        reaches = maximum_filter(reaches, (1, 1, 3))
        for row in range(1, reaches.shape[1]):
            reaches[:, row] = np.maximum(reaches[:, row], reaches[:, row - 1] - 1.4 * _GRID_METRES)
        reaches = np.maximum(reaches, gaussian_filter(reaches, (0, 1.5, 1.5)))
        return Shoulders(reaches, top * _GRID_METRES + _GRID_CORNER[1])

    def reach(self, side: int, places: Array) -> Array:
        """(...) how far ahead (side 1) or behind (-1) hair must be, to be clear at places."""
        cells = np.moveaxis((places[..., :2] - _GRID_CORNER) / _GRID_METRES - 0.5, -1, 0)
        found = map_coordinates(self.reaches[int(side < 0)], cells[::-1], order=1, mode="nearest")
        return found + _CLEARANCE_METRES

    def draped(self, tress: Tress) -> Tress:
        """Push a tress off the clothes of its side. Below what it lies on, it hangs straight."""
        if not tress.side:
            return tress
        points = tress.points.copy()
        clear = np.maximum.accumulate(self.reach(tress.side, points)) + tress.body
        pushes = (clear - tress.side * points[..., 2]).clip(0)
        pushes *= smoothstep(0.3 * self.level, 0.9 * self.level, points[..., 1])
        soft = gaussian_filter(pushes, 1.2, mode=("nearest", "wrap"))
        points[..., 2] += tress.side * np.maximum(pushes, soft)
        return replace(tress, points=points)


@dataclass(frozen=True, eq=False)
class Lock:
    """Hair that lies on the chest."""

    levels: Array  # (K,) metres above the eyes, from the top down
    edges: Array  # (K, 2) metres from the middle to its inner and outer edge


@dataclass(frozen=True, eq=False)
class HangingHair:
    """Pairs are the picture's left and its right, or else the person's right and left."""

    view: HeadView
    sides: Array  # (2, levels, half of across) bool, each from the picture's middle outward
    lengths: Array  # (2,) metres below the eyes, on the picture's sides
    longest: float  # in any photo
    free: float  # the longest hair that hangs clear of the shoulders
    locks: tuple[Lock | None, ...]
    bare_ears: Array  # (2,) bool

    @staticmethod
    def of(
        views: Sequence[HeadView], picture: HairPicture, skull: Skull, shoulders: Shoulders
    ) -> "HangingHair":
        """Measure the first view. The others can only show that the hair is longer."""
        middle, regions = len(ACROSS) // 2, np.stack([each.region(Label.HAIR) for each in views])
        sides = np.stack([regions[..., middle::-1], regions[..., middle:]], 1)
        is_wide = sides.sum(3) * CELL_METRES > _LEAST_WIDTH_METRES
        # Counting rows, and not taking the last, gives a stray blob little say.
        lengths = (is_wide & (LEVELS < 0)).sum(2) * CELL_METRES
        return HangingHair(
            view=views[0],
            sides=sides[0],
            lengths=lengths[0],
            longest=float(lengths.max()),
            free=-shoulders.level - 0.015,
            locks=tuple(_lock(picture, shoulders, sign) for sign in (-1, 1)),
            bare_ears=_bare_ears(views[0], skull),
        )

    @property
    def tucked(self) -> Array:
        """(2,) bool: whether the hair goes behind each ear."""
        return self.bare_ears & [lock is None for lock in self.locks]

    def edges(self, side: int, top: float, bottom: float) -> Array | None:
        """(2,) the hair's usual inner and outer edge between two levels, if it is there."""
        rows = self.sides[side, (top >= LEVELS) & (bottom <= LEVELS)]
        is_wide = rows.sum(1) * CELL_METRES > _LEAST_WIDTH_METRES
        if is_wide.sum() <= len(rows) / 2:
            return None
        rows = rows[is_wide]
        ends = rows.argmax(1), rows.shape[1] - rows[:, ::-1].argmax(1)
        return np.median(ends, 1) * CELL_METRES


def _lock(picture: HairPicture, shoulders: Shoulders, sign: int) -> Lock | None:
    """Measure the hair that the picture shows on one side of the chest, from the shoulder down."""
    x, y = np.meshgrid(sign * _CHEST_ACROSS, shoulders.level - _CHEST_DROPS)
    places = np.dstack([x, y, 0 * x])
    places[..., 2] = shoulders.reach(1, places).clip(0)
    weights = np.zeros((x.size, JOINT_COUNT), np.float32)
    weights[:, JOINT["spine3"]] = 1
    if -picture.axes(weights[:1])[0, 2, 2] < _LEAST_FACING:
        return None
    under = picture.under(picture.cells(places.reshape(-1, 3), weights))
    # Hair beside the body's outline may as well be behind it.
    is_on_body = np.isfinite(picture.occluders[under]).reshape(x.shape)
    is_hair = (picture.classes[under] == Label.HAIR).reshape(x.shape)
    may_lack = (is_hair & ~is_on_body).any(1) | (_CHEST_DROPS < _SLOPE_METRES)
    is_hair &= is_on_body
    widths = is_hair.sum(1) * _CHEST_STEP_METRES
    is_wide = widths > _LEAST_WIDTH_METRES
    count = np.where(is_wide, 1, np.where(may_lack, 0, -1)).cumsum().argmax() + 1
    rows = np.flatnonzero(is_wide[:count])
    if len(rows) * _CHEST_STEP_METRES < _LEAST_LOCK_METRES:
        return None
    middles = is_hair[rows] @ _CHEST_ACROSS / is_hair[rows].sum(1)
    edges = middles[:, None] + widths[rows, None].clip(_THINNEST_LOCK_METRES) * (-0.5, 0.5)
    # A tilted head or the wind takes hair out to the shoulder's tip. At rest it hangs by the neck.
    most = _BY_NECK_METRES + _SPREADING * _CHEST_DROPS[rows, None]
    edges -= (edges - most).max(1, keepdims=True).clip(0)
    edges = edges.clip(_CHEST_ACROSS[0])
    return Lock(y[rows, 0], gaussian_filter1d(edges, 4, 0, mode="nearest"))


def _bare_ears(view: HeadView, skull: Skull) -> Array:
    """(2,) bool. An ear that is turned away is like the other."""
    x, y, z = np.meshgrid((-0.008, 0, 0.008), (-0.03, -0.015, 0), (-0.01, 0.005))
    places = np.stack([x + skull.ear_metres, y, z], -1).reshape(-1, 3)
    classes = np.stack([view.at(places * (sign, 1, 1)) for sign in (-1, 1)])
    is_bare = np.isin(classes, (Label.SKIN, Label.BACKGROUND)).mean(1) > 0.7
    leftward = view.axes[2, 0]
    return is_bare if abs(leftward) < 0.3 else is_bare[[int(leftward > 0)] * 2]
