"""Re-identification: telling people apart by the colours and textures of their parts."""

from dataclasses import dataclass

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.rotations import unit

from ..networks.crops import CELL
from ..perception.inference import BodyPerception
from .cues import BONES
from .rows import Rows

SAME = 1.5  # the most `Appearance.distance` of one person from one look to the next
_PARTS = (
    *(("head",), ("spine2", "spine3", "collar"), ("pelvis", "spine1")),
    *(("shoulder",), ("elbow",), ("hip",), ("knee",), ("ankle", "foot")),
)
_IN_PART = np.array([[name.endswith(part) for name in BONES] for part in _PARTS])
_LIMBS = slice(3, None)  # which look alike from all sides
_HALF_SURE_CELLS = 10
_WELL_SEEN = 0.3  # of a part's weight
# What one person's parts come to differ by within a second. Lightness changes most.
_LAB_SPREADS, _TEXTURE_SPREAD = np.array([16, 8, 8]), 0.15
_UNSEEN = 1.4  # the distance of a part that one view lacks: a head alone tells nobody apart
_SAME_LIMB = 2.5  # of those spreads: 97% of rendered limbs change less in a turn of 45°
_MOST_VIEWS = 64


@dataclass(frozen=True, eq=False)
class Appearance(Rows):
    """What each of P parts looks like, in N views. Left and right are pooled."""

    colours: Array  # (N, P, 3) CIELAB, the median
    textures: Array  # (N, P, 384) the direction of the mean of the backbone's earliest features
    weights: Array  # (N, P) 0 for a part that does not show

    @staticmethod
    def of(seen: BodyPerception) -> "Appearance":
        cells, matrix = seen.dense.cells, seen.crop.from_photo
        columns, rows = (cells.pixels @ matrix[:2, :2] + matrix[:2, 2]).astype(int).T
        rgb = cv2.blur(seen.crop_rgb, (3, 3))[rows, columns].astype(np.float32) / 255
        lab = cv2.cvtColor(rgb[None], cv2.COLOR_RGB2Lab)[0]
        tokens = unit(seen.features[:, :, 0].float().cpu().numpy())[rows // CELL, columns // CELL]
        members = _IN_PART[:, cells.bones]
        colours = [np.median(lab[each], 0) if each.any() else np.zeros(3) for each in members]
        textures, counts = unit(members.astype(np.float32) @ tokens), members.sum(1)
        weights = counts / (counts + _HALF_SURE_CELLS)
        return Appearance(np.array([colours]), textures[None], weights[None])

    def distance(self, view: "Appearance") -> float:
        """Measure how unlike the nearest of these views another is. One person's is below 1."""
        textures = (1 - (self.textures * view.textures).sum(2)) / _TEXTURE_SPREAD
        usual = self.weights.mean(0) + 1e-9
        shared = np.minimum(2 * np.minimum(self.weights, view.weights), usual)
        colours = self._colour_squares(view)
        squares = shared * (colours + textures**2) + (usual - shared) * _UNSEEN**2
        return float(np.sqrt(squares.sum(1).min() / usual.sum()))

    def differs_in_a_limb(self, view: "Appearance") -> bool:
        """Whether a view has a limb of another colour than in all of these, but most parts alike.

        No change of light does that. Bare forearms against sleeves are lost in `distance`.
        """
        is_shared = np.minimum(self.weights, view.weights) > _WELL_SEEN
        least = np.sqrt(self._colour_squares(view).min(0, where=is_shared, initial=np.inf))
        is_unlike = np.isfinite(least) & (least > _SAME_LIMB)
        return bool(is_unlike[_LIMBS].any() and np.median(least) < 1)

    def _colour_squares(self, view: "Appearance") -> Array:
        return (((self.colours - view.colours) / _LAB_SPREADS) ** 2).sum(2)

    def with_view(self, view: "Appearance") -> "Appearance":
        """Add a view, and thin the earlier ones if there are many."""
        return Appearance.joined([self[:: 2 if len(self) == _MOST_VIEWS else 1], view])
