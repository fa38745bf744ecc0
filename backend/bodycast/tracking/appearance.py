"""Re-identification: telling one person from another by the colours and features of their parts."""

from dataclasses import dataclass

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT_NAMES
from bodycast_core.geometry.rotations import unit

from ..networks.crops import CELL
from ..perception.inference import BodyPerception

_PARTS = (
    ("head",),
    ("spine2", "spine3", "collar"),
    ("pelvis", "spine1"),
    ("shoulder",),
    ("elbow",),
    ("hip",),
    ("knee",),
    ("ankle", "foot"),
)
_IN_PART = np.array(
    [[name.endswith(part) for name in JOINT_NAMES[:BODY_JOINT_COUNT]] for part in _PARTS]
)
_HALF_SURE_CELLS = 10
_LIGHTNESS = np.array([0.5, 1, 1])  # it changes with the light, more than hue does
_MOST_VIEWS = 64


@dataclass(frozen=True, eq=False)
class Appearance:
    """What each of P parts looks like. Left and right are pooled."""

    colours: Array  # (P, 3) CIELAB, the median
    features: Array  # (P, 384) the direction of the backbone's mean token
    weights: Array  # (P,) 0 for a part that does not show

    @staticmethod
    def of(seen: BodyPerception) -> "Appearance":
        cells, matrix = seen.dense.cells, seen.crop.from_photo
        columns, rows = (cells.pixels @ matrix[:2, :2] + matrix[:2, 2]).astype(int).T
        rgb = cv2.blur(seen.crop_rgb, (3, 3))[rows, columns].astype(np.float32) / 255
        lab = cv2.cvtColor(rgb[None], cv2.COLOR_RGB2Lab)[0]
        tokens = unit(seen.features.cpu().numpy()[rows // CELL, columns // CELL, :].astype("f4"))
        members = _IN_PART[:, cells.bones]
        colours = [np.median(lab[each], 0) if each.any() else np.zeros(3) for each in members]
        counts = members.sum(1)
        features = unit(np.tensordot(members.astype("f4"), tokens, 1))
        return Appearance(np.array(colours), features, counts / (counts + _HALF_SURE_CELLS))

    def distance(self, other: "Appearance") -> float:
        weights = self.weights * other.weights + 1e-9
        squares = (((self.colours - other.colours) * _LIGHTNESS) ** 2).sum(1)
        return float(np.sqrt(weights @ squares / weights.sum()))


class Gallery:
    """The views of one person so far."""

    def __init__(self, first: Appearance) -> None:
        self._views = [first]

    def distance(self, appearance: Appearance) -> float:
        return min(appearance.distance(view) for view in self._views)

    def add(self, appearance: Appearance) -> None:
        self._views.append(appearance)
        if len(self._views) > _MOST_VIEWS:
            self._views = self._views[::2]
