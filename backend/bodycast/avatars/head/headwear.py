"""Hats of four kinds, with six numbers fitted to the outline of the hat's pixels."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import rotvecs_to_matrices, unit
from bodycast_core.records.parsing import UNLABELLED, Label

from ..template.lofts import Loft, ring
from .head_view import HeadView
from .skull import Skull

ROOM_METRES = 0.009  # at least, between a crown and the skull

# The usual value of each of a hat's numbers, and its spread, in the order of `Hat`'s fields.
_PRIORS = {
    "brimmed": ((0.032, 0.2, 0.012, 0.105, 0.06, 0.2), (0.012, 0.15, 0.005, 0.018, 0.05, 0.2)),
    "cap": ((0.02, 0.22, 0.01, 0.108, 0.062, 0.25), (0.008, 0.1, 0.005, 0.012, 0.014, 0.12)),
    "beanie": ((0.014, 0.38, 0.01, 0.125, 0, 0), (0.01, 0.08, 0.004, 0.025, 0.015, 1)),
    "wrap": ((0.018, 0.45, 0.01, 0.135, 0.012, 0), (0.01, 0.08, 0.004, 0.04, 0.025, 1)),
}
_MOST_SPREADS = 2.5
_NOISE_METRES = 0.006  # of an outline
_SHIFT_METRES = np.array([0.008, 0.003])  # by which the fitted head may be off, in the picture
_LEAST_CELLS = 400
_LEAST_FRONT_METRES = (0.022, 0.012)  # above the eyes: of the band, and of a brim's edge
_ANGLES = np.radians(np.arange(-150, 151, 15))  # from straight up
_OUTWARD = np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)])
_QUARTER = np.linspace(0.004, np.pi / 2, 15)
# A crown's rings from the top down: shares of the band's size, and of the height.
_CROWNS = {
    "brimmed": np.column_stack(
        [
            (0.004, 0.18, 0.36, 0.5, 0.62, 0.72, 0.8, 0.87, 0.92, 0.955, 0.98, 1),
            (0.98, 0.985, 0.995, 1, 0.99, 0.95, 0.87, 0.74, 0.57, 0.39, 0.2, 0),
        ]
    ),
    "cap": np.column_stack([np.sin(_QUARTER) ** 0.8, np.cos(_QUARTER).clip(0) ** 0.95]),
    "beanie": np.column_stack([np.sin(_QUARTER) ** 0.9, np.cos(_QUARTER)]),
    "wrap": np.column_stack([np.sin(_QUARTER) ** 0.85, np.cos(_QUARTER)]),
}
_COLUMNS = 48
_UP = np.array([0.0, 1, 0])


@dataclass(frozen=True, eq=False)
class Hat:
    """A hat on a skull. Its own frame starts in the middle of the band."""

    kind: str
    skull: Skull
    level: float  # of the band's middle, above the eyes
    pitch: float  # radians by which its front is raised
    ease: float  # between the band and the skull
    height: float
    brim: float  # the width of a brim or a peak; without either, how far the crown bulges
    droop: float  # the slope of a brim or a peak

    @property
    def axes(self) -> Array:
        """(3, 3) rows: its left, up and front."""
        return rotvecs_to_matrices(np.array([self.pitch, 0, 0]))

    def rises(self, places: Array) -> Array:
        """(...) metres above the band."""
        return (places - self.level * _UP) @ self.axes[1]

    def lowest_polar(self) -> float:
        """Radians from the top of the head to the back of the band."""
        _, y, z = self.placed(self.band()[0])
        return float(np.arctan2(-z, y))

    def lofts(self) -> list[Loft]:
        """The crown, and its brim, peak or cuff, as places."""
        band = self.band()
        crown = self.placed(self.crown(band))
        if self.kind == "wrap":
            x, y, z = np.moveaxis(crown, -1, 0)
            turns = np.abs(np.sin(75 * (y - 0.6 * np.hypot(x, 0.01) - 0.3 * z)))
            crown += unit(crown) * 0.005 * turns[..., None]
        crown = self.skull.surface(crown, self.skull.heights(crown).clip(ROOM_METRES))
        own = (crown - self.level * _UP) @ self.axes.T
        lip = own[-1] * np.array([[0.97], [0.7]])[..., None] - 0.002 * _UP
        rows = np.arange(len(own) + 1)[:, None]
        lofts = [Loft("crown", np.vstack([own, lip]), lining=rows >= len(own))]
        if self.kind == "brimmed":
            lofts.append(Loft("band", _strip(own, 0.026, 0.0015)))
        if self.kind == "cap":
            button = np.array([(0.0002, 0.004), (0.005, 0.0035), (0.008, 0.001), (0.008, -0.003)])
            rings = button[:, :1, None] * ring(10) + button[:, 1:, None] * _UP
            lofts.append(Loft("button", own[0].mean(0) + rings))
        if self.kind == "beanie":
            lofts.append(Loft("cuff", _strip(own, 0.045, 0.005)))
        if self.kind in ("brimmed", "cap"):
            sheet = self.shade(own[-1])
            edge, half = 1.01 * sheet[-1:] - 0.01 * sheet[:1], 0.002 * _UP
            solid = np.vstack([sheet + half, edge, sheet[::-1] - half])
            lofts.append(Loft("brim", solid, is_closed=self.kind == "brimmed"))
        return [replace(loft, points=self.placed(loft.points)) for loft in lofts]

    def placed(self, own: Array) -> Array:
        return own @ self.axes + self.level * _UP

    def band(self) -> Array:
        """(C, 3) the skull's section at the band, in the hat's frame."""
        band = 0.09 * ring(_COLUMNS)
        for _ in range(3):
            band -= ring(_COLUMNS) * self.skull.heights(self.placed(band))[:, None]
        return band

    def crown(self, band: Array) -> Array:
        """(R, C, 3) rings from the top down to the band."""
        shares, rises = _CROWNS[self.kind].T[..., None, None]
        middle = (band.max(0) + band.min(0)) / 2
        bulge = 0 if self.kind in ("brimmed", "cap") else max(self.brim, 0)
        outward = self.ease + bulge * 1.3 * smoothstep(0, 0.6, rises)
        return (
            middle
            + shares * (band - middle + outward * ring(_COLUMNS))
            + rises * self.height * _UP
        )

    def rims(self, crown: Array) -> list[Array]:
        """The (C, 3) edges of a crown and of its brim or peak."""
        has_shade = self.kind in ("brimmed", "cap")
        return [crown[-1], self.shade(crown[-1])[-1]] if has_shade else [crown[-1]]

    def shade(self, edge: Array) -> Array:
        """(R, C, 3) a brim or a peak, outward from the crown's (C, 3) lower edge."""
        outward, shares = ring(_COLUMNS), np.linspace(-0.03, 1, 5)[:, None, None]
        if self.kind == "brimmed":
            sag = self.droop * (0.75 + 0.25 * outward[:, 2:] ** 2) * shares.clip(0) ** 1.5
            return edge + max(self.brim, 0.03) * (shares * outward - sag * _UP)
        front = outward[:, 2] > 0.2
        x = edge[front, :1] / np.abs(edge[front, 0]).max()
        reach = shares * (self.brim * (1 - x**4) ** 0.5 + 0.002)
        sag = reach * (self.droop + self.pitch / 2 + 0.3 * x**2)
        return edge[front] + reach * (0, 0, 1) - sag * _UP


def fit_hat(kind: str, skull: Skull, view: HeadView) -> Hat:
    """Fit a hat to how far its pixels reach in each direction, and to its edge on the brow."""
    usual, spread = np.array(_PRIORS[kind]) * (skull.size, 1, 1, skull.size, 1, 1)
    hat, seen = Hat(kind, skull, *usual), view.points(Label.HAT)
    if len(seen) < _LEAST_CELLS:
        return hat
    band, reaches = hat.band(), seen @ _OUTWARD.T
    beyond = seen[reaches.argmax(0)] + 0.008 * _OUTWARD
    in_frame = view.at(beyond @ view.axes[:2]) != UNLABELLED
    middle = np.abs(seen[:, 0]) < 0.025
    has_edge = middle.sum() > 10
    edge = np.quantile(seen[middle, 1], 0.02) if has_edge else 0

    def misfits(spreads: Array) -> Array:
        tried = Hat(kind, skull, *(usual + spread * spreads[:-2]))
        crown = tried.crown(band)
        points = tried.placed(np.vstack([*tried.rims(crown), *crown[::2]])) @ view.axes.T
        points[:, :2] += _SHIFT_METRES * spreads[-2:]
        outline = (points[:, :2] @ _OUTWARD.T).max(0) - reaches.max(0)
        near = points[(np.abs(points[:, 0]) < 0.025) & (points[:, 2] > 0), 1]
        lowest = 2 * has_edge * (near.min(initial=0.2) - edge)
        metres = np.append(outline * in_frame, lowest) / _NOISE_METRES
        return np.append(metres / (1 + metres**2 / 4) ** 0.25, spreads)  # a soft L1 loss

    spreads = least_squares(misfits, np.zeros(8), method="lm", ftol=1e-3, max_nfev=120).x
    hat = Hat(kind, skull, *(usual + spread * spreads[:-2].clip(-_MOST_SPREADS, _MOST_SPREADS)))
    # A hat that is pulled over the eyes is tipped back.
    rims = zip(hat.rims(hat.crown(band)), _LEAST_FRONT_METRES, strict=False)
    fronts = [(hat.placed(rim)[rim[:, 2].argmax()], least) for rim, least in rims]
    pitch = hat.pitch + max(0, *((least - y) / z for (_, y, z), least in fronts))
    height = max(hat.height, skull.size * 0.111 + ROOM_METRES - hat.level)
    return replace(hat, pitch=pitch, height=height, ease=max(hat.ease, ROOM_METRES))


def _strip(crown: Array, height: float, thickness: float) -> Array:
    """(R, C, 3) a band that lies on the lowest metres of a crown."""
    rises = crown[::-1, :, 1].mean(1)
    rises, outward = np.maximum.accumulate(rises - rises[0]), ring(_COLUMNS)
    rows = np.interp(height * np.array([1.02, 1, 0.85, 0.5, 0.1, 0, 0]), rises, range(len(rises)))
    below, shares = rows.astype(int), (rows % 1)[:, None, None]
    lying = (1 - shares) * crown[::-1][below] + shares * crown[::-1][below + 1]
    lying[-2:] -= 0.003 * _UP
    return lying + thickness * np.array([-0.5, 0.7, 1, 1, 1, 0.6, -1])[:, None, None] * outward
