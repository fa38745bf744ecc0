"""Hair that hangs: a fall round the head, locks before the shoulders, and a ponytail."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit

from ...template.lofts import sweep
from ..skull import Skull, directions
from .lengths import HangingHair, Lock, Shoulders
from .scalp import Forehead, HairVolume
from .styles import Tress, relief

USUAL_LENGTHS = {"bob": 0.115, "curly": 0.2, "long": 0.3, "locs": 0.25}  # metres below the eyes
_OUTER, _INNER = 57, 11  # the fall's columns
_ON_HEAD, _HANGING = 13, 16  # its rows
_LOCK_COLUMNS, _LOCK_ROOT = 10, 6  # a lock is the fall's first columns, from this row on
_PARTED = 0.2  # the share of the columns that start along the parting, on each side
# Shares of the way from the parting to the eyes' level, and of the way round to the fall's edge.
_EDGE_WAY = (0, 0.15, 0.4, 0.7, 1)
_EDGES = np.array([(0, 0.28, 0.64, 0.9, 1), (0, 0.18, 0.45, 0.76, 1)])
_EDGE_RADIANS = np.array([1.12, 2])  # from the nose: over the ear, and tucked behind it
# Shares of the way down a ponytail, and its radius there.
_TAIL = (0, 0.06, 0.22, 0.5, 0.8, 0.95, 1), (0.022, 0.015, 0.025, 0.033, 0.026, 0.013, 0.0005)
_X = np.array([1.0, 0, 0])


def fall_tresses(
    kind: str,
    skull: Skull,
    forehead: Forehead,
    volume: HairVolume,
    seen: HangingHair,
    shoulders: Shoulders,
) -> list[Tress]:
    """A curtain with a crescent section, from the parting to the ends, and any locks."""
    length, free = _length(kind, skull, seen), seen.free
    is_swept = bool(length > free)
    drops = length * np.sin(np.linspace(0, 1.35, _HANGING + 1)[1:]) / np.sin(1.35)
    across, is_tucked = np.linspace(0, 1, _OUTER), seen.tucked.astype(int)
    edges = _EDGE_RADIANS[is_tucked]
    swept = is_swept * smoothstep(0.45 * free, 1.25 * free, drops)[:, None]
    below = directions(np.pi / 2, _azimuths(edges + swept * (1.72 - edges).clip(0)))
    rays = np.vstack([_parted(skull, forehead, is_tucked), below])

    ears = smoothstep(0.55, 0.9, np.abs(rays[..., 0])) * (skull.ear_metres - skull.radii(_X[None]))
    ears *= 1 - is_tucked[(rays[..., 0] > 0).astype(int)]
    metres = np.maximum(volume.thickness(rays), ears + 0.006) + 0.002
    along = np.append(np.linspace(0, 0.17, _ON_HEAD), 0.17 + drops)[:, None]
    metres += relief(volume.style, 2 * np.pi * across, along) + volume.style.ridges
    edge = np.minimum(across, 1 - across) / 0.06
    metres *= 0.3 + 0.7 * np.sin(np.pi / 2 * edge.clip(0, 1))
    metres[:2] *= np.array([[0.7], [0.95]])  # the parting's groove
    outer, inner = skull.surface(rays, metres), skull.surface(rays, -0.012)

    hanging, shares = slice(_ON_HEAD, None), (drops / length)[:, None]
    widths = _widths(seen, outer[_ON_HEAD - 1], drops, min(length, free))
    widths *= 1 - (0.25 if is_swept else 0.12) * smoothstep(0.6, 1.1, shares) ** 1.5
    outer[hanging] *= np.hstack([widths, widths, 1 + 0.4 * (widths - 1)])[:, None]
    tips = 0.01 * np.sin(41 * across + np.sin(17 * across)) * length / 0.3
    tips += is_swept * 0.6 * min(length - free, 0.1) * (2 * across - 1) ** 2
    for surface in (outer, inner):
        surface[hanging, :, 1] = shares**3 * tips - drops[:, None]
    # The strands round off the corner where they leave the head, without sinking into it.
    bend = smoothstep(5, 1, np.abs(np.arange(len(rays)) - _ON_HEAD))[:, None, None]
    outer += bend * (gaussian_filter1d(outer, 1.5, 0) * (1.02, 1, 1.02) - outer) * (1, 0, 1)
    closing = 0.93 * smoothstep(0.45, 1, shares) ** 2
    inner[hanging] += closing[..., None] * (outer[hanging] - inner[hanging])
    body = np.zeros((len(rays), _OUTER + _INNER))
    body[hanging, :_OUTER] = (0.018 - 0.016 * closing) * np.sin(np.pi * across).clip(0) ** 0.4
    back = np.linspace(_OUTER - 2, 1, _INNER).round().astype(int)
    lining = np.arange(_OUTER + _INNER) >= _OUTER - 1
    fall = Tress(
        "fall",
        np.hstack([outer, inner[:, back]]),
        lining=lining & (np.arange(len(rays) - 1) < _ON_HEAD - 2)[:, None],
        outside=np.s_[:, :_OUTER],
        side=-int(is_swept),
        body=body,
    )
    sides = ("right", -1, outer[:_ON_HEAD, ::-1]), ("left", 1, outer[:_ON_HEAD])
    locks = [
        _lock_tress(f"{name}_lock", sign, roots[:, :_LOCK_COLUMNS], lock, volume, shoulders)
        for (name, sign, roots), lock in zip(sides, seen.locks, strict=True)
        if lock is not None
    ]
    return [shoulders.draped(each) for each in (fall, *locks)]


def _length(kind: str, skull: Skull, seen: HangingHair) -> float:
    """The fall's metres below the eyes: as seen, unless its ends may be behind the body."""
    length = max(seen.longest, 0.07)
    if ends := [-lock.levels[-1] for lock in seen.locks if lock is not None]:
        length = max(ends)
    elif (length > seen.free - 0.015 and seen.view.facing > 0.3) or kind == "long":
        length = max(length, USUAL_LENGTHS[kind] * skull.size)
    return length if length > seen.free + 0.03 else min(length, seen.free)


def _azimuths(edges: Array) -> Array:
    """(..., C) radians of the fall's columns, given (..., 2) those of its right and left edge."""
    across = np.linspace(0, 1, _OUTER)
    sideways = (1 - 2 * across) * np.abs(1 - 2 * across) ** 0.35  # the back's strands stay
    return 2 * np.pi * across + sideways * np.where(across < 0.5, edges[..., 1:], edges[..., :1])


def _parted(skull: Skull, forehead: Forehead, is_tucked: Array) -> Array:
    """(R, C, 3) directions of strands from the parting and the crown down to the eyes' level."""
    across, way = np.linspace(0, 1, _OUTER), np.linspace(0, 1, _ON_HEAD)[:, None]
    behind = (np.minimum(across, 1 - across) / _PARTED).clip(0, 1)[:, None]
    polar = min(forehead.polar(skull) - 0.03, 0.8)
    front = directions(polar, forehead.parting)
    crown = unit(directions(0.55, np.pi) + 0.4 * front * _X)
    ends = directions(np.pi / 2, _azimuths(_EDGE_RADIANS[is_tucked]))
    roots = unit(front + behind * (crown - front)) + 0.004 * ends
    rays = unit(roots + way[..., None] * (ends - roots))
    for column, sign, tucked in zip((-1, 0), (-1, 1), is_tucked, strict=True):
        reach = np.interp(way[:, 0], _EDGE_WAY, _EDGES[tucked])
        azimuths = forehead.parting + reach * (sign * _EDGE_RADIANS[tucked] - forehead.parting)
        edge = directions(polar + way[:, 0] * (np.pi / 2 - polar), azimuths) - rays[:, column]
        near = (1 - behind) ** 2 * (sign * (0.5 - across[:, None]) > 0)
        rays += near * edge[:, None]
    return unit(rays)


def _lock_tress(
    name: str, sign: int, roots: Array, lock: Lock, volume: HairVolume, shoulders: Shoulders
) -> Tress:
    """A lock that leaves the fall's (R, C, 3) strands on the head, and lies on the chest."""
    end, across = lock.levels[-1] - 0.008, np.linspace(0, 1, _LOCK_COLUMNS)
    shares = np.linspace(0, 1, _HANGING + 1)[1:, None]
    y = end * shares * (1 - 0.05 * shares**3 * (2 * across - 1) ** 2)
    near, far = (np.interp(-end * shares, -lock.levels, each) for each in lock.edges.T)
    on_chest = np.dstack([sign * (near + across * (far - near)), y, 0 * y])
    on_chest[..., 2] = shoulders.reach(1, on_chest).clip(0)
    lying = smoothstep(0.15 * shoulders.level, 1.25 * shoulders.level, y)[..., None]
    outer = roots[-1] + lying * (on_chest - roots[-1])
    outer[..., 1] = y
    rising = np.linspace(0.98, 1.02, _ON_HEAD - _LOCK_ROOT)[:, None, None]
    outer = np.vstack([roots[_LOCK_ROOT:] * rising, outer * (1 + 0.02 * (1 - lying) * (1, 0, 1))])

    thickness = (0.008 + 0.35 * volume.thickness(sign * _X)) * (1.05 - shares**2)
    body = np.zeros((len(outer), _LOCK_COLUMNS + 3))
    body[-_HANGING:, :_LOCK_COLUMNS] = thickness * (np.sin(np.pi * across).clip(0) ** 0.6 + 0.1)
    body[-_HANGING:, :_LOCK_COLUMNS] += relief(volume.style, across, 0.17 - y).clip(0)
    inner = outer[:, [-2, _LOCK_COLUMNS // 2, 1]]
    inner[:-_HANGING] *= 0.88
    inner[-_HANGING:] *= 1 - 0.12 * (1 - lying[:, :3]) * (1, 0, 1)
    inner[-_HANGING:, :, 2] -= 0.002
    points = np.hstack([outer, inner])
    return Tress(name, points, outside=np.s_[:, :_LOCK_COLUMNS], side=1, body=body)


def tail_tress(
    skull: Skull, volume: HairVolume, seen: HangingHair, shoulders: Shoulders, highest: float
) -> Tress:
    """A ponytail, which arches from a tie below `highest` (see `bun_tress`) down the back."""
    tie = skull.surface(directions(np.array([max(highest + 0.22, 1.3)]), np.pi), -0.003)[0]
    length = tie[1] + max(seen.longest, 0.2 * skull.size)
    shares = np.linspace(0, 1, 20)
    drops = length * shares**1.7 + (0.16 if highest else -0.03) * shares * (1 - shares)
    path = tie - np.column_stack([0 * shares, drops, 0.045 * np.tanh(6 * shares)])
    radii = np.interp(shares, *_TAIL)
    behind = np.maximum.accumulate(shoulders.reach(-1, path) + 0.8 * radii)
    behind *= smoothstep(0.1, 0.5, shares)
    path[:, 2] = np.minimum(path[:, 2], -gaussian_filter1d(behind.clip(0), 1, mode="nearest"))
    return Tress("tail", _strands(path, radii[:, None] * (1, 0.8), volume))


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
