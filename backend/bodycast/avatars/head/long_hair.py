"""Hair that hangs: a fall round the head, locks before the shoulders, and a ponytail."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d, map_coordinates, maximum_filter

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import Label

from ...geometry.raster import rasterize
from ..template.lofts import Loft, sweep
from ..template.part_mesh import PartMesh
from .hair import HairVolume, relief
from .head_view import ACROSS, CELL_METRES, LEVELS, HeadView
from .skull import Skull, directions, head_shares

USUAL_LENGTHS = {"bob": 0.115, "curly": 0.2, "long": 0.3}  # metres below the eyes
_LEAST_WIDTH_METRES = 0.012  # of a row of hair that counts
_GRID_METRES, _GRID_CORNER, _GRID_SIZE = 0.01, np.array([-0.3, -0.7]), (60, 70)
_CLEARANCE_METRES = 0.008
_COLLAR_METRES = 0.02  # below the shoulders' top: lower hair that shows lies on the chest
_OUTER, _INNER = 57, 11  # the fall's columns
# Radians from the top of the head; and from the nose to the fall's edge there, if it covers the
# ear and if it is tucked behind it.
_EDGE_POLARS = (0.01, 0.6, 0.85, 1.1, 1.35, np.pi / 2)
_EDGES = np.array([(0.01, 0.03, 0.25, 0.72, 1, 1.12), (0.01, 0.03, 0.3, 0.85, 1.5, 2)])
# Shares of the way down a ponytail, and its radius there.
_TAIL = (0, 0.06, 0.22, 0.5, 0.8, 0.95, 1), (0.022, 0.015, 0.025, 0.033, 0.026, 0.013, 0.0005)
_X = np.array([1.0, 0, 0])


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
        reaches = maximum_filter(reaches, (1, 3, 3))
        for row in range(1, reaches.shape[1]):
            reaches[:, row] = np.maximum(reaches[:, row], reaches[:, row - 1] - 1.4 * _GRID_METRES)
        reaches = np.maximum(reaches, gaussian_filter(reaches, (0, 1.5, 1.5)))
        return Shoulders(reaches, top * _GRID_METRES + _GRID_CORNER[1])

    def reach(self, side: int, places: Array) -> Array:
        """(...) how far ahead (side 0) or behind (1) hair must be, to be clear at these places."""
        cells = np.moveaxis((places[..., :2] - _GRID_CORNER) / _GRID_METRES - 0.5, -1, 0)
        found = map_coordinates(self.reaches[side], cells[::-1], order=1, mode="nearest")
        return found + _CLEARANCE_METRES


@dataclass(frozen=True, eq=False)
class HangingHair:
    """What the photo shows of hair below the eyes, on the picture's left and its right."""

    view: HeadView
    sides: Array  # (2, levels, half of across) bool, each from the middle outward
    lengths: Array  # (2,) metres below the eyes
    longest: float  # in any photo

    @staticmethod
    def of(views: Sequence[HeadView]) -> "HangingHair":
        """Measure the first view. The others can only show that the hair is longer."""
        middle, regions = len(ACROSS) // 2, np.stack([each.region(Label.HAIR) for each in views])
        sides = np.stack([regions[..., middle::-1], regions[..., middle:]], 1)
        is_wide = sides.sum(3) * CELL_METRES > _LEAST_WIDTH_METRES
        # Counting rows, and not taking the last, gives a stray blob little say.
        lengths = (is_wide & (LEVELS < 0)).sum(2) * CELL_METRES
        return HangingHair(views[0], sides[0], lengths[0], float(lengths.max()))

    def edges(self, side: int, top: float, bottom: float) -> Array | None:
        """(2,) the hair's usual inner and outer edge between two levels, if it is there."""
        rows = self.sides[side, (top >= LEVELS) & (bottom <= LEVELS)]
        is_wide = rows.sum(1) * CELL_METRES > _LEAST_WIDTH_METRES
        if is_wide.sum() <= len(rows) / 2:
            return None
        rows = rows[is_wide]
        ends = rows.argmax(1), rows.shape[1] - rows[:, ::-1].argmax(1)
        return np.median(ends, 1) * CELL_METRES

    def lock_edges(self, side: int, collar: float) -> Array | None:
        """The `edges` of hair that lies on the chest, below a level."""
        if self.view.facing < 0.4 or self.lengths[side] < 0.02 - collar:
            return None
        return self.edges(side, collar, (collar - self.lengths[side]) / 2 - 0.01)

    def bare_ears(self, skull: Skull) -> Array:
        """(2,) bool, the right and the left. An ear that is turned away is like the other."""
        x, y, z = np.meshgrid((-0.008, 0, 0.008), (-0.03, -0.015, 0), (-0.01, 0.005))
        places = np.stack([x + skull.ear_metres, y, z], -1).reshape(-1, 3)
        classes = np.stack([self.view.at(places * (sign, 1, 1)) for sign in (-1, 1)])
        is_bare = np.isin(classes, (Label.SKIN, Label.BACKGROUND)).mean(1) > 0.7
        leftward = self.view.axes[2, 0]
        return is_bare if abs(leftward) < 0.3 else is_bare[[int(leftward > 0)] * 2]

    def tucked(self, skull: Skull, shoulders: Shoulders) -> Array:
        """(2,) bool: whether the hair goes behind the right ear, and the left."""
        collar = shoulders.level - _COLLAR_METRES
        return self.bare_ears(skull) & [self.lock_edges(side, collar) is None for side in (0, 1)]


def fall_loft(
    kind: str, skull: Skull, volume: HairVolume, seen: HangingHair, shoulders: Shoulders
) -> Loft:
    """A curtain with a crescent section, from the parting to the ends, behind the shoulders."""
    free = -shoulders.level - 0.015  # the longest hair that hangs clear of them
    length = max(seen.longest, 0.07)
    if length > free - 0.015 or kind == "long":  # its ends may be behind the body
        length = max(length, USUAL_LENGTHS[kind] * skull.size)
    is_swept = length > free + 0.03
    length = length if is_swept else min(length, free)

    polars = np.linspace(0.01, np.pi / 2, 13)
    drops = length * np.sin(np.linspace(0, 1.35, 19)[1:]) / np.sin(1.35)
    swept = is_swept * smoothstep(0.45 * free, 1.25 * free, drops)
    is_tucked = seen.tucked(skull, shoulders)
    right, left = (
        np.append(
            np.interp(polars, _EDGE_POLARS, edge), edge[-1] + swept * (1.72 - edge[-1]).clip(0)
        )
        for edge in _EDGES[is_tucked.astype(int)]
    )
    across = np.linspace(0, 1, _OUTER)
    sideways = (1 - 2 * across) * np.abs(1 - 2 * across) ** 0.35  # the back's strands stay
    azimuths = 2 * np.pi * across + sideways * np.where(
        across < 0.5, left[:, None], right[:, None]
    )
    rays = directions(np.append(polars, np.full(len(drops), np.pi / 2))[:, None], azimuths)
    ears = smoothstep(0.55, 0.9, np.abs(rays[..., 0])) * (skull.ear_metres - skull.radii(_X[None]))
    ears *= ~is_tucked[(rays[..., 0] > 0).astype(int)]
    metres = np.maximum(volume.thickness(rays), ears + 0.006) + 0.002
    along = np.append(0.11 * polars, 0.11 * np.pi / 2 + drops)[:, None]
    metres += relief(volume.style, 2 * np.pi * across, along) + volume.style.ridges
    edge = np.minimum(across, 1 - across) / 0.07
    outer = skull.surface(rays, metres * (0.25 + 0.75 * np.sin(np.pi / 2 * edge.clip(0, 1))))
    inner = skull.surface(rays, -0.012)

    hanging, shares = slice(len(polars), None), (drops / length)[:, None]
    widths = _widths(seen, outer[len(polars) - 1], drops, min(length, free))
    widths *= 1 - (0.3 if is_swept else 0.12) * smoothstep(0.6, 1.1, shares) ** 1.5
    outer[hanging] *= np.hstack([widths, widths, 1 + 0.4 * (widths - 1)])[:, None]
    tips = 0.01 * np.sin(41 * across + np.sin(17 * across)) * length / 0.3
    tips += is_swept * 0.2 * length * (2 * across - 1) ** 2
    for surface in (outer, inner):
        surface[hanging, :, 1] = shares**3 * tips - drops[:, None]
    closing = 0.93 * smoothstep(0.45, 1, shares)[..., None] ** 2
    inner[hanging] += closing * (outer[hanging] - inner[hanging])
    if is_swept:
        body = (0.028 * (1 - closing[..., 0]) + 0.002) * np.sin(np.pi * across) ** 0.4
        for surface, over in ((outer[hanging], body), (inner[hanging], 0 * body)):
            behind = np.maximum.accumulate(shoulders.reach(1, surface))
            pushes = (behind + over + surface[..., 2]).clip(0) * smoothstep(
                0.3 * free, free, drops
            )[:, None]
            surface[..., 2] -= np.maximum(pushes, gaussian_filter(pushes, 1.2, mode="nearest"))
    back = np.linspace(_OUTER - 2, 1, _INNER).round().astype(int)
    lining = np.arange(_OUTER + _INNER) >= _OUTER - 1
    lining = lining & (np.arange(len(rays) - 1) < len(polars) - 2)[:, None]
    return Loft("fall", np.hstack([outer, inner[:, back]]), lining=lining)


def lock_lofts(
    skull: Skull, volume: HairVolume, seen: HangingHair, shoulders: Shoulders
) -> list[Loft]:
    """The locks that the photo shows in front of either shoulder."""
    lofts = []
    for side, (name, sign) in enumerate((("right", -1), ("left", 1))):
        length, collar = seen.lengths[side], shoulders.level - _COLLAR_METRES
        if (edges := seen.lock_edges(side, collar)) is None:
            continue
        half = float(np.clip(np.ptp(edges) / 2, 0.02, 0.048))
        shares = np.linspace(0, 1, 20)
        y = 0.02 - shares * (length + 0.03)
        lying = smoothstep(0, collar, y)
        metres = volume.thickness(sign * _X)
        root = skull.ear_metres - 0.016 + 0.4 * metres
        x = root + lying * (np.clip(edges.mean(), 0.06, 0.125) - root)
        taper = np.sqrt(
            1.001 - smoothstep(0.45, 1.25, shares) / smoothstep(0.45, 1.25, shares)[-1]
        )
        radii = np.column_stack([0.018 + np.sqrt(lying) * (half - 0.018), 0.034 - 0.021 * lying])
        radii *= 1 + smoothstep(0.02, 0.06, metres) * np.array([0.25, 0.7])  # in thick hair
        radii *= (taper * (0.4 + 0.6 * smoothstep(0.02, -0.04, y)))[:, None]
        path = np.column_stack([sign * x, y, 0 * y])
        ahead = shoulders.reach(0, path + half * np.array([-0.6, 0, 0.6])[:, None, None] * _X)
        ahead = np.maximum.accumulate(ahead.max(0).clip(0) + 0.002) * lying
        path[:, 2] = np.maximum(ahead, gaussian_filter1d(ahead, 1.5, mode="nearest"))
        lofts.append(Loft(f"{name}_lock", _strands(path, radii, volume)))
    return lofts


def tail_loft(
    skull: Skull, volume: HairVolume, seen: HangingHair, shoulders: Shoulders, highest: float
) -> Loft:
    """A ponytail, which arches from a tie below `highest` (see `bun_loft`) down the back."""
    tie = skull.surface(directions(np.array([max(highest + 0.22, 1.3)]), np.pi), -0.003)[0]
    length = tie[1] + max(seen.longest, 0.2 * skull.size)
    shares = np.linspace(0, 1, 20)
    drops = length * shares**1.7 + (0.16 if highest else -0.03) * shares * (1 - shares)
    path = tie - np.column_stack([0 * shares, drops, 0.045 * np.tanh(6 * shares)])
    radii = np.interp(shares, *_TAIL)
    behind = np.maximum.accumulate(shoulders.reach(1, path) + 0.8 * radii)
    behind *= smoothstep(0.1, 0.5, shares)
    path[:, 2] = np.minimum(path[:, 2], -gaussian_filter1d(behind.clip(0), 1, mode="nearest"))
    return Loft("tail", _strands(path, radii[:, None] * (1, 0.8), volume))


def _strands(path: Array, radii: Array, volume: HairVolume) -> Array:
    """(K, 20, 3) a tress along a path, with the style's grooves and curls."""
    points = sweep(path, radii, _X, 20)
    around, along = np.linspace(0, 2 * np.pi / 3, 20), 0.2 - path[:, 1:2]
    swell = 1 + relief(volume.style, around, along) / 0.025
    return path[:, None] + swell[..., None] * (points - path[:, None])


def _widths(seen: HangingHair, equator: Array, drops: Array, shown: float) -> Array:
    """(R, 1) the fall's width over that at the eyes' level, from two bands of the outline."""
    ratios = [1.0]
    for top, bottom in ((0.25, 0.55), (0.55, 0.85)):
        found = []
        for side, outward in enumerate((-seen.view.axes[0], seen.view.axes[0])):
            edges = seen.edges(side, -top * shown, -bottom * shown)
            if outward[2] < 0.6:  # not the face's side of a profile
                found.append(0 if edges is None else edges[1] / (equator @ outward).max())
        ratios.append(np.clip(found, ratios[-1] - 0.06, ratios[-1] + 0.22).mean())
    widths = np.interp(drops, shown * np.array([0, 0.4, 0.75]), ratios)
    return gaussian_filter1d(widths, 1, mode="nearest")[:, None]
