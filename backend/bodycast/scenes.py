"""The server's memory of the last few photos, so that none is looked at twice."""

import hashlib
from collections import OrderedDict
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from bodycast_core.camera import intrinsics_from_focal_mm
from bodycast_core.choices import FOCAL_MM
from bodycast_core.pins import Correction
from bodycast_core.result import Result

from .observation import Progress, Scene, Subject, observe
from .options import Options

_MOST_KEYS = 6
_LATER_OPTIONS = ("person", "detail_mm", "surface", "atlas")  # which observing does not read


class Scenes:
    """A photo is known by its digest. A result's own JPEG stands for the photo that it is of."""

    def __init__(self) -> None:
        self._scenes: OrderedDict[object, Scene] = OrderedDict()

    def observe(self, photo: BinaryIO, options: Options, name: str, progress: Progress) -> Scene:
        seen_with = replace(options, **{name: getattr(Options, name) for name in _LATER_OPTIONS})
        key = _digest(photo), seen_with
        scene = self._scenes.get(key) or observe(photo, seen_with, name=name, progress=progress)
        if scene.name != name:
            scene = replace(scene, name=name)
        return self._keep(key, scene)

    def remember(self, scene: Scene, result: Result) -> None:
        self._keep(hashlib.sha256(result.photo_jpeg).digest(), scene)

    def behind(
        self, photo_jpeg: BinaryIO, correction: Correction, completion: bool, progress: Progress
    ) -> tuple[Scene, Subject]:
        """What a fit was made from. A new backend has to look at the result's JPEG for it."""
        key, camera = _digest(photo_jpeg), correction.camera
        if (scene := self._scenes.get(key)) is None:
            one_mm = intrinsics_from_focal_mm(1, *camera.image_size)[0, 0]
            focal_mm = float(np.clip(camera.intrinsics[0, 0] / one_mm, *FOCAL_MM))
            options = Options(focal_mm=focal_mm, completion=completion)
            scene = observe(photo_jpeg, options, progress=progress)
        subject = self._keep(key, scene).subject(_number_of(correction, scene))
        photo = replace(scene.photo, size=camera.image_size)
        return replace(scene, photo=photo, intrinsics=camera.intrinsics), subject

    def _keep(self, key: object, scene: Scene) -> Scene:
        self._scenes[key] = scene
        self._scenes.move_to_end(key)
        if len(self._scenes) > _MOST_KEYS:
            self._scenes.popitem(last=False)
        return scene


def _digest(file: BinaryIO) -> bytes:
    digest = hashlib.sha256(file.read()).digest()
    file.seek(0)
    return digest


def _number_of(correction: Correction, scene: Scene) -> int:
    """Whose box is most like that of the keypoints. A second look may number people otherwise."""
    found = correction.found[correction.found[:, 2] > 0.3, :2]
    found = found * scene.photo.rgb.shape[1] / correction.camera.image_size[0]
    if not len(found):
        return 1
    box = np.concatenate([found.min(0), found.max(0)])
    return 1 + int(np.abs(scene.boxes - box).sum(1).argmin())
