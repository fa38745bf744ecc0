"""The perception stage: the people in a photo, which way is up, and the camera."""

from dataclasses import dataclass, replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import Camera, intrinsics_from_focal_mm
from bodycast_core.options import Options

from ..networks.crops import box_of
from ..networks.loading import Networks
from ..photo import Photo
from ..runtime.progress import SILENT, Reporter
from ..runtime.threads import one_blas_thread
from . import checks
from .given import Given, box_around, shrunk_intrinsics
from .inference import Perception, detect_people, perceive_person
from .keypoint_detection import search
from .lens import CameraConfig, CameraEstimate, choose_intrinsics, estimate_tilt
from .orientation import quarter_turns, turned_inputs
from .person_detection import Votes, box_iou, people_boxes

LEAST_OWN_VOTES = 0.3  # of those for a box, that come from the mask found in it
_LEAST_SHARED_BOX = 0.7


@dataclass(frozen=True, eq=False)
class People:
    boxes: Array  # (N, 4) around each person, in `Photo.rgb`'s pixels, the most prominent first
    votes: Votes  # that the boxes come from


@dataclass(frozen=True, eq=False)
class Scene:
    """What is known of a photo before any body is fitted."""

    name: str
    photo: Photo
    given: Given
    camera: CameraEstimate
    people: People
    first_look: Perception  # the networks' output for the first person
    quarter_turns: int = 0  # counter-clockwise, from the file's picture to `photo`

    def placed_camera(self, camera_from_world: Array) -> Camera:
        return Camera(self.camera.intrinsics, self.photo.size, camera_from_world)


@one_blas_thread()
def perceive_scene(
    name: str,
    photo: Photo,
    given: Given,
    options: Options,
    config: CameraConfig,
    networks: Networks,
    progress: Reporter = SILENT,
) -> Scene:
    """Detect the people, turn the photo upright, and estimate its camera."""
    progress("Finding the person", 1 / 3)
    overview, turns = detect_people(photo.rgb, networks.decoders), 0
    if options.auto_rotate and (turns := quarter_turns(photo.rgb, overview, networks.decoders)):
        photo, given, config = turned_inputs(photo, given, config, turns)
        overview = detect_people(photo.rgb, networks.decoders)
    progress("Finding the person", 2 / 3)
    people, look = _find_people(photo.rgb, overview.votes, given, networks)
    if look is None and given.mask is not None and not given.keypoints:
        raise BodycastError(checks.WRONG_MASK)
    if look is None and given.box is not None:  # given keypoints need no confirming
        look = perceive_person(photo.rgb, people.boxes[0], networks.decoders)
    elif look is None:
        boxes, look = _searched(photo.rgb, networks)
        people = replace(people, boxes=boxes)

    guesses = overview.camera, look.camera
    intrinsics, focal_source = choose_intrinsics(photo, options, config, guesses)
    tilt = estimate_tilt(guesses, shrunk_intrinsics(photo, intrinsics))
    camera = CameraEstimate(intrinsics, focal_source, tilt, guesses)
    return Scene(name, photo, given, camera, people, look, turns)


def _find_people(
    rgb: Array, votes: Votes, given: Given, networks: Networks
) -> tuple[People, Perception | None]:
    """Box the people, and segment the first: the user's, or the first box that holds one."""
    boxes = people_boxes(votes, rgb.shape[1])
    if (box := given.box) is not None:
        box = _first_box(box, boxes) if given.is_saved else box
        look = perceive_person(rgb, box, networks.decoders)
        return People(box[None], votes), look if checks.shows_someone(look) else None
    for number, box in enumerate(boxes, 1):
        if checks.is_a_person(look := perceive_person(rgb, box, networks.decoders)):
            shares = votes.shares_on(look.mask > 127, boxes)
            own = box if shares[number - 1] > LEAST_OWN_VOTES else box_of(look.mask > 127)
            others = np.roll(np.arange(len(boxes)), -number)[:-1]  # the unconfirmed come last
            boxes = np.vstack([own, boxes[others[shares[others] < 0.5]]])
            return People(boxes, votes), look
    return People(boxes, votes), None


def _first_box(mask_box: Array, boxes: Array) -> Array:
    """The detected box that a saved mask was found in, so that the same look is taken again."""
    shared = box_iou(mask_box[None], boxes)[0]
    return boxes[shared.argmax()] if shared.max(initial=0) > _LEAST_SHARED_BOX else mask_box


def _searched(rgb: Array, networks: Networks) -> tuple[Array, Perception]:
    """The box of a person too small for one look at the whole photo, and the close look."""
    if found := search(rgb, intrinsics_from_focal_mm(50, *rgb.shape[1::-1])):
        box = box_around(found.keypoints).clip(0, rgb.shape[1::-1] * 2)
        if checks.shows_someone(look := perceive_person(rgb, box, networks.decoders)):
            return box[None], look
    raise BodycastError("No person was found. If they are small in the photo, crop it closer.")
