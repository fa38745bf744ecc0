"""A last round one foot and shin, and the upper, sole, heel and straps that are lofted on it.

Points are a left foot's, from the floor under its ankle, at the mean body's size.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit

from ..template.lofts import Loft, ring, sweep

BALL_METRES = 0.13  # ahead of the ankle
_COLUMNS = 40
_ROUND = ring(_COLUMNS)[:, ::2]
_AZIMUTHS = np.abs(np.degrees(np.arctan2(*_ROUND.T)))
_LEVELS = np.append(np.arange(0.002, 0.12, 0.004), np.arange(0.125, 0.5, 0.015))
_WALL_METRES = 0.05  # below this, the last goes straight down to the sole
# The toe box, from the ball to the tip: metres ahead of the ankle, half its width, its height.
_TOE_BOX = np.array(
    [
        (0.13, 0.044, 0.042),
        (0.16, 0.041, 0.036),
        (0.18, 0.035, 0.032),
        (0.198, 0.025, 0.028),
        (0.209, 0.014, 0.024),
        (0.214, 0.004, 0.019),
    ]
)
# The height of the upper's edge, at degrees from the toes: a pump's, a loafer's, a trainer's and
# two boots'. Others lie between.
_TOPLINE_DEGREES = (0, 25, 55, 90, 125, 160, 180)
_TOPLINES = np.array(
    [
        (0.04, 0.039, 0.035, 0.032, 0.039, 0.055, 0.06),
        (0.08, 0.078, 0.067, 0.053, 0.055, 0.065, 0.067),
        (0.1, 0.097, 0.08, 0.063, 0.066, 0.078, 0.081),
        (0.14, 0.14, 0.137, 0.133, 0.131, 0.132, 0.133),
        (0.5, 0.5, 0.497, 0.492, 0.487, 0.483, 0.482),
    ]
)
_UP = np.array([0.0, 1, 0])


@dataclass(frozen=True, eq=False)
class Last:
    edges: Array  # (E, 2, 3) of the bare foot and shin
    rings: Array  # (levels, C, 3) its level sections

    @staticmethod
    def of(edges: Array, ease: float, has_toe_box: bool) -> "Last":
        """Wrap a foot, so many metres off its skin."""
        reaches = _reaches(edges[..., [0, 2, 1]], _LEVELS)
        if has_toe_box:
            toes = np.flatnonzero(_LEVELS < _WALL_METRES)
            reaches[toes + 1] = np.maximum(reaches[toes + 1], reaches[toes])  # room over them
            ahead, widths, heights = _TOE_BOX.T
            middle = (reaches[3] @ _ROUND[:, 0]) / (_COLUMNS / 2) + 0.003
            shares = 1 - (_LEVELS[:, None] / heights) ** 4
            box = np.sqrt(shares.clip(0))[..., None] * np.outer(widths, np.abs(_ROUND[:, 0]))
            box += middle * _ROUND[:, 0] + np.outer(ahead, _ROUND[:, 1])
            reaches = np.maximum(reaches, np.where(shares[..., None] > 0, box, -1).max(1))
        low = _LEVELS < _WALL_METRES
        reaches[low] = np.maximum.accumulate(reaches[low][::-1])[::-1]
        levels, ahead = _LEVELS[:, None], _ROUND[:, 1]
        shaft = 0.003 * smoothstep(0.08, 0.14, levels)
        toe_room = 0.002 * smoothstep(0.04, 0.025, levels) * ahead.clip(0)
        round_heel = -0.004 * smoothstep(0.018, 0, levels) * ahead.clip(max=0) ** 2
        eases = ease + shaft + toe_room + round_heel
        reaches = gaussian_filter1d(reaches, 1.1, axis=0, mode="nearest") + eases
        x, z = np.moveaxis(_outlines(reaches), -1, 0)
        return Last(edges, np.stack([x, np.broadcast_to(_LEVELS[:, None], x.shape), z], -1))

    def upper(self, top: float) -> Loft:
        """From the edge of the opening, which is so high in front, down to the sole."""
        count = 12 + round(top / 0.025)
        columns = []
        for column, level in zip(self.rings.swapaxes(0, 1), topline(top, _AZIMUTHS), strict=True):
            way = np.append(0, np.linalg.norm(np.diff(column, axis=0), axis=1).cumsum())
            ways = np.interp(level, _LEVELS, way) * np.linspace(1, 0, count) ** (1 + 0.8 * top)
            columns.append([np.interp(ways, way, axis) for axis in column.T])
        outside: Array = np.transpose(columns, (2, 0, 1))
        outside[-1, :, 1] = -0.002
        outside[0] = gaussian_filter1d(outside[0], 0.6, axis=0, mode="wrap")
        inward = unit((outside[0].mean(0) - outside[0]) * (1, 0, 1))
        rim = outside[0] + np.array([0.016, 0.005, 0.002])[:, None, None] * inward
        rim += np.array([-0.012, -0.001, 0.0015])[:, None, None] * _UP
        return Loft("upper", np.vstack([rim, outside]), lining=np.arange(count + 2)[:, None] < 2)

    def sole(self, thickness: float, wall: float, welt: float, arch: float) -> Loft:
        """A slab under the foot, whose wall rises round it and whose waist may be arched."""
        outline = self.rings[0] * (1, 0, 1)
        outward = unit(np.cross(np.roll(outline, -1, 0) - np.roll(outline, 1, 0), _UP))
        spine = outline * (0.02, 0, 0.9) + outline.mean(0) * (0.98, 0, 0.1)
        z = outline[:, 2:]
        top = wall * (0.65 + 0.35 * smoothstep(0.12, 0, z))
        bottom = thickness * (arch * smoothstep(0, 0.015, z) * smoothstep(0.11, 0.04, z) - 1)
        bottom += 0.6 * thickness * smoothstep(0.15, 0.24, z)
        rows = [
            spine,
            outline - 0.003 * outward,
            outline + top * _UP + 0.001 * _UP - 0.001 * outward,
            outline + top * _UP + welt * outward,
            outline + (0.75 * top + 0.25 * bottom) * _UP + (welt + 0.0005) * outward,
            outline + (0.15 * top + 0.85 * bottom) * _UP + (welt + 0.0005) * outward,
            outline + bottom * _UP + (welt - 0.001) * outward,
            outline + bottom * _UP - 0.004 * outward,
            spine + bottom * _UP,
        ]
        quads = np.arange(len(rows) - 1)[:, None]
        return Loft("sole", np.stack(rows), lining=(quads < 2) | (quads > 5))

    def strap(self, name: str, ahead: float, width: float) -> Loft:
        """A band over the foot and into the sole, so far ahead of the ankle."""
        stations = ahead + width * np.array([-0.5, -0.5, -0.4, 0, 0.4, 0.5, 0.5])
        foot = self.edges[(self.edges[..., 1] < 0.12).all(1)]
        reaches = np.maximum(_reaches(foot, stations), _reaches(foot * (1, 0, 1), stations))
        eases = np.array([-1, 3, 4, 4, 4, 3, -1])[:, None] / 1000
        x, y = np.moveaxis(_outlines(reaches + eases), -1, 0)
        points = np.stack([x, y.clip(-0.004), np.broadcast_to(stations[:, None], x.shape)], -1)
        return Loft(name, points[:, ::2])

    def ankle_strap(self) -> list[Loft]:
        """A narrow band round the leg just above the ankle, and the counter that holds it up."""
        level = int(np.searchsorted(_LEVELS, 0.1))
        rings, behind = self.rings[level + np.array([2, 2, 0, 0])], np.arange(-4, 5)
        counter = self.rings[level::-3][:, behind]
        widths = np.linspace(0.3, 1, len(counter)) ** 2
        counter = np.array(
            [
                [np.interp(width * behind, behind, axis) for axis in row.T]
                for width, row in zip(widths, counter, strict=True)
            ]
        ).swapaxes(1, 2)
        counter[-1, :, 1] = -0.002  # into the sole
        middles = rings.mean(1, keepdims=True)
        shares = np.array([0.8, 0.96, 0.96, 0.8])[:, None, None]
        band = (middles + shares * (rings - middles))[:, ::2]
        return [Loft("ankle_strap", band), Loft("counter", counter, is_closed=False)]

    def laces(self, top: float) -> Loft:
        """A zigzag up the instep, to just under an upper's edge."""
        front = self.rings[:, _COLUMNS // 2]
        way = np.append(0, np.linalg.norm(np.diff(front, axis=0), axis=1).cumsum())
        start, end = np.interp([0.05, top - 0.008], _LEVELS, way)
        turns = np.linspace(0, 1, 4 * round((end - start) / 0.011) + 1)
        middles = np.column_stack(
            [np.interp(start + turns * (end - start), way, a) for a in front.T]
        )
        across = np.cos(np.arange(len(turns)) * np.pi / 4)[:, None]
        path = middles + across * (0.017, 0, 0) + (0.3 - across**2) * (0, 0.003, 0.003)
        return Loft("laces", sweep(path, np.full((len(path), 2), 0.0022), np.array([0, 1, 1]), 4))

    def covers(self, points: Array, top: float) -> Array:
        """(N,) metres by which points of the foot lie below the upper's edge."""
        ring = np.searchsorted(_LEVELS[:-1], points[:, 1])
        x, _, z = ((points - self.rings.mean(1)[ring]) / (np.ptp(self.rings, 1)[ring] + _UP)).T
        return topline(top, np.abs(np.degrees(np.arctan2(x, z)))) - points[:, 1]


def topline(top: float, degrees: Array) -> Array:
    """(...) the height of the opening's edge, at degrees from the toes."""
    levels = [np.interp(top, _TOPLINES[:, 0], each) for each in _TOPLINES.T]
    return np.interp(degrees, _TOPLINE_DEGREES, levels)


def heel_block(seat: Array, floor: float, tip: float) -> Loft:
    """A heel from the (C, 3) outline of its seat down to the floor, where it is `tip` as wide."""
    shares = np.array([0, 0.08, 0.2, 0.4, 0.7, 1, 1])[:, None, None]
    widths = tip + (1 - tip) * (1 - shares) ** 3.5
    widths[-1] = 0.01
    middle = seat.mean(0) - (0, 0, 0.006)
    points = middle + widths * (seat - middle)
    points[..., 1] = (seat[:, 1] + shares[..., 0] * (floor - seat[:, 1])).clip(floor)
    return Loft("heel", points)


def _reaches(edges: Array, stations: Array) -> Array:
    """(K, C) support functions of sections through (E, 2, 3) edges, across their last axis."""
    first, second = edges[:, 0], edges[:, 1]
    stations = stations.clip(edges[..., 2].min() + 1e-4, edges[..., 2].max() - 1e-4)[:, None]
    section, edge = np.nonzero((first[:, 2] < stations) != (second[:, 2] < stations))
    ways = second[edge] - first[edge]
    crossings = first[edge] + ways * (stations[section] - first[edge, 2:]) / ways[:, 2:]
    starts = np.searchsorted(section, np.arange(len(stations)))
    return np.maximum.reduceat(crossings[:, :2] @ _ROUND.T, starts)


def _outlines(reaches: Array) -> Array:
    """(K, C, 2) evenly spread points on the convex outlines that have these support functions."""
    quarter = _COLUMNS // 4
    high, low = reaches[:, [3 * quarter, 2 * quarter]], -reaches[:, [quarter, 0]]
    middles, rays = (high + low)[:, None] / 2, (high - low)[:, None] / 2 * _ROUND
    shares = (rays @ _ROUND.T / (reaches[:, None] - middles @ _ROUND.T).clip(1e-4)).max(2)
    shares = gaussian_filter(1 / shares, (0, 0.8), mode="wrap")
    return middles + rays * shares[..., None]
