"""Selecting a person by number: segmenting their box, and refusing duplicates and clutter."""

import numpy as np

from bodycast_core.errors import BodycastError

from ..networks.crops import box_of
from ..networks.decoders import Decoders
from . import checks
from .inference import Perception, perceive_person
from .person_detection import box_iou
from .scene import LEAST_OWN_VOTES, Scene

_MOST_SHARED_MASK = 0.8


class Selector:
    """Runs the networks on a scene's boxes, each once at most."""

    def __init__(self, scene: Scene, decoders: Decoders) -> None:
        self._scene, self._people, self._decoders = scene, scene.people, decoders
        self._looks: dict[int, Perception | str] = {1: scene.first_look}  # or why it is nobody

    def select(self, number: int) -> Perception:
        """The networks' output for this person. Raises if the number is nobody's."""
        count = len(self._people.boxes)
        if number > 1 and self._scene.given.box is not None:
            raise BodycastError(
                f"There is no person {number}: given keypoints or a given mask say who is meant."
            )
        if not 1 <= number <= count:
            found = "1 was" if count == 1 else f"{count} were"
            raise BodycastError(f"There is no person {number}: {found} found.")
        if isinstance(look := self._look(number), str):
            raise BodycastError(look)
        return look

    def _look(self, number: int) -> Perception | str:
        if number not in self._looks:
            look = perceive_person(
                self._scene.photo.rgb, self._people.boxes[number - 1], self._decoders
            )
            self._looks[number] = self._refusal(look, number) or look
        return self._looks[number]

    def _refusal(self, look: Perception, number: int) -> str | None:
        """Why the box holds no new person, if it does not."""
        mask, boxes = look.mask > 127, self._people.boxes
        if not checks.shows_someone(look):
            return f"Too little of person {number} shows to fit a body."
        if not checks.is_a_person(look):
            return f"What was taken for person {number} looks like an animal or a thing."
        for index in np.flatnonzero(box_iou(box_of(mask)[None], boxes[: number - 1])):
            earlier = self._look(int(index) + 1)
            if isinstance(earlier, str) or (earlier.mask[mask] > 127).mean() < _MOST_SHARED_MASK:
                continue
            return (
                f"There is no telling person {number} from someone with an earlier number, "
                f"person {index + 1}."
            )
        # From a box with nobody in it, a look strays to whoever is near.
        if self._people.votes.shares_on(mask, boxes[None, number - 1])[0] <= LEAST_OWN_VOTES:
            return f"There is no telling person {number} from those beside them. Crop the photo."
        return None
