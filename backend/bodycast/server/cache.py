"""The server's memory of the last few photos, so that none is looked at twice."""

import hashlib
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import replace
from typing import BinaryIO, TypeVar

import numpy as np

from bodycast_core.options import FOCAL_MM, OPTIONS, Options
from bodycast_core.records.pins import Correction
from bodycast_core.records.result import Result

from ..fitting.corrections import decoded_mask
from ..fitting.evidence import Subject
from ..job import Job, load_job
from ..perception.given import Given
from ..perception.keypoints import Keypoints
from ..perception.person_detection import MOST_PEOPLE
from ..perception.scene import perceive_scene
from ..photo import read_photo
from ..pipeline import observe
from ..runtime.progress import Reporter
from ..subjects import Subjects

_MOST_PHOTOS = 3
# Perception does not read these.
_LATER_OPTIONS = ("person", *(name for name, row in OPTIONS.items() if "fit" not in row.kinds))

_Value = TypeVar("_Value")
_People = OrderedDict[Hashable, tuple[Job, Subject]]


class Scenes:
    """Two least-recently-used caches. Each key holds all that its value depends on."""

    def __init__(self) -> None:
        self._scenes: OrderedDict[Hashable, Subjects] = OrderedDict()
        self._people: OrderedDict[Hashable, _People] = OrderedDict()  # by a result's own JPEG

    def observe(self, photo: BinaryIO, options: Options, progress: Reporter) -> Subjects:
        """Perceive a photo, unless that was done with the same options."""
        seen_with = replace(options, **{name: OPTIONS[name].default for name in _LATER_OPTIONS})
        key, job = (_digest(photo), seen_with), load_job(seen_with, progress)
        subjects = self._scenes.get(key) or Subjects(observe(photo, job, progress=progress), job)
        return _keep(self._scenes, key, subjects, _MOST_PHOTOS)

    def remember(self, subjects: Subjects, result: Result) -> None:
        """Keep what a result was made from, for its refits."""
        people = self._people_in(hashlib.sha256(result.photo_jpeg).digest())
        key = _person_key(Correction.of(result), subjects.job.options.completion)
        _keep(people, key, (subjects.job, subjects.get(result.person)), MOST_PEOPLE)

    def behind(
        self,
        photo_jpeg: BinaryIO,
        mask_png: bytes,
        correction: Correction,
        completion: bool,
        progress: Reporter,
    ) -> tuple[Job, Subject]:
        """Recall what a fit was made from. A new backend perceives the result's JPEG for it."""
        people, key = self._people_in(_digest(photo_jpeg)), _person_key(correction, completion)
        known = people.get(key) or _observe_saved(
            photo_jpeg, mask_png, correction, completion, progress
        )
        return _keep(people, key, known, MOST_PEOPLE)

    def _people_in(self, digest: bytes) -> _People:
        return _keep(self._people, digest, self._people.get(digest, OrderedDict()), _MOST_PHOTOS)


def _keep(cache: OrderedDict[Hashable, _Value], key: Hashable, value: _Value, most: int) -> _Value:
    cache[key] = value
    cache.move_to_end(key)
    if len(cache) > most:
        cache.popitem(last=False)
    return value


def _digest(file: BinaryIO) -> bytes:
    digest = hashlib.sha256(file.read()).digest()
    file.seek(0)
    return digest


def _person_key(correction: Correction, completion: bool) -> Hashable:
    return correction.found.tobytes(), correction.camera.intrinsics.tobytes(), completion


def _observe_saved(
    photo_jpeg: BinaryIO,
    mask_png: bytes,
    correction: Correction,
    completion: bool,
    progress: Reporter,
) -> tuple[Job, Subject]:
    """Perceive a saved result's photo. Its keypoints and mask say who is meant."""
    photo, camera, found = read_photo(photo_jpeg), correction.camera, correction.found
    size = photo.rgb.shape[1], photo.rgb.shape[0]
    keypoints = Keypoints("openpose", found[:, :2] * size / camera.image_size, found[:, 2])
    given = Given(keypoints, decoded_mask(mask_png, size), is_saved=True)
    focal_mm = float(np.clip(camera.focal_mm, *FOCAL_MM))
    options = Options(focal_mm=focal_mm, auto_rotate=False, completion=completion)
    photo = replace(photo, size=camera.image_size)
    job = load_job(options, progress)
    scene = perceive_scene(
        "photo", photo, given, options, job.config.camera, job.networks, progress
    )
    scene = replace(scene, camera=replace(scene.camera, intrinsics=camera.intrinsics))
    return job, Subjects(scene, job).get()
