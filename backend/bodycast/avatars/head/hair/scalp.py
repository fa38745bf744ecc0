"""Hair on the scalp: a cap whose hairline and thickness follow the photo, and a bun."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.spatial.distance import cdist

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import rotvecs_to_matrices, unit
from bodycast_core.records.parsing import UNLABELLED, Label

from ...template.hairline import hairline_levels
from ...template.lofts import sweep
from ..head_view import CELL_METRES, HeadView
from ..skull import Skull, directions
from .styles import LEAST_METRES, Style, Tress, relief

_AZIMUTHS = np.linspace(-np.pi, np.pi, 72, endpoint=False)
_ROWS = np.sin(np.linspace(0.003, 1.4, 19)) / np.sin(1.4)  # closer toward the hairline
_ANGLES = np.radians(np.arange(-100, 101, 5))  # round the outline, from straight up
_BROW_LEVELS = np.arange(0.02, 0.1, CELL_METRES)  # where the hairline may cross the forehead
_KERNEL_WIDTH, _NOISE = 0.3, 0.35  # in one less the cosine; and of the kernel's variance
_TWIN_RADIANS = 0.7  # so far from its mirror image, a direction still stands for it
_LEAST_BUN_METRES = 0.022  # by which it stands out of the outline
_FLAT_METRES, _SKIN_METRES = 0.005, 0.0013  # the cap's rim: its width, and its height off the skin
_FRINGE_METRES = (-0.034, -0.022)  # from the usual hairline: a fringe's end, and a bare forehead's
_COMBED_RADIANS = 1.05  # behind the top of the head, where combed strands meet
_BEHIND_SHARE = 0.6
_BROW_RUN = 1.3  # of its thickness: over the brow hair rises so much more slowly, or it is a visor
_TAPER_RUN = 2.2  # the same over the ears and the nape of tight hair, or it is a mushroom
_BUN_TWIST = 1.2  # radians round its axis, for each from its top
_PARTING_METRES = 0.004  # a hairline so much lower is far less likely the parting


@dataclass(frozen=True, eq=False)
class HairVolume:
    """The hair's thickness in each direction: the style's, corrected by kernel regression."""

    style: Style
    rays: Array  # (K, 3) toward the outline
    seen: Array  # (K,) the thickness there

    def thickness(self, toward: Array) -> Array:
        """(...) metres, in (..., 3) unit directions."""
        metres = self._usual(toward)
        if len(self.seen):
            most = self.style.most_toward(self.rays)
            seen = median_filter(self.seen, 5, mode="nearest").clip(LEAST_METRES, most)
            if self.style.is_tight:  # a flash's shadow adds to one side only
                apart = cdist(self.rays, self.rays * (-1, 1, 1))
                other = np.where(apart.min(1) < _TWIN_RADIANS, seen[apart.argmin(1)], np.inf)
                seen = np.minimum(seen, other + LEAST_METRES)
            system = _kernel(self.rays, self.rays) + _NOISE * np.eye(len(seen))
            gains = np.linalg.solve(system, seen - self._usual(self.rays))
            metres = metres + _kernel(toward, self.rays) @ gains
        on_brow = smoothstep(0.4, 0.85, toward[..., 2])  # where a fringe lies flat
        metres = metres - 0.6 * on_brow * (metres - self.style.top).clip(0)
        return metres.clip(
            max(LEAST_METRES, 0.4 * self.style.sides), self.style.most_toward(toward)
        )

    def _usual(self, toward: Array) -> Array:
        style = self.style
        return style.sides + (style.top - style.sides) * smoothstep(0, 0.8, toward[..., 1])


def hair_outline(skull: Skull, view: HeadView) -> tuple[Array, Array]:
    """(K, 3) directions in which a view shows the hair's outline, and its (K,) thickness there."""
    rays = np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)]) @ view.axes[:2]
    metres = np.arange(-0.015, 0.16, CELL_METRES)
    classes = view.at(rays[:, None] * (skull.radii(rays)[:, None] + metres)[..., None])
    # The outline is where the most hair lies within, and the least else.
    gains = np.select([classes == Label.HAIR, classes == Label.SKIN], [1, 0], -1).cumsum(1)
    ends = gains.argmax(1)
    after = classes[np.arange(len(rays)), (ends + 2).clip(max=len(metres) - 1)]
    # Hair is no thicker than its own pixels, wherever the fitted skull lies under them.
    own = ((classes == Label.HAIR) & (metres <= metres[ends, None])).sum(1) * CELL_METRES
    is_bare = (classes[:, 0] == Label.SKIN) & (np.abs(rays[:, 2]) < 0.5)
    is_seen = ((own > CELL_METRES) | is_bare) & ~np.isin(after, (UNLABELLED, Label.HAT))
    return rays[is_seen], np.minimum(metres[ends] + CELL_METRES / 2, own).clip(0)[is_seen]


@dataclass(frozen=True, eq=False)
class Forehead:
    """Where the photo shows hair to part from the forehead's skin."""

    moves: Array  # (C,) metres from the usual hairline, all round the head
    parting: float  # radians from the nose toward the left ear

    def polar(self, skull: Skull) -> float:
        """Radians from the top of the head to the hairline at the parting."""
        at = np.array([self.parting])
        level = skull.size * hairline_levels(at) + np.interp(at, _AZIMUTHS, self.moves)
        return float(skull.polars_at(level, at)[0])


def forehead_of(skull: Skull, view: HeadView) -> Forehead:
    """Find the hairline by the votes of hair and skin, and the parting at its highest."""
    usual = skull.size * hairline_levels(_AZIMUTHS)
    rays = directions(np.pi / 2 - np.arcsin(_BROW_LEVELS[:, None] / 0.105), _AZIMUTHS)
    places = skull.surface(rays)
    classes = np.where(rays @ view.axes[2] > 0.25, view.at(places), UNLABELLED)
    votes = (classes == Label.SKIN).astype(float) - (classes == Label.HAIR)
    doubt = 0.15 * np.abs(places[..., 1] - usual) / CELL_METRES
    found = np.take_along_axis(places[..., 1], (votes.cumsum(0) - doubt).argmax(0)[None], 0)[0]
    # A profile shows too little of the forehead to tell a fringe from a misplaced head.
    trust = smoothstep(0.35, 0.8, np.array(view.facing))
    on_brow = trust * smoothstep(1.15, 0.8, np.abs(_AZIMUTHS))
    # A parabola makes a fringe, a swept one or high temples, and no notch.
    moves = median_filter((found.clip(0.024) - usual).clip(max=0.02), 5, mode="wrap")
    curve = np.polynomial.Polynomial.fit(_AZIMUTHS, moves, 2, w=np.abs(_AZIMUTHS) < 0.9)
    moves = on_brow * curve(_AZIMUTHS).clip(np.minimum(0.024 - usual, 0), 0.02)
    peaks = np.exp(found / _PARTING_METRES) * (np.abs(_AZIMUTHS) < 0.75)
    return Forehead(moves, float(trust * np.average(_AZIMUTHS, weights=peaks)))


def scalp_tress(
    skull: Skull, forehead: Forehead, volume: HairVolume, bare_ears: Array, is_covered: bool
) -> Tress:
    """The cap, from the crown down to the hairline, where it meets the skin.

    If hanging hair covers it, it is thinner, and has cards only on the brow.
    """
    over_ears = smoothstep(0.02, 0.03, volume.thickness(np.array([(-1.0, 0, 0), (1, 0, 0)])))
    over_ears = (over_ears * ~bare_ears)[(_AZIMUTHS > 0).astype(int)]
    # Hair that leaves the forehead bare is combed back. It has no ends there, and rises from
    # where it grows, though it may overhang that.
    combed = float(smoothstep(*_FRINGE_METRES, forehead.moves[len(_AZIMUTHS) // 2]))
    combed *= not is_covered
    overhang = combed * min(forehead.moves[len(_AZIMUTHS) // 2], 0)
    levels = skull.size * hairline_levels(_AZIMUTHS, over_ears) + forehead.moves
    levels -= forehead.moves.clip(overhang, 0)
    ends = skull.polars_at(gaussian_filter1d(levels, 0.6, mode="wrap"), _AZIMUTHS)
    # The first rows are circles, and only the last take the hairline's corners.
    rounded = gaussian_filter1d(ends, 5, mode="wrap")
    polars = _ROWS[:, None] * (
        ends + (1 - _ROWS[:, None] ** 2) * (np.minimum(rounded, ends) - ends)
    )
    rays = directions(polars, _AZIMUTHS)
    radians = volume.style.crown + combed * max(_COMBED_RADIANS - volume.style.crown, 0)
    crown = radians * (1 - _ROWS[:, None]) ** 1.5
    rays = (rotvecs_to_matrices(crown * (-1, 0, 0)) @ rays.swapaxes(1, 2)).swapaxes(1, 2)
    roots, metres = skull.surface(rays), volume.thickness(rays)
    inside = cdist(roots.reshape(-1, 3), roots[-1]).min(1).reshape(metres.shape)
    if not volume.style.curls:
        metres *= 1 - 0.65 * smoothstep(0, -0.55, rays[..., 1])  # it tapers to the nape
    if volume.style.is_tight:  # and is no fuller behind for being full on top
        behind = smoothstep(-0.2, -0.8, rays[..., 2]) * smoothstep(0.8, 0.3, rays[..., 1])
        metres -= _BEHIND_SHARE * behind * (metres - volume.style.sides).clip(0)
    run = 0.5 + _BROW_RUN * (1 - 0.7 * combed) * smoothstep(0.1, 0.6, rays[..., 2])
    run += _TAPER_RUN * volume.style.is_tight * smoothstep(0.6, 0.2, rays[..., 2])
    shares = ((inside - _FLAT_METRES) / (0.012 + run * metres)).clip(0, 1)
    metres = metres + relief(volume.style, _AZIMUTHS, 0.11 * polars)
    cover, soft = np.ones(metres.shape), np.ones(len(_AZIMUTHS))
    if not volume.style.cards.layers:  # stubble fades out at the sides
        soft = np.abs(_AZIMUTHS) < 0.9
    if is_covered:
        cover = smoothstep(0.45, 0.7, rays[..., 2]) * (np.abs(_AZIMUTHS) < 1)
        metres, soft = metres * (0.4 + 0.2 * cover), np.abs(_AZIMUTHS) < 2
    metres = _SKIN_METRES + (metres.clip(LEAST_METRES) - _SKIN_METRES) * shares * (2 - shares)
    sunk = skull.surface(directions(ends + 0.02, _AZIMUTHS), -0.008)
    points = np.vstack([skull.surface(rays, metres), sunk[None]])
    return Tress(
        "scalp", points, outside=np.s_[:-1, :], cover=cover, ends=soft, overhang=1 - combed
    )


def ring_tress(skull: Skull) -> Tress:
    """Cropped hair from ear to ear, round a bald top."""
    azimuths = np.linspace(1.2, 2 * np.pi - 1.2, 41)
    lowest = skull.size * hairline_levels(np.pi - np.abs(azimuths - np.pi))
    highest = skull.size * (0.03 + 0.025 * np.sin(np.linspace(0, np.pi, 41)).clip(0) ** 0.3)
    first, last = (skull.polars_at(levels, azimuths) for levels in (highest, lowest))
    shares = np.linspace(0, 1, 9)[:, None]
    metres = _SKIN_METRES + LEAST_METRES * np.sin(np.pi * shares) * np.sin(azimuths / 2) ** 2
    points = skull.surface(directions(first + shares * (last - first), azimuths), metres)
    return Tress("ring", points, is_closed=False)


def bun_tress(skull: Skull, volume: HairVolume, highest: float) -> Tress:
    """A coil where a lobe stands out of the outline; else behind the head.

    Under a hat, it starts no nearer the top of the head than `highest`, in radians.
    """
    axis, radius = directions(max(highest + 0.5, 1.25), np.pi), 0.04 * skull.size
    is_central = (volume.rays[:, 2] < 0.5) & (np.abs(volume.rays[:, 0]) < 0.7)  # else a shadow
    excess = (volume.seen - volume.thickness(volume.rays)) * is_central
    if not highest and excess.max(initial=0) > _LEAST_BUN_METRES:
        lobe = unit(excess.clip(0) ** 3 @ volume.rays)
        axis = unit(lobe * (0.3, 1, 1) - (0, 0, 0.4))
        radius = float(np.clip(0.018 + 0.5 * excess.max(), 0.032, 0.06))
    polars = np.linspace(0.01, 2.7, 11)
    middle = skull.surface(axis[None], volume.thickness(axis) + 0.3 * radius)
    path = middle + 0.85 * radius * np.cos(polars)[:, None] * axis
    radii = radius * np.sin(polars) * (1 + 0.04 * np.sin(7 * polars))
    points = sweep(path, np.column_stack([radii, radii]), np.array([1, 0, 0]), 20)
    twists = rotvecs_to_matrices(_BUN_TWIST * polars[:, None] * axis)
    return Tress("bun", middle + (points - middle) @ twists, ends=0)


def _kernel(first: Array, second: Array) -> Array:
    """Hair is alike in near directions, on the two sides, and somewhat all round a level."""
    own, mirrored = (
        np.exp((first @ (second * (sign, 1, 1)).T - 1) / _KERNEL_WIDTH) for sign in (1, -1)
    )
    level = np.exp(-((first[..., 1:2] - second[:, 1]) ** 2) / _KERNEL_WIDTH)
    return 0.2 + 0.4 * level + 0.35 * own + 0.35 * mirrored
