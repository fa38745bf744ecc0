"""Corrections of a photo's labels: polygons in which one class takes the place of others."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ..networks.crops import Crop

_SURENESS, _SOFT_PIXELS = 0.98, 1.5
_MOST_CORNERS = 100


@dataclass(frozen=True)
class Correction:
    label: Label
    replaced: frozenset[Label]  # the classes that give way to it
    corners: tuple[float, ...]  # x and y in turn, as percentages of the photo's sides

    @staticmethod
    def read(text: str) -> "Correction":
        """Read a class, those that it replaces, and corners: `scarf top 40 20 60 20 50 45`."""
        words = text.split()
        names = list(takewhile(lambda word: word.upper() in Label.__members__, words))
        try:
            corners = tuple(map(float, words[len(names) :]))
        except ValueError:
            corners = ()
        is_polygon = len(corners) in range(6, 2 * _MOST_CORNERS + 1, 2)
        if not (names and is_polygon and all(0 <= each <= 100 for each in corners)):
            raise ValueError(
                f"{text.strip()[:40]!r} is no correction. Give a class, and then x and y from 0 "
                f"to 100 for each of 3 to {_MOST_CORNERS} corners."
            )
        label, *replaced = (Label[name.upper()] for name in names)
        return Correction(label, frozenset(replaced or set(Label) - {Label.BACKGROUND}), corners)


def corrected(chances: Array, corrections: Iterable[Correction], crop: Crop) -> Array:
    """A crop's (H, W, 15) chances, with each polygon's moved to its class."""
    chances = chances.copy()
    for each in corrections:
        inside = np.zeros(crop.photo_size[::-1], np.uint8)
        pixels = np.reshape(each.corners, (-1, 2)) / 100 * crop.photo_size
        cv2.fillPoly(inside, [pixels.astype(np.int32)], (255,))
        shares = cv2.GaussianBlur(crop.take(inside) * (_SURENESS / 255), (0, 0), _SOFT_PIXELS)
        moved = chances * shares[..., None] * [label in each.replaced for label in Label]
        chances -= moved
        chances[..., each.label] += moved.sum(2)
    return chances
