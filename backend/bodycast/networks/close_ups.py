"""Second, closer looks at the head and the feet, which are a few tokens of a whole person."""

from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.records.parsing import Label

from .crops import CELL, Crop, Size

SIZE = (12 * CELL, 12 * CELL)
_MARGIN = 1.1  # added to a part's extent, in square roots of its area
_STRAYS = 0.02  # the share of a part's pixels, at each end, that is left out of its extent
_LEAST_PIXELS = 32  # of the photo, along a close-up's side


@dataclass(frozen=True)
class CloseUp:
    bones: tuple[int, ...]  # whose skin it frames
    labels: tuple[Label, ...]  # the classes and
    kinds: tuple[str, ...]  # the attributes that it has a say in

    def crop(self, pixels: Array, area: float, photo_size: Size) -> Crop | None:
        """The square round the (N, 2) pixels of the bones' skin, unless little of that shows."""
        if not len(pixels):
            return None
        low, high = np.quantile(pixels, (_STRAYS, 1 - _STRAYS), 0)
        side = round((high - low).max() + _MARGIN * area**0.5)
        left, top = np.rint((low + high - side) / 2).astype(int).tolist()
        return Crop(left, top, side, side, SIZE, photo_size) if side >= _LEAST_PIXELS else None


CLOSE_UPS = (
    CloseUp(
        (JOINT["head"],),
        (Label.SKIN, Label.HAIR, Label.HAT, Label.GLASSES),
        ("hat", "glasses", "hair", "beard", "collar"),
    ),
    CloseUp(
        tuple(JOINT[f"{side}_{name}"] for side in SIDES for name in ("ankle", "foot")),
        (Label.SKIN, Label.SHOES, Label.SOCKS),
        ("shoes",),
    ),
)
