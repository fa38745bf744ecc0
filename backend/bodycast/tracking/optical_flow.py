"""Dense optical flow round a person, by Dense Inverse Search."""

from dataclasses import dataclass

import cv2
import numpy as np

from bodycast_core.arrays import Array

from .patches import Patch, Pyramid, longer_side

_PERSON_PIXELS = 288  # along the box's longer side, as the flow sees it
_MARGIN = 0.15
_LEAST_SIDE = 64  # DIS needs room for its pyramid
_RETURN_PIXELS = 1.0  # a point whose way back misses by this has half the confidence


@dataclass(frozen=True, eq=False)
class Flow:
    patch: Patch
    forward: Array  # (h, w, 2) in the patch's pixels
    backward: Array

    @staticmethod
    def between(before: Pyramid, after: Pyramid, box: Array) -> "Flow":
        """Find the flow in and round a box of the earlier frame."""
        scale = longer_side(box) / _PERSON_PIXELS
        extent = (box[2:] - box[:2]) / scale + 2 * _MARGIN * _PERSON_PIXELS
        width, height = np.maximum(extent // 8 * 8, _LEAST_SIDE).astype(int).tolist()
        patch = Patch((box[:2] + box[2:]) / 2, scale * np.eye(2), (width, height))
        first, second = before.grey(patch), after.grey(patch)
        fine = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        rough = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        rough.setFinestScale(1)
        none = np.empty(0)
        return Flow(patch, fine.calc(first, second, none), rough.calc(second, first, none))

    def at(self, pixels: Array) -> tuple[Array, Array]:
        """Give the (N, 2) moves of (N, 2) pixels, and (N,) confidences from the way back."""
        start = self.patch.from_frame(pixels)
        moves = _sampled(self.forward, start)
        misses = np.linalg.norm(moves + _sampled(self.backward, start + moves), axis=1)
        return moves * self.patch.scale, 1 / (1 + (misses / _RETURN_PIXELS) ** 2)


def _sampled(field: Array, pixels: Array) -> Array:
    places = (pixels[None] - 0.5).astype(np.float32)
    return cv2.remap(field, places, np.empty(0), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)[0]
