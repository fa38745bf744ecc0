"""What is seen in a photo before any body is fitted: its camera, and the people in it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.camera import intrinsics_from_focal_mm
from bodycast_core.errors import BodycastError

from .completion.completer import Completion, complete
from .evidence import Given, box_around, gather_evidence, shrink_of
from .fitting.config import CameraConfig, Config, load_config
from .fitting.fitter import Evidence
from .networks.crops import box_of
from .networks.loading import Networks, load_networks
from .networks.looking import Perception, perceive, survey
from .options import Options
from .perception import checks
from .perception.detection import search
from .perception.keypoints import Keypoints
from .perception.lens import CameraGuess, Tilt, estimate_focal, estimate_tilt
from .perception.people import Votes, overlaps, people_boxes
from .photo import Photo, read_photo

Progress = Callable[[float, str], None]

_LEAST_OWN_VOTES = 0.3  # of those for a box, that come from the mask found in it
_LEAST_HUMAN_SHARE = 0.02
_MOST_SHARED_MASK = 0.8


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
    subjects: dict[int, Subject] = field(default_factory=dict, init=False)
    _later_looks: dict[int, Perception | None] = field(default_factory=dict, init=False)

    def subject(self, number: int = 1) -> Subject:
        """Each person is looked at closely when first asked for."""
        if not 1 <= number <= len(self.boxes):
            found = "1 was" if len(self.boxes) == 1 else f"{len(self.boxes)} were"
            raise BodycastError(f"There is no person {number}: {found} found.")
        if number not in self.subjects:
            if (look := self._look(number)) is None:
                raise BodycastError(
                    f"Too little of person {number} shows to fit a body, or they have an earlier "
                    "number too."
                )
            intrinsics = np.diag([*shrink_of(self.photo), 1]) @ self.intrinsics
            evidence = gather_evidence(
                self.photo, look, self.given, intrinsics, self.tilt, self.config
            )
            evidence = replace(evidence, sizes=self.options.sizes)
            self.subjects[number] = self._completed(Subject(number, evidence, look))
        return self.subjects[number]

    def _look(self, number: int) -> Perception | None:
        """The close look, if it finds someone whom no earlier number has."""
        if number == 1:
            return self.first_look
        if number not in self._later_looks:
            look = perceive(self.photo.rgb, self.boxes[number - 1], self.networks.decoders)
            self._later_looks[number] = look if self._is_someone_new(look, number) else None
        return self._later_looks[number]

    def _is_someone_new(self, look: Perception, number: int) -> bool:
        mask = look.mask > 127
        # From a box with nobody in it, a look strays to whoever is near.
        stayed = self.votes.shares_on(mask, self.boxes[None, number - 1])[0] > _LEAST_OWN_VOTES
        if not (stayed and _shows_someone(look) and _is_human(look)):
            return False
        near = np.flatnonzero(overlaps(box_of(mask)[None], self.boxes[: number - 1]))
        earlier = filter(None, (self._look(int(index) + 1) for index in near))
        return all((each.mask[mask] > 127).mean() < _MOST_SHARED_MASK for each in earlier)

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
) -> Scene:
    """Takes the progress from 0 to 0.3. `photo` is the source's, if that has been read."""
    path = source if isinstance(source, Path) else Path(f"{name or 'photo'}.jpg")
    progress(0.0, "Reading the photo")
    config = load_config(options.preset, options.config)
    photo = photo or read_photo(source)
    given = Given.read(photo, path, options)
    networks = load_networks(options.weights, options.device, lambda step: progress(0.05, step))

    progress(0.1, "Finding the person")
    votes, whole_guess = survey(photo.rgb, networks.decoders)
    progress(0.2, "Finding the person")
    if (box := given.box) is not None:
        boxes, look = box[None], perceive(photo.rgb, box, networks.decoders)
        if not given.keypoints and not _shows_someone(look):
            raise BodycastError(checks.WRONG_MASK)
    else:
        boxes, look = _confirmed(photo.rgb, votes, networks)

    guesses, shrink = (whole_guess, look.camera), shrink_of(photo)
    intrinsics, focal_source = choose_intrinsics(photo, options, config.camera, guesses)
    tilt = estimate_tilt(guesses, np.diag([*shrink, 1]) @ intrinsics)
    camera = intrinsics, focal_source, tilt, guesses
    people = boxes, votes, given, look
    return Scene(name or path.stem, photo, options, config, networks, *camera, *people)


def _confirmed(rgb: Array, votes: Votes, networks: Networks) -> tuple[Array, Perception]:
    """The first box that a close look confirms, the later ones of others, and that look."""
    boxes = people_boxes(votes, rgb.shape[1])
    for number, box in enumerate(boxes, 1):
        if _shows_someone(look := perceive(rgb, box, networks.decoders)) and _is_human(look):
            shares = votes.shares_on(look.mask > 127, boxes)
            own = box if shares[number - 1] > _LEAST_OWN_VOTES else box_of(look.mask > 127)
            return np.vstack([own, boxes[number:][shares[number:] < 0.5]]), look
    # One look at the whole photo misses a person who is very small in it.
    if found := search(rgb, intrinsics_from_focal_mm(50, *rgb.shape[1::-1])):
        box = box_around(found.keypoints).clip(0, rgb.shape[1::-1] * 2)
        if _shows_someone(look := perceive(rgb, box, networks.decoders)):
            return box[None], look
    raise BodycastError("No person was found. If they are small in the photo, crop it closer.")


def _shows_someone(look: Perception) -> bool:
    return checks.is_a_body(look.dense, look.presence) and bool((look.mask > 127).any())


def _is_human(look: Perception) -> bool:
    return look.human_share > _LEAST_HUMAN_SHARE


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
