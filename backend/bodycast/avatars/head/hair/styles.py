"""The hairstyles' usual measures, and the tresses that each is made of."""

from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...template.lofts import Loft


@dataclass(frozen=True)
class CardStyle:
    """The size of a style's alpha cards, in metres."""

    length: float
    width: float
    lift: float  # of a usual card's tip off the solid hair
    segments: int
    layers: float  # the cards' area over the solid hair's
    scatter: float  # radians by which a usual card strays from the flow


@dataclass(frozen=True)
class Style:
    """Metres of hair over the scalp."""

    top: float  # as is usual
    sides: float
    most: float  # that a photo may show
    play: float  # how far the photo's outline may move what hangs
    cards: CardStyle
    ridges: float = 0.0  # the depth of the grooves between its locks
    curls: float = 0.0
    waves: float = 0.0
    crown: float = 0.55  # radians behind the top of the head, to where its strands meet

    @property
    def is_tight(self) -> bool:
        """Whether it lies close to the sides of the head."""
        return self.sides < 0.01

    def most_toward(self, toward: Array) -> Array:
        """(...) in (..., 3) unit directions. Much more round tight hair is a shadow."""
        lateral = smoothstep(0.5, 0.95, np.hypot(toward[..., 0], toward[..., 2].clip(max=0)))
        return self.most * (1 - 0.6 * self.is_tight * lateral)


_STUBBLE = CardStyle(0.011, 0.018, 0.0006, 2, 0, 0.15)  # only at the hairline
_CROPPED = CardStyle(0.05, 0.018, 0.0013, 4, 2, 0.16)
_TIGHT = CardStyle(0.09, 0.018, 0.0006, 6, 1.5, 0.04)
_LOOSE = CardStyle(0.15, 0.02, 0.001, 8, 1.8, 0.04)
_RINGLETS = CardStyle(0.1, 0.024, 0.007, 4, 2.8, 0.12)
_TUFTS = CardStyle(0.028, 0.028, 0.005, 2, 2, 3)
_CORDS = CardStyle(0.24, 0.026, 0.007, 10, 2.2, 0.07)
STYLES = {
    "buzzed": Style(0.004, 0.003, 0.007, 0.012, _STUBBLE),
    "short": Style(0.016, 0.007, 0.045, 0.025, _CROPPED, ridges=0.0012),
    "bob": Style(0.012, 0.017, 0.045, 0.06, _LOOSE, ridges=0.002),
    "long": Style(0.011, 0.015, 0.045, 0.07, _LOOSE, ridges=0.0025),
    "curly": Style(0.022, 0.03, 0.075, 0.07, _RINGLETS, ridges=0.002, curls=0.005),
    "afro": Style(0.05, 0.04, 0.14, 0.06, _TUFTS, curls=0.003),
    "bun": Style(0.01, 0.006, 0.025, 0.025, _TIGHT, ridges=0.0007, crown=1.2),
    "ponytail": Style(0.01, 0.006, 0.028, 0.04, _TIGHT, ridges=0.0007, crown=1.3),
    "locs": Style(0.014, 0.018, 0.06, 0.07, _CORDS, ridges=0.003),
}
LEAST_METRES = 0.003
_WAVE_METRES = 0.085  # from crest to crest


@dataclass(frozen=True, eq=False)
class Tress(Loft):
    """A loft whose columns are strands, with their roots in the first row."""

    outside: tuple[slice, slice] = np.s_[:, :]  # the rows and columns that show
    cover: Array | float = 1.0  # for each of those points, its share of the style's cards
    ends: Array | float = 1.0  # for each of those columns, whether its end is softened by cards
    overhang: float = 1.0  # the share of the usual, by which cards go past that end
    side: int = 0  # 1 if it lies on the chest, and -1 if on the back
    body: Array | float = 0.0  # for each point, the metres of hair between it and the clothes


def relief(style: Style, azimuths: Array, along: Array) -> Array:
    """(...) metres of locks, curls and waves, at radians round the head and metres along."""
    locks = np.sin(13 * azimuths + 1.5 * np.sin(5 * azimuths) + 0.8 * np.sin(14 * along))
    curls = np.sin(11 * azimuths + 2 * np.sin(47 * along)) * np.sin(
        105 * along + 2.5 * np.sin(7 * azimuths)
    )
    waves = np.sin(2 * np.pi * along / _WAVE_METRES + 1.5 * np.sin(4 * azimuths))
    waves *= style.waves * smoothstep(0.08, 0.17, along)
    return (style.ridges * locks + style.curls * curls) * smoothstep(0.01, 0.06, along) + waves
