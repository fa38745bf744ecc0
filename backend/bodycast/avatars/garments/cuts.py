"""Where a garment ends: its hem, cuffs, neckline and opening, as a few numbers.

They are chosen one at a time, to cover the most of the garment's pixels and the fewest of what
lies under it. Whatever hides it, or is out of the frame, has no say, and leaves the usual cut.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ..template.forms import BUST, SHOULDER, SHOULDER_X, reach_of

CUP_X = 0.09  # from the middle to the peak of a strapless edge
STRAP_TOP = 0.52  # the height of the shoulders under a strap
_BESIDE_NECK = 0.085  # from the middle
_EDGE_METRES = 0.008  # over which a pixel goes from inside to outside
_PRIOR_AREA = 0.0025  # square metres of pixels that it takes to go from usual to a range's end
# A neckline or an armhole lies on top of the shoulders, which a photo shows at a slant.
_SLIGHT_PRIORS = dict.fromkeys(
    ("neck_depth", "neck_width", "neck_curve", "sleeve", "top", "plunge"), 0.001
)
_CANDIDATES = 25
_CELL_METRES = 0.005
_STRAP_METRES = 0.03  # the narrowest
_BARE_ARM = 0.06  # from the shoulder joint to where an off-the-shoulder sleeve starts
_CHEST, _NECK = BUST + 0.03, 0.52
_NECK_GAPS = (0.045, 0.075)  # an open front passes the neck's sides
_LAP_METRES = 0.012  # by which the sides of a closed front overlap


class Straps(NamedTuple):
    """Thin straps over the shoulders, alike in front and behind. Metres are from the middle."""

    foot: float  # where they leave the garment
    top: float  # at `STRAP_TOP`
    half_width: float

    def edges(self, places: Array, start: float) -> dict[str, Array]:
        """As `Cut.edges`, for straps that start at a height."""
        x, y = np.abs(places[:, 0]), places[:, 1]
        top = max(self.top, _BESIDE_NECK + self.half_width)
        outward = x - np.interp(y, (start, STRAP_TOP), (self.foot, top))
        return {"inner": -outward - self.half_width, "outer": outward - self.half_width}


@dataclass(frozen=True)
class Cut:
    """In the metres of a form's places. An edge that is None is not cut.

    While it is fitted, one number is a (K, 1) array of candidates, and the fields are (K, N).
    """

    hem: float  # its height
    top: float | None = None  # the height of a waistband, or of a strapless edge
    plunge: float = 0.0  # how far a strapless edge dips between its two peaks
    sleeve: float | None = None  # from the shoulder joint; under zero, an armhole
    collar: float | None = None  # above the neck's base
    neck_depth: float = 0.0  # in front
    neck_width: float = 0.075  # from the middle
    neck_curve: float = 2.0  # 1 is a V, less a slit, and 2 is round
    gap: float | None = None  # from the middle to an open front's edge, at the chest
    waist_gap: float = 0.0  # the same halfway down
    hem_gap: float = 0.0  # and at the hem
    vent: float | None = None  # how far up from the hem a closed front parts
    bib: float | None = None  # of a scarf: half the width of the ends that hang in front
    straps: Straps | None = None  # above a strapless edge
    turned: str | None = None  # what is turned back from the neck: "lapels", "shirt" or "hood"

    @property
    def strapless_top(self) -> float | None:
        """The height of a bodice's edge, if that is below the shoulders."""
        is_low = self.top is not None and self.top < SHOULDER
        return self.top if is_low and self.sleeve is not None else None

    @property
    def is_off_shoulder(self) -> bool:
        """Whether a bodice leaves the shoulders bare, and has sleeves below them."""
        return self.strapless_top is not None and (self.sleeve or 0) > _BARE_ARM + _STRAP_METRES

    def edges(self, places: Array) -> dict[str, Array]:
        """For each edge, a smooth (N,) field of about the metres by which places are beyond it."""
        x, y, z = np.abs(places[:, 0]), places[:, 1], places[:, 2]
        fields = {"hem": self.hem - y}
        if self.top is not None:
            fields["top"] = y - self.top + (0.1 - 0.3 * np.float32(self.top > BUST)) * z
            fields["top"] = fields["top"] + self.plunge * (1 - x / CUP_X).clip(0) * (z > 0.03)
        if self.sleeve is not None:
            if self.top is not None:  # with sleeves, a strapless edge is level, and crosses them
                aside = 1 - smoothstep(0.16, CUP_X, x) * smoothstep(-0.02, 0.03, z)
                fall = _fall_from_peaks(self.top) * np.less(self.sleeve, _BARE_ARM)
                fields["top"] = np.minimum(
                    fields["top"] + fall * aside, _BARE_ARM - reach_of(places)
                )
            # Straps and halters bare more of the shoulder, and no more of the side.
            slant = np.minimum(self.sleeve, 0, dtype=np.float32) * smoothstep(SHOULDER, BUST, y)
            fields["sleeve"] = reach_of(places) - self.sleeve + slant
        if self.collar is not None:
            armhole = SHOULDER_X + (0 if self.sleeve is None else self.sleeve)
            width = np.minimum(self.neck_width, armhole - _STRAP_METRES, dtype=np.float32)
            base = 0.545 - 0.33 * z + 0.2 * x + 8 * (x - width).clip(0) ** 2
            dip = (1 - (x / width) ** self.neck_curve).clip(-2)
            front = smoothstep(-0.01, 0.05, z)
            wide = 0.9 * (width - 0.075) * dip * (1 - front)
            fields["neck"] = y - base - self.collar + self.neck_depth * dip * front + wide
        if self.gap is not None:
            levels = self.hem, (self.hem + _CHEST) / 2, _CHEST, _NECK
            neck_gap: Any = np.clip(self.gap, *_NECK_GAPS, dtype=np.float32)
            gaps: tuple[Any, ...] = self.hem_gap, self.waist_gap, self.gap, neck_gap
            gap = self.hem_gap + sum(
                (after - before) * ((y - low) / (high - low)).clip(0, 1)
                for (low, before), (high, after) in pairwise(zip(levels, gaps, strict=True))
            )
            fields["front"] = np.minimum(gap - x, z - 0.02)
        if self.vent is not None:
            gap = self.hem_gap * np.sqrt((1 - (y - self.hem) / self.vent).clip(0))
            fields["front"] = np.minimum(gap - x - _LAP_METRES, z - 0.02)
        if self.bib is not None:
            ends = np.maximum(x - self.bib, 0.02 - z)
            fields["bib"] = np.minimum(beyond_cowl(places), ends)
        return fields

    def beyond(self, places: Array) -> Array:
        """(N,) negative where the garment is."""
        return reduce(np.maximum, sorted(self.edges(places).values(), key=np.ndim))


def _fall_from_peaks(top: float) -> Any:
    """The metres by which a high strapless edge is lower at the sides and behind."""
    return np.where(top < SHOULDER, np.maximum(top - BUST - 0.06, 0), 0).astype(np.float32)


def beyond_cowl(places: Array) -> Array:
    """(N,) about the metres by which places are outside a scarf's turns round the neck."""
    x, y, z = places.T
    drop = np.interp(z, (-0.04, 0.08), (0.07, 0.135))
    return 0.1 * (np.hypot(x / 0.125, (0.56 - y).clip(0) / drop) - 1)


Ranges = Mapping[str, tuple[float, float]]


def fit_cut(
    usual: Cut, ranges: Ranges, places: Array, votes: Array, starts: Sequence[Cut] = ()
) -> Cut:
    """Fit the named numbers to (N,) square metres that are for a garment at places, or against.

    Some cuts differ from the usual in several numbers, of which none gains alone. The search
    also sets out from those `starts`.
    """
    # A cut is symmetric, so the two sides' votes are pooled.
    places, votes = places[votes != 0], votes[votes != 0]
    cells = np.rint(np.column_stack([np.abs(places[:, 0]), places[:, 1:]]) / _CELL_METRES)
    _, first, cell = np.unique(cells @ (1, 2**10, 2**20), return_index=True, return_inverse=True)
    places, votes = places[first].astype(np.float32), np.bincount(cell, votes).astype(np.float32)
    if not len(votes):
        return usual

    def gain(cut: Cut) -> Any:
        covered = (0.5 - cut.beyond(places) / (2 * _EDGE_METRES)).clip(0, 1) @ votes
        for name, (low, high) in ranges.items():
            oddness = np.abs(np.ravel(getattr(cut, name)) - getattr(usual, name)) / (high - low)
            covered = covered - _SLIGHT_PRIORS.get(name, _PRIOR_AREA) * oddness.clip(max=2)
        return covered

    def swept(cut: Cut, reach: float, count: int) -> Cut:
        for name, (low, high) in ranges.items():
            if name == "top" and cut.sleeve is not None and count == _CANDIDATES:
                continue  # straps get their chance first
            now, way = getattr(cut, name), reach * (high - low)
            first, last = (low, high) if reach == 1 else np.clip((now - way, now + way), low, high)
            values = np.r_[now, getattr(usual, name), np.linspace(first, last, count)]
            candidates: Any = values[:, None].astype(np.float32)
            best: Any = float(values[gain(replace(cut, **{name: candidates})).argmax()])
            cut = replace(cut, **{name: best})
        return cut

    rough = [swept(swept(each, 1, _CANDIDATES), 1, 13) for each in (usual, *starts)]
    return swept(max(rough, key=lambda each: gain(each).item()), 0.06, 9)
