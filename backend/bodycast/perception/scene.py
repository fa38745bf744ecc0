"""What is seen in a photo before any body is fitted: its camera, and the people in it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import intrinsics_from_focal_mm
from bodycast_core.options import Options

from ..completion.completer import Completion, complete
from ..fitting.config import CameraConfig, Config, load_config
from ..fitting.evidence import Given, box_around, gather_evidence, shrink_of
from ..fitting.fitter import Evidence
from ..networks.crops import box_of
from ..networks.loading import Networks, load_networks
from ..photo import Photo, read_photo
from . import checks
from .inference import Perception, perceive, survey
from .keypoint_detection import search
from .keypoints import Keypoints
from .lens import CameraGuess, Tilt, estimate_focal, estimate_tilt
from .orientation import quarter_turns, turned_inputs
from .person_detection import Votes, overlaps, people_boxes

Progress = Callable[[float, str], None]

_LEAST_OWN_VOTES = 0.3  # of those for a box, that come from the mask found in it
_MOST_SHARED_MASK = 0.8
_LEAST_SHARED_BOX = 0.7


def quietly(share: float, step: str) -> None:
    """The progress that nobody follows."""


@dataclass(frozen=True, eq=False)
class Subject:
    """One person. Pixels are those of `Photo.rgb`."""

    number: int
    evidence: Evidence
    perception: Perception  # the network's look at them, which their scan goes on from
    completion: Completion | None = None


@dataclass(frozen=True, eq=False)
class Scene:
    name: str
    photo: Photo
    options: Options
    config: Config
    networks: Networks
    intrinsics: Array  # of the photo at its own size
    focal_source: str
    tilt: Tilt
    guesses: tuple[CameraGuess, ...]  # that the tilt, and an estimated lens, come from
    boxes: Array  # (N, 4) around each person, in `Photo.rgb`'s pixels, the most prominent first
    votes: Votes  # that the boxes come from
    given: Given
    first_look: Perception  # at the first person
    quarter_turns: int = 0  # counter-clockwise, from the file's picture to `photo`
    subjects: dict[int, Subject] = field(default_factory=dict, init=False)
    _later_looks: dict[int, Perception | str] = field(default_factory=dict, init=False)

    def subject(self, number: int = 1) -> Subject:
        """Each person is looked at closely when first asked for."""
        if number > 1 and self.given.box is not None:
            raise BodycastError(
                f"There is no person {number}: given keypoints or a given mask say who is meant."
            )
        if not 1 <= number <= len(self.boxes):
            found = "1 was" if len(self.boxes) == 1 else f"{len(self.boxes)} were"
            raise BodycastError(f"There is no person {number}: {found} found.")
        if number not in self.subjects:
            if isinstance(look := self._look(number), str):
                raise BodycastError(look)
            intrinsics = np.diag([*shrink_of(self.photo), 1]) @ self.intrinsics
            evidence = gather_evidence(
                self.photo, look, self.given, intrinsics, self.tilt, self.config
            )
            evidence = replace(evidence, sizes=self.options.sizes)
            self.subjects[number] = self._completed(Subject(number, evidence, look))
        return self.subjects[number]

    def _look(self, number: int) -> Perception | str:
        """The close look, or why it finds nobody new."""
        if number == 1:
            return self.first_look
        if number not in self._later_looks:
            look = perceive(self.photo.rgb, self.boxes[number - 1], self.networks.decoders)
            self._later_looks[number] = self._refusal(look, number) or look
        return self._later_looks[number]

    def _refusal(self, look: Perception, number: int) -> str | None:
        """Why a close look gives no person of this number, if it does not."""
        mask = look.mask > 127
        if not checks.shows_someone(look):
            return f"Too little of person {number} shows to fit a body."
        if not checks.is_a_person(look):
            return f"What was taken for person {number} looks like an animal or a thing."
        for index in np.flatnonzero(overlaps(box_of(mask)[None], self.boxes[: number - 1])):
            earlier = self._look(int(index) + 1)
            if isinstance(earlier, str) or (earlier.mask[mask] > 127).mean() < _MOST_SHARED_MASK:
                continue
            return (
                f"There is no telling person {number} from someone with an earlier number, "
                f"person {index + 1}."
            )
        # From a box with nobody in it, a look strays to whoever is near.
        if self.votes.shares_on(mask, self.boxes[None, number - 1])[0] <= _LEAST_OWN_VOTES:
            return f"There is no telling person {number} from those beside them. Crop the photo."
        return None

    def _completed(self, subject: Subject) -> Subject:
        """With the keypoints that a partial photo lacks, if the settings ask for them."""
        evidence, device, weights = (
            subject.evidence,
            self.options.device,
            self.options.completion_weights,
        )
        if evidence.mask is None or not (
            self.options.completion or self.config.completion or weights
        ):
            return subject

        def detect(rgb: Array, box: Array) -> Keypoints:
            return perceive(rgb, box, self.networks.decoders).dense.keypoints

        made = complete(
            self.photo.rgb,
            evidence.mask,
            evidence.keypoints,
            detect,
            device=device,
            weights=weights,
        )
        if made is None:
            return subject
        return replace(
            subject, evidence=replace(evidence, keypoints=made.keypoints), completion=made
        )


def observe(
    source: Path | BinaryIO,
    options: Options,
    *,
    name: str | None = None,
    progress: Progress = quietly,
    photo: Photo | None = None,
    given: Given | None = None,
) -> Scene:
    """Takes the progress from 0 to 0.3. `photo` and `given` are read, unless they are passed."""
    path = source if isinstance(source, Path) else Path(f"{name or 'photo'}.jpg")
    progress(0.0, "Reading the photo")
    config = load_config(options.preset, options.config)
    photo = photo or read_photo(source)
    given = given or Given.read(photo, path, options)
    networks = load_networks(options.weights, options.device, lambda step: progress(0.05, step))

    progress(0.1, "Finding the person")
    found, turns = _find_people(photo.rgb, given, networks), 0
    progress(0.2, "Finding the person")
    if options.auto_rotate and (turns := quarter_turns(photo.rgb, found.look, networks.decoders)):
        photo, given, config = turned_inputs(photo, given, config, turns)
        found = _find_people(photo.rgb, given, networks)
    if found.look is None and given.mask is not None and not given.keypoints:
        raise BodycastError(checks.WRONG_MASK)
    boxes, look = found.boxes, found.look
    if look is None and given.box is not None:  # given keypoints need no confirming
        look = perceive(photo.rgb, boxes[0], networks.decoders)
    elif look is None:
        boxes, look = _searched(photo.rgb, networks)

    guesses, shrink = (found.camera, look.camera), shrink_of(photo)
    intrinsics, focal_source = choose_intrinsics(photo, options, config.camera, guesses)
    tilt = estimate_tilt(guesses, np.diag([*shrink, 1]) @ intrinsics)
    camera = intrinsics, focal_source, tilt, guesses
    people = boxes, found.votes, given, look
    return Scene(name or path.stem, photo, options, config, networks, *camera, *people, turns)


class _People(NamedTuple):
    votes: Votes
    camera: CameraGuess  # from the whole photo
    boxes: Array
    look: Perception | None  # at the first box, unless no box shows anyone


def _find_people(rgb: Array, given: Given, networks: Networks) -> _People:
    """Whom the user gave; else the first box that a close look confirms, then those of others."""
    votes, camera = survey(rgb, networks.decoders)
    boxes = people_boxes(votes, rgb.shape[1])
    if (box := given.box) is not None:
        box = _first_box(box, boxes) if given.is_saved else box
        look = perceive(rgb, box, networks.decoders)
        return _People(votes, camera, box[None], look if checks.shows_someone(look) else None)
    for number, box in enumerate(boxes, 1):
        if checks.is_a_person(look := perceive(rgb, box, networks.decoders)):
            shares = votes.shares_on(look.mask > 127, boxes)
            own = box if shares[number - 1] > _LEAST_OWN_VOTES else box_of(look.mask > 127)
            others = np.roll(np.arange(len(boxes)), -number)[:-1]  # the unconfirmed come last
            boxes = np.vstack([own, boxes[others[shares[others] < 0.5]]])
            return _People(votes, camera, boxes, look)
    return _People(votes, camera, boxes, None)


def _first_box(mask_box: Array, boxes: Array) -> Array:
    """The detected box that a saved mask was found in, so that the same look is taken again."""
    shared = overlaps(mask_box[None], boxes)[0]
    return boxes[shared.argmax()] if shared.max(initial=0) > _LEAST_SHARED_BOX else mask_box


def _searched(rgb: Array, networks: Networks) -> tuple[Array, Perception]:
    """The box of a person too small for one look at the whole photo, and the close look."""
    if found := search(rgb, intrinsics_from_focal_mm(50, *rgb.shape[1::-1])):
        box = box_around(found.keypoints).clip(0, rgb.shape[1::-1] * 2)
        if checks.shows_someone(look := perceive(rgb, box, networks.decoders)):
            return box[None], look
    raise BodycastError("No person was found. If they are small in the photo, crop it closer.")


def choose_intrinsics(
    photo: Photo, options: Options, config: CameraConfig, guesses: tuple[CameraGuess, ...]
) -> tuple[Array, str]:
    """The camera of the photo at its own size, and where it came from."""
    if config.intrinsics:
        focal_x, focal_y, centre_x, centre_y = config.intrinsics
        return np.array([[focal_x, 0, centre_x], [0, focal_y, centre_y], [0, 0, 1]]), "given"
    if focal_mm := options.focal_mm or photo.focal_mm:
        source = "given" if options.focal_mm else "exif"
        return intrinsics_from_focal_mm(focal_mm, *photo.size), source
    focal_mm, source = config.default_focal_mm, "default"
    if config.estimate:
        default = intrinsics_from_focal_mm(focal_mm, *photo.rgb.shape[1::-1])[0, 0]
        focal_mm, source = focal_mm * estimate_focal(guesses, default) / default, "estimated"
    return intrinsics_from_focal_mm(focal_mm, *photo.size), source
