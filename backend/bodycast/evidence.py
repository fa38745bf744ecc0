"""Gathering what a photo is fitted to: its camera, and the user's or the detector's findings."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.camera import intrinsics_from_focal_mm
from bodycast_core.errors import BodycastError

from .fitting.config import CameraConfig
from .fitting.fitter import Evidence
from .options import Options
from .perception import checks
from .perception.detection import Detection, detect
from .perception.openpose import read_openpose
from .photo import Photo, read_mask
from .photo.finding import SUFFIXES


def choose_intrinsics(photo: Photo, options: Options, config: CameraConfig) -> tuple[Array, str]:
    """The camera of the photo at its own size, and where it came from."""
    if config.intrinsics:
        focal_x, focal_y, centre_x, centre_y = config.intrinsics
        return np.array([[focal_x, 0, centre_x], [0, focal_y, centre_y], [0, 0, 1]]), "given"
    source = "given" if options.focal_mm else "exif" if photo.focal_mm else "default"
    focal_mm = options.focal_mm or photo.focal_mm or config.default_focal_mm
    return intrinsics_from_focal_mm(focal_mm, *photo.size), source


def gather_evidence(photo: Photo, source: Path, intrinsics: Array, options: Options) -> Evidence:
    """The evidence in the pixels of `photo.rgb`, given the intrinsics of the photo's own size."""
    shrink = np.array(photo.rgb.shape[1::-1]) / photo.size
    intrinsics = np.diag([*shrink, 1]) @ intrinsics
    given = mask = around = None
    if options.mask:
        mask = read_mask(_companion(options.mask, source, "_mask", SUFFIXES), photo)
        around = np.argwhere(mask > 127)[:, ::-1]
    if options.keypoints:
        path = _companion(options.keypoints, source, "_keypoints", {".json"})
        given = read_openpose(path, photo.size)
        given = checks.usable(replace(given, pixels=given.pixels * shrink), shrink[0])
        around = given.pixels[given.confidence > 0]

    detection = detect(photo.rgb, intrinsics, around)
    if given and not (detection and checks.same_person(given, detection.keypoints)):
        detection = None
        if elsewhere := detect(photo.rgb, intrinsics):
            checks.not_of_a_copy(given, elsewhere.keypoints)
    keypoints = given or checks.usable(_found(detection).keypoints, shrink[0])
    if mask is not None:
        checks.covers(mask, keypoints)
    elif detection and (outline := cut_out(photo.alpha, detection.mask)).max() > 127:
        mask = outline
    sketch = detection.sketch if detection else None
    return Evidence(intrinsics, keypoints, sketch, mask, options.sizes)


def _companion(path: Path, photo: Path, ending: str, suffixes: set[str] | frozenset[str]) -> Path:
    """The file itself, or the one in a folder that is named after the photo."""
    if not path.is_dir():
        return path
    stem, itself = photo.stem, photo.resolve()
    files = [each for each in path.iterdir() if each.suffix.lower() in suffixes]
    for name in (stem + ending, stem):
        matches = sorted(each for each in files if each.stem == name and each.resolve() != itself)
        if len(matches) > 1:
            raise BodycastError(f"{path} has both {matches[0].name} and {matches[1].name}.")
        if matches:
            return matches[0]
    example = ".png" if ".png" in suffixes else ".json"
    raise BodycastError(f"{path} has no {stem}{ending}{example} or {stem}{example}.")


def _found(detection: Detection | None) -> Detection:
    if detection is None:
        raise BodycastError(
            "No person was found. The head must show. If the person is too small in the photo, "
            "crop it closer."
        )
    return detection


def cut_out(alpha: Array | None, detected: Array) -> Array:
    """The photo's alpha if it outlines the person, not, say, a frame; else the detector's."""
    if alpha is None:
        return detected
    opaque, person = alpha > 127, detected > 127
    return alpha if (opaque & person).sum() > 0.75 * opaque.sum() else np.minimum(alpha, detected)
