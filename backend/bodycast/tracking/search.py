"""Finding people in a frame where nobody is being followed."""

from collections.abc import Iterator

import numpy as np

from bodycast_core.arrays import Array

from ..networks.decoders import Decoders
from ..perception.inference import detect_people
from ..perception.person_detection import box_iou, people_boxes
from .looks import Look, take_look

_WELL_AIMED = 0.6  # of the box given and the body's; below it, the look is taken again
_OWN_BOX = 0.5  # the overlap of two boxes of one person


class Searcher:
    """Runs the networks, and counts their passes: those are most of a video's time."""

    def __init__(self, network: Decoders) -> None:
        self._network, self.passes = network, 0

    def look(self, rgb: Array, box: Array, mirrored: bool = False, turns: int = 0) -> Look | None:
        """Look at a box, and once more if the person turns out to fill it badly."""
        for _ in range(2):
            self.passes += 1
            look = take_look(rgb, box, self._network, mirrored, turns)
            if look is None or box_iou(box[None], look.box[None]) > _WELL_AIMED:
                break
            box = look.box
        return look

    def people(self, rgb: Array, region: Array, near: Array | None = None) -> Iterator[Look]:
        """Look at each person in a region: the most prominent first, or the nearest to a box."""
        return self._humans(rgb, self._boxes(rgb, region, near))

    def people_beside(self, rgb: Array, region: Array, box: Array) -> Iterator[Look]:
        """Look at each person in a region but the one in a box, the nearest first."""
        boxes = self._boxes(rgb, region, box)
        return self._humans(rgb, boxes[box_iou(box[None], boxes)[0] < _OWN_BOX])

    def _boxes(self, rgb: Array, region: Array, near: Array | None) -> Array:
        self.passes += 1
        left, top, right, bottom = region
        votes = detect_people(rgb[top:bottom, left:right], self._network).votes
        boxes = people_boxes(votes, right - left) + np.tile(region[:2], 2)
        if near is not None:
            boxes = boxes[np.argsort(np.linalg.norm(boxes - near, axis=1))]
        return boxes

    def _humans(self, rgb: Array, boxes: Array) -> Iterator[Look]:
        looks = (self.look(rgb, box) for box in boxes)
        return (look for look in looks if look and look.is_human and not look.is_two)
